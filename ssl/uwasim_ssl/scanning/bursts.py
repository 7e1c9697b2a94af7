"""Finds boxes of time and frequency that stand above the noise floor.

Tiles of every size are ranked by significance. The best grows to its edges and is taken out, and so
on. Levels are logarithms, so a few loud cells count for little.
"""

import math
from typing import NamedTuple

import numpy as np

from uwasim.core import Floats, Integers, Singles, kernel, summing
from uwasim_ssl.features.segments import Box
from uwasim_ssl.features.spectra import pool_mean, smooth

_NOISE, _SCATTER = 0.767, 0.62  # Of the levels of noise; the latter allows for overlap.
_LEAST_RISE = 0.2  # A signal at -2.5 dB.
_LEAST_SIGNIFICANCE = 7.5
_BRIEF_RISE = 6.5  # Over its columns: the least for a box so short that clicks could make it.
_EDGE_SHARE = 0.45
_GAP_COLUMNS, _GAP_BINS = 9, 2  # The longest gaps that a box spans.
_WEAK = 1.2  # A box that rises less may be a swell of the noise, with a signal in it.
_SMALL_AREA = 600
_ROUNDS = 2
_EDGE_CELLS, _SQUARE_COLUMNS, _MOST_ODDS = 160, 12, 10.0
_MAX_SEEDS = 250  # Of each shape.
_TILE_LIMITS = (256, 128)


class Burst(NamedTuple):
    box: Box
    reach: Box  # With its skirts.
    rise: float


def levels_of(ratio: Singles) -> Singles:
    """Return log(1 + power), with a little more for the few fairly loud cells of weak hops."""
    levels: Singles = np.log1p(ratio)
    levels += np.float32(0.08) * np.clip(ratio, 2, 10) - np.float32(_NOISE)
    return levels


def find_bursts(levels: Singles, *, most: int) -> list[Burst]:
    """Return up to so many of the most significant boxes."""
    levels = levels.copy()
    bursts: list[Burst] = []
    profile = np.empty(max(levels.shape))
    for _ in range(_ROUNDS):
        count, seeds = len(bursts), _seeds(levels)
        spent = np.zeros(levels.shape, bool)
        middles = (seeds[:, ::2] + seeds[:, 1::2]) // 2 @ [levels.shape[1], 1]
        is_spent = spent.ravel().data  # Indexed several times faster than an array.
        for number, middle in enumerate(middles.tolist()):
            if is_spent[middle]:
                continue
            edges = seeds[number]
            spent[Box(*edges.tolist()).cells] = True
            rise = _grow(levels, edges, profile)
            box = Box(*edges.tolist())
            if rise > _least_rise(box.columns, box.bins):
                bursts += _core(levels, box, rise, profile)
                bursts.append(Burst(box, _with_skirts(levels, box), rise))
                _take_out(levels, bursts[-1])
                spent[bursts[-1].reach.cells] = True
                if len(bursts) >= most:
                    return _chained(bursts)
        if all(burst.box.area <= _SMALL_AREA for burst in bursts[count:]):
            break
    return _chained(bursts)


