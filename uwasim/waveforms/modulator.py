"""Modulates many waveforms of any families at once, for `modulate` and for datasets."""

from collections.abc import Hashable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Integers, Samples, run_starts
from uwasim.core.lanes import WIDTH
from uwasim.waveforms import keying
from uwasim.waveforms.family import Columns, Rows, WaveformFamily
from uwasim.waveforms.registry import WAVEFORM_FAMILIES

_LOOK_AHEAD_SYMBOLS = 4  # More than the widest Gaussian filter reaches.
_SEED_SYMBOLS = 16


def by_family(
    columns: Columns, known: Mapping[str, WaveformFamily]
) -> list[tuple[WaveformFamily, Integers, Columns]]:
    """Return each family that some columns name, with its rows and its own settings there."""
    groups: list[tuple[WaveformFamily, Integers, Columns]] = []
    for name in set(columns["modulation"].tolist()):
        family, rows = known[name], np.flatnonzero(columns["modulation"] == name)
        groups.append((family, rows, {key: columns[key][rows] for key in family.settings}))
    return groups


class Modulator:
    """Many waveforms, as columns that the caller has checked as `Waveform` does.

    `start_symbols` is the time of each one's first sample, and `offset_cycles` is per sample. With
    `risen`, times count from when the first pulses have fully risen and the signal is steady.
    """

    def __init__(
        self,
        columns: Columns,
        *,
        sample_rate_hz: float,
        carrier_hz: float,
        start_symbols: ArrayLike,
        offset_cycles: ArrayLike,
        phase_cycles: ArrayLike,
        samples: ArrayLike,
        risen: ArrayLike = False,
        known: Mapping[str, WaveformFamily] = WAVEFORM_FAMILIES,
    ) -> None:
        self._rates_hz = sample_rate_hz, carrier_hz
        self._lengths = -(-np.array(samples, np.int64, ndmin=1) // WIDTH) * WIDTH
        table = self._table = np.empty((self._lengths.size, 7))
        entries: Floats = np.empty(len(table))
        self._senders: list[tuple[WaveformFamily, Columns]] = []
        self._sender = np.empty(len(table), np.int64)
        places: dict[Hashable, int] = {}
        for family, rows, own in by_family(columns, known):
            table[rows, keying.ORDER] = family.order
            table[rows, keying.SHAPE] = family.shape(own)
            table[rows, keying.SPAN] = family.span(own)
            entries[rows] = family.entries(own)
            self._sender[rows] = places.setdefault(family.batch_key, len(places))
            if len(places) > len(self._senders):
                names = *family.settings, "center_hz"
                self._senders.append((family, {name: columns[name] for name in names}))
        table[:, keying.STEP] = columns["symbol_rate_hz"] / sample_rate_hz
        table[:, keying.START] = np.add(start_symbols, np.multiply(risen, table[:, keying.SPAN]))
        table[:, keying.OFFSET_CYCLES] = offset_cycles
        table[:, keying.PHASE_CYCLES] = phase_cycles
        end = table[:, keying.START] + self._lengths * table[:, keying.STEP] + table[:, keying.SPAN]
        ahead = np.where(entries > 2, 1, _LOOK_AHEAD_SYMBOLS)
        needed = (np.maximum(end, 0) // 1 + ahead) * entries
        self.symbols_needed = np.maximum(needed, _SEED_SYMBOLS).astype(np.int64)

    def apply(self, symbols: keying.Symbols, *, first: int = 0) -> tuple[Samples, Integers]:
        """Modulate a row of symbols for each of some waveforms, counted from `first`.

        Returns their samples end to end, and a row for each with its start and stop.
        """
        rows = slice(first, first + len(symbols))
        starts = run_starts(self._lengths[rows])
        out, runs = np.empty(starts[-1], np.complex64), np.column_stack([starts[:-1], starts[1:]])
        for place, (family, columns) in enumerate(self._senders):
            own = {name: column[rows] for name, column in columns.items()}
            every = Rows(own, self._table[rows].copy(), symbols, runs, out, *self._rates_hz)
            if len(self._senders) == 1:
                family.send(every)
            elif (chosen := np.flatnonzero(self._sender[rows] == place)).size:
                family.send(every.pick(chosen))
        return out, runs
