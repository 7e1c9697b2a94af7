"""The levels of a signal and its noise, measured over streams of any length."""

import math
from dataclasses import replace

import numpy as np

from uwasim.core.activity import Activity
from uwasim.core.psd import PowerSpectrum
from uwasim.core.stream import Stream
from uwasim.noise.snr import band_energy

_MOST_DRIFT = 0.002  # Of the time since the start, beyond what the output's length shows.
_SNR_BLOCK = 1 << 18


def snr_band_hz(
    band_hz: tuple[float, float] | None, spectrum: PowerSpectrum, heard: Stream
) -> tuple[float, float]:
    low_hz, high_hz = heard.limits_hz
    if band_hz is None:
        return spectrum.band_hz()
    if not low_hz <= band_hz[0] < band_hz[1] <= high_hz:
        raise ValueError(
            f"the band must rise from {low_hz:g} Hz or more to {high_hz:g} Hz or less, "
            f"got {band_hz[0]:g} to {band_hz[1]:g}"
        )
    return float(band_hz[0]), float(band_hz[1])


def sent_level_db(sent: Stream, active: Activity) -> float:
    """Return the level of the pressure that the samples stand for, while they sound."""
    return 10 * math.log10(active.power / (1 if sent.carrier_hz is None else 2))


def peak_of(stream: Stream) -> float:
    return max(float(np.abs(block).max()) for block in stream.blocks())


def sounding_power(heard: Stream, peak: float, active: Activity) -> float:
    """Return the energy that arrives, echoes included, over the time that the signal sounds."""
    slack = abs(heard.samples - active.edges[-1]) + (_MOST_DRIFT * active.runs[:, 1]).astype(int)
    starts = np.minimum.accumulate(np.maximum(active.runs[:, 0] - slack, 0)[::-1])[::-1]
    stops = active.runs[:, 1] + slack
    apart = starts[1:] > stops[:-1]
    windows = np.column_stack([starts[np.append(True, apart)], stops[np.append(apart, True)]])
    energy = 0.0
    for start, stop in np.minimum(windows, heard.samples).tolist():
        for first in range(start, stop, heard.block_size):
            # Squares of a very weak signal would underflow.
            size = np.abs(heard.read(first, min(heard.block_size, stop - first))) / peak
            energy += peak**2 * float(np.square(size, out=size).sum())
    # The windows let in some of the padding too, so they are compared with the same ones as sent.
    return energy / heard.channels / active.energy_in(windows) * active.power


def band_power(noise: Stream, band_hz: tuple[float, float]) -> float:
    low_hz, high_hz = (np.full(noise.channels, edge - (noise.carrier_hz or 0)) for edge in band_hz)
    energy, step = 0.0, max(_SNR_BLOCK * 4 // max(noise.channels, 4), _SNR_BLOCK // 8)
    starts = range(0, max(noise.samples - step, 0) + 1, step)
    for start in starts:
        block = noise.read(start, None if start == starts[-1] else step)
        in_band = band_energy(
            block, sample_rate_hz=noise.sample_rate_hz, low_hz=low_hz, high_hz=high_hz
        )
        energy += in_band.sum() / block.shape[1]
    if not energy > 0:
        raise ValueError("the noise has no power in the signal's band, so no SNR can be set")
    return energy / (noise.samples * noise.channels)


def mixed(signal: Stream, noise: Stream, scale: float) -> Stream:
    return replace(
        signal, fetch=lambda *run: signal.fetch(*run) + np.float32(scale) * noise.fetch(*run)
    )
