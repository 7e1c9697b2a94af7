"""A table of labels, as a spreadsheet or a script saves it."""

import csv
import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from modsets.examples.labels import UNITS
from uwasim.formats.cells import plain
from uwasim.formats.table import Table, require_small

Row = dict[str, Any]
"""A table's row or an annotation: its cells that are not empty, and under `line` where it is."""

# Other names that people give our columns.
_ALIASES = {
    "file": ("filename", "file_name", "path", "file_path", "filepath", "wav"),
    "label": ("class", "category"),
    "stop_s": ("end_s", "end_time_s", "stop_time_s"),
    "start_s": ("start_time_s", "begin_s", "begin_time_s"),
}
_PLACES = ("file", "recording", "row", "sample_start", "start_s")
NUMBER_COLUMNS = {
    *("row", "sample_start", "sample_count", "stop_s", "duration_s", "carrier_hz"),
    *("sample_rate_hz", "input_rate_hz", "hydrophones"),
    *(name for name, units in UNITS.items() if units and name != "emitter"),
}
_STRETCH = ("sample_start", "sample_count", "start_s", "stop_s", "duration_s")
_UNCLEAR_PLACES = ("start", "stop", "end", "begin", "duration", "start_time", "end_time")
_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 50


def column_name(written: str) -> str:
    """Return our name for a column, whatever its letter case and spacing.

    >>> column_name(" File Name"), column_name("End (s)")
    ('file', 'stop_s')
    """
    name = re.sub(r"[\W_]+", "_", written.lower()).strip("_")
    return next((ours for ours, theirs in _ALIASES.items() if name in theirs), name)


def is_exported(row: Row) -> bool:
    """Tell whether a row is one that `export` wrote, and so states the form of its frame."""
    return "hydrophones" in row


def read_label_table(path: Path) -> list[Row]:
    table = _read(path)
    names = [column_name(name) for name in table.header]
    for name in filter(None, names):
        if names.count(name) > 1:
            raise ValueError(f"{path} has two columns that both mean {name}")
        if name in _UNCLEAR_PLACES:
            raise ValueError(
                f"{path}: the column {name} has no unit; use start_s and stop_s, or sample_start "
                "and sample_count"
            )
    numeric = [index for index, name in enumerate(names) if name in NUMBER_COLUMNS]
    place = [name for name in names if name in _STRETCH]
    rows = []
    for (line, cells), values in zip(table.rows.items(), _numbers(table, numeric), strict=True):
        row: Row = {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}
        for index, value in zip(numeric, values, strict=True):
            row.pop(names[index], None)
            row |= {} if np.isnan(value) else {names[index]: value}
        # A row with no place holds for the whole recording, but half a place is a slip.
        if any(name in row for name in place) and (lost := [n for n in place if n not in row]):
            raise ValueError(f"{path}, line {line}: {lost[0]} has no value")
        if {"probability", "center_hz", "bandwidth_hz"} <= row.keys():
            # A table from `scan`: its centre is a frequency of sound, and a store's is an offset.
            center_hz, half_hz = row.pop("center_hz"), row["bandwidth_hz"] / 2
            row |= {"freq_lower_edge": center_hz - half_hz, "freq_upper_edge": center_hz + half_hz}
        rows.append(row | {"line": f"{path}, line {line}"})
    return rows


def _numbers(table: Table, columns: list[int]) -> list[list[float]]:
    return table.numbers(columns).T.tolist() if columns else [[] for _ in table.rows]


def _read(path: Path) -> Table:
    if not path.is_file():
        raise ValueError(
            f"--labels takes folder, annotations, none or a table; there is no file {path}"
        )
    require_small(path)
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from None
    try:
        for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
            splits = [
                _cells(line.lstrip("#"), separator)[0][1] for separator in _SEPARATORS if line
            ]
            for separator, header in zip(_SEPARATORS, splits, strict=False):
                if sum(map(bool, header)) > 1 and set(map(column_name, header)) & set(_PLACES):
                    body = _cells("\n".join(lines[index + 1 :]), separator)
                    return _table(path, header, {index + 1 + n: cells for n, cells in body})
    except csv.Error as error:
        raise ValueError(f"{path} is not a table: {error}") from None
    raise ValueError(
        f"{path} has no header that names a column file, row, sample_start or start_s, with "
        "commas, semicolons or tabs between the names"
    )


def _cells(text: str, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text or "\n"), delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, [plain(cell.strip()) for cell in cells]) for cells in reader]


def _table(path: Path, header: list[str], body: dict[int, list[str]]) -> Table:
    rows = {}
    named = max(index for index, name in enumerate(header) if name) + 1
    for line, cells in body.items():
        if not any(cells) or cells == header or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if any(cells[named:]) or len(cells) < named:
            raise ValueError(f"{path}, line {line}: {len(cells)} values under {named} names")
        rows[line] = cells
    if not rows:
        raise ValueError(f"{path} has a header and no rows")
    return Table(path, header, rows)
