"""Passes rows of samples through a transmitter's stages."""

import cmath
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.fft

from uwasim.channel.multipath import Channels
from uwasim.core.arrays import Floats, Samples, Singles
from uwasim.core.gaussian import white_noise
from uwasim.core.jit import kernel
from uwasim.core.lane_trigonometry import phasor
from uwasim.core.lanes import WIDTH, load, store, whole_blocks
from uwasim.core.paths import Paths
from uwasim.hardware.amplifiers import tapped_delay_line
from uwasim.hardware.emitter import Emitter

GUARD_SAMPLES = 32  # Interpolation rings for about this long at each end of a signal.
_MAX_CACHED_SAMPLES = 1 << 16


class Captures(NamedTuple):
    """What differs between the rows that one emitter sends."""

    start_s: Floats
    carrier_offset_hz: Floats
    phase_cycles: Floats  # Of the oscillator, at the first sample.
    clock_offset_ppm: Floats
    rngs: Sequence[np.random.Generator]


def impair(
    emitter: Emitter, rows: Samples, captures: Captures, *, sample_rate_hz: float, carrier_hz: float
) -> Samples:
    """Return each row as the emitter sends it. No row affects another."""
    count = rows.shape[1]
    room = count + math.ceil(emitter.memory_s * sample_rate_hz) + GUARD_SAMPLES
    padded = np.zeros(
        (len(rows), WIDTH * scipy.fft.next_fast_len(-(-room // WIDTH), True)), np.complex64
    )
    _modulate(
        _quantised(emitter, rows), *_imbalance(emitter), np.complex64(emitter.leakage), padded
    )
    if emitter.ripple or emitter.amplifier:
        padded = _amplified(emitter, padded, sample_rate_hz)
    if captures.clock_offset_ppm.any():
        padded = _reclocked(padded, captures.clock_offset_ppm, sample_rate_hz)
    if emitter.linewidth_hz or captures.carrier_offset_hz.any() or captures.phase_cycles.any():
        _mix(emitter, padded, count, captures, sample_rate_hz)
    if emitter.turn_on:
        time_s = captures.start_s[:, None] + np.arange(count) / sample_rate_hz
        padded[:, :count] *= emitter.turn_on.gain(time_s)
    if emitter.transducer:
        frequency_hz = carrier_hz + np.fft.fftfreq(padded.shape[1], 1 / sample_rate_hz)
        spectrum = scipy.fft.fft(padded, overwrite_x=True)
        spectrum *= emitter.transducer.response(frequency_hz).astype(np.complex64)
        padded = scipy.fft.ifft(spectrum, overwrite_x=True)
    return padded[:, :count]


def _quantised(emitter: Emitter, rows: Samples) -> Samples:
    parts = np.ascontiguousarray(rows).view(np.float32)
    if emitter.dac_bits is not None:
        half = 2 ** (emitter.dac_bits - 1)
        step = emitter.dac_full_scale / half
        # Two's complement: zero is a level, so silence stays silent.
        parts = np.clip(np.rint(parts / step), -half, half - 1) * step
    parts.flags.writeable = False  # One type of array, so one compilation.
    return parts.view(np.complex64)


def _imbalance(emitter: Emitter) -> tuple[np.complex64, np.complex64]:
    """Return where a unit of I and a unit of Q land."""
    half = cmath.exp(
        complex(emitter.iq_gain_db * math.log(10) / 40, -emitter.iq_phase_deg * math.pi / 360)
    )
    return np.complex64(half), np.complex64(1j / half)


@kernel
def _modulate(
    rows: Samples, i: np.complex64, q: np.complex64, leakage: np.complex64, out: Samples
) -> None:
    for row in range(rows.shape[0]):
        source, target = rows[row], out[row]
        for n in range(source.size):
            x = source[n]
            target[n] = complex(
                x.real * i.real + x.imag * q.real + leakage.real,
                x.real * i.imag + x.imag * q.imag + leakage.imag,
            )


@lru_cache(maxsize=256)
def _responses(emitter: Emitter, size: int, sample_rate_hz: float) -> Samples:
    """Return the ripple's response, then those of the amplifier's terms."""
    offset_hz: Floats = np.asarray(np.fft.fftfreq(size, 1 / sample_rate_hz))
    ripple = tapped_delay_line((1, *emitter.ripple), emitter.ripple_delay_s, offset_hz)
    terms = emitter.amplifier.responses(offset_hz) if emitter.amplifier else []
    return np.array([ripple, *terms], np.complex64)


def _amplified(emitter: Emitter, padded: Samples, sample_rate_hz: float) -> Samples:
    """Filter and amplify. Distortion is formed at a higher rate, and cut to the sampled band."""
    size, half = padded.shape[1], padded.shape[1] // 2
    design = _responses if size <= _MAX_CACHED_SAMPLES else _responses.__wrapped__
    ripple, *responses = design(emitter, size, sample_rate_hz)
    spectrum = scipy.fft.fft(padded, norm="forward", overwrite_x=True)
    if emitter.ripple:
        spectrum *= ripple
    if emitter.amplifier:
        wide = np.zeros((len(padded), emitter.amplifier.oversampling * size), np.complex64)
        wide[:, :half], wide[:, -half:] = spectrum[:, :half], spectrum[:, half:]
        fine = scipy.fft.ifft(wide, norm="forward", overwrite_x=True)
        spectrum *= responses[0]
        gains = emitter.amplifier.gains(np.square(np.abs(fine)))
        for gain, response in zip(gains, responses[1:], strict=True):
            term = scipy.fft.fft(fine * gain, norm="forward", overwrite_x=True)
            spectrum[:, :half] += term[:, :half] * response[:half]
            spectrum[:, half:] += term[:, -half:] * response[half:]
    return np.asarray(scipy.fft.ifft(spectrum, norm="forward", overwrite_x=True))


def _reclocked(padded: Samples, clock_offset_ppm: Floats, sample_rate_hz: float) -> Samples:
    """A clock's error is a Doppler scale that leaves the carrier alone."""
    rows, size = padded.shape
    paths = Paths(np.zeros(rows), np.ones(rows), 1e-6 * clock_offset_ppm, receiver=np.arange(rows))
    channels = Channels(
        paths,
        sample_rate_hz=sample_rate_hz,
        carrier_hz=0.0,
        heard_start_s=0.0,
        sent_start_s=0.0,
        samples=size,
    )
    runs = size * (np.arange(rows)[:, None] + np.arange(2))
    return np.ascontiguousarray(channels.apply(padded.ravel(), runs))


def _mix(
    emitter: Emitter, padded: Samples, count: int, captures: Captures, sample_rate_hz: float
) -> None:
    size = whole_blocks(count)
    # The phase's variance grows by 2 pi linewidth a second. Each part of the noise has half a unit.
    step_cycles = math.sqrt(emitter.linewidth_hz / (math.pi * sample_rate_hz))
    for index, rng in enumerate(captures.rngs):
        steps = white_noise(rng, size // 2) if step_cycles else np.zeros(size // 2, np.complex64)
        walk = np.ascontiguousarray(steps).view(np.float32)
        ramp = captures.phase_cycles[index], captures.carrier_offset_hz[index] / sample_rate_hz
        _rotate(padded[index], *ramp, step_cycles, walk, np.empty_like(walk))


@kernel
def _rotate(
    row: Samples,
    phase_cycles: float,
    offset_cycles: float,
    step_cycles: float,
    steps: Singles,
    sines: Singles,
) -> None:
    """Turn a row by a ramp and a random walk. `steps` and `sines` are used up as scratch."""
    walked = 0.0
    for n in range(steps.size):
        cycles = phase_cycles + offset_cycles * n + step_cycles * walked
        walked += steps[n]
        steps[n] = cycles - np.rint(cycles)
    for n in range(0, steps.size, WIDTH):
        cos, sin = phasor(load(steps, n))
        store(steps, n, cos)
        store(sines, n, sin)
    for n in range(steps.size):
        x = row[n]
        row[n] = complex(
            x.real * steps[n] - x.imag * sines[n], x.real * sines[n] + x.imag * steps[n]
        )
