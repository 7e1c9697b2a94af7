"""The lines of an `.env` file that describe a medium, and Bellhop's units of attenuation."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uwasim.core.attenuation import NEPERS_PER_DB, Absorption, nepers_per_m
from uwasim.io.bellhop.records import Records
from uwasim.ocean.seabed import Seabed

# How each unit of attenuation makes loss per metre grow with frequency.
UNIT_EXPONENTS = {"N": 0, "M": 0, "F": 1, "W": 1, "Q": 1, "L": 1}


class Row(NamedTuple):
    """The defaults are those that Bellhop starts from."""

    depth_m: float = 0.0
    speed_mps: float = 1500.0
    shear_speed_mps: float = 0.0
    density_g_cm3: float = 1.0
    attenuation: float = 0.0
    shear_attenuation: float = 0.0


@dataclass
class Media:
    """Reads rows. What a row leaves out carries over from the one before, whatever its medium."""

    records: Records
    frequency_hz: float
    unit: str
    absorption: Absorption | None
    last: Row

    def read(self, what: str, depth_m: float | None = None) -> Row:
        """Read a row, whose depth must be given unless it has a default."""
        self.last = Row(*self.records.numbers(what, depth_m, *self.last[1:]))
        return self.last

    def nepers_per_m(self, attenuation: float, speed_mps: float) -> float:
        """Convert an attenuation from the file's unit."""
        if attenuation == 0 or speed_mps == 0:
            return 0.0
        per_m = self.frequency_hz / speed_mps
        return {
            "N": attenuation,
            "M": attenuation * NEPERS_PER_DB,
            "F": attenuation * NEPERS_PER_DB * self.frequency_hz / 1000,
            "W": attenuation * NEPERS_PER_DB * per_m,
            "Q": math.pi * per_m / attenuation,
            "L": 2 * math.pi * per_m * attenuation,
        }[self.unit]

    def half_space(self, row: Row) -> Row:
        """Return a row in dB per wavelength. Bellhop adds the water's absorption to it."""
        water = float(nepers_per_m(self.absorption, self.frequency_hz))
        pressure, shear = (
            (self.nepers_per_m(given, speed) + water) * speed / self.frequency_hz / NEPERS_PER_DB
            for given, speed in [
                (row.attenuation, row.speed_mps),
                (row.shear_attenuation, row.shear_speed_mps),
            ]
        )
        return row._replace(attenuation=pressure, shear_attenuation=shear)

    def read_grain_size(self) -> Row:
        """Read a sediment by its grain size, and return it as `half_space` does."""
        depth_m, phi = self.records.numbers("the depth and grain size", 0.0, None)
        if not -1 <= phi <= 14:
            raise self.records.error(f"the grain size must be from -1 to 14, got {phi:g}")
        ratio, density, db_per_m_khz = _sediment(phi)
        loss = db_per_m_khz * ratio * 1.5 * NEPERS_PER_DB / (2 * math.pi)
        self.last = self.last._replace(
            speed_mps=1500 * ratio, density_g_cm3=density, attenuation=loss
        )
        return Row(depth_m, 1500 * ratio, 0.0, density, db_per_m_khz * ratio * 1.5, 0.0)


def _sediment(phi: float) -> tuple[float, float, float]:
    """Return the ratios of speed and density to water's, and dB/m/kHz (APL-UW TR 9407, IV)."""
    ratios: list[tuple[float, list[float], list[float]]] = [
        (1.0, [0.002709, -0.056452, 1.2778], [0.007797, -0.17057, 2.3139]),
        (
            5.3,
            [-0.0014881, 0.0213937, -0.1382798, 1.3425],
            [-0.0165406, 0.2290201, -1.1069031, 3.0455],
        ),
        (math.inf, [-0.0024324, 1.0019], [-0.0012973, 1.1565]),
    ]
    losses = [
        (0.0, [0.4556]),
        (2.6, [0.0245, 0.4556]),
        (4.5, [0.1245, 0.1978]),
        (6.0, [0.20098, -2.5228, 8.0399]),
        (9.5, [0.0117, -0.2041, 0.9431]),
        (math.inf, [0.0601]),
    ]
    _, speed, density = next(fit for fit in ratios if phi < fit[0])
    loss = next(fit for limit, fit in losses if phi < limit)
    return (
        float(np.polyval(speed, phi)),
        float(np.polyval(density, phi)),
        float(np.polyval(loss, phi)),
    )


def seabed_of(row: Row, water_g_cm3: float) -> Seabed:
    """Return a half-space, given in dB per wavelength, with its density scaled to plain water."""
    return Seabed(
        speed_mps=row.speed_mps,
        density_kg_m3=1000 * row.density_g_cm3 / water_g_cm3,
        attenuation_db_per_wavelength=row.attenuation,
        shear_speed_mps=row.shear_speed_mps,
        shear_attenuation_db_per_wavelength=row.shear_attenuation,
    )
