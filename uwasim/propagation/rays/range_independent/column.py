"""The water column between two ends, and closed forms for whole paths through it.

Over a flat seabed a path is made of three stretches, each crossed a whole number of times: from
the upper turning point (or the surface) to the shallower end, from there to the deeper end, and
on to the lower turning point (or the seabed). So its cost does not grow with its bounces.

A *sheaf* holds the rays that turn in the same two layers. Within it a ray is named by its
*climb* at the fastest node that it crosses, and range is a smooth function of that climb.
"""

import math
from typing import NamedTuple

from uwasim.core.arrays import Floats
from uwasim.core.jit import inline, subroutine
from uwasim.propagation.rays.arcs import arc_run, arc_time_and_length

DEPTH, SPEED, GRADIENT = range(3)  # Columns of the table of nodes; a gradient is that below it.
SNAP_M = 1e-6  # Depths closer than this are the same: a thinner layer's gradient is all rounding.


class Column(NamedTuple):
    nodes: Floats
    bed: int  # These three are indices of nodes.
    shallow_end: int
    deep_end: int


class Sheaf(NamedTuple):
    top: int  # Its rays cross every layer between these two nodes.
    bottom: int
    fastest_mps: float
    max_climb_mps: float  # Infinite for the last sheaf, which reflects at both boundaries.


class Crossings(NamedTuple):
    above: int
    between: int
    below: int


class Reach(NamedTuple):
    """A ray's range in two parts, with their derivatives with respect to climb**2.

    The part in crossed layers is convex and falls; that in turning layers is concave and rises.
    """

    climb_mps: float
    crossed_m: float
    crossed_slope: float
    turned_m: float
    turned_slope: float


@inline
def _add_node(nodes: Floats, count: int, depth_m: float, speed_mps: float) -> int:
    if count > 0:
        thickness_m = depth_m - nodes[count - 1, DEPTH]
        if thickness_m < SNAP_M:
            return count
        nodes[count - 1, GRADIENT] = (speed_mps - nodes[count - 1, SPEED]) / thickness_m
    nodes[count, DEPTH] = depth_m
    nodes[count, SPEED] = speed_mps
    return count + 1


@inline
def build_column(
    nodes: Floats, depth_m: Floats, speed_mps: Floats, ends_m: tuple[float, float, float]
) -> Column:
    """Cut a profile at the seabed and put a node at each end.

    `ends_m` holds the shallower end, the deeper end and the seabed. `nodes` needs four more rows
    than the profile has points.
    """
    count = _add_node(nodes, 0, 0.0, speed_mps[0])
    point = 0
    shallow_end = deep_end = 0
    for which in range(3):
        end_m = ends_m[which]
        while point < depth_m.size and depth_m[point] < end_m + SNAP_M:
            count = _add_node(nodes, count, depth_m[point], speed_mps[point])
            point += 1
        speed = speed_mps[max(point - 1, 0)]
        if 0 < point < depth_m.size:
            share = (end_m - depth_m[point - 1]) / (depth_m[point] - depth_m[point - 1])
            speed += share * (speed_mps[point] - speed)
        count = _add_node(nodes, count, end_m, speed)
        if which == 0:
            shallow_end = count - 1
        elif which == 1:
            deep_end = count - 1
    return Column(nodes, count - 1, shallow_end, deep_end)


@inline
def sheaf_from(column: Column, fastest_mps: float) -> tuple[Sheaf, float]:
    """Return the sheaf of rays that just pass a speed, and the speed that the next one passes."""
    nodes = column.nodes
    top, bottom = column.shallow_end, column.deep_end
    while top > 0 and nodes[top - 1, SPEED] <= fastest_mps:
        top -= 1
    while bottom < column.bed and nodes[bottom + 1, SPEED] <= fastest_mps:
        bottom += 1
    next_mps = nodes[top - 1, SPEED] if top > 0 else math.inf
    if bottom < column.bed:
        next_mps = min(next_mps, nodes[bottom + 1, SPEED])
    max_climb_mps = math.sqrt((next_mps - fastest_mps) * (next_mps + fastest_mps))
    return Sheaf(top, bottom, fastest_mps, max_climb_mps), next_mps


