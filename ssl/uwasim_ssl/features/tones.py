"""Lines in the spectrum, and how well they fit a comb of two, four or eight FSK tones."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from uwasim.core import Integers, Singles, kernel
from uwasim_ssl.features.band import Band
from uwasim_ssl.features.spectra import (
    background,
    evidence,
    line_power,
    pool_max,
    pool_mean,
    power,
    smooth,
)

_PEAKS = 10
_ORDERS = (2, 4, 8)
_GEOMETRIC_TO_MEAN = 1.781  # Of an exponential variable: exp of Euler's constant.
# A tooth scores its evidence less that of chance, capped so that one loud line hides no other.
_CHANCE, _MOST = 2.5, 10.0


class Lines(NamedTuple):
    """Centred spectra."""

    level: Singles
    steady: Singles  # Evidence of a line that keeps its frequency through the frame.
    smeared: Singles  # Evidence of one that Doppler has spread.


def find_lines(band: Band) -> Lines:
    spectrum = np.fft.fftshift(band.spectrum, axes=1)
    size, level = spectrum.shape[1], power(spectrum)
    under = _GEOMETRIC_TO_MEAN * background(level)
    pooled = 8 if size > 8192 else 2
    return Lines(
        level,
        evidence(pool_max(line_power(spectrum) / under, size // 2), 1),
        evidence(smooth(pool_mean(level / under, size // pooled), 2), 2 * pooled),
    )


class Combs(NamedTuple):
    """The best comb of each of two, four and eight tones, as (order, frame)."""

    score: Singles
    span_cycles: Singles
    middle_cycles: Singles


def fit_combs(strength: Singles) -> tuple[Integers, Combs]:
    """Return the bins of the strongest lines in some spectra, and the combs that fit them."""
    frames, size = strength.shape
    apart = maximum_filter1d(strength, size // 256 | 3, axis=1)
    peaks = np.argpartition(np.where(strength == apart, -strength, 0), _PEAKS, axis=1)[:, :_PEAKS]
    teeth = np.minimum(maximum_filter1d(strength, 3, axis=1), _MOST) - np.float32(_CHANCE)
    combs = np.zeros((len(_ORDERS), 3, frames), np.float32)
    _fit_combs(teeth, np.sort(peaks), combs)
    return peaks, Combs(*combs.swapaxes(0, 1))


def describe_tones(lines: Lines, band: Band) -> list[Singles]:
    """Return the heights of the strongest lines; and each comb's score, span and centre."""
    summary: list[Singles] = []
    for strength in lines.steady, lines.smeared:
        peaks, combs = fit_combs(strength)
        summary += list(np.log1p(np.sort(np.take_along_axis(strength, peaks, axis=1))).T)
        for score, span, middle in zip(*combs, strict=True):
            summary += [
                score / _MOST,
                span / band.width_cycles,
                np.abs(middle) / band.width_cycles,
                span,
            ]
        summary += list(np.tanh(np.diff(combs.score, axis=0) / _MOST))
    return summary


@kernel
def _fit_combs(teeth: Singles, peaks: Integers, combs: Singles) -> None:
    """Try every comb that has two of the peaks among its teeth."""
    size = teeth.shape[1]
    for frame in range(teeth.shape[0]):
        for kind, order in enumerate(_ORDERS):
            best = -_CHANCE * order
            for low in range(_PEAKS):
                for high in range(low + 1, _PEAKS):
                    for gaps in range(1, order):
                        spacing = (peaks[frame, high] - peaks[frame, low]) / gaps
                        if spacing < size / 256:
                            break
                        for before in range(order - gaps):
                            first = peaks[frame, low] - before * spacing
                            last = first + (order - 1) * spacing
                            if first < 0 or last > size - 1:
                                continue
                            score = 0.0
                            for tooth in range(order):
                                score += teeth[frame, int(first + tooth * spacing + 0.5)]
                            if score > best:
                                best = score
                                combs[kind, 1, frame] = (last - first) / size
                                combs[kind, 2, frame] = (first + last) / (2 * size) - 0.5
            combs[kind, 0, frame] = best
