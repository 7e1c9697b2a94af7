"""The labelled stretches of recordings, from folder names, annotations or a table."""

import math
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from unicodedata import normalize

from modsets.importing.label_table import NUMBER_COLUMNS, Row, column_name, read_label_table
from modsets.importing.recordings import File, Opened

LABEL_SOURCES = ("auto", "folder", "annotations", "none")
OURS = "uwasim:"  # Our keys in SigMF.
_LARGEST = 2**64
_READ_KEYS = [
    f"core:{key}"
    for key in ("sample_start", "sample_count", "label", "freq_lower_edge", "freq_upper_edge")
]


class Segment(NamedTuple):
    start: int
    stop: int
    row: Row


def rows_by_file(table: Path, files: list[File]) -> dict[File, list[Row]]:
    """Give each row of a table to the one file that it names: by its path, or any end of that."""
    known: dict[str, list[File]] = defaultdict(list)
    for file in files:
        whole = PurePosixPath(normalize("NFC", file.path.absolute().as_posix()).casefold())
        for name in whole, whole.with_suffix(""):
            for first in range(1, len(name.parts)):
                known["/".join(name.parts[first:])].append(file)

    rows: dict[File, list[Row]] = defaultdict(list)
    for row in read_label_table(table):
        if "file" not in row and "recording" in row and files[1:]:
            row["file"] = row.pop("recording")
        if "file" not in row and files[1:]:
            raise ValueError(f"{row['line']} names no file, and there are {len(files)}")
        matches = _matches(row["file"], known) if "file" in row else files
        if len(matches) != 1:
            found = " and ".join(file.name for file in matches[:2]) or "none of the recordings"
            raise ValueError(f"{row['line']}: {row['file']} matches {found}")
        rows[matches[0]].append(row)
    return rows


def _matches(written: str, known: dict[str, list[File]]) -> list[File]:
    name = (
        normalize("NFC", written)
        .replace("\\", "/")
        .casefold()
        .replace(".sigmf-data", ".sigmf-meta")
    )
    parts = PurePosixPath(name).parts
    # A table made elsewhere begins its paths with other folders.
    ends = ("/".join(parts[first:]) for first in range(len(parts)))
    return next((known[end] for end in ends if end in known), [])


def annotation_rows(file: File, opened: Opened) -> list[Row]:
    """Return the annotations that hold a label, or that we wrote."""
    rows = []
    for index, note in enumerate(opened.annotations):
        row = {
            column_name(key.partition(":")[2]): float(value) if value in ("inf", "-inf") else value
            for key, value in note.items()
            if (key.startswith(OURS) or key in _READ_KEYS) and value is not None
        }
        if any(key.startswith(OURS) for key in note):
            row.pop("label", None)
        elif not row.get("label"):
            continue
        where = f"{file.path}, annotation {index}"
        for name in row.keys() & {*NUMBER_COLUMNS, "freq_lower_edge", "freq_upper_edge"}:
            if not isinstance(row[name], float | int) or _LARGEST < abs(row[name]) < math.inf:
                raise ValueError(f"{where}: {name} must be a number, got {row[name]!r:.40}")
        rows.append(row | {"line": where})
    return rows


def segments_of(rows: list[Row], opened: Opened) -> list[Segment]:
    """Return where each row lies. One that gives no place holds for the whole recording."""
    stream, length = opened.stream, opened.row_samples
    segments = []
    for row in rows:
        if length and "row" not in row:
            origins = range(0, stream.samples, length)
            segments += [_placed(row | {"row": at // length}, opened) for at in origins]
        else:
            segments.append(_placed(row, opened))
    return segments


def _placed(row: Row, opened: Opened) -> Segment:
    rate_hz, length = opened.stream.sample_rate_hz, opened.row_samples or opened.stream.samples
    origin = length * row.get("row", 0)
    start = row.get("sample_start", row.get("start_s", 0) * rate_hz)
    stop = row.get("stop_s", length / rate_hz) * rate_hz
    if "sample_count" in row or "duration_s" in row:
        stop = start + row.get("sample_count", row.get("duration_s", 0) * rate_hz)
    slack = 0.01 * rate_hz if "sample_count" not in row else 0  # Times are written rounded.
    if not (math.isfinite(origin + start + stop) and 0 <= start < stop <= length + slack):
        raise ValueError(
            f"{row['line']}: {start / rate_hz:g} to {stop / rate_hz:g} s is not a stretch of a "
            f"recording that lasts {length / rate_hz:g} s"
        )
    if origin % length or not 0 <= origin < opened.stream.samples:
        raise ValueError(
            f"{row['line']}: rows count from 0 to {opened.stream.samples // length - 1}, "
            f"got {row['row']:g}"
        )
    return Segment(int(origin) + round(start), int(origin) + min(round(stop), length), row)
