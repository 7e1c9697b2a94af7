"""Class names, and the rows of a split that have one. Letter case does not tell names apart."""

from collections.abc import Iterable

import numpy as np

from uwasim.core import Integers
from uwasim_ssl.training.store_reader import StoreReader

UNKNOWN = "unknown"


def distinct(names: Iterable[str]) -> list[str]:
    """Return each name once, as it is first spelt, leaving out the empty one."""
    spellings: dict[str, str] = {}
    for name in filter(None, names):
        spellings.setdefault(name.casefold(), name)
    return list(spellings.values())


def place_of(name: str, classes: list[str]) -> int:
    """Return which of some classes a name is, or -1."""
    folded = [one.casefold() for one in classes]
    return folded.index(name.casefold()) if name.casefold() in folded else -1


def labelled_rows(store: StoreReader, numbers: Integers, split: str) -> tuple[Integers, Integers]:
    """Return the rows of a split, or of "all", whose class number is not -1, and those numbers."""
    rows = np.flatnonzero((numbers >= 0) & ((store.split == split) | (split == "all")))
    if not rows.size:
        raise ValueError(
            f"{store.path} has no {split} examples for this task; each split needs a share, and "
            "three examples of each class or three recordings"
        )
    return rows, numbers[rows]
