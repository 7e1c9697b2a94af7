"""Searches a range-independent sea for eigenrays, by sheaf, by whole cycles and by their ends."""

import math

from uwasim.core.arrays import Floats, Gains, Integers
from uwasim.core.jit import inline, kernel, subroutine
from uwasim.propagation.rays.arrival import NO_ECHO, TraceSettings, keep_stronger
from uwasim.propagation.rays.range_independent.column import (
    DEPTH,
    SPEED,
    Column,
    Crossings,
    Reach,
    Sheaf,
    build_column,
    climb_at,
    reach,
    sheaf_from,
    turning_depths_per_speed,
)
from uwasim.propagation.rays.range_independent.gains import (
    Surroundings,
    bed_reflection,
    record_arrival,
    record_level_ray,
)
from uwasim.propagation.rays.range_independent.roots import find_all, solve_monotone, steep_guess
from uwasim.propagation.rays.reflection import rayleigh

# Columns of a table of links.
RANGE, SOURCE_DEPTH, RECEIVER_DEPTH, WATER_DEPTH, DENSITY_RATIO = range(5)

_GRAZING_CLIMB_MPS = 1e-30  # Stands for zero, where slopes are infinite.

Stretches = tuple[Reach, Reach, Reach]


@inline
def _crossings(cycles: int, family: int) -> Crossings:
    """A family's two bits say whether it adds a turn above, and a turn below, to whole cycles."""
    return Crossings(2 * (cycles + (family & 1)), 2 * cycles + 1, 2 * (cycles + (family >> 1)))


@subroutine
def _stretches(column: Column, sheaf: Sheaf, climb_mps: float) -> Stretches:
    return (
        reach(column, sheaf, Crossings(1, 0, 0), climb_mps),
        reach(column, sheaf, Crossings(0, 1, 0), climb_mps),
        reach(column, sheaf, Crossings(0, 0, 1), climb_mps),
    )


@inline
def _combine(stretches: Stretches, crossings: Crossings) -> Reach:
    (a, b, c), (i, j, k) = stretches, crossings
    return Reach(
        a.climb_mps,
        i * a.crossed_m + j * b.crossed_m + k * c.crossed_m,
        i * a.crossed_slope + j * b.crossed_slope + k * c.crossed_slope,
        i * a.turned_m + k * c.turned_m,
        i * a.turned_slope + k * c.turned_slope,
    )


@inline
def _least_trapped_climb(column: Column, sheaf: Sheaf, scene: Surroundings) -> float:
    """Return the climb at which rays sweep a quarter wavelength of depth.

    With both ends on a kink at a duct's axis, ray theory has endless ever flatter rays of equal
    strength. No wave is trapped in so thin a layer, so whole cycles in it are not counted.
    """
    nodes = column.nodes
    upper, lower = turning_depths_per_speed(column, sheaf)
    swept_m = nodes[sheaf.bottom, DEPTH] - nodes[sheaf.top, DEPTH]
    swept_m += upper * (sheaf.fastest_mps - nodes[sheaf.top, SPEED])
    swept_m += lower * (sheaf.fastest_mps - nodes[sheaf.bottom, SPEED])
    extra_mps = max(sheaf.fastest_mps / (4 * scene.frequency_hz) - swept_m, 0.0) / (upper + lower)
    return math.sqrt(extra_mps * (2 * sheaf.fastest_mps + extra_mps))


@inline
def _steeper_power_bound(
    column: Column,
    sheaf: Sheaf,
    scene: Surroundings,
    climb: float,
    slowest_mps: float,
    bounces: int,
) -> float:
    """Bound the power of every ray that is steeper than this one and bounces as often."""
    turning_mps = math.sqrt(climb * climb + sheaf.fastest_mps * sheaf.fastest_mps)
    echo = 1.0
    if scene.bed_slowness_squared.real * turning_mps * turning_mps > 1:  # Past the critical angle.
        bed_slowness = 1 / column.nodes[column.bed, SPEED]
        vertical = rayleigh(0.0, bed_slowness, scene.bed_slowness_squared, scene.density_ratio)
        echo = math.pow(
            max(abs(bed_reflection(column, sheaf, scene, climb)), abs(vertical)), bounces
        )
    if echo < NO_ECHO:
        return -1.0
    least_length_m = scene.range_m * turning_mps / sheaf.fastest_mps
    absorbed = math.exp(-2 * scene.nepers_per_m * (least_length_m - scene.range_m))
    if scene.spreading_exponent >= 0:
        return echo * echo * absorbed * math.pow(least_length_m, -scene.spreading_exponent)
    shallow_mps = column.nodes[column.shallow_end, SPEED]
    deep_mps = column.nodes[column.deep_end, SPEED]
    tube = climb_at(shallow_mps, sheaf, climb) * climb_at(deep_mps, sheaf, climb)
    steepest = climb_at(slowest_mps, sheaf, climb) / (scene.range_m * turning_mps)
    return float(echo * echo * absorbed * shallow_mps * deep_mps * steepest * steepest / tube)


