"""Annotations in a table: ours, `scan`'s or Raven's, as a spreadsheet or a script saves it."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from modsets.importing.annotations import audacity, headers, raven
from modsets.importing.annotations.annotation import NUMBER_COLUMNS, Annotation, plain_name
from modsets.importing.annotations.headers import Meaning
from modsets.recipes.recipe import UNITS
from uwasim.io import Table, find_text_table, read_text

_SEGMENT = ("start", "stop", "duration")
_MEASURES = {*_SEGMENT, "row", "channel", "low", "high", *NUMBER_COLUMNS}
_USED = {*_MEASURES, *UNITS, "file", "label", "probability", "example", "end_file"}

Row = dict[str, Any]


def read_annotations(path: Path, notes: list[str], *, named: set[str]) -> list[Annotation]:
    """Read a table of labels, or Audacity's. `named` are the columns that the user pointed to."""
    text = read_text(path)
    if "\N{REPLACEMENT CHARACTER}" in text or "\0" in text:
        raise ValueError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"')
    lines = text.split("\n")
    if not text.strip() or audacity.are_labels(lines):
        return audacity.read_labels(path, lines)
    if (table := find_text_table(path, lines, headers.is_header)) is None:
        raise ValueError(
            f"{path} has no header that names a column file, row, sample_start or start_s, with "
            "commas, semicolons or tabs between the names; nor does it begin as Audacity's labels "
            "do, with a start and an end between tabs"
        )
    is_raven = raven.is_selections(table)
    table = raven.as_ours(table, named) if is_raven else table
    found = headers.meanings(path, table.header, named=named)
    unused = [
        table.header[column] for name, (column, _) in found.items() if name not in _USED | named
    ]
    if unused:
        notes.append(f"The columns {', '.join(unused)} of the labels are not used.")
    if table.rows and not found.keys() & {
        "label",
        "modulation",
        "emitter",
        "emitter_name",
        "split",
        "group",
        *named,
    }:
        raise ValueError(
            f"{path} has no column label, modulation or emitter; name one of "
            f"{', '.join(unused) or 'none'} with `label_column`"
        )
    rows = list(_rows(table, found))
    if not found.keys() & set(_SEGMENT):
        _require_one_row_each(path, rows, unused)
    annotations = [_annotation(row, found, first_channel=int(is_raven)) for row in rows]
    return raven.without_views(annotations) if is_raven else annotations


def _rows(table: Table, found: dict[str, tuple[int, Meaning]]) -> Iterator[Row]:
    """Yield the cells that are not empty, as numbers in our units where they measure something."""
    measures = [name for name in found if name in _MEASURES]
    numbers = table.numbers([found[name][0] for name in measures])
    columns: dict[str, list[Any]] = {name: table.texts(found[name][0]) for name in found}
    for name, values in zip(measures, numbers, strict=True):
        columns[name] = (values * found[name][1].scale).tolist()
    for line, *cells in zip(table.rows, *columns.values(), strict=True):
        row = {
            name: cell
            for name, cell in zip(columns, cells, strict=True)
            if cell != "" and cell == cell
        }
        # A row with no place holds for the whole recording, but half a place is a slip.
        for names in _SEGMENT, ("low", "high"):
            lost = [name for name in names if name in found and name not in row]
            given = row.keys() & set(names)
            if lost and given and not (len(given) > 1 and names[0] in given):
                name = table.header[found[lost[0]][0]]
                raise ValueError(f"{table.path}, line {line}: {name} has no value")
        yield row | {"line": f"{table.path}, line {line}"}


def _require_one_row_each(path: Path, rows: list[Row], unused: list[str]) -> None:
    """Refuse rows that all claim one whole recording, since their times went unrecognised."""
    first: dict[tuple[Any, ...], Row] = {}
    for row in rows:
        key = tuple(row.get(name) for name in ("file", "recording", "row", "channel", "low"))
        other = first.setdefault(key, row)
        if differ := [
            name for name in unused if row.get(plain_name(name)) != other.get(plain_name(name))
        ]:
            raise ValueError(
                f"{path} has several rows for one recording, which differ in {', '.join(differ)}; "
                "if those are times, call them start_s and stop_s"
            )


def _annotation(
    row: Row, found: dict[str, tuple[int, Meaning]], *, first_channel: int
) -> Annotation:
    where, place = row.pop("line"), {}

    def time(name: str) -> tuple[float, float]:
        value = row.pop(name, 0.0)
        return (0.0, value) if name in found and found[name][1].in_samples else (value, 0.0)

    has_stop, has_duration = "stop" in row, "duration" in row
    start, stop, duration = map(time, _SEGMENT)
    if has_stop or has_duration:
        stop = stop if has_stop else (start[0] + duration[0], start[1] + duration[1])
        place = {"stop_s": stop[0], "stop_sample": stop[1]}
    band_hz = (row.pop("low"), row.pop("high")) if row.keys() >= {"low", "high"} else None
    is_exported = "hydrophones" in row
    # The centre that `scan` gives is a frequency of sound, where a store's is an offset.
    if (
        row.keys() >= {"center_hz", "bandwidth_hz"}
        and (has_stop or "probability" in row)
        and not is_exported
    ):
        center_hz, half_hz = row.pop("center_hz"), row.pop("bandwidth_hz") / 2
        band_hz = band_hz or (center_hz - half_hz, center_hz + half_hz)
    if "recording_channel" in row and not is_exported:
        row.setdefault("channel", row.pop("recording_channel"))
    counts = {}
    for name, first in ("row", 0), ("channel", first_channel):
        if name in row:
            if not (first <= row[name] < math.inf and row[name] % 1 == 0):
                raise ValueError(f"{where}: a {name} counts from {first}, got {row[name]:g}")
            counts[name] = int(row.pop(name)) - first
    return Annotation(
        where=where,
        file=row.pop("file", None),
        row=counts.get("row"),
        channel=counts.get("channel"),
        start_s=start[0],
        start_sample=start[1],
        stop_s=place.get("stop_s"),
        stop_sample=place.get("stop_sample"),
        band_hz=band_hz,
        label=row.pop("label", ""),
        group=row.pop("group", ""),
        columns=row,
    )
