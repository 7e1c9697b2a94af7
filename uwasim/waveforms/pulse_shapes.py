"""Root-raised-cosine pulses, which shape symbols and interpolate samples."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uwasim.core.arrays import Floats, Integers, Samples, run_starts
from uwasim.core.checks import require_between
from uwasim.waveforms import keying
from uwasim.waveforms.family import Columns, Rows, SettingChecks, WaveformFamily
from uwasim.waveforms.keying import SHAPE, SPAN, START, STEP

ROLL_OFF_LIMITS = (0.05, 1.0)

# Samples that fill half of their band are interpolated by a pulse that is flat over that half.
OVERSAMPLING = 2
_INTERPOLATING_ROLL_OFF = 0.5


def pulse_span_symbols(roll_off: ArrayLike) -> Floats:
    """Return how far a root raised cosine reaches each way: until its tail is 1e-3."""
    return np.asarray(np.ceil(9 / np.sqrt(roll_off)))


INTERPOLATING_SPAN = float(pulse_span_symbols(_INTERPOLATING_ROLL_OFF))


class ShapedFamily(WaveformFamily):
    """A linear modulation whose pulse is a root raised cosine."""

    settings: ClassVar[SettingChecks] = {"roll_off": partial(require_between, *ROLL_OFF_LIMITS)}

    def width(self, columns: Columns) -> Any:
        return columns["roll_off"] + 1.0

    def shape(self, columns: Columns) -> Any:
        return columns["roll_off"]

    def span(self, columns: Columns) -> Any:
        return pulse_span_symbols(columns["roll_off"])


def shape_points(
    rows: Rows, points: Samples, counts: Integers, *, each: Any = 1, pace: float = 1.0
) -> None:
    """Send runs of points, end to end, as pulses. `each` of them take the time of a symbol."""
    table, starts = rows.table, run_starts(counts)
    for column in STEP, START, SPAN:
        table[:, column] *= each
    point_runs = np.column_stack([starts[:-1], starts[1:]])
    scratch = keying.make_scratch(table, int(counts.max()))
    keying.shape_points(table, points.ravel(), point_runs, pace, rows.runs, scratch, rows.out)


def interpolate(rows: Rows, samples: Samples, counts: Integers, *, each: Any) -> None:
    """Like `shape_points`, for samples of a signal that fills half of their band."""
    rows.table[:, SHAPE] = _INTERPOLATING_ROLL_OFF
    rows.table[:, SPAN] = INTERPOLATING_SPAN / each
    rows.table[:, START] += 0.5 / each
    shape_points(rows, samples, counts, each=each)


def row_heads(values: NDArray[Any], counts: Integers) -> NDArray[Any]:
    """Join the first so many entries of each row."""
    return np.concatenate([row[:count] for row, count in zip(values, counts.tolist(), strict=True)])
