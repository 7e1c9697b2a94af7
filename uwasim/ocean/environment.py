"""The sea, and a link between a source and its receivers."""

import logging
import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, finite_vector
from uwasim.core.attenuation import Absorption
from uwasim.core.checks import require_between
from uwasim.ocean.absorption import LossProfile, thorp_db_per_km
from uwasim.ocean.boundaries import VACUUM, Material, Relief, Tank
from uwasim.ocean.seabed import DENSITY_LIMITS_KG_M3, SEDIMENTS
from uwasim.ocean.sound_speed import (
    MAX_SURFACE_GAP_M,
    SPEED_LIMITS_MPS,
    MeasuredSoundSpeed,
    SoundSpeed,
    SoundSpeedSection,
)
from uwasim.ocean.source import Source

WATER_DENSITY_KG_M3 = 1000.0
DEPTH_LIMITS_M = (1e-3, 1e5)
RANGE_LIMITS_M = (1e-3, 2e7)
MAX_CLOSING_SPEED_MPS = 50
MAX_RECEIVERS = 25_000_000


@dataclass(frozen=True, kw_only=True, slots=True)
class Environment:
    """An acoustic waveguide: water between a surface and a seabed. The source is at range zero.

    It is range-dependent if it has bathymetry, altimetry, a sound-speed section or several
    materials along a boundary. Otherwise it is range-independent.

    Parameters
    ----------
    depth_m
        The depth of the seabed: a number, or bathymetry as a `Relief`.
    sound_speed
        One speed in m/s for isovelocity water, or a sound-speed profile or section that reaches the
        seabed, where it is cut.
    seabed, surface
        What each boundary is made of: a geoacoustic `Seabed`, `VACUUM`, `RIGID`, a `RoughSurface`
        or a `ReflectionTable`. A tuple gives one for each point of the boundary's `Relief`, which
        holds up to the next. They are sand and vacuum by default.
    surface_depth_m
        The depth of the surface: a number, or altimetry as a `Relief`. Crests are negative.
    absorption
        The volume absorption, as a function from Hz to dB/km, or None for none.
    loss_profile
        Further attenuation that varies with depth.
    spreading_exponent
        None spreads each path as its ray tube does. A number k makes power fall as `length**-k`
        instead: 1 is cylindrical, 1.5 "practical" and 2 spherical.
    water_density_kg_m3
        The water's density, which matters only in its ratio to the seabed's. Tables of sediments,
        and Bellhop, assume 1000.
    tank
        Walls around the water, which must then be range-independent and isovelocity.

    Attributes
    ----------
    bathymetry, altimetry
        The seabed and the surface, each as a `Relief` even if it is flat.
    profile
        The sound-speed profile at the source.
    highest_m, deepest_m
        The least depth of the surface, and the greatest depth of the seabed.
    is_range_independent
        Whether the environment is range-independent.

    Examples
    --------
    >>> slope = Environment(depth_m=Relief(range_m=[0, 2000], depth_m=[120, 40]))
    >>> slope.deepest_m, bool(slope.holds(range_m=1500, depth_m=80))
    (120.0, False)
    """

    depth_m: float | Relief
    sound_speed: SoundSpeed | SoundSpeedSection | float = 1500.0
    seabed: Material | tuple[Material, ...] = SEDIMENTS["sand"]
    surface: Material | tuple[Material, ...] = VACUUM
    surface_depth_m: float | Relief = 0.0
    absorption: Absorption | None = thorp_db_per_km
    loss_profile: LossProfile | None = None
    spreading_exponent: float | None = None
    water_density_kg_m3: float = WATER_DENSITY_KG_M3
    tank: Tank | None = None

    # These follow from the others, and are kept because every trace needs them.
    bathymetry: Relief = field(init=False, repr=False, compare=False)
    altimetry: Relief = field(init=False, repr=False, compare=False)
    profile: SoundSpeed = field(init=False, repr=False, compare=False)
    highest_m: float = field(init=False, repr=False, compare=False)
    deepest_m: float = field(init=False, repr=False, compare=False)
    is_range_independent: bool = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        require_between(*DENSITY_LIMITS_KG_M3, water_density_kg_m3=self.water_density_kg_m3)
        if self.spreading_exponent is not None:
            require_between(0, 4, spreading_exponent=self.spreading_exponent)
        bed = _relief("depth_m", self.depth_m, "seabed", self.seabed)
        top = _relief("surface_depth_m", self.surface_depth_m, "surface", self.surface)
        highest_m, deepest_m = float(top.depth_m.min()), float(bed.depth_m.max())
        thickness = "depth_m" if highest_m == 0 else "depth_m less surface_depth_m"
        require_between(*DEPTH_LIMITS_M, **{thickness: deepest_m - highest_m})
        is_range_independent = (
            top.depth_m.max() == highest_m
            and bed.depth_m.min() == deepest_m
            and not isinstance(self.sound_speed, SoundSpeedSection)
            and not isinstance(self.seabed, tuple)
            and not isinstance(self.surface, tuple)
        )
        profile = self._profile_at_source(float(top.depth_m.max()), deepest_m)
        derived = {
            "bathymetry": bed,
            "altimetry": top,
            "profile": profile,
            "is_range_independent": is_range_independent,
        }
        for name, value in (derived | {"highest_m": highest_m, "deepest_m": deepest_m}).items():
            object.__setattr__(self, name, value)
        if self.tank and not (is_range_independent and np.ptp(profile.speed_mps) == 0):
            raise ValueError("a tank needs a level surface and floor, and one sound speed")
        if self.tank and self.loss_profile:
            raise ValueError("a tank cannot have a loss_profile")

    def _profile_at_source(self, surface_m: float, deepest_m: float) -> SoundSpeed:
        speed = self.sound_speed
        if not isinstance(speed, SoundSpeed | SoundSpeedSection):
            require_between(*SPEED_LIMITS_MPS, sound_speed=speed)
            return SoundSpeed(depth_m=surface_m, speed_mps=speed)
        first_m, last_m = speed.depth_m[0], speed.depth_m[-1]
        if first_m > surface_m + MAX_SURFACE_GAP_M:
            raise ValueError(
                f"the profile's first depth_m, {first_m:g}, is more than "
                f"{MAX_SURFACE_GAP_M:g} m under the surface"
            )
        if first_m < last_m < deepest_m:
            fault = f"the profile ends at {last_m:g} m, above the seabed at {deepest_m:g} m"
            if not isinstance(speed, MeasuredSoundSpeed):
                raise ValueError(fault)
            if deepest_m > speed.reach_m:
                raise ValueError(
                    f"{fault}, and this cast can be continued to {speed.reach_m:.4g} m"
                )
            return _continued(speed, deepest_m)
        return speed if isinstance(speed, SoundSpeed) else speed.profile_at(0)

    def holds(self, range_m: ArrayLike, depth_m: ArrayLike) -> Any:
        """Return whether some points are in the water or on its edge.

        Parameters
        ----------
        range_m, depth_m
            The points' coordinates, in shapes that broadcast together.

        Returns
        -------
        ndarray of bool
            One answer for each point.
        """
        depths = np.asarray(depth_m)
        if self.is_range_independent and depths.shape == np.broadcast(range_m, depths).shape:
            return (self.highest_m <= depths) & (depths <= self.deepest_m)
        return (self.altimetry.at(range_m) <= depths) & (depths <= self.bathymetry.at(range_m))

    def require_in_water(self, end: str, range_m: ArrayLike, depth_m: ArrayLike) -> None:
        """Refuse any point outside the water, naming its depth and the boundary's.

        Parameters
        ----------
        end
            What the message calls the points, such as "source".
        range_m, depth_m
            The points' coordinates, in shapes that broadcast together.
        """
        inside = self.holds(range_m, depth_m)
        if not inside.all():
            where = inside.argmin()
            r, z = (np.broadcast_to(x, inside.shape).flat[where] for x in (range_m, depth_m))
            bed_m, top_m = self.bathymetry.at(r), self.altimetry.at(r)
            side, edge_m = (
                ("under the seabed", bed_m) if z > bed_m else ("above the surface", top_m)
            )
            raise ValueError(f"the {end} at {z:g} m is {side} at {edge_m:g} m")


