"""Eigenrays by shooting, for range-dependent environments and others that have no closed form."""

import math
from collections.abc import Iterator

import numpy as np

from uwasim.core.arrays import Floats, Integers, run_starts
from uwasim.core.threads import share
from uwasim.ocean.environment import Environment
from uwasim.ocean.source import Source
from uwasim.propagation.rays import arrival, eigenray_search, ray_step
from uwasim.propagation.rays.arrival import MAX_PATHS, MAX_PATHS_PER_RECEIVER, TraceSettings
from uwasim.propagation.rays.eigenray_search import Targets
from uwasim.propagation.rays.medium import (
    INSET_M,
    build_launch,
    build_medium,
    first_angles,
    first_step_deg,
    pattern_rows,
    source_speed_mps,
)
from uwasim.propagation.rays.shooting import Launch, Medium
from uwasim.propagation.rays.tubes import (
    MAX_STATIONS,
    Work,
    fan_blocks,
    make_work,
    require_finished,
)

Found = tuple[Floats, Integers]  # Rows of arrivals, and the receiver of each.

# Rays are followed until they are this far under the dynamic range, reckoned from a direct path.
# Where the strongest path proves to be weak, they are followed again, and further.
FLOOR_MARGIN = 0.03
_WEAK, _FOCUSING, _WEAKEST = 0.1, 0.3, 1e-5
_THREADED_STEPS = 200  # Roughly, the steps and receivers of one ray that make threads worthwhile.


def find_by_shooting(
    sea: Environment, source: Source, ends_m: tuple[Floats, Floats, Floats], settings: TraceSettings
) -> Found:
    """Return the arrivals at receivers that are in the water, given as by `Link.positions`."""
    sources_m, ranges_m, depths_m = ends_m
    depths_m = depths_m.clip(
        sea.altimetry.at(ranges_m) + INSET_M, sea.bathymetry.at(ranges_m) - INSET_M
    )
    order = np.lexsort((depths_m, ranges_m, sources_m))
    new_source = np.diff(sources_m[order], prepend=-math.inf) != 0
    station = np.cumsum(new_source | (np.diff(ranges_m[order], prepend=-math.inf) != 0))
    cuts = np.flatnonzero(new_source[1:] | (np.diff(station // MAX_STATIONS) != 0)) + 1
    ratio = math.sqrt(settings.power_ratio)
    exponent = 1 if source.line else 2
    exponent_used = exponent if sea.spreading_exponent is None else sea.spreading_exponent
    direct = np.hypot(ranges_m, depths_m - sources_m) ** (-0.5 * exponent_used)

    def search(chosen: Integers, floor: float) -> tuple[Found, Floats]:
        table, index = _search(
            sea, source, sources_m[chosen[0]], ranges_m[chosen], depths_m[chosen], settings, floor
        )
        kept, strongest = keep_within_range(table, index, chosen.size, settings.power_ratio)
        return (kept[0], chosen[kept[1]]), np.sqrt(strongest) / direct[chosen]

    parts = []
    for chosen in np.split(order, cuts):
        (table, receiver), level = search(chosen, FLOOR_MARGIN * ratio)
        if (weak := level < _WEAK).any():
            floor = ratio * _FOCUSING * max(level[weak].min(), _WEAKEST)
            parts.append(search(chosen[weak], floor)[0])
            settled = ~np.isin(receiver, chosen[weak])
            table, receiver = table[settled], receiver[settled]
        parts.append((table, receiver))
    table, receiver = joined(parts)
    table[:, arrival.GAIN_REAL : arrival.GAIN_IMAG + 1] *= pattern_rows(source)[1]
    return table, receiver


def joined(parts: list[Found]) -> Found:
    """Return several sets of arrivals as one."""
    if len(parts) == 1:
        return parts[0]
    if sum(len(table) for table, _ in parts) > MAX_PATHS:
        raise ValueError(f"there are more than {MAX_PATHS:,} paths; use fewer receivers")
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def keep_within_range(
    table: Floats, receiver: Integers, receivers: int, power_ratio: float
) -> tuple[Found, Floats]:
    """Return the arrivals near enough to their receiver's strongest, and the power of that."""
    power = table[:, arrival.GAIN_REAL] ** 2 + table[:, arrival.GAIN_IMAG] ** 2
    strongest = np.zeros(receivers)
    np.maximum.at(strongest, receiver, power)
    kept = (power >= power_ratio * strongest[receiver]) & (power > 0)
    return (table[kept], receiver[kept]), strongest


def _search(
    sea: Environment,
    source: Source,
    source_m: float,
    ranges_m: Floats,
    depths_m: Floats,
    settings: TraceSettings,
    floor: float,
) -> Found:
    stations_m, counts = np.unique(ranges_m, return_counts=True)
    medium = build_medium(sea, source, settings.frequency_hz, stations_m)
    launch = build_launch(
        sea, source, medium, frequency_hz=settings.frequency_hz, depth_m=source_m, floor=floor
    )
    speeds = medium.cells[..., ray_step.SPEED]
    is_curved = sea.altimetry.smooth or sea.bathymetry.smooth
    targets = Targets(
        depths_m,
        run_starts(counts),
        settings.frequency_hz,
        source_speed_mps(medium, launch),
        0.0 if is_curved else float(speeds.max()),
        bool(is_curved or speeds.min() < speeds.max()),
    )
    if settings.fan_deg[0] >= settings.fan_deg[1]:
        return np.empty((0, arrival.FIELDS)), np.empty(0, np.int64)
    angles = first_angles(settings.fan_deg, first_step_deg(medium), medium.pattern)
    steps = launch.furthest_m / (sea.deepest_m - sea.highest_m) * speeds.size + depths_m.size

    def sweep_all(blocks: Iterator[Floats]) -> list[Found]:
        work = make_work(launch.legs * stations_m.size, eigenray_search.LEVELS)
        parts, count = [], 0
        for block in blocks:
            parts.append(sweep(medium, launch, work, targets, block))
            if (count := count + parts[-1][1].size) > _most_paths(depths_m.size):
                raise arrival.too_many_paths()
        return parts

    results = share(sweep_all, fan_blocks(angles) if steps > _THREADED_STEPS else [angles])
    return joined([found for result in results for found in result])


def _most_paths(receivers: int) -> int:
    return min(MAX_PATHS_PER_RECEIVER * receivers, MAX_PATHS)


def sweep(medium: Medium, launch: Launch, work: Work, targets: Targets, angles: Floats) -> Found:
    """Run the kernel, with more room each time that it fills its table."""
    receivers = targets.depths_m.size
    room, most = 8192 + 32 * receivers, _most_paths(receivers)
    while True:
        table, receiver = np.empty((room, arrival.FIELDS)), np.empty(room, np.int64)
        count = eigenray_search.home_on_receivers(
            medium, launch, work, targets, angles, table, receiver
        )
        require_finished(work)
        if count < room:
            return table[:count].copy(), receiver[:count].copy()
        if room >= most:
            raise arrival.too_many_paths()
        room = min(16 * room, most)
