"""The delay, angles and complex gain of an eigenray in a range-independent sea."""

import math
from typing import NamedTuple

from uwasim.core.arrays import Floats
from uwasim.core.jit import inline, subroutine
from uwasim.propagation.rays.arrival import (
    ARRIVAL,
    BOTTOM,
    CAUSTICS,
    DELAY,
    FIELDS,
    GAIN_IMAG,
    GAIN_REAL,
    LAUNCH,
    LENGTH,
    NO_ECHO,
    SLOWNESS,
    SURFACE,
    focus_limit,
    least_spread,
)
from uwasim.propagation.rays.range_independent.column import (
    SPEED,
    Column,
    Crossings,
    Sheaf,
    climb_at,
    reach,
    time_and_length,
)
from uwasim.propagation.rays.reflection import rayleigh, unscattered


class Surroundings(NamedTuple):
    """What gains depend on, besides the water column."""

    range_m: float
    source_is_shallower: bool
    frequency_hz: float
    nepers_per_m: float
    bed_slowness_squared: complex
    density_ratio: float
    spreading_exponent: float  # Negative for spreading by ray tube.
    fan_deg: tuple[float, float]
    roughness_mps: float
    fastest_mps: float


@inline
def bed_reflection(column: Column, sheaf: Sheaf, scene: Surroundings, climb_mps: float) -> complex:
    """Return the seabed's reflection coefficient for a ray."""
    bed_mps = column.nodes[column.bed, SPEED]
    slowness = 1 / math.sqrt(climb_mps * climb_mps + sheaf.fastest_mps * sheaf.fastest_mps)
    slowness_down = climb_at(bed_mps, sheaf, climb_mps) * slowness / bed_mps
    return rayleigh(slowness, slowness_down, scene.bed_slowness_squared, scene.density_ratio)


@inline
def _fold_slope(
    column: Column,
    sheaf: Sheaf,
    crossings: Crossings,
    scene: Surroundings,
    climb: float,
    slope: float,
) -> float:
    """Return the smallest |slope| of range that diffraction allows at a nearby fold caustic.

    Ray theory diverges at a fold. The true field there is an Airy function, and no ray is let
    exceed its peak. That holds back only pairs of rays less than 0.03 rad apart in phase.
    """
    nudged = reach(column, sheaf, crossings, climb * (1 + 1e-5))
    first = 2 * climb * slope
    nudged_first = 2 * nudged.climb_mps * (nudged.crossed_slope + nudged.turned_slope)
    second = (nudged_first - first) / (1e-5 * climb)
    if abs(first) > 0.25 * climb * abs(second):
        return 0.0
    turning_mps = math.sqrt(climb * climb + sheaf.fastest_mps * sheaf.fastest_mps)
    radians_per_m_per_climb = 2 * math.pi * scene.frequency_hz * climb / turning_mps**3
    return least_spread(second, radians_per_m_per_climb) / (2 * climb)


@subroutine
def record_arrival(
    column: Column,
    sheaf: Sheaf,
    crossings: Crossings,
    scene: Surroundings,
    climb: float,
    slope: float,
    row: Floats,
) -> float:
    """Fill a row for an eigenray and return its power, which is zero if it is to be dropped.

    The gain leaves out absorption over the horizontal range: all paths share that, and it may
    underflow.
    """
    turning_mps = math.sqrt(climb * climb + sheaf.fastest_mps * sheaf.fastest_mps)
    shallow_mps = column.nodes[column.shallow_end, SPEED]
    deep_mps = column.nodes[column.deep_end, SPEED]
    shallow_climb = climb_at(shallow_mps, sheaf, climb)
    deep_climb = climb_at(deep_mps, sheaf, climb)
    # Angles are first signed for travel from the shallower end to the deeper.
    shallow_deg = math.degrees(math.atan(shallow_climb / shallow_mps))
    deep_deg = math.degrees(math.atan(deep_climb / deep_mps))
    if crossings.above > crossings.between:
        shallow_deg = -shallow_deg
    if crossings.below > crossings.between:
        deep_deg = -deep_deg
    row[LAUNCH] = shallow_deg if scene.source_is_shallower else -deep_deg
    row[ARRIVAL] = deep_deg if scene.source_is_shallower else -shallow_deg
    if not scene.fan_deg[0] <= row[LAUNCH] <= scene.fan_deg[1]:
        return 0.0

    surface_bounces = crossings.above // 2 if sheaf.top == 0 else 0
    bottom_bounces = crossings.below // 2 if sheaf.bottom == column.bed else 0
    turns = (crossings.above + crossings.below) // 2 - surface_bounces - bottom_bounces
    # Each turning point brings a caustic, but the last is still ahead if range grows with angle.
    caustics = turns - 1 if slope > 0 else turns

    gain = 1 + 0j
    if bottom_bounces > 0:
        reflection = bed_reflection(column, sheaf, scene, climb)
        for _ in range(bottom_bounces):
            gain *= reflection
        if abs(gain.real) + abs(gain.imag) < NO_ECHO:
            return 0.0
    for _ in range((2 * surface_bounces + caustics) % 4):
        gain *= 1j
    if scene.roughness_mps > 0:
        top_mps = column.nodes[0, SPEED]
        down = climb_at(top_mps, sheaf, climb) / (turning_mps * top_mps)
        for _ in range(surface_bounces):
            gain *= unscattered(scene.roughness_mps, down)

    delay_s, length_m = time_and_length(column, sheaf, crossings, climb)
    if scene.spreading_exponent >= 0:
        power = math.pow(length_m, -scene.spreading_exponent)
    else:
        spread = abs(slope)
        if turns > 0:
            spread = max(spread, _fold_slope(column, sheaf, crossings, scene, climb, slope))
        tube = 2 * scene.range_m * turning_mps**2 * shallow_climb * deep_climb * spread
        power = shallow_mps * deep_mps / tube
        if turns > 0:
            end_mps = min(shallow_mps, deep_mps)
            limit = focus_limit(scene.range_m, scene.frequency_hz, end_mps, scene.fastest_mps)
            power = min(power, limit)
    gain *= math.sqrt(power) * math.exp(-scene.nepers_per_m * (length_m - scene.range_m))

    row[DELAY], row[LENGTH], row[SLOWNESS] = delay_s, length_m, 1 / turning_mps
    row[GAIN_REAL], row[GAIN_IMAG] = gain.real, gain.imag
    row[SURFACE], row[BOTTOM], row[CAUSTICS] = surface_bounces, bottom_bounces, caustics
    return gain.real * gain.real + gain.imag * gain.imag


@inline
def record_level_ray(column: Column, scene: Surroundings, row: Floats) -> float:
    """Like `record_arrival`, for the horizontal ray between ends in a layer of constant speed."""
    end = column.shallow_end
    if end != column.deep_end or end == 0 or end == column.bed:
        return 0.0  # Along a boundary the ray and its grazing reflection cancel.
    if not scene.fan_deg[0] <= 0 <= scene.fan_deg[1]:
        return 0.0
    speed_mps = column.nodes[end, SPEED]
    if speed_mps != column.nodes[end - 1, SPEED] and speed_mps != column.nodes[end + 1, SPEED]:
        return 0.0
    exponent = scene.spreading_exponent if scene.spreading_exponent >= 0 else 2.0
    power = math.pow(scene.range_m, -exponent)
    for field in range(FIELDS):
        row[field] = 0.0
    row[DELAY], row[LENGTH], row[SLOWNESS] = scene.range_m / speed_mps, scene.range_m, 1 / speed_mps
    row[GAIN_REAL] = math.sqrt(power)
    return power
