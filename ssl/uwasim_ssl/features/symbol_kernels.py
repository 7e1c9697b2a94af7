"""The equaliser's passes over samples.

A frame at two samples a symbol is held as four rows: the real and imaginary parts of its even
samples, then of its odd ones, with `MARGIN` zeros before each. A *segment* is a row of a table:
its frame, its first symbol and its number of symbols. Taps run from -HALF_SPAN to HALF_SPAN - 1.
"""

import math

import numpy as np

from uwasim.core import (
    WIDTH,
    Floats,
    Integers,
    Samples,
    Singles,
    inline,
    kernel,
    load,
    splat,
    store,
    summing,
)

HALF_SPAN = 12
MARGIN = WIDTH
_SOFTENING = 0.3  # Bounds the score's growth, so that noise peaks weigh less than in plain CMA.


@kernel
def resample(frames: Samples, rate_cycles: Floats, symbols: Integers, planes: Singles) -> None:
    """Interpolate with cubics, which suffices since the band is centred and narrow."""
    for frame in range(frames.shape[0]):
        x, step = frames[frame], 0.5 / rate_cycles[frame]
        for n in range(2 * symbols[frame]):
            time = 1 + n * step
            whole = int(time)
            u = time - whole
            outer, inner = u * (u - 1) / 6, (u + 1) * (u - 2) / 2
            a, b, c, d = outer * (2 - u), inner * (u - 1), -inner * u, outer * (u + 1)
            p, q, r, s = x[whole - 1], x[whole], x[whole + 1], x[whole + 2]
            row, at = 2 * (n % 2), MARGIN + n // 2
            planes[frame, row, at] = a * p.real + b * q.real + c * r.real + d * s.real
            planes[frame, row + 1, at] = a * p.imag + b * q.imag + c * r.imag + d * s.imag


@summing
def _inner(
    real: Singles, imag: Singles, other_real: Singles, other_imag: Singles, count: int
) -> complex:
    along = across = np.float32(0)
    for n in range(count):
        along += real[n] * other_real[n] + imag[n] * other_imag[n]
        across += imag[n] * other_real[n] - real[n] * other_imag[n]
    return complex(along / count, across / count)


@inline
def _correlate(
    plane: Singles, first: int, count: int, real: Singles, imag: Singles, out: Samples
) -> None:
    """Average each tap's samples times the conjugate of a reference."""
    for tap in range(2 * HALF_SPAN):
        half_symbols = 2 * first + tap - HALF_SPAN
        row, at = 2 * (half_symbols % 2), MARGIN + half_symbols // 2
        out[tap] = _inner(plane[row, at:], plane[row + 1, at:], real, imag, count)


@kernel
def autocorrelate(planes: Singles, segments: Integers, out: Samples) -> None:
    """Correlate each segment with its even samples and with its odd ones: (segment, 2, tap)."""
    for index in range(segments.shape[0]):
        plane, first, count = planes[segments[index, 0]], segments[index, 1], segments[index, 2]
        for odd in range(2):
            real, imag = plane[2 * odd, MARGIN + first :], plane[2 * odd + 1, MARGIN + first :]
            _correlate(plane, first, count, real, imag, out[index, odd])


@summing
def _normalise(real: Singles, imag: Singles, count: int) -> tuple[float, float]:
    """Scale to unit power. Return the kurtosis's lack of 2, and the score's mean slope."""
    total = np.float32(1e-20)
    for n in range(count):
        total += real[n] * real[n] + imag[n] * imag[n]
    scale = np.float32(math.sqrt(count / total))
    fourth = slope = np.float32(0)
    for n in range(count):
        real[n] *= scale
        imag[n] *= scale
        power = real[n] * real[n] + imag[n] * imag[n]
        soft = np.float32(1) / (np.float32(1) + np.float32(_SOFTENING) * power)
        fourth += power * power
        slope += power * soft * (np.float32(1) + soft)
    return 2 - np.float64(fourth) / count, np.float64(slope) / count


@inline
def _filter(
    plane: Singles, first: int, count: int, taps: Samples, scratch: Singles
) -> tuple[float, float]:
    for n in range(0, count, WIDTH):
        real_a = real_b = imag_a = imag_b = splat(0.0)
        for tap in range(2 * HALF_SPAN):
            at = 2 * (tap % 2) * plane.shape[1] + MARGIN + first + n + (tap - HALF_SPAN) // 2
            x_real, x_imag = load(plane, at), load(plane, at + plane.shape[1])
            real_a += x_real * taps[tap].real
            real_b += x_imag * taps[tap].imag
            imag_a += x_imag * taps[tap].real
            imag_b += x_real * taps[tap].imag
        store(scratch, n, real_a + real_b)
        store(scratch, n + scratch.shape[1], imag_a - imag_b)
    return _normalise(scratch[0], scratch[1], count)


@kernel
def cross_cumulants(
    planes: Singles, segments: Integers, taps: Samples, scratch: Singles, out: Samples
) -> None:
    """Estimate the channel, up to scale, from what is not Gaussian in each equaliser's output."""
    real, imag = scratch[0], scratch[1]
    for index in range(segments.shape[0]):
        plane, first, count = planes[segments[index, 0]], segments[index, 1], segments[index, 2]
        slope = np.float32(_filter(plane, first, count, taps[index], scratch)[1])
        for n in range(count):
            power = real[n] * real[n] + imag[n] * imag[n]
            score = slope - power / (np.float32(1) + np.float32(_SOFTENING) * power)
            real[n] *= score
            imag[n] *= score
        _correlate(plane, first, count, real, imag, out[index])


@kernel
def apply_taps(
    planes: Singles,
    segments: Integers,
    taps: Samples,
    scratch: Singles,
    out: Samples,
    flatness: Singles,
) -> None:
    """Write each equaliser's symbols, and how much flatter than noise their modulus is."""
    for index in range(segments.shape[0]):
        plane, first, count = planes[segments[index, 0]], segments[index, 1], segments[index, 2]
        flatness[index] = _filter(plane, first, count, taps[index], scratch)[0]
        for n in range(min(count, out.shape[1])):
            out[index, n] = complex(scratch[0, n], scratch[1, n])
