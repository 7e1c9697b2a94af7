"""One pass over a recording before anything is written, for its fingerprints and its silences."""

from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from modsets.store.provenance import copies
from modsets.store.provenance.fingerprints import Fingerprints, fingerprint
from uwasim.core import Block, Integers, Stream

_MIN_SILENCE = 16


class Prescan(NamedTuple):
    digest: str
    prints: Fingerprints
    row_ids: NDArray[np.uint64]  # Of an array of examples, each of which is a recording.
    landmarks: copies.Landmarks | None  # Of those rows.
    silences: list[Integers]  # For each channel, the starts and stops of its runs of zeros.

    @property
    def id(self) -> int:
        return int(self.digest[:16], 16)

    def is_silent(self, channel: int, starts: Integers, stops: Integers) -> NDArray[np.bool_]:
        if not self.silences[channel].size:
            return np.zeros(starts.size, bool)
        first, last = np.column_stack([[-1, -1], self.silences[channel].T])
        return np.asarray(stops <= last[np.searchsorted(first, starts, "right") - 1])


def prescan(stream: Stream, *, row_samples: int | None, is_lossy: bool) -> Prescan:
    """Read every sample, which also refuses a recording that is cut short or holds NaN."""
    runs: list[list[Integers]] = [[np.empty((0, 2), np.int64)] for _ in range(stream.channels)]
    done = 0

    def find_silences(block: Block) -> None:
        nonlocal done
        for own, samples in zip(runs, block, strict=True):
            if not samples.all():
                edges = np.diff(samples == 0, prepend=False, append=False)
                found = np.flatnonzero(edges).reshape(-1, 2)
                at_edge = (found[:, 0] == 0) | (found[:, 1] == samples.size)
                own.append(done + found[at_edge | (np.ptp(found, axis=1) >= _MIN_SILENCE)])
        done += block.shape[1]

    ids: list[int] = []
    landmarks = None
    if row_samples is None:
        checksum, prints = fingerprint(stream, is_lossy=is_lossy, on_block=find_silences)
    else:
        digest, marks = xxhash.xxh3_128(), []
        for block in stream.blocks(max(stream.block_size // row_samples, 1) * row_samples):
            find_silences(block)
            rows = (
                np.ascontiguousarray(block.T)
                .view(np.uint8)
                .reshape(block.shape[1] // row_samples, -1)
            )
            digest.update(rows.data)
            ids += [xxhash.xxh3_128_intdigest(row.data) >> 64 for row in rows]
            with np.errstate(all="ignore"):
                marks.append(
                    copies.landmarks(block[0].reshape(-1, row_samples).astype(np.complex64))
                )
        checksum, prints = digest.hexdigest(), Fingerprints()
        landmarks = copies.Landmarks(*map(np.concatenate, zip(*marks, strict=True)))
    silences = [_joined(np.concatenate(own)) for own in runs]
    return Prescan(checksum, prints, np.array(ids, np.uint64), landmarks, silences)


def _joined(runs: Integers) -> Integers:
    """Join the runs that the end of a block divided."""
    edges, counts = np.unique(runs, return_counts=True)
    return np.asarray(edges[counts == 1].reshape(-1, 2))
