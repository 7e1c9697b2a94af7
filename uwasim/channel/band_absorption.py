"""Absorption that varies across the band and with each path's length, as a few short filters.

A path of length L + x D is filtered by exp(-b(f) (L + x D)). Expanded in x, that is a sum of
x**k times filters that all paths share. So paths are summed once for each term, with weights
x**k, and only the sums are filtered. Two terms serve most channels.
"""

import math
from typing import NamedTuple

import numpy as np

from uwasim.channel.interpolation import EXACT_BAND
from uwasim.core.arrays import Floats, Gains, Integers, Samples
from uwasim.core.attenuation import nepers_per_m
from uwasim.core.paths import Paths

_TOLERANCE = 2e-4  # Of the response where it is weakest.
_FLOAT32_FLOOR = 1e-7
_MAX_GRID = 1 << 16
# The response is carried past each edge of the band and blended with the other, to keep it smooth.
_BLEND_CYCLES = 0.02
_OVERLAP = 1 / 8


class BandFilters(NamedTuple):
    taps: Samples  # (receiver, term, tap), centred.
    half_taps: Integers  # (receiver, term): how many taps matter on each side; -1 for none.
    amplitude: Floats  # Of each path, at the least absorbed frequency.
    relative_length: Floats  # x, from -1 to 1.
    nepers_per_m: Floats  # How the amplitude grows with a path's length.
    relative_per_m: Floats  # How x does.


def design_filters(
    paths: Paths,
    starts: Integers,
    mean_doppler: Floats,
    *,
    sample_rate_hz: float,
    carrier_hz: float,
    slack_m: float = 0.0,
) -> BandFilters:
    """Design the filters for paths sorted by receiver, whose runs begin at `starts`.

    They act on received signals, once the carrier's Doppler shift is taken out, and absorb by the
    frequency that was sent. They hold while lengths change by up to `slack_m`.
    """
    if paths.absorption is None or paths.length_m is None or paths.frequency_hz is None:
        flat = np.ones((paths.receivers, 1, 1), np.complex64)
        no_taps = np.zeros((paths.receivers, 1), np.int64)
        none = np.zeros(len(paths))
        return BandFilters(flat, no_taps, np.abs(paths.gain), none, none, none)

    shortest_m = np.minimum.reduceat(paths.length_m, starts[:-1])
    longest_m = np.maximum.reduceat(paths.length_m, starts[:-1])
    middle_m, half_span_m = (longest_m + shortest_m) / 2, (longest_m - shortest_m) / 2 + slack_m
    grid = 64
    while True:
        edge = round(grid * (0.5 + _OVERLAP))
        cycles = np.arange(-edge, edge) / grid
        sent_hz = carrier_hz + np.outer(sample_rate_hz / (1 + mean_doppler), cycles)
        loss = nepers_per_m(paths.absorption, sent_hz)
        least_loss = loss.min(axis=1)
        taps, half_taps = _expand(loss - least_loss[:, None], cycles, grid, middle_m, half_span_m)
        most_taps = 7 * grid // 16
        if half_taps.max() < most_taps:
            break
        if grid == _MAX_GRID:
            raise ValueError("the absorption model changes too sharply with frequency")
        grid *= 4

    regained = nepers_per_m(paths.absorption, paths.frequency_hz) - least_loss[paths.receiver]
    with np.errstate(divide="ignore"):
        amplitude = np.exp(np.log(np.abs(paths.gain)) + regained * paths.length_m)
    excess_m = paths.length_m - middle_m[paths.receiver]
    unit_m = np.maximum(half_span_m, 1e-9)[paths.receiver]
    used = slice(grid // 2 - most_taps, grid // 2 + most_taps + 1)
    kept = taps[..., used].astype(np.complex64, order="C")
    return BandFilters(kept, half_taps, amplitude, excess_m / unit_m, regained, 1 / unit_m)


def _expand(
    loss: Floats, cycles: Floats, grid: int, middle_m: Floats, half_span_m: Floats
) -> tuple[Gains, Integers]:
    """Return each term's taps, centred on tap grid / 2, and how many of them matter."""
    exact = slice(*np.searchsorted(cycles, [-EXACT_BAND, EXACT_BAND]))
    terms = [np.exp(-loss * middle_m[:, None])]
    tolerance = np.maximum(_TOLERANCE * terms[0][:, exact].min(axis=1), _FLOAT32_FLOOR)
    needed = [np.ones(len(loss), bool)]
    while True:
        term = terms[-1] * loss * (-half_span_m[:, None] / len(terms))
        matters = np.abs(term[:, exact]).max(axis=1) > tolerance
        if not matters.any():
            break
        terms.append(term)
        needed.append(matters)

    blend = [0.5 * math.erfc((abs(f) - 0.5) / (_BLEND_CYCLES * math.sqrt(2))) for f in cycles]
    extended = np.stack(terms, axis=1) * blend
    overlap = (cycles.size - grid) // 2
    response = extended[..., overlap:-overlap]
    response[..., :overlap] += extended[..., -overlap:]
    response[..., -overlap:] += extended[..., :overlap]
    # A real response has taps that are conjugate on the two sides.
    later = np.fft.ihfft(np.fft.ifftshift(response, axes=-1))[..., : grid // 2]
    tail = np.cumsum(np.abs(later[..., :0:-1]), axis=-1)
    half_taps = (2 * tail > tolerance[:, None, None]).sum(axis=-1)
    taps = np.concatenate([np.zeros_like(later[..., :1]), later[..., :0:-1].conj(), later], axis=-1)
    return taps, np.where(np.stack(needed, axis=1), half_taps, -1)
