"""The `sources` column: the recordings, or the parts of them, that a frame was made from."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from modsets.store.provenance.fingerprints import SoundMatch
from uwasim.core import Integers

PIECE = np.dtype([("id", "<u8"), ("start_s", "<f8"), ("stop_s", "<f8")])
_WRITTEN = re.compile(r"s([0-9a-f]{16})(?:@(-?[\d.]+):(-?[\d.]+))?")
_TOUCHING_S = 2e-6  # Times are written rounded.


def piece(number: int, start_s: float | None = None, stop_s: float = math.inf) -> str:
    """Name a whole recording, or a part of it. The letter keeps a spreadsheet from a number.

    >>> piece(255), piece(255, 1.5, 2)
    ('s00000000000000ff', 's00000000000000ff@1.500000:2.000000')
    """
    return f"s{number:016x}" + ("" if start_s is None else f"@{start_s:.6f}:{stop_s:.6f}")


def listed(names: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, names)))


def read_pieces(column: Sequence[str]) -> tuple[Integers, np.ndarray]:
    """Return every piece in some cells of the column, and the row of each."""
    read = {
        cell: [
            (int(number, 16), float(start or -math.inf), float(stop or math.inf))
            for number, start, stop in _WRITTEN.findall(cell)
        ]
        for cell in set(column)
    }
    rows = np.repeat(np.arange(len(column)), [len(read[cell]) for cell in column])
    return rows, np.array([one for cell in column for one in read[cell]], PIECE)


def overlapping(
    ours: np.ndarray, theirs: np.ndarray, matches: Iterable[SoundMatch]
) -> NDArray[np.bool_]:
    """Tell which of our pieces share any sound with theirs. Links lead from ours to theirs."""
    theirs = np.unique(theirs)
    parts = [theirs]
    for one, other, lag_s in matches:
        same = theirs[
            slice(
                *(
                    np.searchsorted(theirs["id"], np.uint64(other), side)
                    for side in ("left", "right")
                )
            )
        ].copy()
        same["id"] = one
        same["start_s"] -= lag_s
        same["stop_s"] -= lag_s
        parts.append(same)
    theirs = np.sort(np.concatenate(parts))
    if not theirs.size:
        return np.zeros(ours.size, bool)
    # Of their pieces of a recording that begin before ours ends, does any end after ours begins?
    firsts = np.unique(theirs["id"], return_index=True)[1]
    latest_s = np.concatenate(
        [np.maximum.accumulate(run) for run in np.split(theirs["stop_s"], firsts[1:])]
    )
    ends = ours.copy()
    ends["start_s"], ends["stop_s"] = ours["stop_s"] - _TOUCHING_S, -math.inf
    before = np.searchsorted(theirs, ends) - 1
    is_same = (before >= 0) & (theirs["id"][before] == ours["id"])
    return np.asarray(is_same & (latest_s[before] > ours["start_s"] + _TOUCHING_S))
