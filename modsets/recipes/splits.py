"""Which examples belong to each split."""

from functools import cache

import numpy as np

from uwasim.core import Integers

_PERIOD = 100_000


@cache
def _order(shares: tuple[float, ...]) -> Integers:
    """Deal turns by Adams's method: each split gets one early, and any prefix is in proportion."""
    owners = np.flatnonzero(shares)
    parts = np.array(shares)[owners] / sum(shares)
    due = [np.arange(int(_PERIOD * part) + 1) / part - 1e-6 * part for part in parts]
    order = np.argsort(np.concatenate(due), kind="stable")[:_PERIOD]
    return np.repeat(owners, [turns.size for turns in due])[order]


def split_of(shares: tuple[float, ...], repeat: Integers) -> Integers:
    """Return the split of the n-th example of any class and SNR."""
    return _order(shares)[repeat % _PERIOD]
