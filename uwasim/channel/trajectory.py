"""A link whose ends follow tracks through a sea."""

import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from uwasim.core.arrays import Floats
from uwasim.core.paths import Paths
from uwasim.ocean.boundaries import Relief
from uwasim.ocean.environment import MAX_CLOSING_SPEED_MPS, RANGE_LIMITS_M, Environment, Link
from uwasim.ocean.sound_speed import SoundSpeedSection
from uwasim.ocean.tracks import Position, Track
from uwasim.propagation.arrivals import UnreachedWarning, trace
from uwasim.propagation.model import PropagationModel

# A placing is what a trace depends on: these four distances, for each hydrophone.
SOURCE_X, FAR_X, SOURCE_DEPTH, RECEIVER_DEPTH = range(4)

MIN_DISTANCE_M = 0.1
_CHECKS_PER_S = 8
_CHECKS_AT_ONCE = 1 << 13


class Trajectory:
    """Where the ends are at any time, and the rays between them there.

    In a range-dependent sea, the source stays on y = 0, and each hydrophone sees the sea
    that lies along x from the source.
    """

    def __init__(
        self,
        environment: Environment,
        link: Link,
        *,
        source: Track | None,
        receiver: Track | None,
        frequency_hz: float,
        dynamic_range_db: float,
        model: PropagationModel,
    ) -> None:
        source_m, range_m, depth_m = link.positions()
        if np.ptp(source_m):
            raise ValueError("a signal is sent from one source, and the link has several")
        receiver = receiver or Track()
        if link.closing_speed_mps or link.closing_acceleration_mps2:
            if receiver.travels:
                raise ValueError("give a closing speed or a receiver's track, not both")
            receiver = replace(
                receiver,
                drift_mps=(-link.closing_speed_mps, 0),
                acceleration_mps2=(-link.closing_acceleration_mps2, 0),
            )
        self.environment, self.source, self.receiver = environment, source or Track(), receiver
        self.frequency_hz, self._dynamic_range_db = frequency_hz, dynamic_range_db
        self.ahead_m, self.below_m = range_m - range_m[0], depth_m - depth_m[0]
        self._link, self._model = link, model
        self._rests = (0.0, 0.0, source_m[0]), (range_m[0], 0.0, depth_m[0])

    def source_at(self, time_s: Floats, *, heaving: bool = True) -> Position:
        x_m, y_m, depth_m = self.source.position(time_s, rest=self._rests[0])
        return x_m, y_m, depth_m + heaving * self.source.heave(time_s)

    def hydrophones_at(self, time_s: Floats, *, heaving: bool = True) -> Position:
        """Return positions as (hydrophone, time)."""
        x_m, y_m, depth_m = self.receiver.position(time_s, rest=self._rests[1])
        depth_m = depth_m + heaving * self.receiver.heave(time_s) + self.below_m[:, None]
        return x_m + self.ahead_m[:, None], np.broadcast_to(y_m, depth_m.shape), depth_m

    def placing(self, source: Position, hydrophones: Position) -> Floats:
        """Return the four distances, along a new first axis."""
        east_m, north_m = hydrophones[0] - source[0], hydrophones[1] - source[1]
        range_m = np.sqrt(east_m * east_m + north_m * north_m)
        near_m = source[0] * (not self.environment.is_range_independent)
        return np.stack(np.broadcast_arrays(near_m, near_m + range_m, source[2], hydrophones[2]))

    def placing_at(self, time_s: Floats, *, heaving: bool = True) -> Floats:
        """Return (distance, hydrophone, time), with both ends taken at the same times."""
        source = self.source_at(time_s, heaving=heaving)
        return self.placing(source, self.hydrophones_at(time_s, heaving=heaving))

    def check(self, start_s: float, end_s: float) -> tuple[float, float]:
        """Refuse ends that leave the water or meet. Return the extreme closing speeds."""
        moves = self.source.moves or self.receiver.moves
        count = max(math.ceil((end_s - start_s) * _CHECKS_PER_S), 1) if moves else 1
        step_s = max(end_s - start_s, 1e-3) / count
        corners_s = np.hstack([self.source.time_s, self.receiver.time_s])
        least = most = 0.0
        for first in range(0, count, _CHECKS_AT_ONCE):
            time_s = start_s + step_s * np.arange(first, min(first + _CHECKS_AT_ONCE, count) + 1)
            within = corners_s[(time_s[0] < corners_s) & (corners_s < time_s[-1])]
            self._require_afloat(np.union1d(time_s, within))
            source, hydrophones = self.source_at(time_s), self.hydrophones_at(time_s)
            apart_m = np.stack([far - near for near, far in zip(source, hydrophones, strict=True)])
            if moves:
                _require_apart(apart_m, time_s)
            closing_mps = -np.diff(np.linalg.norm(apart_m, axis=0)) / step_s
            least, most = min(least, closing_mps.min()), max(most, closing_mps.max())
        if max(-least, most) > MAX_CLOSING_SPEED_MPS + 1e-6:
            raise ValueError(
                f"the closing speed reaches {max(-least, most):.3g} m/s, past the limit of "
                f"{MAX_CLOSING_SPEED_MPS}"
            )
        return least, most

    def _require_afloat(self, time_s: Floats) -> None:
        sea, source, hydrophones = (
            self.environment,
            self.source_at(time_s),
            self.hydrophones_at(time_s),
        )
        if not sea.is_range_independent or sea.tank:
            if source[1].any() or (hydrophones[0] < source[0]).any() != (self._rests[1][0] < 0):
                raise ValueError(
                    "in a tank or a range-dependent sea, the source must stay on y = 0 "
                    "and the receiver must not pass it"
                )
            if sea.tank and (source[0].any() or hydrophones[1].any()):
                raise ValueError("in a tank, only the receiver travels, and only along x")
        placing = self.placing(source, hydrophones)
        for end, x, z in ("source", SOURCE_X, SOURCE_DEPTH), ("receiver", FAR_X, RECEIVER_DEPTH):
            outside = ~sea.holds(placing[x], placing[z]).all(axis=0)
            if outside.any():
                # The worst moment says more than the first, when the two depths are equal.
                middle_m = (sea.altimetry.at(placing[x]) + sea.bathymetry.at(placing[x])) / 2
                when = np.where(outside, np.abs(placing[z] - middle_m).max(axis=0), -1).argmax()
                try:
                    sea.require_in_water(end, placing[x, :, when], placing[z, :, when])
                except ValueError as error:
                    raise ValueError(f"{error}, {time_s[when]:.6g} s along its track") from None

    def trace(self, placing: Floats) -> Paths:
        """Trace a placing of shape (distance, hydrophone). `doppler` is each ray's slowness."""
        near_m = placing[SOURCE_X, 0]
        link = replace(
            self._link,
            range_m=np.maximum(placing[FAR_X] - near_m, RANGE_LIMITS_M[0]),
            source_depth_m=placing[SOURCE_DEPTH, 0],
            receiver_depth_m=placing[RECEIVER_DEPTH],
            closing_speed_mps=1.0,
            closing_acceleration_mps2=0.0,
            anywhere=True,  # The tracks are checked over the time that matters, and no further.
        )
        sea = _seen_from(self.environment, near_m)
        top_m, bed_m = sea.altimetry.at(0.0), sea.bathymetry.at(0.0)
        link = replace(link, source_depth_m=np.clip(link.source_depth_m, top_m, bed_m))
        with warnings.catch_warnings(action="ignore", category=UnreachedWarning):
            return trace(
                sea,
                link,
                frequency_hz=self.frequency_hz,
                dynamic_range_db=self._dynamic_range_db,
                model=self._model,
            )

    def speed_mps(self, x_m: Floats, depth_m: Floats) -> Floats:
        """Return the speed of sound at some points."""
        speed = self.environment.sound_speed
        if not isinstance(speed, SoundSpeedSection):
            profile = self.environment.profile
            return np.asarray(np.interp(depth_m, profile.depth_m, profile.speed_mps))
        profiles = map(speed.profile_at, x_m)
        pairs = zip(depth_m, profiles, strict=True)
        return np.array([np.interp(z, there.depth_m, there.speed_mps) for z, there in pairs])


def _require_apart(apart_m: Floats, time_s: Floats) -> None:
    """Find the nearest point of each straight step; `apart_m` is (xyz, hydrophone, time)."""
    before, step = apart_m[..., :-1], np.diff(apart_m)
    along = np.clip(-(before * step).sum(axis=0) / ((step * step).sum(axis=0) + 1e-30), 0, 1)
    near = (np.linalg.norm(before + along * step, axis=0) < MIN_DISTANCE_M).any(axis=0)
    if near.any():
        raise ValueError(f"the receiver runs into the source after {time_s[near.argmax()]:.3g} s")


def _seen_from(sea: Environment, x_m: float) -> Environment:
    """Return the sea with its ranges counted from somewhere else."""
    if x_m == 0:
        return sea
    moved: dict[str, Any] = {
        name: replace(part, range_m=part.range_m - x_m)
        for name in ("depth_m", "surface_depth_m", "sound_speed")
        if isinstance(part := getattr(sea, name), Relief | SoundSpeedSection)
    }
    return replace(sea, **moved)
