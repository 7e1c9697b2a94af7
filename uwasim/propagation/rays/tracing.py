"""Chooses among the three eigenray solvers, and turns their tables into paths."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Integers
from uwasim.core.attenuation import nepers_per_m
from uwasim.core.paths import Paths
from uwasim.core.threads import share
from uwasim.ocean.boundaries import RIGID, VACUUM, Material, RoughSurface
from uwasim.ocean.environment import Environment, Link
from uwasim.ocean.scene_batch import SceneBatch, TankBatch
from uwasim.ocean.seabed import Seabed
from uwasim.ocean.source import Source
from uwasim.propagation.rays import arrival
from uwasim.propagation.rays.arrival import TraceSettings
from uwasim.propagation.rays.batches import find_batch, find_in_tanks, tank_links
from uwasim.propagation.rays.medium import pattern_rows, spreading_setting
from uwasim.propagation.rays.range_dependent import Found, find_by_shooting, joined
from uwasim.propagation.rays.reflection import material_rows, roughness_mps

_BLOCK_RECEIVERS = 128
# Ideal boundaries as the limits of a fluid: its speed, density and attenuation.
_IDEAL_FLUIDS = {VACUUM: (1500.0, 0.0, 1.0), RIGID: (1500.0, 1e30, 1.0)}

Ends = tuple[Floats, Floats, Floats]


def trace_settings(
    sea: Environment | SceneBatch,
    frequency_hz: float,
    dynamic_range_db: float,
    fan_deg: tuple[float, float] = (-90.0, 90.0),
    roughness_mps: float = 0.0,
) -> TraceSettings:
    """Return the options of a trace as kernels take them."""
    return TraceSettings(
        float(frequency_hz),
        float(nepers_per_m(sea.absorption, frequency_hz)),
        spreading_setting(sea.spreading_exponent),
        fan_deg,
        10 ** (-dynamic_range_db / 10),
        roughness_mps,
    )


def link_settings(
    sea: Environment, source: Source, frequency_hz: float, dynamic_range_db: float
) -> TraceSettings:
    roughness = roughness_mps(sea.surface, frequency_hz)
    return trace_settings(sea, frequency_hz, dynamic_range_db, source.fan_deg, roughness)


def some_ends(ends_m: Ends, chosen: Integers | slice) -> Ends:
    return ends_m[0][chosen], ends_m[1][chosen], ends_m[2][chosen]


def find_arrivals(sea: Environment, source: Source, ends_m: Ends, settings: TraceSettings) -> Found:
    """Return unsorted arrivals at receivers in the water, by the fastest solver that is exact."""
    count = ends_m[0].size
    if count == 0:
        return np.empty((0, arrival.FIELDS)), np.empty(0, np.int64)
    fluid = _closed_form_seabed(sea, source, ends_m[1])
    if not (fluid or sea.tank):
        return find_by_shooting(sea, source, ends_m, settings)

    def find_blocks(blocks: Iterator[slice]) -> list[Found]:
        parts = []
        for block in blocks:
            ends = some_ends(ends_m, block)
            table, index = (
                _find_in_layers(sea, fluid, ends, settings)
                if fluid
                else _find_in_tank(sea, source, ends, settings)
            )
            parts.append((table, index + block.start))
        return parts

    size = _BLOCK_RECEIVERS if fluid else 1 + min(count // 64, 16)
    results = share(find_blocks, [slice(start, start + size) for start in range(0, count, size)])
    return joined([found for result in results for found in result])


def _closed_form_seabed(
    sea: Environment, source: Source, range_m: Floats
) -> tuple[float, float, float] | None:
    """Return the seabed's speed, density and attenuation, if the paths have closed forms."""
    bed = sea.seabed
    if (
        not sea.is_range_independent
        or sea.tank
        or sea.loss_profile
        or sea.highest_m != 0
        or sea.profile.cubics() is not None
        or sea.profile.depth_m[0] < 0
        or not (sea.surface is VACUUM or isinstance(sea.surface, RoughSurface))
        or source.pattern
        or source.line
        or not -180 <= source.fan_deg[0] <= source.fan_deg[1] <= 180
        or range_m.min() <= 0
        or (source.max_range_m or np.inf) < range_m.max()
        or (source.max_depth_m or np.inf) < sea.deepest_m
    ):
        return None
    if isinstance(bed, Seabed) and bed.shear_speed_mps == 0:
        return bed.speed_mps, bed.density_kg_m3, bed.attenuation_db_per_wavelength
    return _IDEAL_FLUIDS[bed] if bed is VACUUM or bed is RIGID else None


