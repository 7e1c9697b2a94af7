"""Columns of numbers in text files, as instruments and spreadsheets save them."""

import csv
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uwasim.arrays import Floats
from uwasim.formats.outputs import note_inputs

MAX_FILE_BYTES = 100_000_000
_MAX_HEADER_LINES = 2000
_LOGGED_LINES = 50
_MAX_LINE_CHARACTERS = 20_000
_SEPARATORS = "\t;,| "
_COMMENT_MARKS = "#%*!"
_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?")
_MISSING = {"", "nan", "na", "n/a", "null", "none", "-", "--", *_SPREADSHEET_ERRORS}
_STARTS_AS_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d")
_BLANK_GROUPING = re.compile(r"(?<=\d)(?:[^\S\n]|['\N{RIGHT SINGLE QUOTATION MARK}])(?=\d{3})")
_MARKED = re.compile(r"^[^\d\n]?(\d*)(?:([.,])\d{3})*([.,])(\d*)([eE].*)?$", re.MULTILINE)


class Table(NamedTuple):
    """Cells as text. A row of units under the header is joined to it."""

    path: Path
    header: list[str]
    rows: dict[int, list[str]]  # By line number.

    def numbers(self, columns: list[int]) -> Floats:
        """Return columns as (column, row), with NaN where a value is missing."""
        # The cells are rewritten as one text, a cell to a line, which is far quicker than singly.
        cells = [row[n] if n < len(row) else "" for n in columns for row in self.rows.values()]
        text = "\n".join(cell.replace("\n", "?") for cell in cells)
        text = _BLANK_GROUPING.sub("", text).replace("\N{MINUS SIGN}", "-")
        decimal = self._decimal_mark(text)
        grouping = "," if decimal == "." else "."
        grouped = rf"(?m)^[-+]?[1-9]\d{{0,2}}(\{grouping}\d{{3}})+(\{decimal}\d*)?$"
        text = re.sub(grouped, lambda match: match[0].replace(grouping, ""), text)
        values: list[float] = []
        try:
            for cell in text.replace(grouping, "?").replace(decimal, ".").lower().split("\n"):
                values.append(np.nan if cell in _MISSING else float(cell))
        except ValueError:
            column, row = divmod(len(values), len(self.rows))
            raise ValueError(
                f"{self.path}, line {list(self.rows)[row]}: {cells[len(values)]!r} under "
                f"{self.header[columns[column]]!r} is not a number"
            ) from None
        return np.reshape(values[: len(cells)], (len(columns), -1))

    def _decimal_mark(self, text: str) -> str:
        """Find a cell in which the last mark cannot be separating thousands."""
        for match in _MARKED.finditer(text):
            if (
                match[2] not in (None, match[3])
                or len(match[4]) != 3
                or not re.fullmatch(r"[1-9]\d{0,2}", match[1])
            ):
                return match[3]
        if "," in text:
            cell = next(cell for cell in text.split("\n") if "," in cell)
            raise ValueError(f"{self.path}: the comma in {cell!r} could mark decimals or thousands")
        return "."


def read_table(path: Path, is_header: Callable[[list[str]], bool]) -> Table | None:
    """Return `find_table` of a file's lines."""
    return find_table(path, read_lines(path), is_header)


def require_small(path: Path) -> None:
    """Refuse a file past the limit of size, before it is read."""
    note_inputs(path)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB")


def read_lines(path: Path) -> list[str]:
    """Return a file's lines, without a last one that a logger broke off."""
    require_small(path)
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    is_cut = len(lines) > _LOGGED_LINES and len(lines[-1]) < len(lines[-2])
    separators = [[line.count(mark) for mark in "\t;,"] for line in lines[-2:]]
    return lines[:-1] if is_cut and separators[0] != separators[1] else lines


def find_table(
    path: Path, lines: list[str], is_header: Callable[[list[str]], bool]
) -> Table | None:
    """Read the rows under the first line that some separator splits into the wanted header."""
    for index, line in enumerate(lines[:_MAX_HEADER_LINES]):
        for separator in _SEPARATORS:
            if is_header(_split(line.lstrip(_COMMENT_MARKS), separator)) and (
                table := _read_rows(path, lines, index, separator, is_header)
            ):
                return table
    return None


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":  # Units in brackets stay with their name.
        return re.findall(r"\S+(?:\s+[(\[][^)\]]*[)\]])?", line[:_MAX_LINE_CHARACTERS])
    text = line[:_MAX_LINE_CHARACTERS].replace("\0", "?")
    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return list(map(str.strip, cells))


def _read_rows(
    path: Path, lines: list[str], index: int, separator: str, is_header: Callable[[list[str]], bool]
) -> Table | None:
    """Return None if no numbers follow, as when a title happens to name the columns."""
    header = _split(lines[index].lstrip(_COMMENT_MARKS), separator)
    rows: dict[int, list[str]] = {}
    units: list[str] = []
    for number in range(index + 2, len(lines) + 1):
        line = lines[number - 1].strip(" ")
        if line.startswith(tuple(_COMMENT_MARKS)) and not line.lower().startswith(
            _SPREADSHEET_ERRORS
        ):
            continue
        cells = _split(line, separator)
        if not any(map(_STARTS_AS_NUMBER.match, cells)):
            if rows or not any(cell.strip("-=") for cell in cells):
                continue
            if units or len(cells) != len(header) or is_header(cells):
                return None
            units = cells
        elif any(cells[len(header) :]) or len(cells) < len(header):
            if not rows and len(cells) < len(header):
                return None
            raise ValueError(
                f"{path}, line {number}: {len(cells)} values under {len(header)} names"
            )
        else:
            rows[number] = cells
    if units:
        header = [f"{name} {unit}" for name, unit in zip(header, units, strict=True)]
    return Table(path, header, rows) if rows else None
