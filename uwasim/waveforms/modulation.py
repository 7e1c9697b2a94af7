"""One waveform's settings, and bits to a signal."""

import math
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.checks import require_between, require_positive
from uwasim.core.signal import Signal, require_band_fits
from uwasim.waveforms.family import Columns, WaveformFamily
from uwasim.waveforms.modulator import Modulator
from uwasim.waveforms.registry import SETTING_CHECKS, WAVEFORM_FAMILIES, modulation_name

MAX_SAMPLES = 2**30


@dataclass(frozen=True, kw_only=True, slots=True)
class Waveform:
    """A modulation and its settings. Each modulation reads only the settings that name it.

    Parameters
    ----------
    modulation
        One of `WAVEFORMS`, or a name that you have registered in `WAVEFORM_FAMILIES`.
    symbol_rate_hz
        Symbols a second: OFDM blocks with their guards, DSSS bits, hops, or pulses.
    roll_off
        The excess bandwidth of the root-raised-cosine pulse of PSK, OQPSK, QAM, OOK and DSSS.
    fsk_index
        The modulation index h, which is the spacing of FSK and GFSK tones in symbol rates.
    center_hz
        The band's offset from the carrier.
    gaussian_bt
        The 3 dB width of GFSK's filter, in symbol rates.
    chips
        The length of DSSS's maximal-length code: one less than a power of two, from 7 to 1,023.
    subcarriers
        The number of OFDM subcarriers, pilots included. It is even.
    guard_fraction
        OFDM's cyclic prefix or zero padding, as a share of the useful time.
    pilot_spacing
        The step between OFDM's pilots in subcarriers, or 0 for no pilots.
    sweep_hz
        How far a chirp's frequency moves. It must be given for chirps, and only for them.
    duty_cycle
        The share of its symbol that a chirp or ping lasts.
    taper
        The share of a chirp or ping that is spent rising and falling (a Tukey window).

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
        require_between(-math.inf, math.inf, center_hz=self.center_hz)
        for name, check in *SETTING_CHECKS.items(), *self._family.settings.items():
            if check:
                check(**{name: getattr(self, name)})
        if ("sweep_hz" in self._family.settings) != (self.sweep_hz != 0):
            fault = "takes no" if self.sweep_hz else "needs a"
            raise ValueError(f"{self.modulation} {fault} sweep_hz")

    @property
    def bits_per_symbol(self) -> int:
        """How many bits one symbol carries; for OFDM, one whole block."""
        family = self._family
        return (family.order.bit_length() - 1) * int(np.max(family.entries(self._columns)))

    @property
    def bandwidth_hz(self) -> float:
        """The width of the band over which SNR is defined."""
        width = np.max(self._family.width(self._columns))
        return float(width * self.symbol_rate_hz + abs(self.sweep_hz))

    @property
    def _family(self) -> WaveformFamily:
        return WAVEFORM_FAMILIES[self.modulation]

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

    Parameters
    ----------
    bits
        Zeros and ones, of shape (bit,), in whole groups of `waveform.bits_per_symbol`.
    waveform
        The modulation and its settings.
    sample_rate_hz
        The rate of the complex samples. The waveform's band must fit within it.
    carrier_hz
        The frequency in the water that 0 Hz of the baseband stands for.

    Returns
    -------
    Signal
        Complex baseband samples of shape (sample,).

    Raises
    ------
    ValueError
        If the bits are not whole symbols of zeros and ones, or the band does not fit.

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
    family.check_carrier(columns, carrier_hz + waveform.center_hz)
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
