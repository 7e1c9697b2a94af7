"""Finds every ray of a sheaf that covers a given range.

Range is a convex part plus a concave part in climb**2, so their values and slopes at the two ends
of a cell bound it inside. Cells are halved until each is proven monotone or empty. Unlike a fan of
trial angles, this cannot step over a pair of rays near a caustic.
"""

import math

from uwasim.core.arrays import Floats
from uwasim.core.jit import inline, subroutine
from uwasim.propagation.rays.range_independent.column import Column, Crossings, Reach, Sheaf, reach

RANGE_TOLERANCE = 1e-10
MAX_HALVINGS = 160
MAX_ROOTS = 1024


@subroutine
def solve_monotone(
    column: Column,
    sheaf: Sheaf,
    crossings: Crossings,
    range_m: float,
    short_climb: float,
    long_climb: float,
    climb: float,
) -> tuple[float, float]:
    """Return the climb that covers the range, and the slope of range there.

    The search starts at `climb`, between one that falls short and one that goes long.
    """
    slope = 0.0
    for _ in range(MAX_HALVINGS):
        ray = reach(column, sheaf, crossings, climb)
        covered_m = ray.crossed_m + ray.turned_m
        slope = ray.crossed_slope + ray.turned_slope
        miss_m = covered_m - range_m
        if abs(miss_m) <= RANGE_TOLERANCE * range_m:
            break
        if miss_m > 0:
            long_climb = climb
        else:
            short_climb = climb
        step = miss_m / (2 * climb * slope)
        # Falling range is nearly proportional to 1 / climb, so Newton's method runs on its inverse.
        climb -= step * covered_m / range_m if slope < 0 else step
        if not min(short_climb, long_climb) < climb < max(short_climb, long_climb):
            climb = 0.5 * (short_climb + long_climb)
    return climb, slope


@inline
def _bounds_m(low: Reach, high: Reach) -> tuple[float, float]:
    """Bound the range in a cell by the chord of one part and the tangent of the other."""
    width = (high.climb_mps - low.climb_mps) * (high.climb_mps + low.climb_mps)
    at_high = high.crossed_m + high.turned_m
    least = high.crossed_m - high.crossed_slope * width + low.turned_m
    most = low.crossed_m + high.turned_m - high.turned_slope * width
    return min(least, at_high), max(most, at_high)


@subroutine
def find_all(
    column: Column,
    sheaf: Sheaf,
    crossings: Crossings,
    range_m: float,
    low: Reach,
    high: Reach,
    pending: Floats,
    roots: Floats,
) -> int:
    """Write the climb and slope of each ray between two others to `roots`, and count them.

    `pending` is scratch of shape (MAX_HALVINGS, 5), and `roots` has shape (MAX_ROOTS, 2).
    """
    found = waiting = 0
    while True:
        least_m, most_m = _bounds_m(low, high)
        monotone = (
            high.crossed_slope + low.turned_slope < 0 or low.crossed_slope + high.turned_slope > 0
        )
        too_fine = most_m - least_m < RANGE_TOLERANCE * range_m or waiting == MAX_HALVINGS
        if least_m <= range_m <= most_m and not (monotone or too_fine):
            for field in range(5):
                pending[waiting, field] = high[field]
            waiting += 1
            high = reach(column, sheaf, crossings, 0.5 * (low.climb_mps + high.climb_mps))
            continue

        low_miss = low.crossed_m + low.turned_m - range_m
        high_miss = high.crossed_m + high.turned_m - range_m
        if (low_miss > 0) != (high_miss > 0) and found < MAX_ROOTS:
            short, long = (high, low) if low_miss > 0 else (low, high)
            share = min(max(low_miss / (low_miss - high_miss), 0.05), 0.95)
            guess = low.climb_mps + share * (high.climb_mps - low.climb_mps)
            roots[found, 0], roots[found, 1] = solve_monotone(
                column, sheaf, crossings, range_m, short.climb_mps, long.climb_mps, guess
            )
            found += 1
        if waiting == 0:
            return found
        waiting -= 1
        cell = pending[waiting]
        low, high = high, Reach(cell[0], cell[1], cell[2], cell[3], cell[4])


@inline
def steep_guess(sheaf: Sheaf, straight_climb_mps: float, mean_mps: float) -> float:
    """Guess the climb of a reflected ray from that of a straight one at the mean speed."""
    margin = (sheaf.fastest_mps - mean_mps) * (sheaf.fastest_mps + mean_mps)
    square = straight_climb_mps * straight_climb_mps
    return math.sqrt(max(square - margin, 0.1 * square))
