"""Follows one ray through any sea, and records it wherever it passes a range of interest.

Those ranges are *stations*. A ray may turn back and pass one again, so each pass has a *key*.
Keys count stations in the order that a ray meets them, one *leg* after another. Even legs run
towards greater range, and odd legs back.
"""

import math
from typing import NamedTuple

from uwasim.core.arrays import Floats, Integers
from uwasim.core.jit import inline, kernel, subroutine
from uwasim.propagation.rays import ray_step
from uwasim.propagation.rays.arcs import stride_to_line
from uwasim.propagation.rays.ray_step import (
    FAR_M,
    MAX_STRIDE,
    Ray,
    Water,
    advance,
    bend_for,
    bend_in,
    water_at,
)
from uwasim.propagation.rays.reflection import interpolate, reflect

# Columns of a facet: a straight piece of the surface or the seabed. A smooth one mirrors about an
# angle that changes with range. Facets that mirror as one share a name.
LEFT, RIGHT, ORIGIN_RANGE, ORIGIN_DEPTH, ALONG, DROP, TILT, TILT_PER_M, MATERIAL, NAME = range(10)
FACET_FIELDS = 10

# Columns of a record. SWEEP is the change of depth for each radian at launch, and CURVE the second
# derivative of time with depth. ECHO holds all of the gain but SPREADING and the absorption over
# the range. HISTORY is a hash of the bounces, and PREVIOUS leaves out the LAST, which was at SIDE.
# TURNS is a hash of the zones in which the ray turned, and EARLIER_TURNS leaves out the last.
STAMP, DEPTH, SWEEP, COS, SIN, SPEED, TIME, LENGTH, TWIST, CURVE, SPREADING = range(11)
ECHO_REAL, ECHO_IMAG, SURFACE, BOTTOM, CAUSTICS = range(11, 16)
HISTORY, PREVIOUS, LAST_REAL, LAST_IMAG, SIDE, TURNS, EARLIER_TURNS = range(16, 23)
RECORD_FIELDS = 23

# Columns of the table of stations.
STATION_RANGE, STATION_SURFACE, STATION_SEABED = range(3)

MAX_STEPS = 1_000_000
_MAX_STALLS = 16
_NOTHING, _UP, _DOWN, _WALL, _SURFACE, _SEABED = range(6)  # What ends a step.
_HASH_MASK = (1 << 40) - 1
_TINY = 1e-12


class Medium(NamedTuple):
    cells: Floats  # [column, layer, field]
    facets: Floats  # The surface's, then the seabed's.
    materials: Floats
    tables: Floats
    pattern: Floats  # Rows of launch angle, pressure and nothing; none if there is no pattern.
    stations: Floats


class Launch(NamedTuple):
    """What all rays of one source share."""

    depth_m: float
    column: int  # These four say where the source is.
    layer: int
    top_facet: int
    bed_facet: int
    legs: int
    lowest_top_m: float
    highest_bed_m: float
    min_range_m: float
    max_range_m: float
    max_depth_m: float
    furthest_m: float  # Of the stations.
    floor: float  # A ray ends when its pressure is below this share of a direct path's.
    nepers_per_m: float
    spreading_exponent: float  # Negative for spreading by ray tube.
    is_line: bool
    least_duct_m: float  # A ray ends if it is caught in a duct thinner than this.
    mirror_radians: float  # Wavenumber times source depth, for Lloyd's mirror pattern; or zero.
    max_stride_m: float


class Past(NamedTuple):
    """What a ray's bounces, turns and caustics have done to it."""

    echo: complex
    surface: int
    bottom: int
    caustics: int
    history: int
    previous: int
    last: complex
    side: int
    turns: int
    earlier_turns: int


class Fate(NamedTuple):
    route: int  # A hash of the different facets that the ray met.
    legs: int
    points: int


@inline
def _mix(code: int, name: float) -> int:
    return (code * 1_000_003 + int(name) + 1) & _HASH_MASK


