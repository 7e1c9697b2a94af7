"""From labels to sound-speed profiles and multipath arrivals."""

from dataclasses import replace
from typing import Any

import numpy as np

from modsets.recipes.recipe import Recipe
from modsets.store.columns import Labels
from uwasim.core import Absorption, Floats, Paths
from uwasim.ocean import (
    CONCRETE,
    MACKENZIE_LIMITS,
    FrancoisGarrison,
    SceneBatch,
    SoundSpeed,
    TankBatch,
    mackenzie_speed_mps,
    thorp_db_per_km,
)
from uwasim.propagation import PropagationModel, propagation_model

_THERMOCLINE_LAYERS = 8
# The seabed's columns, and what stands in for them in a tank or over a flat seabed.
_FLOOR = {
    "seabed_speed_mps": 1600.0,
    "seabed_density_kg_m3": 1800.0,
    "seabed_attenuation_db_per_wavelength": 0.0,
    "seabed_slope_deg": 0.0,
}


def profiles(recipe: Recipe, cast: SoundSpeed | None, labels: Labels) -> tuple[Floats, Floats]:
    """Return depths and speeds with a row for each example, or one row for all from a cast."""
    if cast is not None:
        return cast.depth_m[None], cast.speed_mps[None]
    water_m, temperature_c = labels["water_depth_m"][:, None], labels["temperature_c"][:, None]
    if recipe.water.profile == "constant":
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
    salinity_ppt = labels["salinity_ppt"][:, None]
    is_salty = recipe.water.salinity_ppt[0] >= MACKENZIE_LIMITS["salinity_ppt"][0]
    speed_of = mackenzie_speed_mps if is_salty else _teos10_speed_mps
    return depth_m, speed_of(
        temperature_c=temperature_c, salinity_ppt=salinity_ppt, depth_m=depth_m
    )


def _teos10_speed_mps(*, temperature_c: Floats, salinity_ppt: Floats, depth_m: Floats) -> Floats:
    import gsw

    pressure_dbar = gsw.p_from_z(-depth_m, 45.0)
    return np.asarray(
        gsw.sound_speed_t_exact(gsw.SR_from_SP(salinity_ppt), temperature_c, pressure_dbar)
    )


def hydrophone_depths_m(recipe: Recipe, labels: Labels) -> Floats:
    """Return (example, hydrophone)."""
    below_m = recipe.geometry.hydrophone_spacing_m * np.arange(recipe.geometry.hydrophones)
    return np.asarray(labels["receiver_depth_m"][:, None] + below_m)


def _absorption(recipe: Recipe) -> Absorption:
    if recipe.water.absorption == "thorp":
        return thorp_db_per_km
    return FrancoisGarrison(
        temperature_c=sum(recipe.water.temperature_c) / 2,
        salinity_ppt=sum(recipe.water.salinity_ppt) / 2,
    )


def trace_examples(
    recipe: Recipe, cast: SoundSpeed | None, drawn: Labels, model: PropagationModel | None = None
) -> Paths:
    """Return the paths of some examples, with each one's hydrophones as receivers in a row."""
    labels = drawn
    if recipe.geometry.hydrophones > 1:
        labels = {
            name: values.repeat(recipe.geometry.hydrophones) for name, values in drawn.items()
        }
    depth_m, speed_mps = profiles(recipe, cast, labels)
    floor: dict[str, Any] = {name: labels.get(name, usual) for name, usual in _FLOOR.items()}
    if recipe.tank.tank_length_m:
        sizes = {name.removeprefix("tank_"): labels[name] for name in labels if "tank_" in name}
        floor["tanks"] = TankBatch(**sizes, floor=CONCRETE)  # type: ignore[arg-type]
    scenes = SceneBatch(
        range_m=labels["range_m"],
        source_depth_m=labels["source_depth_m"],
        receiver_depth_m=hydrophone_depths_m(recipe, drawn).ravel(),
        water_depth_m=labels["water_depth_m"],
        profile_depth_m=depth_m,
        profile_speed_mps=speed_mps,
        closing_speed_mps=labels["closing_speed_mps"],
        closing_acceleration_mps2=labels["closing_acceleration_mps2"],
        absorption=_absorption(recipe),
        spreading_exponent=recipe.propagation.spreading_exponent,
        **floor,
    )
    paths = propagation_model(model or recipe.propagation.channel).batch_arrivals(
        scenes,
        frequency_hz=recipe.signal.carrier_hz,
        dynamic_range_db=recipe.propagation.dynamic_range_db,
    )
    if "echo_loss_db" in labels:
        size = np.abs(paths.gain)
        strongest = np.zeros(paths.receivers)
        np.maximum.at(strongest, paths.receiver, size)
        loss_db = labels["echo_loss_db"][paths.receiver] * (size < strongest[paths.receiver])
        paths = replace(paths, gain=paths.gain * 10 ** (-loss_db / 20))
    if recipe.propagation.doppler == "per-path":
        return paths
    surface_mps = speed_mps[:, 0]
    return replace(
        paths,
        doppler=(labels["closing_speed_mps"] / surface_mps)[paths.receiver],
        doppler_rate_per_s=(labels["closing_acceleration_mps2"] / surface_mps)[paths.receiver],
    )
