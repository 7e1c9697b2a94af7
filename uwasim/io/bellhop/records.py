"""Fortran's list-directed input, which is how Bellhop reads each of its files.

One read takes values from as many lines as it needs, and drops the rest of the last. A slash ends
it early, and two commas skip a value. What is not given keeps the value that it had.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from uwasim.core.arrays import Floats
from uwasim.io.table import read_text

_TOKEN = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|[,/!]|[^\s,/!]+""")
_REPEAT = re.compile(r"(\d{1,8})\*(.*)")
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))(?:[edq]([-+]?\d+)|([-+]\d+))?", re.IGNORECASE)
_LARGEST = 3e38  # Of the single precision in which Bellhop keeps positions.
_CURLY_QUOTES = dict.fromkeys([0x2018, 0x2019], "'") | dict.fromkeys([0x201C, 0x201D], '"')


class Records:
    """The lines of a file, read in order. Errors name the file, the line and what was wanted."""

    def __init__(self, path: Path) -> None:
        text = read_text(path)
        self.path, self._lines, self._line = path, text.translate(_CURLY_QUOTES).split("\n"), 0

    def error(self, message: str) -> ValueError:
        """Return an error about the line that was last read."""
        return ValueError(f"{self.path}, line {self._line}: {message}")

    def _values(self, what: str) -> Iterator[str | None]:
        """Yield values, or None for one that is skipped, up to a slash."""
        after_comma, started = True, False
        while self._line < len(self._lines):
            self._line += 1
            for match in _TOKEN.finditer(self._lines[self._line - 1]):
                token = match[0]
                if token == "/":
                    return
                if token == "!":
                    if started:  # Bellhop would fail here; the writer meant the line to end.
                        return
                    break
                if token == ",":
                    if after_comma:
                        yield None
                elif "*" in token and (repeat := _REPEAT.fullmatch(token)):
                    yield from (repeat[2] or None for _ in range(int(repeat[1])))
                else:
                    yield token
                after_comma, started = token == ",", True
        raise ValueError(f"{self.path} ends before {what}")

    def fields(self, what: str, count: int) -> list[str | None]:
        """Read some values as text, with None for those that are not given."""
        given = [value for _, value in zip(range(count), self._values(what), strict=False)]
        return given + [None] * (count - len(given))

    def title(self) -> str:
        """Read a title: the first line that is not blank, or the quoted text that starts it."""
        while self._line < len(self._lines):
            self._line += 1
            if line := self._lines[self._line - 1].strip():
                first = _TOKEN.findall(line)[0]
                return unquoted(first if first[0] in "'\"" else line.partition("!")[0]).strip()
        raise ValueError(f"{self.path} is empty")

    def letters(self, what: str, count: int) -> str:
        """Read a string of options, padded with blanks."""
        return unquoted(self.fields(what, 1)[0] or "").ljust(count)[:count]

    def to_number(self, what: str, text: str) -> float:
        """Return the value of a number as Fortran writes it."""
        if match := _NUMBER.fullmatch(text):
            value = float(f"{match[1]}e{match[2] or match[3] or 0}")
            if abs(value) < _LARGEST:
                return value
        raise self.error(f"expected {what}, but found {text[:40]!r}")

    def numbers(self, what: str, *defaults: float | None) -> list[float]:
        """Read one number for each default. Those whose default is None must be given."""
        values = []
        for text, default in zip(self.fields(what, len(defaults)), defaults, strict=True):
            if text is None and default is None:
                raise self.error(f"too few numbers in {what}")
            values.append(default or 0.0 if text is None else self.to_number(what, text))
        return values

    def count(self, what: str, least: int, most: int) -> int:
        """Read a whole number."""
        return self.whole(what, self.numbers(what, None)[0], least, most)

    def whole(self, what: str, value: float, least: int, most: int) -> int:
        """Refuse a value that is not a whole number within limits."""
        if value != int(value) or not least <= value <= most:
            raise self.error(
                f"{what} must be a whole number from {least} to {most:,}, got {value:g}"
            )
        return int(value)

    def vector(self, what: str, count: int) -> Floats:
        """Read some numbers and sort them. The first and last alone stand for even steps."""
        given: list[float] = []
        for _, text in zip(range(count), self._values(what), strict=False):
            if text is None:
                break
            given.append(self.to_number(what, text))
        if len(given) == 2 < count:
            return np.sort(np.linspace(given[0], given[1], count))
        if len(given) < count:
            raise self.error(
                f"expected {count} {what}, or the first and last, but found {len(given)}"
            )
        return np.sort(given)

    def table(self, what: str, rows: int, columns: int) -> Floats:
        """Read some rows, each of which must be whole."""
        return np.array([self.numbers(what, *[None] * columns) for _ in range(rows)])


def unquoted(text: str) -> str:
    """Return a string without the quotes around it."""
    quote = text[:1]
    is_quoted = len(text) > 1 and quote in "'\"" and text.endswith(quote)
    return text[1:-1].replace(2 * quote, quote) if is_quoted else text
