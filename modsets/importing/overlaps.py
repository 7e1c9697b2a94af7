"""Finds the rows of arrays that are windows onto the same samples."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from modsets.importing.cuts import Cut
from modsets.store.provenance import copies

_CHANCES = 2  # Pairs that are compared for each row. Clean symbols give landmarks that recur.


def overlapping_rows(cuts: list[Cut]) -> Iterator[tuple[int, int]]:
    """Yield pairs of cuts, by their places in the list, whose rows share an eighth or more."""
    for recording, places in groupby(range(len(cuts)), lambda place: cuts[place].recording):
        if (marks := recording.prescan.landmarks) is None:
            continue
        length = recording.row_samples or 0
        place_of = {cuts[place].segment.annotation.row or 0: place for place in places}
        pairs, votes = copies.candidates(marks)
        likeliest = np.argsort(-votes, kind="stable")[: _CHANCES * len(marks.keys)]
        for one, other, lag in pairs[likeliest].tolist():
            if one in place_of and other in place_of:
                first, second = (
                    recording.stream.read(row * length, length)[0] for row in (one, other)
                )
                if copies.are_copies(first, second, lag):
                    yield place_of[one], place_of[other]
