"""The modulations, their bandwidths, and bits to signals."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from uwasim.arrays import Floats, Integers, Samples, require_between, require_positive, run_starts
from uwasim.baseband import Signal, require_band_fits
from uwasim.compute.lanes import WIDTH
from uwasim.waveforms import keying

ROLL_OFF_LIMITS = (0.05, 1.0)
FSK_INDEX_LIMITS = (0.1, 16.0)
MAX_SAMPLES = 2**30


class Modulation(NamedTuple):
    order: int
    is_fsk: bool


MODULATIONS = {
    "bpsk": Modulation(2, False),
    "qpsk": Modulation(4, False),
    "8psk": Modulation(8, False),
    "2fsk": Modulation(2, True),
    "4fsk": Modulation(4, True),
    "8fsk": Modulation(8, True),
}


def modulation_name(name: str) -> str:
    """Return the key of `MODULATIONS` for a name in any letter case."""
    key = name.strip().lower()
    if key not in MODULATIONS:
        raise ValueError(f"unknown modulation {name!r}; choose from {', '.join(MODULATIONS)}")
    return key


def bandwidth_per_symbol_rate(*, order: ArrayLike, is_fsk: ArrayLike, shape: ArrayLike) -> Floats:
    """Return 1 + roll-off for PSK and (M - 1) h + 2 for FSK, where `shape` is roll-off or h."""
    return np.where(is_fsk, np.subtract(order, 1) * np.asarray(shape) + 2, np.add(shape, 1.0))


def pulse_span_symbols(*, is_fsk: ArrayLike, shape: ArrayLike) -> Floats:
    """Return how far a PSK pulse reaches each way: until its tail is 1e-3. Zero for FSK."""
    return np.where(is_fsk, 0.0, np.ceil(9 / np.sqrt(shape)))


@dataclass(frozen=True, kw_only=True, slots=True)
class Waveform:
    """How bits are sent: root-raised-cosine PSK or continuous-phase FSK, Gray coded.

    Parameters
    ----------
    roll_off
        Of the PSK pulse.
    fsk_index
        h, the spacing of FSK tones in symbol rates.
    center_hz
        The band's offset from the carrier.

    Examples
    --------
    >>> Waveform(modulation="8fsk", symbol_rate_hz=100).bandwidth_hz
    900.0
    """

    modulation: str
    symbol_rate_hz: float
    roll_off: float = 0.35
    fsk_index: float = 1.0
    center_hz: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "modulation", modulation_name(self.modulation))
        require_positive(symbol_rate_hz=self.symbol_rate_hz)
        require_between(*ROLL_OFF_LIMITS, roll_off=self.roll_off)
        require_between(*FSK_INDEX_LIMITS, fsk_index=self.fsk_index)
        require_between(-math.inf, math.inf, center_hz=self.center_hz)

    @property
    def bits_per_symbol(self) -> int:
        return MODULATIONS[self.modulation].order.bit_length() - 1

    @property
    def bandwidth_hz(self) -> float:
        order, is_fsk = MODULATIONS[self.modulation]
        shape = self.fsk_index if is_fsk else self.roll_off
        ratio = bandwidth_per_symbol_rate(order=order, is_fsk=is_fsk, shape=shape)
        return float(ratio * self.symbol_rate_hz)


def modulate(
    bits: ArrayLike, waveform: Waveform, *, sample_rate_hz: float, carrier_hz: float
) -> Signal:
    """Return bits as a signal of unit power.

    Symbol k lasts from k / rate to (k + 1) / rate. PSK pulses are centred there and kept whole, so
    their signal starts before time zero. Bits with the Gray code of m select the phase 2 pi m / M,
    or the m-th tone from below.

    Examples
    --------
    >>> fsk = Waveform(modulation="2fsk", symbol_rate_hz=100)
    >>> modulate([1, 0, 1], fsk, sample_rate_hz=800, carrier_hz=12e3).samples.shape
    (24,)
    """
    require_positive(sample_rate_hz=sample_rate_hz)
    half_band_hz = waveform.bandwidth_hz / 2
    require_band_fits(
        waveform.center_hz - half_band_hz,
        waveform.center_hz + half_band_hz,
        sample_rate_hz=sample_rate_hz,
    )
    values, width = np.asarray(bits), waveform.bits_per_symbol
    if values.ndim != 1 or values.size == 0 or values.size % width:
        raise ValueError(
            f"{waveform.modulation} needs a list of bits in whole groups of {width}, "
            f"got shape {values.shape}"
        )
    wrong = np.flatnonzero((values != 0) & (values != 1))
    if wrong.size:
        raise ValueError(f"bits[{wrong[0]}] is {values[wrong[0]]}, not 0 or 1")
    binary = np.bitwise_xor.accumulate(values.astype(np.uint8).reshape(-1, width), axis=1)
    symbols = np.packbits(binary, axis=1)[:, 0] >> np.uint8(8 - width)

    order, is_fsk = MODULATIONS[waveform.modulation]
    shape = waveform.fsk_index if is_fsk else waveform.roll_off
    step = waveform.symbol_rate_hz / sample_rate_hz
    span = float(pulse_span_symbols(is_fsk=is_fsk, shape=shape))
    lead = math.ceil(span / step)
    count = 2 * lead + math.ceil(symbols.size / step - 1e-9)
    require_between(1, MAX_SAMPLES, **{"the signal's length in samples": count})
    offset_cycles = waveform.center_hz / sample_rate_hz
    modulator = Modulator(
        order=order,
        is_fsk=is_fsk,
        shape=shape,
        symbols_per_sample=step,
        start_symbols=-lead * step,
        offset_cycles=offset_cycles,
        phase_cycles=-lead * offset_cycles,
        samples=count,
    )
    samples, _ = modulator.apply(symbols[None])
    return Signal(samples[:count], sample_rate_hz, carrier_hz, start_s=-lead / sample_rate_hz)


class Modulator:
    """Many waveforms, as columns that the caller has checked as `Waveform` does.

    `start_symbols` is the time of each one's first sample, and `offset_cycles` is per sample.
    """

    def __init__(
        self,
        *,
        order: ArrayLike,
        is_fsk: ArrayLike,
        shape: ArrayLike,
        symbols_per_sample: ArrayLike,
        start_symbols: ArrayLike,
        offset_cycles: ArrayLike,
        phase_cycles: ArrayLike,
        samples: ArrayLike,
    ) -> None:
        self._lengths = -(-np.array(samples, np.int64, ndmin=1) // WIDTH) * WIDTH
        table = self._table = np.empty((self._lengths.size, 7))
        table[:, keying.ORDER] = order
        table[:, keying.STEP] = symbols_per_sample
        table[:, keying.START] = start_symbols
        table[:, keying.SHAPE] = shape
        table[:, keying.SPAN] = pulse_span_symbols(is_fsk=is_fsk, shape=shape)
        table[:, keying.OFFSET_CYCLES] = offset_cycles
        table[:, keying.PHASE_CYCLES] = phase_cycles
        end = table[:, keying.START] + self._lengths * table[:, keying.STEP] + table[:, keying.SPAN]
        self.symbols_needed = end.astype(np.int64) + 1

    def apply(self, symbols: keying.Symbols, *, first: int = 0) -> tuple[Samples, Integers]:
        """Modulate a row of symbols for each of some waveforms, counted from `first`.

        Returns their samples end to end, and a row for each with its start and stop.
        """
        rows = slice(first, first + len(symbols))
        table, starts = self._table[rows], run_starts(self._lengths[rows])
        out = np.empty(starts[-1], np.complex64)
        keying.key(table, symbols, starts, keying.make_scratch(table, symbols.shape[1]), out)
        return out, np.column_stack([starts[:-1], starts[1:]])
