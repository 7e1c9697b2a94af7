"""What the eigenray solvers share: the table of arrivals, and the limit on gain at a caustic."""

import math
from typing import NamedTuple

from uwasim.core.arrays import Floats
from uwasim.core.jit import inline

# Columns of a table of arrivals.
DELAY, GAIN_REAL, GAIN_IMAG, LENGTH, SLOWNESS, LAUNCH, ARRIVAL, SURFACE, BOTTOM, CAUSTICS = range(
    10
)
FIELDS = 10
WALLS = CAUSTICS  # A tank has no caustics.

MAX_PATHS_PER_RECEIVER = 65_536
MAX_PATHS = 50_000_000

NO_ECHO = 1e-12  # Reflection coefficients below this are the rounding error of a matched seabed.
_AIRY_PEAK = 0.535657
_FOLD_RADIANS = 1 / (48 * math.pi**3 * _AIRY_PEAK**6)


class TraceSettings(NamedTuple):
    """What all the links of one call share."""

    frequency_hz: float
    nepers_per_m: float
    spreading_exponent: float  # Negative for spreading by ray tube.
    fan_deg: tuple[float, float]
    power_ratio: float  # Of the weakest path that is kept to the strongest.
    roughness_mps: float


def too_many_paths() -> ValueError:
    """Return the error for a receiver past the limit."""
    return ValueError(
        f"more than {MAX_PATHS_PER_RECEIVER:,} paths reach a receiver; "
        "lower dynamic_range_db, the launch angle or the range"
    )


@inline
def least_spread(second: float, radians_per_m: float) -> float:
    """Return the least rate at which rays part near a fold, per unit of whatever names them.

    `second` is the derivative of that rate, and `radians_per_m` that of their wavenumber.
    """
    return math.pow(1.5 * _FOLD_RADIANS * second * second / radians_per_m, 1 / 3)


@inline
def focus_limit(range_m: float, frequency_hz: float, end_mps: float, fastest_mps: float) -> float:
    """Return the power if all refracted rays met in phase, which bounds cusps and foci too."""
    aperture_squared = 8 * (1 - end_mps / fastest_mps)
    focusing = frequency_hz / end_mps * range_m * aperture_squared
    return max(focusing, 100.0) / (range_m * range_m)


@inline
def keep_stronger(table: Floats, count: int, least_power: float) -> int:
    """Move the rows with at least some power to the top, and count them."""
    kept = 0
    for path in range(count):
        if table[path, GAIN_REAL] ** 2 + table[path, GAIN_IMAG] ** 2 >= least_power:
            for field in range(table.shape[1]):
                table[kept, field] = table[path, field]
            kept += 1
    return kept
