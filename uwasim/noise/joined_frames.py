"""Noise of any length, from independent frames laid end to end."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from uwasim.core.arrays import Samples
from uwasim.core.stream import Block, Stream, fade_in

_FADE = 2048
_FADE_IN = fade_in(_FADE)


def joined_frames(
    like: Stream,
    draw: Callable[[np.random.Generator, float], Samples],
    seed: int,
    *,
    frame: int,
    fade: bool,
) -> Stream:
    """Lay independent frames end to end, with cross-fades of constant power if they need them."""
    overlap = _FADE * fade
    hop = frame - overlap

    def fetch(start: int, count: int) -> Block:
        first, stop = start // hop - fade, (start + count - 1) // hop + 1
        out = np.zeros((like.channels, (stop - first) * hop + overlap), like.dtype)
        for index in range(stop - first):
            seeds = np.random.SeedSequence(seed, spawn_key=((first + index) % 2**32,))
            drawn = draw(np.random.default_rng(seeds), (first + index) * hop / like.sample_rate_hz)
            if fade:
                drawn[:, :overlap] *= _FADE_IN
                drawn[:, hop:] *= _FADE_IN[::-1]
            out[:, index * hop : index * hop + frame] += (
                drawn.real if like.carrier_hz is None else drawn
            )
        return out[:, start - first * hop : start - first * hop + count]

    return replace(like, fetch=fetch, rings=True)