@inline
def _facet_at(facets: Floats, index: int, range_m: float, heading: float) -> int:
    while range_m > facets[index, RIGHT] or (range_m == facets[index, RIGHT] and heading > 0):
        index += 1
    while range_m < facets[index, LEFT] or (range_m == facets[index, LEFT] and heading < 0):
        index -= 1
    return index


@inline
def _stride_to_facet(facet: Floats, outward: float, ray: Ray, bend_per_m: float) -> float:
    r, z = -outward * facet[DROP], outward * facet[ALONG]
    gap_m = r * (facet[ORIGIN_RANGE] - ray.range_m) + z * (facet[ORIGIN_DEPTH] - ray.depth_m)
    return stride_to_line(gap_m, r * ray.cos + z * ray.sin, z * ray.cos - r * ray.sin, bend_per_m)


@inline
def _stride_to_range(ray: Ray, range_m: float, heading: float, bend_per_m: float) -> float:
    gap_m = heading * (range_m - ray.range_m)
    return stride_to_line(gap_m, heading * ray.cos, -heading * ray.sin, bend_per_m)


@inline
def _after_step(past: Past, cell: Floats, before: Ray, after: Ray) -> Past:
    echo, surface, bottom, caustics, history, previous, last, side, turns, earlier = past
    if before.spread_m != 0 and (before.spread_m > 0) != (after.spread_m > 0):
        echo, caustics = complex(-echo.imag, echo.real), caustics + 1
    if before.sin * after.sin < 0:
        turns, earlier = _mix(turns, cell[ray_step.ZONE]), turns
    return Past(echo, surface, bottom, caustics, history, previous, last, side, turns, earlier)


@inline
def _record(
    row: Floats, launch: Launch, ray: Ray, water: Water, past: Past, weight: float, flux: float
) -> None:
    sweep_m = ray.spread_m / ray.cos
    slowness = 1 / water.speed_mps
    turn = ray.twist / sweep_m + bend_in(water, ray.cos, ray.sin) * ray.sin
    row[DEPTH], row[SWEEP], row[COS], row[SIN] = ray.depth_m, sweep_m, ray.cos, ray.sin
    row[SPEED], row[TIME], row[LENGTH] = water.speed_mps, ray.time_s, ray.length_m
    row[TWIST] = ray.twist
    row[CURVE] = (ray.cos * turn - ray.sin * water.down_per_s * slowness) * slowness
    if launch.spreading_exponent >= 0:
        row[SPREADING] = math.pow(ray.length_m, -0.5 * launch.spreading_exponent)
    else:
        tube_m = abs(ray.spread_m) * (1.0 if launch.is_line else abs(ray.range_m))
        row[SPREADING] = math.sqrt(water.speed_mps * flux / (tube_m + _TINY))
    nepers = ray.nepers + launch.nepers_per_m * (ray.length_m - abs(ray.range_m))
    if nepers > 0:
        weight *= math.exp(-nepers)
    row[ECHO_REAL], row[ECHO_IMAG] = weight * past.echo.real, weight * past.echo.imag
    row[SURFACE], row[BOTTOM], row[CAUSTICS] = past.surface, past.bottom, past.caustics
    row[HISTORY], row[PREVIOUS], row[SIDE] = past.history, past.previous, past.side
    row[LAST_REAL], row[LAST_IMAG] = past.last.real, past.last.imag
    row[TURNS], row[EARLIER_TURNS] = past.turns, past.earlier_turns


