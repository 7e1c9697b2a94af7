"""Rays traced at moments along a course, each recognised from one moment to the next."""

import bisect
import threading
from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from uwasim.channel.surface_waves import bounce_geometry
from uwasim.channel.trajectory import FAR_X, RECEIVER_DEPTH, SOURCE_DEPTH, SOURCE_X, Trajectory
from uwasim.core.arrays import Floats, Gains, Integers
from uwasim.core.hash_rng import Keys, keys_of
from uwasim.core.paths import Paths

# Between two traces the ends move this much at most.
_STEP_OF_DISTANCE, _MAX_STEP_M, _MAX_DEPTH_STEP_M = 0.01, 10.0, 0.5
_WAITS_S = np.geomspace(1 / 256, 64, 256)
# A ray is the same one if it lies within these of where the trace before would put it.
_SAME_DEG, _SAME_CYCLES = 3.0, 0.25
_RECENT_RAYS = 1 << 16
_CHECKPOINT_EVERY = 64


class Snapshot(NamedTuple):
    """Each array has a row for each ray."""

    time_s: float
    hydrophones: Floats  # The placing, (distance, hydrophone).
    life: Integers  # The same for as long as the ray lasts.
    key: Keys  # The same for one ray at all hydrophones.
    kind: Integers  # Its hydrophone, surface bounces and bottom bounces.
    angles_deg: Floats
    delay_s: Floats
    slowness: Floats  # How the delay grows with each distance of the placing.
    gain: Gains
    speed_mps: Floats  # Length over delay.
    bounce_geometry: Floats


