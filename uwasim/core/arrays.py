"""Array types, and the checks that turn a caller's numbers into them."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Integers = NDArray[np.int64]
Gains = NDArray[np.complex128]
Samples = NDArray[np.complex64]

Number = TypeVar("Number", bound=np.number[Any])


def finite_array(name: str, values: ArrayLike, dtype: type[Number]) -> NDArray[Number]:
    """Return a read-only copy with at least one axis, or say where a value is not finite."""
    array = np.array(values, dtype=dtype, ndmin=1, order="C")
    # Real numbers are checked several times faster than complex ones.
    parts = array.view(array.real.dtype)
    if np.count_nonzero(np.isfinite(parts)) < parts.size:
        index = np.argwhere(~np.isfinite(array))[0]
        raise ValueError(f"{name}{index.tolist()} is {array[tuple(index)]}, not a finite number")
    array.flags.writeable = False
    return array


def finite_vector(name: str, values: ArrayLike, dtype: type[Number]) -> NDArray[Number]:
    """Like `finite_array`, for a number or a list of numbers."""
    array = finite_array(name, values, dtype)
    if array.ndim != 1:
        raise ValueError(f"{name} must be a number or a list of numbers, got shape {array.shape}")
    return array


def run_starts(counts: Integers) -> Integers:
    """Return where each of several runs laid end to end starts, and where the last one ends."""
    starts = np.zeros(counts.size + 1, np.int64)
    counts.cumsum(out=starts[1:])
    return starts
