"""The sea, and a link between a source and its receivers."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uwasim.arrays import finite_vector, require_between
from uwasim.ocean.absorption import Absorption, thorp_db_per_km
from uwasim.ocean.seabed import DENSITY_LIMITS_KG_M3, SEDIMENTS, Seabed
from uwasim.ocean.sound_speed import SPEED_LIMITS_MPS, SoundSpeed

WATER_DENSITY_KG_M3 = 1000.0
DEPTH_LIMITS_M = (1e-3, 1e5)
RANGE_LIMITS_M = (1e-3, 2e7)
MAX_CLOSING_SPEED_MPS = 50


@dataclass(frozen=True, kw_only=True, slots=True)
class Environment:
    """Layered water between a calm pressure-release surface and a flat seabed.

    Parameters
    ----------
    depth_m
        Depth of the water.
    sound_speed
        A profile that reaches the seabed, where it is cut, or one speed in m/s.
    seabed
        Sand unless given.
    absorption
        A function from Hz to dB/km, or None for none.
    spreading_exponent
        None spreads each path as its ray tube does. A number k makes power fall as length**-k
        instead: 1 is cylindrical, 1.5 "practical" and 2 spherical.
    water_density_kg_m3
        Matters only in its ratio to the seabed's. Tables of sediments, and Bellhop, assume 1000.
    """

    depth_m: float
    sound_speed: SoundSpeed | float = 1500.0
    seabed: Seabed = SEDIMENTS["sand"]
    absorption: Absorption | None = thorp_db_per_km
    spreading_exponent: float | None = None
    water_density_kg_m3: float = WATER_DENSITY_KG_M3

    def __post_init__(self) -> None:
        require_between(*DEPTH_LIMITS_M, depth_m=self.depth_m)
        require_between(*DENSITY_LIMITS_KG_M3, water_density_kg_m3=self.water_density_kg_m3)
        if not isinstance(self.seabed, Seabed):
            raise TypeError(f"seabed must be a Seabed, such as Seabed.named({self.seabed!r})")
        if self.spreading_exponent is not None:
            require_between(0, 4, spreading_exponent=self.spreading_exponent)
        if not isinstance(self.sound_speed, SoundSpeed):
            require_between(*SPEED_LIMITS_MPS, sound_speed=self.sound_speed)
        elif self.sound_speed.depth_m.size > 1 and self.sound_speed.depth_m[-1] < self.depth_m:
            raise ValueError(
                f"the profile ends at {self.sound_speed.depth_m[-1]:g} m, "
                f"above the seabed at {self.depth_m:g} m"
            )

    @property
    def profile(self) -> SoundSpeed:
        """The sound speed as a profile, even if it was given as one number."""
        if isinstance(self.sound_speed, SoundSpeed):
            return self.sound_speed
        return SoundSpeed(depth_m=0, speed_mps=self.sound_speed)


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Link:
    """A source and one or more receivers.

    Parameters
    ----------
    range_m, receiver_depth_m
        Horizontal distance and depth of each receiver. One number serves for all.
    source_depth_m
        Depth of the source.
    closing_speed_mps, closing_acceleration_mps2
        How fast the range shrinks at time zero, and how fast that speed grows.

    Examples
    --------
    >>> array = Link(range_m=800, source_depth_m=41, receiver_depth_m=[7, 10, 13])
    """

    range_m: ArrayLike
    source_depth_m: float
    receiver_depth_m: ArrayLike
    closing_speed_mps: float = 0.0
    closing_acceleration_mps2: float = 0.0

    def __post_init__(self) -> None:
        ranges = finite_vector("range_m", self.range_m, np.float64)
        depths = finite_vector("receiver_depth_m", self.receiver_depth_m, np.float64)
        if 0 in (ranges.size, depths.size):
            raise ValueError("a link needs at least one receiver")
        if ranges.size != depths.size and 1 not in (ranges.size, depths.size):
            raise ValueError(f"the link has {ranges.size} ranges but {depths.size} receiver depths")
        for extreme in ranges.min(), ranges.max():
            require_between(*RANGE_LIMITS_M, range_m=extreme)
        require_between(
            0, math.inf, source_depth_m=self.source_depth_m, receiver_depth_m=depths.min()
        )
        require_between(
            -MAX_CLOSING_SPEED_MPS,
            MAX_CLOSING_SPEED_MPS,
            closing_speed_mps=self.closing_speed_mps,
            closing_acceleration_mps2=self.closing_acceleration_mps2,
        )
        for name, values in ("range_m", ranges), ("receiver_depth_m", depths):
            if not np.isscalar(getattr(self, name)):
                object.__setattr__(self, name, values)
