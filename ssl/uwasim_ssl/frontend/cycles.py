"""Lines in products of a frame with its own past: its symbol rate, and BPSK's doubled carrier.

Multipath spreads a line's power over lags, so several lags are summed.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft

from uwasim.arrays import Floats, Samples, Singles
from uwasim_ssl.frontend.band import Band
from uwasim_ssl.frontend.spectra import evidence, pool_max, pool_mean, power, smooth, stretch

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


def find_cycles(band: Band) -> Cycles:
    frames, size = band.filtered, band.filtered.shape[1]
    rate_lags, square_lags = (4, 4) if size > _LONG_FRAME else (8, 16)
    rows = np.arange(len(frames))

    conjugate = frames.conj()
    envelope = _product_power(frames, conjugate, 0)[:, : size // 2]
    total = envelope.copy()
    for lag in range(1, rate_lags):
        lagged = _product_power(frames, conjugate, lag)
        total += lagged[:, : size // 2]
        total[:, 1:] += lagged[:, : -(size // 2) : -1]  # A negative rate is the negative lag.
    rates = _flatten(total)
    lowest = np.clip(0.2 * band.width_cycles, _MIN_RATE_CYCLES, 0.1)[:, None] * size
    searched = slice(0, int(MAX_RATE_CYCLES * size) - 1)
    plausible = np.arange(size // 2) >= lowest
    rates *= plausible
    peak = rates[:, searched].argmax(axis=1)
    below, top, above = (
        np.sqrt(np.maximum(rates[rows, peak + step] - 1, 1e-6)) for step in (-1, 0, 1)
    )
    rate_cycles = (
        peak + np.where(above > below, above / (top + above), -below / (top + below))
    ) / size

    square = first_square = _product_power(frames, frames, 0)
    for lag in range(1, square_lags):
        square = square + _product_power(frames, frames, lag)
    squares = _flatten(np.fft.fftshift(square, axes=1))

    rate_terms = 2 * rate_lags - 1
    summary = [
        np.log(np.maximum(rate_cycles, _MIN_RATE_CYCLES) / band.width_cycles),
        *_peaks(rates, rate_terms),
        *_peaks(_flatten(envelope) * plausible, 1),
        *_peaks(squares, square_lags),
        *_peaks(_flatten(np.fft.fftshift(first_square, axes=1)), 1),
        np.abs(squares.argmax(axis=1) / size - 0.5) / band.width_cycles,
    ]
    return Cycles(
        np.clip(rate_cycles, _MIN_RATE_CYCLES, MAX_RATE_CYCLES),
        evidence(pool_max(rates, PROFILE_BINS), rate_terms),
        evidence(pool_max(squares, PROFILE_BINS), square_lags),
        summary,
    )


def _product_power(frames: Samples, others: Samples, lag: int) -> Singles:
    shift, size = _LAG_STEP * lag, frames.shape[1]
    product = np.empty_like(frames)
    product[:, :shift] = 0
    np.multiply(frames[:, shift:], others[:, : size - shift], out=product[:, shift:])
    return power(scipy.fft.fft(product, overwrite_x=True))


def _flatten(profile: Singles) -> Singles:
    size = profile.shape[1]
    coarse = smooth(pool_mean(profile, min(size // 32, 128)), 3)
    # Where the band gives almost nothing, rounding must not pass for a line.
    return profile / stretch(coarse + 1e-3 * np.median(coarse, axis=1, keepdims=True) + 1e-20, size)


def _peaks(ratio: Singles, terms: int) -> list[Singles]:
    """Return the evidence for the three highest lines, and for the highest smeared one."""
    highest = np.sort(pool_max(ratio, 128), axis=1)[:, -3:]
    smeared = smooth(pool_mean(ratio, ratio.shape[1] // 8), 2).max(axis=1)
    return [*np.log1p(evidence(highest, terms)).T, np.log1p(evidence(smeared, 16 * terms))]
