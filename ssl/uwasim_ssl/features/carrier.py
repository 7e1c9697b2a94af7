"""Spectral lines in powers of equalised symbols, such as BPSK squared or QPSK to the fourth."""

import numpy as np
import scipy.fft

from uwasim.core import Integers, Samples, Singles, kernel
from uwasim_ssl.features.spectra import evidence, power

_MAX_DRIFT = 0.02  # Of the symbol rate, over a frame.
_DRIFTS = 49
_SOFTENING = 1.5  # Large symbols are mostly noise, so they weigh less than in a plain power.


def power_spectra(symbols: Samples) -> tuple[Singles, Singles]:
    """Return the spectra of the second and fourth powers, with noise at a level of one."""
    square = symbols * symbols * (1 + _SOFTENING * power(symbols)) ** -0.5
    spectra = [power(scipy.fft.fft(values)) for values in (square, square * square)]
    second, fourth = (values / (values.mean(axis=-1, keepdims=True) + 1e-20) for values in spectra)
    return second, fourth


def likelihood_of_line(spectra: Singles) -> Singles:
    """Return a log likelihood ratio for a line too weak to be the highest bin of its row."""
    return np.asarray(np.log(np.mean(np.exp(0.7 * np.minimum(spectra, 20)), axis=1)))


def best_track(spectra: Singles) -> Singles:
    """Return the evidence for the strongest line that drifts evenly through (frame, part, bin)."""
    frames, parts, bins = spectra.shape
    if parts == 1:
        return evidence(spectra.max(axis=(1, 2)), 1)
    reach = int(_MAX_DRIFT * bins / 2) + 2
    wrapped = np.pad(spectra, [(0, 0), (0, 0), (reach + 1, reach + 1)], mode="wrap")
    # A line also wanders within a part, and between parts as paths fade.
    wide = np.asarray((wrapped[..., :-2] + wrapped[..., 1:-1] + wrapped[..., 2:]) / 3, np.float32)
    offsets = np.outer(np.linspace(-1, 1, _DRIFTS), np.linspace(-1, 1, parts)) * (reach - 1)
    starts = np.unique(reach + np.round(offsets).astype(np.int64), axis=0)
    best = np.zeros((frames, bins), np.float32)
    _sum_tracks(wide, np.ascontiguousarray(starts), np.empty(bins, np.float32), best)
    return evidence(best.max(axis=1) / parts, parts)


@kernel
def _sum_tracks(spectra: Singles, starts: Integers, total: Singles, best: Singles) -> None:
    for frame in range(spectra.shape[0]):
        for track in range(starts.shape[0]):
            for n in range(total.size):
                total[n] = 0
            for part in range(spectra.shape[1]):
                shifted = spectra[frame, part, starts[track, part] :]
                for n in range(total.size):
                    total[n] += shifted[n]
            highest = best[frame]
            for n in range(total.size):
                highest[n] = total[n] if total[n] > highest[n] else highest[n]