@inline
def _add_refracted(
    column: Column,
    sheaf: Sheaf,
    scene: Surroundings,
    pending: Floats,
    roots: Floats,
    table: Floats,
    count: int,
    strongest: float,
) -> tuple[int, float]:
    """Add the eigenrays of a sheaf that turns back before the surface, the seabed or both."""
    flattest = _stretches(column, sheaf, _GRAZING_CLIMB_MPS)
    steepest = _stretches(column, sheaf, sheaf.max_climb_mps)
    for cycles in range(table.shape[0]):
        if cycles == 1:
            trapped_climb = _least_trapped_climb(column, sheaf, scene)
            if trapped_climb >= sheaf.max_climb_mps:
                return count, strongest
            if trapped_climb > 0:
                flattest = _stretches(column, sheaf, trapped_climb)
        for family in range(4):
            crossings = _crossings(cycles, family)
            low, high = _combine(flattest, crossings), _combine(steepest, crossings)
            if high.crossed_m + low.turned_m > scene.range_m:
                if family == 0:
                    return count, strongest
                continue
            if low.crossed_m + high.turned_m < scene.range_m:
                continue
            found = find_all(column, sheaf, crossings, scene.range_m, low, high, pending, roots)
            for root in range(found):
                if count == table.shape[0]:
                    return count, strongest
                power = record_arrival(
                    column, sheaf, crossings, scene, roots[root, 0], roots[root, 1], table[count]
                )
                count += power > 0
                strongest = max(strongest, power)
    return table.shape[0], strongest


@inline
def _add_reflected(
    column: Column,
    sheaf: Sheaf,
    scene: Surroundings,
    power_ratio: float,
    table: Floats,
    count: int,
    strongest: float,
) -> tuple[int, float]:
    """Add the eigenrays that reflect at both boundaries, until steeper ones must be too weak."""
    nodes = column.nodes
    water_m = nodes[column.bed, DEPTH]
    mean_mps, slowest_mps = 0.0, nodes[0, SPEED]
    for layer in range(column.bed):
        share = (nodes[layer + 1, DEPTH] - nodes[layer, DEPTH]) / water_m
        mean_mps += share * 0.5 * (nodes[layer, SPEED] + nodes[layer + 1, SPEED])
        slowest_mps = min(slowest_mps, nodes[layer + 1, SPEED])
    shallow_m, deep_m = nodes[column.shallow_end, DEPTH], nodes[column.deep_end, DEPTH]
    source_mps = nodes[column.shallow_end if scene.source_is_shallower else column.deep_end, SPEED]
    max_climb = source_mps * math.tan(math.radians(max(-scene.fan_deg[0], scene.fan_deg[1], 0.0)))
    flattest = _stretches(column, sheaf, _GRAZING_CLIMB_MPS)

    for cycles in range(table.shape[0]):
        for family in range(4):
            crossings = _crossings(cycles, family)
            if _combine(flattest, crossings).crossed_m <= scene.range_m:
                continue
            if count == table.shape[0]:
                return count, strongest
            vertical_m = crossings.above * shallow_m + crossings.between * (deep_m - shallow_m)
            tangent = (vertical_m + crossings.below * (water_m - deep_m)) / scene.range_m
            guess = steep_guess(sheaf, mean_mps * tangent, mean_mps)
            climb, slope = solve_monotone(
                column, sheaf, crossings, scene.range_m, 2 * sheaf.fastest_mps * tangent, 0.0, guess
            )
            power = record_arrival(column, sheaf, crossings, scene, climb, slope, table[count])
            strongest = max(strongest, power)
            if power > power_ratio * strongest:
                count += 1
            elif family == 0 and (  # Every path still to come is steeper than family 0.
                climb > max_climb
                or _steeper_power_bound(column, sheaf, scene, climb, slowest_mps, cycles)
                < power_ratio * strongest
            ):
                return count, strongest
    return table.shape[0], strongest


@kernel
def find_eigenrays(
    links: Floats,
    bed_slowness_squared: Gains,
    profile_depth_m: Floats,
    profile_speed_mps: Floats,
    settings: TraceSettings,
    scratch: tuple[Floats, Floats, Floats],
    table: Floats,
    counts: Integers,
) -> int:
    """Fill `table` with the arrivals of each link in turn, and return how many links it held.

    Profiles have a row for each link, or one row for all.
    """
    frequency_hz, nepers_per_m, spreading_exponent, fan_deg, power_ratio, roughness_mps = settings
    nodes, pending, roots = scratch
    used = 0
    for index in range(links.shape[0]):
        link, rows = links[index], table[used:]
        source_m, receiver_m = link[SOURCE_DEPTH], link[RECEIVER_DEPTH]
        ends_m = min(source_m, receiver_m), max(source_m, receiver_m), link[WATER_DEPTH]
        profile = min(index, profile_depth_m.shape[0] - 1)
        column = build_column(nodes, profile_depth_m[profile], profile_speed_mps[profile], ends_m)
        fastest_mps = passed_mps = 0.0
        for node in range(column.bed + 1):
            fastest_mps = max(fastest_mps, nodes[node, SPEED])
            if column.shallow_end <= node <= column.deep_end:
                passed_mps = max(passed_mps, nodes[node, SPEED])
        scene = Surroundings(
            link[RANGE],
            source_m <= receiver_m,
            frequency_hz,
            nepers_per_m,
            bed_slowness_squared[index],
            link[DENSITY_RATIO],
            spreading_exponent,
            fan_deg,
            roughness_mps,
            fastest_mps,
        )

        strongest = record_level_ray(column, scene, rows[0])
        count = int(strongest > 0)
        while passed_mps < math.inf:
            sheaf, passed_mps = sheaf_from(column, passed_mps)
            if passed_mps < math.inf:
                count, strongest = _add_refracted(
                    column, sheaf, scene, pending, roots, rows, count, strongest
                )
            else:
                count, strongest = _add_reflected(
                    column, sheaf, scene, power_ratio, rows, count, strongest
                )
        if count == rows.shape[0]:
            return index
        counts[index] = keep_stronger(rows, count, power_ratio * strongest)
        used += counts[index]
    return len(links)
