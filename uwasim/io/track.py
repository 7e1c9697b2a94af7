"""Waypoints in a text table."""

import logging
import re
from os import PathLike
from pathlib import Path

import numpy as np

from uwasim.io.table import read_table
from uwasim.ocean.tracks import Track

_COLUMN = re.compile(r"(time|x|y|depth)(?:[\s_(\[]+([a-z]+)[)\]]*){0,2}")
_UNITS = {"time": "s", "x": "m", "y": "m", "depth": "m"}

logger = logging.getLogger(__name__)


def read_track(path: str | PathLike[str]) -> Track:
    """Read a platform's waypoints from a text table, such as a CSV file.

    Parameters
    ----------
    path
        A table with a `time_s` column and any of `x_m`, `y_m` and `depth_m`.

    Returns
    -------
    Track
        Straight legs between the table's rows.
    """
    file = Path(path)
    table = read_table(
        file, lambda cells: {"time"} < {name for name, _ in _columns(cells).values()}
    )
    columns = _columns(table.header) if table else {}
    if table is None or len(columns) < 2:
        raise ValueError(
            f"{file} needs a header with time_s and any of x_m, y_m and depth_m, then rows"
        )
    names = [f"{name}_{_UNITS[name]}" for name, _ in columns.values()]
    for (index, (name, unit)), wanted in zip(columns.items(), names, strict=True):
        if unit not in ("", _UNITS[name]) or names.count(wanted) > 1:
            raise ValueError(f"{file}: expected one column {wanted}, got {table.header[index]!r}")
    if unused := [name for index, name in enumerate(table.header) if name and index not in columns]:
        logger.warning("%s: only %s are used, not %s.", file, ", ".join(names), ", ".join(unused))
    values = table.numbers(list(columns))
    for column, row in np.argwhere(np.isnan(values))[:1]:
        raise ValueError(f"{file}, line {list(table.rows)[row]}: {names[column]} is missing")
    try:
        return Track(**dict(zip(names, values, strict=True)))
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None


def _columns(header: list[str]) -> dict[int, tuple[str, str]]:
    """Return the name and unit of each column that a track uses, by position."""
    matches = (_COLUMN.fullmatch(cell.strip().lower()) for cell in header)
    return {index: (match[1], match[2] or "") for index, match in enumerate(matches) if match}
