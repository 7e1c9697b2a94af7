"""A source's launch angles, beam pattern and shape."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats
from uwasim.core.checks import require_between, require_positive
from uwasim.ocean.curves import curve

MAX_PATTERN_POINTS = 20_000


@dataclass(frozen=True, slots=True, init=False, eq=False)
class BeamPattern:
    """A source's vertical directivity: its level against launch angle.

    Pressure is linear between the angles, and constant beyond them.

    Parameters
    ----------
    angle_deg
        Increasing launch angles, positive downwards, of shape (angle,).
    level_db
        The level at each angle, relative to an omnidirectional source.

    Examples
    --------
    >>> float(BeamPattern(angle_deg=[0, 30], level_db=[0, -20]).at(15))
    0.55
    """

    angle_deg: Floats
    level_db: Floats

    def __init__(self, *, angle_deg: ArrayLike, level_db: ArrayLike) -> None:
        angles, levels = curve(
            "a beam pattern", MAX_PATTERN_POINTS, angle_deg=angle_deg, level_db=level_db
        )
        require_between(-math.inf, 300, level_db=levels.max())
        object.__setattr__(self, "angle_deg", angles)
        object.__setattr__(self, "level_db", levels)

    def at(self, angle_deg: ArrayLike) -> Floats:
        """Return the pattern at some angles.

        Parameters
        ----------
        angle_deg
            Launch angles of any shape.

        Returns
        -------
        ndarray
            The pressure relative to that of an omnidirectional source, of the same shape.
        """
        angles = np.asarray(angle_deg, np.float64)
        return np.asarray(np.interp(angles, self.angle_deg, 10 ** (self.level_db / 20)))


@dataclass(frozen=True, kw_only=True, slots=True)
class Source:
    """Which rays leave a source, how strong they are, and how far they are followed.

    Parameters
    ----------
    fan_deg
        The lowest and highest launch angle. Angles past 90 degrees lead to negative ranges.
    pattern
        The source's directivity. By default it is omnidirectional.
    line
        Whether it is a horizontal line source across the plane of the rays, instead of a point.
    max_range_m, max_depth_m
        Rays end this far from zero, on either side. By default they are followed as far as
        anything could send them back.
    """

    fan_deg: tuple[float, float] = (-90.0, 90.0)
    pattern: BeamPattern | None = None
    line: bool = False
    max_range_m: float | None = None
    max_depth_m: float | None = None

    def __post_init__(self) -> None:
        if np.shape(self.fan_deg) != (2,):
            raise ValueError(f"fan_deg must be a lowest and a highest angle, got {self.fan_deg}")
        low, high = map(float, self.fan_deg)
        require_between(-360, 360, **{"the lowest of fan_deg": low})
        require_between(low, low + 360, **{"the highest of fan_deg": high})
        object.__setattr__(self, "fan_deg", (low, high))
        for name in "max_range_m", "max_depth_m":
            if getattr(self, name) is not None:
                require_positive(**{name: getattr(self, name)})
