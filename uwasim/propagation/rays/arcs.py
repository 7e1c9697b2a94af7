"""One circular arc: a ray crossing a layer whose speed is linear in depth.

A ray is known by its *turning speed* v = c / cos(angle), which Snell's law keeps constant.
Its *climb* at a depth is v * sin(angle) = sqrt(v**2 - c**2). No formula here divides by the
gradient, so a layer of constant speed is not a special case.

Where speed varies with range too, an arc is known by its *bend*, or curvature, and its *stride*:
the summed length of its two tangents. Points along it are rational in the stride, and a crossing
of any straight line is the root of a quadratic.
"""

import math

from uwasim.core.jit import inline

_SERIES_LIMIT = 0.01  # Below this square, four terms of a series are good to 1e-11.


@inline
def arc_run(
    thickness_m: float, speed_sum_mps: float, climb_in_mps: float, climb_out_mps: float
) -> tuple[float, float]:
    """Return the horizontal run across a layer, and its derivative with respect to v**2."""
    product = climb_in_mps * climb_out_mps
    shared = thickness_m * speed_sum_mps / ((climb_in_mps + climb_out_mps) * product)
    return shared * product, -0.5 * shared


@inline
def arc_time_and_length(
    run_m: float,
    thickness_m: float,
    speed_in_mps: float,
    speed_out_mps: float,
    gradient_per_s: float,
    turning_speed_mps: float,
) -> tuple[float, float]:
    """Return the travel time and the length of an arc."""
    bend = gradient_per_s * run_m
    squares = speed_in_mps * speed_in_mps + speed_out_mps * speed_out_mps + bend * bend
    time_s = 2 * run_m * turning_speed_mps / squares
    chord_m = math.sqrt(run_m * run_m + thickness_m * thickness_m)
    return (
        time_s * _atanh_ratio((gradient_per_s * time_s) ** 2),
        chord_m * asin_ratio((0.5 * chord_m * gradient_per_s / turning_speed_mps) ** 2),
    )


@inline
def _atanh_ratio(square: float) -> float:
    if square < _SERIES_LIMIT:
        return 1 + square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square * (1 / 9))))
    return math.atanh(math.sqrt(square)) / math.sqrt(square)


@inline
def asin_ratio(square: float) -> float:
    """Return an arc's length over its chord, from the squared sine of half its turn."""
    if square < _SERIES_LIMIT:
        return 1 + square * (1 / 6 + square * (3 / 40 + square * (5 / 112 + square * (35 / 1152))))
    return math.asin(math.sqrt(square)) / math.sqrt(square)


@inline
def chord_time(chord_m: float, speed_product: float, gradient_squared: float) -> float:
    """Return the travel time along an arc, whichever way the gradient points."""
    bend = gradient_squared * chord_m * chord_m
    inverse = 1 / (4 * speed_product + bend)
    return 2 * chord_m * math.sqrt(inverse) * _atanh_ratio(bend * inverse)


@inline
def arc_end(
    cos: float, sin: float, bend_per_m: float, stride_m: float
) -> tuple[float, float, float, float]:
    """Return the run, the drop and the new direction after a stride."""
    half = 0.5 * bend_per_m * stride_m
    scale = 1 / (1 + half * half)
    ahead_m = stride_m * scale
    turn_cos, turn_sin = (1 - half * half) * scale, 2 * half * scale
    return (
        ahead_m * (cos - half * sin),
        ahead_m * (sin + half * cos),
        cos * turn_cos - sin * turn_sin,
        sin * turn_cos + cos * turn_sin,
    )


@inline
def stride_to_line(gap_m: float, closing: float, sideways: float, bend_per_m: float) -> float:
    """Return the stride at which an arc first crosses a line, or infinity.

    `closing` and `sideways` are the parts of the ray's tangent and normal that point at the line.
    """
    gap_m = max(gap_m, 0.0)
    square = bend_per_m * (0.5 * sideways - 0.25 * gap_m * bend_per_m)
    discriminant = closing * closing + 4 * square * gap_m
    if discriminant < 0:
        return math.inf
    if closing > 0:
        return 2 * gap_m / (closing + math.sqrt(discriminant))
    return (math.sqrt(discriminant) - closing) / (2 * square) if square > 0 else math.inf
