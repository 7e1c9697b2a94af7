"""Complex exponentials whose phase stays exact over many cycles."""

import numpy as np

from uwasim.core.arrays import Samples
from uwasim.core.stream import Block


def phasors(cycles: Block) -> Samples:
    """Return exp(2j pi cycles) in single precision, however many the cycles."""
    angle = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
    out = np.empty(angle.shape, np.complex64)
    out.real, out.imag = np.cos(angle), np.sin(angle)
    return out
