"""The trajectory of a moving source or array."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, finite_vector
from uwasim.core.checks import require_between
from uwasim.ocean.environment import MAX_CLOSING_SPEED_MPS

HEAVE_PERIOD_LIMITS_S = (1.0, 1e5)
MAX_TIME_S = 1e6
Position = tuple[Floats, Floats, Floats]


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Track:
    """A platform's motion: straight legs between waypoints, a steady drift and a sinusoidal heave.

    A link puts its source at x = y = 0 and its hydrophones along x. A coordinate left out here
    keeps the link's value. An array follows its first hydrophone, without turning.

    Parameters
    ----------
    time_s
        The increasing times of the waypoints, of shape (waypoint,). The platform waits at the first
        waypoint, and stays at the last.
    x_m, y_m, depth_m
        The waypoints' coordinates, of shape (waypoint,). One number serves for all.
    drift_mps, acceleration_mps2
        A further velocity and acceleration along x and y, from time zero.
    heave_m, heave_period_s
        The amplitude and the period of the platform's rise and fall.

    Examples
    --------
    >>> pass_by = Track(time_s=[0, 100], x_m=[-100, 100], y_m=30, heave_m=0.5)
    >>> [float(value) for value in pass_by.position(np.array(75.0), rest=(0, 0, 10))]
    [50.0, 30.0, 10.0]
    """

    time_s: ArrayLike = 0.0
    x_m: ArrayLike | None = None
    y_m: ArrayLike | None = None
    depth_m: ArrayLike | None = None
    drift_mps: tuple[float, float] = (0.0, 0.0)
    acceleration_mps2: tuple[float, float] = (0.0, 0.0)
    heave_m: float = 0.0
    heave_period_s: float = 8.0

    def __post_init__(self) -> None:
        time_s = finite_vector("time_s", self.time_s, np.float64)
        if time_s.size == 0 or (np.diff(time_s) <= 0).any():
            raise ValueError("a track's time_s must increase from each waypoint to the next")
        if time_s[0] > MAX_TIME_S:
            raise ValueError(
                f"a track's time_s counts from the start of sending, got {time_s[0]:g}"
            )
        object.__setattr__(self, "time_s", time_s)
        leg_m = np.zeros(time_s.size - 1)
        for name in "x_m", "y_m", "depth_m":
            if getattr(self, name) is not None:
                values = finite_vector(name, getattr(self, name), np.float64)
                if values.size not in (1, time_s.size):
                    raise ValueError(f"{name} has {values.size} values for {time_s.size} times")
                object.__setattr__(self, name, np.broadcast_to(values, time_s.shape))
                leg_m = np.hypot(leg_m, np.diff(getattr(self, name)))
        for name in "drift_mps", "acceleration_mps2":
            if finite_vector(name, getattr(self, name), np.float64).size != 2:
                raise ValueError(f"{name} must be two numbers, along x and y")
        require_between(0, math.inf, heave_m=self.heave_m)
        require_between(*HEAVE_PERIOD_LIMITS_S, heave_period_s=self.heave_period_s)
        speed_mps = max((leg_m / np.diff(time_s)).max(initial=0), math.hypot(*self.drift_mps))
        require_between(0, MAX_CLOSING_SPEED_MPS, **{"a track's speed in m/s": speed_mps})

    @property
    def travels(self) -> bool:
        """Whether it ever moves horizontally."""
        legs = any(np.ptp(values) for values in (self.x_m, self.y_m) if values is not None)
        return legs or any(self.drift_mps) or any(self.acceleration_mps2)

    @property
    def moves(self) -> bool:
        """Whether it ever moves at all, in depth and by heave included."""
        dives = self.depth_m is not None and bool(np.ptp(self.depth_m))
        return self.travels or dives or self.heave_m > 0

    def position(self, time_s: Floats, *, rest: tuple[float, float, float]) -> Position:
        """Return the platform's position at some times, without the heave.

        Parameters
        ----------
        time_s
            Times of any shape.
        rest
            The x, y and depth in metres that stand for coordinates which the track leaves out.

        Returns
        -------
        tuple of ndarray
            The x, y and depth in metres, each of the shape of `time_s`.
        """
        x_m, y_m, depth_m = (
            np.full(time_s.shape, float(default))
            if values is None
            else np.interp(time_s, self.time_s, values)  # type: ignore[arg-type]
            for values, default in zip((self.x_m, self.y_m, self.depth_m), rest, strict=True)
        )
        (east, north), (more_east, more_north) = self.drift_mps, self.acceleration_mps2
        x_m = x_m + time_s * (east + 0.5 * more_east * time_s)
        y_m = y_m + time_s * (north + 0.5 * more_north * time_s)
        return x_m, y_m, depth_m

    def heave(self, time_s: Floats) -> Floats | float:
        """Return how far the heave has lowered the platform.

        Parameters
        ----------
        time_s
            Times of any shape.

        Returns
        -------
        ndarray or float
            The displacement in metres at each time, or zero if there is no heave.
        """
        return self.heave_m and self.heave_m * np.sin(2 * np.pi / self.heave_period_s * time_s)
