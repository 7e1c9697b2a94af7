"""Noise that looks like a signal: humps, swells, whistles, clicks and the lines of machinery.

It is for teaching detectors what to ignore. Its ranges are wider than any one sea's, and it has no
physical level. Frequencies are in cycles a sample, and times in samples.
"""

from functools import partial

import numpy as np
import scipy.fft

from uwasim.core.arrays import Floats, Samples, Singles
from uwasim.core.gaussian import white_noise
from uwasim.core.phase import phasors
from uwasim.noise.model import NoiseModel, NoiseWindow

_BINS = 128


class ClutterNoise(NoiseModel):
    """Noise with events that a detector could take for signals."""

    trusted = True
    rng_name = "clutter"

    def __init__(self, *, clutter_crowd: float = 0.0) -> None:
        self._crowd = clutter_crowd

    def frames(self, rng: np.random.Generator, window: NoiseWindow) -> Samples:
        draw = partial(
            clutter_noise,
            center_cycles=window.center_hz / window.sample_rate_hz,
            width_cycles=window.bandwidth_hz / window.sample_rate_hz,
            during=slice(*window.burst or [None]),
            prominent=window.signal_absent,
            crowd=self._crowd,
        )
        return np.stack([draw(rng, window.samples) for _ in range(window.rows)])


