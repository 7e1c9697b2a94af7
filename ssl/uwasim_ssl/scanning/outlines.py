"""Turns the finder network's output into boxes of time and frequency."""

import numpy as np
from scipy.ndimage import find_objects, label
from scipy.special import logit

from uwasim.core import Singles
from uwasim_ssl.features.segments import Box, Segment
from uwasim_ssl.models.unet import MULTIPLE, NOISE_LEVEL, PATCH
from uwasim_ssl.training.runs import Run

_THRESHOLDS = (0.45, 0.65, 0.85)
_EDGE_SHARE = 0.5
_LEAST_PATCHES, _LIKELY = 10, 0.69
_MAX_BOXES = 60
_KNOWN_COLUMNS, _KNOWN_BINS = (16, 200), 100
_NOISE_ODDS, _LEAST_ODDS = -1.5, 0.8


class Outlines:
    """The chance that each patch of a segment is in a burst."""

    def __init__(self, segment: Segment, finder: Run) -> None:
        self._columns = segment.columns
        levels = np.pad(
            np.log1p(segment.ratio),
            [(0, -segment.columns % MULTIPLE), (0, 0)],
            constant_values=NOISE_LEVEL,
        )
        self._chances = finder.infer(levels[None])[1][:, 1].reshape(len(levels) // PATCH[0], -1)

    def boxes(self) -> list[tuple[Box, float]]:
        """Return boxes with their log odds, at several thresholds: one joins what another cuts."""
        found = []
        for threshold in _THRESHOLDS:
            parts, _ = label(self._chances > threshold)
            for number, cells in enumerate(find_objects(parts), start=1):
                if np.count_nonzero(self._chances[cells] > _LIKELY) >= _LEAST_PATCHES:
                    own = self._chances[cells] * (parts[cells] == number)
                    (first, stop), bins = (_span(own, axis, cells[axis].start) for axis in range(2))
                    found.append((own.sum(), Box(first, min(stop, self._columns), *bins)))
        largest = [box for _, box in sorted(found, reverse=True)[:_MAX_BOXES] if box.columns > 0]
        kept: list[tuple[Box, float]] = []
        for odds, box in sorted(((self.log_odds(box), box) for box in largest), reverse=True):
            if odds > _LEAST_ODDS and all(box.likeness(other) < 0.75 for other, _ in kept):
                kept.append((box, odds))
        return kept

    def rules_out(self, box: Box) -> bool:
        """Tell whether a box is of a size that the finder knows, and is noise to it."""
        is_known = _KNOWN_COLUMNS[0] <= box.columns < _KNOWN_COLUMNS[1] and box.bins < _KNOWN_BINS
        return is_known and self.log_odds(box) < _NOISE_ODDS

    def log_odds(self, box: Box) -> float:
        """Return those of the typical patch in a box."""
        rows = slice(box.first // PATCH[0], -(-box.stop // PATCH[0]))
        bins = slice(box.low // PATCH[1], -(-box.high // PATCH[1]))
        chances = np.sort(self._chances[rows, bins], axis=None)
        return float(logit(np.clip(chances[int(0.65 * chances.size)], 1e-4, 1 - 1e-4)))


def _span(chances: Singles, axis: int, start: int) -> tuple[int, int]:
    """Return the cells, along one axis, in which a group of patches is at least half as likely."""
    size = PATCH[axis]
    profile = np.pad(chances.sum(axis=1 - axis), 1)
    fine = np.interp(
        np.arange(chances.shape[axis] * size) + 0.5, (np.arange(profile.size) - 0.5) * size, profile
    )
    inside = np.flatnonzero(fine >= _EDGE_SHARE * np.average(fine, weights=fine))
    return start * size + int(inside[0]), start * size + int(inside[-1]) + 1