@lru_cache(maxsize=8)  # A scene is copied with changes many times, and says this once.
def _continued(cast: MeasuredSoundSpeed, depth_m: float) -> SoundSpeed:
    logging.getLogger(__name__).warning(
        "The cast ends at %.4g m, and is continued for %.3g m to the seabed by pressure alone.",
        cast.depth_m[-1],
        depth_m - cast.depth_m[-1],
    )
    return cast.continued(depth_m)


def _relief(name: str, depth_m: float | Relief, side: str, made_of: object) -> Relief:
    if not isinstance(depth_m, Relief):
        require_between(-DEPTH_LIMITS_M[1], DEPTH_LIMITS_M[1], **{name: depth_m})
        depth_m = Relief(range_m=0, depth_m=depth_m)
    points = depth_m.range_m.size
    if isinstance(made_of, tuple) and len(made_of) != points:
        raise ValueError(f"the {side} has {len(made_of)} materials for {points} points of {name}")
    for material in made_of if isinstance(made_of, tuple) else [made_of]:
        if not isinstance(material, Material):
            raise TypeError(f"{side} must be a Seabed, such as Seabed.named({material!r})")
    return depth_m


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Link:
    """The geometry of a source and one or more receivers, in one vertical plane.

    Parameters
    ----------
    range_m, receiver_depth_m
        The horizontal distance and the depth of each receiver, of shape (receiver,). One number
        serves for all.
    source_depth_m
        The depth of the source, or of each receiver's own source.
    closing_speed_mps, closing_acceleration_mps2
        How fast the range shrinks at time zero, and how fast that speed grows.
    source
        The source's launch angles, beam pattern and shape.
    anywhere
        Whether to allow ranges and depths of any sign. Receivers outside the water are then
        unreached instead of refused.

    Examples
    --------
    >>> array = Link(range_m=800, source_depth_m=41, receiver_depth_m=[7, 10, 13])
    """

    range_m: ArrayLike
    source_depth_m: ArrayLike
    receiver_depth_m: ArrayLike
    closing_speed_mps: float = 0.0
    closing_acceleration_mps2: float = 0.0
    source: Source = field(default_factory=Source)
    anywhere: bool = False

    def __post_init__(self) -> None:
        names = "range_m", "source_depth_m", "receiver_depth_m"
        columns = [finite_vector(name, getattr(self, name), np.float64) for name in names]
        ranges, sources, depths = columns
        if 0 in (ranges.size, sources.size, depths.size):
            raise ValueError("a link needs at least one source and one receiver")
        if len({ranges.size, sources.size, depths.size} - {1}) > 1:
            several = f" and {sources.size} source depths" if sources.size > 1 else ""
            raise ValueError(
                f"the link has {ranges.size} ranges but {depths.size} receiver depths{several}"
            )
        nearest_m = -RANGE_LIMITS_M[1] if self.anywhere else RANGE_LIMITS_M[0]
        for extreme in ranges.min(), ranges.max():
            require_between(nearest_m, RANGE_LIMITS_M[1], range_m=extreme)
        if not self.anywhere:
            require_between(
                0, math.inf, source_depth_m=sources.min(), receiver_depth_m=depths.min()
            )
        require_between(
            -MAX_CLOSING_SPEED_MPS,
            MAX_CLOSING_SPEED_MPS,
            closing_speed_mps=self.closing_speed_mps,
            closing_acceleration_mps2=self.closing_acceleration_mps2,
        )
        for name, values in zip(names, columns, strict=True):
            if not np.isscalar(getattr(self, name)):
                object.__setattr__(self, name, values)

    @staticmethod
    def grid(
        *,
        range_m: ArrayLike,
        source_depth_m: ArrayLike,
        receiver_depth_m: ArrayLike,
        closing_speed_mps: float = 0.0,
        closing_acceleration_mps2: float = 0.0,
        source: Source | None = None,
        anywhere: bool = True,
    ) -> "Link":
        """Return a link from each source to each depth at each range.

        Parameters
        ----------
        range_m, source_depth_m, receiver_depth_m
            The axes of the grid. Each is a number or a list, and their lengths may differ.
        closing_speed_mps, closing_acceleration_mps2
            How fast the range shrinks at time zero, and how fast that speed grows.
        source
            The source's launch angles, beam pattern and shape. By default it is `Source()`.
        anywhere
            Whether receivers outside the water are left unreached, instead of refused.

        Returns
        -------
        Link
            A receiver for each combination, counted by depth, then by range, then by source.

        Examples
        --------
        >>> link = Link.grid(range_m=[500, 900], source_depth_m=20, receiver_depth_m=[5, 15])
        >>> link.range_m.tolist(), link.receiver_depth_m.tolist()
        ([500.0, 500.0, 900.0, 900.0], [5.0, 15.0, 5.0, 15.0])
        """
        given = {
            "source_depth_m": source_depth_m,
            "range_m": range_m,
            "receiver_depth_m": receiver_depth_m,
        }
        axes = [finite_vector(name, values, np.float64) for name, values in given.items()]
        count = math.prod(axis.size for axis in axes)
        require_between(1, MAX_RECEIVERS, **{"the number of receivers": count})
        meshes = np.meshgrid(*axes, indexing="ij", copy=False)
        columns: dict[str, Any] = {
            name: float(axis[0]) if axis.size == 1 else mesh.ravel()
            for name, axis, mesh in zip(given, axes, meshes, strict=True)
        }
        return Link(
            **columns,
            closing_speed_mps=closing_speed_mps,
            closing_acceleration_mps2=closing_acceleration_mps2,
            source=source or Source(),
            anywhere=anywhere,
        )

    def positions(self) -> tuple[Floats, Floats, Floats]:
        """Return where the two ends are, for each receiver.

        Returns
        -------
        source_depth_m : ndarray
            The depth of its source, of shape (receiver,).
        range_m : ndarray
            Its range, of shape (receiver,).
        receiver_depth_m : ndarray
            Its depth, of shape (receiver,).
        """
        given = self.source_depth_m, self.range_m, self.receiver_depth_m
        table = np.empty((3, np.broadcast(*given).size))
        table[0], table[1], table[2] = given
        return table[0], table[1], table[2]
