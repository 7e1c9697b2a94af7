"""Linear modulations: PSK, offset QPSK, and constellations such as QAM and OOK."""

import math
from typing import Any

import numpy as np

from uwasim.core.arrays import Samples
from uwasim.waveforms.family import Columns, KeyedFamily, Rows
from uwasim.waveforms.keying import START
from uwasim.waveforms.pulse_shapes import ShapedFamily, row_heads, shape_points


class Psk(ShapedFamily, KeyedFamily):
    """Phase-shift keying, with `order` phases."""


class Constellation(ShapedFamily):
    """Any points of unit mean power, one for each value of a symbol."""

    def __init__(self, points: Samples) -> None:
        super().__init__(points.size)
        self._points = np.resize(points, 256)

    def send(self, rows: Rows) -> None:
        counts = rows.symbols_used(rows.symbols.shape[1])
        shape_points(rows, self._points.take(row_heads(rows.symbols, counts)), counts)


class OffsetQpsk(ShapedFamily):
    """Bits take turns on the real and imaginary rails, half a symbol apart."""

    _POINTS = np.resize(np.array([1, -1], np.complex64) / np.float32(math.sqrt(2)), 256)

    def entries(self, columns: Columns) -> Any:
        return 2

    def send(self, rows: Rows) -> None:
        counts = 2 * rows.symbols_used(rows.symbols.shape[1] // 2)
        points = self._POINTS.take(row_heads(rows.symbols, counts))
        points[1::2] *= 1j
        rows.table[:, START] -= 0.25
        shape_points(rows, points, counts, each=2, pace=0.5)