def clutter_noise(
    rng: np.random.Generator,
    samples: int,
    *,
    center_cycles: float,
    width_cycles: float,
    during: slice,
    prominent: bool,
    crowd: float = 0.0,
) -> Samples:
    """Return coloured, changing, impulsive noise with some events in it.

    Parameters
    ----------
    center_cycles, width_cycles, during
        Where and when a signal is, or would be.
    prominent
        Put an event there that a detector of energy would take for a signal.
    crowd
        For a wide view of the sea: the mean number of further calls and trains of clicks, in the
        half of frames that has any. With it every event fades in and out.

    Examples
    --------
    >>> place = dict(center_cycles=0.0, width_cycles=0.3, during=slice(0, 512))
    >>> clutter_noise(np.random.default_rng(0), 512, **place, prominent=True).shape
    (512,)
    """
    noise = white_noise(rng, samples)
    if rng.random() < 0.4:
        noise *= 10 ** (wander(rng, samples, rng.uniform(2, 12)) * rng.uniform(0, 3) / 20)
    if rng.random() < 0.3:
        noise = _echoed(rng, noise)
    if rng.random() < 0.45:
        noise += _snaps(rng, samples)
    for _ in range(rng.geometric(0.55) - 1):
        event = _EVENTS[rng.choice(len(_EVENTS), p=[0.15, 0.47, 0.15, 0.13, 0.1])]
        begin = int(rng.integers(samples - samples // 16) * rng.integers(2))
        count = int(rng.integers(samples // 16, samples - begin)) + 1
        place = rng.uniform(-0.5, 0.5)
        made = event(rng, count, place, log_uniform(rng, 0.03, 0.6))
        apart = abs(place - center_cycles) > 0.6 * width_cycles
        made *= _fading(rng, count) if crowd else 1
        noise[begin : begin + count] += _at_level(made, rng.triangular(-18, -10, 12 + 8 * apart))
    if prominent and rng.random() < 0.9:
        part = noise[during]
        event = _EVENTS[rng.choice(len(_EVENTS), p=[0.42, 0.2, 0.12, 0.15, 0.11])]
        made = event(rng, part.size, center_cycles, width_cycles * rng.uniform(0.5, 1))
        made *= _fading(rng, part.size) if crowd else 1
        part += _at_level(made, rng.triangular(-12, -6, 28))
    if crowd and rng.random() < 0.5:
        noise += _chorus(rng, samples, int(rng.geometric(1 / (1 + crowd))))
    return _filtered(noise, _colour_db(rng, center_cycles, width_cycles))


def wander(rng: np.random.Generator, count: int, turns: float) -> Floats:
    """Return a smooth random curve of about unit variance, with about so many turns."""
    knots = rng.standard_normal(int(turns) + 6)
    fine = np.convolve(knots.repeat(8), np.hanning(17) / 7, "valid")
    return np.interp(np.linspace(0, 8 * turns, count), np.arange(fine.size), fine)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def _at_level(event: Samples, level_db: float) -> Samples:
    power = np.vdot(event, event).real / event.size
    return np.asarray(event * np.float32(10 ** (level_db / 20) / np.sqrt(power + 1e-20)))


def _filtered(samples: Samples, gain_db: Floats) -> Samples:
    size = scipy.fft.next_fast_len(samples.size)
    gain = np.interp(np.fft.fftfreq(size), np.linspace(-0.5, 0.5, _BINS), 10 ** (gain_db / 20))
    spectrum = scipy.fft.fft(samples, size) * gain.astype(np.float32)
    return np.asarray(scipy.fft.ifft(spectrum)[: samples.size], np.complex64)


def _colour_db(rng: np.random.Generator, center: float, width: float) -> Floats:
    """A slope, bumps, and the edges of a recorder's filters."""
    cycles = np.linspace(-0.5, 0.5, _BINS)
    gain_db: Floats = cycles * rng.laplace(0, 8) + wander(rng, _BINS, rng.uniform(2, 12)) * (
        rng.exponential(0.8)
    )
    for side in -1, 1:
        if rng.random() < 0.25:
            beyond = side * (cycles - center) - width * rng.uniform(0.35, 1)
            fall = np.clip(beyond / log_uniform(rng, 0.01, 0.2), 0, 1)
            gain_db -= rng.uniform(5, 60) * fall
    return np.asarray(gain_db)


def _snaps(rng: np.random.Generator, count: int) -> Samples:
    snaps = np.zeros(count, np.complex64)
    many = int(log_uniform(rng, 1, 300) * count / 4096) + 1
    heights = np.minimum(rng.pareto(1.7, many) + 1, 60) * log_uniform(rng, 1, 6)
    snaps[rng.integers(count, size=many)] = heights * white_noise(rng, many)
    return _ringing(rng, snaps, log_uniform(rng, 0.3, 6))


def _ringing(rng: np.random.Generator, samples: Samples, decay: float) -> Samples:
    taps = int(4 * decay) + 1
    response = white_noise(rng, taps) * np.exp(-np.arange(taps) / decay).astype(np.float32)
    response[0] = 1
    size = scipy.fft.next_fast_len(samples.size + taps)
    spectrum = scipy.fft.fft(samples, size) * scipy.fft.fft(response, size)
    return np.asarray(scipy.fft.ifft(spectrum)[: samples.size] / np.linalg.norm(response))


def _echoed(rng: np.random.Generator, noise: Samples) -> Samples:
    """A ship's noise comes by several paths, whose sliding fringes look like a channel's."""
    heard, power, longest = noise.copy(), 1.0, log_uniform(rng, 6, 800)
    for _ in range(int(rng.integers(1, 6))):
        gain, turns = rng.uniform(0.2, 1), log_uniform(rng, 0.05, 3)
        slide = wander(rng, noise.size, turns) * rng.uniform(0, 1) + rng.random()
        heard += np.float32(gain) * np.roll(noise, int(longest * rng.random()) + 2) * phasors(slide)
        power += gain**2
    return np.asarray(heard / np.float32(power**0.5))


def _swell(rng: np.random.Generator, count: int) -> Floats:
    """The envelope of something that nobody switched on and off."""
    envelope = np.exp(wander(rng, count, log_uniform(rng, 1, 30)) * rng.uniform(0, 0.8))
    through = (np.arange(count) + 0.5) / count
    if rng.random() < 0.6:
        envelope *= np.sin(np.pi * through ** log_uniform(rng, 0.2, 2)) ** rng.uniform(0.5, 3)
    return np.asarray(envelope)


def _fading(rng: np.random.Generator, count: int) -> Singles:
    through = (np.arange(count, dtype=np.float32) + 0.5) / count
    return np.asarray(np.sin(np.pi * through ** log_uniform(rng, 0.3, 2)).clip(0) ** 2, np.float32)


def _hump_db(rng: np.random.Generator, center: float, width: float) -> Floats:
    away = np.abs(np.linspace(-0.5, 0.5, _BINS) - center) / (width / 2)
    shape_db = -10 * np.log10(1 + (rng.uniform(1, 1.6) * away) ** log_uniform(rng, 2, 10))
    return np.asarray(shape_db + wander(rng, _BINS, log_uniform(rng, 4, 60)) * rng.uniform(0, 4))


def _hump(rng: np.random.Generator, count: int, center: float, width: float) -> Samples:
    noise = white_noise(rng, count)
    if rng.random() < 0.3:
        noise += _snaps(rng, count)
    if rng.random() < 0.55:
        noise *= _swell(rng, count)
    if rng.random() < 0.4:
        noise = _echoed(rng, noise)
    if rng.random() < 0.15:  # A propeller's beat.
        beat = np.cos(2 * np.pi * np.arange(count) / log_uniform(rng, 30, 2000))
        noise *= 1 + rng.uniform(0.1, 0.7) * beat
    return _filtered(noise, _hump_db(rng, center, width))


def _whistles(rng: np.random.Generator, count: int, center: float, width: float) -> Samples:
    sound = np.zeros(count, np.complex64)
    for number in range(rng.geometric(0.55)):
        begin = int(rng.integers(count)) if number else 0
        size = int(rng.integers(count - begin)) + 1 if number else count
        contour = wander(rng, size, log_uniform(rng, 0.7, 9))
        contour = (contour - contour.min()) / (np.ptp(contour) + 1e-9) - 0.5
        harmonics = int(rng.integers(2, 9)) if rng.random() < 0.3 else 1
        reach = width * (log_uniform(rng, 0.03, 0.5) if harmonics > 1 else rng.uniform(0.5, 1.8))
        cycles, swell = np.cumsum(contour) * reach, _swell(rng, size).astype(np.float32)
        for place in (np.arange(harmonics) + 0.5) / harmonics - 0.5:
            tone = phasors(cycles * (1 + place) + (center + place * width) * np.arange(size))
            sound[begin : begin + size] += tone * swell * np.float32(log_uniform(rng, 0.3, 1))
    if rng.random() < 0.6:
        sound += rng.uniform(0.2, 1.5) * _ringing(rng, sound, log_uniform(rng, 3, 300))
    return sound


def _chorus(rng: np.random.Generator, count: int, voices: int) -> Samples:
    """Many animals in one reverberant place."""
    sound = np.zeros(count, np.complex64)
    level_db, usual = rng.uniform(-16, 14), log_uniform(rng, 0.04, 0.3)
    for _ in range(voices):
        size = min(int(count * usual * log_uniform(rng, 0.4, 2.5)) + 16, count)
        begin = int(rng.integers(count - size + 1))
        voice = (_call, _stack, _clicks)[rng.choice(3, p=[0.75, 0.13, 0.12])]
        made = voice(rng, size, rng.uniform(-0.5, 0.5), log_uniform(rng, 0.05, 1))
        sound[begin : begin + size] += _at_level(made, level_db + rng.normal(0, 7))
    tail = _ringing(rng, sound, log_uniform(rng, 0.002, 0.05) * count)
    return np.asarray(sound + np.float32(log_uniform(rng, 0.03, 1)) * tail)


def _call(rng: np.random.Generator, count: int, center: float, width: float) -> Samples:
    contour = wander(rng, count, log_uniform(rng, 0.5, 4)) * width / 3
    return np.asarray(phasors(np.cumsum(center + contour)) * _swell(rng, count), np.complex64)


def _stack(rng: np.random.Generator, count: int, center: float, width: float) -> Samples:
    """Pulses so fast that they show as harmonics, which glide together."""
    pitch = log_uniform(rng, 0.008, 0.15) * np.exp(wander(rng, count, 4) * rng.uniform(0, 0.1))
    cycles, lowest = np.cumsum(pitch), int(rng.integers(1, 25))
    orders = np.arange(lowest, lowest + min(int(width / pitch[0]) + 2, 24))
    center -= orders.mean() * pitch.mean()
    heights = (np.hanning(orders.size + 2)[1:-1] * rng.lognormal(0, 0.5, orders.size)).astype("f")
    sound = heights @ phasors(np.outer(orders, cycles)) * phasors(center * np.arange(count))
    return np.asarray(sound * _swell(rng, count), np.complex64)


def _clicks(rng: np.random.Generator, count: int, center: float, width: float) -> Samples:
    gap = log_uniform(rng, 8, 2000)
    many = int(count / gap) + 2
    gaps = gap * np.exp(wander(rng, many, 2) * 0.2 + rng.normal(0, rng.uniform(0, 0.3), many))
    times = (np.cumsum(gaps) - gaps[0] + rng.random() * min(gap, count)).astype(int)
    times = times[times < count]
    train = np.zeros(count, np.complex64)
    train[times] = _swell(rng, times.size) * phasors(rng.random(times.size))
    train = _ringing(rng, train, log_uniform(rng, 0.3, 30))
    return _filtered(train, _hump_db(rng, center, width * rng.uniform(1, 2.5)))


def _lines(rng: np.random.Generator, count: int, center: float, width: float) -> Samples:
    many = int(rng.geometric(0.45 if rng.random() < 0.7 else 0.1))
    places = np.linspace(-0.5, 0.5, many + 2)[1:-1] + rng.normal(0, 0.1, many) * rng.integers(2)
    sound = np.zeros(count, np.complex64)
    for place in places:
        turns = log_uniform(rng, 1, 60)
        sway = np.cumsum(wander(rng, count, turns)) * width * log_uniform(rng, 1e-4, 0.15)
        fade = np.exp(wander(rng, count, turns) * rng.uniform(0, 0.6) + rng.normal(0, 0.6))
        sound += fade.astype(np.float32) * phasors(
            sway + (center + place * width) * np.arange(count)
        )
    return sound


_EVENTS = _hump, _whistles, _clicks, _lines, _stack