def _find_in_layers(
    sea: Environment, fluid: tuple[float, float, float], ends_m: Ends, settings: TraceSettings
) -> Found:
    scenes = SceneBatch(
        source_depth_m=ends_m[0],
        range_m=ends_m[1],
        receiver_depth_m=ends_m[2],
        water_depth_m=sea.deepest_m,
        profile_depth_m=sea.profile.depth_m,
        profile_speed_mps=sea.profile.speed_mps,
        seabed_speed_mps=fluid[0],
        seabed_density_kg_m3=fluid[1],
        seabed_attenuation_db_per_wavelength=fluid[2],
        water_density_kg_m3=sea.water_density_kg_m3,
    )
    return find_batch(scenes, settings)[0]


def _find_in_tank(sea: Environment, source: Source, ends_m: Ends, settings: TraceSettings) -> Found:
    tank, surface, floor = sea.tank, sea.surface, sea.seabed
    assert tank
    assert isinstance(surface, Material)
    assert isinstance(floor, Material)
    if source.line or source.max_range_m or source.max_depth_m:
        raise ValueError("a source in a tank must be a point, without max_range_m or max_depth_m")
    tanks = TankBatch(
        length_m=tank.length_m,
        width_m=tank.width_m,
        source_x_m=tank.source_x_m,
        source_y_m=tank.source_y_m,
        bearing_deg=tank.bearing_deg,
    )
    top_m, water_m = sea.highest_m, np.full(ends_m[0].size, sea.deepest_m)
    links = np.stack([ends_m[1], ends_m[0] - top_m, ends_m[2] - top_m, water_m - top_m], axis=1)
    sides = surface, floor, tank.walls
    rows, tables = material_rows(sides, settings.frequency_hz, sea.water_density_kg_m3)
    pattern, peak = pattern_rows(source)
    boxes = tank_links(tanks, links, sea.profile.speed_mps[0])
    table, index = find_in_tanks(
        boxes, np.tile(rows, (len(links), 1, 1)), tables, pattern, settings
    )
    table[:, arrival.GAIN_REAL : arrival.GAIN_IMAG + 1] *= peak
    return table, index


def as_paths(
    arrivals: Found,
    receivers: int,
    settings: TraceSettings,
    sea: Environment | SceneBatch,
    link: Link | SceneBatch,
    *,
    in_tank: bool,
) -> Paths:
    table, receiver = arrivals
    order = np.lexsort((table[:, arrival.DELAY], receiver))
    found, receiver = table[order].T, receiver[order]

    def for_each_path(value: ArrayLike) -> Floats:
        values = np.asarray(value, dtype=np.float64)
        return values if values.size == 1 else values[receiver]

    gain = found[arrival.GAIN_REAL] + 1j * found[arrival.GAIN_IMAG]
    return Paths(
        delay_s=found[arrival.DELAY],
        gain=gain * np.exp(-settings.nepers_per_m * abs(for_each_path(link.range_m))),
        doppler=found[arrival.SLOWNESS] * for_each_path(link.closing_speed_mps),
        doppler_rate_per_s=found[arrival.SLOWNESS] * for_each_path(link.closing_acceleration_mps2),
        receiver=receiver,
        receivers=receivers,
        frequency_hz=settings.frequency_hz,
        absorption=sea.absorption,
        length_m=found[arrival.LENGTH],
        launch_deg=found[arrival.LAUNCH],
        arrival_deg=found[arrival.ARRIVAL],
        surface_bounces=found[arrival.SURFACE],
        bottom_bounces=found[arrival.BOTTOM],
        caustics=0 if in_tank else found[arrival.CAUSTICS],
        wall_bounces=found[arrival.WALLS] if in_tank else None,
    )
