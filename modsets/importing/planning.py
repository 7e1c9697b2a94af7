"""Decides which frames an import cuts from which recordings."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from modsets.importing.label_table import Row, is_exported
from modsets.importing.options import MAX_SAMPLES, Options
from modsets.importing.recordings import File, as_complex, open_file
from modsets.importing.segments import (
    LABEL_SOURCES,
    Segment,
    annotation_rows,
    rows_by_file,
    segments_of,
)
from modsets.importing.survey import Survey, survey
from uwasim.arrays import Integers
from uwasim.streaming.stream import Stream

_USUAL_SAMPLES = 4096
_MAX_WHOLE_SEGMENT = 2**16


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Recording:
    file: File
    stream: Stream
    survey: Survey
    segments: list[Segment]
    has_rows: bool


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Cut:
    """The frames from one segment of one channel, or of all channels as an array."""

    recording: Recording
    segment: Segment
    channel: int | None
    carrier_hz: float  # The frequency in the recording that its frames are centred on.
    starts: Integers  # Counted at the store's rate.


@dataclass(frozen=True, kw_only=True, slots=True)
class Form:
    sample_rate_hz: float
    carrier_hz: float
    samples: int
    hydrophones: int


def read_recordings(files: list[File], options: Options, notes: list[str]) -> list[Recording]:
    source = options.labels.lower()
    table = None if source in LABEL_SOURCES else rows_by_file(Path(options.labels), files)
    recordings = []
    for file in files:
        rows = (table or {}).get(file, [])
        stated_hz = rows[0].get("input_rate_hz", rows[0].get("sample_rate_hz")) if rows else None
        opened = open_file(
            file.path, sample_rate_hz=options.input_rate_hz or stated_hz, datatype=options.datatype
        )
        if options.channels == "iq":
            opened = opened._replace(stream=as_complex(opened.stream, file.path))
        if source in ("auto", "annotations"):
            rows = annotation_rows(file, opened)
        whole: Row = {"line": str(file.path)}
        if source == "folder" or (source == "auto" and file.folder):
            whole["label"] = file.folder or file.path.absolute().parent.name
        recordings.append(
            Recording(
                file=file,
                stream=opened.stream,
                survey=survey(opened.stream),
                segments=segments_of(rows or [whole], opened),
                has_rows=opened.row_samples is not None,
            )
        )
    if table and len(table) < len(files):
        missing = [file.name for file in files if file not in table]
        notes.append(
            f"The table leaves {len(missing)} recordings unlabelled, such as {missing[0]}."
        )
    return recordings


def choose_form(recordings: list[Recording], options: Options) -> Form:
    """Fill in what was not asked for: from a table, or so as to keep the whole band."""
    streams = [recording.stream for recording in recordings]
    stated = recordings[0].segments[0].row
    is_ours = is_exported(stated)
    whole_hz = min(high - low for low, high in (stream.limits_hz for stream in streams))
    rate_hz = float(
        options.sample_rate_hz or (is_ours and stated.get("sample_rate_hz")) or round(whole_hz, 6)
    )
    carrier_hz = options.carrier_hz
    if carrier_hz is None:
        own_hz = (stream.carrier_hz for stream in streams if stream.carrier_hz)
        is_real = any(stream.carrier_hz is None for stream in streams)
        carrier_hz = stated.get("carrier_hz", rate_hz / 2 if is_real else next(own_hz, 0.0))

    lengths = {
        round((segment.stop - segment.start) * rate_hz / recording.stream.sample_rate_hz)
        for recording in recordings
        for segment in recording.segments
    }
    limit = MAX_SAMPLES if is_ours or recordings[0].has_rows else _MAX_WHOLE_SEGMENT
    are_frames = len(lengths) == 1 and 16 <= min(lengths) <= limit
    are_frames &= (
        sum(len(recording.segments) for recording in recordings) > 1 or limit == MAX_SAMPLES
    )

    hydrophones = 1
    is_array = stated.get("hydrophones", 1) > 1 or recordings[0].has_rows
    if options.channels == "array" or (options.channels is None and is_array):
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
        samples=options.samples or (min(lengths) if are_frames else _USUAL_SAMPLES),
        hydrophones=hydrophones,
    )


def plan_cuts(
    recordings: list[Recording], form: Form, options: Options, notes: list[str]
) -> list[Cut]:
    cuts: list[Cut] = []
    left_out: Counter[str] = Counter()
    for recording in recordings:
        stream = recording.stream
        ratio = form.sample_rate_hz / stream.sample_rate_hz
        channels = range(1 if options.channels == "first" else stream.channels)
        for segment in recording.segments:
            first = round(segment.start * ratio)
            stop = first + round((segment.stop - segment.start) * ratio)
            starts = np.arange(first, stop - form.samples + 1, options.hop or form.samples)
            left_out["stretches shorter than a frame"] += not starts.size
            spans = np.ceil(starts / ratio), np.floor((starts + form.samples) / ratio)
            silent = np.array([recording.survey.is_silent(channel, *spans) for channel in channels])
            cut = Cut(
                recording=recording,
                segment=segment,
                channel=None,
                carrier_hz=_center_hz(recording, segment.row, form, options),
                starts=starts[~silent.all(axis=0)],
            )
            own = (
                [cut]
                if form.hydrophones > 1
                else [
                    replace(cut, channel=channel, starts=starts[~silent[channel]])
                    for channel in channels
                ]
            )
            left_out["silent frames"] += sum(starts.size - cut.starts.size for cut in own)
            cuts += [cut for cut in own if cut.starts.size]
    notes += [f"Left out {count:,} {what}." for what, count in left_out.items() if count]
    if not cuts:
        raise ValueError(
            f"no recording has sound for a whole frame of {form.samples} samples "
            f"({form.samples / form.sample_rate_hz:.3g} s); lower --samples"
        )
    return cuts


def _center_hz(recording: Recording, row: Row, form: Form, options: Options) -> float:
    """Return where a segment's frames are centred, counted from zero if it is untuned."""
    stream = recording.stream
    center_hz = form.carrier_hz
    if stream.carrier_hz == 0 or (stream.carrier_hz and options.carrier_hz is None):
        center_hz = stream.carrier_hz
    if stream.carrier_hz != 0:
        center_hz = float(row.get("carrier_hz", center_hz))
    # An annotation's signal must be in its frames, or they would carry its label falsely.
    edges_hz = [float(row[key]) for key in ("freq_lower_edge", "freq_upper_edge") if key in row]
    if len(edges_hz) == 2 and not is_exported(row):
        if stream.carrier_hz and max(map(abs, edges_hz)) < stream.limits_hz[0]:
            edges_hz = [stream.carrier_hz + edge_hz for edge_hz in edges_hz]  # Given as offsets.
        if max(abs(edge_hz - center_hz) for edge_hz in edges_hz) > form.sample_rate_hz / 2:
            center_hz = sum(edges_hz) / 2
    low_hz, high_hz = stream.limits_hz
    if not (math.isfinite(center_hz) and low_hz < center_hz < high_hz):
        raise ValueError(
            f"{recording.file.path} holds {low_hz:.9g} to {high_hz:.9g} Hz, so it has nothing at "
            f"a carrier of {center_hz:.9g} Hz"
        )
    return center_hz
