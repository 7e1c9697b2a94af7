"""Finds the casts in an instrument's log, and the downcast and upcast of each."""

import numpy as np

from uwasim.core.arrays import Floats, Integers

MIN_LOGGED_ROWS = 50  # A shorter table was probably typed.
_PAUSE_ROWS = 15
_WETTING_M = 0.5
_STRAY_ROWS = 5


def looks_logged(depth_m: Floats) -> bool:
    """Return whether rows follow an instrument down and up, instead of being in any order."""
    steps_m = np.diff(depth_m)
    if depth_m.size >= MIN_LOGGED_ROWS:
        return bool(np.median(abs(steps_m)) < 0.1 * np.ptp(depth_m))
    turn = int(depth_m.argmax())
    is_down_and_up = (steps_m[:turn] > 0).all() and (steps_m[turn:] <= 0).all()
    return bool(is_down_and_up and 2 <= turn <= depth_m.size - 4)


def _jumps(depth_m: Floats) -> Integers:
    """Return the rows that an instrument could not have reached from the row before."""
    steps_m = abs(np.diff(depth_m))
    around = np.lib.stride_tricks.sliding_window_view(np.pad(steps_m, 7, "reflect"), 15)
    least_m = 2 + 0.02 * np.ptp(np.percentile(depth_m, [5, 95]))
    rows = np.flatnonzero(steps_m > least_m)
    return rows[steps_m[rows] > least_m + 5 * np.median(around[rows], axis=1)] + 1


def strays(depth_m: Floats) -> np.ndarray:
    """Return which rows lie off the instrument's track: glitches, and summaries around a log."""
    stray = np.zeros(depth_m.size, bool)
    if depth_m.size < 3 * _STRAY_ROWS:
        return stray
    jumps = _jumps(depth_m)
    edges = np.concatenate([[0], jumps, [depth_m.size]])
    is_short = np.diff(edges) <= max(_STRAY_ROWS, depth_m.size // 100)
    runs = np.flatnonzero(np.diff(is_short, prepend=False, append=False)).reshape(-1, 2)
    for first, stop in edges[runs].tolist():
        # A gap in a log is a jump too, but it goes the way that the instrument was going.
        before, after = max(first - _STRAY_ROWS, 0), min(stop + _STRAY_ROWS, depth_m.size)
        own = jumps[(jumps >= first) & (jumps <= stop)]
        moves_m = [*(depth_m[own] - depth_m[own - 1])]
        moves_m += [depth_m[first - 1] - depth_m[before]] * (stop == depth_m.size)
        moves_m += [depth_m[after - 1] - depth_m[min(stop, after - 1)]] * (first == 0)
        stray[first:stop] = min(moves_m) <= 0 <= max(moves_m)
    return stray


def overshoot(depth_m: Floats) -> int:
    """Count the last rows of a descent that lie further below it than it is deep."""
    if depth_m.size < MIN_LOGGED_ROWS:
        return 0
    last_m = depth_m[-_STRAY_ROWS - 1 :]
    beyond = np.flatnonzero(np.diff(last_m) > np.maximum(last_m[:-1] / 2, 2))
    return _STRAY_ROWS - int(beyond[0]) if beyond.size else 0


def cast_starts(depth_m: Floats) -> Integers:
    """Return the rows at which a table leaps up from one descent and begins another."""
    steps_m = np.diff(depth_m)
    starts = np.flatnonzero(-steps_m > 0.3 * np.maximum.accumulate(depth_m[:-1]) + 2) + 1
    if depth_m.size >= MIN_LOGGED_ROWS:
        starts = np.intersect1d(starts, _jumps(depth_m))
    parts = np.split(depth_m, starts)
    is_descent = [
        part.size >= 3
        and bool(part.max() - part[0] > 0.1 * np.ptp(depth_m))
        and (depth_m.size >= MIN_LOGGED_ROWS or bool((np.diff(part) > 0).all()))
        for part in parts
    ]
    return np.compress(np.logical_and(is_descent[1:], is_descent[:-1]), starts)


def passages(depth_m: Floats) -> tuple[Integers, Integers]:
    """Return the descent after any soak, and the ascent, each as rows of increasing depth.

    Without a descent, the ascent stands in for it.
    """
    rows = np.arange(depth_m.size)
    deepest = int(depth_m.argmax())
    down, up = rows[: deepest + 1], rows[deepest:][::-1]
    started_deep = depth_m[down].min() > depth_m.min() + 0.1 * np.ptp(depth_m)
    if started_deep or down.size < 0.01 * up.size:
        down, up = up, rows[:0]
    else:  # Whatever follows its return to the surface is no part of the ascent.
        up = rows[deepest : deepest + int(depth_m[deepest:].argmin()) + 1][::-1]
    return _first_visits(depth_m, down[_after_soak(depth_m[down]) :]), _first_visits(depth_m, up)


def _first_visits(depth_m: Floats, leg: Integers) -> Integers:
    """As a ship heaves the instrument meets its own wake, so the first visit to a depth counts."""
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
    if depth_m[1] < _WETTING_M / 2 or (depth_m[0] < 0.05 and depth_m[1] < 1):  # Partly in air.
        padded[:3] = speed_mps[3:0:-1]
    around = np.lib.stride_tricks.sliding_window_view(padded, 7)
    _, _, low, middle, high, _, _ = np.sort(around).T
    usual_mps = np.median(abs(np.diff(speed_mps)))
    return np.asarray(abs(speed_mps - middle) > 2 + 5 * (high - low) + 6 * usual_mps)
