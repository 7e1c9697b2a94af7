"""The cuts of an import: which frames are taken from which segments of which recordings."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from modsets.importing.rivals import Rival, find_rivals
from modsets.importing.segments import LabelledSegment, Recording
from modsets.importing.settings import MAX_SAMPLES, ImportSettings
from modsets.importing.tuner import Band, Tuner
from uwasim.core import Integers

_USUAL_SAMPLES = 4096
_MAX_WHOLE_SEGMENT = 2**16
_GRAZED = 0.05  # Of a frame. Labels that follow each other overlap by this much.


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Cut:
    """The frames from one segment of one channel, or of all channels as an array."""

    recording: Recording
    segment: LabelledSegment
    channel: int | None
    carrier_hz: float  # The frequency in the recording that its frames are centred on.
    starts: Integers  # Counted at the store's rate.
    band_hz: Band | None  # Of its signal.
    passed_hz: Band | None  # What is kept of the band, if signals of other labels lie beside it.


@dataclass(frozen=True, kw_only=True, slots=True)
class Form:
    sample_rate_hz: float
    carrier_hz: float
    samples: int
    hydrophones: int


def choose_form(recordings: list[Recording], settings: ImportSettings) -> Form:
    """Fill in what was not asked for: from a table, or so as to keep the whole band."""
    streams = [recording.stream for recording in recordings]
    first = recordings[0].segments[0].annotation
    stated, is_ours, has_rows = first.columns, first.is_exported, bool(recordings[0].row_samples)
    whole_hz = min(high - low for low, high in (stream.limits_hz for stream in streams))
    rate_hz = float(
        settings.sample_rate_hz or (is_ours and stated.get("sample_rate_hz")) or round(whole_hz, 6)
    )
    carrier_hz = settings.carrier_hz
    if carrier_hz is None:
        own_hz = (stream.carrier_hz for stream in streams if stream.carrier_hz)
        is_real = any(stream.carrier_hz is None for stream in streams)
        carrier_hz = stated.get("carrier_hz", rate_hz / 2 if is_real else next(own_hz, 0.0))

    lengths = {
        round((segment.stop - segment.start) * rate_hz / recording.stream.sample_rate_hz)
        for recording in recordings
        for segment in recording.segments
    }
    limit = MAX_SAMPLES if is_ours or has_rows else _MAX_WHOLE_SEGMENT
    are_frames = len(lengths) == 1 and 16 <= min(lengths) <= limit
    are_frames &= (
        sum(len(recording.segments) for recording in recordings) > 1 or limit == MAX_SAMPLES
    )

    hydrophones = 1
    is_array = stated.get("hydrophones", 1) > 1 or has_rows
    if settings.channels == "array" or (settings.channels is None and is_array):
        hydrophones = streams[0].channels
        for recording in recordings:
            if recording.stream.channels != hydrophones:
                raise ValueError(
                    f"{recording.file.path} has {recording.stream.channels} channels, and an array "
                    f"needs the {hydrophones} of {recordings[0].file.path}"
                )
    return Form(
        sample_rate_hz=float(rate_hz),
        carrier_hz=float(carrier_hz),
        samples=settings.samples or (min(lengths) if are_frames else _USUAL_SAMPLES),
        hydrophones=hydrophones,
    )


def plan_cuts(
    recordings: list[Recording],
    originals: dict[int, tuple[int, float]],
    form: Form,
    settings: ImportSettings,
    notes: list[str],
) -> list[Cut]:
    planner, rivals = _Planner(form, settings), find_rivals(recordings, originals)
    cuts = [
        cut
        for recording in recordings
        for segment in recording.segments
        for cut in planner.cuts(recording, segment, rivals.get(id(segment), []))
    ]
    # A hump beside a weak signal is the sea's, unless most recordings of the class have it.
    for doubts in planner.doubts.values():
        if 2 * sum(map(bool, doubts)) > len(doubts):
            raise ValueError(max(doubts))
    counts = planner.left_out | {
        f"frames that have two labels, as {planner.clash} give": planner.clashing
    }
    notes += [f"Left out {count:,} {what}." for what, count in dict(counts).items() if count]
    if moved := sum(cut.passed_hz is not None for cut in cuts):
        notes.append(f"Filtered the signals of other labels out of {moved:,} segments.")
    if not cuts and planner.clashing:
        raise ValueError(f"every frame would have two labels, as {planner.clash} give")
    if not cuts:
        raise ValueError(
            f"no recording has sound for a whole frame of {form.samples} samples "
            f"({form.samples / form.sample_rate_hz:.3g} s); lower `samples`"
        )
    return cuts


class _Planner:
    def __init__(self, form: Form, settings: ImportSettings) -> None:
        self._form, self._settings = form, settings
        self.left_out: dict[str, int] = Counter()
        self.clashing, self.clash = 0, ""
        self.doubts: dict[tuple[str, str], list[str]] = defaultdict(list)  # By label.
        self._taken: set[tuple[object, ...]] = set()

    def cuts(
        self, recording: Recording, segment: LabelledSegment, rivals: list[Rival]
    ) -> Iterator[Cut]:
        form, settings = self._form, self._settings
        ratio = form.sample_rate_hz / recording.stream.sample_rate_hz
        first = round(segment.start * ratio)
        stop = first + round((segment.stop - segment.start) * ratio)
        starts = np.arange(first, stop - form.samples + 1, settings.hop or form.samples)
        self.left_out["segments shorter than a frame"] += not starts.size
        if not starts.size:
            return
        tuner, named = Tuner(recording, segment, form.sample_rate_hz), segment.annotation.channel
        if form.hydrophones == 1 and named is not None:
            rivals = [rival for rival in rivals if rival.channel in (None, named)]
        rivals_hz = [rival.apart_hz for rival in rivals if rival.apart_hz]
        center_hz = tuner.center_hz(form.carrier_hz, settings, rivals_hz)
        self.doubts[segment.modulation, segment.emitter].append(tuner.doubt)
        spans = np.ceil(starts / ratio), np.floor((starts + form.samples) / ratio)
        for channel in self._channels(recording, named, tuner, center_hz):
            key = id(recording), *segment[:2], *segment[3:], channel, center_hz
            self.left_out["segments that are labelled twice alike"] += key in self._taken
            if key in self._taken:
                continue
            self._taken.add(key)
            heard = range(recording.stream.channels) if channel is None else [channel]
            is_silent = np.all([recording.prescan.is_silent(one, *spans) for one in heard], axis=0)
            self.left_out["silent frames"] += int(is_silent.sum())
            own = [rival for rival in rivals if channel is None or rival.channel in (None, channel)]
            if (kept := self._unrivalled(starts[~is_silent], segment, own)).size:
                yield Cut(
                    recording=recording,
                    segment=segment,
                    channel=channel,
                    carrier_hz=center_hz,
                    starts=kept,
                    band_hz=tuner.band_hz,
                    passed_hz=self._passed_hz(tuner.band_hz, center_hz, own),
                )

    def _channels(
        self, recording: Recording, named: int | None, tuner: Tuner, center_hz: float
    ) -> list[int | None]:
        mode, count = self._settings.channels, recording.stream.channels
        if self._form.hydrophones > 1:
            return [None]
        if mode == "first":
            self.left_out["segments on other channels than the first"] += bool(named)
            return [] if named else [0]
        if named is not None or count == 1:
            return [named or 0]
        heard = range(count) if mode == "each" else tuner.channels(center_hz)
        self.left_out[
            "channels that lack their label's signal; set channels to each to keep them"
        ] += count - len(heard)
        return list(heard)

    def _unrivalled(
        self, starts: Integers, segment: LabelledSegment, rivals: list[Rival]
    ) -> Integers:
        rate_hz, samples = self._form.sample_rate_hz, self._form.samples
        for rival in (rival for rival in rivals if rival.apart_hz is None):
            begin, end = rival.start_s * rate_hz, rival.stop_s * rate_hz
            shared = np.minimum(starts + samples, end) - np.maximum(starts, begin)
            if (clashes := shared > min(_GRAZED * samples, (end - begin) / 2)).any():
                self.clashing += int(clashes.sum())
                self.clash = self.clash or f"{segment.annotation.where} and {rival.where}"
                starts = starts[~clashes]
        return starts

    def _passed_hz(
        self, band_hz: Band | None, center_hz: float, rivals: list[Rival]
    ) -> Band | None:
        """Return the band up to halfway to the nearest rival in the frames, on each side."""
        if band_hz is None:
            return None
        low_hz, high_hz, half_hz = -math.inf, math.inf, self._form.sample_rate_hz / 2
        for its_low, its_high in filter(None, (rival.apart_hz for rival in rivals)):
            if its_low + its_high > sum(band_hz) and its_low < center_hz + half_hz:
                high_hz = min(high_hz, (band_hz[1] + its_low) / 2)
            elif its_low + its_high < sum(band_hz) and its_high > center_hz - half_hz:
                low_hz = max(low_hz, (band_hz[0] + its_high) / 2)
        return None if high_hz == -low_hz == math.inf else (low_hz, high_hz)
