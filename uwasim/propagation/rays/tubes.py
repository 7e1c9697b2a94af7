"""Sweeps a fan by halving the *tubes* between neighbouring rays, only where that is needed.

A kernel looks at a tube at each of its keys, and lists those at which the two rays do not yet
tell what lies between them. The ray in the middle is then traced to those keys alone.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from uwasim.core.arrays import Floats, Integers
from uwasim.core.jit import inline, subroutine
from uwasim.core.threads import cores
from uwasim.propagation.rays.shooting import (
    CAUSTICS,
    DEPTH,
    ECHO_IMAG,
    ECHO_REAL,
    HISTORY,
    PREVIOUS,
    RECORD_FIELDS,
    SIDE,
    STAMP,
    STATION_SEABED,
    STATION_SURFACE,
    SWEEP,
    Launch,
    Medium,
    shoot,
)

MAX_RAYS = 20_000_000
MAX_STATIONS = 2048  # In one sweep, which keeps its scratch small.
_ANGLE, _STAMP, _ROUTE, _LEGS = range(4)
_HIDDEN_RADIANS = 2e-4  # How finely to look between rays that take different routes.


class Work(NamedTuple):
    """Scratch. Slots 0 and 1 hold a first tube's rays, and slot n + 2 that which halves level n."""

    records: Floats  # [slot, key, field]
    rays: Floats  # [slot, field]
    keys: Integers  # [level, position]
    counts: Integers  # Of the keys at each level.
    waiting: Integers  # For each level, the slot that ends a tube still to come, or -1.
    shots: Integers  # Counts of rays: ever, and in this sweep.
    no_track: Floats


class Tube(NamedTuple):
    gap: int  # Which two of the first rays it lies between.
    level: int
    left: int
    right: int
    keys: int  # Negative when the sweep is over.
    radians: float


def make_work(keys: int, levels: int) -> Work:
    """Allocate scratch, with one spare slot. Most of it is never touched."""
    lists = np.empty((levels + 2, keys), np.int64)
    lists[0] = np.arange(keys)
    counts, waiting = np.zeros((2, levels + 2), np.int64)
    records = np.zeros((levels + 3, keys, RECORD_FIELDS))
    rays, shots = np.empty((levels + 3, 4)), np.zeros(2, np.int64)
    return Work(records, rays, lists, counts, waiting, shots, np.empty((0, 5)))


def require_finished(work: Work) -> None:
    """Refuse the result of a sweep that gave up."""
    if work.shots[1] > MAX_RAYS:
        raise ValueError(
            f"the sea scatters rays too wildly to resolve with {MAX_RAYS:,} of them; "
            "narrow the fan, lower dynamic_range_db or thin the relief"
        )


@subroutine
def fire(
    medium: Medium, launch: Launch, work: Work, slot: int, angle: float, keys: Integers
) -> None:
    """Trace a ray into a slot."""
    work.shots[0] += 1
    work.shots[1] += 1
    stamp = float(work.shots[0])
    fate = shoot(medium, launch, angle, keys, work.records[slot], stamp, work.no_track)
    ray = work.rays[slot]
    ray[_ANGLE], ray[_STAMP], ray[_ROUTE], ray[_LEGS] = angle, stamp, fate.route, fate.legs


@inline
def first_tube(medium: Medium, launch: Launch, work: Work, angles: Floats) -> Tube:
    """Start a sweep from rays at two or more angles."""
    work.shots[1] = 0
    fire(medium, launch, work, 0, angles[0], work.keys[0])
    return next_tube(medium, launch, work, angles, Tube(-1, 0, 0, 0, 0, 0.0), 0)


@subroutine
def next_tube(
    medium: Medium, launch: Launch, work: Work, angles: Floats, tube: Tube, unsettled: int
) -> Tube:
    """Halve a tube that is unsettled at some keys, listed at the next level; or else move on."""
    gap, level, rays = tube.gap, tube.level, work.rays
    if unsettled > 0:
        left, right, count, level = tube.left, level + 2, unsettled, level + 1
        middle = 0.5 * (rays[left, _ANGLE] + rays[tube.right, _ANGLE])
        fire(medium, launch, work, right, middle, work.keys[level][:count])
        work.counts[level], work.waiting[level] = count, tube.right
    else:
        while level > 0 and work.waiting[level] < 0:
            level -= 1
        if level > 0:
            left, right, count = level + 1, work.waiting[level], work.counts[level]
            work.waiting[level] = -1
        else:
            gap += 1
            if gap + 1 == angles.size or work.shots[1] > MAX_RAYS:
                return Tube(gap, 0, 0, 0, -1, 0.0)
            left, right = gap % 2, 1 - gap % 2
            fire(medium, launch, work, right, angles[gap + 1], work.keys[0])
            legs = max(rays[0, _LEGS], rays[1, _LEGS]) + (rays[0, _ROUTE] != rays[1, _ROUTE])
            count = min(int(legs), launch.legs) * medium.stations.shape[0]
    return Tube(gap, level, left, right, count, rays[right, _ANGLE] - rays[left, _ANGLE])


