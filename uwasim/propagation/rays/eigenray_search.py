"""Searches for eigenrays in any environment by halving ray tubes.

A tube is halved until it is clear whether a receiver lies inside it.
"""

import math
from typing import NamedTuple

from uwasim.core.arrays import Floats, Integers
from uwasim.core.jit import inline, kernel, subroutine
from uwasim.propagation.rays import arrival
from uwasim.propagation.rays.arrival import focus_limit, least_spread
from uwasim.propagation.rays.shooting import (
    BOTTOM,
    CAUSTICS,
    COS,
    DEPTH,
    EARLIER_TURNS,
    HISTORY,
    LENGTH,
    SIN,
    SPEED,
    SPREADING,
    STATION_RANGE,
    STATION_SEABED,
    STATION_SURFACE,
    SURFACE,
    SWEEP,
    TIME,
    TURNS,
    TWIST,
    Launch,
    Medium,
)
from uwasim.propagation.rays.tubes import (
    Tube,
    Work,
    angle_of,
    any_near,
    bulge_m,
    echo_of,
    fire,
    first_from,
    first_tube,
    fold_at_boundary,
    fold_is_near,
    is_finest,
    may_hide_rays,
    next_tube,
    passes,
    size_of,
    station_of,
)

LEVELS = 32
_STRAIGHT = 0.01  # A tube whose bulge is below this share of its height holds one ray at a depth.
_HOMED_RADIANS = 1e-9
_NUDGE_RADIANS = 1e-7
_FOLD_RADIANS = 0.02  # A fold further than this from a ray's launch angle does not limit it.
_MAX_SHOTS = 40
# Where its edges bounced differently, a tube is halved until its width times its echo is this
# small. The second holds while its edges sweep more than the depth of the water.
_BLIND_RADIANS, _WILD_RADIANS = 4e-6, 2e-7
_SPIKE_RADIANS = 2e-5  # The same, where its edges turned in different zones.


class Targets(NamedTuple):
    depths_m: Floats  # Sorted within each station.
    starts: Integers  # Where each station's depths start, and the last one's end.
    frequency_hz: float
    source_mps: float
    fastest_mps: float  # Zero where boundaries, and not only the water, can focus rays.
    can_focus: bool


@inline
def _home_in(
    medium: Medium, launch: Launch, work: Work, tube: Tube, keys: Integers, depth_m: float
) -> bool:
    """Put the ray that reaches a depth in the spare slot, unless the tube proves to be broken."""
    key, spare = keys[0], work.rays.shape[0] - 1
    a, b, ray = (
        work.records[tube.left, key],
        work.records[tube.right, key],
        work.records[spare, key],
    )
    low, high = angle_of(work, tube.left), angle_of(work, tube.right)
    height_m = b[DEPTH] - a[DEPTH]
    u = (depth_m - a[DEPTH]) / height_m
    first, last = height_m / a[SWEEP] - tube.radians, height_m / b[SWEEP] - tube.radians
    angle = low + u * (tube.radians + (1 - u) * ((1 - u) * first - u * last))
    for _ in range(_MAX_SHOTS):
        if not low <= angle <= high:
            angle = 0.5 * (low + high)
        fire(medium, launch, work, spare, angle, keys)
        if not passes(work, spare, key) or ray[HISTORY] != a[HISTORY]:
            return False
        miss_m = ray[DEPTH] - depth_m
        if abs(miss_m) <= _HOMED_RADIANS * min(abs(ray[SWEEP]), 100 * ray[LENGTH]):
            return True
        low, high = (low, angle) if miss_m * height_m > 0 else (angle, high)
        if high - low < 1e-3 * _HOMED_RADIANS:
            break
        angle -= miss_m / ray[SWEEP]
    # Steps through curved cells leave tiny gaps between neighbouring rays.
    return bool(abs(ray[DEPTH] - depth_m) < 1e-5 * ray[LENGTH])


@inline
def _write_arrival(
    medium: Medium,
    launch: Launch,
    work: Work,
    targets: Targets,
    keys: Integers,
    depth_m: float,
    row: Floats,
) -> None:
    """Describe the ray in the spare slot, held below the peaks that diffraction allows."""
    spare = work.rays.shape[0] - 1
    ray, angle = work.records[spare, keys[0]], angle_of(work, spare)
    miss_m, speed_mps = depth_m - ray[DEPTH], ray[SPEED]
    row[arrival.DELAY] = ray[TIME] + miss_m * ray[SIN] / speed_mps
    row[arrival.LENGTH] = ray[LENGTH] + miss_m * ray[SIN]
    range_m = medium.stations[station_of(medium, keys[0]), STATION_RANGE]
    row[arrival.SLOWNESS] = math.copysign(1.0, range_m) * ray[COS] / speed_mps
    row[arrival.LAUNCH] = math.degrees(angle)
    row[arrival.ARRIVAL] = math.degrees(math.atan2(ray[SIN], ray[COS]))
    row[arrival.SURFACE], row[arrival.BOTTOM] = ray[SURFACE], ray[BOTTOM]
    row[arrival.CAUSTICS] = ray[CAUSTICS]

    echo, spreading, spread_m = echo_of(ray), ray[SPREADING], ray[SWEEP] * ray[COS]
    if targets.can_focus and launch.spreading_exponent < 0 and abs(spread_m) < 0.5 * ray[LENGTH]:
        history, twist = ray[HISTORY], ray[TWIST]
        fire(medium, launch, work, spare, angle + _NUDGE_RADIANS, keys)
        if passes(work, spare, keys[0]) and ray[HISTORY] == history:
            second_m = (ray[SWEEP] * ray[COS] - spread_m) / _NUDGE_RADIANS
            to_fold = abs(spread_m / second_m)
            # An Airy field forms only if the rays keep turning at one rate as far as the fold.
            change = abs(ray[TWIST] - twist) / _NUDGE_RADIANS * to_fold
            if to_fold < _FOLD_RADIANS and change < 0.25 * abs(twist):
                wavenumber_rate = 2 * math.pi * targets.frequency_hz * abs(twist) / speed_mps
                least_m = min(least_spread(second_m, wavenumber_rate), ray[LENGTH])
                spreading *= math.sqrt(min(abs(spread_m) / least_m, 1.0))
        range_m = abs(range_m)
        end_mps = min(speed_mps, targets.source_mps)
        fastest_mps = targets.fastest_mps if targets.fastest_mps > 0 else 2 * end_mps
        limit = focus_limit(range_m, targets.frequency_hz, end_mps, fastest_mps)
        spreading = min(spreading, math.sqrt(limit * range_m if launch.is_line else limit))
    row[arrival.GAIN_REAL], row[arrival.GAIN_IMAG] = spreading * echo.real, spreading * echo.imag


