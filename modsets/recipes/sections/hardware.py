"""The hardware impairments of a recipe's emitters, and the fleet that they give."""

import math
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator

from modsets.recipes.draws import Draws
from modsets.recipes.section import Need, Section, key
from modsets.recipes.sections.dataset import DatasetSection
from modsets.recipes.sections.signal import SignalSection
from modsets.recipes.sections.waveforms import WaveformSection
from modsets.recipes.values import Span, lower_case
from modsets.store.columns import Labels
from uwasim.hardware import (
    Amplifier,
    Emitter,
    MemoryPolynomial,
    Rapp,
    Saleh,
    Tolerances,
    Transducer,
    TurnOn,
    draw_fleet,
)

_ANY = (0, math.inf)
_ECHOES = 2
_RAREST_DEVIATIONS = 7

_AmplifierModel = Annotated[
    Literal["polynomial", "rapp", "saleh", "linear"], BeforeValidator(lower_case)
]
_EMITTERS = Need("emitters", lambda hardware: hardware.dataset.emitters)
_POLYNOMIAL = Need(
    'amplifier = "polynomial"', lambda hardware: hardware.amplifier == "polynomial", _EMITTERS
)
_SATURATING = Need(
    'amplifier = "rapp" or "saleh"',
    lambda hardware: hardware.amplifier in ("rapp", "saleh"),
    _EMITTERS,
)
_TURN_ON = Need("turn_on_s", lambda hardware: hardware.turn_on_s, _EMITTERS)
_TRANSDUCER = Need("transducer_quality", lambda hardware: hardware.transducer_quality, _EMITTERS)


