"""The spectrum of a stream, from one pass over it."""

from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from uwasim.core.activity import Activity
from uwasim.core.arrays import Floats
from uwasim.core.stream import Stream, fade_in

_FRAME, _OVERLAP = 8192, 1536
_RISE = fade_in(_OVERLAP)
_WINDOW = np.concatenate([_RISE, np.ones(_FRAME - 2 * _OVERLAP, np.float32), _RISE[::-1]])
_OFFSET = (np.fft.rfft(_WINDOW)[:128] / _WINDOW.sum()).astype(np.complex64)  # A constant's bins.
_HOPS_AT_ONCE = 24


class PowerSpectrum(NamedTuple):
    edges_hz: Floats  # Of the bins, as frequencies of sound.
    share_below: Floats  # Of the power, at each edge.
    sounding_below: Floats  # The same, without the hiss that goes on while the signal is silent.

    def band_hz(self, stray: float = 0.005) -> tuple[float, float]:
        """Return the band that leaves out a share of the power on each side."""
        low, high = np.interp([stray, 1 - stray], self.share_below, self.edges_hz)
        return float(low), float(high)

    @property
    def sounding(self) -> "PowerSpectrum":
        return self._replace(share_below=self.sounding_below)

    def share_within(self, low_hz: float, high_hz: float) -> float:
        return float(np.ptp(np.interp([low_hz, high_hz], self.edges_hz, self.share_below)))

    @property
    def center_hz(self) -> float:
        """The frequency with half the power on each side."""
        return float(np.interp(0.5, self.share_below, self.edges_hz))


def power_spectrum(stream: Stream, active: Activity | None = None) -> PowerSpectrum:
    """Measure the first channel. A real signal's constant offset is not sound, and is left out."""
    hop, is_real = _FRAME - _OVERLAP, stream.carrier_hz is None
    power, counts = np.zeros((2, _FRAME // 2 + 1 if is_real else _FRAME)), np.zeros(2)
    for start in range(-_OVERLAP, stream.samples, hop * _HOPS_AT_ONCE):
        hops = min(_HOPS_AT_ONCE, -(-(stream.samples - start) // hop))
        samples = np.ascontiguousarray(stream.read(start, hops * hop + _OVERLAP)[0])
        frames = sliding_window_view(samples, _FRAME)[::hop] * _WINDOW
        spectra = (scipy.fft.rfft if is_real else scipy.fft.fft)(frames)
        if is_real:
            spectra[:, : _OFFSET.size] -= spectra[:, :1] * _OFFSET
        firsts = start + hop * np.arange(hops)
        sounds = active.sounds_in(firsts, firsts + _FRAME) if active else np.ones(hops, bool)
        inside = np.minimum(firsts + _FRAME, stream.samples) - np.maximum(firsts, 0)
        for kind, rows in enumerate([~sounds, sounds]):
            parts = (spectra if rows.all() else spectra[rows]).view(np.float32)
            squares = np.einsum("ij,ij->j", parts, parts)
            power[kind] += squares[::2] + squares[1::2]
            counts[kind] += inside[rows].sum()

    low_hz, high_hz = stream.limits_hz
    if is_real:
        power[:, -1] /= 2
    else:
        power = np.fft.fftshift(power, axes=1)
    if not np.isfinite(power).all():
        raise ValueError("the samples are too large; scale them to about 1")
    if not power.any():
        raise ValueError("the signal is silent")
    quiet, loud = power
    # Twice the hiss is taken off, since its spectrum is only an estimate.
    hiss = 2 * np.convolve(quiet, np.ones(9) / 9, "same") * counts[1] / max(counts[0], _FRAME)
    own = np.maximum(loud - hiss, 1e-9 * loud)
    edges_hz = low_hz + (np.arange(loud.size + 1) - 0.5) * stream.sample_rate_hz / _FRAME
    return PowerSpectrum(
        np.clip(edges_hz, low_hz, high_hz),
        *(np.append(0, np.cumsum(each)) / each.sum() for each in (quiet + loud, own)),
    )
