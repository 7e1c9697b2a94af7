"""From labels to profiles and paths."""

from dataclasses import replace

import numpy as np

from modsets.examples.labels import Labels
from modsets.recipes.recipe import Recipe
from uwasim.arrays import Floats
from uwasim.channel.paths import Paths
from uwasim.ocean.sound_speed import SoundSpeed, mackenzie_speed_mps
from uwasim.rays.tracing import Scenes, trace_scenes

_THERMOCLINE_LAYERS = 8


def profiles(recipe: Recipe, cast: SoundSpeed | None, labels: Labels) -> tuple[Floats, Floats]:
    """Return depths and speeds with a row for each example, or one row for all from a cast."""
    if cast is not None:
        return cast.depth_m[None], cast.speed_mps[None]
    water_m, temperature_c = labels["water_depth_m"][:, None], labels["temperature_c"][:, None]
    if recipe.profile == "constant":
        depth_m = np.zeros_like(water_m)
    else:
        # A mixed layer, half a cosine of cooling, and even water below it.
        through = np.linspace(0, 1, _THERMOCLINE_LAYERS + 1)
        top, thickness = (
            labels["thermocline_top_fraction"],
            labels["thermocline_thickness_fraction"],
        )
        nodes = top[:, None] + thickness[:, None] * through
        depth_m = water_m * np.pad(nodes, [(0, 0), (1, 1)], constant_values=(0, 1))
        cooled = np.pad((1 - np.cos(np.pi * through)) / 2, 1, mode="edge")
        temperature_c = temperature_c - labels["thermocline_drop_c"][:, None] * cooled
    speed_mps = mackenzie_speed_mps(
        temperature_c=temperature_c, salinity_ppt=labels["salinity_ppt"][:, None], depth_m=depth_m
    )
    return depth_m, speed_mps


def trace_examples(recipe: Recipe, cast: SoundSpeed | None, labels: Labels) -> Paths:
    """Return the paths of some examples, each as one receiver."""
    depth_m, speed_mps = profiles(recipe, cast, labels)
    scenes = Scenes(
        range_m=labels["range_m"],
        source_depth_m=labels["source_depth_m"],
        receiver_depth_m=labels["receiver_depth_m"],
        water_depth_m=labels["water_depth_m"],
        profile_depth_m=depth_m,
        profile_speed_mps=speed_mps,
        seabed_speed_mps=labels["seabed_speed_mps"],
        seabed_density_kg_m3=labels["seabed_density_kg_m3"],
        seabed_attenuation_db_per_wavelength=labels["seabed_attenuation_db_per_wavelength"],
        closing_speed_mps=labels["closing_speed_mps"],
        closing_acceleration_mps2=labels["closing_acceleration_mps2"],
        spreading_exponent=recipe.spreading_exponent,
    )
    paths = trace_scenes(
        scenes, frequency_hz=recipe.carrier_hz, dynamic_range_db=recipe.dynamic_range_db
    )
    if recipe.doppler == "per-path":
        return paths
    surface_mps = speed_mps[:, 0]
    return replace(
        paths,
        doppler=(labels["closing_speed_mps"] / surface_mps)[paths.receiver],
        doppler_rate_per_s=(labels["closing_acceleration_mps2"] / surface_mps)[paths.receiver],
    )
