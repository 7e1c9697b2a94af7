"""Statistics of each block of a frame that need no knowledge of its waveform."""

import numpy as np
import scipy.fft

from uwasim.core import Samples, Singles
from uwasim_ssl.features.band import find_band
from uwasim_ssl.features.emitters.fingerprint import BLOCKS
from uwasim_ssl.features.spectra import power

_BINS = 32
_LAGS = (1, 2, 4, 8)
_TONES = np.linspace(-1, 1, 8, dtype=np.float32)  # In half widths of the band.
_SEARCHED_CYCLES = 0.02  # On each side of the band's centre, for the carrier.
COLUMNS = _BINS + 3 + 3 * len(_LAGS) + _TONES.size + 4


def statistics_view(frames: Samples) -> Singles:
    """Return (frame, block, column): the spectrum, then what the envelope does and moves with."""
    band = find_band(frames)
    size = frames.shape[1] // (2 * BLOCKS) * 2 * BLOCKS
    turn = np.outer(band.center_bin, np.arange(size)) % frames.shape[1] / frames.shape[1]
    angle = (-2 * np.pi * turn).astype(np.float32)
    centred = frames[:, :size] * (np.cos(angle) + 1j * np.sin(angle))

    def means(values: Singles | Samples) -> Singles:
        return np.asarray(values.reshape(len(frames), BLOCKS, -1).mean(axis=2))

    # Fading is the channel's doing, so each block is brought to unit power.
    level = np.repeat(means(power(centred)) + np.float32(1e-12), size // BLOCKS, axis=1)
    centred /= np.sqrt(level)
    swell = power(centred) - 1
    frequency = np.angle(np.roll(centred, -1, axis=1) * np.roll(centred, 1, axis=1).conj())
    frequency /= (2 * np.pi * band.width_cycles[:, None]).astype(np.float32)

    columns = [means(swell**2), means(swell**2 * swell), means(np.abs(swell))]
    for lag in _LAGS:
        columns.append(means(swell * np.roll(swell, lag, axis=1)))
        columns += [means(swell * np.roll(frequency, way * lag, axis=1)) for way in (-1, 1)]
    for tone in _TONES:
        near = np.maximum(1 - np.abs(frequency - tone) / (_TONES[1] - _TONES[0]), 0)
        columns.append(means(swell * near) / (means(near) + np.float32(0.01)))
    for beat in _beats(centred, swell):
        columns += [means(beat.real), means(beat.imag)]
    return np.concatenate([_spectra(centred), np.stack(columns, axis=2)], axis=2, dtype=np.float32)


def _spectra(centred: Samples) -> Singles:
    blocks = centred.reshape(len(centred), BLOCKS, -1)
    pieces = np.lib.stride_tricks.sliding_window_view(blocks, _BINS, axis=2)[:, :, :: _BINS // 2]
    spectra = power(scipy.fft.fft(pieces * np.hanning(_BINS + 2)[1:-1].astype(np.float32)))
    return np.asarray(np.log(spectra.mean(axis=2) + np.float32(1e-6)))


def _beats(centred: Samples, swell: Singles) -> tuple[Samples, Samples]:
    """Return products whose means are the leakage and the image, if the envelope should be flat.

    Both beat with the signal, so the envelope times the signal has a line at the carrier, and times
    its square one at twice that. The carrier is taken from the lines, and the phase from the first.
    """
    size = centred.shape[1]
    first = swell * centred
    second = first * centred
    bins = np.arange(-int(4 * size * _SEARCHED_CYCLES), int(4 * size * _SEARCHED_CYCLES) + 1)
    lines = np.asarray(scipy.fft.fft(first, 4 * size)[:, bins], np.complex64)
    doubled = np.asarray(scipy.fft.fft(second, 2 * size)[:, bins], np.complex64)
    best = (power(lines) + power(doubled)).argmax(axis=1)
    start = np.angle(lines[np.arange(len(best)), best])[:, None]
    angle = (np.outer(bins[best], np.arange(size)) * (-np.pi / (2 * size)) - start).astype(
        np.float32
    )
    carrier = np.cos(angle) + 1j * np.sin(angle)
    return first * carrier, second * carrier**2
