"""Shortcut learning: how well power, bandwidth and other trivial features predict the label."""

from typing import NamedTuple

import numpy as np
import scipy.fft

from uwasim.core import Floats, Integers, Samples

_FOLDS = 5
_MAX_BINS = 32
_MAX_GAIN = 0.2  # Of the way from chance to perfect.
_SPECTRUM_BINS = 128


class Score(NamedTuple):
    """Accuracy with every class weighing the same."""

    accuracy: float
    chance: float
    standard_error: float

    def beats_chance(self, *, standard_errors: float) -> bool:
        margin = max(_MAX_GAIN * (1 - self.chance), standard_errors * self.standard_error)
        return self.accuracy > self.chance + margin


def measure(frames: Samples) -> Floats:
    """Return each frame's power in dB, and the centre and width of its band in cycles a sample."""
    bins = min(_SPECTRUM_BINS, frames.shape[1])
    pieces = frames[:, : frames.shape[1] // bins * bins].reshape(len(frames), -1, bins)
    spectrum = np.square(np.abs(scipy.fft.fft(pieces))).mean(axis=1)
    excess = np.maximum(spectrum - np.quantile(spectrum, 0.25, axis=1, keepdims=True), 0) + 1e-30
    excess /= excess.sum(axis=1, keepdims=True)
    cycles = np.fft.fftfreq(bins)
    center = excess @ cycles
    width = np.sqrt(np.maximum(excess @ cycles**2 - center**2, 0))
    # Rounded, since the last digits of a unit power tell only how it was summed.
    return np.column_stack([np.log10(spectrum.mean(axis=1) + 1e-30).round(1) * 10, center, width])


def groups_of_each_class(labels: Integers, groups: Integers) -> Integers:
    classes = int(labels.max()) + 1
    return np.bincount(np.unique(groups * classes + labels) % classes)


def score(features: Floats, labels: Integers, groups: Integers) -> Score:
    """Cross-validate a naive Bayes classifier on histograms of (example, feature).

    Each group stays in one fold, so that recognising a recording earns nothing.
    """
    classes = int(labels.max()) + 1
    bins = int(np.clip(np.sqrt(labels.size / classes), 2, _MAX_BINS))
    cells = [
        np.searchsorted(np.unique(np.quantile(column, np.arange(1, bins) / bins)), column, side)
        for column in features.T
        for side in ("left", "right")  # Both, so that a value which many share has its own cell.
    ]
    cells = [left + right for left, right in zip(cells[::2], cells[1::2], strict=True)]
    # Groups are dealt a class at a time, so that no class has all of its groups in one fold.
    class_of = np.zeros(groups.max() + 1, np.int64)
    class_of[groups] = labels
    order = np.lexsort([np.random.default_rng(0).random(class_of.size), class_of])
    fold = np.argsort(order)[groups] % _FOLDS
    right = np.empty(labels.size, bool)
    for held in (fold == index for index in range(_FOLDS)):
        evidence = np.zeros((np.count_nonzero(held), classes))
        for cell in cells:
            counts = np.bincount(
                cell[~held] * classes + labels[~held], minlength=2 * bins * classes
            )
            table = counts.reshape(-1, classes) + 0.5
            evidence += np.log(table / table.sum(axis=0))[cell[held]]
        right[held] = evidence.argmax(axis=1) == labels[held]
    sizes, chance = np.bincount(labels), 1 / classes
    independent = groups_of_each_class(labels, groups)
    error = np.sqrt(np.sum(chance * (1 - chance) / independent)) / classes
    return Score(float(np.mean(np.bincount(labels, right) / sizes)), chance, float(error))
