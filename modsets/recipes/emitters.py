"""The settings of a recipe's transmitters, and the fleet that they give."""

import math
from typing import Annotated, Literal

from pydantic import BeforeValidator
from pydantic.dataclasses import dataclass

from modsets.recipes.fields import CHECKED, setting
from modsets.recipes.values import Devices, Span, lower_case
from uwasim.hardware import (
    MAX_DEVICES,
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

UNLABELLED = -1
_ANY = (0, math.inf)
_ECHOES = 2


@dataclass(frozen=True, kw_only=True, slots=True, config=CHECKED)
class EmitterSettings:
    """A spread is a standard deviation between devices, and a drift one between captures."""

    emitters: Devices = setting(
        (),
        "How many devices, or a list of their numbers. None: a perfect one.",
        (0, MAX_DEVICES - 1),
        section="Emitters",
    )
    unlabelled: int = setting(0, "More training examples, of unnamed devices.", _ANY)
    fleet_seed: int = setting(0, "Decides the devices; --seed does not.", (0, 2**63))
    drive_db: Span = setting((-0.5, 0.5), "Level of each capture, re unit power.", (-40, 20))
    dac_bits: int | None = setting(None, "Over ±2; unset, the converter is exact.", (2, 24))
    iq_gain_spread_db: float = setting(0.15, "A spread is a deviation between devices.", (0, 3))
    iq_phase_spread_deg: float = setting(1.0, "Of the angle between I and Q.", (0, 15))
    leakage_spread: float = setting(0.007, "Of the carrier, in each of its two parts.", (0, 1))
    ripple_spread: float = setting(0.015, "Of each of the filter's two echoes.", (0, 1))
    ripple_delay_s: float = setting(0.002, "Of the first echo; the second has twice it.", (1e-9, 1))
    amplifier: Annotated[
        Literal["polynomial", "rapp", "saleh", "linear"], BeforeValidator(lower_case)
    ] = setting("polynomial", '"polynomial", "rapp", "saleh" or "linear".')
    cubic: tuple[float, float] = setting((-0.05, 0.02), "Its term: real and imaginary.", (-1, 1))
    cubic_spread: float = setting(0.006, "In each part.", (0, 1))
    cubic_memory: tuple[float, float] = setting((0.01, 0.0), "The term a sample later.", (-1, 1))
    cubic_memory_spread: float = setting(0.003, "In each part.", (0, 1))
    saturation_db: float = setting(6.0, "Input that saturates Rapp or Saleh.", (-20, 60))
    saturation_spread_db: float = setting(0.5, "Of that level.", (0, 10))
    carrier_spread_hz: float = setting(0.2, "Of the oscillator's mean error.", _ANY)
    carrier_drift_hz: float = setting(1.0, "A drift is a deviation between captures.", _ANY)
    phase_step_rad: float = setting(0.001, "Phase noise: the random walk's step a sample.", (0, 1))
    phase_step_spread: float = setting(0.2, "Relative.", (0, 2))
    clock_spread_ppm: float = setting(0.0, "Of the sample clock's mean error.", (0, 400))
    clock_drift_ppm: float = setting(0.0, "Of that error.", (0, 400))
    turn_on_s: float | None = setting(None, "Set, frames begin at turn-on.", (1e-9, math.inf))
    turn_on_ringing_hz: float = setting(0.0, "Of the amplitude as it settles.", _ANY)
    turn_on_pull_hz: float = setting(0.0, "The carrier's first error.")
    turn_on_spread: float = setting(0.1, "Relative, of those three.", (0, 2))
    transducer_quality: float | None = setting(None, "Set, it resonates at the carrier.", (1, 1000))
    resonance_spread: float = setting(0.01, "Relative.", (0, 0.2))
    quality_spread: float = setting(0.05, "Relative.", (0, 0.2))

    def draw_devices(self, *, sample_rate_hz: float, carrier_hz: float) -> dict[int, Emitter]:
        if not self.emitters:
            return {}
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
        fleet = draw_fleet(nominal, tolerances, count=max(self.emitters) + 1, seed=self.fleet_seed)
        return {number: fleet[number] for number in self.emitters}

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
