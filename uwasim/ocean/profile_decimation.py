"""Reduces a measured sound-speed profile to few points, since each kink focuses rays."""

import numpy as np

from uwasim.core.arrays import Floats

_MIN_NOISY_POINTS = 500
_DEVIATIONS = 4.5  # Noise alone passes this once in 150,000 points.
_NOISE_WINDOW = 101
_MEDIAN_DEVIATIONS = 0.6745
_MAX_ROUNDS = 40


def thin(depth_m: Floats, speed_mps: Floats, tolerance_mps: float) -> tuple[Floats, Floats]:
    """Return few of the points, between which lines stay within a tolerance of them all.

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
    return depth_m[sorted(keep)], speed_mps[sorted(keep)]


def _scatter_mps(depth_m: Floats, speed_mps: Floats) -> Floats:
    """Estimate the noise at each inner point from the line through its neighbours."""
    share = (depth_m[1:-1] - depth_m[:-2]) / (depth_m[2:] - depth_m[:-2])
    off_mps = speed_mps[1:-1] - speed_mps[:-2] - share * (speed_mps[2:] - speed_mps[:-2])
    return np.asarray(abs(off_mps) / np.sqrt(1 + share**2 + (1 - share) ** 2) / _MEDIAN_DEVIATIONS)


def noise_mps(depth_m: Floats, speed_mps: Floats) -> float:
    """Return the standard deviation of a dense cast's noise; zero if it is too sparse to tell."""
    if depth_m.size < _MIN_NOISY_POINTS:
        return 0.0
    return float(np.median(_scatter_mps(depth_m, speed_mps)))


def fit(depth_m: Floats, speed_mps: Floats, tolerance_mps: float) -> tuple[Floats, Floats]:
    """Return the corners of lines fitted to noisy points by least squares.

    Corners are added until the mean error over every run of points is within the tolerance, or
    within what noise explains.
    """
    from scipy.ndimage import median_filter, uniform_filter1d

    local_mps = median_filter(_scatter_mps(depth_m, speed_mps), _NOISE_WINDOW)
    sigma_mps = np.pad(local_mps, 1, "edge").clip(noise_mps(depth_m, speed_mps))
    corners = np.array([0, depth_m.size - 1])
    for _ in range(_MAX_ROUNDS):
        depths_m, speeds_mps = (
            depth_m[corners],
            _least_squares(depth_m, speed_mps, depth_m[corners]),
        )
        error_mps = speed_mps - np.interp(depth_m, depths_m, speeds_mps)
        excess = np.zeros(depth_m.size)
        for run in 1, 3, 9, 27, 81, 243, 729:
            allowed_mps = np.maximum(_DEVIATIONS * sigma_mps / np.sqrt(run), tolerance_mps)
            mean_mps = uniform_filter1d(error_mps, run, mode="constant")
            excess = np.maximum(excess, abs(mean_mps) / allowed_mps)
        worst = np.maximum.reduceat(excess, corners[:-1]) * (np.diff(corners) >= 4)
        if worst.max() <= 1:
            break
        # A bad fit spoils its neighbours, which may be right once it is mended.
        beside = np.pad(worst, 1)
        spans = np.flatnonzero((worst > 1) & (worst >= np.maximum(beside[:-2], beside[2:])))
        bends = [corners[k] + _bend(error_mps[corners[k] : corners[k + 1] + 1]) for k in spans]
        corners = np.union1d(corners, bends)
    return depths_m, speeds_mps


def _bend(error_mps: Floats) -> int:
    """Return where one more corner would help most."""
    share = np.linspace(0, 1, error_mps.size)
    twice_summed = (
        (error_mps - np.polyval(np.polyfit(share, error_mps, 1), share)).cumsum().cumsum()
    )
    gain = abs(twice_summed[1:-3]) / (share * (1 - share))[2:-2] ** 1.5
    return 2 + int(gain.argmax())


def _least_squares(depth_m: Floats, speed_mps: Floats, corners_m: Floats) -> Floats:
    from scipy.interpolate import make_lsq_spline

    knots_m = np.pad(corners_m, 1, "edge")
    return np.asarray(make_lsq_spline(depth_m, speed_mps, knots_m, 1, method="norm-eq")(corners_m))
