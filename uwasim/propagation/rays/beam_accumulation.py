"""Adds the pressure or the power of a ray tube to a column of a field."""

import math
from typing import NamedTuple

from uwasim.core.arrays import Floats, Singles
from uwasim.core.jit import inline, subroutine
from uwasim.core.lane_trigonometry import phasor
from uwasim.core.lanes import WIDTH, Lanes, greatest, least, load, ramp, store
from uwasim.propagation.rays.tubes import first_from

GAUSSIAN_WINDOW = 4.0  # In standard deviations.


class Canvas(NamedTuple):
    depths_m: Floats  # Sorted.
    lane_depths_m: Singles  # The same, and a block more.
    real: Singles  # [station, depth], each row a block longer. Power, if not coherent.
    imag: Singles
    frequency_hz: float
    is_coherent: bool
    is_gaussian: bool
    slack: float  # Scales every test of whether a tube is fine enough.


class Edge(NamedTuple):
    """The wave at one depth."""

    depth_m: float
    time_s: float
    slowness_down: float
    pressure: complex


@inline
def _power(pressure: complex) -> float:
    return pressure.real * pressure.real + pressure.imag * pressure.imag


@inline
def _add(canvas: Canvas, start: int, real: Lanes, imag: Lanes, cycles: Lanes) -> None:
    cos, sin = phasor(cycles)
    store(canvas.real, start, load(canvas.real, start) + real * cos + imag * sin)
    store(canvas.imag, start, load(canvas.imag, start) + imag * cos - real * sin)


@inline
def _mask(count: int) -> Lanes:
    return least(greatest(float(count) - ramp(), 0.0), 1.0)


@inline
def _time_cubic(a: Edge, b: Edge) -> tuple[float, float, float]:
    """Return the delay after the first edge as a cubic in the share of the way to the second."""
    height_m, lag_s = b.depth_m - a.depth_m, b.time_s - a.time_s
    first_s, last_s = a.slowness_down * height_m, b.slowness_down * height_m
    return first_s, 3 * lag_s - 2 * first_s - last_s, first_s + last_s - 2 * lag_s


@subroutine
def paint_hat(canvas: Canvas, station: int, a: Edge, b: Edge) -> None:
    """Add the wave between two edges: pressure is linear between them, and time is cubic."""
    first = first_from(canvas.depths_m, min(a.depth_m, b.depth_m))
    stop = first_from(canvas.depths_m, max(a.depth_m, b.depth_m))
    if first >= stop:
        return
    f, (linear, square, cube) = canvas.frequency_hz, _time_cubic(a, b)
    cycles = f * a.time_s - math.floor(f * a.time_s)
    change, per_m = b.pressure - a.pressure, 1 / (b.depth_m - a.depth_m)
    for index in range(first, stop, WIDTH):
        start, mask = station * canvas.real.shape[1] + index, _mask(stop - index)
        u = least(greatest((load(canvas.lane_depths_m, index) - a.depth_m) * per_m, 0.0), 1.0)
        if canvas.is_coherent:
            real, imag = a.pressure.real + u * change.real, a.pressure.imag + u * change.imag
            lag = cycles + u * (f * linear + u * (f * square + u * (f * cube)))
            _add(canvas, start, real * mask, imag * mask, lag)
        else:
            power = _power(a.pressure) + u * (_power(b.pressure) - _power(a.pressure))
            store(canvas.real, start, load(canvas.real, start) + power * mask)


@inline
def gaussian_height_m(canvas: Canvas, time_s: float, speed_mps: float, cos: float) -> float:
    """Return a beam's standard deviation in depth (Weinberg and Keenan, 1996).

    Across the ray it is pi wavelengths, but less near the source.
    """
    f = canvas.frequency_hz
    return min(0.2 * f * time_s, math.pi * speed_mps / f) / abs(cos)


@subroutine
def paint_gaussian(
    canvas: Canvas, station: int, ray: Edge, tube_m: float, deviation_m: float
) -> None:
    """Add a plane wave whose sum over depth is that of a tube of some height."""
    first = first_from(canvas.depths_m, ray.depth_m - GAUSSIAN_WINDOW * deviation_m)
    stop = first_from(canvas.depths_m, ray.depth_m + GAUSSIAN_WINDOW * deviation_m)
    f, per_m = canvas.frequency_hz, 1 / deviation_m
    scale = tube_m * per_m / math.sqrt(2 * math.pi)
    cycles = f * ray.time_s - math.floor(f * ray.time_s)
    for index in range(first, stop, WIDTH):
        start = station * canvas.real.shape[1] + index
        below_m = load(canvas.lane_depths_m, index) - ray.depth_m
        x = least(below_m * below_m * (per_m * per_m / 32), 1.0)
        bell = 1 - x * (1 - x * (1 / 2 - x * (1 / 6 - x * (1 / 24))))  # exp(-x), then to the 16th.
        for _ in range(4):
            bell = bell * bell
        bell = bell * _mask(stop - index) * scale
        if canvas.is_coherent:
            lag = cycles + below_m * (f * ray.slowness_down)
            _add(canvas, start, bell * ray.pressure.real, bell * ray.pressure.imag, lag)
        else:
            store(canvas.real, start, load(canvas.real, start) + bell * _power(ray.pressure))


@inline
def paint_gaussians(
    canvas: Canvas, station: int, a: Edge, b: Edge, deviations_m: tuple[float, float], step_m: float
) -> None:
    """Fill the tube from a shallower edge to a deeper with beams at most a step apart."""
    height_m, (linear, square, cube) = b.depth_m - a.depth_m, _time_cubic(a, b)
    beams = math.ceil(height_m / step_m)
    step_m, reach_m = height_m / beams, GAUSSIAN_WINDOW * max(deviations_m[0], deviations_m[1])
    beam = 0
    while beam < beams:
        u = (beam + 0.5) / beams
        depth_m = a.depth_m + u * height_m
        nearest = first_from(canvas.depths_m, depth_m - reach_m)
        if nearest == canvas.depths_m.size:
            return
        clear_m = canvas.depths_m[nearest] - depth_m - reach_m
        if clear_m < 0:
            ray = Edge(
                depth_m,
                a.time_s + u * (linear + u * (square + u * cube)),
                a.slowness_down + u * (b.slowness_down - a.slowness_down),
                a.pressure + u * (b.pressure - a.pressure),
            )
            if not canvas.is_coherent:
                power = _power(a.pressure) + u * (_power(b.pressure) - _power(a.pressure))
                ray = Edge(depth_m, 0.0, 0.0, complex(math.sqrt(power)))
            deviation_m = deviations_m[0] + u * (deviations_m[1] - deviations_m[0])
            paint_gaussian(canvas, station, ray, step_m, deviation_m)
        beam += 1 + int(min(max(clear_m, 0.0), height_m) / step_m)
