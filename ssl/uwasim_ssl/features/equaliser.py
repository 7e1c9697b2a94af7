"""A blind equaliser that still works at a symbol SNR of 0 dB.

A constant-modulus equaliser learns every tap from fourth-order statistics, which are noisy. Here
second-order statistics give all but a phase: at two samples a symbol, each frequency and its alias
carry the same symbols, so the principal eigenvector of their 2 x 2 covariance is the channel there.
Only its phase at each frequency is left to a super-exponential iteration (Shalvi and Weinstein,
1993), which is drawn towards short channels.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.fft

from uwasim.core import WIDTH, Floats, Integers, Samples, Singles, aligned_rows
from uwasim_ssl.features import symbol_kernels as kernels
from uwasim_ssl.features.band import Band
from uwasim_ssl.features.spectra import power

_GRID = 32
_ITERATIONS = 6
_ECHO_HALF_SYMBOLS = 6  # Taps this far out are believed half.
_STARTS = np.array([-0.5, 0.5])  # Two timings, in half symbols; the flatter result is kept.

_LAGS = np.arange(-kernels.HALF_SPAN, kernels.HALF_SPAN)
_GRID_LAGS = np.fft.fftfreq(_GRID, 1 / _GRID)
_WINDOW = np.cos(np.pi / 2 * np.clip(1.5 * abs(_LAGS) / kernels.HALF_SPAN - 0.5, 0, 1)) ** 2
_TAPER = (1 / (1 + (_GRID_LAGS / _ECHO_HALF_SYMBOLS) ** 2)).astype(np.float32)


class Equalised(NamedTuple):
    """The first axes are (frame, segment)."""

    symbols: Samples  # Of unit power, then zeros up to a length that suits an FFT.
    flatness: Singles  # 2 less the kurtosis: 0 for noise and 1 for clean PSK.
    quality: Singles  # The signal's share of the output power, by second-order statistics.


class Equaliser:
    """Frames resampled to twice their symbol rates."""

    def __init__(self, band: Band, rate_cycles: Floats) -> None:
        isolated, noise_spectrum = band.isolated()
        frames, self._size = isolated.shape
        self.symbols: Integers = ((self._size - 4) * rate_cycles).astype(np.int64)
        room = int(self.symbols.max()) + 2 * kernels.MARGIN + 2 * WIDTH
        self._planes = np.zeros((frames, 4, room), np.float32)
        kernels.resample(isolated, rate_cycles, self.symbols, self._planes)
        self._scratch = aligned_rows(2, room)

        bins = noise_spectrum.shape[1]
        cycles = np.fft.fftfreq(bins) + 0.5 / bins
        angle = (np.pi * np.multiply.outer(np.outer(1 / rate_cycles, _LAGS), cycles)).astype(
            np.float32
        )
        level = noise_spectrum[:, None]
        correlation = np.mean(np.cos(angle) * level, axis=2) + 1j * np.mean(
            np.sin(angle) * level, axis=2
        )
        self._noise = np.maximum(_to_grid(correlation * _WINDOW).real, 0)

    def equalise(self, parts: int) -> Equalised:
        """Equalise each of several equal parts of every frame on its own."""
        frames = self.symbols.size
        count = np.repeat(np.maximum(self.symbols // parts, 1), parts)
        frame, part = np.divmod(np.arange(frames * parts), parts)
        segments = np.column_stack([frame, part * count, count])
        channel = _Subspace(*self._spectra(segments), self._noise[frame])

        segments = np.repeat(segments, _STARTS.size, axis=0)
        timings = np.exp(-2j * np.pi * np.outer(_STARTS, _GRID_LAGS / _GRID)).astype(np.complex64)
        taps = channel.taps(channel.amplitude * timings)
        cumulants = np.empty_like(taps)
        for _ in range(_ITERATIONS):
            flat = (-1, _LAGS.size)
            kernels.cross_cumulants(
                self._planes, segments, taps.reshape(flat), self._scratch, cumulants.reshape(flat)
            )
            taps = channel.taps(scipy.fft.fft(scipy.fft.ifft(channel.weigh(cumulants)) * _TAPER))

        length = scipy.fft.next_fast_len(self._size // (2 * parts))
        symbols = np.zeros((len(segments), length), np.complex64)
        flatness = np.empty(len(segments), np.float32)
        kernels.apply_taps(
            self._planes, segments, taps.reshape(-1, _LAGS.size), self._scratch, symbols, flatness
        )
        best = _STARTS.size * np.arange(frames * parts) + flatness.reshape(-1, _STARTS.size).argmax(
            axis=1
        )
        return Equalised(
            symbols[best].reshape(frames, parts, length),
            flatness[best].reshape(frames, parts),
            channel.quality.reshape(frames, parts),
        )

    def _spectra(self, segments: Integers) -> tuple[Singles, Samples]:
        """Return each segment's spectrum, and its covariance with the alias half a cycle away."""
        both = np.empty((len(segments), 2, _LAGS.size), np.complex64)
        kernels.autocorrelate(self._planes, segments, both)
        even, odd = both[:, 0], np.roll(both[:, 1], -1, axis=1)
        cyclic = _to_grid((even - odd) / 2 * _WINDOW)
        return _to_grid((even + odd) / 2 * _WINDOW).real, (cyclic + _alias(cyclic).conj()) / 2


class _Subspace:
    """What second-order statistics say of each segment's channel, in whitened noise."""

    def __init__(self, spectrum: Singles, cyclic: Samples, noise: Singles) -> None:
        least = 0.02 * noise.max(axis=1, keepdims=True)
        self._whiten = ((noise + least) ** -0.5)[:, None]
        own = (spectrum + least)[:, None] * self._whiten**2
        shared = cyclic[:, None] * self._whiten * _alias(self._whiten)
        half_gap = (own - _alias(own)) / 2
        radius = np.sqrt(half_gap**2 + power(shared)) + 1e-9
        self._eigenvalue = np.maximum(own - half_gap + radius, 1 + 1e-4)
        self._own_weight, self._alias_weight = 0.5 + half_gap / (2 * radius), shared / (2 * radius)
        self.amplitude = np.sqrt(self._eigenvalue - 1)
        self.quality = np.mean(1 - 1 / self._eigenvalue, axis=(1, 2))

    def _project(self, response: Samples) -> Samples:
        return np.asarray(self._own_weight * response + self._alias_weight * _alias(response))

    def weigh(self, cumulants: Samples) -> Samples:
        """Return a channel's estimate in frequency, with each bin weighted by its worth."""
        return np.asarray(
            self._project(_to_grid(cumulants) * self._whiten) * (self.amplitude / self._eigenvalue)
        )

    def taps(self, response: Samples) -> Samples:
        """Return the least-squares equaliser of the channel that has this response's phases."""
        direction = self._project(response)
        length = np.sqrt(power(direction) + _alias(power(direction)) + 1e-20)
        inverse = direction * (self.amplitude * self._whiten / (self._eigenvalue * length))
        return np.ascontiguousarray(scipy.fft.ifft(inverse)[..., _LAGS], np.complex64)


def _alias(values: Any) -> Any:
    return np.roll(values, _GRID // 2, axis=-1)


def _to_grid(taps: Any) -> Samples:
    padded = np.zeros((*taps.shape[:-1], _GRID), np.complex64)
    padded[..., _LAGS] = taps
    return np.asarray(scipy.fft.fft(padded))
