"""One circular arc: a ray crossing a layer whose speed is linear in depth.

A ray is known by its *turning speed* v = c / cos(angle), which Snell's law keeps constant.
Its *climb* at a depth is v * sin(angle) = sqrt(v**2 - c**2). No formula here divides by the
gradient, so a layer of constant speed is not a special case.
"""

import math

from uwasim.compute.jit import inline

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
    x = (gradient_per_s * time_s) ** 2
    if x < _SERIES_LIMIT:
        time_s *= 1 + x * (1 / 3 + x * (1 / 5 + x * (1 / 7 + x * (1 / 9))))
    else:
        time_s *= math.atanh(math.sqrt(x)) / math.sqrt(x)

    length_m = math.sqrt(run_m * run_m + thickness_m * thickness_m)
    y = (0.5 * length_m * gradient_per_s / turning_speed_mps) ** 2
    if y < _SERIES_LIMIT:
        length_m *= 1 + y * (1 / 6 + y * (3 / 40 + y * (5 / 112 + y * (35 / 1152))))
    else:
        length_m *= math.asin(math.sqrt(y)) / math.sqrt(y)
    return time_s, length_m
