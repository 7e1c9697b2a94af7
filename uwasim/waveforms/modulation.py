"""The waveforms by name, their bandwidths, and bits to signals."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Integers, Samples, run_starts
from uwasim.core.checks import require_between, require_positive
from uwasim.core.lanes import WIDTH
from uwasim.core.signal import Signal, require_band_fits
from uwasim.waveforms import codes, families, keying
from uwasim.waveforms.families import Columns, Family, Rows

ROLL_OFF_LIMITS = (0.05, 1.0)
FSK_INDEX_LIMITS = (0.1, 16.0)
GAUSSIAN_BT_LIMITS = (0.2, 2.0)
SUBCARRIER_LIMITS = (8, 16_384)
GUARD_LIMITS = (0.0, 1.0)
DUTY_LIMITS = (1e-4, 1.0)
MAX_SAMPLES = 2**30
_LOOK_AHEAD_SYMBOLS = 4  # More than the widest Gaussian filter reaches.
_SEED_SYMBOLS = 16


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
"""Plain PSK and FSK, which are the classes of a recipe unless it names others."""

FAMILIES: dict[str, Family] = {
    name: (families.Fsk if is_fsk else Family)(order)
    for name, (order, is_fsk) in MODULATIONS.items()
} | {
    "oqpsk": families.Offset(),
    "16qam": families.Constellation(codes.square(16)),
    "64qam": families.Constellation(codes.square(64)),
    "ook": families.Constellation(np.array([0, math.sqrt(2)], np.complex64)),
    "msk": families.Msk(),
    "gfsk": families.Gfsk(),
    "ofdm": families.Ofdm(padded=False),
    "zp-ofdm": families.Ofdm(padded=True),
    "dsss": families.Spread(),
    "fh-fsk": families.Hopped(),
    "linear-chirp": families.Chirps(hyperbolic=False),
    "hyperbolic-chirp": families.Chirps(hyperbolic=True),
    "ping": families.Pings(),
}
WAVEFORMS = tuple(FAMILIES)

_SPELLINGS = {name.replace("-", ""): name for name in WAVEFORMS} | {
    "qam16": "16qam",
    "qam64": "64qam",
    "cpofdm": "ofdm",
    "ofdmcp": "ofdm",
    "ofdmzp": "zp-ofdm",
    "janus": "fh-fsk",
    "lfm": "linear-chirp",
    "hfm": "hyperbolic-chirp",
}


def known_name(name: str) -> str | None:
    """Return the one of `WAVEFORMS` that a name means, in any letter case and with any hyphens."""
    return _SPELLINGS.get(re.sub(r"[-_\s]", "", name.lower()))


def modulation_name(name: str) -> str:
    """Like `known_name`, but refuse a name that is not known."""
    if not (key := known_name(name)):
        raise ValueError(f"unknown modulation {name!r}; choose from {', '.join(WAVEFORMS)}")
    return key


def require_counts(*, chips: float, subcarriers: float, pilot_spacing: float) -> None:
    """Refuse a length of code, or a plan of subcarriers, that does not exist."""
    if chips not in codes.CODE_LENGTHS:
        lengths = ", ".join(map(str, codes.CODE_LENGTHS))
        raise ValueError(f"chips must be one of {lengths}, got {chips:g}")
    require_between(*SUBCARRIER_LIMITS, subcarriers=subcarriers)
    if subcarriers % 2:
        raise ValueError(f"subcarriers must be even, got {subcarriers:g}")
    require_between(0, SUBCARRIER_LIMITS[1], pilot_spacing=pilot_spacing)
    if pilot_spacing == 1 or pilot_spacing % 1:
        raise ValueError(f"pilot_spacing must be 0 or a whole number from 2, got {pilot_spacing:g}")


@dataclass(frozen=True, kw_only=True, slots=True)
class Waveform:
    """How bits are sent. Each waveform uses only the settings that name it.

    Parameters
    ----------
    modulation
        One of `WAVEFORMS`.
    symbol_rate_hz
        Symbols a second: OFDM blocks with their guards, DSSS bits, hops, or pulses.
    center_hz
        The band's offset from the carrier.
    roll_off
        Of the root-raised-cosine pulse of PSK, OQPSK, QAM, OOK and DSSS.
    fsk_index
        h, the spacing of FSK and GFSK tones in symbol rates.
    gaussian_bt
        The 3 dB width of GFSK's filter, in symbol rates.
    chips
        The length of DSSS's maximal-length code.
    subcarriers, guard_fraction, pilot_spacing
        OFDM's subcarriers; its guard as a share of the useful time; and the step between its
        pilots, or 0 for none.
    sweep_hz
        How far a chirp's frequency moves. It must be given for chirps.
    duty_cycle, taper
        The share of its symbol that a chirp or ping lasts, and the share of that spent rising and
        falling (a Tukey window).

    Examples
    --------
    >>> Waveform(modulation="8fsk", symbol_rate_hz=100).bandwidth_hz
    900.0
    >>> Waveform(modulation="janus", symbol_rate_hz=160).bandwidth_hz
    4160.0
    """

    modulation: str
    symbol_rate_hz: float
    roll_off: float = 0.35
    fsk_index: float = 1.0
    center_hz: float = 0.0
    gaussian_bt: float = 0.5
    chips: int = 31
    subcarriers: int = 64
    guard_fraction: float = 0.25
    pilot_spacing: int = 4
    sweep_hz: float = 0.0
    duty_cycle: float = 0.5
    taper: float = 0.2

    def __post_init__(self) -> None:
        object.__setattr__(self, "modulation", modulation_name(self.modulation))
        require_positive(symbol_rate_hz=self.symbol_rate_hz)
        require_between(*ROLL_OFF_LIMITS, roll_off=self.roll_off)
        require_between(*FSK_INDEX_LIMITS, fsk_index=self.fsk_index)
        require_between(-math.inf, math.inf, center_hz=self.center_hz, sweep_hz=self.sweep_hz)
        require_between(*GAUSSIAN_BT_LIMITS, gaussian_bt=self.gaussian_bt)
        require_between(*GUARD_LIMITS, guard_fraction=self.guard_fraction)
        require_between(*DUTY_LIMITS, duty_cycle=self.duty_cycle)
        require_between(0, 1, taper=self.taper)
        require_counts(
            chips=self.chips, subcarriers=self.subcarriers, pilot_spacing=self.pilot_spacing
        )
        if ("sweep_hz" in self._family.settings) != (self.sweep_hz != 0):
            fault = "takes no" if self.sweep_hz else "needs a"
            raise ValueError(f"{self.modulation} {fault} sweep_hz")

    @property
    def bits_per_symbol(self) -> int:
        family = self._family
        return (family.order.bit_length() - 1) * int(np.max(family.entries(self._columns)))

    @property
    def bandwidth_hz(self) -> float:
        width = np.max(self._family.width(self._columns))
        return float(width * self.symbol_rate_hz + abs(self.sweep_hz))

    @property
    def _family(self) -> Family:
        return FAMILIES[self.modulation]

    @property
    def _columns(self) -> Columns:
        return {field.name: np.array([getattr(self, field.name)]) for field in fields(self)}


def modulate(
    bits: ArrayLike, waveform: Waveform, *, sample_rate_hz: float, carrier_hz: float
) -> Signal:
    """Return bits as a signal of unit mean power.

    Symbol k lasts from k / rate to (k + 1) / rate. Shaped pulses are centred there and kept whole,
    so their signal starts before time zero. Bits with the Gray code of m select the phase
    2 pi m / M, or the m-th tone from below. A 1 sends a ping or a chirp; a 0 sends no ping, or the
    opposite chirp. Frequency-hopped FSK sends JANUS's 32 chips of preamble and then a chip a bit.

    Examples
    --------
    >>> fsk = Waveform(modulation="2fsk", symbol_rate_hz=100)
    >>> modulate([1, 0, 1], fsk, sample_rate_hz=800, carrier_hz=12e3).samples.shape
    (24,)
    """
    require_positive(sample_rate_hz=sample_rate_hz)
    family, columns, half_band_hz = waveform._family, waveform._columns, waveform.bandwidth_hz / 2
    require_band_fits(
        waveform.center_hz - half_band_hz,
        waveform.center_hz + half_band_hz,
        sample_rate_hz=sample_rate_hz,
    )
    lowest_hz = carrier_hz + waveform.center_hz - abs(waveform.sweep_hz) / 2
    if getattr(family, "hyperbolic", False) and not lowest_hz > 0:
        raise ValueError(f"a hyperbolic chirp cannot reach {lowest_hz:g} Hz; raise carrier_hz")
    values, group = np.asarray(bits), waveform.bits_per_symbol
    if values.ndim != 1 or values.size == 0 or values.size % group:
        raise ValueError(
            f"{waveform.modulation} needs a list of bits in whole groups of {group}, "
            f"got shape {values.shape}"
        )
    wrong = np.flatnonzero((values != 0) & (values != 1))
    if wrong.size:
        raise ValueError(f"bits[{wrong[0]}] is {values[wrong[0]]}, not 0 or 1")
    width = family.order.bit_length() - 1
    binary = np.bitwise_xor.accumulate(values.astype(np.uint8).reshape(-1, width), axis=1)
    symbols = np.packbits(binary, axis=1)[:, 0] >> np.uint8(8 - width)

    step = waveform.symbol_rate_hz / sample_rate_hz
    lead = math.ceil(np.max(family.span(columns)) / step)
    count = 2 * lead + math.ceil((values.size // group + family.preamble_symbols) / step - 1e-9)
    require_between(1, MAX_SAMPLES, **{"the signal's length in samples": count})
    offset_cycles = waveform.center_hz / sample_rate_hz
    modulator = Modulator(
        columns,
        sample_rate_hz=sample_rate_hz,
        carrier_hz=carrier_hz,
        start_symbols=-lead * step,
        offset_cycles=offset_cycles,
        phase_cycles=-lead * offset_cycles,
        samples=count,
    )
    samples, _ = modulator.apply(symbols[None])
    return Signal(samples[:count], sample_rate_hz, carrier_hz, start_s=-lead / sample_rate_hz)


def by_family(
    columns: Columns, known: Mapping[str, Family]
) -> list[tuple[Family, Integers, Columns]]:
    """Return each family that some columns name, with its rows and its own settings there."""
    groups: list[tuple[Family, Integers, Columns]] = []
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
        known: Mapping[str, Family] = FAMILIES,
    ) -> None:
        self._rates_hz = sample_rate_hz, carrier_hz
        self._lengths = -(-np.array(samples, np.int64, ndmin=1) // WIDTH) * WIDTH
        table = self._table = np.empty((self._lengths.size, 7))
        entries: Floats = np.empty(len(table))
        self._senders: list[tuple[Family, Columns]] = []
        self._sender = np.empty(len(table), np.int64)
        places: dict[object, int] = {}
        for family, rows, own in by_family(columns, known):
            table[rows, keying.ORDER] = family.order
            table[rows, keying.SHAPE] = family.shape(own)
            table[rows, keying.SPAN] = family.span(own)
            entries[rows] = family.entries(own)
            # One call of one kernel sends all plain PSK and FSK, and needs only the table.
            plain = type(family).send is Family.send
            self._sender[rows] = places.setdefault(plain or family, len(places))
            if len(places) > len(self._senders):
                names = () if plain else (*family.settings, "center_hz")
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
