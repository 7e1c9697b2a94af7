"""A transmitter's hardware impairments, and the order in which a signal meets them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uwasim.core.arrays import Floats, Samples
from uwasim.core.checks import require_between, require_positive
from uwasim.core.signal import Signal, occupied_band_hz, require_band_fits
from uwasim.hardware.amplifiers import Amplifier, finite_taps
from uwasim.hardware.parts import Transducer, TurnOn

MAX_CLOCK_PPM = 2000
MAX_OVERSAMPLED_SAMPLES = 2**28


@dataclass(frozen=True, kw_only=True, slots=True)
class Emitter:
    """A transmitter's hardware impairments, in the order in which a signal meets them.

    Call it on a signal. Amplitudes are absolute, and the usual values suit a signal of unit power.
    The defaults are a perfect transmitter.

    Parameters
    ----------
    dac_bits, dac_full_scale
        The converter rounds I and Q each to `2**dac_bits` levels between ±`dac_full_scale`, and
        clips them there. With no bits given, it is perfect.
    iq_gain_db, iq_phase_deg
        The IQ imbalance: how much stronger I is than Q, and how far past 90 degrees Q leads it.
        Each of the two takes half of the error.
    leakage
        The carrier that leaks through the modulator, as a complex value added to every sample.
    ripple, ripple_delay_s
        The complex gains of the transmit filter's echoes, at one, two and more times the delay.
    amplifier
        The power amplifier's nonlinearity, or None for a linear one.
    carrier_offset_hz, carrier_drift_hz
        The oscillator's mean frequency error, and its standard deviation from call to call.
    linewidth_hz
        The phase noise, as the full width at half power of the oscillator's line. The phase is a
        random walk.
    clock_offset_ppm, clock_drift_ppm
        The sample clock's mean error, and its standard deviation from call to call. A fast clock
        shortens the signal.
    turn_on
        The transient after time zero, or None for a transmitter that was always on.
    transducer
        The projector's resonance, or None for a flat response.

    Examples
    --------
    >>> tone = Signal(np.exp(0.5j * np.pi * np.arange(64)), sample_rate_hz=4000, carrier_hz=12e3)
    >>> spectrum = abs(np.fft.fft(Emitter(iq_gain_db=0.5)(tone).samples))
    >>> round(float(20 * np.log10(spectrum[16] / spectrum[-16])), 1)  # image rejection
    30.8
    """

    dac_bits: int | None = None
    dac_full_scale: float = 2.0
    iq_gain_db: float = 0.0
    iq_phase_deg: float = 0.0
    leakage: complex = 0j
    ripple: tuple[complex, ...] = ()
    ripple_delay_s: float = 0.0
    amplifier: Amplifier | None = None
    carrier_offset_hz: float = 0.0
    carrier_drift_hz: float = 0.0
    linewidth_hz: float = 0.0
    clock_offset_ppm: float = 0.0
    clock_drift_ppm: float = 0.0
    turn_on: TurnOn | None = None
    transducer: Transducer | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "ripple", finite_taps("ripple", tuple(np.ravel(self.ripple))))
        object.__setattr__(self, "leakage", *finite_taps("leakage", (self.leakage,)))
        if self.dac_bits is not None and self.dac_bits not in range(1, 25):
            raise ValueError(f"dac_bits must be a whole number from 1 to 24, got {self.dac_bits}")
        require_positive(dac_full_scale=self.dac_full_scale)
        if self.ripple:
            require_positive(ripple_delay_s=self.ripple_delay_s)
        require_between(-20, 20, iq_gain_db=self.iq_gain_db)
        require_between(-90, 90, iq_phase_deg=self.iq_phase_deg)
        require_between(-math.inf, math.inf, carrier_offset_hz=self.carrier_offset_hz)
        require_between(-MAX_CLOCK_PPM, MAX_CLOCK_PPM, clock_offset_ppm=self.clock_offset_ppm)
        require_between(0, MAX_CLOCK_PPM, clock_drift_ppm=self.clock_drift_ppm)
        require_between(
            0,
            math.inf,
            ripple_delay_s=self.ripple_delay_s,
            carrier_drift_hz=self.carrier_drift_hz,
            linewidth_hz=self.linewidth_hz,
        )

    @property
    def memory_s(self) -> float:
        """How long an input goes on affecting the output."""
        parts = self.amplifier, self.transducer
        echoes_s = len(self.ripple) * self.ripple_delay_s
        return echoes_s + sum(part.memory_s for part in parts if part)

    def drifted(self, carrier: Floats, clock: Floats) -> tuple[Floats, Floats]:
        """Return the errors of the carrier and of the clock in some captures.

        Parameters
        ----------
        carrier, clock
            A standard normal number for each capture, of shape (capture,).

        Returns
        -------
        carrier_offset_hz : ndarray
            The oscillator's error in each capture.
        clock_offset_ppm : ndarray
            The sample clock's error in each capture.
        """
        return (
            self.carrier_offset_hz + self.carrier_drift_hz * carrier,
            self.clock_offset_ppm + self.clock_drift_ppm * clock,
        )

    def __call__(self, signal: Signal, rng: np.random.Generator | None = None) -> Signal:
        """Return one capture of a signal as this transmitter sends it.

        Parameters
        ----------
        signal
            The ideal baseband signal, of shape (sample,). Pad it with zeros to keep its last
            echoes.
        rng
            The source of drift and phase noise. It is needed if the emitter has either.

        Returns
        -------
        Signal
            The impaired signal, with the same start, length and sample rate.
        """
        if signal.samples.ndim != 1:
            raise ValueError(f"one signal is sent at a time, got shape {signal.samples.shape}")
        if rng is None and (self.carrier_drift_hz or self.clock_drift_ppm or self.linewidth_hz):
            raise ValueError("this emitter has drift or phase noise, so it needs an rng")
        rng = rng or np.random.default_rng(0)
        rate_hz = signal.sample_rate_hz
        oversampling = self.amplifier.oversampling if self.amplifier else 1
        require_between(
            1,
            MAX_OVERSAMPLED_SAMPLES // oversampling,
            **{
                "the signal with its echoes, in samples,": signal.samples.size
                + self.memory_s * rate_hz
            },
        )
        offset_hz, clock_ppm = self.drifted(*rng.standard_normal((2, 1)))
        # A shift this small leaves any signal that `propagate` accepts inside the band.
        if abs(offset_hz[0]) > 0.05 * rate_hz and signal.samples.any():
            low_hz, high_hz = occupied_band_hz(signal) + offset_hz
            require_band_fits(low_hz, high_hz, sample_rate_hz=rate_hz)
        captures = Captures(np.array([signal.start_s]), offset_hz, np.zeros(1), clock_ppm, [rng])
        sent = impair(
            self,
            signal.samples[None],
            captures,
            sample_rate_hz=rate_hz,
            carrier_hz=signal.carrier_hz,
        )
        return Signal(sent[0], rate_hz, signal.carrier_hz, start_s=signal.start_s)


class Captures(NamedTuple):
    """What differs between the rows that one emitter sends."""

    start_s: Floats
    carrier_offset_hz: Floats
    phase_cycles: Floats  # Of the oscillator, at the first sample.
    clock_offset_ppm: Floats
    rngs: Sequence[np.random.Generator]


def impair(
    emitter: Emitter, rows: Samples, captures: Captures, *, sample_rate_hz: float, carrier_hz: float
) -> Samples:
    """Return each row as the emitter sends it. No row affects another."""
    from uwasim.hardware import impairments  # Its kernels load only when something is sent.

    count = rows.shape[1]
    padded = impairments.iq_modulate(
        impairments.quantise(rows, emitter.dac_bits, emitter.dac_full_scale),
        gain_db=emitter.iq_gain_db,
        phase_deg=emitter.iq_phase_deg,
        leakage=emitter.leakage,
        room=math.ceil(emitter.memory_s * sample_rate_hz),
    )
    if emitter.ripple or emitter.amplifier:
        padded = impairments.amplify(
            padded,
            emitter.amplifier,
            ripple=emitter.ripple,
            ripple_delay_s=emitter.ripple_delay_s,
            sample_rate_hz=sample_rate_hz,
        )
    if captures.clock_offset_ppm.any():
        padded = impairments.reclock(padded, captures.clock_offset_ppm, sample_rate_hz)
    if emitter.linewidth_hz or captures.carrier_offset_hz.any() or captures.phase_cycles.any():
        impairments.mix(
            padded,
            count,
            phase_cycles=captures.phase_cycles,
            offset_hz=captures.carrier_offset_hz,
            linewidth_hz=emitter.linewidth_hz,
            rngs=captures.rngs,
            sample_rate_hz=sample_rate_hz,
        )
    if emitter.turn_on:
        time_s = captures.start_s[:, None] + np.arange(count) / sample_rate_hz
        padded[:, :count] *= emitter.turn_on.gain(time_s)
    if emitter.transducer:
        padded = impairments.resonate(
            padded, emitter.transducer, sample_rate_hz=sample_rate_hz, carrier_hz=carrier_hz
        )
    return padded[:, :count]
