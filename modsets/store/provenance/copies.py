"""Finds frames that share samples: copies at any gain or phase, and overlapping windows.

Each frame is known by the pattern of phases around its loudest samples, which a copy repeats
wherever it begins. Frames with a pattern in common are then compared sample by sample.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modsets.store.provenance import sketches
from uwasim.core import Integers, Samples

if TYPE_CHECKING:
    from modsets.store.reader import Frames

_PARTS = 8  # A frame has a landmark in each, so an overlap of a quarter holds one.
_REACH = np.array([*range(-16, 0), *range(1, 17)])
_MAX_COMPARED = 2000


class Landmarks(NamedTuple):
    keys: NDArray[np.uint64]  # (frame, part)
    places: NDArray[np.int32]


class Copies(NamedTuple):
    """Pairs of rows. Only so many are compared, those that join two splits first."""

    whole: list[tuple[int, int]]
    overlapping: list[tuple[int, int]]


def landmarks(frames: Samples) -> Landmarks:
    count, size = frames.shape
    loudness = np.abs(frames[:, : size // _PARTS * _PARTS]).reshape(count, _PARTS, -1)
    places = loudness.argmax(axis=2) + np.arange(_PARTS) * (size // _PARTS)
    rows = np.arange(count)[:, None, None]
    around = frames[rows, (places[..., None] + _REACH) % size]
    turned = around * (frames[rows, places[..., None]].conj() * np.complex64(0.8 + 0.6j))
    keys = np.packbits(turned.view(np.float32) > 0, axis=2).view(np.uint64)[..., 0]
    return Landmarks(keys, places.astype(np.int32))


def candidates(marks: Landmarks) -> tuple[Integers, Integers]:
    """Return two rows and their lag wherever patterns recur, and how many do so."""
    order = np.argsort(marks.keys, axis=None, kind="stable")
    keys, rows, places = marks.keys.ravel()[order], order // _PARTS, marks.places.ravel()[order]
    at = np.flatnonzero((keys[1:] == keys[:-1]) & (rows[1:] != rows[:-1]))
    return np.unique(
        np.column_stack([rows[at], rows[at + 1], places[at] - places[at + 1]]),
        axis=0,
        return_counts=True,
    )


def find_copies(frames: "Frames", marks: Landmarks, split: Integers) -> Copies:
    pairs, votes = candidates(marks)
    apart = split[pairs[:, 0]] != split[pairs[:, 1]]
    copies = Copies([], [])
    for kind in apart, ~apart:
        for one, other, lag in pairs[kind][np.argsort(-votes[kind], kind="stable")][
            :_MAX_COMPARED
        ].tolist():
            first, second = frames.read(np.array([one, other])).reshape(
                2, -1, frames.frame_shape[-1]
            )[:, 0]
            if are_copies(first, second, lag):
                (copies.overlapping if lag else copies.whole).append((one, other))
    return copies


def are_copies(first: Samples, second: Samples, lag: int) -> bool:
    """Tell whether two frames have even their noise in common where they overlap."""
    shared = first.size - abs(lag)
    if shared < first.size // _PARTS:
        return False
    a, b = first[max(lag, 0) :][:shared], second[max(-lag, 0) :][:shared]
    x, y = a.astype(complex), b.astype(complex)
    wrong = 1 - abs(np.vdot(x, y)) ** 2 / (abs(np.vdot(x, x) * np.vdot(y, y)) + 1e-300)
    if wrong < 1e-11 or wrong > 1e-3:
        return bool(wrong < 1e-11)
    folded = sketches.fold(a[None])
    return bool(wrong < sketches.tolerance(folded, sketches.sketch(folded))[0])
