"""The time-varying filter of sampled taps, as the uwa-channels format defines it."""

import math

import numpy as np

from uwasim.core.arrays import Floats, Samples, Singles
from uwasim.core.impulse_response import ImpulseResponse
from uwasim.core.jit import inline, kernel
from uwasim.core.lanes import WIDTH, greatest, least, load, ramp, splat, store_complex
from uwasim.core.phase import phasors
from uwasim.core.stream import Stream

_SPLINE_REACH = 14  # A spline feels a value this many knots away by less than 1e-8.
_STRETCH_VALUES = 1 << 19  # Of taps, which bounds the splines' memory.


def replay(sent: Stream, response: ImpulseResponse, *, start_s: float) -> Stream:
    """Return what each hydrophone hears of a stream at the response's delay rate and carrier.

    The first sample is sent `start_s` into the record, and the output begins with the first tap.
    """
    rate_hz, taps = response.delay_rate_hz, response.taps.shape[2]
    origin, samples = round(start_s * rate_hz), sent.samples + taps
    if start_s < 0 or (origin + samples - 2) / rate_hz > response.duration_s:
        raise ValueError(
            f"the channel is known from 0 to {response.duration_s:.6g} s, but the signal and its "
            f"echoes need it from {start_s:g} to {(origin + samples) / rate_hz:.6g} s"
        )
    if response.phase_rad is not None and response.phase_is_delay:
        phase = response.phase_rad[:, origin : origin + samples]
        samples += math.ceil((phase[:, :1] - phase).max() * _samples_per_rad(response))
    longest = max(math.ceil(_STRETCH_VALUES / taps * rate_hz / response.time_rate_hz), 1024)

    def fetch(start: int, count: int) -> Samples:
        out = np.empty((response.hydrophones, count), np.complex64)
        for done in range(0, count, longest):
            _fill(out[:, done : done + longest], sent, response, origin, start + done)
        return out

    return Stream(
        sample_rate_hz=rate_hz / response.stretch,
        carrier_hz=response.carrier_hz / response.stretch,
        channels=response.hydrophones,
        samples=samples,
        fetch=fetch,
    )


def _samples_per_rad(response: ImpulseResponse) -> float:
    return response.delay_rate_hz / (2 * math.pi * response.carrier_hz)


def _fill(out: Samples, sent: Stream, response: ImpulseResponse, origin: int, start: int) -> None:
    phases, taps = response.phase_rad, response.taps.shape[2]
    first, stop, reads = start, start + out.shape[1], None
    if phases is not None and response.phase_is_delay:
        wanted = np.arange(first, stop)
        advance = phases.take(origin + wanted, axis=1, mode="clip") - phases[:, origin, None]
        reads = wanted + advance * _samples_per_rad(response)
        first, stop = (
            math.floor(reads.min()) - _SPLINE_REACH,
            math.ceil(reads.max()) + _SPLINE_REACH,
        )
    signal = sent.read(first - taps + 1, stop - first + taps + WIDTH)[0]
    parts = np.stack([signal.real, signal.imag])
    for row in range(len(out)):
        heard = _convolved(parts, response, row, origin + first, stop - first)
        if phases is not None:
            phase = phases[row].take(np.arange(origin + first, origin + stop), mode="clip")
            heard *= phasors((phase - (0 if reads is None else phases[row, origin])) / (2 * np.pi))
        if reads is None:
            out[row] = heard
        else:
            values = heard.view(np.float32).reshape(-1, 2)
            _read_spline(values, _curvatures(values), reads[row] - first, out[row].view(np.float32))


def _convolved(
    parts: Singles, response: ImpulseResponse, row: int, first: int, count: int
) -> Samples:
    """Return `count` outputs of the changing filter, from sample `first` of the record."""
    taps = response.taps[row]
    per_sample = response.time_rate_hz / response.delay_rate_hz if len(taps) > 1 else 0.0
    begin = max(min(math.floor(first * per_sample), len(taps)) - _SPLINE_REACH, 0)
    end = max(math.ceil((first + count) * per_sample), 0) + _SPLINE_REACH
    values = np.array(taps[begin:end] if len(taps) > 1 else taps[[0, 0]]).view(np.float32)
    curvatures = _curvatures(values) if response.cubic else np.zeros_like(values)
    out = np.empty(count + WIDTH, np.complex64)
    cubics = np.empty((4, values.shape[1]), np.float32)
    _filter(parts, values, curvatures, first * per_sample - begin, per_sample, cubics, out)
    return out[:count]


