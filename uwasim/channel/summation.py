"""The kernel that sums delayed, time-scaled copies of a signal.

Steady paths pass None for `knots`, and Numba then compiles none of the code for changes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uwasim.channel import perturbations
from uwasim.channel.interpolation import HALF_TAPS, POWERS, evaluate, fill_polynomials
from uwasim.channel.perturbations import GROUP, MIDDLE, TILE_BLOCKS, Knots, gain_in, lead_at, spread
from uwasim.core.arrays import Floats, Integers, Samples, Singles
from uwasim.core.jit import inline, kernel
from uwasim.core.lane_trigonometry import phasor
from uwasim.core.lanes import WIDTH, Lanes, aligned_rows, load, ramp, splat, store, store_complex

# Columns of a table of paths. Output sample n reads the input at n + lead, where
# lead = LEAD + SLOPE n + CURVE n**2, and is turned by PHASE + lead * carrier / sample rate cycles.
LEAD, SLOPE, CURVE, PHASE, AMPLITUDE, RELATIVE_LENGTH = range(6)

# Fixed offsets show the compiler that the runs do not overlap, so it vectorises.
_OFFSET, _RATE, _TURN = range(0, 3 * TILE_BLOCKS, TILE_BLOCKS)
_SILENCE = HALF_TAPS + WIDTH + 1  # This far outside the input, a whole block reads zeros.


class SummationScratch(NamedTuple):
    padded: Singles
    polynomials: Singles
    sums: Singles  # Real and imaginary rows of the filtered total, then of two terms or four.
    reads: NDArray[np.int32]  # (path, block)
    motion: Singles  # (path, block), runs side by side
    weights: Singles  # (path, first term | second term | curve)
    taps: Singles


def make_scratch(
    *, input_span: int, segment: int, paths: int, taps: int, steady: bool
) -> SummationScratch:
    """Allocate for segments of the output that each read at most `input_span` samples."""
    length = input_span + 2 * _SILENCE + 2 * HALF_TAPS + 4 * WIDTH
    return SummationScratch(
        aligned_rows(2, length),
        aligned_rows(2 * POWERS, length),
        aligned_rows(6 if steady else 10, segment + taps),
        np.empty((paths, TILE_BLOCKS), np.int32),
        aligned_rows(paths, 3 * TILE_BLOCKS),
        np.empty((paths, 3), np.float32),
        np.empty((taps, 2), np.float32),
    )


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
            least += lead_at(knots, skipped + path, begin + MIDDLE) - 1
            most += lead_at(knots, skipped + path, end - MIDDLE) + 1
        earliest = min(earliest, begin + least + begin * (slope + begin * curve))
        latest = max(latest, end + most + end * (slope + end * curve))
    lowest, highest = float(-_SILENCE), float(input_size + _SILENCE)
    return int(min(max(earliest - 2, lowest), highest)), int(min(max(latest, lowest), highest))


@inline
def _locate(
    paths: Floats,
    knots: Knots | None,
    carrier_cycles: float,
    begin: int,
    window: tuple[int, int],
    scratch: SummationScratch,
) -> None:
    """Find where each path reads in each block of a tile. This needs float64; the rest does not."""
    reads, motion, (first, last) = scratch.reads, scratch.motion, window
    for path in range(paths.shape[0]):
        lead, slope, curve = paths[path, LEAD], paths[path, SLOPE], paths[path, CURVE]
        phase = paths[path, PHASE]
        for block in range(TILE_BLOCKS):
            start = float(begin + block * WIDTH)
            middle = start + MIDDLE
            exact = lead + middle * (slope + middle * curve)
            if knots is not None:
                exact += knots.leads[path, block]
            whole = np.rint(exact)
            cycles = phase + carrier_cycles * whole
            reads[path, block] = np.int32(min(max(start + whole - first, 0.0), float(last - first)))
            motion[path, _OFFSET + block] = exact - whole
            motion[path, _RATE + block] = slope + 2 * middle * curve
            motion[path, _TURN + block] = cycles - np.rint(cycles)


@inline
def _heard(
    path: int,
    block: int,
    rate: float,
    bend: float,
    carrier_cycles: float,
    scratch: SummationScratch,
) -> tuple[Lanes, Lanes]:
    """Return a block of one path's delayed and turned signal."""
    motion, lane = scratch.motion, ramp() - MIDDLE
    mu = motion[path, _OFFSET + block] + lane * (rate + lane * bend)
    real, imag = evaluate(scratch.polynomials, scratch.reads[path, block], mu)
    cos, sin = phasor(motion[path, _TURN + block] + mu * carrier_cycles)
    return real * cos - imag * sin, real * sin + imag * cos


@inline
def _sum_tile(
    count: int, carrier_cycles: float, at: int, blocks: int, scratch: SummationScratch
) -> None:
    """Sum the paths with two sets of weights."""
    weights, sums = scratch.weights, scratch.sums
    stride = sums.shape[1]
    for block in range(blocks):
        real0 = imag0 = real1 = imag1 = splat(0.0)
        for path in range(count):
            rate = scratch.motion[path, _RATE + block]
            real, imag = _heard(path, block, rate, weights[path, 2], carrier_cycles, scratch)
            real0 += real * weights[path, 0]
            imag0 += imag * weights[path, 0]
            real1 += real * weights[path, 1]
            imag1 += imag * weights[path, 1]
        n = 2 * stride + at + block * WIDTH
        store(sums, n, real0)
        store(sums, n + stride, imag0)
        store(sums, n + 2 * stride, real1)
        store(sums, n + 3 * stride, imag1)


