"""Frequency-hopped FSK, with the preamble and the hopping pattern of JANUS."""

from typing import Any

import numpy as np

from uwasim.core.arrays import Integers
from uwasim.waveforms.family import Columns, Rows, WaveformFamily, send_keyed
from uwasim.waveforms.keying import OFFSET_CYCLES, ORDER, STEP, Symbols

JANUS_PAIRS = 13
JANUS_PREAMBLE = np.unpackbits(np.frombuffer(bytes.fromhex("AEC7CD20"), np.uint8))
JANUS_PACKET_CHIPS = JANUS_PREAMBLE.size + 144


def janus_hops(chips: int) -> Symbols:
    """Return the pair of tones that each chip uses: JANUS's pattern over the field of 13."""
    chip: Integers = np.arange(chips)
    lap, place = np.divmod(chip, JANUS_PAIRS - 1)
    power = 2 ** (place + 1) % JANUS_PAIRS
    return np.asarray(power * (lap // JANUS_PAIRS + 1 + lap * power) % JANUS_PAIRS, np.uint8)


class HoppedFsk(WaveformFamily):
    """A symbol is one chip, on one of 13 pairs of tones."""

    preamble_symbols = JANUS_PREAMBLE.size
    packet_symbols = JANUS_PACKET_CHIPS

    def width(self, columns: Columns) -> Any:
        return 2.0 * JANUS_PAIRS

    def shape(self, columns: Columns) -> Any:
        return 1.0

    def send(self, rows: Rows) -> None:
        table, preambles = rows.table, np.tile(JANUS_PREAMBLE, (len(rows.table), 1))
        chips = np.hstack([preambles, rows.symbols & 1])
        # Of 32 tones, half a step down, the fourth is 13 steps below the centre.
        tones = chips + (2 * janus_hops(chips.shape[1]) + 3)
        table[:, ORDER] = 32
        table[:, OFFSET_CYCLES] -= table[:, STEP] / 2
        send_keyed(rows._replace(symbols=tones))
