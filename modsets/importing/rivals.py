"""Finds the segments that give the same sound different labels, in one file or in its copies."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from modsets.importing.segments import LabelledSegment, Recording
from modsets.importing.tuner import Band, band_of

_TOUCHING = 0.1  # Of the narrower band. Boxes that are drawn side by side overlap a little.


class Rival(NamedTuple):
    start_s: float  # In the time of the recording that it is a rival in.
    stop_s: float
    channel: int | None
    apart_hz: Band | None  # Its band, if that leaves the other's free.
    where: str


def find_rivals(
    recordings: list[Recording], originals: dict[int, tuple[int, float]]
) -> dict[int, list[Rival]]:
    """Return the rivals of each segment that has any, by the segment's `id`."""
    placed = defaultdict(list)
    for recording in recordings:
        rate_hz = recording.stream.sample_rate_hz
        for segment in recording.segments:
            if segment.modulation or segment.emitter:
                sound, lag_s = originals.get(recording.prescan.id, (recording.prescan.id, 0.0))
                times_s = segment.start / rate_hz + lag_s, segment.stop / rate_hz + lag_s
                placed[sound].append(_Placed(*times_s, lag_s, recording, segment))
    rivals = defaultdict(list)
    for segments in placed.values():
        for pair in _overlapping(segments):
            if _differ(pair[0].segment, pair[1].segment):
                for one, other in pair, pair[::-1]:
                    rivals[id(one.segment)].append(_as_rival(other, one))
    return rivals


class _Placed(NamedTuple):
    start_s: float
    stop_s: float
    lag_s: float
    recording: Recording
    segment: LabelledSegment


def _overlapping(segments: list[_Placed]) -> Iterator[tuple[_Placed, _Placed]]:
    if len({(one.segment.modulation, one.segment.emitter) for one in segments}) > 1:
        sounding: list[_Placed] = []
        for one in sorted(segments, key=lambda one: one.start_s):
            sounding = [other for other in sounding if other.stop_s > one.start_s + 1e-9]
            yield from ((one, other) for other in sounding)
            sounding.append(one)


def _differ(one: LabelledSegment, other: LabelledSegment) -> bool:
    pairs = (one.modulation, other.modulation), (one.emitter, other.emitter)
    return any(a and b and a.casefold() != b.casefold() for a, b in pairs)


def _as_rival(other: _Placed, of: _Placed) -> Rival:
    own_hz, its_hz = (band_of(one.recording.stream, one.segment) for one in (of, other))
    apart_hz = None
    if own_hz and its_hz:
        shared_hz = min(own_hz[1], its_hz[1]) - max(own_hz[0], its_hz[0])
        if own_hz != its_hz and shared_hz <= _TOUCHING * min(
            own_hz[1] - own_hz[0], its_hz[1] - its_hz[0]
        ):
            apart_hz = its_hz
    annotation = other.segment.annotation
    times_s = other.start_s - of.lag_s, other.stop_s - of.lag_s
    return Rival(*times_s, annotation.channel, apart_hz, annotation.where)
