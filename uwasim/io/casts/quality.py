"""Reads the quality flags of a CTD table, and which cast each row belongs to."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from uwasim.core.arrays import Integers
from uwasim.io.casts.columns import Readings, candidates, flagged_name, is_flag

_CAST_NAME = re.compile(
    r"(station|stn|sta|site|cast|profile|drop|dive|cycle|event)[ _.-]?(no|nbr|num|number|id|name)?"
    r"\.?( .*)?",
    re.IGNORECASE,
)
_PLACE_NAME = re.compile(r"(lat(itude)?|lon(g|gitude)?)\b.*", re.IGNORECASE)
_MOST_DRIFT_DEG = 0.02  # From one row to the next: 2 km.
# The same in the schemes of WOCE, Argo, IODE and QARTOD.
_BAD = {"3", "4", "9", "bad", "fail", "failed", "suspect", "questionable", "missing"}
_GOOD = {"0", "1", "true", "false"}


def flagged(readings: Readings, columns: list[int]) -> NDArray[np.bool_] | None:
    """Return the rows in which a quality flag condemns any of some columns, if there are flags."""
    if readings.texts is None:
        return None
    flags = [column for column, name in enumerate(readings.names) if is_flag(name)]
    quantities = candidates([readings.names[column] for column in columns]).keys()
    verdicts = []
    for flag in flags:
        about = flagged_name(readings.names[flag]).strip(" _-")
        if re.sub(r"(?i)data|\W|\d", "", about):
            applies = bool(candidates([about]).keys() & quantities)
        else:  # A lone flag is of its row, and each of several is of the column before it.
            applies = not flags[1:] or flag - 1 in columns
        if applies:
            verdicts.append(_condemned(readings.texts(flag), readings.names[flag]))
    return np.any(verdicts, axis=0) if verdicts else None


def _condemned(cells: list[str], name: str) -> list[bool]:
    marks = [cell.lower().removesuffix(".0") for cell in cells]
    counts = Counter(filter(None, marks))
    bad = _BAD | {"5"} if name.lower().endswith("_w") else _BAD
    # Where the usual mark is 0, or the only two are yes and no, any other is a complaint.
    usual = max(counts, key=counts.__getitem__, default="")
    if "0" in counts and counts.keys() & {"8"}:
        usual = "0"
    if usual == "0" or counts.keys() <= _GOOD:
        bad = bad | counts.keys() - {usual}
    return [mark in bad for mark in marks]


def cast_numbers(readings: Readings, rows: int) -> tuple[Integers, list[str]]:
    """Return which cast each row is of, by columns that name a station or give its place."""
    keys: list[list[str]] = []
    for column, name in enumerate(readings.names if readings.texts else []):
        assert readings.texts
        if _CAST_NAME.fullmatch(name) and not is_flag(name):
            keys.append(_filled(readings.texts(column)))
        elif _PLACE_NAME.fullmatch(name.replace("_", " ")):
            keys.append(_places(_filled(readings.texts(column))))
    # A column that differs in most rows counts scans, and not casts.
    keys = [key for key in keys if 1 < len(set(key)) <= rows / 2]
    names = [" ".join(parts) for parts in zip(*keys, strict=True)] or [""] * rows
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return np.array([numbers[name] for name in names], np.int64), list(numbers)


def _filled(cells: list[str]) -> list[str]:
    """A station may be named in its first row alone."""
    latest = ""
    return [latest := cell or latest for cell in cells]


def _places(cells: list[str]) -> list[str]:
    """Name each row by where the ship was when it last moved on."""
    try:
        degrees = np.array([cell.replace(",", ".") for cell in cells], float)
    except ValueError:
        return [""] * len(cells)
    moved = np.append(True, abs(np.diff(degrees)) > _MOST_DRIFT_DEG)
    return _filled([cell * is_new for cell, is_new in zip(cells, moved.tolist(), strict=True)])
