"""One step of a ray through a cell of water.

Where speed is linear the step is an exact arc, however long. Elsewhere it is an arc with the bend
found a third of the way along, and Simpson's rule gives the turn and the time.
"""

import math
from typing import NamedTuple

from uwasim.core.arrays import Floats
from uwasim.core.jit import inline, subroutine
from uwasim.propagation.rays.arcs import arc_end, asin_ratio, chord_time

# Columns of a cell. With r and z counted from its origin, the speed is
# SPEED + DOWN z + DOWN_2 z**2 + DOWN_3 z**3 + r (ACROSS + TWIST z), and the loss is linear in z.
# A ZONE is a run of layers whose gradients are alike.
TOP, BOTTOM, LEFT, RIGHT, ORIGIN_RANGE, ORIGIN_DEPTH = range(6)
SPEED, DOWN, DOWN_2, DOWN_3, ACROSS, TWIST, LOSS, LOSS_DOWN, MAX_STRIDE, ZONE = range(6, 16)
CELL_FIELDS = 16
FAR_M = 1e12  # Where outermost cells end, and the longest stride in a linear cell.


class Ray(NamedTuple):
    """`spread_m` and `twist` are the sideways shift and the turn for each radian at launch."""

    range_m: float
    depth_m: float
    cos: float
    sin: float
    time_s: float
    length_m: float
    spread_m: float
    twist: float
    nepers: float


class Water(NamedTuple):
    speed_mps: float
    across_per_s: float
    down_per_s: float


@inline
def water_at(cell: Floats, range_m: float, depth_m: float) -> Water:
    """Return the speed and its gradient at a point."""
    r, z = range_m - cell[ORIGIN_RANGE], depth_m - cell[ORIGIN_DEPTH]
    across = cell[ACROSS] + cell[TWIST] * z
    speed = cell[SPEED] + z * (cell[DOWN] + z * (cell[DOWN_2] + z * cell[DOWN_3])) + r * across
    down = cell[DOWN] + z * (2 * cell[DOWN_2] + 3 * z * cell[DOWN_3]) + r * cell[TWIST]
    return Water(speed, across, down)


@inline
def bend_in(water: Water, cos: float, sin: float) -> float:
    """Return how fast a ray's angle grows, in radians per metre."""
    return (water.across_per_s * sin - water.down_per_s * cos) / water.speed_mps


@inline
def bend_for(cell: Floats, ray: Ray, bend_per_m: float, stride_m: float) -> float:
    """Improve the bend of the arc that stands for a stride through a curved cell."""
    run_m, drop_m, cos, sin = arc_end(ray.cos, ray.sin, bend_per_m, stride_m / 3)
    return bend_in(water_at(cell, ray.range_m + run_m, ray.depth_m + drop_m), cos, sin)


@inline
def _focusing(cell: Floats, depth_m: float, cos: float, sin: float) -> float:
    """Return the second derivative of speed across a ray."""
    down = 2 * cell[DOWN_2] + 6 * cell[DOWN_3] * (depth_m - cell[ORIGIN_DEPTH])
    return float(cos * (down * cos - 2 * cell[TWIST] * sin))


@inline
def advance(
    cell: Floats, ray: Ray, start: Water, bend_per_m: float, stride_m: float
) -> tuple[Ray, Water]:
    """Return a ray after a stride, and the water there."""
    run_m, drop_m, cos, sin = arc_end(ray.cos, ray.sin, bend_per_m, stride_m)
    range_m, depth_m = ray.range_m + run_m, ray.depth_m + drop_m
    end = water_at(cell, range_m, depth_m)
    chord_m = math.sqrt(run_m * run_m + drop_m * drop_m)
    length_m = chord_m * asin_ratio((0.5 * bend_per_m * chord_m) ** 2)
    mean_m = ray.depth_m + 0.5 * drop_m - bend_per_m * chord_m * run_m / 12
    nepers = ray.nepers + length_m * (cell[LOSS] + cell[LOSS_DOWN] * (mean_m - cell[ORIGIN_DEPTH]))
    gradient_squared = start.across_per_s**2 + start.down_per_s**2
    time_s = ray.time_s + chord_time(chord_m, start.speed_mps * end.speed_mps, gradient_squared)
    faster = end.speed_mps / start.speed_mps
    spread_m = ray.spread_m + ray.twist * stride_m * 0.5 * (1 + faster)
    length_m += ray.length_m
    moved = Ray(range_m, depth_m, cos, sin, time_s, length_m, spread_m, ray.twist * faster, nepers)
    if cell[MAX_STRIDE] < FAR_M and chord_m > 0:
        moved = _correct(cell, ray, moved, start, end, bend_per_m, chord_m)
    return moved, end


@subroutine
def _correct(
    cell: Floats, ray: Ray, arc: Ray, start: Water, end: Water, bend_per_m: float, chord_m: float
) -> Ray:
    """Allow for the change of the gradient along an arc."""
    run_m, drop_m = arc.range_m - ray.range_m, arc.depth_m - ray.depth_m
    step_m = chord_m * asin_ratio((0.5 * bend_per_m * chord_m) ** 2)
    cos, sin = run_m / chord_m, drop_m / chord_m
    sag = bend_per_m * step_m / 8 * (1 + (bend_per_m * step_m) ** 2 / 48)
    middle_m = ray.depth_m + 0.5 * drop_m - sag * run_m
    middle = water_at(cell, ray.range_m + 0.5 * run_m + sag * drop_m, middle_m)
    slow_0, slow_1, slow_2 = 1 / start.speed_mps, 1 / middle.speed_mps, 1 / end.speed_mps
    time_s = ray.time_s + step_m / 6 * (slow_0 + 4 * slow_1 + slow_2)

    first, last = bend_in(start, ray.cos, ray.sin), bend_in(end, arc.cos, arc.sin)
    turn = step_m * ((first + 4 * bend_in(middle, cos, sin) + last) / 6 - bend_per_m)
    scale = 1 / (1 + 0.25 * turn * turn)
    turn_cos, turn_sin = (1 - 0.25 * turn * turn) * scale, turn * scale

    # The paraxial equations, for the spread and for the twist over the speed.
    momentum, sixth_m = ray.twist * slow_0, step_m / 6
    pull_0 = -_focusing(cell, ray.depth_m, ray.cos, ray.sin) * slow_0 * slow_0 * ray.spread_m
    half_m = ray.spread_m + step_m * (
        0.25 * momentum * (start.speed_mps + middle.speed_mps)
        + 0.125 * step_m * pull_0 * middle.speed_mps
    )
    pull_1 = -_focusing(cell, middle_m, cos, sin) * slow_1 * slow_1 * half_m
    spread_m = ray.spread_m + sixth_m * (
        momentum * (start.speed_mps + 4 * middle.speed_mps + end.speed_mps)
        + step_m * middle.speed_mps * (pull_0 + 2 * pull_1)
    )
    pull_2 = -_focusing(cell, arc.depth_m, arc.cos, arc.sin) * slow_2 * slow_2 * spread_m
    return Ray(
        arc.range_m,
        arc.depth_m,
        arc.cos * turn_cos - arc.sin * turn_sin,
        arc.sin * turn_cos + arc.cos * turn_sin,
        time_s,
        arc.length_m,
        spread_m,
        (momentum + sixth_m * (pull_0 + 4 * pull_1 + pull_2)) * end.speed_mps,
        arc.nepers,
    )
