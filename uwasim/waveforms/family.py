"""The interface of a family of waveforms, which turns symbols into samples for many at once."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from uwasim.core.arrays import Floats, Integers, Samples
from uwasim.waveforms import keying
from uwasim.waveforms.keying import SPAN, START, STEP

Columns = Mapping[str, NDArray[Any]]
"""The fields of `Waveform`, with a value for each of many."""

SettingChecks = Mapping[str, Callable[..., None] | None]
"""For each setting, a function that takes it by keyword and refuses a wrong value."""

_ORDERS = (2, 4, 8, 16, 32, 64, 128, 256)  # A symbol is held in one byte.


class Rows(NamedTuple):
    """Waveforms of one family, and where their samples go."""

    columns: Columns
    table: Floats  # As `keying` has it, counted in symbols. It may be changed.
    symbols: keying.Symbols
    runs: Integers
    out: Samples
    sample_rate_hz: float
    carrier_hz: float

    def pick(self, chosen: Any) -> "Rows":
        return self._replace(
            columns={name: column[chosen] for name, column in self.columns.items()},
            table=self.table[chosen],
            symbols=self.symbols[chosen],
            runs=self.runs[chosen],
        )

    def alike(self, *names: str) -> dict[tuple[Any, ...], list[int]]:
        """Return the rows that have each set of values in some columns."""
        groups = defaultdict(list)
        for row, key in enumerate(zip(*(self.columns[n].tolist() for n in names), strict=True)):
            groups[key].append(row)
        return groups

    def symbols_used(self, most: Integers | int) -> Integers:
        table = self.table
        end = (
            table[:, START] + (self.runs[:, 1] - self.runs[:, 0]) * table[:, STEP] + table[:, SPAN]
        )
        return np.clip(end.astype(np.int64) + 1, 0, most)


class WaveformFamily(ABC):
    """One way of sending symbols, such as PSK or OFDM, as `WAVEFORM_FAMILIES` holds it.

    A family works on many waveforms at once, so its methods take `columns`: each of its `settings`
    as an array of shape (waveform,). They return an array of that shape, or one number for all.
    To add a waveform without writing a kernel, derive from `FormulaFamily`.

    Parameters
    ----------
    order
        How many values a symbol may take: a power of two, from 2 to 256.

    Attributes
    ----------
    settings
        The fields of `Waveform` that the family reads, which recipes draw for it. Each has a
        function that takes it by keyword and refuses a wrong value, or None. A family that reads
        `duty_cycle` is a train of pulses, which carries no payload in a dataset.
    preamble_symbols
        How many symbols it sends before the payload.
    packet_symbols
        The length of a packet, preamble included. A dataset's frame starts anywhere within one.
    """

    settings: ClassVar[SettingChecks] = {}
    preamble_symbols: ClassVar[int] = 0
    packet_symbols: ClassVar[int] = 1

    def __init__(self, order: int = 2) -> None:
        if order not in _ORDERS:
            raise ValueError(f"order must be a power of two from 2 to 256, got {order}")
        self.order = int(order)

    @abstractmethod
    def width(self, columns: Columns) -> Any:
        """Return the bandwidth over which SNR is defined.

        Parameters
        ----------
        columns
            The family's settings.

        Returns
        -------
        float or ndarray
            The bandwidth in symbol rates, to which any `sweep_hz` is added.
        """

    @abstractmethod
    def send(self, rows: Rows) -> None:
        """Write the complex baseband samples of some waveforms, each at unit mean power.

        Parameters
        ----------
        rows
            For each waveform: its settings in `columns`, its timing and frequency offset in
            `table`, a row of `symbols` of which only the low bits count, and in `runs` the start
            and stop of its samples in `out`.
        """

    def shape(self, columns: Columns) -> Any:
        """Return the one figure that the built-in kernels take from a family.

        Parameters
        ----------
        columns
            The family's settings.

        Returns
        -------
        float or ndarray
            The roll-off of shaped pulses or the modulation index of FSK, and otherwise zero.
        """
        return 0.0

    def span(self, columns: Columns) -> Any:
        """Return how far a symbol's pulse reaches each way from its middle.

        Parameters
        ----------
        columns
            The family's settings.

        Returns
        -------
        float or ndarray
            The reach in symbols. It is zero if each symbol stays within its own time.
        """
        return 0.0

    def entries(self, columns: Columns) -> Any:
        """Return how many values are sent in one symbol's time, as on OFDM's data subcarriers.

        Parameters
        ----------
        columns
            The family's settings.

        Returns
        -------
        int or ndarray
            The count. Each value carries log2(order) bits.
        """
        return 1

    def guard_cycles(self, columns: Columns) -> Any:
        """Return the length of the silent guard that follows each symbol.

        Parameters
        ----------
        columns
            The family's settings.

        Returns
        -------
        float or ndarray
            The length in seconds times the bandwidth in Hz, or zero if there is no such guard.
        """
        return 0.0

    def check_carrier(self, columns: Columns, center_hz: float) -> None:  # noqa: B027
        """Refuse a passband frequency at which the waveform cannot be sent.

        Parameters
        ----------
        columns
            The family's settings.
        center_hz
            The middle of the band, in the water.
        """

    @property
    def batch_key(self) -> Hashable:
        """A value that families share if one call of `send` can serve the rows of them all."""
        return self


class KeyedFamily(WaveformFamily):
    """Plain PSK or FSK. One kernel sends any mixture of them, and needs only the table."""

    @property
    def batch_key(self) -> Hashable:
        return KeyedFamily

    def send(self, rows: Rows) -> None:
        send_keyed(rows)


def send_keyed(rows: Rows) -> None:
    """Send rows as PSK where the table gives them a span, and otherwise as FSK."""
    scratch = keying.make_scratch(rows.table, rows.symbols.shape[1])
    keying.key(rows.table, rows.symbols, rows.runs, scratch, rows.out)
