"""Continuous-phase frequency-shift keying: plain FSK, MSK and GFSK."""

import math
from functools import partial
from typing import Any, ClassVar

from uwasim.core.checks import require_between
from uwasim.waveforms import keying
from uwasim.waveforms.family import Columns, KeyedFamily, Rows, SettingChecks, WaveformFamily

FSK_INDEX_LIMITS = (0.1, 16.0)
GAUSSIAN_BT_LIMITS = (0.2, 2.0)


class Fsk(KeyedFamily):
    """One of `order` tones, which lie `fsk_index` symbol rates apart."""

    settings: ClassVar[SettingChecks] = {"fsk_index": partial(require_between, *FSK_INDEX_LIMITS)}

    def width(self, columns: Columns) -> Any:
        return (self.order - 1) * columns["fsk_index"] + 2

    def shape(self, columns: Columns) -> Any:
        return columns["fsk_index"]


class Msk(KeyedFamily):
    """Minimum-shift keying, which is binary FSK with an index of a half."""

    def width(self, columns: Columns) -> Any:
        return 1.5

    def shape(self, columns: Columns) -> Any:
        return 0.5


class Gfsk(WaveformFamily):
    """Binary FSK through a Gaussian filter."""

    settings: ClassVar[SettingChecks] = {
        **Fsk.settings,
        "gaussian_bt": partial(require_between, *GAUSSIAN_BT_LIMITS),
    }

    def width(self, columns: Columns) -> Any:
        return columns["fsk_index"] + 1

    def shape(self, columns: Columns) -> Any:
        return columns["fsk_index"]

    def send(self, rows: Rows) -> None:
        deviations = math.sqrt(math.log(2)) / (2 * math.pi * rows.columns["gaussian_bt"])
        keying.key_smoothly(rows.table, deviations, rows.symbols, rows.runs, rows.out)
