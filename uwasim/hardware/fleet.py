"""Devices of one model, which differ within its tolerances."""

import math
from dataclasses import dataclass, fields, replace
from itertools import zip_longest

import numpy as np

from uwasim.core.checks import require_between
from uwasim.hardware.amplifiers import Amplifier, MemoryPolynomial, Rapp
from uwasim.hardware.emitter import Emitter

MAX_DEVICES = 10_000
_DRAWS = 128  # For each tolerance: enough for the longest row of complex taps.


@dataclass(frozen=True, kw_only=True, slots=True)
class Tolerances:
    """Manufacturing tolerances: how each hardware impairment varies between devices of one model.

    Each is a standard deviation about the nominal `Emitter`. A complex value has that deviation in
    each of its two parts.

    Parameters
    ----------
    iq_gain_db, iq_phase_deg, leakage, carrier_offset_hz, clock_offset_ppm
        The deviations of the emitter's values of the same names.
    ripple
        The deviation of each echo that the nominal emitter has. Give that zeros to say how many.
    amplifier
        The deviations of the coefficients of a `MemoryPolynomial`, laid out as those are.
    saturation_db
        The deviation of the level at which a `Rapp` or `Saleh` amplifier saturates.
    phase_noise
        The relative, log-normal deviation of the size of the phase's random steps.
    turn_on
        The relative, log-normal deviation of each figure of the `TurnOn`.
    resonance, quality
        The relative, log-normal deviations of the `Transducer`'s resonance and quality factor.
    """

    iq_gain_db: float = 0.0
    iq_phase_deg: float = 0.0
    leakage: float = 0.0
    ripple: float = 0.0
    amplifier: tuple[tuple[float, ...], ...] = ()
    saturation_db: float = 0.0
    carrier_offset_hz: float = 0.0
    phase_noise: float = 0.0
    clock_offset_ppm: float = 0.0
    turn_on: float = 0.0
    resonance: float = 0.0
    quality: float = 0.0

    def __post_init__(self) -> None:
        rows = tuple(tuple(map(float, np.ravel(row))) for row in self.amplifier)
        object.__setattr__(self, "amplifier", rows)
        for field in fields(self):
            value = getattr(self, field.name)
            for spread in sum(value, ()) if isinstance(value, tuple) else [value]:
                require_between(0, math.inf, **{f"the tolerance of {field.name}": spread})


def draw_fleet(nominal: Emitter, tolerances: Tolerances, *, count: int, seed: int) -> list[Emitter]:
    """Return devices scattered around a nominal one.

    A device depends on its position and the seed, not on `count`; and changing one tolerance
    changes only that property of it.

    Parameters
    ----------
    nominal
        The design that the devices share.
    tolerances
        How far the devices differ from it.
    count
        How many devices to draw, up to 10,000.
    seed
        The seed of the whole fleet.

    Returns
    -------
    list of Emitter
        The devices.

    Raises
    ------
    ValueError
        If a tolerance is for a part that the nominal emitter lacks.

    Examples
    --------
    >>> fleet = draw_fleet(Emitter(), Tolerances(iq_gain_db=0.15), count=1000, seed=0)
    >>> round(float(np.std([device.iq_gain_db for device in fleet])), 2)
    0.15
    """
    require_between(1, MAX_DEVICES, count=count)
    require_between(0, 2**63, seed=seed)
    _require_parts(nominal, tolerances)
    rngs = np.random.default_rng(seed).spawn(count)
    return [_device(nominal, tolerances, rng) for rng in rngs]


def _require_parts(nominal: Emitter, tolerances: Tolerances) -> None:
    """Refuse a tolerance that would have nothing to act on."""
    amplifier = nominal.amplifier
    rows = amplifier.coefficients if isinstance(amplifier, MemoryPolynomial) else ()
    pairs = zip_longest(tolerances.amplifier, rows, fillvalue=())
    present = {
        "ripple": nominal.ripple,
        "amplifier": all(len(spreads) <= len(taps) for spreads, taps in pairs),
        "saturation_db": amplifier and not rows,
        "phase_noise": nominal.linewidth_hz,
        "turn_on": nominal.turn_on,
        "resonance": nominal.transducer,
        "quality": nominal.transducer,
    }
    for name, is_present in present.items():
        if getattr(tolerances, name) and not is_present:
            raise ValueError(f"the nominal emitter has nothing for the tolerance of {name} to vary")


def _device(nominal: Emitter, spread: Tolerances, rng: np.random.Generator) -> Emitter:
    gain, phase, offset, clock, walk, saturation, resonance, quality, *start = rng.standard_normal(
        11
    ).tolist()
    leakage, ripple, *amplifier = rng.standard_normal((10, _DRAWS)).view(complex).tolist()
    turn_on, transducer = nominal.turn_on, nominal.transducer
    return replace(
        nominal,
        iq_gain_db=nominal.iq_gain_db + spread.iq_gain_db * gain,
        iq_phase_deg=nominal.iq_phase_deg + spread.iq_phase_deg * phase,
        leakage=nominal.leakage + spread.leakage * leakage[0],
        ripple=tuple(echo + spread.ripple * ripple[n] for n, echo in enumerate(nominal.ripple)),
        amplifier=nominal.amplifier
        and _amplifier(nominal.amplifier, spread, saturation, amplifier),
        carrier_offset_hz=nominal.carrier_offset_hz + spread.carrier_offset_hz * offset,
        linewidth_hz=nominal.linewidth_hz * math.exp(2 * spread.phase_noise * walk),
        clock_offset_ppm=nominal.clock_offset_ppm + spread.clock_offset_ppm * clock,
        turn_on=turn_on
        and replace(
            turn_on,
            **{
                field.name: getattr(turn_on, field.name) * math.exp(spread.turn_on * draw)
                for field, draw in zip(fields(turn_on), start, strict=True)
            },
        ),
        transducer=transducer
        and replace(
            transducer,
            resonance_hz=transducer.resonance_hz * math.exp(spread.resonance * resonance),
            quality=transducer.quality * math.exp(spread.quality * quality),
        ),
    )


def _amplifier(
    nominal: Amplifier, spread: Tolerances, saturation: float, draws: list[list[complex]]
) -> Amplifier:
    if isinstance(nominal, MemoryPolynomial):
        rows = [list(taps) for taps in nominal.coefficients]
        for order, spreads in enumerate(spread.amplifier):
            for tap, deviation in enumerate(spreads):
                rows[order][tap] += deviation * draws[order][tap]
        return replace(nominal, coefficients=tuple(map(tuple, rows)))
    factor = 10 ** (spread.saturation_db * saturation / 20)
    if isinstance(nominal, Rapp):
        return replace(nominal, saturation=nominal.saturation * factor)
    return nominal.backed_off(factor)
