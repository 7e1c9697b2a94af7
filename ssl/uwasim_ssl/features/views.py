"""The views by name, and the checks on frames that all of them share."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import cast

import numpy as np
from threadpoolctl import threadpool_limits

from uwasim.core import Integers, Samples, Singles
from uwasim.noise import mean_power
from uwasim_ssl.features import blind, detection_features, images, segments, survey
from uwasim_ssl.features.emitters import fingerprint, statistics

MIN_SAMPLES = 512
RAW = "iq"
_SAMPLES_AT_ONCE = 1 << 18


def _iq_view(frames: Samples) -> Singles:
    return frames.view(np.float32).reshape(len(frames), -1, 2).transpose(0, 2, 1)


VIEWS: dict[str, Callable[[Samples], Singles]] = {
    RAW: _iq_view,
    "blind": blind.blind_view,
    "lasting": detection_features.lasting_view,
    "survey": survey.survey_view,
    "tile": segments.tile_view,
    "density": images.density_view,
    "three-channel": images.three_channel_view,
    "grey": images.grey_view,
    "domains": images.domains_view,
    "fingerprint": fingerprint.fingerprint_view,
    "statistics": statistics.statistics_view,
}


def one_blas_thread() -> AbstractContextManager[object]:
    """For while views are computed on several threads: their small products gain nothing more."""
    return cast(AbstractContextManager[object], threadpool_limits(1, user_api="blas"))


def require_long_enough(samples: int) -> None:
    if samples < MIN_SAMPLES:
        raise ValueError(f"models need frames of at least {MIN_SAMPLES} samples, got {samples}")


def view_of(view: str, frames: Samples, examples: Integers) -> Singles:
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
        seen = VIEWS[view]((parts[rows] * scale[rows]).view(np.complex64))
        if first == 0:
            out = np.empty((len(frames), *seen.shape[1:]), np.float32)
        out[rows] = seen
    return out