@subroutine
def _add_arrivals(
    medium: Medium,
    launch: Launch,
    work: Work,
    targets: Targets,
    tube: Tube,
    keys: Integers,
    table: Floats,
    receivers: Integers,
    count: int,
) -> int:
    """Add a ray for each receiver in a plain tube; return the new count, or -1 if it is broken."""
    station = station_of(medium, keys[0])
    start = targets.starts[station]
    depths_m = targets.depths_m[start : targets.starts[station + 1]]
    one_m, other_m = (
        work.records[tube.left, keys[0], DEPTH],
        work.records[tube.right, keys[0], DEPTH],
    )
    first, stop = (
        first_from(depths_m, min(one_m, other_m)),
        first_from(depths_m, max(one_m, other_m)),
    )
    for index in range(first, stop):
        if count == receivers.size:
            break
        if not _home_in(medium, launch, work, tube, keys, depths_m[index]):
            return -1
        _write_arrival(medium, launch, work, targets, keys, depths_m[index], table[count])
        receivers[count] = start + index
        count += 1
    return count


@inline
def _edge_needs_halving(ray: Floats, station: Floats, depths_m: Floats, radians: float) -> bool:
    weight = size_of(echo_of(ray)) * radians
    sweep_m = abs(ray[SWEEP]) * radians
    if sweep_m > station[STATION_SEABED] - station[STATION_SURFACE]:
        return weight > _WILD_RADIANS
    return weight > _BLIND_RADIANS or any_near(depths_m, ray[DEPTH], ray[DEPTH], 2 * sweep_m)


@inline
def _may_hide_spike(a: Floats, b: Floats, radians: float) -> bool:
    """Return whether rays between two may turn in a weak gradient, and so land far from both."""
    if a[TURNS] == b[TURNS] or a[TURNS] == b[EARLIER_TURNS] or b[TURNS] == a[EARLIER_TURNS]:
        return False
    return size_of(echo_of(a)) * radians > _SPIKE_RADIANS


@kernel
def home_on_receivers(
    medium: Medium,
    launch: Launch,
    work: Work,
    targets: Targets,
    angles: Floats,
    table: Floats,
    receivers: Integers,
) -> int:
    """Fill `table` with the eigenrays between some angles, and count them. It stops when full."""
    count = 0
    tube = first_tube(medium, launch, work, angles)
    while tube.keys >= 0 and count < receivers.size:
        unsettled, keys = 0, work.keys[tube.level]
        for position in range(tube.keys):
            key = keys[position]
            has_a, has_b = passes(work, tube.left, key), passes(work, tube.right, key)
            a, b = work.records[tube.left, key], work.records[tube.right, key]
            index = station_of(medium, key)
            station = medium.stations[index]
            depths_m = targets.depths_m[targets.starts[index] : targets.starts[index + 1]]
            if not (has_a or has_b):
                halve = may_hide_rays(work, tube)
            elif has_a and has_b and a[HISTORY] == b[HISTORY]:
                bulge = bulge_m(a, b, tube.radians)
                halve = any_near(depths_m, a[DEPTH], b[DEPTH], 2 * bulge)
                is_plain = bulge < _STRAIGHT * abs(b[DEPTH] - a[DEPTH]) or is_finest(work, tube)
                if _may_hide_spike(a, b, tube.radians):
                    halve = True
                elif halve and is_plain:
                    this = keys[position : position + 1]
                    more = _add_arrivals(
                        medium, launch, work, targets, tube, this, table, receivers, count
                    )
                    halve, count = more < 0, max(more, count)
            else:
                edge_m, misfit = 0.0, math.inf
                if has_a and has_b:
                    edge_m, _, misfit = fold_at_boundary(station, a, b, tube.radians)
                if misfit < 0.1:
                    halve = fold_is_near(depths_m, a, b, edge_m, misfit, 0.0)
                else:
                    halve = may_hide_rays(work, tube)
                    halve |= has_a and _edge_needs_halving(a, station, depths_m, tube.radians)
                    halve |= has_b and _edge_needs_halving(b, station, depths_m, tube.radians)
            if halve and not is_finest(work, tube):
                work.keys[tube.level + 1, unsettled] = key
                unsettled += 1
        tube = next_tube(medium, launch, work, angles, tube, unsettled)
    return count
