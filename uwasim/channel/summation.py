"""The kernel that sums delayed, time-scaled copies of a signal.

Steady paths pass None for `knots`, and Numba then compiles none of the code for changes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uwasim.arrays import Floats, Integers, Samples, Singles
from uwasim.channel import changes
from uwasim.channel.changes import Knots, cubic, parabola
from uwasim.channel.interpolation import HALF_TAPS, POWERS, evaluate, fill_polynomials
from uwasim.compute.jit import inline, kernel
from uwasim.compute.lanes import WIDTH, Lanes, aligned_rows, load, ramp, splat, store, store_complex
from uwasim.compute.phasor import phasor

# Columns of a table of paths. Output sample n reads the input at n + lead, where
# lead = LEAD + SLOPE n + CURVE n**2, and is turned by PHASE + lead * carrier / sample rate cycles.
LEAD, SLOPE, CURVE, PHASE, AMPLITUDE, RELATIVE_LENGTH = range(6)

_TILE_BLOCKS = 64  # Blocks whose positions are worked out together.
# Fixed offsets show the compiler that the runs do not overlap, so it vectorises.
_OFFSET, _RATE, _TURN = range(0, 3 * _TILE_BLOCKS, _TILE_BLOCKS)
# Changing paths have more: _REAL and _IMAG each begin the three runs of a parabola of gain.
_BEND, _LENGTH, _REAL, _IMAG, _RUNS = (run * _TILE_BLOCKS for run in (3, 4, 5, 8, 11))
_SILENCE = HALF_TAPS + WIDTH + 1  # This far outside the input, a whole block reads zeros.
_MIDDLE = (WIDTH - 1) / 2


class Scratch(NamedTuple):
    padded: Singles
    polynomials: Singles
    sums: Singles  # Real and imaginary rows of two terms, then of the filtered total.
    reads: NDArray[np.int32]  # (path, block)
    motion: Singles  # (path, block), runs side by side
    weights: Singles  # (path, first term | second term | curve)
    taps: Singles


def make_scratch(*, input_span: int, segment: int, paths: int, taps: int, steady: bool) -> Scratch:
    """Allocate for segments of the output that each read at most `input_span` samples."""
    length = input_span + 2 * _SILENCE + 2 * HALF_TAPS + 4 * WIDTH
    return Scratch(
        aligned_rows(2, length),
        aligned_rows(2 * POWERS, length),
        aligned_rows(6, segment + taps),
        np.empty((paths, _TILE_BLOCKS), np.int32),
        aligned_rows(paths, _BEND if steady else _RUNS),
        np.empty((paths, 3), np.float32),
        np.empty((taps, 2), np.float32),
    )


@inline
def _lead_at(knots: Knots, path: int, sample: float) -> float:
    position = (sample - knots.first_sample) * knots.per_sample
    knot, lead = int(position), knots.values[path, changes.LEAD]
    through = cubic(lead[knot - 1], lead[knot], lead[knot + 1], lead[knot + 2])
    return parabola(through, position - knot, 1.0)[0]


@inline
def _window(
    paths: Floats, knots: Knots | None, skipped: int, begin: int, end: int, input_size: int
) -> tuple[int, int]:
    """Return the first and the last input samples at which a block of these outputs can start."""
    earliest, latest = math.inf, -math.inf
    for path in range(paths.shape[0]):
        lead, slope, curve = paths[path, LEAD], paths[path, SLOPE], paths[path, CURVE]
        least = most = lead
        if knots is not None:
            least += _lead_at(knots, skipped + path, begin + _MIDDLE) - 1
            most += _lead_at(knots, skipped + path, end - _MIDDLE) + 1
        earliest = min(earliest, begin + least + begin * (slope + begin * curve))
        latest = max(latest, end + most + end * (slope + end * curve))
    lowest, highest = float(-_SILENCE), float(input_size + _SILENCE)
    return int(min(max(earliest - 2, lowest), highest)), int(min(max(latest, lowest), highest))


@inline
def _place(
    path: int,
    block: int,
    start: float,
    exact: float,
    turn: tuple[float, float],
    span: float,
    scratch: Scratch,
) -> None:
    """Split a lead into where a block reads, and the fractions of a sample and a cycle left."""
    whole = np.rint(exact)
    cycles = turn[0] + turn[1] * whole
    scratch.reads[path, block] = np.int32(min(max(start + whole, 0.0), span))
    scratch.motion[path, _OFFSET + block] = exact - whole
    scratch.motion[path, _TURN + block] = cycles - np.rint(cycles)


@inline
def _locate(
    paths: Floats, carrier_cycles: float, begin: int, first: int, last: int, scratch: Scratch
) -> None:
    """Find where each path reads in each block of a tile. This needs float64; the rest does not."""
    for path in range(paths.shape[0]):
        lead, slope, curve = paths[path, LEAD], paths[path, SLOPE], paths[path, CURVE]
        turn = paths[path, PHASE], carrier_cycles
        for block in range(_TILE_BLOCKS):
            start = float(begin + block * WIDTH)
            middle = start + _MIDDLE
            exact = lead + middle * (slope + middle * curve)
            _place(path, block, start - first, exact, turn, float(last - first), scratch)
            scratch.motion[path, _RATE + block] = slope + 2 * middle * curve


@inline
def _locate_changing(
    paths: Floats,
    knots: Knots,
    skipped: int,
    carrier_cycles: float,
    term: int,
    begin: int,
    blocks: int,
    first: int,
    last: int,
    scratch: Scratch,
) -> None:
    """Like `_locate`, and find each block's gain and length too, a run between knots at a time."""
    motion, scale = scratch.motion, knots.per_sample
    origin, stride = (begin + _MIDDLE - knots.first_sample) * scale, WIDTH * scale
    for path in range(paths.shape[0]):
        lead, slope, curve = paths[path, LEAD], paths[path, SLOPE], paths[path, CURVE]
        turn = paths[path, PHASE], carrier_cycles
        values, done = knots.values[skipped + path], 0
        while done < blocks:
            knot = int(origin + done * stride)
            stop = min(max(math.ceil((knot + 1 - origin) / stride), done + 1), blocks)
            a = _weighted(values, knot - 1, paths[path], term)
            b = _weighted(values, knot, paths[path], term)
            c = _weighted(values, knot + 1, paths[path], term)
            d = _weighted(values, knot + 2, paths[path], term)
            leads, lengths = cubic(a[0], b[0], c[0], d[0]), cubic(a[3], b[3], c[3], d[3])
            reals, imags = cubic(a[1], b[1], c[1], d[1]), cubic(a[2], b[2], c[2], d[2])
            # The bounds show the compiler that no index is negative and no runs overlap.
            for block in range(max(done, 0), min(stop, _TILE_BLOCKS)):
                start = float(begin + block * WIDTH)
                middle, u = start + _MIDDLE, origin - knot + block * stride
                more, faster, bend = parabola(leads, u, scale)
                exact = lead + more + middle * (slope + middle * curve)
                _place(path, block, start - first, exact, turn, float(last - first), scratch)
                motion[path, _RATE + block] = slope + faster + 2 * middle * curve
                motion[path, _BEND + block] = curve + bend
                motion[path, _LENGTH + block] = parabola(lengths, u, scale)[0]
                _put(motion, path, _REAL + block, parabola(reals, u, scale))
                _put(motion, path, _IMAG + block, parabola(imags, u, scale))
            done = stop


