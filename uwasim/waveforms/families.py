"""How each family of waveforms turns symbols into samples, for many waveforms at once."""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike, NDArray

from uwasim.core.arrays import Floats, Integers, Samples, run_starts
from uwasim.waveforms import codes, keying, sweeps
from uwasim.waveforms.keying import OFFSET_CYCLES, ORDER, SHAPE, SPAN, START, STEP

Columns = Mapping[str, NDArray[Any]]
"""The fields of `Waveform`, with a value for each of many."""

# Samples that fill half of their band are interpolated by a pulse that is flat over that half.
OVERSAMPLING = 2
_INTERPOLATING_ROLL_OFF = 0.5
_PILOT_CODE = 1023
_PILOT_START = 300  # Past its long first runs, which would make a peak in every block.
_PING_WIDTH = 4  # Its bandwidth times its length: the main lobe of a fully tapered one.


def pulse_span_symbols(roll_off: ArrayLike) -> Floats:
    """Return how far a root raised cosine reaches each way: until its tail is 1e-3."""
    return np.asarray(np.ceil(9 / np.sqrt(roll_off)))


INTERPOLATING_SPAN = float(pulse_span_symbols(_INTERPOLATING_ROLL_OFF))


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


class Family:
    """Root-raised-cosine PSK, and what other families have unless they say otherwise.

    Attributes
    ----------
    order
        How many values each entry of the symbols may take.
    settings
        The fields of `Waveform` that count, beside its rate.
    pulsed
        Whether it is a train of separate pulses, which in a dataset carry no payload.
    """

    settings: tuple[str, ...] = ("roll_off",)
    pulsed = False
    preamble_symbols = 0

    def __init__(self, order: int = 2) -> None:
        self.order = order

    def width(self, columns: Columns) -> Any:
        """Return the bandwidth in symbol rates, without any sweep."""
        return columns["roll_off"] + 1.0

    def shape(self, columns: Columns) -> Any:
        return columns["roll_off"]

    def span(self, columns: Columns) -> Any:
        """Return how many symbols a symbol's sound reaches each way."""
        return pulse_span_symbols(columns["roll_off"])

    def entries(self, columns: Columns) -> Any:
        """Return how many entries of the symbols are sent in the time of one."""
        return 1

    def send(self, rows: Rows) -> None:
        scratch = keying.make_scratch(rows.table, rows.symbols.shape[1])
        keying.key(rows.table, rows.symbols, rows.runs, scratch, rows.out)


class Fsk(Family):
    settings: tuple[str, ...] = ("fsk_index",)

    def width(self, columns: Columns) -> Any:
        return (self.order - 1) * columns["fsk_index"] + 2

    def shape(self, columns: Columns) -> Any:
        return columns["fsk_index"]

    def span(self, columns: Columns) -> Any:
        return 0.0


class Msk(Fsk):
    settings = ()

    def width(self, columns: Columns) -> Any:
        return 1.5

    def shape(self, columns: Columns) -> Any:
        return 0.5


class Gfsk(Fsk):
    settings = ("fsk_index", "gaussian_bt")

    def width(self, columns: Columns) -> Any:
        return columns["fsk_index"] + 1

    def send(self, rows: Rows) -> None:
        deviations = math.sqrt(math.log(2)) / (2 * math.pi * rows.columns["gaussian_bt"])
        keying.key_smoothly(rows.table, deviations, rows.symbols, rows.runs, rows.out)


class Hopped(Fsk):
    settings = ()
    preamble_symbols = codes.JANUS_PREAMBLE.size

    def width(self, columns: Columns) -> Any:
        return 2.0 * codes.JANUS_PAIRS

    def shape(self, columns: Columns) -> Any:
        return 1.0

    def send(self, rows: Rows) -> None:
        table, preambles = rows.table, np.tile(codes.JANUS_PREAMBLE, (len(rows.table), 1))
        chips = np.hstack([preambles, rows.symbols & 1])
        # Of 32 tones, half a step down, the fourth is 13 steps below the centre.
        tones = chips + (2 * codes.janus_hops(chips.shape[1]) + 3)
        table[:, ORDER] = 32
        table[:, OFFSET_CYCLES] -= table[:, STEP] / 2
        super().send(rows._replace(symbols=tones))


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


def _heads(values: NDArray[Any], counts: Integers) -> NDArray[Any]:
    """Join the first so many entries of each row."""
    return np.concatenate([row[:count] for row, count in zip(values, counts.tolist(), strict=True)])


class Constellation(Family):
    def __init__(self, points: Samples) -> None:
        super().__init__(points.size)
        self._points = np.resize(points, 256)

    def send(self, rows: Rows) -> None:
        counts = rows.symbols_used(rows.symbols.shape[1])
        shape_points(rows, self._points.take(_heads(rows.symbols, counts)), counts)


