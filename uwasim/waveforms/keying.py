"""The kernels that turn symbols into shaped pulses or tones, at any number of samples a symbol.

Symbol k fills the time from k to k + 1, counted in symbols.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uwasim.core.arrays import Floats, Integers, Samples, Singles
from uwasim.core.jit import inline, kernel
from uwasim.core.lane_trigonometry import phasor
from uwasim.core.lanes import WIDTH, Lanes, greatest, least, load, ramp, splat, store, store_complex

Symbols = NDArray[np.uint8]

# Columns of a table of waveforms. STEP is symbols a sample, and START the time of sample zero.
# SHAPE is the roll-off or the FSK index, and SPAN the pulse's half length: zero for FSK.
ORDER, STEP, START, SHAPE, SPAN, OFFSET_CYCLES, PHASE_CYCLES = range(7)

_POINTS_PER_SYMBOL = 64  # Of the pulse's table, which is interpolated linearly.

# A Gaussian filter rounds each corner of the phase. By how much, u deviations from the corner and
# up to _REACH, is (1 - u / _REACH)^2 times this polynomial of u / _REACH, to 2e-5.
_REACH = 4.5
_U = np.linspace(0, 0.99, 100)
_ROUNDING = tuple(
    np.polyfit(
        _U,
        [
            math.exp(-u * u / 2) / math.sqrt(2 * math.pi) - u * math.erfc(u / math.sqrt(2)) / 2
            for u in _REACH * _U
        ]
        / (1 - _U) ** 2,
        7,
        w=(1 - _U) ** 2,
    )
)


class Scratch(NamedTuple):
    pulse: Singles
    reads: Integers  # For each symbol, where sample zero would read its pulse.
    weights: Singles  # For each symbol: share of the next row of the table, real, imaginary.
    points: Singles


def make_scratch(table: Floats, symbols: int) -> Scratch:
    """Allocate for a table of waveforms with at most this many symbols each."""
    phases = table[:, STEP] * _POINTS_PER_SYMBOL + 2
    length = 2 * table[:, SPAN] / table[:, STEP] + 4 * WIDTH
    return Scratch(
        np.empty(int((phases * length).max()) + 1, np.float32),
        np.empty(symbols, np.int64),
        np.empty((symbols, 3), np.float32),
        np.empty((2, 256), np.float32),
    )


@inline
def _sinc(x: Lanes) -> Lanes:
    cycles = 0.5 * x + 1e-20  # Never quite zero.
    return phasor(cycles)[1] / (2 * math.pi * cycles)


@inline
def _root_raised_cosine(t: Lanes, roll_off: float) -> Lanes:
    """The pulse of unit energy, written with sincs so that it has no 0 / 0 to step around."""
    cos, sin = phasor(0.5 * t + 0.125)
    edges = cos * _sinc(roll_off * t + 0.25) + sin * _sinc(roll_off * t - 0.25)
    return (1 - roll_off) * _sinc((1 - roll_off) * t) + roll_off * edges


@inline
def carrier_cycles(waveform: Floats, n: int) -> Lanes:
    cycles = waveform[PHASE_CYCLES] + waveform[OFFSET_CYCLES] * n
    return (cycles - np.rint(cycles)) + ramp() * waveform[OFFSET_CYCLES]


@inline
def _sum_pulses(waveform: Floats, count: int, pace: float, scratch: Scratch, out: Samples) -> None:
    """Sum pulses whose heights are in the scratch. They are 1 / pace symbols wide."""
    step, start, span = waveform[STEP], waveform[START], waveform[SPAN]
    pulse, reads, weights, _ = scratch

    # Each row of the table holds the pulse at whole samples, a fraction later than the row before.
    phases = int(step * _POINTS_PER_SYMBOL) + 1
    center = int(span / step) + WIDTH + 2
    length = (2 * center + WIDTH - 1) // WIDTH * WIDTH
    for phase in range(phases + 1):
        for n in range(0, length, WIDTH):
            t = (ramp() + (n - center + phase / phases)) * step
            fade = greatest(least(span - greatest(t, 0.0 - t), 1.0), 0.0)
            store(pulse, phase * length + n, fade * _root_raised_cosine(t * pace, waveform[SHAPE]))

    for k in range(count):
        position = (start - k - 0.5) / step
        whole = math.floor(position)
        fraction = (position - whole) * phases
        phase = min(int(fraction), phases - 1)
        reads[k] = phase * length + center + whole
        weights[k, 0] = fraction - phase

    for n in range(0, out.size, WIDTH):
        time = start + n * step - 0.5
        first = max(math.floor(time - span) + 1, 0)
        stop = min(math.floor(time + (WIDTH - 1) * step + span) + 1, count)
        real = imag = splat(0.0)
        for k in range(np.uint64(first), np.uint64(max(stop, first))):
            early = load(pulse, reads[k] + n)
            value = early + (load(pulse, reads[k] + n + length) - early) * weights[k, 0]
            real += value * weights[k, 1]
            imag += value * weights[k, 2]
        cos, sin = phasor(carrier_cycles(waveform, n))
        store_complex(out, n, real * cos - imag * sin, real * sin + imag * cos)


@inline
def _phase_shift_keying(waveform: Floats, symbols: Symbols, scratch: Scratch, out: Samples) -> None:
    order, (_, _, weights, points) = int(waveform[ORDER]), scratch
    for point in range(order):
        angle = 2 * math.pi * point / order
        points[0, point], points[1, point] = math.cos(angle), math.sin(angle)
    for k in range(symbols.size):
        point = symbols[k] & (order - 1)
        weights[k, 1], weights[k, 2] = points[0, point], points[1, point]
    _sum_pulses(waveform, symbols.size, 1.0, scratch, out)


@inline
def _tone_cycles(
    waveform: Floats, symbols: Symbols, n: int, passed: int, passed_cycles: float
) -> tuple[Lanes, int, float]:
    """Return the phase of a block, and the symbols and the phase that have passed before it."""
    order, step = int(waveform[ORDER]), waveform[STEP]
    index, middle, time = waveform[SHAPE], (order - 1) / 2, waveform[START] + n * step
    while passed + 1 <= time and passed < symbols.size:
        passed_cycles += index * ((symbols[passed] & (order - 1)) - middle)
        passed += 1
    passed_cycles -= np.rint(passed_cycles)
    cycles = carrier_cycles(waveform, n) + passed_cycles
    for k in range(passed, min(int(time + (WIDTH - 1) * step) + 1, symbols.size)):
        elapsed = greatest(least((time - k) + ramp() * step, 1.0), 0.0)
        cycles += elapsed * (index * ((symbols[k] & (order - 1)) - middle))
    return cycles, passed, passed_cycles


@inline
def _frequency_shift_keying(waveform: Floats, symbols: Symbols, out: Samples) -> None:
    passed, passed_cycles = 0, 0.0
    for n in range(0, out.size, WIDTH):
        cycles, passed, passed_cycles = _tone_cycles(waveform, symbols, n, passed, passed_cycles)
        cos, sin = phasor(cycles)
        store_complex(out, n, cos, sin)


@kernel
def key(table: Floats, symbols: Symbols, runs: Integers, scratch: Scratch, out: Samples) -> None:
    """Write each PSK or FSK waveform to its run of `out`, which is whole blocks.

    Only the low bits of a symbol count, so random bytes are a random payload for any order.
    """
    for row in range(table.shape[0]):
        waveform, run = table[row], out[runs[row, 0] : runs[row, 1]]
        if waveform[SPAN] == 0:
            _frequency_shift_keying(waveform, symbols[row], run)
        else:
            used = int(waveform[START] + run.size * waveform[STEP] + waveform[SPAN]) + 1
            _phase_shift_keying(waveform, symbols[row, : max(used, 0)], scratch, run)


@kernel
def shape_points(
    table: Floats,
    points: Samples,
    point_runs: Integers,
    pace: float,
    runs: Integers,
    scratch: Scratch,
    out: Samples,
) -> None:
    """Like `key`, for pulses of any complex heights. Each waveform has a run of `points`."""
    for row in range(table.shape[0]):
        own = points[point_runs[row, 0] : point_runs[row, 1]]
        for k in range(own.size):
            scratch.weights[k, 1], scratch.weights[k, 2] = own[k].real, own[k].imag
        _sum_pulses(table[row], own.size, pace, scratch, out[runs[row, 0] : runs[row, 1]])


@kernel
def key_smoothly(
    table: Floats, deviations: Floats, symbols: Symbols, runs: Integers, out: Samples
) -> None:
    """Like `key`, for binary FSK through Gaussian filters of some deviations, in symbols."""
    for row in range(table.shape[0]):
        waveform, bits, run = table[row], symbols[row], out[runs[row, 0] : runs[row, 1]]
        step, reach = waveform[STEP], _REACH * deviations[row]
        height, per_reach = waveform[SHAPE] * deviations[row], 1 / reach
        passed, passed_cycles = 0, 0.0
        for n in range(0, run.size, WIDTH):
            cycles, passed, passed_cycles = _tone_cycles(waveform, bits, n, passed, passed_cycles)
            time = waveform[START] + n * step
            stop = min(math.floor(time + (WIDTH - 1) * step + reach) + 1, bits.size)
            for k in range(max(math.ceil(time - reach), 1), stop):
                away = ((time - k) + ramp() * step) * per_reach
                u = least(greatest(away, 0.0 - away), 1.0)
                rounding = splat(0.0)
                for coefficient in _ROUNDING:
                    rounding = rounding * u + coefficient
                turn = float(bits[k] & 1) - float(bits[k - 1] & 1)
                cycles += rounding * ((1.0 - u) * (1.0 - u) * (height * turn))
            cos, sin = phasor(cycles)
            store_complex(run, n, cos, sin)


@kernel
def turn(table: Floats, runs: Integers, out: Samples) -> None:
    """Give runs of samples that were made elsewhere their offsets and phases."""
    for row in range(table.shape[0]):
        run = out[runs[row, 0] : runs[row, 1]]
        offset = 2 * math.pi * table[row, OFFSET_CYCLES]
        phase = 2 * math.pi * table[row, PHASE_CYCLES]
        step = complex(math.cos(offset), math.sin(offset))
        carrier = complex(math.cos(phase), math.sin(phase))
        for n in range(run.size):
            run[n] *= carrier
            carrier *= step