@inline
def angle_of(work: Work, slot: int) -> float:
    """Return the launch angle of the ray in a slot."""
    return float(work.rays[slot, _ANGLE])


@inline
def passes(work: Work, slot: int, key: int) -> bool:
    """Return whether the ray in a slot has a record at a key."""
    return bool(work.records[slot, key, STAMP] == work.rays[slot, _STAMP])


@inline
def may_hide_rays(work: Work, tube: Tube) -> bool:
    """Return whether rays inside a tube might take a route that neither of its edges does."""
    differ = work.rays[tube.left, _ROUTE] != work.rays[tube.right, _ROUTE]
    return bool(differ and tube.radians > _HIDDEN_RADIANS)


@inline
def is_finest(work: Work, tube: Tube) -> bool:
    """Return whether there is no room to halve a tube."""
    return bool(tube.level + 2 >= work.keys.shape[0])


@inline
def station_of(medium: Medium, key: int) -> int:
    """Return the station that a key stands for."""
    stations: int = medium.stations.shape[0]
    if key < stations:
        return key
    return key % stations if key // stations % 2 == 0 else stations - 1 - key % stations


@inline
def echo_of(record: Floats) -> complex:
    """Return a record's gain without its spreading."""
    return complex(record[ECHO_REAL], record[ECHO_IMAG])


@inline
def size_of(value: complex) -> float:
    """Return a magnitude, without the slow care that `abs` takes against overflow."""
    return math.sqrt(value.real * value.real + value.imag * value.imag)


@inline
def bulge_m(a: Floats, b: Floats, radians: float) -> float:
    """Return how far depth may be from linear in angle, between rays with the same history."""
    first_m, last_m = a[SWEEP] * radians, b[SWEEP] * radians
    bulge = abs(b[DEPTH] - a[DEPTH] - 0.5 * (first_m + last_m)) + 0.25 * abs(first_m - last_m)
    if a[CAUSTICS] != b[CAUSTICS] and first_m * last_m > 0:
        bulge += abs(first_m + last_m)
    return float(bulge)


@inline
def fold_at_boundary(
    station: Floats, a: Floats, b: Floats, radians: float
) -> tuple[float, float, float]:
    """Describe a tube of which one edge has just bounced and the other is about to.

    Return the boundary's depth, the share of the tube on the first ray's side, and by how much
    the shares of the two sides miss one. That is infinite for any other tube.
    """
    if a[HISTORY] != b[PREVIOUS] and b[HISTORY] != a[PREVIOUS]:
        return 0.0, 0.0, math.inf
    side = b[SIDE] if a[HISTORY] == b[PREVIOUS] else a[SIDE]
    edge_m = station[STATION_SEABED if side > 0 else STATION_SURFACE]
    first = (edge_m - a[DEPTH]) / (a[SWEEP] * radians)
    last = (b[DEPTH] - edge_m) / (b[SWEEP] * radians)
    if not (first > -1e-6 and last > -1e-6 and a[CAUSTICS] == b[CAUSTICS]):
        return 0.0, 0.0, math.inf
    return edge_m, first / (first + last), abs(first + last - 1)


@inline
def first_from(depths_m: Floats, depth_m: float) -> int:
    """Return the index of the first sorted depth that is no less than one."""
    low, high = 0, depths_m.size - 1
    if not depth_m > depths_m[0]:
        return 0
    if depth_m > depths_m[high]:
        return high + 1
    guess = min(int(high * (depth_m - depths_m[0]) / (depths_m[high] - depths_m[0])), high - 1)
    if depths_m[guess] < depth_m <= depths_m[guess + 1]:  # As it is when they are evenly spaced.
        return guess + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if depths_m[middle] < depth_m else (low, middle)
    return high


@inline
def any_near(depths_m: Floats, one_m: float, other_m: float, margin_m: float) -> bool:
    """Return whether any sorted depth is between two others, or within a margin of them."""
    index = first_from(depths_m, min(one_m, other_m) - margin_m)
    return bool(index < depths_m.size and depths_m[index] <= max(one_m, other_m) + margin_m)


@inline
def fold_is_near(
    depths_m: Floats, a: Floats, b: Floats, edge_m: float, misfit: float, margin_m: float
) -> bool:
    """Like `any_near`, for a tube that is folded at a boundary."""
    inner_m = a[DEPTH] if abs(a[DEPTH] - edge_m) > abs(b[DEPTH] - edge_m) else b[DEPTH]
    return any_near(depths_m, inner_m, edge_m, margin_m + 4 * misfit * abs(inner_m - edge_m))


_BLOCKS_PER_CORE = 12


def fan_blocks(angles: Floats) -> list[Floats]:
    """Cut a fan into blocks that share their end rays."""
    count = min(_BLOCKS_PER_CORE * cores(), angles.size - 1)
    cuts = np.linspace(0, angles.size - 1, count + 1).astype(int)
    return [angles[start : stop + 1] for start, stop in pairwise(cuts)]
