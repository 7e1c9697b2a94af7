"""Chooses the candidates to classify, and suppresses duplicates, harmonics and splatter."""

from dataclasses import replace

import numpy as np

from uwasim_ssl.features.segments import Box, Segment
from uwasim_ssl.scanning.candidates import Candidate, find_candidates, runs_of
from uwasim_ssl.scanning.classify import CLEAR_OUTLINE, ScanNetworks, Verdict
from uwasim_ssl.tasks.labels import UNKNOWN

_NAMED_AT_ONCE = 7
# Bursts are tried until this many have been noise, and more for each that was not.
_PATIENCE, _TRIES_A_SIGNAL = 14, 4
_SURE = 0.85
_LEAST_SNR = (0.25, 0.45)  # The second is for a doubtful outline.


def signals_in(segment: Segment, networks: ScanNetworks) -> list[Verdict]:
    """Name the steady candidates, and the bursts from the clearest on until they are only noise."""
    candidates = sorted(find_candidates(segment, networks.finder), key=lambda one: -one.weight)
    waiting = [one for one in candidates if one.under is None]
    some = [one for one in candidates if one.under is not None]
    verdicts: list[Verdict] = []
    patience = _PATIENCE
    while some or waiting:
        count = min(patience, _NAMED_AT_ONCE)
        some, waiting = some + waiting[:count], waiting[count:]
        new = [one for one in networks.classify(segment, some) if _is_audible(segment, one)]
        verdicts, some = verdicts + new, []
        patience += _TRIES_A_SIGNAL * len(new) - count
        named = [
            verdict.candidate
            for verdict in new
            if verdict.sureness > _SURE and verdict.family != UNKNOWN
        ]
        waiting = [
            one
            for one in waiting * (patience > 0)
            if not any(
                (other.under is None and _is_part(one, other)) or _is_spurious(segment, one, other)
                for other in named
            )
        ]
    bursts = [one.candidate for one in verdicts if one.candidate.under is None]
    return _distinct(
        segment, [one for one in verdicts if _outlasts(segment, networks, one, bursts)]
    )


def _is_audible(segment: Segment, verdict: Verdict) -> bool:
    one = verdict.candidate
    least = _LEAST_SNR[one.is_outline and one.evidence < CLEAR_OUTLINE]
    return one.evidence > 3 or snr_of(segment, verdict, []) > least


def _distinct(segment: Segment, verdicts: list[Verdict]) -> list[Verdict]:
    """Keep one account of each signal: the largest box of a sure family, or else the surest."""

    def rank(verdict: Verdict) -> tuple[bool, float, int]:
        return verdict.family == UNKNOWN, -min(verdict.sureness, _SURE), -verdict.candidate.box.area

    named: list[Verdict] = []
    for verdict in sorted(verdicts, key=rank):
        one = verdict.candidate
        if not any(
            _is_part(one, other.candidate)
            or _is_slice(verdict, other)
            or (_is_part(other.candidate, one) and other.candidate.box.area > 0.15 * one.box.area)
            for other in named
        ):
            named.append(_as_its_parts(verdict, verdicts))
    return [
        one
        for one in named
        if not any(_is_spurious(segment, one.candidate, other.candidate) for other in named)
    ]


def _as_its_parts(whole: Verdict, verdicts: list[Verdict]) -> Verdict:
    """Take the label of sure parts that fill most of its time: its own frames may fall between."""
    own, covered = whole.candidate, np.zeros(whole.candidate.box.stop, bool)
    parts = [
        part
        for part in verdicts
        if part.family not in (whole.family, UNKNOWN)
        and part.sureness > max(_SURE, whole.sureness)
        and _is_part(part.candidate, own)
        and abs(part.candidate.center - own.center) < 0.15 * own.width < 0.4 * part.candidate.width
    ]
    best = max(parts, key=lambda part: part.candidate.box.area, default=whole)
    for part in (part for part in parts if part.label == best.label):
        covered[part.candidate.box.cells[0]] = True
    if covered.sum() < 0.6 * own.box.columns:
        return whole
    return best._replace(candidate=replace(own, center=best.candidate.center))


def _is_slice(lesser: Verdict, greater: Verdict) -> bool:
    """Tell whether a box reaches into a louder or larger signal, which it then takes after."""
    one, other = lesser.candidate, greater.candidate
    is_alike = lesser.family == greater.family and one.box.area < other.box.area / 4
    is_fainter = one.width < other.width / 2 and one.density < other.density / 3
    is_splatter = is_alike and one.density < 1e-4 * other.density
    skirt = other.box.bins * 4 if is_splatter else other.box.bins // 5
    wide = other.box._replace(low=other.box.low - skirt, high=other.box.high + skirt)
    return (is_alike or is_fainter) and one.box.shared(wide) > 0.3 * one.box.area


