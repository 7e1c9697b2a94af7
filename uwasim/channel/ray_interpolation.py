"""Each ray's delay and gain at any time, from the snapshots around it.

The square of a delay is interpolated, not the delay. For straight rays it is a quadratic in the
ends' positions, so the result is exact there however the ends move between snapshots.
"""

from typing import NamedTuple

import numpy as np

from uwasim.channel.snapshots import Snapshot
from uwasim.channel.trajectory import FAR_X, RECEIVER_DEPTH, SOURCE_DEPTH, SOURCE_X, Trajectory
from uwasim.core.arrays import Floats, Gains, Integers
from uwasim.core.hash_rng import Keys


class MovingRays(NamedTuple):
    """Arrays are (ray,) or (ray, time), for times of hearing."""

    key: Keys
    kind: Integers
    delay_s: Floats
    gain: Gains
    length_m: Floats
    bounce_geometry: Floats


def follow(course: Trajectory, snapshots: list[Snapshot], time_s: Floats) -> MovingRays:
    """Return every ray that lives in any of the snapshots. It fades where it does not."""
    lives, first_seen, rows = np.unique(
        np.concatenate([s.life for s in snapshots]), return_index=True, return_inverse=True
    )
    columns = np.repeat(np.arange(len(snapshots)), [s.life.size for s in snapshots])
    key, kind, delay_s, slowness, gain, speed_mps, bounce_geometry = (
        np.concatenate([getattr(s, name) for s in snapshots])
        for name in ("key", "kind", "delay_s", "slowness", "gain", "speed_mps", "bounce_geometry")
    )
    key, kind = key[first_seen], kind[first_seen]
    # Before and after its life, a ray is carried on from the nearest snapshot that has it.
    entry = np.full((lives.size, len(snapshots)), -1)
    entry[rows, columns] = np.arange(rows.size)
    alive = entry >= 0
    entry = np.maximum(np.maximum.accumulate(entry, axis=1), first_seen[:, None])

    places = np.stack([s.hydrophones for s in snapshots], axis=-1)[:, kind[:, 0]]
    mirror = np.where(kind[:, 1:].sum(axis=1) % 2, 1.0, -1.0)[:, None]
    inverse_speed2 = speed_mps[entry] ** -2
    slope = 2 * delay_s[entry] * np.moveaxis(slowness[entry], -1, 0)
    away = places - np.take_along_axis(places, columns[entry][None], axis=2)
    square = delay_s[entry] ** 2 + _growth(slope, away, mirror, inverse_speed2)
    along, down = _image_offsets(away, mirror)
    slope += 2 * inverse_speed2 * np.stack([-along, along, mirror * down, down])

    snapshot_s = np.array([s.time_s for s in snapshots])
    before = np.clip(np.searchsorted(snapshot_s, time_s, "right") - 1, 0, len(snapshots) - 2)
    w = np.clip((time_s - snapshot_s[before]) / np.diff(snapshot_s)[before], 0, 1)

    def between(values: Floats) -> Floats:
        return np.asarray(values[..., before] + w * np.diff(values)[..., before])

    step, rise = np.diff(places), np.diff(square)
    early, late = ((ends * step).sum(axis=0) - rise for ends in (slope[..., :-1], slope[..., 1:]))
    bulge = w * (1 - w) * ((1 - w) * early[:, before] - w * late[:, before])
    square, slope, places = between(square) + bulge, between(slope), between(places)
    inverse_speed2 = between(inverse_speed2)

    x_m, y_m, depth_m = (values[kind[:, 0]] for values in course.hydrophones_at(time_s))

    def delay_from(sent_s: Floats) -> Floats:
        offset = course.placing(course.source_at(sent_s), (x_m, y_m, depth_m)) - places
        squared: Floats = square + _growth(slope, offset, mirror, inverse_speed2)
        return np.sqrt(np.maximum(squared, 1e-18))

    delays_s = delay_from(time_s)
    if course.source.moves:
        # What is heard left the source where it was then. Three guesses close in geometrically.
        second = delay_from(time_s - delays_s)
        third = delay_from(time_s - second)
        first_move, second_move = second - delays_s, third - second
        ratio = np.clip(second_move * first_move / (first_move**2 + 1e-30), -0.05, 0.05)
        delays_s = third + second_move * ratio / (1 - ratio)

    lasting = (alive[:, :-1] & alive[:, 1:])[:, before]
    share = np.where(lasting, w, w * w * (3 - 2 * w))
    unspread = np.where(alive, (gain * delay_s)[entry], 0)
    return MovingRays(
        key=key,
        kind=kind,
        delay_s=delays_s,
        gain=(unspread[:, before] + share * np.diff(unspread)[:, before]) / delays_s,
        length_m=delays_s / np.sqrt(inverse_speed2),
        bounce_geometry=np.moveaxis(between(np.moveaxis(bounce_geometry[entry], -1, 0)), 0, -1),
    )


def _image_offsets(offset: Floats, mirror: Floats) -> tuple[Floats, Floats]:
    """Return how a change of placing moves the hydrophone from the source's image."""
    return offset[FAR_X] - offset[SOURCE_X], offset[RECEIVER_DEPTH] + mirror * offset[SOURCE_DEPTH]


def _growth(slope: Floats, offset: Floats, mirror: Floats, inverse_speed2: Floats) -> Floats:
    """Return what a change of placing adds to the square of a delay."""
    along, down = _image_offsets(offset, mirror)
    linear: Floats = np.einsum("i...,i...->...", slope, offset)
    return linear + (along * along + down * down) * inverse_speed2
