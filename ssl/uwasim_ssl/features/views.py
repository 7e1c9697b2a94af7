"""What a network is shown of a frame, and the checks on frames that all views share."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import cast

import numpy as np
from threadpoolctl import threadpool_limits

from uwasim.core import Integers, Samples, Singles
from uwasim.noise import mean_power

MIN_SAMPLES = 512
CACHE_NAME = r"[a-z][a-z0-9-]*"
_SAMPLES_AT_ONCE = 1 << 18


@dataclass(frozen=True, slots=True)
class View:
    """A front end: the function that turns frames into the inputs of an encoder.

    Parameters
    ----------
    compute
        Takes complex64 frames of unit power, of shape (frame, sample), and returns a real array
        whose first axis is the frame. It may be called on several threads at once.
    cache_as
        A name of lower-case letters, digits and hyphens, under which the results for a store are
        kept on disk. Change it whenever you change `compute`. By default nothing is kept.

    Examples
    --------
    >>> spectrum = View(lambda frames: np.abs(np.fft.fft(frames)))
    >>> spectrum.compute(np.ones((1, 4), np.complex64)).tolist()
    [[4.0, 0.0, 0.0, 0.0]]
    """

    compute: Callable[[Samples], Singles]
    cache_as: str | None = None

    def __post_init__(self) -> None:
        if self.cache_as is not None and not re.fullmatch(CACHE_NAME, self.cache_as):
            raise ValueError(
                f"cache_as must be lower-case letters, digits and hyphens, got {self.cache_as!r}"
            )


def _in_phase_and_quadrature(frames: Samples) -> Singles:
    return frames.view(np.float32).reshape(len(frames), -1, 2).transpose(0, 2, 1)


IQ_VIEW = View(_in_phase_and_quadrature)


def one_blas_thread() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, since views that are computed on several gain nothing from more."""
    return cast(AbstractContextManager[object], threadpool_limits(1, user_api="blas"))


def require_long_enough(samples: int) -> None:
    if samples < MIN_SAMPLES:
        raise ValueError(f"models need frames of at least {MIN_SAMPLES} samples, got {samples}")


def view_of(view: View, frames: Samples, examples: Integers) -> Singles:
    """Return a view of frames at any scale. `examples` numbers them for messages."""
    require_long_enough(frames.shape[1])
    frame_power = mean_power(frames)
    for row in np.flatnonzero(~np.isfinite(frame_power) | (frame_power == 0))[:1]:
        wrong = np.flatnonzero(~np.isfinite(frames[row]))
        fault = (
            f"sample {wrong[0]} is {frames[row, wrong[0]]}"
            if wrong.size
            else "every sample is zero"
        )
        raise ValueError(f"example {examples[row]}: {fault}")
    scale = (frame_power**-0.5).astype(np.float32)[:, None]
    step = max(_SAMPLES_AT_ONCE // frames.shape[1], 1)
    parts = np.ascontiguousarray(frames).view(np.float32)
    out = np.empty(0, np.float32)
    for first in range(0, len(frames), step):
        rows = slice(first, first + step)
        seen = view.compute((parts[rows] * scale[rows]).view(np.complex64))
        if first == 0:
            out = np.empty((len(frames), *seen.shape[1:]), np.float32)
        out[rows] = seen
    return out