def _curvatures(values: Singles) -> Singles:
    """Return a sixth of the second derivatives of not-a-knot splines down the columns."""
    out = np.zeros_like(values)
    if len(values) == 3:
        out[:] = (values[0] - 2 * values[1] + values[2]) / 6
    elif len(values) > 3:
        _solve_splines(values, np.empty(len(values), np.float32), out)
    return out


@kernel
def _solve_splines(values: Singles, factors: Singles, out: Singles) -> None:
    """Thomas's algorithm. Not-a-knot ends fix the second and the last but one at once."""
    last = len(values) - 1
    for knot in range(1, last):
        at_end = knot in (1, last - 1)
        coupling = np.float32(not at_end)
        pivot = np.float32(2 - math.sqrt(3))  # Where the pivots settle.
        if at_end or knot < _SPLINE_REACH:
            pivot = np.float32(1 / 6 if at_end else 1 / (4 - factors[knot - 1]))
        factors[knot] = coupling * pivot
        for n in range(values.shape[1]):
            bend = values[knot - 1, n] - values[knot, n] + (values[knot + 1, n] - values[knot, n])
            out[knot, n] = (bend - coupling * out[knot - 1, n]) * pivot
    for knot in range(last - 2, 1, -1):
        for n in range(values.shape[1]):
            out[knot, n] -= factors[knot] * out[knot + 1, n]
    for n in range(values.shape[1]):
        out[0, n] = 2 * out[1, n] - out[2, n]
        out[last, n] = 2 * out[last - 1, n] - out[last - 2, n]


@inline
def _piece(
    values: Singles, curvatures: Singles, knot: int, n: int
) -> tuple[float, float, float, float]:
    """Return the coefficients, lowest first, of one column's cubic after a knot."""
    here, there = curvatures[knot, n], curvatures[knot + 1, n]
    slope = values[knot + 1, n] - values[knot, n] - here - here - there
    return values[knot, n], slope, here + here + here, there - here


@kernel
def _read_spline(values: Singles, curvatures: Singles, reads: Floats, out: Singles) -> None:
    for n in range(reads.size):
        knot = int(reads[n])
        u = reads[n] - knot
        for part in range(2):
            c0, c1, c2, c3 = _piece(values, curvatures, knot, part)
            out[2 * n + part] = c0 + u * (c1 + u * (c2 + u * c3))


@kernel
def _filter(
    parts: Singles,
    values: Singles,
    curvatures: Singles,
    position: float,
    per_sample: float,
    cubics: Singles,
    out: Samples,
) -> None:
    """Filter a run between two knots at a time. A run's last block spills into the next run."""
    count, taps, stride = out.size - WIDTH, values.shape[1] // 2, parts.shape[1]
    done = 0
    while done < count:
        knot = min(max(math.floor(position + done * per_sample), 0), len(values) - 2)
        stop = count
        if knot < len(values) - 2:
            stop = min(max(math.ceil((knot + 1 - position) / per_sample), done + 1), count)
        for n in range(2 * taps):
            cubics[0, n], cubics[1, n], cubics[2, n], cubics[3, n] = _piece(
                values, curvatures, knot, n
            )
        for n in range(done, stop, WIDTH):
            u = ramp() * per_sample + (position - knot + n * per_sample)
            u = least(greatest(u, 0.0), 1.0)
            real_real = real_imag = imag_real = imag_imag = splat(0.0)
            for tap in range(taps):
                k, newest = 2 * tap, n + taps - 1 - tap
                h_real = cubics[0, k] + u * (cubics[1, k] + u * (cubics[2, k] + u * cubics[3, k]))
                k += 1
                h_imag = cubics[0, k] + u * (cubics[1, k] + u * (cubics[2, k] + u * cubics[3, k]))
                real, imag = load(parts, newest), load(parts, newest + stride)
                real_real += real * h_real
                real_imag += real * h_imag
                imag_real += imag * h_real
                imag_imag += imag * h_imag
            store_complex(out, n, real_real - imag_imag, real_imag + imag_real)
        done = stop
