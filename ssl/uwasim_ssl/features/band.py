"""Finds a signal's band, and filters each frame to it."""

from typing import NamedTuple

import numpy as np
import scipy.fft

from uwasim.core import Floats, Integers, Samples, Singles
from uwasim_ssl.features.spectra import pool_mean, power, roll_rows, smooth, unpool

_BINS = 64
_QUIET_BINS = 22  # A third of the spectrum is taken to hold only noise.
_EDGE_SHARE = 0.15  # Of the highest.
_IMPULSIVE_KURTOSIS = 2.2  # Gaussian noise has 2, and signals have less.
_BLANKING_LEVEL = 3.6  # Times the median power.

_CYCLES = (np.arange(_BINS) + 0.5) / _BINS - 0.5
_TILTS = np.outer(np.sinh(np.linspace(-4, 4, 41)) / 8, _CYCLES).astype(np.float32)  # To 15 dB.


class Band(NamedTuple):
    """Frames with the middle of their band moved to zero frequency."""

    center_bin: Integers
    spectrum: Samples  # Levelled so that the noise floor is one.
    share: Singles  # The signal's part of the power, in coarse bins before the move.
    response: Singles  # Likewise. It whitens a strong signal and is matched to a weak one.
    width_cycles: Floats
    snr: Floats  # Over the whole sampled band.

    def levelled(self) -> Samples:
        return np.asarray(scipy.fft.ifft(self.spectrum, norm="ortho"))

    def filtered(self) -> Samples:
        return self._apply(self.response)[0]

    def isolated(self) -> tuple[Samples, Singles]:
        """Also shut out all noise beyond the band, which sampling by symbols would fold in.

        Returns the frames, and the coarse spectrum of the noise that is left in them.
        """
        inside = np.minimum(self.share / (_EDGE_SHARE * self.share.max(axis=1, keepdims=True)), 1)
        frames, response = self._apply(self.response * inside**2)
        return frames, pool_mean(response**2, 2 * _BINS)

    def _apply(self, coarse: Singles) -> tuple[Samples, Singles]:
        size = self.spectrum.shape[1]
        response = roll_rows(unpool(coarse, size), self.center_bin + size // 2)
        return scipy.fft.ifft(self.spectrum * response, norm="ortho", overwrite_x=True), response


def find_band(frames: Samples) -> Band:
    size = frames.shape[1]
    spectrum = scipy.fft.fft(_tame_impulses(frames), norm="ortho")
    coarse = pool_mean(np.fft.fftshift(power(spectrum), axes=1), _BINS)
    # Beside a pure tone, the running sum of the smoothing can round to below zero.
    coarse = np.maximum(0.25 * coarse + 0.75 * smooth(coarse, 3), 0)
    untilt = _untilt(coarse)
    coarse *= untilt
    spectrum *= np.fft.ifftshift(unpool(np.sqrt(untilt), size), axes=1)
    scatter = (0.375 * _BINS / size) ** 0.5
    floor = np.sort(coarse)[:, :_QUIET_BINS].mean(axis=1, keepdims=True) * (1 + 0.6 * scatter)
    floor = np.maximum(floor, 1e-4 * coarse.max(axis=1, keepdims=True))
    excess = np.maximum(coarse / floor - 1 - scatter, 1e-4)
    share = excess / (1 + excess)

    smoothed, most = smooth(share, 3), share.max(axis=1, keepdims=True)
    weight = np.minimum(share, 1.5 * _EDGE_SHARE * most) ** 2
    center_cycles = np.sum(weight * _CYCLES, axis=1)
    center_bin = np.round(center_cycles / weight.sum(axis=1) * size).astype(np.int64)
    return Band(
        center_bin=center_bin,
        spectrum=roll_rows(spectrum, center_bin) * floor**-0.5,
        share=smoothed,
        response=np.sqrt((smoothed + 0.01 * most) / (1 + excess)),
        width_cycles=share.sum(axis=1) ** 2 / np.sum(share**2, axis=1) / _BINS,
        snr=excess.mean(axis=1),
    )


def _untilt(coarse: Singles) -> Singles:
    """Return the gains that level a sloping noise floor: those that most raise the quiet bins."""
    levels = np.log(coarse + np.float32(1e-20))[:, None] + _TILTS
    quiet = np.sort(levels)[..., :_QUIET_BINS].mean(axis=2)
    return np.asarray(np.exp(_TILTS[quiet.argmax(axis=1)]))


def _tame_impulses(frames: Samples) -> Samples:
    """Hold down loud samples, but only in impulsive frames: it biases the kurtosis."""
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
