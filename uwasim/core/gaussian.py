"""Circular Gaussian samples, for noise and for phase noise.

Each row takes a fixed number of 64-bit words from the generator, so a caller can jump straight to
any row of a stream.
"""

import math

import numpy as np
from numpy.typing import NDArray

from uwasim.core.arrays import Samples, Singles
from uwasim.core.jit import kernel
from uwasim.core.lane_trigonometry import phasor
from uwasim.core.lanes import WIDTH, load, root, store_complex, whole_blocks

_BELOW_ONE = np.float32(1 - 2**-22)


def white_words(samples: int) -> int:
    """Return how many words a row of white noise takes."""
    return whole_blocks(samples)


def white_noise(rng: np.random.Generator, shape: int | tuple[int, ...]) -> Samples:
    """Draw circular white Gaussian noise of unit power, by the method of Box and Muller.

    Parameters
    ----------
    rng
        The generator to draw from.
    shape
        The number of samples, or a shape whose last axis is time.

    Returns
    -------
    ndarray
        complex64 samples of that shape.

    Examples
    --------
    >>> noise = white_noise(np.random.default_rng(0), 100_000)
    >>> round(float(np.mean(abs(noise) ** 2)), 1)
    1.0
    """
    *rows, samples = (int(size) for size in np.atleast_1d(shape))
    level, turn = uniforms(rng, math.prod(rows), white_words(samples), 2)
    return with_phase(np.log(level, out=level), turn)[:, :samples].reshape(*rows, samples)


def uniforms(rng: np.random.Generator, rows: int, words: int, arrays: int) -> Singles:
    """Return several arrays of numbers strictly between 0 and 1, of 32 random bits each."""
    bits = rng.integers(2**64, size=(rows, words), dtype=np.uint64).view(np.uint32)
    out = np.empty((arrays, rows, 2 * words // arrays), np.float32)
    _scale_bits(bits, out)
    return out


def with_phase(negative_power: Singles, turn: Singles) -> Samples:
    out = np.empty(turn.shape, np.complex64)
    _polar(negative_power, turn, out)
    return out


@kernel
def _scale_bits(bits: NDArray[np.uint32], out: Singles) -> None:
    for array in range(out.shape[0]):
        for row in range(out.shape[1]):
            source, target = bits[row, array * out.shape[2] :], out[array, row]
            for n in range(target.size):
                uniform = (np.float32(source[n]) + np.float32(0.5)) * np.float32(2.0**-32)
                target[n] = uniform if uniform < _BELOW_ONE else _BELOW_ONE


@kernel
def _polar(negative_power: Singles, turn: Singles, out: Samples) -> None:
    for n in range(0, out.size, WIDTH):
        radius = root(0.0 - load(negative_power, n))
        cos, sin = phasor(load(turn, n))
        store_complex(out, n, radius * cos, radius * sin)
