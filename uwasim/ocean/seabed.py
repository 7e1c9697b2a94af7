"""The seabed as a geoacoustic half-space, and named sediments."""

from dataclasses import dataclass

from uwasim.core.checks import require_between
from uwasim.ocean.sound_speed import SPEED_LIMITS_MPS

DENSITY_LIMITS_KG_M3 = (100, 1e12)
MAX_ATTENUATION_DB_PER_WAVELENGTH = 20
_GAS_SPEED_MPS, _GAS_DENSITY_KG_M3 = 500, 100


@dataclass(frozen=True, kw_only=True, slots=True)
class Seabed:
    """A geoacoustic half-space: fluid, or elastic if it has a shear speed.

    It may also lie above the water, as ice does.

    Parameters
    ----------
    speed_mps
        The speed of compressional waves.
    density_kg_m3
        The density, such as 1900 for sand.
    attenuation_db_per_wavelength
        The attenuation of compressional waves.
    shear_speed_mps
        The speed of shear waves, or 0 for a fluid.
    shear_attenuation_db_per_wavelength
        The attenuation of shear waves.

    Examples
    --------
    >>> Seabed.named("sand").speed_mps
    1650
    """

    speed_mps: float
    density_kg_m3: float
    attenuation_db_per_wavelength: float = 0.0
    shear_speed_mps: float = 0.0
    shear_attenuation_db_per_wavelength: float = 0.0

    def __post_init__(self) -> None:
        require_between(SPEED_LIMITS_MPS[0], 1e12, **{"the seabed's speed_mps": self.speed_mps})
        # The lower limit catches a density typed in g/cm3, as Bellhop's files have it. Air passes.
        if not (self.speed_mps < _GAS_SPEED_MPS and 0 < self.density_kg_m3 < _GAS_DENSITY_KG_M3):
            density = {"the seabed's density_kg_m3": self.density_kg_m3}
            require_between(*DENSITY_LIMITS_KG_M3, **density)
        if self.shear_speed_mps != 0:
            require_between(1e-3, self.speed_mps, shear_speed_mps=self.shear_speed_mps)
        require_between(
            0,
            MAX_ATTENUATION_DB_PER_WAVELENGTH,
            attenuation_db_per_wavelength=self.attenuation_db_per_wavelength,
            shear_attenuation_db_per_wavelength=self.shear_attenuation_db_per_wavelength,
        )

    @staticmethod
    def named(sediment: str) -> "Seabed":
        """Return the geoacoustic model of a sediment.

        Parameters
        ----------
        sediment
            A name in `SEDIMENTS`, in any letter case.

        Returns
        -------
        Seabed
            A fluid half-space.
        """
        try:
            return SEDIMENTS[sediment.strip().lower()]
        except KeyError:
            raise ValueError(
                f"unknown sediment {sediment!r}; choose from {', '.join(SEDIMENTS)}"
            ) from None


SEDIMENTS = {
    name: Seabed(speed_mps=speed, density_kg_m3=density, attenuation_db_per_wavelength=attenuation)
    for name, speed, density, attenuation in [
        ("clay", 1500, 1500, 0.2),
        ("silt", 1575, 1700, 1.0),
        ("sand", 1650, 1900, 0.8),
        ("gravel", 1800, 2000, 0.6),
        ("moraine", 1950, 2100, 0.4),
    ]
}
"""Geoacoustic models of clay, silt, sand, gravel and moraine, as fluid half-spaces.

They are table 1.3 of Jensen, Kuperman, Porter and Schmidt, *Computational Ocean Acoustics*, without
the shear.
"""
