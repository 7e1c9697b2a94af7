"""White and impulsive noise.

Each row of noise takes a fixed number of 64-bit words from the generator, so a caller can jump
straight to any row of a stream.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uwasim.arrays import Samples, Singles, require_between
from uwasim.compute.jit import kernel
from uwasim.compute.lanes import WIDTH, load, root, store_complex, whole_blocks
from uwasim.compute.phasor import phasor

ALPHA_LIMITS = (1.0, 2.0)
_BELOW_ONE = np.float32(1 - 2**-22)


def white_words(samples: int) -> int:
    """Return how many words a row of white noise takes."""
    return whole_blocks(samples)


def impulsive_words(samples: int) -> int:
    """Return how many words a row of impulsive noise takes."""
    return 2 * whole_blocks(samples)


def white_noise(rng: np.random.Generator, shape: int | tuple[int, ...]) -> Samples:
    """Return circular Gaussian noise of unit power, by the method of Box and Muller.

    Examples
    --------
    >>> noise = white_noise(np.random.default_rng(0), 100_000)
    >>> round(float(np.mean(abs(noise) ** 2)), 1)
    1.0
    """
    *rows, samples = (int(size) for size in np.atleast_1d(shape))
    level, turn = _uniforms(rng, math.prod(rows), white_words(samples), 2)
    return _with_phase(np.log(level, out=level), turn)[:, :samples].reshape(*rows, samples)


def impulsive_noise(
    rng: np.random.Generator, shape: int | tuple[int, ...], *, alpha: ArrayLike = 1.7
) -> Samples:
    """Return isotropic alpha-stable noise, the usual model of snapping shrimp.

    Its characteristic function is exp(-(|w| / 2)**alpha), so alpha = 2 is `white_noise` and lower
    values are more impulsive. Give one alpha, or one for each row. It is Gaussian noise whose power
    is a positive stable variable, drawn by Kanter's (1975) method.
    """
    *rows, samples = (int(size) for size in np.atleast_1d(shape))
    half = np.full(rows, alpha, np.float32).reshape(-1, 1) / 2
    for extreme in half.min(), half.max():
        require_between(*ALPHA_LIMITS, alpha=2 * extreme)
    level, turn, tail, wait = _uniforms(rng, math.prod(rows), impulsive_words(samples), 4)
    # The angle is counted back from pi, where the rare large values are, to keep their precision.
    angle = np.float32(np.pi) * (1 - tail)
    exponent = np.log(np.sin(np.maximum(1 - half, 1e-9) * angle) / -np.log(wait)) * (1 - half)
    exponent -= np.log(np.sin(np.float32(np.pi) * tail))
    power = np.sin(half * angle) * np.exp(exponent / half) * np.log(level)
    return _with_phase(power, turn)[:, :samples].reshape(*rows, samples)


def _uniforms(rng: np.random.Generator, rows: int, words: int, arrays: int) -> Singles:
    """Return several arrays of numbers strictly between 0 and 1, of 32 random bits each."""
    bits = rng.integers(2**64, size=(rows, words), dtype=np.uint64).view(np.uint32)
    out = np.empty((arrays, rows, 2 * words // arrays), np.float32)
    _scale_bits(bits, out)
    return out


def _with_phase(negative_power: Singles, turn: Singles) -> Samples:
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