@inline
def _bounce(
    medium: Medium, facet: Floats, outward: float, ray: Ray, water: Water
) -> tuple[Ray, float, complex]:
    """Return the reflected ray, how far its neighbour lags at the facet, and the coefficient."""
    along, drop, tilt_per_m = facet[ALONG], facet[DROP], facet[TILT_PER_M]
    mirror_r, mirror_z = along, drop
    if tilt_per_m != 0:
        tilt = facet[TILT] + tilt_per_m * (ray.range_m - facet[ORIGIN_RANGE])
        mirror_r, mirror_z = math.cos(tilt), math.sin(tilt)
    for _ in range(2):
        parallel = ray.cos * mirror_r + ray.sin * mirror_z
        into = ray.sin * mirror_r - ray.cos * mirror_z
        cos, sin = ray.cos + 2 * into * mirror_z, ray.sin - 2 * into * mirror_r
        if tilt_per_m == 0 or outward * (sin * along - cos * drop) < 0:
            break
        # A grazing ray would leave the water, so the flat facet mirrors it instead.
        mirror_r, mirror_z, tilt_per_m = along, drop, 0.0
    slide_m = ray.spread_m / (drop * ray.cos - along * ray.sin - outward * _TINY)
    lag_m = slide_m * (along * ray.cos + drop * ray.sin)
    twist = 2 * tilt_per_m * slide_m * along - ray.twist - bend_in(water, ray.cos, ray.sin) * lag_m
    spread_m = slide_m * (drop * cos - along * sin)
    slowness = 1 / water.speed_mps
    material = medium.materials[int(facet[MATERIAL])]
    return (
        Ray(ray.range_m, ray.depth_m, cos, sin, ray.time_s, ray.length_m, spread_m, twist, ray[8]),
        slide_m * (along * cos + drop * sin),
        reflect(material, medium.tables, parallel * slowness, abs(into) * slowness),
    )


@inline
def _is_spent(launch: Launch, ray: Ray, echo: complex) -> bool:
    power = echo.real * echo.real + echo.imag * echo.imag
    nepers = ray.nepers
    if ray.length_m > launch.furthest_m:
        power *= (launch.furthest_m / ray.length_m) ** (1 if launch.is_line else 2)
        nepers += launch.nepers_per_m * (ray.length_m - launch.furthest_m)
    if nepers > 0.1:
        power *= math.exp(-2 * nepers)
    return not power >= launch.floor * launch.floor


@inline
def _adjusted(ray: Ray, range_m: float, depth_m: float, extra_twist: float) -> Ray:
    _, _, cos, sin, time_s, length_m, spread_m, twist, nepers = ray
    return Ray(range_m, depth_m, cos, sin, time_s, length_m, spread_m, twist + extra_twist, nepers)


@inline
def _launch_weight(medium: Medium, launch: Launch, angle: float) -> float:
    weight, rows = 1.0, medium.pattern.shape[0]
    if rows > 0:
        weight, _ = interpolate(medium.pattern, 0, rows - 1, angle)
    if launch.mirror_radians > 0:
        weight *= math.sqrt(2) * math.sin(launch.mirror_radians * math.sin(angle))
    return weight


@inline
def _mark(track: Floats, points: int, ray: Ray, past: Past) -> int:
    if points == track.shape[0]:
        return points
    track[points, 0], track[points, 1], track[points, 2] = ray.range_m, ray.depth_m, ray.length_m
    track[points, 3], track[points, 4] = past.surface, past.bottom
    return points + 1


