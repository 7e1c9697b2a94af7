"""A signal between its samples, as a polynomial around each one (Farrow's structure)."""

import math
from functools import cache

import numpy as np

from uwasim.core.arrays import Samples, Singles
from uwasim.core.jit import inline
from uwasim.core.lanes import WIDTH, Lanes, load, splat, store

POWERS = 7
HALF_TAPS = 16
EXACT_BAND = 0.405  # Cycles a sample on each side of the carrier.


def interpolator_for(max_doppler: float) -> Singles:
    """Return filters, shape (HALF_TAPS + 1, POWERS), whose outputs are polynomial coefficients.

    A block of samples shares one set of polynomials, so Doppler takes its ends past half a sample.
    """
    return _design(max(math.ceil(100 * (0.5 + max_doppler * WIDTH / 2)), 56) / 100)


@cache
def _design(reach_samples: float) -> Singles:
    """Fit exp(i w mu) by least squares: first as a polynomial in mu, then each power over w."""
    omega = np.linspace(0, 2 * np.pi * EXACT_BAND, 8 * HALF_TAPS)
    mu = reach_samples * np.cos(np.pi * (np.arange(4 * POWERS) + 0.5) / (4 * POWERS))
    ideal = np.exp(1j * np.outer(mu, omega))
    responses = np.linalg.lstsq(np.vander(mu, POWERS, increasing=True), ideal)[0]
    angle = np.outer(omega, np.arange(HALF_TAPS + 1))
    taps = np.empty((HALF_TAPS + 1, POWERS), np.float32)
    taps[:, 0::2] = np.linalg.lstsq(2 * np.cos(angle), responses[0::2].real.T)[0]
    taps[:, 1::2] = np.linalg.lstsq(2 * np.sin(angle), responses[1::2].imag.T)[0]
    return taps


@inline
def fill_polynomials(
    signal: Samples, first: int, count: int, taps: Singles, padded: Singles, table: Singles
) -> None:
    """Tabulate the polynomials around `count` samples from `first`; the signal is zero outside.

    `table` has 2 * POWERS rows: the real part's coefficients, then the imaginary part's.
    `padded` is scratch with two rows. Both have room for `count` and 2 * HALF_TAPS + WIDTH more.
    """
    origin = first - HALF_TAPS
    total = count + 2 * HALF_TAPS + WIDTH
    begin = min(max(-origin, 0), total)
    end = max(min(signal.size - origin, total), begin)
    for part in range(2):
        for n in range(begin):
            padded[part, n] = 0
        for n in range(end, total):
            padded[part, n] = 0
    inside, real, imag = signal[origin + begin :], padded[0, begin:], padded[1, begin:]
    for n in range(end - begin):
        real[n], imag[n] = inside[n].real, inside[n].imag

    stride = table.shape[1]
    for part in range(2):
        for n in range(0, count, WIDTH):
            center = part * padded.shape[1] + n + HALF_TAPS
            c0 = c1 = c2 = c3 = c4 = c5 = c6 = splat(0.0)
            for lag in range(HALF_TAPS + 1):
                later, earlier = load(padded, center + lag), load(padded, center - lag)
                even, odd = later + earlier, later - earlier
                c0 += even * taps[lag, 0]
                c1 += odd * taps[lag, 1]
                c2 += even * taps[lag, 2]
                c3 += odd * taps[lag, 3]
                c4 += even * taps[lag, 4]
                c5 += odd * taps[lag, 5]
                c6 += even * taps[lag, 6]
            at = part * POWERS * stride + n
            store(table, at, c0)
            store(table, at + stride, c1)
            store(table, at + 2 * stride, c2)
            store(table, at + 3 * stride, c3)
            store(table, at + 4 * stride, c4)
            store(table, at + 5 * stride, c5)
            store(table, at + 6 * stride, c6)


@inline
def evaluate(table: Singles, index: int, mu: Lanes) -> tuple[Lanes, Lanes]:
    """Return the signal's real and imaginary parts `mu` past each of a block of table entries."""
    stride = table.shape[1]
    real = load(table, index + (POWERS - 1) * stride)
    imag = load(table, index + (2 * POWERS - 1) * stride)
    for power in range(POWERS - 2, -1, -1):
        real = real * mu + load(table, index + power * stride)
        imag = imag * mu + load(table, index + (POWERS + power) * stride)
    return real, imag
