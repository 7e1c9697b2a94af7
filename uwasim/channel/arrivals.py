"""The paths of a time-varying channel, sampled in time."""

from typing import NamedTuple, Protocol

from uwasim.core.arrays import Floats, Gains, Integers
from uwasim.core.attenuation import Absorption


class Arrivals(NamedTuple):
    """The paths of a time-varying channel at some times of hearing, in order of hydrophone.

    Attributes
    ----------
    hydrophone
        Which hydrophone each path reaches, of shape (path,).
    surface_bounces
        How often it meets the surface, of shape (path,).
    bottom_bounces
        How often it meets the seabed, of shape (path,).
    delay_s
        Its travel time, of shape (path, time).
    gain
        Its complex pressure re 1 at 1 m, of shape (path, time).
    length_m
        Its length, of shape (path, time).
    """

    hydrophone: Integers
    surface_bounces: Integers
    bottom_bounces: Integers
    delay_s: Floats
    gain: Gains
    length_m: Floats


class TimeVaryingPaths(Protocol):
    """The part of `Channel` that sounding and filtering read."""

    hydrophones: int
    path_count: int
    frequency_hz: float | None
    absorption: Absorption | None
    fades: bool
    is_steady: bool

    @property
    def step_s(self) -> float: ...
    def heard_between_s(self, first_sent_s: float, last_sent_s: float) -> tuple[float, float]: ...
    def arrivals(self, time_s: Floats, *, calm: bool = False) -> Arrivals: ...
    def fading(self, time_s: Floats, frequency_hz: float) -> tuple[Integers, Gains]: ...