@inline
def _weighted(
    values: Floats, knot: int, path: Floats, term: int
) -> tuple[float, float, float, float]:
    """Return a knot's lead, its gain as one term of absorption weighs it, and its length."""
    length = path[RELATIVE_LENGTH] + values[changes.LENGTH, knot]
    weight = path[AMPLITUDE]
    for _ in range(term):
        weight *= length
    real, imag = values[changes.REAL, knot], values[changes.IMAG, knot]
    return values[changes.LEAD, knot], weight * real, weight * imag, length


@inline
def _put(motion: Singles, path: int, at: int, terms: tuple[float, float, float]) -> None:
    motion[path, at] = terms[0]
    motion[path, at + _TILE_BLOCKS] = terms[1]
    motion[path, at + 2 * _TILE_BLOCKS] = terms[2]


@inline
def _gain(motion: Singles, path: int, at: int, lane: Lanes) -> Lanes:
    slope = motion[path, at + _TILE_BLOCKS] + lane * motion[path, at + 2 * _TILE_BLOCKS]
    return motion[path, at] + lane * slope


@inline
def _sum_tile(
    count: int, knots: Knots | None, carrier_cycles: float, at: int, blocks: int, scratch: Scratch
) -> None:
    """Sum the paths with two sets of weights."""
    motion, weights, sums = scratch.motion, scratch.weights, scratch.sums
    stride = sums.shape[1]
    lane = ramp() - _MIDDLE
    for block in range(blocks):
        real0 = imag0 = real1 = imag1 = splat(0.0)
        for path in range(count):
            bend = weights[path, 2] if knots is None else motion[path, _BEND + block]
            mu = motion[path, _OFFSET + block] + lane * (motion[path, _RATE + block] + lane * bend)
            real, imag = evaluate(scratch.polynomials, scratch.reads[path, block], mu)
            cos, sin = phasor(motion[path, _TURN + block] + mu * carrier_cycles)
            real, imag = real * cos - imag * sin, real * sin + imag * cos
            if knots is None:
                real0 += real * weights[path, 0]
                imag0 += imag * weights[path, 0]
                real1 += real * weights[path, 1]
                imag1 += imag * weights[path, 1]
            else:
                cos = _gain(motion, path, _REAL + block, lane)
                sin = _gain(motion, path, _IMAG + block, lane)
                real, imag = real * cos - imag * sin, real * sin + imag * cos
                real0 += real
                imag0 += imag
                real1 += real * motion[path, _LENGTH + block]
                imag1 += imag * motion[path, _LENGTH + block]
        n = at + block * WIDTH
        store(sums, n, real0)
        store(sums, n + stride, imag0)
        store(sums, n + 2 * stride, real1)
        store(sums, n + 3 * stride, imag1)


