"""When a signal sounds, as against the silence, hiss or constant offset that pads it."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uwasim.core.arrays import Floats, Integers
from uwasim.core.stream import Block, Stream

QUIET_DB = 15  # A moment this far under the signal's usual level is silence.
_LEAST_MOMENT, _MOST_MOMENTS = 16, 1 << 19
_OFFSET_SAMPLES = 8192  # What changes more slowly than this is an offset, and not sound.
_BRIDGED = 0.25  # A gap is a dip in the envelope if it is this much shorter than the sound around.
_LONGEST_DIP_S = 0.02


class Activity(NamedTuple):
    """Of a stream's first channel. A real signal's offset is in none of the energies."""

    runs: Integers  # The first sample of each stretch of sound, and the one after its last.
    edges: Integers  # Of the moments, in samples.
    energy_before: Floats  # At each edge.
    offset: float

    @property
    def samples(self) -> int:
        return int(np.ptp(self.runs, axis=1).sum())

    @property
    def power(self) -> float:
        """The mean square while it sounds."""
        return self.energy_in(self.runs) / self.samples

    def energy_in(self, runs: Integers) -> float:
        return float(np.diff(np.interp(runs, self.edges, self.energy_before)).sum())

    def sounds_in(self, starts: Integers, stops: Integers) -> np.ndarray:
        """Tell which of some stretches hold any of the sound."""
        later = np.append(self.runs[:, 0], np.iinfo(np.int64).max)
        return np.asarray(later[np.searchsorted(self.runs[:, 1], starts, "right")] < stops)


def activity(stream: Stream) -> Activity:
    """Measure a stream in one pass."""
    size = _LEAST_MOMENT << max(
        math.ceil(math.log2(stream.samples / _LEAST_MOMENT / _MOST_MOMENTS)), 0
    )
    edges = np.append(np.arange(0, stream.samples, size), stream.samples)
    counts, is_real = np.diff(edges), stream.carrier_hz is None
    parts = [_moments(block[0], size) for block in stream.blocks(max(stream.block_size, size))]
    sums, energy = map(np.concatenate, zip(*parts, strict=True))
    if not np.isfinite(energy).all():
        raise ValueError("the samples are too large; scale them to about 1")
    varying = energy
    if is_real:
        reach = _OFFSET_SAMPLES // (2 * size)
        slow = _running_sum(sums, reach) / _running_sum(counts, reach)
        varying = np.maximum(energy - slow * (2 * sums - slow * counts), 0)
    if not varying.max() > 1e-11 * energy.max():
        raise ValueError("the signal is silent")

    is_loud = _loud(varying / counts, varying)
    offset = 0.0
    if is_real and np.count_nonzero(~is_loud) > is_loud.size / 4:
        # The mean of a short pulse is no offset, so silence tells it best, if there is any.
        offset = float(np.median((sums / counts)[~is_loud]))
    elif is_real:
        phase = (np.pi / stream.samples * (edges[:-1] + counts / 2)).astype(np.float32)
        weights = np.square(np.square(np.sin(phase)), dtype=np.float64)
        offset = float(sums @ weights / (counts @ weights))
    runs = edges[np.flatnonzero(np.diff(is_loud, prepend=False, append=False))].reshape(-1, 2)
    runs = _bridged(runs, _LONGEST_DIP_S * stream.sample_rate_hz)
    return Activity(runs, edges, np.append(0, np.cumsum(varying)), offset)


def without_offset(stream: Stream, offset: float) -> Stream:
    if offset == 0:
        return stream
    return replace(stream, fetch=lambda *run: stream.fetch(*run) - np.float32(offset))


def _moments(samples: Block, size: int) -> tuple[Floats, Floats]:
    short = -samples.size % size
    whole = np.ascontiguousarray(np.pad(samples, (0, short)) if short else samples)
    rows = whole.view(np.float32).reshape(whole.size // size, -1)
    return np.einsum("ij->i", rows).astype(float), np.einsum("ij,ij->i", rows, rows).astype(float)


def _running_sum(values: np.ndarray, reach: int) -> Floats:
    summed = np.zeros(values.size + 2 * reach + 1)
    np.cumsum(values, out=summed[reach + 1 : reach + 1 + values.size])
    summed[reach + 1 + values.size :] = summed[reach + values.size]
    return summed[2 * reach + 1 :] - summed[: values.size]


def _loud(power: Floats, energy: Floats) -> np.ndarray:
    """Compare moments with the level that half of the energy lies above, which no click moves."""
    level = np.rint(40 * np.log10(power / power.max() + 1e-20) + 800).astype(np.int64)
    summed = np.cumsum(np.bincount(level, energy))
    return np.asarray(level > np.searchsorted(summed, summed[-1] / 2) - 4 * QUIET_DB)


def _bridged(runs: Integers, longest: float) -> Integers:
    gaps, lengths = runs[1:, 0] - runs[:-1, 1], np.ptp(runs, axis=1)
    stays = gaps > np.minimum(_BRIDGED * (lengths[1:] + lengths[:-1]), longest)
    return np.column_stack([runs[np.append(True, stays), 0], runs[np.append(stays, True), 1]])
