"""Bathymetry and altimetry, boundaries that are not half-spaces, and the walls of tanks."""

import enum
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, finite_vector
from uwasim.core.checks import require_between
from uwasim.core.constants import GRAVITY_MPS2, PIERSON_MOSKOWITZ_ALPHA, PIERSON_MOSKOWITZ_BETA
from uwasim.ocean.curves import curve
from uwasim.ocean.seabed import Seabed

MAX_RELIEF_POINTS = 100_000


@dataclass(frozen=True, slots=True, init=False, eq=False)
class Relief:
    """Bathymetry, or the surface's altimetry: the depth of a boundary against range.

    It is straight between the points, and keeps its end depths beyond them.

    Parameters
    ----------
    range_m
        Increasing ranges from the source, of shape (point,).
    depth_m
        The boundary's depth at each range, of shape (point,).
    smooth
        Whether its tilt changes gradually from point to point, so that it focuses rays as a curve
        does. Otherwise it is a chain of flat mirrors.

    Examples
    --------
    >>> float(Relief(range_m=[0, 2000], depth_m=[120, 40]).at(500))
    100.0
    """

    range_m: Floats
    depth_m: Floats
    smooth: bool

    def __init__(self, *, range_m: ArrayLike, depth_m: ArrayLike, smooth: bool = False) -> None:
        ranges, depths = curve("a boundary", MAX_RELIEF_POINTS, range_m=range_m, depth_m=depth_m)
        object.__setattr__(self, "range_m", ranges)
        object.__setattr__(self, "depth_m", depths)
        object.__setattr__(self, "smooth", smooth)

    def at(self, range_m: ArrayLike) -> Floats:
        """Return the boundary's depth at some ranges.

        Parameters
        ----------
        range_m
            Ranges of any shape.

        Returns
        -------
        ndarray
            Depths in metres, of the same shape.
        """
        return np.asarray(np.interp(np.asarray(range_m, np.float64), self.range_m, self.depth_m))


class Ideal(enum.Enum):
    """A boundary that reflects everything. The value is its reflection coefficient."""

    VACUUM = -1
    RIGID = 1


VACUUM = Ideal.VACUUM
"""A pressure-release boundary, such as a calm sea surface. Its reflection coefficient is -1."""

RIGID = Ideal.RIGID
"""A perfectly hard boundary. Its reflection coefficient is +1."""


@dataclass(frozen=True, kw_only=True, slots=True)
class RoughSurface:
    """A rough pressure-release surface, which scatters sound out of the specular direction.

    The coherent reflection coefficient is `-exp(-2 (k h sin(grazing))**2)`, for wavenumber k and
    height h. The scattered part is lost.

    Parameters
    ----------
    rms_height_m
        The standard deviation h of the surface's height, a quarter of the significant wave height.

    References
    ----------
    Eckart (1953).

    Examples
    --------
    >>> round(RoughSurface.from_wind(wind_speed_mps=10).rms_height_m, 2)
    0.53
    """

    rms_height_m: float

    def __post_init__(self) -> None:
        require_between(0, 20, rms_height_m=self.rms_height_m)

    @staticmethod
    def from_wind(*, wind_speed_mps: float) -> "RoughSurface":
        """Return the surface of a fully developed sea.

        Parameters
        ----------
        wind_speed_mps
            The wind speed 19.5 m above the sea.

        Returns
        -------
        RoughSurface
            A surface with the rms height of the Pierson-Moskowitz spectrum.

        References
        ----------
        Pierson and Moskowitz (1964), "A proposed spectral form for fully developed wind seas based
        on the similarity theory of S. A. Kitaigorodskii", J. Geophys. Res. 69(24), 5181-5190.
        """
        require_between(0, 60, wind_speed_mps=wind_speed_mps)
        height_m = (
            math.sqrt(PIERSON_MOSKOWITZ_ALPHA / (4 * PIERSON_MOSKOWITZ_BETA))
            * wind_speed_mps**2
            / GRAVITY_MPS2
        )
        return RoughSurface(rms_height_m=height_m)


@dataclass(frozen=True, slots=True, init=False, eq=False)
class ReflectionTable:
    """A boundary given by its tabulated reflection coefficient, as in Bellhop's `.brc` and `.trc`.

    The coefficient is linear between the grazing angles, and zero outside them.

    Parameters
    ----------
    grazing_deg
        Two or more increasing grazing angles, of shape (angle,).
    magnitude
        The ratio of reflected to incident pressure at each angle, from 0 to 1.
    phase_deg
        The coefficient's phase at each angle.
    """

    grazing_deg: Floats
    magnitude: Floats
    phase_deg: Floats

    def __init__(
        self, *, grazing_deg: ArrayLike, magnitude: ArrayLike, phase_deg: ArrayLike
    ) -> None:
        angles, sizes = curve(
            "a reflection table", MAX_RELIEF_POINTS, grazing_deg=grazing_deg, magnitude=magnitude
        )
        phases = finite_vector("phase_deg", phase_deg, np.float64)
        if phases.size != angles.size or angles.size < 2:
            raise ValueError("a reflection table needs two or more angles, each with a phase")
        for extreme in sizes.min(), sizes.max():
            require_between(0, 1.001, magnitude=extreme)
        object.__setattr__(self, "grazing_deg", angles)
        object.__setattr__(self, "magnitude", sizes)
        object.__setattr__(self, "phase_deg", phases)


Material = Seabed | Ideal | RoughSurface | ReflectionTable

CONCRETE = Seabed(
    speed_mps=3500,
    density_kg_m3=2300,
    attenuation_db_per_wavelength=1.0,
    shear_speed_mps=2000,
    shear_attenuation_db_per_wavelength=2.0,
)
"""Concrete as an elastic half-space, for the floor and the walls of a tank."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Tank:
    """The four upright walls of a rectangular tank or pool, and where a link lies between them.

    Parameters
    ----------
    length_m, width_m
        The inside dimensions, along x and y.
    source_x_m, source_y_m
        The source's position, measured from one corner.
    bearing_deg
        The direction of the receivers from the source, from x towards y.
    walls
        What the walls are made of, which is concrete by default. The floor is the environment's
        seabed.
    """

    length_m: float
    width_m: float
    source_x_m: float
    source_y_m: float
    bearing_deg: float = 0.0
    walls: Material = CONCRETE

    def __post_init__(self) -> None:
        require_between(0.01, 1e4, length_m=self.length_m, width_m=self.width_m)
        require_between(0, self.length_m, source_x_m=self.source_x_m)
        require_between(0, self.width_m, source_y_m=self.source_y_m)
        require_between(-360, 360, bearing_deg=self.bearing_deg)
        if not isinstance(self.walls, Material):
            raise TypeError(f"walls must be a Seabed, RIGID or VACUUM, got {self.walls!r}")
