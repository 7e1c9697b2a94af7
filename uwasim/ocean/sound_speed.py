"""The speed of sound in seawater, and its profile with depth."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uwasim.arrays import Floats, finite_vector, require_between

MACKENZIE_LIMITS = {"temperature_c": (-2, 30), "salinity_ppt": (25, 40), "depth_m": (0, 8000)}
SPEED_LIMITS_MPS = (100, 10_000)
MAX_PROFILE_POINTS = 20_000
MAX_SURFACE_GAP_M = 10.0


def mackenzie_speed_mps(
    *, temperature_c: ArrayLike, salinity_ppt: ArrayLike, depth_m: ArrayLike
) -> Floats:
    """Return the speed of sound by Mackenzie's (1981) nine-term equation.

    Values outside `MACKENZIE_LIMITS`, the range that it was fitted to, are refused.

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
    """Sound speed that is linear in depth between the given points.

    The first speed holds up to the surface, which must be within 10 m of it.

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
        require_between(1, MAX_PROFILE_POINTS, **{"the number of profile points": depths.size})
        require_between(0, MAX_SURFACE_GAP_M, **{"the profile's first depth_m": depths[0]})
        unordered = np.flatnonzero(np.diff(depths) <= 0)
        if unordered.size:
            above, below = depths[unordered[0] : unordered[0] + 2]
            raise ValueError(f"profile depths must increase, but {below:g} m follows {above:g} m")
        for extreme in speeds.min(), speeds.max():
            require_between(*SPEED_LIMITS_MPS, speed_mps=extreme)
        object.__setattr__(self, "depth_m", depths)
        object.__setattr__(self, "speed_mps", speeds)

    def at(self, depth_m: ArrayLike) -> Floats:
        """Return the speed at some depths."""
        return np.asarray(np.interp(np.asarray(depth_m, np.float64), self.depth_m, self.speed_mps))


def thin_profile(depth_m: Floats, speed_mps: Floats, *, tolerance_mps: float) -> SoundSpeed:
    """Return a profile through few of the points that stays within a tolerance of them all.

    Each kink of a profile focuses rays, so a sensor's noise would become false caustics.
    The method is that of Douglas and Peucker (1973), with the error measured in speed.
    """
    keep = {0, depth_m.size - 1}
    spans = [(0, depth_m.size - 1)]
    while spans:
        first, last = spans.pop()
        line = np.interp(
            depth_m[first : last + 1], depth_m[[first, last]], speed_mps[[first, last]]
        )
        error_mps = np.abs(speed_mps[first : last + 1] - line)
        if error_mps.max() > tolerance_mps:
            worst = first + int(error_mps.argmax())
            keep.add(worst)
            spans += [(first, worst), (worst, last)]
    return SoundSpeed(depth_m=depth_m[sorted(keep)], speed_mps=speed_mps[sorted(keep)])