@inline
def climb_at(speed_mps: float, sheaf: Sheaf, climb_mps: float) -> float:
    """Return a ray's climb where sound has the given speed."""
    margin = (sheaf.fastest_mps - speed_mps) * (sheaf.fastest_mps + speed_mps)
    return math.sqrt(climb_mps * climb_mps + margin)


@inline
def turning_depths_per_speed(column: Column, sheaf: Sheaf) -> tuple[float, float]:
    """Return 1 / |gradient| of the upper and lower turning layers; zero where rays reflect."""
    upper = -1 / column.nodes[sheaf.top - 1, GRADIENT] if sheaf.top > 0 else 0.0
    lower = 1 / column.nodes[sheaf.bottom, GRADIENT] if sheaf.bottom < column.bed else 0.0
    return upper, lower


@inline
def _times_crossed(column: Column, crossings: Crossings, layer: int) -> int:
    if layer < column.shallow_end:
        return crossings.above
    return crossings.between if layer < column.deep_end else crossings.below


@subroutine
def reach(column: Column, sheaf: Sheaf, crossings: Crossings, climb_mps: float) -> Reach:
    """Return the range that a ray covers."""
    nodes = column.nodes
    top_climb = climb_in = climb_at(nodes[sheaf.top, SPEED], sheaf, climb_mps)
    crossed_m = crossed_slope = 0.0
    for layer in range(sheaf.top, sheaf.bottom):
        climb_out = climb_at(nodes[layer + 1, SPEED], sheaf, climb_mps)
        thickness_m = nodes[layer + 1, DEPTH] - nodes[layer, DEPTH]
        speed_sum = nodes[layer, SPEED] + nodes[layer + 1, SPEED]
        run_m, slope = arc_run(thickness_m, speed_sum, climb_in, climb_out)
        times = _times_crossed(column, crossings, layer)
        crossed_m += times * run_m
        crossed_slope += times * slope
        climb_in = climb_out
    upper, lower = turning_depths_per_speed(column, sheaf)
    upper *= crossings.above
    lower *= crossings.below
    turned_m = upper * top_climb + lower * climb_in
    turned_slope = 0.5 * (upper / top_climb + lower / climb_in)
    return Reach(climb_mps, crossed_m, crossed_slope, turned_m, turned_slope)


@inline
def time_and_length(
    column: Column, sheaf: Sheaf, crossings: Crossings, climb_mps: float
) -> tuple[float, float]:
    """Return a ray's travel time and its length."""
    nodes = column.nodes
    turning_mps = math.sqrt(climb_mps * climb_mps + sheaf.fastest_mps * sheaf.fastest_mps)
    time_s = length_m = 0.0
    for layer in range(max(sheaf.top - 1, 0), min(sheaf.bottom + 1, column.bed)):
        gradient = nodes[layer, GRADIENT]
        speed_in, speed_out = nodes[layer, SPEED], nodes[layer + 1, SPEED]
        if layer < sheaf.top or layer == sheaf.bottom:
            speed_in, speed_out = min(speed_in, speed_out), turning_mps
            climb = climb_at(speed_in, sheaf, climb_mps)
            run_m = climb / abs(gradient)
            thickness_m = run_m * climb / (speed_in + speed_out)
        else:
            thickness_m = nodes[layer + 1, DEPTH] - nodes[layer, DEPTH]
            climb_in = climb_at(speed_in, sheaf, climb_mps)
            climb_out = climb_at(speed_out, sheaf, climb_mps)
            run_m, _ = arc_run(thickness_m, speed_in + speed_out, climb_in, climb_out)
        arc_s, arc_m = arc_time_and_length(
            run_m, thickness_m, speed_in, speed_out, gradient, turning_mps
        )
        times = _times_crossed(column, crossings, layer)
        time_s += times * arc_s
        length_m += times * arc_m
    return time_s, length_m
