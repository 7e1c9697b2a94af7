"""Cyclostationary features, which give a frame's symbol rate and BPSK's doubled carrier.

Multipath spreads a line's power over lags, so several lags are summed.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from uwasim.core import Floats, Samples, Singles
from uwasim_ssl.features.band import Band
from uwasim_ssl.features.spectra import evidence, pool_max, pool_mean, power, smooth, unpool

PROFILE_BINS = 256
MAX_RATE_CYCLES = 1 / 3
_MIN_RATE_CYCLES = 1 / 64
_LAG_STEP = 3
_LONG_FRAME = 8192  # Longer frames gather enough from few lags, and would pay more for many.


class Cycles(NamedTuple):
    rate_cycles: Floats  # Symbols a sample.
    rate_profile: Singles  # Evidence against rate, up to half a cycle a sample.
    square_profile: Singles  # Evidence against doubled frequency, centred.
    summary: list[Floats | Singles]


class _Profile:
    """Lines in a sum of power spectra, judged against the level and the scatter around them.

    Where the band is narrow the lags say the same thing, so noise scatters more than elsewhere.
    """

    def __init__(self, total: Singles, plausible: NDArray[np.bool_] | bool = True) -> None:
        size = total.shape[1]
        blocks = min(size // 32, 128)
        level = smooth(pool_mean(total, blocks), 3)
        # Where the band gives almost nothing, rounding must not pass for a line.
        level += 1e-3 * np.median(level, axis=1, keepdims=True) + 1e-20
        self.ratio = total / unpool(level, size)
        variance = smooth(pool_mean(np.square(np.minimum(self.ratio, 5) - 1), blocks), 5)
        nearest = np.arange(PROFILE_BINS) * blocks // PROFILE_BINS
        terms: Singles = (plausible / np.clip(variance, 0.02, 1)[:, nearest]).astype(np.float32)
        self.evidence = terms * evidence(pool_max(self.ratio, PROFILE_BINS), 1)
        smeared = pool_max(smooth(pool_mean(self.ratio, size // 8), 2), PROFILE_BINS)
        self._smeared = np.max(terms * evidence(smeared, 16), axis=1)

    def peaks(self) -> list[Singles]:
        """Return the evidence for the three highest lines, and for the highest smeared one."""
        highest = np.sort(self.evidence, axis=1)[:, -3:]
        return [*np.log1p(highest).T, np.log1p(self._smeared), np.minimum(highest[:, -1], 30)]

    def position(self, searched: float) -> Floats:
        """Return where the highest line lies, as a share of the axis, within a first share."""
        frames, size = self.ratio.shape
        block = self.evidence[:, : int(searched * PROFILE_BINS)].argmax(axis=1)
        near = (block * size // PROFILE_BINS)[:, None] + np.arange(size // PROFILE_BINS + 1)
        rows, near = np.arange(frames), np.minimum(near, size - 2)
        peak = near[rows, np.take_along_axis(self.ratio, near, axis=1).argmax(axis=1)]
        below, top, above = (
            np.sqrt(np.maximum(self.ratio[rows, peak + step] - 1, 1e-6)) for step in (-1, 0, 1)
        )
        fraction = np.where(above > below, above / (top + above), -below / (top + below))
        return np.asarray((peak + fraction) / size)


class Rate(NamedTuple):
    cycles: Floats  # Symbols a sample.
    profile: _Profile
    envelope: Singles  # The spectrum of the power alone.
    plausible: NDArray[np.bool_]


def find_rate(band: Band, frames: Samples) -> Rate:
    """Find the symbol rate of the band's filtered frames."""
    size = frames.shape[1]
    rate_lags = 4 if size > _LONG_FRAME else 8
    conjugate = frames.conj()
    envelope = _product_power(frames, conjugate, 0)[:, : size // 2]
    total = envelope.copy()
    for lag in range(1, rate_lags):
        lagged = _product_power(frames, conjugate, lag)
        total += lagged[:, : size // 2]
        total[:, 1:] += lagged[:, : -(size // 2) : -1]  # A negative rate is the negative lag.
    lowest = np.clip(0.2 * band.width_cycles, _MIN_RATE_CYCLES, 0.1)[:, None]
    plausible = np.arange(PROFILE_BINS) / (2 * PROFILE_BINS) >= lowest
    rates = _Profile(total, plausible)
    rate_cycles = np.clip(
        rates.position(2 * MAX_RATE_CYCLES) / 2, _MIN_RATE_CYCLES, MAX_RATE_CYCLES
    )

    return Rate(rate_cycles, rates, envelope, plausible)


def find_cycles(band: Band) -> Cycles:
    frames = band.filtered()
    rate_cycles, rates, envelope, plausible = find_rate(band, frames)
    square_lags = 4 if frames.shape[1] > _LONG_FRAME else 16
    square = _product_power(frames, frames, 0)
    total = square / np.float32(2)  # Every other lag stands for its negative too.
    for lag in range(1, square_lags):
        total += _product_power(frames, frames, lag)
    squares = _Profile(np.fft.fftshift(total, axes=1))

    instant = power(frames)
    summary = [
        np.mean(instant**2, axis=1) / instant.mean(axis=1) ** 2 - 2,
        np.log(rate_cycles / band.width_cycles),
        np.abs(squares.position(1) - 0.5) / band.width_cycles,
        *rates.peaks(),
        *squares.peaks(),
        *_Profile(envelope, plausible).peaks(),
        *_Profile(np.fft.fftshift(square, axes=1)).peaks(),
    ]
    return Cycles(rate_cycles, rates.evidence, squares.evidence, summary)


def _product_power(frames: Samples, others: Samples, lag: int) -> Singles:
    shift, size = _LAG_STEP * lag, frames.shape[1]
    product = np.empty_like(frames)
    product[:, :shift] = 0
    np.multiply(frames[:, shift:], others[:, : size - shift], out=product[:, shift:])
    return power(scipy.fft.fft(product, overwrite_x=True))
