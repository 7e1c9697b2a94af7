"""Finds a signal's band, and filters each frame to it."""

from typing import NamedTuple

import numpy as np
import scipy.fft

from uwasim.arrays import Floats, Integers, Samples, Singles
from uwasim_ssl.frontend.spectra import pool_mean, power, roll_rows, smooth, stretch

_BINS = 64
_QUIET_BINS = 22  # A third of the spectrum is taken to hold only noise.
_IMPULSIVE_KURTOSIS = 2.2  # Gaussian noise has 2, and signals have less.
_BLANKING_LEVEL = 3.6  # Times the median power.


class Band(NamedTuple):
    """Frames with the middle of their band moved to zero frequency."""

    tamed: Samples  # Before the move, with impulses held down.
    center_bin: Integers
    spectrum: Samples  # Scaled so that the noise floor is one.
    filtered: Samples
    noise_spectrum: Singles  # Of the noise in `filtered`, coarsely.
    width_cycles: Floats
    snr: Floats  # Over the whole sampled band.


def find_band(frames: Samples) -> Band:
    size = frames.shape[1]
    tamed = _tame_impulses(frames)
    spectrum = scipy.fft.fft(tamed, norm="ortho")
    coarse = pool_mean(np.fft.fftshift(power(spectrum), axes=1), _BINS)
    coarse = 0.25 * coarse + 0.75 * smooth(coarse, 3)
    scatter = (0.375 * _BINS / size) ** 0.5
    floor = np.sort(coarse)[:, :_QUIET_BINS].mean(axis=1, keepdims=True) * (1 + 0.6 * scatter)
    floor = np.maximum(floor, 1e-4 * coarse.max(axis=1, keepdims=True))
    excess = np.maximum(coarse / floor - 1 - scatter, 1e-4)
    share = excess / (1 + excess)

    weight = share**2 / np.sum(share**2, axis=1, keepdims=True)
    center_cycles = np.sum(weight * ((np.arange(_BINS) + 0.5) / _BINS - 0.5), axis=1)
    center_bin = np.round(center_cycles * size).astype(np.int64)
    # This whitens a strong signal and is matched to a weak one.
    response = np.sqrt((smooth(share, 3) + 0.02 * share.max(axis=1, keepdims=True)) / (1 + excess))
    response = roll_rows(stretch(response, size), center_bin + size // 2)
    spectrum = roll_rows(spectrum, center_bin) * floor**-0.5
    return Band(
        tamed=tamed,
        center_bin=center_bin,
        spectrum=spectrum,
        filtered=scipy.fft.ifft(spectrum * response, norm="ortho", overwrite_x=True),
        noise_spectrum=pool_mean(response**2, 2 * _BINS),
        width_cycles=share.sum(axis=1) ** 2 / np.sum(share**2, axis=1) / _BINS,
        snr=excess.mean(axis=1),
    )


def _tame_impulses(frames: Samples) -> Samples:
    """Hold down loud samples, but only in impulsive frames: elsewhere it would bias the kurtosis."""
    instant = power(frames)
    impulsive = np.mean(instant**2, axis=1) > _IMPULSIVE_KURTOSIS * instant.mean(axis=1) ** 2
    if not impulsive.any():
        return frames
    loud = instant[impulsive]
    typical = np.median(loud[:, :: max(loud.shape[1] // 2048, 1)], axis=1, keepdims=True)
    limit = _BLANKING_LEVEL * np.where(typical > 0, typical, loud.max(axis=1, keepdims=True))
    tamed = frames.copy()
    tamed[impulsive] *= limit / np.maximum(loud, limit)
    tamed[impulsive] /= np.sqrt(limit)
    return tamed
