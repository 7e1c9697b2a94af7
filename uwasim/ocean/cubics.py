"""Each way of interpolating a profile, as one cubic for each layer."""

import numpy as np

from uwasim.core.arrays import Floats

INTERPOLATIONS = ("linear", "spline", "pchip", "n2")


def layer_cubics(depth_m: Floats, speed_mps: Floats, interpolation: str) -> Floats:
    """Return coefficients as [layer, power of the depth below the layer's top]."""
    thickness_m = np.diff(depth_m)
    chord = np.diff(speed_mps) / thickness_m
    if interpolation == "n2":  # Off by under 1 mm/s where a layer's speed changes by 50 m/s.
        rate = -0.5 * np.diff(speed_mps**-2) / thickness_m
        top, bottom = rate * speed_mps[:-1] ** 3, rate * speed_mps[1:] ** 3
    else:
        gradient = (_spline if interpolation == "spline" else _monotone)(depth_m, speed_mps, chord)
        top, bottom = gradient[:-1], gradient[1:]
    top_bend, bottom_bend = (top - chord) / thickness_m, (bottom - chord) / thickness_m
    third = (top_bend + bottom_bend) / thickness_m
    return np.stack([speed_mps[:-1], top, -2 * top_bend - bottom_bend, third], axis=-1)


def _spline(depth_m: Floats, speed_mps: Floats, _: Floats) -> Floats:
    from scipy.interpolate import CubicSpline

    return np.asarray(CubicSpline(depth_m, speed_mps)(depth_m, 1))


def _monotone(depth_m: Floats, speed_mps: Floats, chord: Floats) -> Floats:
    """Return a spline's gradients, held to where each layer stays monotone (Hyman, 1983)."""
    from scipy.interpolate import CubicSpline, PchipInterpolator

    first, last = PchipInterpolator(depth_m, speed_mps)(depth_m[[0, -1]], 1)
    gradient = CubicSpline(depth_m, speed_mps, bc_type=((1, first), (1, last)))(depth_m, 1)
    above, below = chord[:-1], chord[1:]
    limit = np.where(above * below > 0, 3 * np.minimum(abs(above), abs(below)), 0)
    gradient[1:-1] = np.sign(above) * np.clip(np.sign(above) * gradient[1:-1], 0, limit)
    return np.asarray(gradient)
