"""Each hardware impairment of a transmitter, as a function of rows of samples."""

import cmath
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import scipy.fft

from uwasim.channel.multipath import read_between_samples
from uwasim.core.arrays import Floats, Samples, Singles
from uwasim.core.gaussian import white_noise
from uwasim.core.jit import kernel
from uwasim.core.lane_trigonometry import phasor
from uwasim.core.lanes import WIDTH, load, store, whole_blocks
from uwasim.hardware.amplifiers import Amplifier, tapped_delay_line
from uwasim.hardware.parts import Transducer

GUARD_SAMPLES = 32  # Interpolation rings for about this long at each end of a signal.
_MAX_CACHED_SAMPLES = 1 << 16


def quantise(rows: Samples, bits: int | None, full_scale: float) -> Samples:
    """Return samples as a converter of some bits gives them, or unchanged for None."""
    parts = np.ascontiguousarray(rows).view(np.float32)
    if bits is not None:
        half = 2 ** (bits - 1)
        step = full_scale / half
        # Two's complement: zero is a level, so silence stays silent.
        parts = np.clip(np.rint(parts / step), -half, half - 1) * step
    parts.flags.writeable = False  # One type of array, so one compilation.
    return parts.view(np.complex64)


def iq_modulate(
    rows: Samples, *, gain_db: float, phase_deg: float, leakage: complex, room: int
) -> Samples:
    """Return rows with IQ imbalance and carrier leakage, and `room` or more zeros after each."""
    blocks = -(-(rows.shape[1] + room + GUARD_SAMPLES) // WIDTH)
    padded = np.zeros((len(rows), WIDTH * scipy.fft.next_fast_len(blocks, True)), np.complex64)
    half = cmath.exp(complex(gain_db * math.log(10) / 40, -phase_deg * math.pi / 360))
    _modulate(rows, np.complex64(half), np.complex64(1j / half), np.complex64(leakage), padded)
    return padded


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
def _responses(
    ripple: tuple[complex, ...],
    delay_s: float,
    amplifier: Amplifier | None,
    size: int,
    sample_rate_hz: float,
) -> Samples:
    """Return the ripple's response, then those of the amplifier's terms."""
    offset_hz: Floats = np.asarray(np.fft.fftfreq(size, 1 / sample_rate_hz))
    terms = amplifier.responses(offset_hz) if amplifier else []
    return np.array([tapped_delay_line((1, *ripple), delay_s, offset_hz), *terms], np.complex64)


def amplify(
    padded: Samples,
    amplifier: Amplifier | None,
    *,
    ripple: tuple[complex, ...],
    ripple_delay_s: float,
    sample_rate_hz: float,
) -> Samples:
    """Filter and amplify. Distortion is formed at a higher rate, and cut to the sampled band."""
    size, half = padded.shape[1], padded.shape[1] // 2
    design = _responses if size <= _MAX_CACHED_SAMPLES else _responses.__wrapped__
    echoes, *responses = design(ripple, ripple_delay_s, amplifier, size, sample_rate_hz)
    spectrum = scipy.fft.fft(padded, norm="forward", overwrite_x=True)
    if ripple:
        spectrum *= echoes
    if amplifier:
        wide = np.zeros((len(padded), amplifier.oversampling * size), np.complex64)
        wide[:, :half], wide[:, -half:] = spectrum[:, :half], spectrum[:, half:]
        fine = scipy.fft.ifft(wide, norm="forward", overwrite_x=True)
        spectrum *= responses[0]
        gains = amplifier.gains(np.square(np.abs(fine)))
        for gain, response in zip(gains, responses[1:], strict=True):
            term = scipy.fft.fft(fine * gain, norm="forward", overwrite_x=True)
            spectrum[:, :half] += term[:, :half] * response[:half]
            spectrum[:, half:] += term[:, -half:] * response[half:]
    return np.asarray(scipy.fft.ifft(spectrum, norm="forward", overwrite_x=True))


def reclock(padded: Samples, clock_offset_ppm: Floats, sample_rate_hz: float) -> Samples:
    """A clock's error is a Doppler scale that leaves the carrier alone."""
    reclocked = read_between_samples(
        padded,
        sample_rate_hz=sample_rate_hz,
        start_s=0.0,
        samples=padded.shape[1],
        doppler=1e-6 * clock_offset_ppm,
    )
    return np.ascontiguousarray(reclocked)


def resonate(
    padded: Samples, transducer: Transducer, *, sample_rate_hz: float, carrier_hz: float
) -> Samples:
    """Return rows as a transducer radiates them."""
    frequency_hz = carrier_hz + np.fft.fftfreq(padded.shape[1], 1 / sample_rate_hz)
    spectrum = scipy.fft.fft(padded, overwrite_x=True)
    spectrum *= transducer.response(frequency_hz).astype(np.complex64)
    return np.asarray(scipy.fft.ifft(spectrum, overwrite_x=True))


def mix(
    padded: Samples,
    count: int,
    *,
    phase_cycles: Floats,
    offset_hz: Floats,
    linewidth_hz: float,
    rngs: Sequence[np.random.Generator],
    sample_rate_hz: float,
) -> None:
    """Give the first `count` samples of each row an oscillator's phase, offset and phase noise."""
    size = whole_blocks(count)
    # The phase's variance grows by 2 pi linewidth a second. Each part of the noise has half a unit.
    step_cycles = math.sqrt(linewidth_hz / (math.pi * sample_rate_hz))
    for index, rng in enumerate(rngs):
        steps = white_noise(rng, size // 2) if step_cycles else np.zeros(size // 2, np.complex64)
        walk = np.ascontiguousarray(steps).view(np.float32)
        ramp = phase_cycles[index], offset_hz[index] / sample_rate_hz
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