class Snapshots:
    """Traces on demand, in order from time zero. Few are kept; the rest can be traced again."""

    def __init__(self, course: Trajectory) -> None:
        self._course, self._lock = course, threading.Lock()
        self._times_s = [0.0]
        first = take_snapshot(course, 0.0, course.placing_at(np.zeros(1), heaving=False)[..., 0])
        self._checkpoints = {0: first}
        self._recent: OrderedDict[int, Snapshot] = OrderedDict()
        self._room = max(_RECENT_RAYS // (first.life.size + 1), 8)
        self.rays = first.life.size

    def __reduce__(self) -> tuple[type["Snapshots"], tuple[Trajectory]]:
        """A lock cannot be pickled, and all the rest can be traced again."""
        return Snapshots, (self._course,)

    def spanning(self, start_s: float, end_s: float) -> list[Snapshot]:
        """Return two or more in a row, from before the start to after the end."""
        with self._lock:
            while self._times_s[-1] <= start_s:
                self._get(len(self._times_s))
            index = max(bisect.bisect(self._times_s, start_s) - 1, 0)
            found = [self._get(index)]
            while len(found) < 2 or found[-1].time_s <= end_s:
                found.append(self._get(index + len(found)))
            return found

    def _get(self, wanted: int) -> Snapshot:
        known = wanted
        while (snapshot := self._recent.get(known) or self._checkpoints.get(known)) is None:
            known -= 1
        for index in range(known + 1, wanted + 1):
            snapshot = self._recent[index] = self._after(snapshot, index)
            if len(self._recent) > self._room:
                self._recent.popitem(last=False)
            if index % _CHECKPOINT_EVERY == 0:
                self._checkpoints[index] = snapshot
            if index == len(self._times_s):
                self._times_s.append(snapshot.time_s)
        return snapshot

    def _after(self, last: Snapshot, index: int) -> Snapshot:
        before = last.hydrophones
        ahead = self._course.placing_at(last.time_s + _WAITS_S, heaving=False)
        moved_m = np.abs(ahead - before[..., None]).max(axis=1)
        distance_m = np.hypot(
            before[FAR_X] - before[SOURCE_X], before[RECEIVER_DEPTH] - before[SOURCE_DEPTH]
        )
        step_m = np.minimum(
            _STEP_OF_DISTANCE * distance_m.min(), [_MAX_STEP_M] * 2 + [_MAX_DEPTH_STEP_M] * 2
        )
        too_far = (moved_m > step_m[:, None]).any(axis=0)
        chosen = max(int(too_far.argmax()) - 1, 0) if too_far.any() else -1
        time_s, placing = last.time_s + _WAITS_S[chosen], ahead[..., chosen]
        if np.array_equal(placing, before):
            return last._replace(time_s=time_s)
        snapshot = take_snapshot(self._course, time_s, placing)
        life, key = snapshot.life + (index << 32), snapshot.key.copy()
        old, new = _same_rays(last, snapshot, self._course.frequency_hz)
        life[new], key[new] = last.life[old], last.key[old]
        return snapshot._replace(life=life, key=key)


def require_geometry(paths: Paths) -> None:
    """Refuse the paths of a propagation model that does not say where they go."""
    names = "length_m", "launch_deg", "arrival_deg", "surface_bounces", "bottom_bounces"
    if missing := [name for name in names if getattr(paths, name) is None]:
        raise ValueError(
            f"a time-varying channel needs the {', '.join(missing)} of each path, and this "
            "propagation model does not give them"
        )


def take_snapshot(course: Trajectory, time_s: float, placing: Floats) -> Snapshot:
    paths = course.trace(placing)
    require_geometry(paths)
    assert paths.length_m is not None
    sea, hydrophone = course.environment, paths.receiver
    angles_deg = np.column_stack([paths.launch_deg, paths.arrival_deg])  # type: ignore[list-item]
    launch, arrival = np.radians(angles_deg.T)
    source_mps = course.speed_mps(placing[SOURCE_X, :1], placing[SOURCE_DEPTH, :1])
    receiver_mps = course.speed_mps(placing[FAR_X], placing[RECEIVER_DEPTH])[hydrophone]
    leaving, arriving = np.cos(launch) / source_mps, np.abs(np.cos(arrival)) / receiver_mps
    slowness = [
        -leaving,
        paths.doppler,
        -np.sin(launch) / source_mps,
        np.sin(arrival) / receiver_mps,
    ]
    top_m = sea.altimetry.at(placing[SOURCE_X, :1])
    water_m = sea.bathymetry.at(placing[:2]).mean(axis=0)
    source_m, receiver_m, bed_m = (
        depth_m[hydrophone] - top_m for depth_m in (*placing[SOURCE_DEPTH:], water_m)
    )
    kind = np.column_stack([hydrophone, paths.surface_bounces, paths.bottom_bounces])  # type: ignore[list-item]
    return Snapshot(
        time_s=time_s,
        hydrophones=placing,
        life=np.arange(len(paths)),
        key=ray_keys(kind, angles_deg[:, 0]),
        kind=kind,
        angles_deg=angles_deg,
        delay_s=paths.delay_s,
        slowness=np.column_stack(slowness),
        gain=paths.gain,
        speed_mps=paths.length_m / paths.delay_s,
        bounce_geometry=bounce_geometry(
            paths,
            depths_m=(source_m, receiver_m, bed_m),
            slowness=(np.abs(leaving) + arriving) / 2,
            surface_mps=course.speed_mps(placing[SOURCE_X, :1], top_m),
        ),
    )


def ray_keys(kind: Integers, launch_deg: Floats) -> Keys:
    """Name rays by their bounces, their way up or down, and their order among the like."""
    family = keys_of(kind[:, 1], kind[:, 2], launch_deg < 0)[: len(kind)]
    order = np.lexsort((family, kind[:, 0]))
    group = keys_of(family, kind[:, 0])[order]
    starts = np.flatnonzero(np.diff(group, prepend=~group[:1]))
    rank = np.empty_like(order)
    rank[order] = np.arange(order.size) - np.repeat(starts, np.diff(starts, append=order.size))
    return keys_of(family, rank)


def _same_rays(old: Snapshot, new: Snapshot, frequency_hz: float) -> tuple[Integers, Integers]:
    """Return the positions in each snapshot of the rays that are each other's nearest."""
    half_way = (new.hydrophones - old.hydrophones).T / 2
    marks = []
    for snapshot, sign in (old, 1), (new, -1):
        moved_s = (snapshot.slowness * half_way[snapshot.kind[:, 0]]).sum(axis=1)
        cycles = (snapshot.delay_s + sign * moved_s) * frequency_hz
        columns = [cycles / _SAME_CYCLES, snapshot.angles_deg / _SAME_DEG, snapshot.kind]
        marks.append(np.column_stack(columns))
    order = np.argsort(marks[1][:, 0])
    first, stop = np.searchsorted(marks[1][order, 0], marks[0][:, 0] + [[-1], [1]])
    earlier = np.repeat(np.arange(first.size), stop - first)
    later = order[np.arange(earlier.size) + np.repeat(stop - np.cumsum(stop - first), stop - first)]
    cost = ((marks[0][earlier] - marks[1][later]) ** 2).sum(axis=1)
    pairs = np.argsort(cost)[: np.count_nonzero(cost < 1)]
    best = [np.unique(side[pairs], return_index=True)[1] for side in (earlier, later)]
    pairs = pairs[np.intersect1d(best[0], best[1])]
    return earlier[pairs], later[pairs]