class HardwareSection(Section):
    title = "Hardware impairments of the emitters"
    columns: ClassVar = {"drive_db": "dB"}

    dataset: DatasetSection
    signal: SignalSection
    waveforms: WaveformSection

    fleet_seed: int = key(
        0,
        "This seed decides the devices, which the dataset's seed does not.",
        (0, 2**63),
        needs=_EMITTERS,
    )
    drive_db: Span = key(
        (-0.5, 0.5),
        "Each capture drives its emitter at this level, re unit power.",
        (-40, 20),
        needs=_EMITTERS,
    )
    dac_bits: int | None = key(
        None,
        "The converter has so many bits, over ±2. Unset, it is exact.",
        (2, 24),
        needs=_EMITTERS,
    )
    iq_gain_spread_db: float = key(
        0.15,
        "The IQ gain imbalance has this standard deviation between devices.",
        (0, 3),
        needs=_EMITTERS,
    )
    iq_phase_spread_deg: float = key(
        1.0,
        "The IQ phase imbalance has this standard deviation between devices.",
        (0, 15),
        needs=_EMITTERS,
    )
    leakage_spread: float = key(
        0.007,
        "Each part of the carrier leakage has this standard deviation between devices.",
        (0, 1),
        needs=_EMITTERS,
    )
    ripple_spread: float = key(
        0.015,
        "Each of the filter's two echoes has this standard deviation between devices.",
        (0, 1),
        needs=_EMITTERS,
    )
    ripple_delay_s: float = key(
        0.002,
        "The filter's first echo has this delay, and its second has twice as much.",
        (1e-9, 1),
        needs=Need("a ripple_spread", lambda hardware: hardware.ripple_spread, _EMITTERS),
    )
    amplifier: _AmplifierModel = key(
        "polynomial",
        'The amplifier\'s model is "polynomial", "rapp", "saleh" or "linear".',
        needs=_EMITTERS,
    )
    cubic: tuple[float, float] = key(
        (-0.05, 0.02),
        "The amplifier's cubic term has these real and imaginary parts, on average.",
        (-1, 1),
        needs=_POLYNOMIAL,
    )
    cubic_spread: float = key(
        0.006,
        "Each part of the cubic term has this standard deviation between devices.",
        (0, 1),
        needs=_POLYNOMIAL,
    )
    cubic_memory: tuple[float, float] = key(
        (0.01, 0.0),
        "The cubic term a sample later has these real and imaginary parts, on average.",
        (-1, 1),
        needs=_POLYNOMIAL,
    )
    cubic_memory_spread: float = key(
        0.003,
        "Each part of the later cubic term has this standard deviation between devices.",
        (0, 1),
        needs=_POLYNOMIAL,
    )
    saturation_db: float = key(
        6.0,
        "An input of this level saturates a Rapp or Saleh amplifier.",
        (-20, 60),
        needs=_SATURATING,
    )
    saturation_spread_db: float = key(
        0.5,
        "The saturation level has this standard deviation between devices.",
        (0, 10),
        needs=_SATURATING,
    )
    carrier_spread_hz: float = key(
        0.2,
        "The oscillator's mean error has this standard deviation between devices.",
        _ANY,
        needs=_EMITTERS,
    )
    carrier_drift_hz: float = key(
        1.0,
        "The oscillator's error has this standard deviation between captures.",
        _ANY,
        needs=_EMITTERS,
    )
    phase_step_rad: float = key(
        0.001,
        "Phase noise is a random walk with steps of this size, one a sample.",
        (0, 1),
        needs=_EMITTERS,
    )
    phase_step_spread: float = key(
        0.2,
        "The phase noise has this relative standard deviation between devices.",
        (0, 2),
        needs=Need("a phase_step_rad", lambda hardware: hardware.phase_step_rad, _EMITTERS),
    )
    clock_spread_ppm: float = key(
        0.0,
        "The sample clock's mean error has this standard deviation between devices.",
        (0, 400),
        needs=_EMITTERS,
    )
    clock_drift_ppm: float = key(
        0.0,
        "The sample clock's error has this standard deviation between captures.",
        (0, 400),
        needs=_EMITTERS,
    )
    turn_on_s: float | None = key(
        None,
        "Frames begin with a turn-on transient of this time constant. Unset, they have none.",
        (1e-9, math.inf),
        needs=_EMITTERS,
    )
    turn_on_ringing_hz: float = key(
        0.0,
        "The amplitude rings at this frequency as it settles after turn-on.",
        _ANY,
        needs=_TURN_ON,
    )
    turn_on_pull_hz: float = key(
        0.0, "The carrier has this further error at turn-on, and then settles.", needs=_TURN_ON
    )
    turn_on_spread: float = key(
        0.1,
        "Each figure of the turn-on has this relative standard deviation between devices.",
        (0, 2),
        needs=_TURN_ON,
    )
    transducer_quality: float | None = key(
        None,
        "The transducer resonates at the carrier with this quality factor. Unset, it is flat.",
        (1, 1000),
        needs=_EMITTERS,
    )
    resonance_spread: float = key(
        0.01,
        "The transducer's resonance has this relative standard deviation between devices.",
        (0, 0.2),
        needs=_TRANSDUCER,
    )
    quality_spread: float = key(
        0.05,
        "The quality factor has this relative standard deviation between devices.",
        (0, 0.2),
        needs=_TRANSDUCER,
    )

    @property
    def sent_band_hz(self) -> tuple[float, float]:
        """The offsets from the carrier between which every example is sent."""
        signal, drift_hz_per_s = (
            self.signal,
            max(map(abs, self.waveforms.drift_hz_per_s), default=0),
        )
        reach_hz = (signal.bandwidth_hz[1] + drift_hz_per_s * signal.duration_s) / 2
        if self.dataset.emitters:
            reach_hz += _RAREST_DEVIATIONS * (self.carrier_spread_hz + self.carrier_drift_hz)
        return signal.offset_hz[0] - reach_hz, signal.offset_hz[1] + reach_hz

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        return self.uniformly(draws, "drive_db") if self.dataset.emitters else {}

    @property
    def fleet(self) -> dict[int, Emitter]:
        """The recipe's devices, by their numbers."""
        if not (numbers := self.dataset.emitters):
            return {}
        sample_rate_hz, carrier_hz = self.signal.sample_rate_hz, self.signal.carrier_hz
        polynomial, saturating = self.amplifier == "polynomial", self.amplifier in ("rapp", "saleh")
        turn_on = transducer = None
        if self.turn_on_s:
            turn_on = TurnOn(
                time_constant_s=self.turn_on_s,
                ringing_hz=self.turn_on_ringing_hz,
                pull_hz=self.turn_on_pull_hz,
            )
        if self.transducer_quality:
            transducer = Transducer(resonance_hz=carrier_hz, quality=self.transducer_quality)
        nominal = Emitter(
            dac_bits=self.dac_bits,
            ripple=(0,) * _ECHOES if self.ripple_spread else (),
            ripple_delay_s=self.ripple_delay_s,
            amplifier=self._nominal_amplifier(sample_rate_hz),
            carrier_drift_hz=self.carrier_drift_hz,
            linewidth_hz=self.phase_step_rad**2 * sample_rate_hz / (2 * math.pi),
            clock_drift_ppm=self.clock_drift_ppm,
            turn_on=turn_on,
            transducer=transducer,
        )
        tolerances = Tolerances(
            iq_gain_db=self.iq_gain_spread_db,
            iq_phase_deg=self.iq_phase_spread_deg,
            leakage=self.leakage_spread,
            ripple=self.ripple_spread,
            amplifier=((0,), (self.cubic_spread, self.cubic_memory_spread)) if polynomial else (),
            saturation_db=self.saturation_spread_db if saturating else 0,
            carrier_offset_hz=self.carrier_spread_hz,
            phase_noise=self.phase_step_spread if self.phase_step_rad else 0,
            clock_offset_ppm=self.clock_spread_ppm,
            turn_on=self.turn_on_spread if turn_on else 0,
            resonance=self.resonance_spread if transducer else 0,
            quality=self.quality_spread if transducer else 0,
        )
        fleet = draw_fleet(nominal, tolerances, count=max(numbers) + 1, seed=self.fleet_seed)
        return {number: fleet[number] for number in numbers}

    def _nominal_amplifier(self, sample_rate_hz: float) -> Amplifier | None:
        saturation = 10 ** (self.saturation_db / 20)
        choices: dict[str, Amplifier | None] = {
            "polynomial": MemoryPolynomial(
                coefficients=((1,), (complex(*self.cubic), complex(*self.cubic_memory))),
                delay_s=1 / sample_rate_hz,
            ),
            "rapp": Rapp(saturation=saturation),
            "saleh": Saleh().backed_off(saturation * math.sqrt(Saleh().beta_a)),
            "linear": None,
        }
        return choices[self.amplifier]
