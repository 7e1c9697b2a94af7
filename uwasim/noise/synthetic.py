"""White and impulsive noise.

Each row of noise takes a fixed number of 64-bit words from the generator, so a caller can jump
straight to any row of a stream.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Samples
from uwasim.core.checks import require_between
from uwasim.core.gaussian import (
    uniforms,
    with_phase,
)
from uwasim.core.lanes import whole_blocks

ALPHA_LIMITS = (1.0, 2.0)


def impulsive_words(samples: int) -> int:
    """Return how many words a row of impulsive noise takes."""
    return 2 * whole_blocks(samples)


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
    level, turn, tail, wait = uniforms(rng, math.prod(rows), impulsive_words(samples), 4)
    # The angle is counted back from pi, where the rare large values are, to keep their precision.
    angle = np.float32(np.pi) * (1 - tail)
    exponent = np.log(np.sin(np.maximum(1 - half, 1e-9) * angle) / -np.log(wait)) * (1 - half)
    exponent -= np.log(np.sin(np.float32(np.pi) * tail))
    power = np.sin(half * angle) * np.exp(exponent / half) * np.log(level)
    return with_phase(power, turn)[:, :samples].reshape(*rows, samples)
