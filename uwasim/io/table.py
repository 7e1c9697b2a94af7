"""The one reader of tables in text files, as instruments and spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uwasim.core.arrays import Floats
from uwasim.io.cells import plain
from uwasim.io.outputs import note_inputs

MAX_FILE_BYTES = 100_000_000
_MAX_HEADER_LINES = 2000
_LOGGED_LINES = 50
_MAX_LINE_CHARACTERS = 20_000
_SEPARATORS = "\t;,| "
_DASH = " - "  # Parts the names of an XBT's columns, whose values have blanks between them.
_COMMENT_MARKS = "#%*!"
_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?")
MISSING = {"", "nan", "na", "n/a", "<na>", "null", "none", "-", "--", *_SPREADSHEET_ERRORS}
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_LISTED_NAME = re.compile(r"\W*(?:field|column) ?(\d+)\s*[:=]\s*(\S.*?)\s*", re.IGNORECASE)
_STARTS_AS_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d")
_BLANK_GROUPING = re.compile(r"(?<=\d)(?:[^\S\n]|['\N{RIGHT SINGLE QUOTATION MARK}])(?=\d{3})")
_MARKED = re.compile(r"^[^\d\n]?(\d*)(?:([.,])\d{3})*([.,])(\d*)([eE].*)?$", re.MULTILINE)


class Table(NamedTuple):
    """Cells as text. A row of units under the header is joined to it."""

    path: Path
    header: list[str]
    rows: dict[int, list[str]]  # By line number.

    def texts(self, column: int) -> list[str]:
        return [row[column] if column < len(row) else "" for row in self.rows.values()]

    def numbers(self, columns: list[int]) -> Floats:
        """Return columns as (column, row), with NaN where a value is missing."""
        # The cells are rewritten as one text, a cell to a line, which is far quicker than singly.
        cells = [cell for column in columns for cell in self.texts(column)]
        text = "\n".join(cell.replace("\n", "?") for cell in cells)
        text = _BLANK_GROUPING.sub("", text).replace("\N{MINUS SIGN}", "-")
        decimal = self._decimal_mark(text)
        grouping = "," if decimal == "." else "."
        grouped = rf"(?m)^[-+]?[1-9]\d{{0,2}}(\{grouping}\d{{3}})+(\{decimal}\d*)?$"
        text = re.sub(grouped, lambda match: match[0].replace(grouping, ""), text)
        values: list[float] = []
        try:
            for cell in text.replace(grouping, "?").replace(decimal, ".").lower().split("\n"):
                values.append(np.nan if cell in MISSING else float(cell))
        except ValueError:
            column, row = divmod(len(values), len(self.rows))
            raise ValueError(
                f"{self.path}, line {list(self.rows)[row]}: {cells[len(values)]!r} under "
                f"{self.header[columns[column]]!r} is not a number"
            ) from None
        return np.reshape(values[: len(cells)], (len(columns), len(self.rows)))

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


def read_text(path: Path) -> str:
    """Return a file as UTF-8. Other bytes, which instruments put in their notes, become U+FFFD."""
    require_small(path)
    return path.read_text(encoding="utf-8-sig", errors="replace")


def read_lines(path: Path) -> list[str]:
    """Return a file's lines, without a last one that a logger broke off."""
    lines = read_text(path).split("\n")
    is_cut = len(lines) > _LOGGED_LINES and len(lines[-1]) < len(lines[-2])
    separators = [[line.count(mark) for mark in "\t;,"] for line in lines[-2:]]
    return lines[:-1] if is_cut and separators[0] != separators[1] else lines


def find_table(
    path: Path, lines: list[str], is_header: Callable[[list[str]], bool]
) -> Table | None:
    """Read the rows of numbers under the first names that are the wanted ones."""
    for index, header, separator in _headers(lines, [*_SEPARATORS, _DASH]):
        if is_header(header):
            for mark in "\t " if separator == _DASH else separator:
                if table := _read_rows(path, lines, index + 1, header, mark, is_header):
                    return table
    return None


def find_unnamed_table(path: Path, lines: list[str]) -> Table | None:
    """Read rows of numbers that have nothing above them that could be their names."""
    for index, cells, separator in _headers(lines, list(_SEPARATORS)):
        while cells and not cells[-1]:
            cells.pop()
        if (
            cells[1:]
            and all(map(_NUMBER.fullmatch, cells))
            and lines[index][0] not in _COMMENT_MARKS
        ):
            above = next((line for line in lines[:index][::-1] if line.strip(_SEPARATORS)), "")
            names = [name for name in _split(above, separator) if name]
            if len(names) == len(cells) and above[0] not in _COMMENT_MARKS and ":" not in above:
                return None
            header = [f"column {number + 1}" for number in range(len(cells))]
            return _read_rows(path, lines, index, header, separator, lambda cells: False)
    return None


