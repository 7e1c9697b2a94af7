"""Tests whether a box holds a linear or hyperbolic sweep, which a whistle does not."""

import math

import numpy as np
import scipy.fft

from uwasim.core import Samples, phasors
from uwasim_ssl.features.segments import Box, Segment
from uwasim_ssl.features.spectra import power, smooth

_LEAST_BINS, _LEAST_CYCLES = 10, 40
_FAST_COLUMNS, _GAP_COLUMNS = 5, 6
_LEAST_ODDS = 0.8
_ROUNDS = 3
_WHISTLE_SHARE = 3.4  # Recorded whistles seldom pass it.
_LEAST_SWEEP = 0.4  # Of the sample rate.
_LINES = 2  # The paths that count.


def find_sweeps(segment: Segment, boxes: list[Box]) -> list[tuple[Box, float]]:
    """Return the boxes that hold a sweep, with its log odds. Pieces of one are joined."""
    sweeps: list[tuple[Box, float]] = []
    for box in sorted(boxes):
        if (odds := _log_odds(segment, box)) < _LEAST_ODDS:
            continue
        if sweeps and box.first - (last := sweeps[-1][0]).stop <= _GAP_COLUMNS:
            both = box.joined(last)
            if both.bins > 1.1 * last.bins and (joined := _log_odds(segment, both)) > _LEAST_ODDS:
                box, odds = both, max(joined, sweeps.pop()[1])
        sweeps.append((box, odds))
    return sweeps


def _direction(segment: Segment, box: Box) -> int:
    """Tell cheaply whether a box's loudest frequency rises throughout, falls, or does neither."""
    is_rumble = segment.is_real and box.low < box.bins / 4
    if is_rumble or box.bins < _LEAST_BINS or box.area < 2 * _LEAST_CYCLES:
        return 0
    cells = segment.ratio[box.cells]
    if box.columns < _FAST_COLUMNS:
        times = np.arange(box.columns) @ cells / cells.sum(axis=0)
        late = times[box.bins // 2 :].mean() - times[: box.bins // 2].mean()
        return int(np.sign(late)) if abs(late) > 0.15 * box.columns and cells.mean() > 20 else 0
    ridge, ramp = cells.argmax(axis=1), np.linspace(0, box.bins - 1, box.columns)
    near = (np.mean(abs(ridge - line) < 0.2 * box.bins) for line in (ramp, ramp[::-1]))
    rising, falling = near
    return int(np.sign(rising - falling)) if max(rising, falling) > 0.5 else 0


def _log_odds(segment: Segment, box: Box) -> float:
    """Return those that a box holds one linear or hyperbolic sweep."""
    if not (direction := _direction(segment, box)):
        return -math.inf
    center, rate = (box.low + box.high - 1) / 2, 1.25 * box.bins
    samples = segment.baseband(box.first - 0.5, box.stop + 0.5, center, rate)
    laws = [math.inf, center / rate] if segment.is_real else [math.inf]
    slope = direction * box.bins / rate / samples.size
    share = max(_coherence(samples, slope, law) for law in laws)
    # The longer and wider a whistle, the less of it any one law fits.
    return float(2 * (share * (box.area / 2) ** 0.4 - _WHISTLE_SHARE))


def _coherence(samples: Samples, slope: float, carrier: float) -> float:
    """Return the share of the energy in the best sweep near a slope, all in cycles and samples.

    The sweep is hyperbolic about `carrier`, and so linear if that is infinite.
    """
    time, lag, middle = np.arange(samples.size) - samples.size / 2, samples.size // 4, 0.0
    size = scipy.fft.next_fast_len(4 * samples.size)
    cycles = np.fft.fftfreq(size)

    def unswept() -> Samples:
        bend = np.maximum(1 - slope * time / (carrier + middle), 0.1)
        return samples * phasors(-np.cumsum(middle + slope * time / bend))

    for turn in range(_ROUNDS):
        steady = unswept()
        # What is left of the slope is a tone in the product with an earlier sample.
        product: Samples = steady[lag:] * steady[:-lag].conj()
        slope += cycles[power(scipy.fft.fft(product, size)).argmax()] / lag
        if turn:  # The first slope is too rough to leave a line.
            middle += cycles[smooth(power(scipy.fft.fft(steady, size)), 9).argmax()]
    spectrum = power(scipy.fft.fft(unswept(), size))
    if abs(slope) * samples.size < _LEAST_SWEEP:  # A steady tone.
        return 0.0
    return float(np.sort(spectrum)[-4 * _LINES :].sum() / (spectrum.sum() + 1e-30))
