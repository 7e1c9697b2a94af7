"""A view for signals of any kind and length: two spectrograms, and the lines of many products.

A frame may be zero before and after what it holds. Its signal should lie in the middle three
quarters of the band.
"""

from functools import cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from uwasim.core import Floats, Integers, Samples, Singles
from uwasim_ssl.features.spectra import evidence, pool_max, pool_mean, power, smooth, unpool

BINS = 128
BY_FREQUENCY, BY_OTHERS = 9, 6  # Profiles; the others are by rate, lag and time.
WHOLE_SHAPE, CLOSE_SHAPE = (64, 48), (48, 24)  # Spectrograms, as (time, frequency).
MEASUREMENTS = 24

_CYCLES = np.abs((np.arange(BINS) + 0.5) / BINS - 0.5)
_PASSED = np.clip((0.45 - _CYCLES) / 0.15, 0, 1).astype(np.float32)
_BLOCK = 64
_SNAP_LEVEL = 5  # Times the median power: Gaussian noise passes it in one sample of 32.
_RATE_LAGS, _SQUARE_LAGS = 8, 4
_TINY = np.float32(1e-12)


def survey_view(frames: Samples) -> Singles:
    """Return a row for each frame: its spectrograms, its profiles and its measurements."""
    raw, counts = _from_start(frames)
    tamed = _tamed(raw, counts)
    spectrum = scipy.fft.fft(tamed)
    density = np.fft.fftshift(power(spectrum), axes=1)
    level = pool_mean(density, BINS) + _TINY
    usual = np.quantile(level[:, _CYCLES < 0.2], 0.7, axis=1, keepdims=True)
    spectrum *= _response(level / usual, raw.shape[1])
    signal = _unit(scipy.fft.ifft(spectrum), counts)
    instant = power(signal)
    # A cube-root compression keeps the loudest samples from hiding the lines of high powers.
    squared = signal * signal / np.cbrt(instant + _TINY)

    short = _spectrogram(tamed, BINS, BINS // 2)
    live = (np.arange(short.shape[1]) * BINS // 2 < counts[:, None])[..., None]
    mean = short.sum(axis=1) / live.sum(axis=1) + _TINY
    typical = (np.log(short / mean[:, None] + 1e-3) * live).sum(axis=1) / live.sum(axis=1)
    spread = np.square(short / mean[:, None]).sum(axis=1) / live.sum(axis=1)

    lines = [
        _lines(density, 1),
        *(_lines(np.fft.fftshift(p, axes=1), t) for p, t in _square_spectra(signal)),
        _segment_lines(squared, counts, 8),
        _segment_lines(squared * squared, counts, 1),
        _segment_lines(squared * squared, counts, 4),
    ]
    rates = [_lines(p, terms, warp=2) for p, terms in _rate_spectra(signal)]
    lags, repeats = _repeats(signal, counts)
    peaks = [np.log1p(np.maximum(row - 3, 0) / 3) for row in [*lines, *rates, lags]]
    envelopes = [_levels(pool_mean(values, BINS), floor=0.02) for values in (instant, power(raw))]
    by_frequency = [
        _levels(level / usual, floor=1e-3),
        2 * (typical + 0.57),
        np.log(spread / 2 + 0.1),
    ]
    measurements = [
        np.log(counts / raw.shape[1]),
        *(np.log(np.square(p).sum(axis=1) / counts) for p in (instant, power(raw), power(tamed))),
        np.log((instant * instant * instant).sum(axis=1) / counts),
        np.sqrt(instant).sum(axis=1) / counts,
        *(row.max(axis=1) for row in peaks),
        *repeats,
    ]
    parts = [
        _picture(_spectrogram(raw, 64, 32, most=2 * WHOLE_SHAPE[0]), WHOLE_SHAPE),
        _picture(_spectrogram(_loudest(raw, instant), 32, 8), CLOSE_SHAPE),
        *by_frequency,
        *peaks,
        *envelopes,
        np.column_stack(measurements),
    ]
    return np.concatenate([part.reshape(len(frames), -1) for part in parts], 1, dtype=np.float32)


def _from_start(frames: Samples) -> tuple[Samples, Integers]:
    """Move what each frame holds to its start, at unit power. Also return how long that is."""
    live = frames != 0
    firsts, stops = live.argmax(axis=1), frames.shape[1] - live[:, ::-1].argmax(axis=1)
    moved = np.zeros((len(frames), -(-frames.shape[1] // 512) * 512), np.complex64)
    for row, (first, stop) in enumerate(zip(firsts, stops, strict=True)):
        moved[row, : stop - first] = frames[row, first:stop]
    return _unit(moved, stops - firsts), stops - firsts


def _unit(frames: Samples, counts: Integers) -> Samples:
    parts = frames.view(np.float32)
    parts *= np.sqrt(counts / (np.vecdot(parts, parts) + _TINY)).astype(np.float32)[:, None]
    return frames


def _tamed(frames: Samples, counts: Integers) -> Samples:
    """Hold down samples far louder than those around them."""
    instant = power(frames).reshape(len(frames), -1, _BLOCK)
    medians = np.sort(instant[..., ::2])[..., _BLOCK // 4]
    around = np.pad(medians, [(0, 0), (1, 1)], "edge")
    medians = np.maximum(medians, np.maximum(around[:, :-2], around[:, 2:]))
    limit = _SNAP_LEVEL * np.where(medians > 0, medians, 1)[..., None]
    return _unit(frames * (limit / np.maximum(instant, limit)).reshape(frames.shape), counts)


def _response(level: Singles, size: int) -> Singles:
    """Return a filter that whitens a strong signal and is matched to a weak one."""
    level = smooth(level, 7) + np.float32(1e-6)
    floor = np.clip(np.quantile(level[:, _PASSED > 0], 0.2, axis=1, keepdims=True), 0.01, 0.7)
    share = np.clip(1 - floor / level, 0.03, 1)
    gain = _PASSED * np.sqrt(share / np.maximum(level, floor))
    return np.fft.ifftshift(unpool(gain, size), axes=1)


@cache
def _window(size: int) -> Singles:
    window = np.hanning(size + 2)[1:-1]
    return np.asarray(window / np.linalg.norm(window), np.float32)


def _spectrogram(frames: Samples, size: int, hop: int, most: int | None = None) -> Singles:
    padded = np.pad(frames[:, : most and most * hop], [(0, 0), (0, size - hop)])
    windows = sliding_window_view(padded, size, axis=1)[:, ::hop] * _window(size)
    return np.fft.fftshift(power(scipy.fft.fft(windows, overwrite_x=True)), axes=2)


def _picture(short: Singles, shape: tuple[int, int]) -> Singles:
    edge = (short.shape[2] - shape[1]) // 2
    short = short[..., edge:-edge]
    if short.shape[1] > shape[0]:
        short = (short[:, ::2] + short[:, 1::2]) / 2
    short = np.pad(short, [(0, 0), (0, shape[0] - short.shape[1]), (0, 0)])
    # The mean of roots is a level that a few clicks hardly raise.
    roots = np.sqrt(short)
    scale = roots.sum(axis=(1, 2)) / np.maximum(np.count_nonzero(roots, axis=(1, 2)), 1)
    return np.asarray(np.log1p(short / (np.square(scale) + _TINY)[:, None, None]))


def _loudest(frames: Samples, instant: Singles) -> Samples:
    count = 8 * CLOSE_SHAPE[0]
    middles = _BLOCK * smooth(pool_mean(instant, instant.shape[1] // _BLOCK), 3).argmax(axis=1)
    firsts = np.clip(middles + (_BLOCK - count) // 2, 0, frames.shape[1] - count)
    return np.stack([row[first : first + count] for row, first in zip(frames, firsts, strict=True)])


def _levels(values: Singles, *, floor: float) -> Singles:
    return np.asarray(np.log(np.clip(values, floor, 1 / floor)))


@cache
def _warped_edges(size: int, warp: int) -> Integers:
    steps = np.arange(BINS)
    return np.asarray(steps + (size - BINS) * (steps / BINS) ** warp, np.int64)


def _lines(spectra: Singles, terms: int, warp: int = 1) -> Singles:
    """Return the evidence for a line in each of `BINS` parts of spectra that are sums of terms."""
    roots = smooth(pool_mean(np.sqrt(spectra), BINS // 2), 3)
    under = np.square(roots) * np.float32(1 + 0.273 / terms)
    under += 1e-3 * under.mean(axis=1, keepdims=True) + _TINY
    edges = _warped_edges(spectra.shape[1], warp)
    ratio = (
        np.maximum.reduceat(spectra, edges, axis=1)
        / under[:, edges * (BINS // 2) // spectra.shape[1]]
    )
    return evidence(np.asarray(ratio, np.float32), terms)


def _products(signal: Samples, other: Samples, lags: int) -> Singles:
    """Return the spectra of a signal times another at each lag, as (lag, frame, bin)."""
    products = np.zeros((lags, *signal.shape), np.complex64)
    for lag in range(lags):
        np.multiply(signal[:, lag:], other[:, : other.shape[1] - lag], out=products[lag, :, lag:])
    return power(scipy.fft.fft(products, overwrite_x=True))


def _square_spectra(signal: Samples) -> list[tuple[Singles, int]]:
    spectra = _products(signal, signal, _SQUARE_LAGS)
    return [(spectra[0], 1), (spectra.sum(axis=0), _SQUARE_LAGS - 1)]


def _rate_spectra(signal: Samples) -> list[tuple[Singles, int]]:
    """Shaped pulses show their rate at lag zero, tones at short lags, and echoes at long ones."""
    spectra, half = _products(signal, signal.conj(), _RATE_LAGS), signal.shape[1] // 2
    folded = spectra[..., 2:half] + spectra[..., :half:-1][..., 1:]
    return [(folded[0], 1), (folded[1:3].sum(axis=0), 3), (folded.sum(axis=0), _RATE_LAGS)]


def _segment_lines(values: Samples, counts: Integers, parts: int) -> Singles:
    """Return the mean evidence of lines in parts of a frame, too short for them to drift."""
    size = values.shape[1] // parts
    spectra = np.fft.fftshift(power(scipy.fft.fft(values.reshape(-1, size))), axes=1)
    under = np.square(np.sqrt(spectra).mean(axis=1, keepdims=True)) * 1.273 + _TINY
    ratios = pool_max(spectra / under, min(BINS, size)).reshape(len(values), parts, -1)
    live = np.clip(counts[:, None] / size - np.arange(parts), 0, 1).astype(np.float32)[..., None]
    mean = (ratios * live).sum(axis=1) / live.sum(axis=1)
    return np.asarray(np.repeat(mean, BINS // mean.shape[1], axis=1) * np.sqrt(parts) / 2)


def _repeats(signal: Samples, counts: Integers) -> tuple[Singles, list[Floats]]:
    """Return the evidence of repetition by lag, and how its two best lags come and go in time.

    An echo repeats all the while. A cyclic prefix does so once in a little more than its lag.
    """
    size, rows = signal.shape[1], np.arange(len(signal))
    lagged = power(scipy.fft.ifft(power(scipy.fft.fft(signal, 2 * size)))[:, 12 : size // 2])
    lags = 12 + np.arange(lagged.shape[1])
    lagged /= np.maximum(counts[:, None] - lags, 32).astype(np.float32)
    spare = np.sqrt(lagged).sum(axis=1) / np.clip(counts - 12, 1, lagged.shape[1])
    lagged /= (1.273 * np.square(spare) + _TINY).astype(np.float32)[:, None]
    profile = np.maximum.reduceat(lagged, _warped_edges(lagged.shape[1], 2), axis=1)
    measurements: list[Floats] = []
    for _ in range(2):
        best = lagged.argmax(axis=1)
        lag, height = lags[best], lagged[rows, best]
        products = np.zeros_like(signal)
        for row, late in enumerate(lag):
            products[row, late:] = signal[row, late:] * signal[row, :-late].conj()
        spectra = power(scipy.fft.fft(products, overwrite_x=True))
        turns = np.arange(1, size // 8) * (lag[:, None] / size)
        folded = spectra[:, 1 : size // 8] + spectra[:, : -(size // 8) : -1]
        once = (folded * ((turns > 0.6) & (turns < 1))).max(axis=1)
        measurements += [
            np.log1p(height),
            np.log(lag),
            np.log1p(once / (np.median(folded[:, ::4], axis=1) + _TINY)),
            np.log(once / (spectra[:, 0] + _TINY) + 0.01).clip(max=3),
        ]
        lagged *= np.abs(lags - lag[:, None]) > 3
    return profile, measurements
