"""The default classifier's view: six spectra of a frame, and measurements of it."""

import numpy as np
import scipy.fft

from uwasim.core import Samples, Singles
from uwasim_ssl.features.band import Band, find_band
from uwasim_ssl.features.carrier import best_track, likelihood_of_line, power_spectra
from uwasim_ssl.features.cyclostationary import PROFILE_BINS, Cycles, find_cycles
from uwasim_ssl.features.equaliser import Equaliser
from uwasim_ssl.features.spectra import pool_max, pool_mean, power
from uwasim_ssl.features.tones import Lines, describe_tones, find_lines

SPECTRA = 6
RATE_SPECTRUM = 4  # The one whose axis is not frequency.
MEASUREMENTS = 90
_PARTS = (1, 4, 8)  # A still channel is best equalised whole, and a changing one in parts.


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
    # Whistles and clicks count for little in a geometric mean over time.
    typical = np.exp(np.log(short_spectra(band)).mean(axis=1))
    typical /= np.quantile(typical, 0.2, axis=1, keepdims=True)
    # Clamping at the noise floor keeps a network from fitting its ripples.
    rows = [
        2 * np.log(np.maximum(level, 0.7))
        for level in (pool_mean(lines.level, PROFILE_BINS), typical)
    ]
    rows += [peak_row(pool_max(values, PROFILE_BINS)) for values in (lines.steady, lines.smeared)]
    rows += [peak_row(cycles.rate_profile), peak_row(cycles.square_profile)]
    return np.stack(rows, axis=1, dtype=np.float32)


def peak_row(evidence: Singles) -> Singles:
    """Compress evidence for a network, with most of what chance gives at zero."""
    return np.asarray(np.log(np.maximum(evidence / 4, 1)))


def short_spectra(band: Band) -> Singles:
    """Return the power in centred bins, as (frame, time, PROFILE_BINS)."""
    frames, size = band.spectrum.shape
    blocks = band.levelled()[:, : size // PROFILE_BINS * PROFILE_BINS].reshape(
        frames, -1, PROFILE_BINS
    )
    short = power(scipy.fft.fft(blocks * np.hanning(PROFILE_BINS).astype(np.float32)))
    return np.fft.fftshift(short, axes=2) + np.float32(1e-20)
