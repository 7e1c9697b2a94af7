"""Knows a recording by its sound: in another format, at another gain or rate, or in part."""

import io
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.lib.stride_tricks import sliding_window_view

from modsets.store.provenance import sketches
from uwasim.core import Block, Stream

FILE = "fingerprints.npz"  # In a store.
_CELL, _REACH = 1024, 16  # An anchor is the steepest sample within so many cells of so many.
_SNIPPET = 256
_TONES_HZ = np.linspace(150, 2900, 32)
_FASTEST_HZ = 1e6
_LEAST_SHARE = 0.6  # Of the anchors that two recordings have where they overlap.
_LEAST_COHERENCE = 0.8
_COMPARED = 1024

RECORDING = np.dtype(
    [
        ("id", "<u8"),
        ("duration_s", "<f8"),
        ("rate_hz", "<f8"),
        ("step", "<f4"),  # Between the values that a sample can have: 0 for floats, 1 if lossy.
        ("phases", "i1", _TONES_HZ.size),  # Of some low frequencies, which every rate holds.
    ]
)
# A sketch of a whole channel, whose time is NaN, or of the samples around an anchor.
MARK = np.dtype(
    [("id", "<u8"), ("at_s", "<f8"), ("sketch", "<c8", sketches.SIZE), ("tolerance", "<f4")]
)


class Fingerprints(NamedTuple):
    recordings: np.ndarray = np.empty(0, RECORDING)
    marks: np.ndarray = np.empty(0, MARK)

    def only(self, ids: np.ndarray) -> "Fingerprints":
        return Fingerprints(*(table[np.isin(table["id"], ids)] for table in self))

    def to_bytes(self) -> bytes:
        np.savez(buffer := io.BytesIO(), **self._asdict())
        return buffer.getvalue()


class SoundMatch(NamedTuple):
    """Two recordings of one sound. What is at time t in the first is at t + lag_s in the other."""

    one: int
    other: int
    lag_s: float


def joined(parts: Iterable[Fingerprints]) -> Fingerprints:
    """Return some fingerprints together, with each recording once."""
    known: set[int] = set()
    kept = [Fingerprints()]
    for part in parts:
        ids = set(part.recordings["id"].tolist())
        kept.append(part if known.isdisjoint(ids) else part.only(np.array([*ids - known], "u8")))
        known |= ids
    return Fingerprints(*map(np.concatenate, zip(*kept, strict=True)))