@inline
def _add_filtered(
    taps: Samples,
    half: int,
    shift_cycles: float,
    term: int,
    margin: int,
    count: int,
    scratch: Scratch,
) -> None:
    """Filter one term's sum, with the taps moved to the Doppler-shifted carrier, into the total."""
    sums, moved = scratch.sums, scratch.taps
    angle = 2 * math.pi * shift_cycles
    step = complex(math.cos(angle), math.sin(angle))
    turn = complex(math.cos(half * angle), -math.sin(half * angle))
    for tap in range(2 * half + 1):
        value = taps[taps.size // 2 - half + tap] * turn
        moved[tap, 0], moved[tap, 1] = value.real, value.imag
        turn *= step

    stride = sums.shape[1]
    for n in range(0, count, WIDTH):
        newest = 2 * (term % 2) * stride + margin + n + half
        real_real = real_imag = imag_real = imag_imag = splat(0.0)
        if term > 0:
            real_real, real_imag = load(sums, 4 * stride + n), load(sums, 5 * stride + n)
        for tap in range(2 * half + 1):
            real, imag = load(sums, newest - tap), load(sums, newest - tap + stride)
            real_real += real * moved[tap, 0]
            real_imag += real * moved[tap, 1]
            imag_real += imag * moved[tap, 0]
            imag_imag += imag * moved[tap, 1]
        store(sums, 4 * stride + n, real_real - imag_imag)
        store(sums, 5 * stride + n, real_imag + imag_real)


@kernel
def sum_paths(
    inputs: Samples,
    input_runs: Integers,
    table: Floats,
    path_starts: Integers,
    knots: Knots | None,
    carrier_cycles: float,
    filters: tuple[Samples, Integers, Floats],
    interpolator: Singles,
    segment: int,
    scratch: Scratch,
    out: Samples,
) -> None:
    """Fill each row of `out`, whose length is whole blocks, from its own paths and run of input."""
    taps, half_taps, shift_cycles = filters
    margin = taps.shape[2] // 2
    for row in range(out.shape[0]):
        signal = inputs[input_runs[row, 0] : input_runs[row, 1]]
        paths = table[path_starts[row] : path_starts[row + 1]]
        skipped = path_starts[row] - path_starts[0]  # Knots are given only for these rows.
        for begin in range(0, out.shape[1], segment):
            count = min(segment, out.shape[1] - begin)
            blocks = (count + 2 * margin + WIDTH - 1) // WIDTH
            first, last = _window(
                paths, knots, skipped, begin - margin, begin - margin + blocks * WIDTH, signal.size
            )
            fill_polynomials(
                signal,
                first,
                last - first + WIDTH,
                interpolator,
                scratch.padded,
                scratch.polynomials,
            )
            for term in range(half_taps.shape[1]):
                if half_taps[row, term] < 0:
                    break
                if term % 2 == 0:
                    for path in range(paths.shape[0]):
                        weight = paths[path, AMPLITUDE] * paths[path, RELATIVE_LENGTH] ** term
                        scratch.weights[path, 0] = weight
                        scratch.weights[path, 1] = weight * paths[path, RELATIVE_LENGTH]
                        scratch.weights[path, 2] = paths[path, CURVE]
                    for block in range(0, blocks, _TILE_BLOCKS):
                        at = block * WIDTH
                        start, tile = begin - margin + at, min(_TILE_BLOCKS, blocks - block)
                        if knots is None:
                            _locate(paths, carrier_cycles, start, first, last, scratch)
                        else:
                            _locate_changing(
                                paths,
                                knots,
                                skipped,
                                carrier_cycles,
                                term,
                                start,
                                tile,
                                first,
                                last,
                                scratch,
                            )
                        _sum_tile(paths.shape[0], knots, carrier_cycles, at, tile, scratch)
                _add_filtered(
                    taps[row, term],
                    half_taps[row, term],
                    shift_cycles[row],
                    term,
                    margin,
                    count,
                    scratch,
                )
            for n in range(0, count, WIDTH):
                real = load(scratch.sums, 4 * scratch.sums.shape[1] + n)
                imag = load(scratch.sums, 5 * scratch.sums.shape[1] + n)
                store_complex(out[row], begin + n, real, imag)
