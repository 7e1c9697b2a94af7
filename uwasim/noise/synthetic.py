"""White and impulsive noise, and silence.

Each row of noise takes a fixed number of 64-bit words from the generator, so a dataset can jump
straight to any row.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Samples
from uwasim.core.checks import require_between
from uwasim.core.gaussian import (
    uniforms,
    white_noise,
    white_words,
    with_phase,
)
from uwasim.noise.model import NoiseModel, NoiseWindow

ALPHA_LIMITS = (1.0, 2.0)
_USUAL_ALPHA = 1.7


def impulsive_noise(
    rng: np.random.Generator, shape: int | tuple[int, ...], *, alpha: ArrayLike = _USUAL_ALPHA
) -> Samples:
    """Draw isotropic alpha-stable noise, the usual model of snapping shrimp.

    Its characteristic function is exp(-(|w| / 2)**alpha). It is Gaussian noise whose power is a
    positive stable variable, drawn by Kanter's (1975) method.

    Parameters
    ----------
    rng
        The generator to draw from.
    shape
        The number of samples, or a shape whose last axis is time.
    alpha
        The characteristic exponent from 1 to 2, as one value or one for each row. At 2 the noise is
        `white_noise`, and lower values are more impulsive.
        It is 1.7 by default.

    Returns
    -------
    ndarray
        complex64 samples of that shape.

    Examples
    --------
    >>> impulsive_noise(np.random.default_rng(0), (2, 8), alpha=[1.5, 1.9]).shape
    (2, 8)
    """
    *rows, samples = (int(size) for size in np.atleast_1d(shape))
    half = np.full(rows, alpha, np.float32).reshape(-1, 1) / 2
    for extreme in half.min(), half.max():
        require_between(*ALPHA_LIMITS, alpha=2 * extreme)
    level, turn, tail, wait = uniforms(rng, math.prod(rows), 2 * white_words(samples), 4)
    # The angle is counted back from pi, where the rare large values are, to keep their precision.
    angle = np.float32(np.pi) * (1 - tail)
    exponent = np.log(np.sin(np.maximum(1 - half, 1e-9) * angle) / -np.log(wait)) * (1 - half)
    exponent -= np.log(np.sin(np.float32(np.pi) * tail))
    power = np.sin(half * angle) * np.exp(exponent / half) * np.log(level)
    return with_phase(power, turn)[:, :samples].reshape(*rows, samples)


class WhiteNoise(NoiseModel):
    """Circular Gaussian noise."""

    white = trusted = True
    rng_name = "white"

    def frames(self, rng: np.random.Generator, window: NoiseWindow) -> Samples:
        return white_noise(rng, (window.rows, window.samples))

    def words_per_row(self, samples: int) -> int:
        return white_words(samples)


class ImpulsiveNoise(NoiseModel):
    """Isotropic alpha-stable noise."""

    white = trusted = True
    rng_name = "impulsive"

    def __init__(self, *, impulsive_alpha: ArrayLike = _USUAL_ALPHA) -> None:
        self._alpha = impulsive_alpha

    def frames(self, rng: np.random.Generator, window: NoiseWindow) -> Samples:
        return impulsive_noise(rng, (window.rows, window.samples), alpha=self._alpha)

    def words_per_row(self, samples: int) -> int:
        return 2 * white_words(samples)


class NoNoise(NoiseModel):
    """Silence."""

    absolute_level = white = silent = trusted = True

    def frames(self, rng: np.random.Generator, window: NoiseWindow) -> Samples:
        return np.zeros((window.rows, window.samples), np.complex64)

    def words_per_row(self, samples: int) -> int:
        return 0
