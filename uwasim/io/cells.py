"""Escapes text in a CSV file that a spreadsheet would run as a formula."""

import re
from typing import Any

_FORMULA_STARTS = "=+-@\t\r"


def inert(cell: Any) -> Any:
    """Keep a spreadsheet from running text as a formula.

    >>> inert("=1+1"), inert(-1), plain(inert("=1+1"))
    ("'=1+1", -1, '=1+1')
    """
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple(_FORMULA_STARTS)) else cell


def plain(cell: str) -> str:
    """Undo `inert`."""
    return re.sub(f"^'(?=[{re.escape(_FORMULA_STARTS)}])", "", cell)
