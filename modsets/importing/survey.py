"""One pass over a recording, before anything is written: its checksum, and where it is silent."""

from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from uwasim.arrays import Integers
from uwasim.streaming.stream import Stream

_MIN_SILENCE = 16


class Survey(NamedTuple):
    digest: str
    silences: list[Integers]  # For each channel, the starts and stops of its runs of zeros.

    def is_silent(self, channel: int, starts: Integers, stops: Integers) -> NDArray[np.bool_]:
        first, last = np.column_stack([[-1, -1], self.silences[channel].T])
        return np.asarray(stops <= last[np.searchsorted(first, starts, "right") - 1])


def survey(stream: Stream) -> Survey:
    """Read every sample, which also refuses a recording that is cut short or holds NaN."""
    digest, done = xxhash.xxh3_128(), 0
    runs: list[list[Integers]] = [[np.empty((0, 2), np.int64)] for _ in range(stream.channels)]
    for block in stream.blocks():
        digest.update(np.ascontiguousarray(block.T).view(np.uint8).data)
        for own, samples in zip(runs, block, strict=True):
            if not samples.all():
                edges = np.diff(samples == 0, prepend=False, append=False)
                found = np.flatnonzero(edges).reshape(-1, 2)
                at_edge = (found[:, 0] == 0) | (found[:, 1] == samples.size)
                own.append(done + found[at_edge | (np.ptp(found, axis=1) >= _MIN_SILENCE)])
        done += block.shape[1]
    return Survey(digest.hexdigest(), [_joined(np.concatenate(own)) for own in runs])


def _joined(runs: Integers) -> Integers:
    """Join the runs that the end of a block divided."""
    edges, counts = np.unique(runs, return_counts=True)
    return np.asarray(edges[counts == 1].reshape(-1, 2))
