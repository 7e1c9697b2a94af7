"""The default views: six spectra of a frame, and for classifiers some measurements of it too."""

import numpy as np
import scipy.fft

from uwasim.arrays import Samples, Singles
from uwasim_ssl.frontend.band import Band, find_band
from uwasim_ssl.frontend.carrier import best_track, likelihood_of_line, power_spectra
from uwasim_ssl.frontend.cycles import PROFILE_BINS, Cycles, find_cycles
from uwasim_ssl.frontend.equaliser import Equaliser
from uwasim_ssl.frontend.spectra import pool_max, pool_mean, power
from uwasim_ssl.frontend.tones import Lines, describe_tones, find_lines

SPECTRA = 6
LEVEL_SPECTRA = 2  # These come first.
RATE_SPECTRUM = 4  # The one whose axis is not frequency.
MEASUREMENTS = 90
_PARTS = (1, 4, 8)  # A still channel is best equalised whole, and a changing one in parts.


def spectra_view(frames: Samples) -> Singles:
    """Return (frame, SPECTRA, PROFILE_BINS)."""
    band = find_band(frames)
    return _spectra(band, find_lines(band), find_cycles(band))


def blind_view(frames: Samples) -> Singles:
    """Return a row for each frame: its spectra end to end, then its measurements."""
    band = find_band(frames)
    lines, cycles = find_lines(band), find_cycles(band)
    summary = [
        np.log(band.snr + 1e-3),
        np.log(band.width_cycles),
        *cycles.summary,
        *describe_tones(lines, band),
    ]
    equaliser = Equaliser(band, cycles.rate_cycles)
    summary.append(np.log(equaliser.symbols))
    for parts in _PARTS:
        symbols, flatness, quality = equaliser.equalise(parts)
        spectra = power_spectra(symbols)
        second, fourth = map(best_track, spectra)
        if parts == 1:
            summary.append(likelihood_of_line(spectra[1][:, 0]))
        summary += [flatness.mean(axis=1), quality.mean(axis=1), np.log1p(second), np.log1p(fourth)]
        summary.append(np.minimum(fourth, 25))  # The close calls, which the logarithm squeezes.
    flat = _spectra(band, lines, cycles).reshape(len(frames), -1)
    return np.concatenate([flat, np.column_stack(summary)], axis=1, dtype=np.float32)


def _spectra(band: Band, lines: Lines, cycles: Cycles) -> Singles:
    levels = pool_mean(lines.level, PROFILE_BINS), _lasting_level(band)
    peaks = (
        pool_max(values, PROFILE_BINS)
        for values in (lines.steady, lines.smeared, cycles.rate_profile, cycles.square_profile)
    )
    # Clamping at the noise floor keeps a network from fitting its ripples.
    rows = [
        *(2 * np.log(np.maximum(level, 0.7)) for level in levels),
        *(np.log(np.maximum(peak / 4, 1)) for peak in peaks),
    ]
    return np.stack(rows, axis=1, dtype=np.float32)


def _lasting_level(band: Band) -> Singles:
    """Return a geometric mean over time, in which whistles and clicks count for little."""
    frames, size = band.spectrum.shape
    blocks = band.levelled()[:, : size // PROFILE_BINS * PROFILE_BINS].reshape(
        frames, -1, PROFILE_BINS
    )
    short = power(scipy.fft.fft(blocks * np.hanning(PROFILE_BINS).astype(np.float32)))
    level = np.exp(np.log(short + np.float32(1e-20)).mean(axis=1))
    level /= np.quantile(level, 0.2, axis=1, keepdims=True)
    return np.asarray(np.fft.fftshift(level, axes=1))
