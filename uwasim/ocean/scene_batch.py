"""Many environments with one link each, held as columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats
from uwasim.core.attenuation import Absorption
from uwasim.ocean.absorption import thorp_db_per_km
from uwasim.ocean.boundaries import CONCRETE, Material, Relief, Tank
from uwasim.ocean.environment import WATER_DENSITY_KG_M3, Environment, Link
from uwasim.ocean.seabed import Seabed
from uwasim.ocean.sound_speed import SoundSpeed

_LINK = (
    *("range_m", "source_depth_m", "receiver_depth_m"),
    *("closing_speed_mps", "closing_acceleration_mps2"),
)
_SEABED = "seabed_speed_mps", "seabed_density_kg_m3", "seabed_attenuation_db_per_wavelength"
_TANK = "length_m", "width_m", "source_x_m", "source_y_m", "bearing_deg"


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class TankBatch:
    """The fields of `Tank`, as columns. `floor` replaces the seabed's columns."""

    length_m: ArrayLike
    width_m: ArrayLike
    source_x_m: ArrayLike
    source_y_m: ArrayLike
    bearing_deg: ArrayLike = 0.0
    walls: Material = CONCRETE
    floor: Material | None = None

    @property
    def columns(self) -> tuple[ArrayLike, ...]:
        return tuple(getattr(self, name) for name in _TANK)


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class SceneBatch:
    """Many environments with one link each. A number, or one profile, serves for all of them.

    The fields are those of `Environment` and `Link`, which check them; this class does not.

    Parameters
    ----------
    seabed_slope_deg
        The tilt of a plane seabed, positive when the water deepens towards the receiver.
        `water_depth_m` is then the depth at the source. Nothing returns from beyond the receiver,
        and the last speed of a profile holds below it.
    tanks
        Walls around each sea, whose speed is then the first of its profile.
    """

    range_m: ArrayLike
    source_depth_m: ArrayLike
    receiver_depth_m: ArrayLike
    water_depth_m: ArrayLike
    profile_depth_m: Floats
    profile_speed_mps: Floats
    seabed_speed_mps: ArrayLike
    seabed_density_kg_m3: ArrayLike
    seabed_attenuation_db_per_wavelength: ArrayLike
    closing_speed_mps: ArrayLike = 0.0
    closing_acceleration_mps2: ArrayLike = 0.0
    absorption: Absorption | None = thorp_db_per_km
    spreading_exponent: float | None = None
    water_density_kg_m3: float = WATER_DENSITY_KG_M3
    seabed_slope_deg: ArrayLike = 0.0
    tanks: TankBatch | None = None

    def __iter__(self) -> Iterator[tuple[Environment, Link]]:
        """Yield each environment with its link."""
        profiles = np.atleast_2d(self.profile_depth_m), np.atleast_2d(self.profile_speed_mps)
        columns = [getattr(self, name) for name in _LINK + _SEABED]
        columns += [self.water_depth_m, self.seabed_slope_deg, np.arange(len(profiles[0]))]
        columns += self.tanks.columns if self.tanks else ()
        for row in np.column_stack(np.broadcast_arrays(*columns)).tolist():
            ends: dict[str, Any] = dict(zip(_LINK, row, strict=False))
            speed_mps, density, attenuation, water_m, slope_deg, profile, *tank = row[len(_LINK) :]
            seabed: Material = Seabed(
                speed_mps=speed_mps,
                density_kg_m3=density,
                attenuation_db_per_wavelength=attenuation,
            )
            far_m = water_m + ends["range_m"] * np.tan(np.radians(slope_deg))
            depths_m, speeds_mps = (rows[int(profile)] for rows in profiles)
            nodes_m = np.union1d(depths_m, max(water_m, far_m, depths_m[-1]))
            walls = None
            if self.tanks:
                sizes = dict(zip(_TANK, tank, strict=True))
                walls, seabed = Tank(**sizes, walls=self.tanks.walls), self.tanks.floor or seabed
            bathymetry = Relief(range_m=[0, ends["range_m"]], depth_m=[water_m, far_m])
            environment = Environment(
                depth_m=bathymetry if slope_deg else water_m,
                sound_speed=SoundSpeed(
                    depth_m=nodes_m, speed_mps=np.interp(nodes_m, depths_m, speeds_mps)
                ),
                seabed=seabed,
                absorption=self.absorption,
                spreading_exponent=self.spreading_exponent,
                water_density_kg_m3=self.water_density_kg_m3,
                tank=walls,
            )
            yield environment, Link(**ends)