class Offset(Family):
    """Bits take turns on the real and imaginary rails, half a symbol apart."""

    _POINTS = np.resize(np.array([1, -1], np.complex64) / np.float32(math.sqrt(2)), 256)

    def entries(self, columns: Columns) -> Any:
        return 2

    def send(self, rows: Rows) -> None:
        counts = 2 * rows.symbols_used(rows.symbols.shape[1] // 2)
        points = self._POINTS.take(_heads(rows.symbols, counts))
        points[1::2] *= 1j
        rows.table[:, START] -= 0.25
        shape_points(rows, points, counts, each=2, pace=0.5)


class Spread(Family):
    settings = ("roll_off", "chips")

    def width(self, columns: Columns) -> Any:
        return (columns["roll_off"] + 1) * columns["chips"]

    def span(self, columns: Columns) -> Any:
        return super().span(columns) / columns["chips"]

    def send(self, rows: Rows) -> None:
        for (chips,), own in rows.alike("chips").items():
            code, group = codes.spreading_code(int(chips)), rows.pick(own)
            counts = group.symbols_used(group.symbols.shape[1])
            points = np.stack([code, -code]).take(_heads(group.symbols, counts) & 1, axis=0)
            shape_points(group, points, counts * code.size, each=code.size)


class Ofdm(Family):
    settings = ("subcarriers", "guard_fraction", "pilot_spacing")
    _POINTS = np.resize(codes.circle(4), 256)

    def __init__(self, *, padded: bool) -> None:
        super().__init__(4)
        self._padded = padded

    @staticmethod
    def _block_samples(columns: Columns) -> Any:
        return np.rint(OVERSAMPLING * columns["subcarriers"] * (1 + columns["guard_fraction"]))

    def width(self, columns: Columns) -> Any:
        count = columns["subcarriers"]
        return (count + 2) * self._block_samples(columns) / (OVERSAMPLING * count)

    def shape(self, columns: Columns) -> Any:
        return _INTERPOLATING_ROLL_OFF

    def span(self, columns: Columns) -> Any:
        return (INTERPOLATING_SPAN + 1) / self._block_samples(columns)

    def entries(self, columns: Columns) -> Any:
        count, spacing = columns["subcarriers"], columns["pilot_spacing"]
        return count - np.where(spacing > 0, np.ceil(count / np.maximum(spacing, 1)), 0)

    def send(self, rows: Rows) -> None:
        lengths = self._block_samples(rows.columns).astype(np.int64)
        entries = self.entries(rows.columns).astype(np.int64)
        blocks = rows.symbols_used(rows.symbols.shape[1] // entries)
        samples = np.zeros(np.dot(blocks, lengths), np.complex64)
        order: list[int] = []
        done = 0
        for (count, _, spacing), own in rows.alike(*self.settings).items():
            size, length, each = OVERSAMPLING * int(count), lengths[own[0]], entries[own[0]]
            data = np.concatenate([rows.symbols[row, : blocks[row] * each] for row in own])
            pilots, bins = _subcarriers(int(count), int(spacing))
            spectra = np.tile(pilots, (data.size // each, 1))
            spectra[:, bins] = self._POINTS.take(data).reshape(-1, each)
            useful = scipy.fft.ifft(spectra, norm="forward", overwrite_x=True)
            sent = samples[done : done + len(useful) * length].reshape(-1, length)
            if self._padded:
                np.multiply(useful, math.sqrt(length / size / count), out=sent[:, :size])
            else:
                np.multiply(useful, math.sqrt(1 / count), out=sent[:, -size:])
                sent[:, :-size] = sent[:, size:]
            order, done = order + own, done + sent.size
        interpolate(rows.pick(order), samples, (blocks * lengths)[order], each=lengths[order])


@lru_cache(maxsize=64)
def _subcarriers(count: int, spacing: int) -> tuple[Samples, Integers]:
    """Return a block's spectrum with its pilots alone, and its bins for data from the lowest up."""
    bins = np.r_[-count // 2 : 0, 1 : count // 2 + 1]
    spectrum = np.zeros(OVERSAMPLING * count, np.complex64)
    if spacing:
        code = np.roll(codes.spreading_code(_PILOT_CODE), -_PILOT_START)
        spectrum[bins[::spacing]] = np.resize(code, bins[::spacing].size)
    return spectrum, bins[spectrum[bins] == 0] % spectrum.size


class Pings(Fsk):
    settings: tuple[str, ...] = ("duty_cycle", "taper")
    pulsed = True

    def width(self, columns: Columns) -> Any:
        return _PING_WIDTH / columns["duty_cycle"]

    def shape(self, columns: Columns) -> Any:
        return 0.0

    def sweeps(self, rows: Rows) -> tuple[Any, Any]:
        """Return the sweep and the middle frequency as `sweeping` has them."""
        return 0.0, 0.0

    def send(self, rows: Rows) -> None:
        pulses = np.empty((len(rows.table), 4))
        pulses[:, sweeps.DUTY] = rows.columns["duty_cycle"]
        pulses[:, sweeps.TAPER] = rows.columns["taper"]
        pulses[:, sweeps.SWEEP], pulses[:, sweeps.MIDDLE] = self.sweeps(rows)
        scratch = np.empty((2, int(np.diff(rows.runs).max())), np.float32)
        sweeps.sweep(rows.table, pulses, rows.symbols, rows.runs, scratch, rows.out)


class Chirps(Pings):
    settings = ("sweep_hz", "duty_cycle", "taper")

    def __init__(self, *, hyperbolic: bool) -> None:
        super().__init__()
        self.hyperbolic = hyperbolic

    def width(self, columns: Columns) -> Any:
        return 2 / columns["duty_cycle"]

    def sweeps(self, rows: Rows) -> tuple[Any, Any]:
        middle_hz = self.hyperbolic * (rows.carrier_hz + rows.columns["center_hz"])
        return rows.columns["sweep_hz"] / rows.sample_rate_hz, middle_hz / rows.sample_rate_hz
