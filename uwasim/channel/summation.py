"""The kernel that sums delayed, time-scaled copies of a signal."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uwasim.arrays import Floats, Integers, Samples, Singles
from uwasim.channel.interpolation import HALF_TAPS, POWERS, evaluate, fill_polynomials
from uwasim.compute.jit import inline, kernel
from uwasim.compute.lanes import WIDTH, aligned_rows, load, ramp, splat, store, store_complex
from uwasim.compute.phasor import phasor

# Columns of a table of paths. Output sample n reads the input at n + lead, where
# lead = LEAD + SLOPE n + CURVE n**2, and is turned by PHASE + lead * carrier / sample rate cycles.
LEAD, SLOPE, CURVE, PHASE, AMPLITUDE, RELATIVE_LENGTH = range(6)

_TILE_BLOCKS = 64  # Blocks whose positions are worked out together.
# Fixed offsets show the compiler that the three runs do not overlap, so it vectorises.
_OFFSET, _RATE, _TURN = range(0, 3 * _TILE_BLOCKS, _TILE_BLOCKS)
_SILENCE = HALF_TAPS + WIDTH + 1  # This far outside the input, a whole block reads zeros.
_MIDDLE = (WIDTH - 1) / 2


class Scratch(NamedTuple):
    padded: Singles
    polynomials: Singles
    sums: Singles  # Real and imaginary rows of two terms, then of the filtered total.
    reads: NDArray[np.int32]  # (path, block)
    motion: Singles  # (path, block), three runs side by side
    weights: Singles  # (path, first term | second term | curve)
    taps: Singles


def make_scratch(*, input_span: int, segment: int, paths: int, taps: int) -> Scratch:
    """Allocate for segments of the output that each read at most `input_span` samples."""
    length = input_span + 2 * _SILENCE + 2 * HALF_TAPS + 4 * WIDTH
    return Scratch(
        aligned_rows(2, length),
        aligned_rows(2 * POWERS, length),
        aligned_rows(6, segment + taps),
        np.empty((paths, _TILE_BLOCKS), np.int32),
        aligned_rows(paths, 3 * _TILE_BLOCKS),
        np.empty((paths, 3), np.float32),
        np.empty((taps, 2), np.float32),
    )


@inline
def _window(paths: Floats, begin: int, end: int, input_size: int) -> tuple[int, int]:
    """Return the first and the last input samples at which a block of these outputs can start."""
    earliest, latest = math.inf, -math.inf
    for path in range(paths.shape[0]):
        lead, slope, curve = paths[path, LEAD], paths[path, SLOPE], paths[path, CURVE]
        earliest = min(earliest, begin + lead + begin * (slope + begin * curve))
        latest = max(latest, end + lead + end * (slope + end * curve))
    lowest, highest = float(-_SILENCE), float(input_size + _SILENCE)
    return int(min(max(earliest - 2, lowest), highest)), int(min(max(latest, lowest), highest))


@inline
def _locate(
    paths: Floats, carrier_cycles: float, begin: int, first: int, last: int, scratch: Scratch
) -> None:
    """Find where each path reads in each block of a tile. This needs float64; the rest does not."""
    reads, motion = scratch.reads, scratch.motion
    for path in range(paths.shape[0]):
        lead, slope, curve = paths[path, LEAD], paths[path, SLOPE], paths[path, CURVE]
        phase = paths[path, PHASE]
        for block in range(_TILE_BLOCKS):
            start = float(begin + block * WIDTH)
            middle = start + _MIDDLE
            exact = lead + middle * (slope + middle * curve)
            whole = np.rint(exact)
            cycles = phase + carrier_cycles * whole
            reads[path, block] = np.int32(min(max(start + whole - first, 0.0), float(last - first)))
            motion[path, _OFFSET + block] = exact - whole
            motion[path, _RATE + block] = slope + 2 * middle * curve
            motion[path, _TURN + block] = cycles - np.rint(cycles)


@inline
def _sum_tile(count: int, carrier_cycles: float, at: int, blocks: int, scratch: Scratch) -> None:
    """Sum the paths with two sets of weights."""
    motion, weights, sums = scratch.motion, scratch.weights, scratch.sums
    stride = sums.shape[1]
    lane = ramp() - _MIDDLE
    for block in range(blocks):
        real0 = imag0 = real1 = imag1 = splat(0.0)
        for path in range(count):
            mu = motion[path, _OFFSET + block] + lane * (
                motion[path, _RATE + block] + lane * weights[path, 2]
            )
            real, imag = evaluate(scratch.polynomials, scratch.reads[path, block], mu)
            cos, sin = phasor(motion[path, _TURN + block] + mu * carrier_cycles)
            real, imag = real * cos - imag * sin, real * sin + imag * cos
            real0 += real * weights[path, 0]
            imag0 += imag * weights[path, 0]
            real1 += real * weights[path, 1]
            imag1 += imag * weights[path, 1]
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
        for begin in range(0, out.shape[1], segment):
            count = min(segment, out.shape[1] - begin)
            blocks = (count + 2 * margin + WIDTH - 1) // WIDTH
            first, last = _window(
                paths, begin - margin, begin - margin + blocks * WIDTH, signal.size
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
                        _locate(paths, carrier_cycles, begin - margin + at, first, last, scratch)
                        tile = min(_TILE_BLOCKS, blocks - block)
                        _sum_tile(paths.shape[0], carrier_cycles, at, tile, scratch)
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
