"""The recordings of an import, each read once, and their labelled segments."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from modsets.importing.annotations.annotation import NO_LABEL, Annotation
from modsets.importing.annotations.folders import classes_and_splits
from modsets.importing.file_annotations import annotations_by_file
from modsets.importing.files import LOSSY, File, Opened, is_array, is_raw, open_file
from modsets.importing.prescan import Prescan, prescan
from modsets.importing.settings import ImportSettings
from uwasim.core import Stream

LABEL_SOURCES = ("auto", "folder", "annotations", "none")
_ROUNDING_S = 0.01  # Of times as they are written.
_UNNAMED_FOLDERS = ("unknown", "unlabelled", "unlabeled")


class LabelledSegment(NamedTuple):
    start: int
    stop: int
    annotation: Annotation
    modulation: str
    emitter: str
    split: str  # As the folders have it.


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Recording:
    file: File
    stream: Stream
    prescan: Prescan
    segments: list[LabelledSegment]
    row_samples: int | None


def read_recordings(
    files: list[File], settings: ImportSettings, notes: list[str]
) -> list[Recording]:
    _require_used(files, settings)
    source, table = settings.labels.lower(), None
    if source not in LABEL_SOURCES:
        named = {name for name in (settings.label_column, settings.group) if name}
        table = annotations_by_file(Path(settings.labels), files, notes, named=named)
    folders = classes_and_splits([file.name for file in files])
    recordings, counts = [], Counter[str]()
    listed = dict(table or {})
    for file, (label, split) in zip(files, folders, strict=True):
        given: Sequence[Annotation] = listed.get(file, [])
        about = given[0].columns if given else {}
        listed_hz = about.get("input_rate_hz", about.get("sample_rate_hz"))
        opened = open_file(file.path, settings, listed_rate_hz=listed_hz)
        if source in ("auto", "annotations"):
            given = opened.annotations
        if given and given[0].is_exported:
            if listed_hz and settings.input_rate_hz not in (None, listed_hz):
                raise ValueError(
                    f"{given[0].where} states a rate of {listed_hz:g} Hz, and not `input_rate_hz`"
                )
            if settings.tune == "signal":
                raise ValueError("`tune='signal'` is for recordings, and these are exported frames")
        label = label or file.path.absolute().parent.name * (source == "folder")
        if source not in ("auto", "folder") or label.lower() in _UNNAMED_FOLDERS:
            label = ""
        whole = Annotation(where=str(file.path), label=label)
        named_by = [(one, *_names(one, settings, counts)) for one in given] or [
            (whole, *_folder_names(label, settings))
        ]
        segments = [
            LabelledSegment(*place, one, modulation, emitter, split)
            for annotation, modulation, emitter in named_by
            for one, place in _places(annotation, opened, counts)
        ]
        found = prescan(
            opened.stream,
            row_samples=opened.row_samples,
            is_lossy=file.path.suffix.lower() in LOSSY,
        )
        recordings.append(
            Recording(
                file=file,
                stream=opened.stream,
                prescan=found,
                segments=segments,
                row_samples=opened.row_samples,
            )
        )
    notes += [what.format(count) for what, count in counts.items()]
    if table and len(table) < len(files):
        missing = [file.name for file in files if file not in table]
        notes.append(
            f"The table leaves {len(missing)} recordings unlabelled, such as {missing[0]}."
        )
    if not any(recording.segments for recording in recordings):
        raise ValueError("the labels mark only points in time, and no segment of sound")
    _require_columns(recordings, settings)
    return [recording for recording in recordings if recording.segments]


def _require_used(files: list[File], settings: ImportSettings) -> None:
    arrays = [file.path for file in files if is_array(file.path)]
    uses = {
        "datatype": ("raw", any(is_raw(file.path, settings.datatype) for file in files)),
        "sample_axis": ("NumPy, MATLAB or HDF5", arrays),
        "variable": ("MATLAB or HDF5", [path for path in arrays if path.suffix.lower() != ".npy"]),
    }
    for name, (kind, is_used) in uses.items():
        if getattr(settings, name) is not None and not is_used:
            raise ValueError(f"`{name}` is for {kind} files, and there are none")


def _require_columns(recordings: list[Recording], settings: ImportSettings) -> None:
    segments = [segment for recording in recordings for segment in recording.segments]
    present = {name for segment in segments for name in segment.annotation.columns}
    own = {
        name for name in ("label", "group") if any(getattr(s.annotation, name) for s in segments)
    }
    for option, name, others in (
        ("label_column", settings.label_column, own),
        ("group", settings.group, own | {"folder", "file"}),
    ):
        if name and name not in present | others:
            listed = ", ".join(sorted(present | own)) or "none"
            raise ValueError(f"`{option}`: no column {name} has values; there are {listed}")
    if settings.label_kind == "emitter" and not any(segment.emitter for segment in segments):
        raise ValueError("`label_kind`: there are no labels to take as emitters")


def _folder_names(label: str, settings: ImportSettings) -> tuple[str, str]:
    return (label, "") if settings.label_kind == "modulation" else ("", label)


def _names(
    annotation: Annotation, settings: ImportSettings, counts: Counter[str]
) -> tuple[str, str]:
    """Return the modulation and the emitter that an annotation gives, as they were written."""
    columns = annotation.columns
    names = {
        "modulation": columns.get("modulation", ""),
        "emitter": columns.get("emitter_name") or columns.get("emitter", ""),
    }
    if settings.label_column not in (None, "label"):
        names[settings.label_kind] = columns.get(settings.label_column, "")
    elif annotation.label:
        names[settings.label_kind] = annotation.label
    for kind, written in names.items():
        names[kind] = name = " ".join(str(written).split())
        if kind == "emitter" and name.removesuffix(".0") == "-1":
            names[kind] = ""
        elif name and name.lower() in NO_LABEL and not annotation.is_exported:
            counts[f"Took {{:,}} labels that read {name} for no label."] += 1
            names[kind] = ""
    return names["modulation"], names["emitter"]


def _places(
    annotation: Annotation, opened: Opened, counts: Counter[str]
) -> list[tuple[Annotation, tuple[int, int]]]:
    """Return where an annotation lies. Without a row, it holds for each row of an array."""
    stream, where = opened.stream, annotation.where
    rate_hz, length = stream.sample_rate_hz, opened.row_samples or stream.samples
    rows = stream.samples // length
    if (annotation.row or 0) >= rows:
        raise ValueError(f"{where}: rows count from 0 to {rows - 1}, got {annotation.row}")
    if annotation.channel is not None and not 0 <= annotation.channel < stream.channels:
        raise ValueError(
            f"{where} is of a channel that is not among the recording's {stream.channels}"
        )
    start, stop = annotation.start_s * rate_hz + annotation.start_sample, float(length)
    if (annotation.stop_s, annotation.stop_sample) != (None, None):
        stop = (annotation.stop_s or 0) * rate_hz + (annotation.stop_sample or 0)
    if 0 <= start == stop <= length:
        counts["Left out {:,} labels that mark a point in time."] += 1
        return []
    slack = _ROUNDING_S * rate_hz if annotation.stop_s else 0
    if "end_file" in annotation.columns and start < length < stop - slack < math.inf:
        counts["Cut {:,} selections short where they run on into the next file."] += 1
        stop = length
    if not (math.isfinite(start + stop) and -slack <= start < stop <= length + slack):
        raise ValueError(
            f"{where}: {start / rate_hz:g} to {stop / rate_hz:g} s is not a segment of a "
            f"recording that lasts {length / rate_hz:g} s"
        )
    first, last = max(round(start), 0), min(round(stop), length)
    return [
        (
            annotation if annotation.row == row or rows == 1 else replace(annotation, row=row),
            (row * length + first, row * length + last),
        )
        for row in (range(rows) if annotation.row is None else [annotation.row])
    ]