def fingerprint(
    stream: Stream,
    *,
    is_lossy: bool = False,
    on_block: Callable[[Block], None] = lambda block: None,
) -> tuple[str, Fingerprints]:
    """Read every sample once, and return their checksum and their fingerprint."""
    digest, done, step = xxhash.xxh3_128(), 0, 2.0**-7
    folded = np.zeros((stream.channels, min(stream.samples, sketches.WIDTH)), stream.dtype)
    anchors, snippets = [], []
    for block in stream.blocks(stream.block_size // sketches.WIDTH * sketches.WIDTH):
        digest.update(np.ascontiguousarray(block.T).view(np.uint8).data)
        on_block(block)
        with np.errstate(all="ignore"):
            folded += sketches.fold(block, done // sketches.WIDTH)
            step, places = _step(block[0], step), _anchors(block[0])
        anchors.append(done + places)
        snippets.append(block[0][places[:, None] + np.arange(-_SNIPPET // 2, _SNIPPET // 2)])
        done += block.shape[1]
    number = digest.intdigest() >> 64
    laps = -(-stream.samples // sketches.WIDTH)
    marks = [
        _marks(number, np.full(stream.channels, np.nan), folded, laps * step**2),
        _marks(
            number,
            np.concatenate(anchors) / stream.sample_rate_hz,
            np.concatenate(snippets),
            step**2,
        ),
    ]
    about = (
        number,
        stream.duration_s,
        stream.sample_rate_hz,
        1 if is_lossy else step,
        _phases(stream),
    )
    return digest.hexdigest(), Fingerprints(np.array([about], RECORDING), np.concatenate(marks))


def _step(samples: Block, step: float) -> float:
    """Return the step of integers of 8, 16 or 24 bits that some samples keep to, or zero."""
    some = np.ascontiguousarray(samples[:: max(samples.size // 1021, 1)]).view(np.float32)
    while step and (some % step).any():
        step = step / 256 if step > 2.0**-23 else 0.0
    return step


def _anchors(samples: Block) -> np.ndarray:
    cells = (samples.size - 1) // _CELL
    if cells <= 2 * _REACH:
        return np.empty(0, np.int64)
    slopes = np.abs(np.diff(samples[: cells * _CELL + 1])).reshape(cells, _CELL)
    around = sliding_window_view(slopes.max(axis=1), 2 * _REACH + 1)
    steepest = _REACH + np.flatnonzero(around.argmax(axis=1) == _REACH)
    return np.asarray(steepest * _CELL + slopes[steepest].argmax(axis=1))


def _marks(number: int, at_s: np.ndarray, rows: np.ndarray, rounding: float) -> np.ndarray:
    marks = np.empty(len(rows), MARK)
    with np.errstate(all="ignore"):
        varying = rows - rows.mean(axis=1, keepdims=True)
        marks["id"], marks["at_s"], marks["sketch"] = number, at_s, sketches.sketch(varying)
        marks["tolerance"] = sketches.tolerance(varying, marks["sketch"], rounding)
    is_sound = (rows != rows[:, :1]).any(axis=1) & np.isfinite(marks["sketch"]).all(axis=1)
    return np.asarray(marks[is_sound & np.isfinite(marks["tolerance"])])


def _phases(stream: Stream) -> np.ndarray:
    rate_hz = stream.sample_rate_hz
    if (
        stream.carrier_hz is not None
        or not 2.2 * _TONES_HZ[-1] < rate_hz <= _FASTEST_HZ
        or stream.duration_s < 0.3
    ):
        return np.zeros(_TONES_HZ.size)
    start_s = round(stream.duration_s - 0.013, 1) / 2 - 0.05
    first = int(np.ceil(start_s * rate_hz))
    waves = _waves(rate_hz, round(first / rate_hz - start_s, 9))
    with np.errstate(all="ignore"):
        sums = np.nan_to_num(stream.read(first, len(waves))[0] @ waves).view(np.complex64)
    return np.asarray(np.angle(sums) * 127 / np.pi)


@lru_cache(maxsize=8)
def _waves(rate_hz: float, first_s: float) -> np.ndarray:
    time_s = first_s + np.arange(int(0.1 * rate_hz))[:, None] / rate_hz
    waves = np.sin(10 * np.pi * time_s) ** 4 * np.exp(-2j * np.pi * _TONES_HZ * time_s)
    return np.asarray(waves, np.complex64).view(np.float32)


def matches(ours: Fingerprints, theirs: Fingerprints) -> list[SoundMatch]:
    """Return the recordings, other than the very same, that hold the same sound."""
    found = {
        (match.one, match.other): match for match in _recoded(ours.recordings, theirs.recordings)
    }
    found |= {(match.one, match.other): match for match in _matched(ours, theirs)}
    return [match for match in found.values() if match.one != match.other]


def _matched(ours: Fingerprints, theirs: Fingerprints) -> Iterator[SoundMatch]:
    a, b = ours.marks, theirs.marks
    rows, others = sketches.alike(a["sketch"], a["tolerance"], b["sketch"], b["tolerance"], most=4)
    a, b = a[rows], b[others]
    is_pair = (a["id"] != b["id"]) & (np.isnan(a["at_s"]) == np.isnan(b["at_s"]))
    lags_s = np.nan_to_num(b["at_s"] - a["at_s"], nan=np.inf).round(6)[is_pair]
    votes = Counter(
        zip(a["id"][is_pair].tolist(), b["id"][is_pair].tolist(), lags_s.tolist(), strict=True)
    )
    if not votes:
        return
    (our_times, our_s), (their_times, their_s) = map(_by_recording, (ours, theirs))
    for (one, other, lag_s), count in votes.items():
        own, its = np.array(our_times[one]), np.array(their_times[other])
        if lag_s == np.inf:
            if count >= min(np.isnan(own).sum(), np.isnan(its).sum()):
                yield SoundMatch(one, other, 0.0)
        # Recordings that lie side by side are judged whole, since they may share just a preamble.
        elif count > 1 and (lag_s or our_s[one] != their_s[other]):
            inside = (
                np.count_nonzero((own + lag_s >= 0) & (own + lag_s <= their_s[other])),
                np.count_nonzero((its - lag_s >= 0) & (its - lag_s <= our_s[one])),
            )
            if count >= _LEAST_SHARE * min(inside):
                yield SoundMatch(one, other, lag_s)


def _by_recording(prints: Fingerprints) -> tuple[Mapping[int, list[float]], dict[int, float]]:
    times_s = defaultdict(list)
    for number, at_s in prints.marks[["id", "at_s"]].tolist():
        times_s[number].append(at_s)
    return times_s, dict(prints.recordings[["id", "duration_s"]].tolist())


def _recoded(ours: np.ndarray, theirs: np.ndarray) -> Iterator[SoundMatch]:
    """Find recordings of one length that were resampled or compressed, by their phases."""
    ours, theirs = (
        np.sort(each[each["phases"].any(axis=1)], order="duration_s") for each in (ours, theirs)
    )
    for first in range(0, len(ours), _COMPARED):
        a = ours[first : first + _COMPARED]
        near = np.searchsorted(theirs["duration_s"], a["duration_s"][[0, -1]] + [-0.01, 0.01])
        b = theirs[slice(*near)]
        if np.ptp(a["rate_hz"]) == 0 and a["step"].max() < 1:
            b = b[(b["rate_hz"] != a["rate_hz"][0]) | (b["step"] == 1)]
        x, y = (np.exp(each["phases"] * np.complex64(1j * np.pi / 127)) for each in (a, b))
        for row, other in np.argwhere(np.abs(x @ y.conj().T) > _LEAST_COHERENCE * _TONES_HZ.size):
            one, two = a[row], b[other]
            is_recoded = one["rate_hz"] != two["rate_hz"] or 1 in (one["step"], two["step"])
            if is_recoded and abs(one["duration_s"] - two["duration_s"]) < 0.01:
                yield SoundMatch(int(one["id"]), int(two["id"]), 0.0)


def originals(prints: Fingerprints) -> dict[int, tuple[int, float]]:
    """Return, for each recording, the best of those that share its sound, and its lag in that.

    The best is the longest and finest, so a copy that is added later does not take its place.
    """
    neighbours = defaultdict(list)
    for one, other, lag_s in matches(prints, prints):
        neighbours[one].append((other, lag_s))
        neighbours[other].append((one, -lag_s))
    about = prints.recordings
    order = np.lexsort(
        [about["id"], about["step"], -about["rate_hz"], -about["duration_s"].round(1)]
    )
    found: dict[int, tuple[int, float]] = {}
    for best in about["id"][order].tolist():
        pending = [(best, 0.0)]
        while pending:
            number, lag_s = pending.pop()
            if number not in found:
                found[number] = best, lag_s
                pending += [(other, lag_s - its_s) for other, its_s in neighbours[number]]
    return found
