"""Random numbers that are functions of a key, so any one can be had without those before it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uwasim.core.arrays import Floats

Keys = NDArray[np.uint64]

STEP = np.uint64(0x9E3779B97F4A7C15)


def scramble(words: Any) -> Any:
    """Mix 64-bit words as SplitMix64 does (Steele, Lea and Flood, 2014). Kernels compile it too."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def keys_of(*parts: ArrayLike) -> Keys:
    """Combine whole numbers, which broadcast together, into keys."""
    keys = np.zeros(1, np.uint64)
    for part in parts:
        keys = scramble(keys + (np.array(part, ndmin=1).astype(np.uint64) + np.uint64(1)) * STEP)
    return keys


def uniform(*parts: ArrayLike) -> Floats:
    """Return a number strictly between 0 and 1 for each key."""
    return np.asarray(((keys_of(*parts) >> np.uint64(12)) + 0.5) * 2.0**-52)
