"""Finds where a CTD sensor failed, from a second sensor, from the upcast or from its own noise."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from uwasim.core.arrays import Floats

Mask = NDArray[np.bool_]

TWIN_MPS = 2.0  # Two working sensors of one instrument agree better than this.
_DIRECTIONS_MPS = 3.0
_ROUGHER = 3.0
_FEWEST_ROWS = 3
_FILLING_M = 10.0
_ERRATIC_MPS = 8.0
_LEAP_MPS, _LEAP_M = 12.0, 3.0
_BREAK_BELOW_M, _DEEP_M = 60.0, 200.0
_BREAK_MPS, _DEEP_BREAK_MPS = 15.0, 6.0  # Rises within 5 m.


def _roughness(speed_mps: Floats, where: Mask) -> float:
    """Sum the changes of slope in and beside some rows, where a failure begins and ends."""
    near = np.convolve(where, np.ones(3), "valid") > 0
    return float(np.nansum(abs(np.diff(speed_mps, 2))[near]))


def has_failed(speed_mps: Floats, other_mps: Floats, where: Mask) -> bool:
    """Tell whether, where two readings of the same water differ, the first is plainly at fault."""
    if speed_mps.size < _FEWEST_ROWS:
        return False
    if np.isnan(speed_mps[where]).mean() > 0.5:
        return True
    return _roughness(speed_mps, where) > _ROUGHER * _roughness(other_mps, where) + TWIN_MPS / 2


def is_stuck(column: Floats, other: Floats, where: Mask) -> bool:
    """Tell whether a sensor holds one value in some rows, while its twin follows the water."""
    own, theirs = column[where], other[where]
    return bool(own.size >= _FEWEST_ROWS and np.ptp(own) == 0 and np.ptp(theirs) > 0)


def lasting(differ: Mask) -> Mask:
    """Leave out disagreements of a row or two, which a sharp thermocline gives any two sensors."""
    if differ.size < _FEWEST_ROWS:
        return np.zeros_like(differ)
    whole = sliding_window_view(differ, _FEWEST_ROWS).all(axis=1)
    return differ if whole.any() else np.zeros_like(differ)


def against_ascent(depth_m: Floats, speed_mps: Floats, up_m: Floats, up_mps: Floats) -> Mask:
    """Return the rows of a descent whose speed the ascent met nowhere near that depth.

    Internal waves move a thermocline by metres between the two, so each row is given some room.
    """
    room_m = 3 + 0.1 * depth_m
    near = np.interp(depth_m + np.linspace(-1, 1, 9)[:, None] * room_m, up_m, up_mps)
    beyond_mps = np.maximum(near.min(axis=0) - speed_mps, speed_mps - near.max(axis=0))
    return np.asarray((beyond_mps > _DIRECTIONS_MPS) & (depth_m >= up_m[0]) & (depth_m <= up_m[-1]))


def filling(
    depth_m: Floats, salinity: Floats, up_m: Floats, up_salinity: Floats, *, from_air: bool
) -> int:
    """Count the first rows of a descent that were taken while the conductivity cell filled.

    They look like a layer of fresh water, but a true one is still there on the way up.
    """
    shallow = up_salinity[(up_m < 2 * _FILLING_M) & np.isfinite(up_salinity)]
    if not shallow.size or salinity.size < _FEWEST_ROWS:
        return 0
    rows = int(np.argmax(salinity >= 0.98 * shallow.min()))
    layer_is_seen = shallow.min() < (salinity[0] + 3 * np.median(shallow)) / 4
    if not rows or depth_m[rows - 1] > _FILLING_M or layer_is_seen:
        return 0
    is_passed_again = up_m[0] <= depth_m[rows - 1] + 0.5
    # Where the ascent stopped too soon to tell, a cell needs no more than a scan or two.
    is_brief = from_air and rows <= 2 and salinity[0] < 0.8 * shallow.min()
    return rows if is_passed_again or is_brief else 0


def erratic(speed_mps: Floats) -> Mask:
    """Return the rows of a descent that leap to and fro, as no water does."""
    wild = np.zeros(speed_mps.size, bool)
    if speed_mps.size >= 20:
        steps = np.diff(speed_mps)
        turns = np.minimum(abs(steps[1:]), abs(steps[:-1])) * (steps[1:] * steps[:-1] < 0)
        leaps = np.pad(turns > _ERRATIC_MPS + 10 * np.median(turns), 1)
        wild = (
            np.convolve(leaps & (np.convolve(leaps, np.ones(9), "same") >= 3), np.ones(7), "same")
            > 0
        )
    return wild


def dropouts(depth_m: Floats, speed_mps: Floats) -> Mask:
    """Return the stretches of a descent that leap away from the water's speed, and leap back."""
    leaps = np.flatnonzero((abs(np.diff(speed_mps)) > _LEAP_MPS) & (np.diff(depth_m) < _LEAP_M)) + 1
    parts = np.split(np.arange(depth_m.size), leaps)
    longest = max(range(len(parts)), key=lambda index: parts[index].size)
    lost = np.zeros(depth_m.size, bool)
    for side in parts[longest:], [part[::-1] for part in parts[longest::-1]]:
        trusted = side[0][-1]
        for part in side[1:]:
            room_mps = _LEAP_MPS / 3 + 0.1 * abs(depth_m[part[0]] - depth_m[trusted])
            is_back = abs(speed_mps[part[0]] - speed_mps[trusted]) < min(room_mps, _LEAP_MPS)
            if is_back and part.size >= _FEWEST_ROWS:
                lost[min(trusted, part[0]) + 1 : max(trusted, part[0])] = True
                trusted = part[-1]
    return lost


def before_break(depth_m: Floats, speed_mps: Floats, *, is_xbt: bool) -> int:
    """Count the rows before a probe struck the seabed or broke its wire.

    It then leaps to the end of its scale, or warms so suddenly that the sea would overturn. Where
    the salinity is measured, a halocline can do as much, so only deep leaps count.
    """
    least_later_mps = np.minimum.accumulate(speed_mps[::-1])[::-1]
    rise_mps = np.interp(depth_m + 5, depth_m, least_later_mps) - speed_mps
    is_broken = rise_mps > np.where(depth_m > _DEEP_M, _DEEP_BREAK_MPS, _BREAK_MPS)
    is_broken &= is_xbt
    is_broken[:-2] |= (abs(speed_mps[2:] - speed_mps[:-2]) > 2 * _LEAP_MPS) & (
        depth_m[2:] - depth_m[:-2] < _LEAP_M
    )
    broken = np.flatnonzero(is_broken & (depth_m > (_BREAK_BELOW_M if is_xbt else _DEEP_M)))
    return int(broken[0]) + 1 if broken.size else depth_m.size