def find_text_table(
    path: Path, lines: list[str], is_header: Callable[[list[str]], bool]
) -> Table | None:
    """Read the rows under the wanted names, whatever they hold. A quoted cell may span lines."""
    for index, header, separator in _headers(lines, list(_SEPARATORS.strip(" "))):
        if not is_header(header):
            continue
        named = max(column for column, name in enumerate(header) if name) + 1
        body = (f"{line}\n" for line in lines[index + 1 :])
        reader, rows = csv.reader(body, delimiter=separator, skipinitialspace=True), {}
        try:
            for written in reader:
                cells, line = [plain(cell.strip()) for cell in written], index + 1 + reader.line_num
                if (
                    cells == header
                    or not any(cells)
                    or (cells[0][:1] == "#" and not any(cells[1:]))
                ):
                    continue
                # Editors drop the tabs that end a line.
                if any(cells[named:]) or (len(cells) < named and separator != "\t"):
                    raise ValueError(
                        f"{path}, line {line}: {len(cells)} values under {named} names"
                    )
                rows[line] = cells
        except csv.Error as error:
            raise ValueError(f"{path} is not a table: {error}") from None
        return Table(path, header, rows)
    return None


def _headers(lines: list[str], separators: list[str]) -> Iterator[tuple[int, list[str], str]]:
    """Yield each way to read a line as names. Names may also be listed one to a line."""
    listed: list[str] = []
    for index, line in enumerate(lines[:_MAX_HEADER_LINES]):
        if (match := _LISTED_NAME.fullmatch(line[:200])) and int(match[1]) == len(listed) + 1:
            listed.append(match[2])
        elif listed:
            yield from ((index - 1, listed, separator) for separator in separators)
            listed = []
        for separator in separators:
            yield index, _split(line.lstrip(_COMMENT_MARKS), separator), separator


def _split(line: str, separator: str) -> list[str]:
    text = line[:_MAX_LINE_CHARACTERS].replace("\0", "?")
    if separator == " ":  # Units in brackets stay with their name.
        return re.findall(r"\S+(?:\s+[(\[][^)\]]*[)\]])?", text)
    if separator == _DASH or '"' not in text:
        return list(map(str.strip, text.split(separator))) if text else []
    return list(
        map(str.strip, next(csv.reader([text], delimiter=separator, skipinitialspace=True)))
    )


def _is_units(cells: list[str]) -> bool:
    """Tell a row of units from one of readings, though a unit may be 1e-3 or 1/800sec."""
    given = [cell for cell in cells if cell.lower() not in MISSING]
    numeric = [cell for cell in given if _STARTS_AS_NUMBER.match(cell)]
    return 2 * len(numeric) < len(given) and all(
        cell == "1" or re.fullmatch(r"1e-0?\d|0\.001|1/.*", cell) for cell in numeric
    )


def _read_rows(
    path: Path,
    lines: list[str],
    first: int,
    header: list[str],
    separator: str,
    is_header: Callable[[list[str]], bool],
) -> Table | None:
    """Return None if no numbers follow, as when a title happens to name the columns."""
    named = max((column + 1 for column, name in enumerate(header) if name), default=0)
    rows: dict[int, list[str]] = {}
    units: list[str] = []
    for number, line in enumerate(lines[first:], first + 1):
        line = line.strip(" ")
        is_comment = line.startswith((*_COMMENT_MARKS, "//"))
        if is_comment and not line.lower().startswith(_SPREADSHEET_ERRORS):
            continue
        cells = _split(line, separator)
        if not rows and any(cell.strip("-=") for cell in cells) and _is_units(cells):
            if units or len(cells) < named or any(cells[len(header) :]) or is_header(cells):
                return None
            units = cells
        elif not any(map(_STARTS_AS_NUMBER.match, cells)):
            continue
        elif any(cells[len(header) :]) or len(cells) < named:
            if not rows and len(cells) < named:
                return None
            raise ValueError(
                f"{path}, line {number}: {len(cells)} values under {len(header)} names"
            )
        else:
            rows[number] = cells
    if units:
        header = [f"{name} {unit}".strip() for name, unit in zip(header, units, strict=False)]
    return Table(path, header, rows) if rows else None
