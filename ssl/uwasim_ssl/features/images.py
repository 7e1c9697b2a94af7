"""Constellation and spectrogram images, which are the inputs of the baseline networks."""

import numpy as np
import scipy.fft
from scipy.ndimage import gaussian_filter

from uwasim.core import Samples, Singles
from uwasim_ssl.features.band import Band, find_band
from uwasim_ssl.features.carrier import power_spectra
from uwasim_ssl.features.cyclostationary import find_cycles
from uwasim_ssl.features.equaliser import Equaliser
from uwasim_ssl.features.spectra import pool_mean, power

SIDE = 64
_CONSTELLATION_RADIUS = 2.5
_BLURS_PIXELS = (0.5, 1.5, 4)


def density_view(frames: Samples) -> Singles:
    """Return how often the equalised symbols fall in each cell, as (frame, 1, SIDE, SIDE)."""
    band = find_band(frames)
    equaliser = Equaliser(band, find_cycles(band).rate_cycles)
    symbols = equaliser.equalise(1).symbols[:, 0]
    spectra = power_spectra(symbols)
    images = np.empty((len(frames), 1, SIDE, SIDE), np.float32)
    for row, count in enumerate(equaliser.symbols):
        second, fourth = (spectrum[row] for spectrum in spectra)
        order = 2 if second.max() > fourth.max() else 4
        points = _stop_rotation(symbols[row, :count], order)
        limits = [(-_CONSTELLATION_RADIUS, _CONSTELLATION_RADIUS)] * 2
        counts = np.histogram2d(points.imag, points.real, SIDE, limits)[0]
        images[row] = counts / max(counts.max(), 1)
    return images


def three_channel_view(frames: Samples) -> Singles:
    """Return the constellation blurred over three distances, as (frame, 3, SIDE, SIDE)."""
    density = density_view(frames)
    images = np.concatenate(
        [gaussian_filter(density, blur, axes=(2, 3)) for blur in _BLURS_PIXELS], axis=1
    )
    return np.asarray(images / (images.max(axis=(2, 3), keepdims=True) + 1e-9))


def grey_view(frames: Samples) -> Singles:
    """Return a spectrogram centred on the band, as (frame, 1, SIDE, SIDE)."""
    return _spectrogram(find_band(frames))[:, None]


def domains_view(frames: Samples) -> Singles:
    """Return I, Q, the spectrum and the flattened spectrogram, as (frame, 4, SIDE**2)."""
    band = find_band(frames)
    start = band.filtered()[:, np.arange(SIDE**2) % frames.shape[1]]
    start /= np.sqrt(power(start).mean(axis=1, keepdims=True) + 1e-20)
    spectrum = np.log1p(pool_mean(power(np.fft.fftshift(band.spectrum, axes=1)), SIDE**2))
    rows = start.real, start.imag, spectrum, _spectrogram(band).reshape(len(frames), -1)
    return np.stack(rows, axis=1, dtype=np.float32)


def _stop_rotation(symbols: Samples, order: int) -> Samples:
    """Take out the frequency and phase of the strongest line in a power of the symbols."""
    spectrum = scipy.fft.fft(symbols**order, scipy.fft.next_fast_len(16 * symbols.size))
    peak = power(spectrum).argmax()
    angle = 2 * np.pi * peak / spectrum.size * np.arange(symbols.size) + np.angle(spectrum[peak])
    return np.asarray(symbols * np.exp(-1j * angle / order))


def _spectrogram(band: Band) -> Singles:
    frames, size = band.spectrum.shape
    centred = band.levelled()[:, : size // SIDE * SIDE]
    window = np.hanning(SIDE).astype(np.float32)
    short = power(scipy.fft.fft(centred.reshape(frames, -1, SIDE) * window)) / np.sum(window**2)
    return np.log1p(pool_mean(np.fft.fftshift(short, axes=2).transpose(0, 2, 1), SIDE))
