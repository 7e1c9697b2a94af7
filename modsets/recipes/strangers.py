"""The `survey` recipe's own waveforms, which are also examples of how to write one."""

import numpy as np
import scipy.fft

from uwasim.core import Floats, Samples, phasors, white_noise
from uwasim.noise import log_uniform, wander


def tone(
    rng: np.random.Generator, *, samples: int, sample_rate_hz: float, bandwidth_hz: float
) -> Samples:
    """Pings narrower than the band, at even or uneven gaps, as pingers and releases send."""
    length = log_uniform(rng, 3 * sample_rate_hz / bandwidth_hz, 600)
    gap, jitter = min(length * log_uniform(rng, 0.5, 100), 3000), rng.integers(2) * rng.random()
    ramp = max(length * rng.uniform(0.02, 0.5), sample_rate_hz / bandwidth_hz)
    n = np.arange(int(length)) + 0.5
    pulse = np.sin(np.pi / 2 * np.minimum(np.minimum(n, length - n) / ramp, 1)) ** 2
    if rng.random() < 0.5:  # Reverberation.
        decay = length * log_uniform(rng, 0.3, 4)
        echoes = white_noise(rng, int(4 * decay) + 1)
        echoes *= np.exp(-np.arange(echoes.size) / decay) * log_uniform(rng, 0.2, 2) / decay**0.5
        echoes[0] = 1
        size = pulse.size + echoes.size
        pulse = scipy.fft.ifft(scipy.fft.fft(pulse, size) * scipy.fft.fft(echoes, size))
    train, start = np.zeros(samples + pulse.size, np.complex64), 0
    while start < samples:
        train[start : start + pulse.size] += pulse * np.exp(2j * np.pi * rng.random())
        start += int(length + gap * (1 - jitter * rng.random()))
    return _within(train[:samples], bandwidth_hz / sample_rate_hz)


def narrow_4fsk(
    rng: np.random.Generator, *, samples: int, sample_rate_hz: float, bandwidth_hz: float
) -> Samples:
    """Four close tones with smoothed steps. As `4fsk` they would fill little of the band."""
    index, width = rng.uniform(0.2, 0.55), bandwidth_hz / sample_rate_hz
    step = width * rng.uniform(0.55, 0.9) / (0.45 + 2.6 * index)
    times = 4 * step * np.arange(samples)
    tones = (rng.integers(4, size=int(times[-1] / 4) + 8) - 1.5).repeat(4)
    cutoff = rng.uniform(0.5, 1)  # In symbol rates.
    taps = np.sinc(np.arange(-8, 9) * cutoff / 2) * np.hanning(17)
    cycles = np.cumsum(np.convolve(tones, taps / taps.sum(), "same")) * index / 4
    sound = phasors(np.interp(times, np.arange(cycles.size), cycles))
    return _within(sound, min(1.2 * width, 0.74))


def unknown(
    rng: np.random.Generator, *, samples: int, sample_rate_hz: float, bandwidth_hz: float
) -> Samples:
    """Made signals of no class: AM, FM, combs of tones, chords, and hopping bands of noise."""
    width, n = bandwidth_hz / sample_rate_hz, np.arange(samples)

    def message(share: float) -> Floats:
        if rng.random() < 0.3:
            cycles = share * width * rng.uniform(0.4, 1)
            return np.asarray(np.sqrt(2) * np.cos(2 * np.pi * cycles * n))
        noise = _within(white_noise(rng, samples), 2 * share * width).real
        return np.asarray(noise / (noise.std() + 1e-9))

    kind = rng.integers(5)
    if kind == 0:
        sound = 1 + rng.uniform(0.3, 0.9) * message(0.45) + 0j
    elif kind == 1:
        sway = message(log_uniform(rng, 0.01, 0.15)) * width * rng.uniform(0.1, 0.2)
        sound = phasors(np.cumsum(sway))
    elif kind == 2:
        bins = np.linspace(-0.48, 0.48, int(log_uniform(rng, 5, 100))) * width * samples
        spectrum = np.zeros(samples, np.complex64)
        spectrum[np.rint(bins).astype(int)] = phasors(rng.random(bins.size))
        sound = scipy.fft.ifft(spectrum)
    elif kind == 3:
        tones, voices = int(rng.integers(8, 33)), int(rng.integers(2, 5))
        chip = (n * width / (tones * rng.uniform(1.1, 4))).astype(int)
        chosen = (rng.integers(tones, size=(voices, chip[-1] + 1)) + 0.5) / tones - 0.5
        sound = phasors(np.cumsum(0.9 * width * chosen[:, chip], axis=1)).sum(axis=0)
    else:
        share, chip = rng.uniform(0.1, 0.3), (n / log_uniform(rng, 40, 500)).astype(int)
        hops = rng.uniform(-0.5, 0.5, chip[-1] + 1) * (1 - share) * width
        sound = _within(white_noise(rng, samples), share * width) * phasors(np.cumsum(hops[chip]))
    return _within(sound * np.exp(0.05 * wander(rng, samples, 4)), width)


def _within(samples: Samples, width_cycles: float) -> Samples:
    size = scipy.fft.next_fast_len(samples.size)
    inside = np.abs(np.fft.fftfreq(size)) <= width_cycles / 2
    spectrum = scipy.fft.fft(samples.astype(np.complex64), size) * inside
    return np.asarray(scipy.fft.ifft(spectrum)[: samples.size])