@subroutine
def shoot(
    medium: Medium,
    launch: Launch,
    angle: float,
    keys: Integers,
    records: Floats,
    stamp: float,
    track: Floats,
) -> Fate:
    """Trace a ray until it has passed some keys, and stamp their rows of `records`.

    If `track` has rows, they get the range, depth, length and counts of bounces at each step.
    """
    cells, facets, stations = medium.cells, medium.facets, medium.stations.shape[0]
    column, layer, top, bed = launch.column, launch.layer, launch.top_facet, launch.bed_facet
    ray = Ray(0.0, launch.depth_m, math.cos(angle), math.sin(angle), 0.0, 0.0, 0.0, 1.0, 0.0)
    past = Past(1 + 0j, 0, 0, 0, 0, -1, 1 + 0j, 0, 0, 0)
    weight = _launch_weight(medium, launch, angle)
    source_mps = water_at(cells[column, layer], 0.0, launch.depth_m).speed_mps
    flux = (1.0 if launch.is_line else abs(ray.cos)) / source_mps
    heading, lag_m, hop_m = 1.0, 0.0, math.inf
    leg = cursor = route = stalls = hops = points = 0
    top_name, bed_name = facets[top, NAME], facets[bed, NAME]

    for _ in range(MAX_STEPS):
        points = _mark(track, points, ray, past)
        cell = cells[column, layer]
        water = water_at(cell, ray.range_m, ray.depth_m)
        start_bend = bend_per_m = bend_in(water, ray.cos, ray.sin)
        ray = _adjusted(ray, ray.range_m, ray.depth_m, -bend_per_m * lag_m)
        if heading * (ray.cos if abs(ray.cos) > _TINY else -bend_per_m * ray.sin) < 0:
            heading, leg = -heading, leg + 1
        last_m = launch.max_range_m if heading > 0 else launch.min_range_m
        if leg == launch.legs or cursor == keys.size or heading * (last_m - ray.range_m) <= 0:
            break

        # The nearest range at which anything changes, and the depths between which nothing does.
        wall_m = min(
            heading * last_m, cell[ray_step.RIGHT] if heading > 0 else -cell[ray_step.LEFT]
        )
        upper_m = max(cell[ray_step.TOP], -launch.max_depth_m)
        lower_m = min(cell[ray_step.BOTTOM], launch.max_depth_m)
        near_top, near_bed = upper_m <= launch.lowest_top_m, lower_m >= launch.highest_bed_m
        if near_top:
            top = _facet_at(facets, top, ray.range_m, heading)
            wall_m = min(wall_m, facets[top, RIGHT] if heading > 0 else -facets[top, LEFT])
        if near_bed:
            bed = _facet_at(facets, bed, ray.range_m, heading)
            wall_m = min(wall_m, facets[bed, RIGHT] if heading > 0 else -facets[bed, LEFT])
        wall_m *= heading

        is_curved = cell[MAX_STRIDE] < FAR_M
        longest_m = min(cell[MAX_STRIDE], launch.max_stride_m)
        if abs(bend_per_m) * longest_m > 0.5:
            longest_m = 0.5 / abs(bend_per_m)
        if water.across_per_s != 0 and abs(ray.cos) > _TINY:  # Stop where the ray stands upright.
            upright_m = 2 * ray.cos / (bend_per_m * (ray.sin + math.copysign(1.0, ray.sin)))
            longest_m = min(longest_m, upright_m) if upright_m > 0 else longest_m
        trial_m = 0.0
        for attempt in range(4):
            stride_m, event = longest_m, _NOTHING
            if upper_m > -FAR_M:
                reach_m = stride_to_line(ray.depth_m - upper_m, -ray.sin, -ray.cos, bend_per_m)
                stride_m, event = (reach_m, _UP) if reach_m < stride_m else (stride_m, event)
            if lower_m < FAR_M:
                reach_m = stride_to_line(lower_m - ray.depth_m, ray.sin, ray.cos, bend_per_m)
                stride_m, event = (reach_m, _DOWN) if reach_m < stride_m else (stride_m, event)
            if near_top:
                reach_m = _stride_to_facet(facets[top], -1.0, ray, bend_per_m)
                stride_m, event = (reach_m, _SURFACE) if reach_m <= stride_m else (stride_m, event)
            if near_bed:
                reach_m = _stride_to_facet(facets[bed], 1.0, ray, bend_per_m)
                stride_m, event = (reach_m, _SEABED) if reach_m <= stride_m else (stride_m, event)
            if heading * (wall_m - ray.range_m) <= stride_m:
                reach_m = _stride_to_range(ray, wall_m, heading, bend_per_m)
                stride_m, event = (reach_m, _WALL) if reach_m <= stride_m else (stride_m, event)
            if not is_curved or attempt == 3 or abs(stride_m - trial_m) <= 0.02 * stride_m:
                break
            bend_per_m, trial_m = bend_for(cell, ray, bend_per_m, stride_m), stride_m

        moved, end = advance(cell, ray, water, bend_per_m, stride_m)
        range_m = wall_m if event == _WALL else moved.range_m
        while cursor < keys.size and keys[cursor] < (leg + 1) * stations:
            place = keys[cursor] - leg * stations
            if place >= 0:
                place = place if heading > 0 else stations - 1 - place
                station_m = medium.stations[place, STATION_RANGE]
                if heading * (station_m - range_m) > 0:
                    break
                if heading * (station_m - ray.range_m) > 0:
                    part_bend = bend_per_m
                    part_m = min(_stride_to_range(ray, station_m, heading, part_bend), stride_m)
                    if is_curved:
                        part_bend = start_bend + (bend_per_m - start_bend) * part_m / stride_m
                        part_m = min(_stride_to_range(ray, station_m, heading, part_bend), stride_m)
                    there, here = advance(cell, ray, water, part_bend, part_m)
                    row = records[keys[cursor]]
                    so_far = _after_step(past, cell, ray, there)
                    _record(row, launch, there, here, so_far, weight, flux)
                    row[STAMP] = stamp
            cursor += 1

        past = _after_step(past, cell, ray, moved)
        # A hop ends on the line that it left. A duct is one hop thick, or two across a node.
        is_hop = event != _NOTHING and event != _WALL and abs(ray.sin + moved.sin) < abs(ray.sin)
        height_m = abs(bend_per_m) * stride_m * stride_m / 8 if is_hop else math.inf
        duct_m = height_m + (hop_m if event < _WALL and hop_m < math.inf else 0.0)
        hops, hop_m = hops + 1 if duct_m < launch.least_duct_m else 0, height_m
        stalls = stalls + 1 if stride_m < 1e-9 else 0
        if hops > 2 or stalls > _MAX_STALLS:
            break

        ray, lag_m = moved, 0.0
        if event >= _SURFACE:
            side = 1 if event == _SEABED else -1
            facet = facets[bed if side > 0 else top]
            ray, lag_m, echo = _bounce(medium, facet, float(side), ray, end)
            name = facet[NAME]
            if name != (bed_name if side > 0 else top_name):
                route = _mix(route, name)
                top_name, bed_name = (top_name, name) if side > 0 else (name, bed_name)
            past = Past(
                past.echo * echo,
                past.surface + (side < 0),
                past.bottom + (side > 0),
                past.caustics,
                _mix(past.history, name),
                past.history,
                echo,
                side,
                past.turns,
                past.earlier_turns,
            )
            if _is_spent(launch, ray, past.echo):
                break
        elif event != _NOTHING:
            depth_m = ray.depth_m
            if event == _WALL:
                if wall_m == cell[ray_step.RIGHT if heading > 0 else ray_step.LEFT]:
                    column += int(heading)
                    lag_m = ray.spread_m * ray.sin / (ray.cos + heading * _TINY)
            else:
                side = 1 if event == _DOWN else -1
                depth_m = lower_m if side > 0 else upper_m
                if abs(depth_m) >= launch.max_depth_m:
                    break
                layer += side
                lag_m = -ray.spread_m * ray.cos / (ray.sin + side * _TINY)
            ray = _adjusted(ray, range_m, depth_m, bend_in(end, ray.cos, ray.sin) * lag_m)
    return Fate(route, min(leg + 1, launch.legs), _mark(track, points, ray, past))


@kernel
def follow(
    medium: Medium, launch: Launch, angle: float, keys: Integers, records: Floats, track: Floats
) -> int:
    """Fill `track` as `shoot` does, and count its points."""
    return shoot(medium, launch, angle, keys, records, 0.0, track).points
