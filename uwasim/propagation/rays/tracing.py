"""From a sea and its links to paths."""

import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Integers
from uwasim.core.attenuation import nepers_per_m
from uwasim.core.checks import require_between, require_positive
from uwasim.core.paths import Paths
from uwasim.core.threads import share
from uwasim.ocean.absorption import FREQUENCY_LIMITS_HZ
from uwasim.ocean.boundaries import RIGID, VACUUM, Material, RoughSurface
from uwasim.ocean.environment import RANGE_LIMITS_M, Environment, Link
from uwasim.ocean.seabed import Seabed
from uwasim.ocean.source import Source
from uwasim.propagation.rays import arrival
from uwasim.propagation.rays.arrival import Settings
from uwasim.propagation.rays.batches import Scenes, Tanks, find_batch, find_in_tanks, tank_links
from uwasim.propagation.rays.medium import pattern_rows, spreading_setting
from uwasim.propagation.rays.range_dependent import Found, find_general, joined
from uwasim.propagation.rays.reflection import material_rows, roughness_mps

MAX_DYNAMIC_RANGE_DB = 200
MAX_TRACED_RECEIVERS = 1_000_000
_BLOCK_RECEIVERS = 128
_LISTED_UNREACHED = 20
# Ideal boundaries as the limits of a fluid: its speed, density and attenuation.
_IDEAL_FLUIDS = {VACUUM: (1500.0, 0.0, 1.0), RIGID: (1500.0, 1e30, 1.0)}

Ends = tuple[Floats, Floats, Floats]


class UnreachedWarning(UserWarning):
    """No ray reaches a receiver."""


def trace(
    environment: Environment,
    link: Link,
    *,
    frequency_hz: float,
    dynamic_range_db: float = 60.0,
    max_launch_deg: float = 90.0,
) -> Paths:
    """Return every eigenray from the source to each receiver, in order of receiver and delay.

    Parameters
    ----------
    frequency_hz
        Where gains are evaluated. `propagate` varies their absorption across a signal's band.
    dynamic_range_db
        Paths further than this below a receiver's strongest are left out.
    max_launch_deg
        Paths that leave the source more steeply are left out, as are those outside its fan.

    Warns
    -----
    UnreachedWarning
        If a receiver has no path. `Paths.unreached` lists them.

    Examples
    --------
    >>> link = Link(range_m=1500, source_depth_m=100, receiver_depth_m=100)
    >>> paths = trace(Environment(depth_m=1000, sound_speed=1500), link, frequency_hz=10e3)
    >>> paths.delay_s[:2].round(6).tolist(), paths.surface_bounces[:2].tolist()
    ([1.0, 1.00885], [0, 1])
    """
    sea, ends_m = environment, link.positions()
    receivers = ends_m[0].size
    require_between(1, MAX_TRACED_RECEIVERS, **{"the number of receivers": receivers})
    settings = trace_settings(
        sea, frequency_hz, dynamic_range_db, max_launch_deg, link.source.fan_deg
    )
    sea.require_in_water("source", 0.0, link.source_depth_m)
    if link.anywhere:
        wet = np.flatnonzero(sea.holds(*ends_m[1:]) & (abs(ends_m[1]) >= RANGE_LIMITS_M[0]))
        table, index = find_arrivals(sea, link.source, _some(ends_m, wet), settings)
        found = table, wet[index]
    else:
        sea.require_in_water("receiver", link.range_m, link.receiver_depth_m)
        found = find_arrivals(sea, link.source, ends_m, settings)
    paths = _paths(found, receivers, settings, sea, link, in_tank=sea.tank is not None)
    if unreached := paths.unreached:
        more = len(unreached) - _LISTED_UNREACHED
        listed = f"{unreached[:_LISTED_UNREACHED]}" + (f" and {more:,} more" if more > 0 else "")
        warnings.warn(f"no ray reaches receivers {listed}", UnreachedWarning, stacklevel=2)
    return paths


def trace_scenes(
    scenes: Scenes, *, frequency_hz: float, dynamic_range_db: float, max_launch_deg: float = 90.0
) -> Paths:
    """Trace many scenes in one call, as `trace` does one. Each is a receiver of the result."""
    settings = trace_settings(scenes, frequency_hz, dynamic_range_db, max_launch_deg, (-90.0, 90.0))
    found, count = find_batch(scenes, settings)
    return _paths(found, count, settings, scenes, scenes, in_tank=scenes.tanks is not None)


def trace_settings(
    sea: Environment | Scenes,
    frequency_hz: float,
    dynamic_range_db: float,
    max_launch_deg: float,
    fan_deg: tuple[float, float],
) -> Settings:
    """Check the options of a trace, and return them as kernels take them."""
    require_between(*FREQUENCY_LIMITS_HZ, frequency_hz=frequency_hz)
    require_positive(dynamic_range_db=dynamic_range_db)
    require_between(0, MAX_DYNAMIC_RANGE_DB, dynamic_range_db=dynamic_range_db)
    require_between(0, 90, max_launch_deg=max_launch_deg)
    if max_launch_deg < 90:
        fan_deg = max(fan_deg[0], -float(max_launch_deg)), min(fan_deg[1], float(max_launch_deg))
    return Settings(
        float(frequency_hz),
        float(nepers_per_m(sea.absorption, frequency_hz)),
        spreading_setting(sea.spreading_exponent),
        fan_deg,
        10 ** (-dynamic_range_db / 10),
        roughness_mps(sea.surface, frequency_hz) if isinstance(sea, Environment) else 0.0,
    )


def _some(ends_m: Ends, chosen: Integers | slice) -> Ends:
    return ends_m[0][chosen], ends_m[1][chosen], ends_m[2][chosen]


def find_arrivals(sea: Environment, source: Source, ends_m: Ends, settings: Settings) -> Found:
    """Return unsorted arrivals at receivers in the water, by the fastest solver that is exact."""
    count = ends_m[0].size
    if count == 0:
        return np.empty((0, arrival.FIELDS)), np.empty(0, np.int64)
    fluid = _closed_form_seabed(sea, source, ends_m[1])
    if not (fluid or sea.tank):
        return find_general(sea, source, ends_m, settings)

    def find_blocks(blocks: Iterator[slice]) -> list[Found]:
        parts = []
        for block in blocks:
            ends = _some(ends_m, block)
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
        not sea.is_level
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
    sea: Environment, fluid: tuple[float, float, float], ends_m: Ends, settings: Settings
) -> Found:
    scenes = Scenes(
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


def _find_in_tank(sea: Environment, source: Source, ends_m: Ends, settings: Settings) -> Found:
    tank, surface, floor = sea.tank, sea.surface, sea.seabed
    assert tank
    assert isinstance(surface, Material)
    assert isinstance(floor, Material)
    if source.line or source.max_range_m or source.max_depth_m:
        raise ValueError("a source in a tank must be a point, without max_range_m or max_depth_m")
    tanks = Tanks(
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


def _paths(
    arrivals: Found,
    receivers: int,
    settings: Settings,
    sea: Environment | Scenes,
    link: Link | Scenes,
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
