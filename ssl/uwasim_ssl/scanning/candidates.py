"""Everything in a segment that may be a signal: bursts, steady humps, and groups of tones."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import grey_closing, grey_opening, median_filter, uniform_filter1d

from uwasim.core import Floats, Singles
from uwasim_ssl.features.segments import Box, Segment
from uwasim_ssl.scanning import bursts
from uwasim_ssl.scanning.outlines import Outlines
from uwasim_ssl.scanning.sweeps import find_sweeps
from uwasim_ssl.training.runs import Run

_LOUD_RISE = 3.6
_LEAST_WEIGHT = 6.0
_TRAIN_GAP_COLUMNS = 100
_OUTSIDE_SHARE = 0.015  # Of a signal's power, on each side of its band.
_HUMP_EDGE_DB, _HUMP_PEAK_DB = 1.0, 1.8
_MAX_HUMPS, _MAX_BOXES = 6, 90
_EVEN_FINDER_ODDS = 1.2
_PEDESTAL = 0.04  # Of the typical density of a signal: what is lower is no part of its band.
_LEAST_ON = 0.3  # A hump that is on for less of the time in one piece is made of swells.
_LOWEST_BIN = 2  # Of real samples: below it, no band can be told from zero frequency.
_GAP_COLUMNS = 9
_TONE_GAP = 10  # The widest gap between the tones of one signal, in their own widths.


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Candidate:
    """A box, with the centre and width of its power in bins.

    Attributes
    ----------
    density, weight
        Its power in a bin, and how far it stands out.
    evidence
        The log odds that a burst is a signal, from its outline alone.
    under
        For a steady signal, the noise in each bin. Of a burst that is the segment's floor.
    only_as
        Where it joins other candidates, the families as which it may stand in their place.
    pulses
        Those of a train.
    is_outline, is_sweep
        Whether the finder drew it; whether it follows the law of a chirp.
    """

    box: Box
    center: float
    width: float
    density: float
    weight: float
    evidence: float = 0.0
    under: Floats | None = None
    only_as: tuple[str, ...] = ()
    pulses: tuple[Box, ...] = ()
    is_outline: bool = False
    is_sweep: bool = False


def find_candidates(segment: Segment, finder: Run) -> list[Candidate]:
    found = (
        _bursts(segment, Outlines(segment, finder)) + (humps := _humps(segment)) + _groups(humps)
    )
    if not segment.is_real:
        return found
    # What reaches zero frequency has no carrier, and what reaches half the rate is aliased.
    return [
        one
        for one in found
        if min(one.center, segment.bins - one.center) >= max(_LOWEST_BIN, 0.56 * one.width)
    ]


def _bursts(segment: Segment, outlines: Outlines) -> list[Candidate]:
    """The finder sees weak and sparse bursts among clutter; grown boxes, the loud and the large."""
    levels = bursts.levels_of(segment.ratio)
    found: list[Candidate] = []
    exact: list[Box] = []
    grown = bursts.find_bursts(levels, most=_MAX_BOXES)
    for box, odds in find_sweeps(segment, [burst.box for burst in grown]):
        found += _of_burst(
            segment, box, _LOUD_RISE, weight=200 * odds, evidence=odds, is_sweep=True
        )
    for burst in grown:
        box, reach, rise = burst
        if (
            outlines.rules_out(box)
            and min(rise, 2 * float(np.median(levels[box.cells]))) < _LOUD_RISE
        ):
            continue
        square = bursts.squareness(levels, box)
        weight = (1 + 2 * square) * _weight(burst)
        if weight >= _LEAST_WEIGHT or rise >= _LOUD_RISE / 2:
            skirted = box._replace(low=reach.low, high=reach.high)
            found += _of_burst(segment, skirted, rise, weight=weight, evidence=square)
            if rise > 1 and square > 4:
                exact.append(box)
    # An outline's edges are less exact than those grown around a clear burst.
    for box, odds in outlines.boxes():
        is_rumble = segment.is_real and box.low < box.bins / 2
        if not (is_rumble or any(box.likeness(other) > 0.45 for other in exact)):
            found += _of_outline(segment, levels, box, odds)
    kept = _apart(found, 0.8)
    return kept + _trains(kept)


def _of_outline(segment: Segment, levels: Singles, box: Box, odds: float) -> list[Candidate]:
    about = {
        "is_outline": True,
        "weight": 20 + 40 * odds**2,
        "evidence": min(2 * (odds - _EVEN_FINDER_ODDS), 8) + bursts.squareness(levels, box) / 2,
    }
    wide = box._replace(low=max(box.low - 1, 0), high=min(box.high + 1, segment.bins))
    rise = max(float(np.median(levels[box.cells])), 0) + 0.2
    # Where the power lies in far less than the outline, a tone has faded or a whistle crosses it.
    center, width = (box.low + box.high - 1) / 2, 0.9 * box.bins
    return [
        one if one.width >= 0.6 * box.bins else replace(one, box=box, center=center, width=width)
        for one in _of_burst(segment, wide, rise, **about)
    ]


def _weight(burst: bursts.Burst) -> float:
    """Whistles are loud and brief, so loudness counts only when it is far beyond theirs."""
    height = min(burst.rise, 0.8) + 3 * max(burst.rise - _LOUD_RISE, 0)
    return float(height * (burst.box.columns * min(burst.box.bins, 64)) ** 0.5)


def _trains(pulses: list[Candidate]) -> list[Candidate]:
    """Join bursts of one band and length that follow each other."""
    trains: list[list[Candidate]] = []
    for pulse in sorted(pulses, key=lambda pulse: pulse.box.first):
        box = pulse.box
        for train in trains:
            last = train[-1].box
            if (
                0 <= box.first - last.stop <= _TRAIN_GAP_COLUMNS
                and min(box.high, last.high) - max(box.low, last.low) > 0.6 * box.joined(last).bins
                and abs(box.columns - last.columns) <= 0.4 * max(box.columns, last.columns) + 1
            ):
                train.append(pulse)
                break
        else:
            trains.append([pulse])
    return [
        Candidate(
            box=reduce(Box.joined, (pulse.box for pulse in train)),
            center=float(np.median([pulse.center for pulse in train])),
            width=max(pulse.width for pulse in train),
            density=float(np.mean([pulse.density for pulse in train])),
            weight=sum(pulse.weight for pulse in train),
            only_as=("chirp", "ping", "ofdm"),
            pulses=tuple(pulse.box for pulse in train),
            is_sweep=all(pulse.is_sweep for pulse in train),
            evidence=max(pulse.evidence * pulse.is_sweep for pulse in train),
        )
        for train in trains
        if len(train) > 1
    ]


def _of_burst(segment: Segment, box: Box, rise: float, **about: Any) -> list[Candidate]:
    # Whistles that cross a weak signal must not count as its band.
    excess = segment.ratio[box.cells].clip(max=10 * np.exp(2.5 * min(rise, 20))).mean(axis=0) - 1
    floor = segment.floor[box.cells[1]]
    return _measured(box, excess * _evened(floor, excess), **about)


def _apart(candidates: list[Candidate], most: float) -> list[Candidate]:
    """Return candidates by weight, without those that are nearly the same box as a better one."""
    ranked = sorted(candidates, key=lambda one: -one.weight)
    edges = np.array([one.box for one in ranked]).reshape(-1, 4).T
    lows, highs = ((part[:, None], part[:, :, None]) for part in (edges[::2], edges[1::2]))
    shared = (np.minimum(*highs) - np.maximum(*lows)).clip(0).prod(axis=0)
    same = np.tril(shared > most * (np.maximum(*highs) - np.minimum(*lows)).prod(axis=0), -1)
    return [one for one, row in zip(ranked, same, strict=True) if not row.any()]


def _evened(floor: Floats, excess: Floats) -> Floats:
    """Hold a floor down where it is far above that under the signal: its scatter would mislead."""
    usual = np.exp(np.average(np.log(floor), weights=np.maximum(excess, 1e-3)))
    return np.asarray(np.minimum(floor, np.maximum(4 * usual, floor * (excess > 3))))


def occupied(excess: Floats) -> tuple[float, float]:
    """Return the centre and the width of the bins that hold nearly all of some power."""
    ranked = np.sort(np.maximum(excess, 0))
    typical = ranked[np.searchsorted(np.cumsum(ranked), 0.35 * ranked.sum())]
    totals = np.concatenate([[0], np.cumsum(np.maximum(excess - _PEDESTAL * typical, 0) + 1e-30)])
    shares = _OUTSIDE_SHARE, 1 - _OUTSIDE_SHARE, 0.15, 0.85
    low, high, *inner = np.interp(shares, totals / totals[-1], np.arange(totals.size) - 0.5)
    return float(low + high + sum(inner)) / 4, float(high - low)


def _measured(box: Box, excess: Floats, **about: Any) -> list[Candidate]:
    if excess.sum() <= 0:
        return []
    center, width = occupied(excess)
    center += box.low
    low = max(round(center - width / 2), box.low)
    high = max(min(round(center + width / 2) + 1, box.high), low + 1)
    density = float(excess.sum()) / max(width, 1)
    box = box._replace(low=low, high=high)
    return [Candidate(box=box, center=center, width=width, density=density, **about)]


def runs_of(inside: NDArray[np.bool_]) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _humps(segment: Segment) -> list[Candidate]:
    """Find where the usual spectrum stands above its neighbours, at each of several widths."""
    floor_db, humps, widest = 10 * np.log10(segment.usual), [], 9
    while widest < 2 * segment.bins:
        scatter_db = 4.3 / np.sqrt(segment.columns / 3 * max(widest // 24, 1))
        level_db = uniform_filter1d(floor_db, widest // 16 | 1, mode="nearest")
        under_db = (
            grey_opening(level_db, (min(widest, segment.bins - 3),), mode="nearest") + scatter_db
        )
        rise_db, under = level_db - under_db, 10 ** (under_db / 10)
        for low, high in runs_of(rise_db > _HUMP_EDGE_DB):
            peak_db = rise_db[low:high].max()
            if peak_db > _HUMP_PEAK_DB + 2 * scatter_db and high - low > 1:
                whole = Box(0, segment.columns, max(low - 1, 0), min(high + 1, segment.bins))
                excess = (segment.usual - under)[whole.cells[1]]
                score = min(rise_db[low:high].mean(), 10) * np.sqrt(high - low)
                humps += _measured(whole, excess, weight=score, under=under)
        widest = int(2.5 * widest)
    return [part for hump in _apart(humps, 0.7)[:_MAX_HUMPS] for part in _while_on(segment, hump)]


def _while_on(segment: Segment, hump: Candidate) -> list[Candidate]:
    """Cut a hump where it pauses."""
    assert hump.under is not None
    bins, beyond = hump.box.cells[1], hump.box.bins // 2 + 2
    # The foot of a hump may be the stop band of a filter, far below the noise beside it.
    sides = segment.usual[: bins.start][-beyond:], segment.usual[bins.stop :][:beyond]
    beside = max((np.quantile(side, 0.3) for side in sides if side.size), default=0)
    usual = segment.usual[bins].sum()
    if beside * hump.box.bins > 0.8 * usual:
        return []
    hump = replace(hump, under=(under := np.maximum(hump.under, beside)))
    level = segment.ratio[:, bins] @ (segment.floor[bins] / usual).astype(np.float32)
    off = max(np.sqrt(under[bins].sum() / usual), 0.1)
    span = max(2 * _GAP_COLUMNS, min(400 // hump.box.bins, 100)) | 1
    on = grey_closing(
        uniform_filter1d(level, min(span // 4, 200 // hump.box.bins) | 1), (_GAP_COLUMNS,)
    )
    on = median_filter(on, span, mode="mirror") > min(off, 0.7)
    parts = []
    for first, stop in runs_of(on):
        if stop - first >= (_LEAST_ON if on.mean() < 0.7 else 0.05) * segment.columns:
            # The smoothing has moved its edges outwards.
            gains, reach = level[first:stop] - min(off, 0.7), min(span, stop - first) // 3
            lead, tail = (
                int(np.append(0, run[:reach].cumsum()).argmin()) for run in (gains, gains[::-1])
            )
            first, stop = first + lead * (first > 0), stop - tail * (stop < segment.columns)
            parts.append(replace(hump, box=hump.box._replace(first=first, stop=stop)))
    return parts


def _groups(parts: list[Candidate]) -> list[Candidate]:
    """Join humps that start and end together, as the tones of FSK do."""
    groups: list[list[Candidate]] = []
    for part in sorted(parts, key=lambda part: part.center):
        for group in groups:
            last = group[-1]
            both = last.box.joined(part.box)
            together = min(last.box.stop, part.box.stop) - max(last.box.first, part.box.first)
            if (
                together > 0.65 * both.columns
                and -2 <= part.box.low - last.box.high < _TONE_GAP * max(last.width, part.width)
                and 0.05 < part.density * part.width / (last.density * last.width) < 20
                and 0.3 < part.width / last.width < 3.3
            ):
                group.append(part)
                break
        else:
            groups.append([part])
    joined = []
    for group in groups:
        if len(group) > 1:
            box = reduce(Box.joined, (part.box for part in group))
            spacing = (group[-1].center - group[0].center) / (len(group) - 1)
            joined.append(
                Candidate(
                    box=box,
                    center=(box.low + box.high - 1) / 2,
                    width=max(box.bins, (len(group) - 0.6) * spacing),
                    density=max(part.density for part in group),
                    weight=1.01 * max(part.weight for part in group),
                    under=group[0].under,
                    only_as=("fsk",),
                )
            )
    return joined
