"""The detector's view, which keeps what lasts through a frame and so rejects whistles."""

import numpy as np

from uwasim.core import Samples, Singles
from uwasim_ssl.features.band import find_band
from uwasim_ssl.features.blind import peak_row, short_spectra
from uwasim_ssl.features.cyclostationary import PROFILE_BINS, find_cycles
from uwasim_ssl.features.spectra import pool_max, smooth
from uwasim_ssl.features.tones import find_lines

SPECTRA = 5
LEVEL_SPECTRA = 2  # These come first.
_PARTS = 4


def detection_view(frames: Samples) -> Singles:
    """Return (frame, SPECTRA, PROFILE_BINS), with the rate's spectrum where `blind_view` has it."""
    band = find_band(frames)
    short, cycles = short_spectra(band), find_cycles(band)
    parts = np.array_split(short, min(_PARTS, short.shape[1]), axis=1)
    means = np.stack([np.log(part.mean(axis=1)) for part in parts])
    geometric_means = np.stack([np.log(part).mean(axis=1) for part in parts])
    peaks = (
        pool_max(find_lines(band).steady, PROFILE_BINS),
        cycles.square_profile,
        cycles.rate_profile,
    )
    rows = [_least_excess(means), _least_excess(geometric_means), *map(peak_row, peaks)]
    return np.stack(rows, axis=1, dtype=np.float32)


def _least_excess(levels: Singles) -> Singles:
    """Return the least that any part stands above its own floor, from (part, frame, bin)."""
    floor = np.quantile(smooth(levels, 9), 0.25, axis=2, keepdims=True)
    return np.asarray(2 * np.maximum(np.min(levels - floor, axis=0), -0.6))
