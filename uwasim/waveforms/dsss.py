"""Direct-sequence spread spectrum."""

from typing import Any, ClassVar

import numpy as np

from uwasim.waveforms import codes
from uwasim.waveforms.family import Columns, Rows, SettingChecks
from uwasim.waveforms.pulse_shapes import ShapedFamily, row_heads, shape_points


def _require_code(*, chips: float) -> None:
    if chips not in codes.CODE_LENGTHS:
        lengths = ", ".join(map(str, codes.CODE_LENGTHS))
        raise ValueError(f"chips must be one of {lengths}, got {chips:g}")


class Dsss(ShapedFamily):
    """One bit a symbol, spread over the BPSK chips of a maximal-length code."""

    settings: ClassVar[SettingChecks] = {**ShapedFamily.settings, "chips": _require_code}

    def width(self, columns: Columns) -> Any:
        return (columns["roll_off"] + 1) * columns["chips"]

    def span(self, columns: Columns) -> Any:
        return super().span(columns) / columns["chips"]

    def send(self, rows: Rows) -> None:
        for (chips,), own in rows.alike("chips").items():
            code, group = codes.spreading_code(int(chips)), rows.pick(own)
            counts = group.symbols_used(group.symbols.shape[1])
            points = np.stack([code, -code]).take(row_heads(group.symbols, counts) & 1, axis=0)
            shape_points(group, points, counts * code.size, each=code.size)