@inline
def _add_tile(
    count: int,
    runs: Singles,
    carrier_cycles: float,
    at: int,
    blocks: int,
    scratch: SummationScratch,
) -> None:
    """Add changing paths to the sums of four terms."""
    motion, sums = scratch.motion, scratch.sums
    stride = sums.shape[1]
    for block in range(blocks):
        n = 2 * stride + at + block * WIDTH
        real0, imag0 = load(sums, n), load(sums, n + stride)
        real1, imag1 = load(sums, n + 2 * stride), load(sums, n + 3 * stride)
        real2, imag2 = load(sums, n + 4 * stride), load(sums, n + 5 * stride)
        real3, imag3 = load(sums, n + 6 * stride), load(sums, n + 7 * stride)
        for path in range(count):
            rate = motion[path, _RATE + block] + runs[path, perturbations.RATE_RUN + block]
            bend = runs[path, perturbations.BEND_RUN + block]
            real, imag = _heard(path, block, rate, bend, carrier_cycles, scratch)
            cos, sin = gain_in(runs, path, block)
            real, imag = real * cos - imag * sin, real * sin + imag * cos
            x = runs[path, perturbations.LENGTH_RUN + block]
            real0, imag0 = real0 + real, imag0 + imag
            real1, imag1 = real1 + real * x, imag1 + imag * x
            real2, imag2 = real2 + real * (x * x), imag2 + imag * (x * x)
            real3, imag3 = real3 + real * (x * x * x), imag3 + imag * (x * x * x)
        for row, lanes in enumerate((real0, imag0, real1, imag1, real2, imag2, real3, imag3)):
            store(sums, n + row * stride, lanes)


@inline
def _sum_terms(
    paths: Floats,
    knots: Knots | None,
    skipped: int,
    carrier_cycles: float,
    term: int,
    begin: int,
    blocks: int,
    window: tuple[int, int],
    scratch: SummationScratch,
) -> None:
    """Sum a segment of the paths for the next two terms, or the next four if they change."""
    if knots is None:
        for path in range(paths.shape[0]):
            weight = paths[path, AMPLITUDE] * paths[path, RELATIVE_LENGTH] ** term
            scratch.weights[path, 0] = weight
            scratch.weights[path, 1] = weight * paths[path, RELATIVE_LENGTH]
            scratch.weights[path, 2] = paths[path, CURVE]
    for block in range(0, blocks, TILE_BLOCKS):
        at, tile = block * WIDTH, min(TILE_BLOCKS, blocks - block)
        if knots is None:
            _locate(paths, None, carrier_cycles, begin + at, window, scratch)
            _sum_tile(paths.shape[0], carrier_cycles, at, tile, scratch)
        else:
            for row in range(2, scratch.sums.shape[0]):
                for n in range(at, at + tile * WIDTH, WIDTH):
                    store(scratch.sums, row * scratch.sums.shape[1] + n, splat(0.0))
            for first in range(0, paths.shape[0], GROUP):
                group = paths[first : first + GROUP]
                for slot in range(group.shape[0]):
                    steady = (
                        group[slot, CURVE],
                        group[slot, AMPLITUDE],
                        group[slot, RELATIVE_LENGTH],
                    )
                    spread(knots, skipped + first + slot, slot, steady, term, begin + at, tile)
                _locate(group, knots, carrier_cycles, begin + at, window, scratch)
                _add_tile(group.shape[0], knots.runs, carrier_cycles, at, tile, scratch)


@inline
def _add_filtered(
    taps: Samples,
    half: int,
    shift_cycles: float,
    term: int,
    margin: int,
    count: int,
    scratch: SummationScratch,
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

    stride, row = sums.shape[1], 2 + 2 * term % (sums.shape[0] - 2)
    for n in range(0, count, WIDTH):
        newest = row * stride + margin + n + half
        real_real = real_imag = imag_real = imag_imag = splat(0.0)
        if term > 0:
            real_real, real_imag = load(sums, n), load(sums, stride + n)
        for tap in range(2 * half + 1):
            real, imag = load(sums, newest - tap), load(sums, newest - tap + stride)
            real_real += real * moved[tap, 0]
            real_imag += real * moved[tap, 1]
            imag_real += imag * moved[tap, 0]
            imag_imag += imag * moved[tap, 1]
        store(sums, n, real_real - imag_imag)
        store(sums, stride + n, real_imag + imag_real)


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
    scratch: SummationScratch,
    out: Samples,
) -> None:
    """Fill each row of `out`, whose length is whole blocks, from its own paths and run of input."""
    taps, half_taps, shift_cycles = filters
    margin, at_once = taps.shape[2] // 2, scratch.sums.shape[0] // 2 - 1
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
                if term % at_once == 0:
                    _sum_terms(
                        paths,
                        knots,
                        skipped,
                        carrier_cycles,
                        term,
                        begin - margin,
                        blocks,
                        (first, last),
                        scratch,
                    )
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
                real = load(scratch.sums, n)
                imag = load(scratch.sums, scratch.sums.shape[1] + n)
                store_complex(out[row], begin + n, real, imag)
