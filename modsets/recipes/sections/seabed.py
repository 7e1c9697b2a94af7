"""The seabed's geoacoustic properties, and its slope."""

from typing import Any, ClassVar

from modsets.recipes.draws import Draws
from modsets.recipes.section import Need, Section, key
from modsets.recipes.sections.channel import SIMULATED, ChannelSection
from modsets.recipes.sections.tank import TankSection
from modsets.recipes.values import Span
from modsets.store.columns import Labels
from uwasim.ocean import (
    DENSITY_LIMITS_KG_M3,
    MAX_ATTENUATION_DB_PER_WAVELENGTH,
    SPEED_LIMITS_MPS,
    Seabed,
)

_GEOACOUSTIC = "seabed_speed_mps", "seabed_density_kg_m3", "seabed_attenuation_db_per_wavelength"
_SEA = Need("a sea, and not a tank", lambda seabed: not seabed.tank.is_used, SIMULATED)


class SeabedSection(Section):
    title = "Seabed"
    columns: ClassVar = {
        "seabed_speed_mps": "m/s",
        "seabed_density_kg_m3": "kg/m3",
        "seabed_attenuation_db_per_wavelength": "dB",
        "seabed_slope_deg": "degree",
    }
    shorthands = ("seabed",)

    propagation: ChannelSection
    tank: TankSection

    seabed_speed_mps: Span = key(
        (1580.0, 1700.0),
        "Compressional waves travel at this speed in the seabed. A sediment's name, as in "
        'seabed = "sand", sets all three geoacoustic properties.',
        SPEED_LIMITS_MPS,
        needs=_SEA,
    )
    seabed_density_kg_m3: Span = key(
        (1500.0, 1900.0),
        "The seabed has this density, where that of water is 1000.",
        DENSITY_LIMITS_KG_M3,
        needs=_SEA,
    )
    seabed_attenuation_db_per_wavelength: Span = key(
        (0.8, 0.8),
        "Compressional waves lose so much in each wavelength of the seabed.",
        (0, MAX_ATTENUATION_DB_PER_WAVELENGTH),
        needs=_SEA,
    )
    seabed_slope_deg: Span = key(
        (0.0, 0.0),
        "The bathymetry is a plane that slopes down toward the receiver at this angle. At zero, "
        "the sea is range-independent.",
        (-45, 45),
        needs=SIMULATED,
    )

    @property
    def slopes(self) -> bool:
        return any(self.seabed_slope_deg)

    @classmethod
    def expanded(cls, changes: dict[str, Any]) -> dict[str, Any]:
        if "seabed" not in changes:
            return changes
        rest = dict(changes)
        sediment = Seabed.named(str(rest.pop("seabed")))
        if both := sorted(name for name in rest if name.startswith("seabed_")):
            raise ValueError(f"seabed and {both[0]} are both set; keep one")
        return rest | {
            name: getattr(sediment, name.removeprefix("seabed_")) for name in _GEOACOUSTIC
        }

    def check(self) -> None:
        if self.tank.is_used and self.slopes:
            raise ValueError("a tank has no slope")

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        if not self.propagation.is_simulated or self.tank.is_used:
            return {}
        return self.uniformly(draws, *_GEOACOUSTIC, *["seabed_slope_deg"] * self.slopes)
