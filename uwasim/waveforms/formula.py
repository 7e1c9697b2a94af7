"""The base of waveforms that are written in NumPy, as a formula of time."""

from abc import abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Integers, finite_array
from uwasim.waveforms.family import Rows, WaveformFamily
from uwasim.waveforms.keying import START, STEP, turn


class FormulaFamily(WaveformFamily):
    """A family of waveforms that is a formula of time. Derive from it to add your own.

    Write `width` and `baseband`, and register an instance in `WAVEFORM_FAMILIES`. Figures that are
    not fields of `Waveform` belong in your constructor.

    Parameters
    ----------
    order
        How many values a symbol may take: a power of two, from 2 to 256.

    Examples
    --------
    >>> class Manchester(FormulaFamily):
    ...     def width(self, columns):
    ...         return 4
    ...
    ...     def baseband(self, symbols, time_symbols, settings):
    ...         return 1 - 2 * (symbols[time_symbols.astype(int)] ^ (time_symbols % 1 >= 0.5))
    >>> Manchester().baseband(np.array([0, 1]), np.arange(4) / 2, {}).tolist()
    [1, -1, -1, 1]
    """

    @abstractmethod
    def baseband(
        self, symbols: Integers, time_symbols: Floats, settings: Mapping[str, float]
    ) -> ArrayLike:
        """Return one waveform at some times. Several threads may call this at once.

        Parameters
        ----------
        symbols
            The values to send, from 0 to `order - 1`, of shape (symbol,).
        time_symbols
            The time of each sample, of shape (sample,). Symbol k lasts from k to k + 1, and every
            time lies within some symbol.
        settings
            This waveform's value of each of the family's `settings`.

        Returns
        -------
        array_like
            Complex baseband samples of shape (sample,), centred on 0 Hz, with unit mean power.
        """

    def send(self, rows: Rows) -> None:
        for row, (start, stop) in enumerate(rows.runs):
            symbols = rows.symbols[row].astype(np.int64) % self.order
            # Rounding must not leave a sample at the start of a symbol in the one before.
            time = rows.table[row, START] + np.arange(stop - start) * rows.table[row, STEP] + 1e-9
            first, end = np.searchsorted(time, [0, symbols.size])
            settings = {name: rows.columns[name][row].item() for name in self.settings}
            made = self.baseband(symbols, time[first:end], settings)
            samples = finite_array(f"{type(self).__name__}'s samples", made, np.complex64)
            if samples.shape != (end - first,):
                raise ValueError(
                    f"{type(self).__name__}.baseband must return one sample for each of "
                    f"{end - first} times, got shape {samples.shape}"
                )
            rows.out[start:stop] = 0
            rows.out[start + first : start + end] = samples
        turn(rows.table, rows.runs, rows.out)