def _is_part(one: Candidate, other: Candidate) -> bool:
    first, stop, low, high = other.box
    skirt = other.box.bins // 16
    return one.box.shared(Box(first - 2, stop + 2, low - skirt, high + skirt)) > 0.5 * one.box.area


def _outlasts(
    segment: Segment, networks: ScanNetworks, verdict: Verdict, bursts: list[Candidate]
) -> bool:
    """Tell whether a hump is a signal between the bursts in it too, and not their noise."""
    hump = verdict.candidate
    if hump.under is None:
        return True
    free = np.zeros(segment.columns, bool)
    free[hump.box.cells[0]] = True
    for burst in bursts:
        if _is_part(burst, hump) and burst.density * burst.width > 0.1 * hump.density * hump.width:
            free[max(burst.box.first - 2, 0) : burst.box.stop + 2] = False
    if free[hump.box.cells[0]].all():
        return True
    first, stop = max(runs_of(free), key=lambda run: run[1] - run[0], default=(0, 0))
    if free.sum() < 0.25 * hump.box.columns or stop - first < 8:
        return True
    return bool(
        networks.classify(segment, [replace(hump, box=hump.box._replace(first=first, stop=stop))])
    )


def _is_spurious(segment: Segment, weak: Candidate, strong: Candidate) -> bool:
    """Tell whether one is the reverberation, the skirt, a harmonic or the splatter of another."""
    faint, apart = weak.density / strong.density, abs(weak.center - strong.center)
    together = np.abs(np.subtract(weak.box[:2], strong.box[:2])).max() <= 3
    touching = apart < 0.65 * strong.width + 0.75 * weak.width
    if together and touching and faint < 0.5 and weak.width < strong.width / 2:
        return True
    if faint > 0.15 or not strong.box.first - 3 <= weak.box.first < strong.box.stop + 20:
        return False
    if weak.box.stop > strong.box.stop + 3:
        return faint < 0.05 and apart < strong.width / 2
    if faint < 0.03 and apart < 1.2 * strong.width + weak.width / 2:
        return True
    folded = (np.arange(2, 8) * strong.center + segment.hop) % segment.window - segment.hop
    is_harmonic = segment.is_real and min(abs(abs(folded) - weak.center)) < 0.1 * strong.width + 1
    if faint > 0.01 and not is_harmonic:
        return False
    around = slice(max(weak.box.first - 16, 0), weak.box.stop + 16)
    envelopes = np.log([segment.band_power(c.box.cells[1])[around] + 1e-30 for c in (weak, strong)])
    if envelopes[1].std() < 0.5:  # Both are steady.
        return bool(is_harmonic)
    return bool(np.cov(envelopes)[0, 1] > 0.6 * envelopes.std(axis=1).prod())


def snr_of(segment: Segment, verdict: Verdict, every: list[Verdict]) -> float:
    """Return a signal's power over that of the noise in its band."""
    candidate, box = verdict.candidate, verdict.candidate.box
    in_band = segment.band_power(box.cells[1])
    power = in_band[box.cells[0]].mean()
    if candidate.under is None:
        # The noise nearest in time, clicks included, where no other signal is.
        free = np.zeros(segment.columns, bool)
        free[max(box.first - max(box.columns, 100), 0) : box.stop + max(box.columns, 100)] = True
        for other in (one.candidate.box for one in [verdict, *every]):
            if other.low < box.high and box.low < other.high:
                free[max(other.first - 2, 0) : other.stop + 2] = False
        floor = segment.floor[box.cells[1]].sum()
        noise = min(in_band[free].mean(), 4 * floor) if free.sum() > 8 else floor
        # Louder clicks beside a burst than in it would cancel its power, so that is also measured
        # with the clicks held down.
        steady = segment.ratio[:, box.cells[1]] @ segment.floor[box.cells[1]]
        under = np.median(steady[free]) if free.sum() > 8 else floor
        excess = max(power - noise, steady[box.cells[0]].mean() - max(under, floor))
    else:
        noise = candidate.under[box.cells[1]].sum()
        excess = power - noise
    return float(max(excess / noise, 1e-3) * box.bins / max(candidate.width, 1))
