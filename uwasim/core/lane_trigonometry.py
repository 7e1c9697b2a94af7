"""Sine and cosine on lanes."""

from uwasim.core.jit import inline
from uwasim.core.lanes import Lanes, rounded


@inline
def phasor(cycles: Lanes) -> tuple[Lanes, Lanes]:
    """Return cos and sin of 2 pi cycles, to 1e-6. The sine keeps its relative accuracy at zero."""
    x = cycles - rounded(cycles)
    x2 = x * x
    # Least-squares fits at Chebyshev points of [-1/2, 1/2].
    cos = -85.27162153 + x2 * (58.79049212 + x2 * -21.07110563)
    cos = 0.9999992108 + x2 * (-19.73898036 + x2 * (64.92865742 + x2 * cos))
    sin = -76.57968785 + x2 * (41.20374363 + x2 * -12.26885994)
    sin = 6.283182793 + x2 * (-41.34141939 + x2 * (81.59613876 + x2 * sin))
    return cos, x * sin
