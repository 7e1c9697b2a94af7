"""The one definition of SNR: signal power over the noise power inside the signal's band."""

from typing import cast

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Integers, Samples, Singles, finite_array
from uwasim.core.checks import require_positive
from uwasim.core.jit import kernel, summing
from uwasim.core.signal import require_band_fits


def in_band_snr_db(
    signal: ArrayLike,
    noise: ArrayLike,
    *,
    sample_rate_hz: float,
    center_hz: ArrayLike,
    bandwidth_hz: ArrayLike,
) -> Floats:
    """Measure the SNR: all the signal's power over the noise power inside the signal's band.

    The noise's share is that of its DFT bins in the band, without a window.

    Parameters
    ----------
    signal, noise
        Complex baseband samples of the same shape, with time along the last axis.
    sample_rate_hz
        Their rate.
    center_hz, bandwidth_hz
        The band's offset from the carrier and its width, as one value or one for each row.

    Returns
    -------
    ndarray
        The SNR of each row, in dB.

    Examples
    --------
    >>> tone = np.exp(0.5j * np.pi * np.arange(8))
    >>> band = dict(sample_rate_hz=8, center_hz=2, bandwidth_hz=1)
    >>> round(float(in_band_snr_db(np.ones(8), 0.1 * tone, **band)))
    20
    """
    signals = finite_array("signal", signal, np.complex64)
    noises = finite_array("noise", noise, np.complex64)
    if signals.shape != noises.shape:
        raise ValueError(f"signal {signals.shape} and noise {noises.shape} differ in shape")
    rows = signals.shape[:-1]
    snr = in_band_snr(
        signals.reshape(-1, signals.shape[-1]),
        noises.reshape(-1, signals.shape[-1]),
        sample_rate_hz=sample_rate_hz,
        center_hz=np.full(rows, center_hz, np.float64).ravel(),
        bandwidth_hz=np.full(rows, bandwidth_hz, np.float64).ravel(),
    )
    with np.errstate(divide="ignore"):
        return np.asarray(10 * np.log10(snr)).reshape(rows)


def in_band_snr(
    signal: Samples,
    noise: Samples,
    *,
    sample_rate_hz: float,
    center_hz: Floats,
    bandwidth_hz: Floats,
) -> Floats:
    """Return the power ratio of `in_band_snr_db` for rows of samples and a band for each."""
    require_positive(sample_rate_hz=sample_rate_hz, bandwidth_hz=bandwidth_hz.min())
    low_hz, high_hz = center_hz - bandwidth_hz / 2, center_hz + bandwidth_hz / 2
    if not np.isfinite(center_hz).all():
        raise ValueError("center_hz must be a finite number")
    require_band_fits(low_hz.min(), high_hz.max(), sample_rate_hz=sample_rate_hz)
    energy = band_energy(noise, sample_rate_hz=sample_rate_hz, low_hz=low_hz, high_hz=high_hz)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(mean_power(signal) * noise.shape[1] ** 2 / energy)


def band_energy(
    noise: Samples | Singles, *, sample_rate_hz: float, low_hz: Floats, high_hz: Floats
) -> Floats:
    """Sum the squares of each row's DFT bins in its band, and their mirror images if it is real."""
    size = noise.shape[1]
    first = np.ceil(low_hz * size / sample_rate_hz).astype(np.int64)
    count = np.floor(high_hz * size / sample_rate_hz).astype(np.int64) + 1 - first
    if count.min() < 1:
        narrowest_hz = (high_hz - low_hz).min()
        raise ValueError(f"{size} samples are too few to resolve a band of {narrowest_hz:g} Hz")
    if np.isrealobj(noise):
        return 2 * _energy(scipy.fft.rfft(cast(Singles, noise), axis=1), first, count)
    return _energy(scipy.fft.fft(noise, axis=1), first % size, np.minimum(count, size))


def mean_power(samples: Samples) -> Floats:
    """Return the power of each row."""
    rows, size = samples.shape
    return np.divide(_energy(samples, np.zeros(rows, np.int64), np.full(rows, size)), int(size))


def _energy(samples: Samples, first: Integers, count: Integers) -> Floats:
    energy = np.empty(len(samples))
    parts = np.ascontiguousarray(samples).view(np.float32)
    parts.flags.writeable = False  # One type of array, so one compilation.
    _sum_runs(parts, first, count, energy)
    return energy


@summing
def _sum_squares(parts: Singles) -> float:
    total = 0.0
    for n in range(parts.size):
        total += np.float64(parts[n]) * np.float64(parts[n])
    return total


@kernel
def _sum_runs(parts: Singles, first: Integers, count: Integers, energy: Floats) -> None:
    """Sum a run of each row, which wraps around its end."""
    for row in range(energy.size):
        values, start, stop = parts[row], 2 * first[row], 2 * (first[row] + count[row])
        wrapped = max(stop - values.size, 0)
        energy[row] = _sum_squares(values[start:stop]) + _sum_squares(values[:wrapped])
