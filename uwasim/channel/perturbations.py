"""How paths depart from steady motion: values at evenly spaced knots, and cubics between them."""

import math
from typing import NamedTuple

import numpy as np

from uwasim.core.arrays import Floats, Gains, Singles
from uwasim.core.jit import inline
from uwasim.core.lanes import WIDTH, Lanes, aligned_rows, ramp, store

# Rows of a path's knots in the kernel: added samples of lead, a gain, and added relative length.
LEAD, REAL, IMAG, LENGTH = range(4)
KNOT_STEP_S = 1 / 32  # Follows the shortest waves that matter.
KNOTS_PER_COHERENCE = 4
MIN_KNOT_SAMPLES = 16  # Within a block of this many samples, a change is taken as a parabola.

TILE_BLOCKS = 64  # Blocks whose positions are worked out together.
MIDDLE = (WIDTH - 1) / 2
GROUP = 12  # Changing paths that are summed together, whose reads fit the first-level cache.
# Runs of one value for each block of a tile. A part of a gain has three, for its parabola.
_RUN = TILE_BLOCKS + WIDTH
RATE_RUN, BEND_RUN, LENGTH_RUN, _REAL_RUNS, _IMAG_RUNS, _END = (
    n * _RUN for n in (0, 1, 2, 3, 6, 9)
)

Cubic = tuple[float, float, float, float]


class Perturbations(NamedTuple):
    """Arrays of shape (path, knot), at evenly spaced times of hearing."""

    time_s: Floats
    delay_s: Floats  # Added.
    gain: Gains  # Multiplied.
    length_m: Floats | None = None  # Added, for absorption across the band.


class Knots(NamedTuple):
    """Perturbations in the kernel's units, with its scratch for one tile of a group of paths."""

    values: Floats  # (path, 4, knot)
    first_sample: float  # Where knot 0 lies among the outputs.
    per_sample: float  # Knots a sample.
    leads: Floats
    runs: Singles


def make_knots(values: Floats, *, first_sample: float, per_sample: float) -> Knots:
    scratch = np.zeros((GROUP, TILE_BLOCKS)), aligned_rows(GROUP, _END)
    return Knots(values, float(first_sample), float(per_sample), *scratch)


@inline
def _cubic(a: float, b: float, c: float, d: float) -> Cubic:
    """Return the coefficients, lowest first, of the cubic through values at -1, 0, 1 and 2."""
    second = 0.5 * (a + c) - b
    third = (d - a) * (1 / 6) + 0.5 * (b - c)
    return b, c - b - second - third, second, third


@inline
def _parabola(cubic: Cubic, u: Lanes, scale: float) -> tuple[Lanes, Lanes, Lanes]:
    """Return the parabola that touches a cubic at u, in steps of `scale`."""
    c0, c1, c2, c3 = cubic
    return (
        c0 + u * (c1 + u * (c2 + u * c3)),
        (c1 + u * (2 * c2 + u * (3 * c3))) * scale,
        (c2 + u * (3 * c3)) * (scale * scale),
    )


@inline
def lead_at(knots: Knots, path: int, sample: float) -> float:
    position = (sample - knots.first_sample) * knots.per_sample
    knot, lead = int(position), knots.values[path, LEAD]
    c0, c1, c2, c3 = _cubic(lead[knot - 1], lead[knot], lead[knot + 1], lead[knot + 2])
    u = position - knot
    return c0 + u * (c1 + u * (c2 + u * c3))


@inline
def _weighted(values: Floats, knot: int, amplitude: float, length: float, term: int) -> Cubic:
    """Return a knot's lead, its gain as one term of absorption weighs it, and its length."""
    length += values[LENGTH, knot]
    for _ in range(term):
        amplitude *= length
    return (
        values[LEAD, knot],
        amplitude * values[REAL, knot],
        amplitude * values[IMAG, knot],
        length,
    )


@inline
def spread(
    knots: Knots,
    path: int,
    slot: int,
    steady: tuple[float, float, float],
    term: int,
    begin: int,
    blocks: int,
) -> None:
    """Fill a slot of the scratch for a tile, the blocks between two knots at a time.

    `steady` is the path's curve, amplitude and relative length. Lanes hold blocks here, and those
    that spill past a knot are written again.
    """
    curve, amplitude, length = steady
    values, leads, runs, scale = (
        knots.values[path],
        knots.leads[slot],
        knots.runs[slot],
        knots.per_sample,
    )
    origin, stride = (begin + MIDDLE - knots.first_sample) * scale, WIDTH * scale
    done = 0
    while done < blocks:
        knot = int(origin + done * stride)
        stop = min(max(math.ceil((knot + 1 - origin) / stride), done + 1), blocks)
        a = _weighted(values, knot - 1, amplitude, length, term)
        b = _weighted(values, knot, amplitude, length, term)
        c = _weighted(values, knot + 1, amplitude, length, term)
        d = _weighted(values, knot + 2, amplitude, length, term)
        lead, lengths = _cubic(a[0], b[0], c[0], d[0]), _cubic(a[3], b[3], c[3], d[3])
        reals, imags = _cubic(a[1], b[1], c[1], d[1]), _cubic(a[2], b[2], c[2], d[2])
        run, first_u = leads[done:stop], origin - knot + done * stride
        for block in range(run.size):
            at = first_u + block * stride
            run[block] = lead[0] + at * (lead[1] + at * (lead[2] + at * lead[3]))
        for block in range(done, stop, WIDTH):
            u = ramp() * stride + (origin - knot + block * stride)
            _, rate, bend = _parabola(lead, u, scale)
            store(runs, RATE_RUN + block, rate)
            store(runs, BEND_RUN + block, bend + curve)
            store(runs, LENGTH_RUN + block, _parabola(lengths, u, scale)[0])
            _store_runs(runs, _REAL_RUNS + block, _parabola(reals, u, scale))
            _store_runs(runs, _IMAG_RUNS + block, _parabola(imags, u, scale))
        done = stop


@inline
def _store_runs(runs: Singles, at: int, terms: tuple[Lanes, Lanes, Lanes]) -> None:
    store(runs, at, terms[0])
    store(runs, at + _RUN, terms[1])
    store(runs, at + 2 * _RUN, terms[2])


@inline
def gain_in(runs: Singles, slot: int, block: int) -> tuple[Lanes, Lanes]:
    """Return the real and imaginary parts of a path's gain across a block."""
    lane, real, imag = ramp() - MIDDLE, _REAL_RUNS + block, _IMAG_RUNS + block
    return (
        runs[slot, real] + lane * (runs[slot, real + _RUN] + lane * runs[slot, real + 2 * _RUN]),
        runs[slot, imag] + lane * (runs[slot, imag + _RUN] + lane * runs[slot, imag + 2 * _RUN]),
    )
