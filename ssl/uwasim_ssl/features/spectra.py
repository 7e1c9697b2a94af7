"""Arithmetic on rows of spectra."""

from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d

from uwasim.core import Integers, Samples, Singles, kernel


@kernel
def _square_parts(parts: Singles, out: Singles) -> None:
    for n in range(out.size):
        out[n] = parts[2 * n] * parts[2 * n] + parts[2 * n + 1] * parts[2 * n + 1]


def power(values: Samples) -> Singles:
    if values.dtype != np.complex64 or not values.flags.c_contiguous:
        return np.square(values.real) + np.square(values.imag)
    out = np.empty(values.shape, np.float32)
    _square_parts(values.ravel().view(np.float32), out.ravel())
    return out


def line_power(spectrum: Samples) -> Singles:
    """Return the power in each bin or halfway to the next, so a line between two is not lost."""
    best = power(spectrum)
    between = power(spectrum[..., 1:] - spectrum[..., :-1])
    np.maximum(best[..., :-1], between / 2, out=best[..., :-1])
    return best


def _edges(size: int, bins: int) -> Integers:
    return np.arange(bins) * size // bins


def pool_max(values: Singles, bins: int) -> Singles:
    return np.maximum.reduceat(values, _edges(values.shape[-1], bins), axis=-1)


def pool_mean(values: Singles, bins: int) -> Singles:
    edges = _edges(values.shape[-1], bins)
    widths = np.maximum(np.diff(edges, append=values.shape[-1]), 1).astype(np.float32)
    return np.asarray(np.add.reduceat(values, edges, axis=-1) / widths)


def smooth(values: Singles, width: int) -> Singles:
    return np.asarray(uniform_filter1d(values, width, axis=-1, mode="nearest"))


def unpool(coarse: Singles, size: int) -> Singles:
    """Undo pooling, by linear interpolation over eight steps a bin."""
    steps = min(8, size // coarse.shape[-1])
    fine = np.repeat(coarse, steps, axis=-1)
    fine = smooth(fine, steps | 1)
    return np.repeat(fine, np.diff(_edges(size, fine.shape[-1]), append=size), axis=-1)


def background(spectrum_power: Singles) -> Singles:
    """Return the level under the lines: a local geometric mean, which they hardly raise."""
    size = spectrum_power.shape[-1]
    logarithm = pool_mean(np.log(spectrum_power + np.float32(1e-20)), min(size // 32, 128))
    return unpool(np.exp(smooth(logarithm, 3)), size)


def evidence(ratio: Singles, terms: float) -> Singles:
    """Return about -log of the chance that noise's mean over some bins is this far above one."""
    above = np.maximum(ratio, 1)
    return np.asarray(np.float32(terms) * (above - 1 - np.log(above)))


def roll_rows(values: Singles | Samples, shifts: Integers) -> Any:
    """Move each row's entry at its shift to the front."""
    return np.stack(
        [np.roll(row, -shift, axis=-1) for row, shift in zip(values, shifts, strict=True)]
    )
