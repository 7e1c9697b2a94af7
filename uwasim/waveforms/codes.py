"""Spreading codes and constellations."""

from functools import cache

import numpy as np

from uwasim.core.arrays import Samples

# For each length 2^m - 1, the middle powers of a primitive polynomial x^m + ... + 1.
_FEEDBACK = {7: [2], 15: [3], 31: [3], 63: [5], 127: [6], 255: [7, 6, 1], 511: [5], 1023: [7]}
CODE_LENGTHS = tuple(_FEEDBACK)


@cache
def spreading_code(chips: int) -> Samples:
    """Return a maximal-length sequence from a register of ones, with 0 as +1 and 1 as -1."""
    degree = chips.bit_length()
    bits = [1] * degree
    for first in range(chips - degree):
        bits.append(sum(bits[first + power] for power in [0, *_FEEDBACK[chips]]) % 2)
    return np.asarray(1 - 2 * np.array(bits), np.complex64)


def circle(order: int) -> Samples:
    """Return PSK's point for each symbol."""
    return np.exp(2j * np.pi * np.arange(order) / order).astype(np.complex64)


def square(order: int) -> Samples:
    """Return QAM's point for each symbol. Half of its bits are the Gray code of each level."""
    side = round(order**0.5)
    levels = np.empty(side)
    levels[np.arange(side) ^ np.arange(side) >> 1] = np.arange(1 - side, side, 2)
    real, imag = np.divmod(np.arange(order) ^ np.arange(order) >> 1, side)
    points = (levels[real] + 1j * levels[imag]) / np.sqrt(2 * (order - 1) / 3)
    return np.asarray(points, np.complex64)
