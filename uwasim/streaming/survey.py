"""The spectrum and level of a stream, from one pass over it."""

from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from uwasim.arrays import Floats
from uwasim.streaming.stream import Stream, fade_in

_FRAME, _OVERLAP = 8192, 1536
_RISE = fade_in(_OVERLAP)
_WINDOW = np.concatenate([_RISE, np.ones(_FRAME - 2 * _OVERLAP, np.float32), _RISE[::-1]])
_OFFSET = (np.fft.rfft(_WINDOW)[:128] / _WINDOW.sum()).astype(np.complex64)  # A constant's bins.
_HOPS_AT_ONCE = 24
_MOMENT = 128  # Samples. A moment this far below the loudest is silence:
_SILENCE_DB = 40

_LEVELS = 1000  # One for each dB that float32 can square.


class Survey(NamedTuple):
    edges_hz: Floats  # Of the bins, as frequencies of sound.
    share_below: Floats  # Of the power, at each edge.
    active_power: float  # Mean square over the moments that are not silent.

    def band_hz(self, stray: float = 0.005) -> tuple[float, float]:
        """Return the band that leaves out a share of the power on each side."""
        low, high = np.interp([stray, 1 - stray], self.share_below, self.edges_hz)
        return float(low), float(high)

    def share_within(self, low_hz: float, high_hz: float) -> float:
        return float(np.ptp(np.interp([low_hz, high_hz], self.edges_hz, self.share_below)))

    @property
    def center_hz(self) -> float:
        """The frequency with half the power on each side."""
        return float(np.interp(0.5, self.share_below, self.edges_hz))


def survey(stream: Stream) -> Survey:
    """Measure the first channel. A real signal's constant offset is not sound, and is left out."""
    hop, is_real = _FRAME - _OVERLAP, stream.carrier_hz is None
    power = np.zeros(_FRAME // 2 + 1 if is_real else _FRAME)
    counts, sums = np.zeros((2, _LEVELS))
    for start in range(-_OVERLAP, stream.samples, hop * _HOPS_AT_ONCE):
        hops = min(_HOPS_AT_ONCE, -(-(stream.samples - start) // hop))
        samples = np.ascontiguousarray(stream.read(start, hops * hop + _OVERLAP)[0])
        frames = sliding_window_view(samples, _FRAME)[::hop] * _WINDOW
        spectra = (scipy.fft.rfft if is_real else scipy.fft.fft)(frames)
        if is_real:
            spectra[:, : _OFFSET.size] -= spectra[:, :1] * _OFFSET
        parts = spectra.view(np.float32)
        squares = np.einsum("ij,ij->j", parts, parts)
        power += squares[::2] + squares[1::2]

        moments = samples[_OVERLAP:].view(np.float32).reshape(hops * hop // _MOMENT, -1)
        energy = np.einsum("ij,ij->i", moments, moments).astype(np.float64)
        level = np.clip(10 * np.log10(energy + 1e-60) + _LEVELS / 2, 0, _LEVELS - 1).astype(int)
        counts += np.bincount(level, minlength=_LEVELS)
        sums += np.bincount(level, energy, _LEVELS)

    low_hz, high_hz = stream.limits_hz
    if is_real:
        power[-1] /= 2
    else:
        power = np.fft.fftshift(power)
    if not np.isfinite(power).all():
        raise ValueError("the samples are too large; scale them to about 1")
    if not power.any():
        raise ValueError("the signal is silent")
    edges_hz = low_hz + (np.arange(power.size + 1) - 0.5) * stream.sample_rate_hz / _FRAME
    active = slice(max(np.flatnonzero(counts)[-1] - _SILENCE_DB, 0), None)
    return Survey(
        np.clip(edges_hz, low_hz, high_hz),
        np.concatenate([[0], np.cumsum(power)]) / power.sum(),
        float(sums[active].sum() / min(counts[active].sum() * _MOMENT, stream.samples)),
    )
