"""Checks a table of one quantity against another, such as depth against range."""

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, finite_vector
from uwasim.core.checks import require_between


def curve(what: str, max_points: int, **columns: ArrayLike) -> tuple[Floats, Floats]:
    """Return two named columns of equal length, of which the first increases."""
    x_name, y_name = columns
    x, y = (finite_vector(name, values, np.float64) for name, values in columns.items())
    if x.size != y.size:
        raise ValueError(f"{what} has {x.size} of {x_name} but {y.size} of {y_name}")
    require_between(1, max_points, **{f"the number of points in {what}": x.size})
    unordered = np.flatnonzero(x[1:] <= x[:-1])
    if unordered.size:
        before, after = x[unordered[0] : unordered[0] + 2]
        raise ValueError(f"{x_name} of {what} must increase, but {after:g} follows {before:g}")
    return x, y
