"""How paths depart from steady motion: values at evenly spaced knots, and cubics between them."""

from typing import NamedTuple

from uwasim.arrays import Floats, Gains
from uwasim.compute.jit import inline

# Rows of a path's knots in the kernel: added samples of lead, a gain, and added relative length.
LEAD, REAL, IMAG, LENGTH = range(4)
MIN_KNOT_SAMPLES = 16  # Within a block of this many samples, a change is taken as a parabola.


class Changes(NamedTuple):
    """Arrays of shape (path, knot), at evenly spaced times of hearing."""

    time_s: Floats
    delay_s: Floats  # Added.
    gain: Gains  # Multiplied.
    length_m: Floats | None = None  # Added, for absorption across the band.


class Knots(NamedTuple):
    values: Floats  # (path, 4, knot)
    first_sample: float  # Where knot 0 lies among the outputs.
    per_sample: float  # Knots a sample.


@inline
def cubic(a: float, b: float, c: float, d: float) -> tuple[float, float, float, float]:
    """Return the coefficients, lowest first, of the cubic through values at -1, 0, 1 and 2."""
    second = 0.5 * (a + c) - b
    third = (d - a) * (1 / 6) + 0.5 * (b - c)
    return b, c - b - second - third, second, third


@inline
def parabola(
    cubic: tuple[float, float, float, float], u: float, scale: float
) -> tuple[float, float, float]:
    """Return the parabola that touches a cubic at u, in steps of `scale`."""
    c0, c1, c2, c3 = cubic
    return (
        c0 + u * (c1 + u * (c2 + u * c3)),
        (c1 + u * (2 * c2 + u * (3 * c3))) * scale,
        (c2 + u * (3 * c3)) * (scale * scale),
    )
