"""Finds, in an instrument's log, the one passage through the water that is to be trusted."""

import numpy as np

from uwasim.arrays import Floats, Integers

MIN_LOGGED_ROWS = 50  # A shorter table was probably typed.
_PAUSE_ROWS = 15
_WETTING_M = 0.5


def looks_logged(depth_m: Floats) -> bool:
    """Return whether rows follow an instrument down and up, instead of being in any order."""
    steps_m = np.diff(depth_m)
    if depth_m.size >= MIN_LOGGED_ROWS:
        return bool(np.median(abs(steps_m)) < 0.1 * np.ptp(depth_m))
    turn = int(depth_m.argmax())
    is_down_and_up = (steps_m[:turn] > 0).all() and (steps_m[turn:] <= 0).all()
    return bool(is_down_and_up and 2 <= turn <= depth_m.size - 4)


def one_passage(depth_m: Floats) -> Integers:
    """Return rows of increasing depth: the descent after any soak, or else the ascent."""
    rows = np.arange(depth_m.size)
    deepest = int(depth_m.argmax())
    down, up = rows[: deepest + 1], rows[deepest:][::-1]
    started_deep = depth_m[down].min() > depth_m.min() + 0.1 * np.ptp(depth_m)
    leg = up if started_deep or down.size < 0.01 * up.size else down
    leg = leg[_after_soak(depth_m[leg]) :]
    # As a ship heaves the instrument meets its own wake, so the first visit to a depth counts.
    return leg[np.unique(np.maximum.accumulate(depth_m[leg]), return_index=True)[1]]


def _after_soak(depth_m: Floats) -> int:
    """Return the row at which an instrument last left the surface after waiting there."""
    highest_later_m = np.minimum.accumulate(np.append(depth_m, np.inf)[::-1])[-2::-1]
    last_visits = np.flatnonzero(depth_m < highest_later_m)
    # How far it went down, and for how long, since the visit before.
    sunk_m = np.maximum.reduceat(depth_m, np.append(0, last_visits[:-1] + 1)) - depth_m[last_visits]
    has_waited = np.diff(last_visits, prepend=-1) > _PAUSE_ROWS
    is_shallow = depth_m[last_visits] <= min(3, 0.15 * depth_m[-1] + 0.5)
    has_risen = sunk_m > np.maximum(2, depth_m[last_visits] / 2)
    has_risen &= depth_m[last_visits] <= min(10, 0.25 * depth_m[-1] + 0.5)
    starts = last_visits[(has_waited & is_shallow) | has_risen]
    return int(starts[-1]) if starts.size else int(depth_m.argmin())


def in_air(depth_m: Floats, salt: Floats) -> np.ndarray:
    """Return which rows have next to none of the salinity or conductivity of the water below."""
    deep = salt[(depth_m >= 0.5 * (np.nanmin(depth_m) + np.nanmax(depth_m))) & np.isfinite(salt)]
    typical = np.median(deep) if deep.size else 0.0
    return np.asarray((salt < min(0.05, 0.3 * typical)) & (depth_m < np.nanmin(depth_m) + 2))


def still_wetting(depth_m: Floats, salt: Floats) -> np.ndarray:
    """Return which rows of a descent were taken while the conductivity cell was filling."""
    is_top = depth_m < min(depth_m[0], 1.0) + _WETTING_M
    below = salt[~is_top & np.isfinite(salt)][:5]
    if is_top.sum() < 4 or below.size == 0:  # A cast in bins has had this done to it.
        return np.zeros(depth_m.size, bool)
    return np.asarray(is_top & (salt < 0.95 * np.median(below)))


def spikes(depth_m: Floats, speed_mps: Floats) -> np.ndarray:
    """Return which rows of a descent stand far apart from those on both sides, as bubbles do."""
    if speed_mps.size < MIN_LOGGED_ROWS:
        return np.zeros(speed_mps.size, bool)
    padded = np.pad(speed_mps, 3, "edge")
    if depth_m[1] < _WETTING_M / 2:  # A first row this near the next may be from the air.
        padded[:3] = speed_mps[3:0:-1]
    around = np.lib.stride_tricks.sliding_window_view(padded, 7)
    _, _, low, middle, high, _, _ = np.sort(around).T
    usual_mps = np.median(abs(np.diff(speed_mps)))
    return np.asarray(abs(speed_mps - middle) > 2 + 5 * (high - low) + 6 * usual_mps)
