"""The speed of sound in seawater, and its profile with depth."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, finite_array, finite_vector
from uwasim.core.checks import require_between
from uwasim.ocean.cubics import INTERPOLATIONS, layer_cubics
from uwasim.ocean.curves import curve

MACKENZIE_LIMITS = {"temperature_c": (-2, 30), "salinity_ppt": (25, 40), "depth_m": (0, 8000)}
SPEED_LIMITS_MPS = (100, 10_000)
MAX_PROFILE_POINTS = 20_000
MAX_SECTION_POINTS = 1_000_000
MAX_SURFACE_GAP_M = 10.0
_DEEP_WATER_M = 1500.0
_STEEPEST_PER_S = 3e7  # Rounding loses the rays that turn in steeper layers.


def mackenzie_speed_mps(
    *, temperature_c: ArrayLike, salinity_ppt: ArrayLike, depth_m: ArrayLike
) -> Floats:
    """Return the speed of sound in seawater by Mackenzie's nine-term equation.

    Parameters
    ----------
    temperature_c
        The temperature, from -2 to 30 °C.
    salinity_ppt
        The salinity, from 25 to 40 parts per thousand.
    depth_m
        The depth, from 0 to 8,000 m.

    Returns
    -------
    ndarray
        The speed in m/s, in the shape to which the three broadcast.

    Raises
    ------
    ValueError
        If a value is outside those ranges, to which the equation was fitted.

    References
    ----------
    Mackenzie (1981), "Nine-term equation for sound speed in the oceans", J. Acoust. Soc. Am. 70(3),
    807-812.

    Examples
    --------
    >>> print(f"{mackenzie_speed_mps(temperature_c=25, salinity_ppt=35, depth_m=1000):.3f}")
    1550.744
    """
    t, s, z = (np.asarray(v, dtype=np.float64) for v in (temperature_c, salinity_ppt, depth_m))
    for (name, limits), values in zip(MACKENZIE_LIMITS.items(), (t, s, z), strict=True):
        for extreme in values.min(), values.max():
            require_between(*limits, **{f"for Mackenzie's equation, {name}": extreme})
    speed: Floats = (
        1448.96
        + t * (4.591 + t * (-5.304e-2 + t * 2.374e-4))
        + (s - 35) * (1.340 - 1.025e-2 * t)
        + z * (1.630e-2 + z * (1.675e-7 - 7.139e-13 * t * z))
    )
    return speed


@dataclass(frozen=True, slots=True, init=False, eq=False)
class SoundSpeed:
    """A sound-speed profile (SSP) that is linear in depth between its points.

    The first speed holds up to the surface, which must be within 10 m of it.

    Parameters
    ----------
    depth_m
        Increasing depths, of shape (point,).
    speed_mps
        The speed at each depth, of shape (point,).

    Examples
    --------
    >>> float(SoundSpeed(depth_m=[0, 20], speed_mps=[1520, 1510]).at(5))
    1517.5
    """

    depth_m: Floats
    speed_mps: Floats

    def __init__(self, *, depth_m: ArrayLike, speed_mps: ArrayLike) -> None:
        depths = finite_vector("depth_m", depth_m, np.float64)
        speeds = finite_vector("speed_mps", speed_mps, np.float64)
        if depths.size != speeds.size:
            raise ValueError(f"the profile has {depths.size} depths but {speeds.size} speeds")
        _check_profile(depths, speeds)
        object.__setattr__(self, "depth_m", depths)
        object.__setattr__(self, "speed_mps", speeds)

    @staticmethod
    def munk(
        *,
        depth_m: float = 5000.0,
        axis_depth_m: float = 1300.0,
        axis_speed_mps: float = 1500.0,
        scale_m: float = 1300.0,
        strength: float = 0.00737,
    ) -> "SoundSpeed":
        """Return Munk's canonical profile of the deep sound channel, or SOFAR channel.

        Parameters
        ----------
        depth_m
            The depth at which the profile ends.
        axis_depth_m
            The depth of the channel's axis, where sound is slowest.
        axis_speed_mps
            The speed on the axis.
        scale_m
            The stratification scale B, which sets the channel's thickness.
        strength
            The dimensionless factor ε, which scales the rise in speed away from the axis.

        Returns
        -------
        SoundSpeed
            A spline through 41 points of the profile.

        References
        ----------
        Munk (1974), "Sound channel in an exponentially stratified ocean, with application to
        SOFAR", J. Acoust. Soc. Am. 55(2), 220-226.

        Examples
        --------
        >>> SoundSpeed.munk().at([0, 1300, 5000]).round(2).tolist()
        [1548.52, 1500.0, 1551.91]
        """
        require_between(1, 1e5, depth_m=depth_m, axis_depth_m=axis_depth_m, scale_m=scale_m)
        depths = depth_m * np.linspace(0, 1, 41) ** 1.5  # Closer where it bends most.
        x = 2 * (depths - axis_depth_m) / scale_m
        speeds = axis_speed_mps * (1 + strength * (x + np.expm1(-x)))
        return CurvedSoundSpeed(depth_m=depths, speed_mps=speeds)

    def cubics(self) -> Floats | None:
        """Return the profile as one cubic polynomial for each layer.

        Returns
        -------
        ndarray or None
            Coefficients of shape (layer, 4), in rising powers of the depth below the layer's top;
            or None if the profile is linear between its points.
        """
        return None

    def at(self, depth_m: ArrayLike) -> Floats:
        """Return the sound speed at some depths.

        Parameters
        ----------
        depth_m
            Depths of any shape. Beyond the profile's ends, the end speeds hold.

        Returns
        -------
        ndarray
            Speeds in m/s, of the same shape.
        """
        depths, cubics = np.asarray(depth_m, np.float64), self.cubics()
        if cubics is None:
            return np.asarray(np.interp(depths, self.depth_m, self.speed_mps))
        depths = depths.clip(self.depth_m[0], self.depth_m[-1])
        layer = np.searchsorted(self.depth_m[1:-1], depths)
        a, below_m = np.moveaxis(cubics[layer], -1, 0), depths - self.depth_m[layer]
        return np.asarray(a[0] + below_m * (a[1] + below_m * (a[2] + below_m * a[3])))


@dataclass(frozen=True, slots=True, init=False, eq=False)
class MeasuredSoundSpeed(SoundSpeed):
    """The profile of a cast. Most end above the seabed, so an `Environment` continues it."""

    @property
    def reach_m(self) -> float:
        """How deep it may be continued. Below 1,500 m, the water itself hardly changes."""
        end_m = float(self.depth_m[-1])
        return math.inf if end_m >= _DEEP_WATER_M else end_m + max(end_m / 2, 10)

    def continued(self, depth_m: float) -> SoundSpeed:
        """Return it down to a depth, in water like its last, where only the pressure rises."""
        depths_m = np.linspace(
            self.depth_m[-1], depth_m, 2 + int(depth_m - self.depth_m[-1]) // 500
        )
        rise_mps = depths_m * (1.630e-2 + 1.675e-7 * depths_m)  # Mackenzie's terms in depth.
        return SoundSpeed(
            depth_m=np.append(self.depth_m, depths_m[1:]),
            speed_mps=np.append(self.speed_mps, self.speed_mps[-1] + rise_mps[1:] - rise_mps[0]),
        )


@dataclass(frozen=True, slots=True, init=False, eq=False)
class CurvedSoundSpeed(SoundSpeed):
    """A sound-speed profile that curves between its points, with no kinks to focus rays falsely.

    Parameters
    ----------
    depth_m
        Increasing depths, of shape (point,).
    speed_mps
        The speed at each depth, of shape (point,).
    interpolation
        How it curves: "spline" is a smooth cubic, "pchip" is a cubic that does not overshoot, and
        in "n2" it is `1 / speed**2` that is linear.
    """

    interpolation: str
    _cubics: Floats | None = field(init=False, repr=False)

    def __init__(
        self, *, depth_m: ArrayLike, speed_mps: ArrayLike, interpolation: str = "spline"
    ) -> None:
        SoundSpeed.__init__(self, depth_m=depth_m, speed_mps=speed_mps)
        if interpolation not in INTERPOLATIONS:
            choices = ", ".join(INTERPOLATIONS)
            raise ValueError(f"interpolation must be one of {choices}, got {interpolation!r}")
        is_linear = interpolation == "linear" or np.ptp(self.speed_mps) == 0
        is_linear |= self.depth_m.size == 2 and interpolation != "n2"
        cubics = None if is_linear else layer_cubics(self.depth_m, self.speed_mps, interpolation)
        object.__setattr__(self, "interpolation", interpolation)
        object.__setattr__(self, "_cubics", cubics)
        inside_m = self.depth_m[:-1, None] + np.diff(self.depth_m)[:, None] * np.linspace(0, 1, 9)
        if (speeds := self.at(inside_m)).size and speeds.min() < 0.8 * self.speed_mps.min():
            raise ValueError(f"the {interpolation} swings down to {speeds.min():g} m/s")

    def cubics(self) -> Floats | None:
        return self._cubics


@dataclass(frozen=True, slots=True, init=False, eq=False)
class SoundSpeedSection:
    """Range-dependent sound speed, as in Bellhop's `.ssp` files.

    It is linear in depth and in range, and does not change beyond the first and last range.

    Parameters
    ----------
    range_m
        The increasing ranges of the profiles, of shape (range,).
    depth_m
        The increasing depths that all profiles share, of shape (depth,).
    speed_mps
        The speeds, of shape (depth, range).

    Examples
    --------
    >>> speeds = [[1520, 1500], [1490, 1490]]
    >>> front = SoundSpeedSection(range_m=[0, 2000], depth_m=[0, 90], speed_mps=speeds)
    >>> front.profile_at(1000).speed_mps.tolist()
    [1510.0, 1490.0]
    """

    range_m: Floats
    depth_m: Floats
    speed_mps: Floats

    def __init__(self, *, range_m: ArrayLike, depth_m: ArrayLike, speed_mps: ArrayLike) -> None:
        ranges, _ = curve("a section", MAX_SECTION_POINTS, range_m=range_m, ranges=range_m)
        depths = finite_vector("depth_m", depth_m, np.float64)
        speeds = finite_array("speed_mps", speed_mps, np.float64)
        if speeds.shape != (depths.size, ranges.size):
            raise ValueError(
                f"speed_mps must have a row for each of {depths.size} depths and a column for "
                f"each of {ranges.size} ranges, but its shape is {speeds.shape}"
            )
        require_between(1, MAX_SECTION_POINTS, **{"the number of speeds": speeds.size})
        _check_profile(depths, speeds)
        object.__setattr__(self, "range_m", ranges)
        object.__setattr__(self, "depth_m", depths)
        object.__setattr__(self, "speed_mps", speeds)

    def profile_at(self, range_m: float) -> SoundSpeed:
        """Return the sound-speed profile at one range.

        Parameters
        ----------
        range_m
            The range from the source.

        Returns
        -------
        SoundSpeed
            The profile, interpolated between its two neighbours.
        """
        speeds = [np.interp(range_m, self.range_m, row) for row in self.speed_mps]
        return SoundSpeed(depth_m=self.depth_m, speed_mps=speeds)


def _check_profile(depths: Floats, speeds: Floats) -> None:
    require_between(1, MAX_PROFILE_POINTS, **{"the number of profile points": depths.size})
    unordered = np.flatnonzero(np.diff(depths) <= 0)
    if unordered.size:
        above, below = depths[unordered[0] : unordered[0] + 2]
        raise ValueError(f"profile depths must increase, but {below:g} m follows {above:g} m")
    for extreme in speeds.min(), speeds.max():
        require_between(*SPEED_LIMITS_MPS, speed_mps=extreme)
    steps_mps = abs(np.diff(speeds.reshape(depths.size, -1), axis=0)).max(axis=1)
    for layer in np.flatnonzero(steps_mps > _STEEPEST_PER_S * np.diff(depths))[:1]:
        raise ValueError(
            f"the speed jumps by {steps_mps[layer]:g} m/s at {depths[layer]:g} m; "
            "spread the step over a millimetre or more"
        )