def squareness(levels: Singles, box: Box) -> float:
    """Return the evidence, as log odds, that a box was switched on, held level and switched off.

    The weights are those of a logistic fit to simulated bursts in recorded noise.
    """
    if box.columns < _SQUARE_COLUMNS:
        return 0.0
    (rows, bins), inside = box.cells, levels[box.cells]
    along = inside.mean(axis=1)
    rise, skirt = max(float(along.mean()), 0.15), box.bins // 4 + 1
    flank = 2 * min(max(_EDGE_CELLS // box.bins, 4), 16, box.columns // 3)

    def share(cells: Singles) -> float:
        return min(max(float(cells.mean()) / rise, -0.3), 2) if cells.size else 0.5

    before = share(levels[: max(box.first - 1, 0), bins][-flank:])
    after = share(levels[box.stop + 2 :, bins][:flank])
    below = share(levels[rows, : max(box.low - skirt, 0)][:, -2 * skirt :])
    above = share(levels[rows, box.high + skirt :][:, : 2 * skirt])
    uneven = float(pool_mean(along, 6).std()) / rise
    # Whistles and clicks that happen to fill a box leave it patchy.
    tiles = pool_mean(pool_mean(inside, max(box.bins // 2, 1)).T, box.columns // 4)
    patchy = float((tiles - tiles.mean(axis=1, keepdims=True)).std()) / (
        0.46 + 0.65 * min(rise, 1.6)
    )
    odds = (
        3.2 * math.log(min(rise * math.sqrt(box.area), 30))
        + 6 * math.log(min(box.columns, 48))
        - 1.2 * math.log(min(rise, 1.5))
        - 6 * math.log(patchy + 0.1)
        - (2.6 * before + 2 * after + 3.5 * max(below, above) + 9 * uneven + 32.5)
    )
    # A packet of unlike parts is uneven, but little in nature is so sudden, loud and dense.
    is_packet = rise > 3.5 and before < 0.2 and box.area > 3 * _SMALL_AREA
    return min(max(odds, 2 * odds - 4, _MOST_ODDS * is_packet), _MOST_ODDS)


def _least_rise(columns: int, bins: int) -> float:
    by_chance = _LEAST_SIGNIFICANCE * _SCATTER / math.sqrt(columns * bins)
    return max(_LEAST_RISE, by_chance, min(_BRIEF_RISE / columns, 1.6 + bins / 32, 3.5))


def _seeds(levels: Singles) -> Integers:
    """Return the significant tiles as rows of four edges, the best first."""
    found, by_time, columns = [], levels, 1
    while len(by_time) and columns <= _TILE_LIMITS[0]:
        sums, bins = by_time, 1
        while sums.shape[1] and bins <= _TILE_LIMITS[1]:
            area = columns * bins
            spread = _SCATTER * math.sqrt(area)
            least = 0.8 * _least_rise(columns, bins) * area + 1
            if area > 1 and (places := np.flatnonzero(sums > least)).size:
                scores = sums.ravel()[places] / spread
                if places.size > _MAX_SEEDS:
                    best = np.argpartition(-scores, _MAX_SEEDS)[:_MAX_SEEDS]
                    places, scores = places[best], scores[best]
                column, row = np.divmod(places, sums.shape[1])
                edges = column * columns, (column + 1) * columns, row * bins, (row + 1) * bins
                found.append(np.stack([*edges, scores]))
            sums, bins = sums[:, :-1:2] + sums[:, 1::2], 2 * bins
        by_time, columns = by_time[:-1:2] + by_time[1::2], 2 * columns
    tiles = np.hstack([np.empty((5, 0)), *found])
    return np.ascontiguousarray(tiles[:4, np.argsort(-tiles[4], kind="stable")].T, np.int64)


@summing
def _line(levels: Singles, axis: int, place: int, edges: Integers) -> float:
    """Return the mean of a column over a box's bins, or of a bin over its columns."""
    total = np.float32(0)
    if axis == 0:
        for row in range(np.uint64(edges[2]), np.uint64(edges[3])):
            total += levels[place, row]
        return float(total / (edges[3] - edges[2]))
    for column in range(np.uint64(edges[0]), np.uint64(edges[1])):
        total += levels[column, place]
    return float(total / (edges[1] - edges[0]))


@kernel
def _grow(levels: Singles, edges: Integers, profile: Floats) -> float:
    """Move a box's edges, along each axis in turn, to hold the most excess and no long gap.

    Returns its mean level.
    """
    rise = 0.0
    for turn in range(10):
        axis = 1 - turn % 2
        first, stop = edges[2 * axis], edges[2 * axis + 1]
        rise = 0.0
        for place in range(first, stop):
            profile[place] = _line(levels, axis, place, edges)
            rise += profile[place] / (stop - first)
        edge = max(_EDGE_SHARE * rise, 0.75 * _LEAST_RISE)

        # Start from the highest place in the highest quarter.
        width, total, best, end = max((stop - first) // 4, 1), 0.0, -math.inf, first
        for place in range(first, stop):
            total += profile[place] - (profile[place - width] if place - width >= first else 0)
            if place + 1 - width >= first and total > best:
                best, end = total, place + 1
        middle = end - 1
        for place in range(end - width, end):
            if profile[place] > profile[middle]:
                middle = place

        cells = edges[3 - 2 * axis] - edges[2 - 2 * axis]
        gap = max((_GAP_BINS if axis else _GAP_COLUMNS) * edge, 4 * _SCATTER**2 / (edge * cells))
        for side in range(2):
            place = reached = middle
            total = best = 0.0
            while total >= best - gap and 0 <= place + 2 * side - 1 < levels.shape[axis]:
                place += 2 * side - 1
                known = first <= place < stop
                total += (profile[place] if known else _line(levels, axis, place, edges)) - edge
                if total > best:
                    best, reached = total, place
            edges[2 * axis + side] = reached + side
        if turn and edges[2 * axis] == first and edges[2 * axis + 1] == stop:
            break
    return rise


def _core(levels: Singles, box: Box, rise: float, profile: Floats) -> list[Burst]:
    """Return a far louder part of a large box, which may be a burst during a swell of the noise."""
    if box.area < 8 * _SMALL_AREA or min(box.columns, box.bins) < 32:
        return []
    tiles = pool_mean(pool_mean(levels[box.cells], 4).T, 8)
    part, eighth = map(int, np.unravel_index(tiles.argmax(), tiles.shape))
    if tiles.max() < 1.5 * rise + 0.5:
        return []
    times = box.first + np.array([eighth, eighth + 1]) * box.columns // 8
    edges = np.append(times, box.low + np.array([part, part + 1]) * box.bins // 4)
    louder, core = _grow(levels, edges, profile), Box(*edges.tolist())
    return [Burst(core, _with_skirts(levels, core), louder)] * (core.likeness(box) < 0.7)


def _with_skirts(levels: Singles, box: Box) -> Box:
    """Widen a box over what falls away from it."""

    def falling(lines: Singles) -> int:
        profile = lines.sum(axis=1) / lines.shape[1]
        ended = (profile < 0.08) | (profile > np.minimum.accumulate(profile) + 0.4)
        return int(ended.argmax()) if ended.any() else profile.size

    wider, longer = box.bins // 2 + 1, min(box.columns // 2 + 1, 4 * _GAP_COLUMNS)
    rows, bins = box.cells
    return Box(
        box.first - falling(levels[: box.first, bins][:-3:-1]),
        box.stop + falling(levels[box.stop :, bins][:longer]),
        box.low - falling(levels[rows, : box.low].T[::-1][:wider]),
        box.high + falling(levels[rows, box.high :].T[:wider]),
    )


def _take_out(levels: Singles, burst: Burst) -> None:
    part = levels[burst.reach.cells]
    if burst.rise < _WEAK and burst.box.area > _SMALL_AREA:
        wide = smooth(np.maximum(part.mean(axis=0), 0), burst.box.bins // 3 | 1)
        part -= np.maximum(wide, 0.9 * burst.rise)
    else:
        part[:] = 0


def _chained(bursts: list[Burst]) -> list[Burst]:
    """Join small boxes that touch, which are pieces of a sweep, a whistle or slow hops."""
    small = [burst for burst in bursts if burst.box.area <= _SMALL_AREA]
    if len(small) < 2:
        return bursts
    from scipy.sparse.csgraph import connected_components

    first, stop, low, high = np.array([burst.reach for burst in small]).T
    rise = np.array([burst.rise for burst in small])
    near = (first[:, None] <= stop + 1) & (low[:, None] <= high + 2) & (rise[:, None] < 2.5 * rise)
    _, groups = connected_components(near & near.T, directed=False)
    chains: dict[int, Burst] = {}
    for group, burst in zip(groups.tolist(), small, strict=True):
        box, reach, most = chains.get(group, burst)
        chains[group] = Burst(
            box.joined(burst.box), reach.joined(burst.reach), max(most, burst.rise)
        )
    return [burst for burst in bursts if burst.box.area > _SMALL_AREA] + list(chains.values())
