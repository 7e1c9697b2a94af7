"""Beam tracing for fields.

A ray tube is halved until the wave between its edges can be interpolated, and is then added to the
field.
"""

import math

from uwasim.core.arrays import Floats
from uwasim.core.jit import inline, kernel
from uwasim.propagation.rays.beam_accumulation import (
    GAUSSIAN_WINDOW,
    Canvas,
    Edge,
    gaussian_height_m,
    paint_gaussian,
    paint_gaussians,
    paint_hat,
)
from uwasim.propagation.rays.shooting import (
    BOTTOM,
    COS,
    CURVE,
    DEPTH,
    HISTORY,
    LAST_IMAG,
    LAST_REAL,
    LENGTH,
    PREVIOUS,
    SIDE,
    SIN,
    SPEED,
    SPREADING,
    SURFACE,
    SWEEP,
    TIME,
    Launch,
    Medium,
)
from uwasim.propagation.rays.tubes import (
    Work,
    any_near,
    bulge_m,
    echo_of,
    fire,
    first_tube,
    fold_at_boundary,
    fold_is_near,
    is_finest,
    may_hide_rays,
    next_tube,
    passes,
    size_of,
    station_of,
)

LEVELS = 20
# How much may change across a tube at a slack of one: its pressure, as a share of itself and of
# an unreflected ray's; its straightness; and the part of its phase that a parabola misses.
_PRESSURE_CHANGE, _ECHO_CHANGE, _BULGE, _PHASE_RADIANS = 0.2, 1e-3, 0.08, 0.15
_BLIND_RADIANS = 2e-5  # A tube is not halved once its width times its echo is this small.
_WIDE = 1e-4  # A tube's height over its length.
_FEW_BOUNCES = 4  # After more, a wide tube may be chaotic, and halving it would never end.
_OVERLAP_M = 1e-6  # So that receivers on a boundary are inside the tubes that meet there.


@inline
def _edge(ray: Floats) -> Edge:
    return Edge(ray[DEPTH], ray[TIME], ray[SIN] / ray[SPEED], echo_of(ray) * ray[SPREADING])


@inline
def _carried(ray: Floats, depth_m: float, pressure: complex) -> Edge:
    """Return the wave at another depth, judged from one ray."""
    drop_m, down = depth_m - ray[DEPTH], ray[SIN] / ray[SPEED]
    time_s = ray[TIME] + drop_m * (down + 0.5 * drop_m * ray[CURVE])
    return Edge(depth_m, time_s, down + drop_m * ray[CURVE], pressure)


@inline
def _agree(canvas: Canvas, one: complex, other: complex, lag_s: float, spreading: float) -> bool:
    """Return whether two pressures, and two times, are close enough to interpolate between."""
    sizes = size_of(one), size_of(other)
    change = size_of(one - other) if canvas.is_coherent else abs(sizes[0] - sizes[1])
    allowed = _PRESSURE_CHANGE * max(sizes[0], sizes[1]) + _ECHO_CHANGE * spreading
    radians = 2 * math.pi * canvas.frequency_hz * abs(lag_s) if canvas.is_coherent else 0.0
    return change <= canvas.slack * allowed and radians <= canvas.slack * _PHASE_RADIANS


@inline
def _deviation_m(canvas: Canvas, ray: Floats) -> float:
    return gaussian_height_m(canvas, ray[TIME], ray[SPEED], ray[COS]) if canvas.is_gaussian else 0.0


@inline
def _paint_plain(canvas: Canvas, station: int, a: Floats, b: Floats, radians: float) -> bool:
    """Paint a tube whose edges bounced alike, and return whether that could be done."""
    bulge, deviations_m = bulge_m(a, b, radians), (_deviation_m(canvas, a), _deviation_m(canvas, b))
    reach_m = 2 * bulge + GAUSSIAN_WINDOW * max(deviations_m[0], deviations_m[1])
    if not any_near(canvas.depths_m, a[DEPTH], b[DEPTH], reach_m):
        return True
    one, other, height_m = _edge(a), _edge(b), b[DEPTH] - a[DEPTH]
    lag_s = other.time_s - one.time_s - 0.5 * (one.slowness_down + other.slowness_down) * height_m
    if not bulge < canvas.slack * _BULGE * abs(height_m):
        return False
    if not _agree(canvas, one.pressure, other.pressure, lag_s, a[SPREADING]):
        return False
    if not canvas.is_gaussian:
        paint_hat(canvas, station, one, other)
        return True
    if abs(deviations_m[0] - deviations_m[1]) > canvas.slack * 0.2 * deviations_m[0]:
        return False
    if height_m < 0:
        one, other, deviations_m = other, one, (deviations_m[1], deviations_m[0])
    # Beams must be close beside their width, and beside the zone in which they are in phase.
    curve = max(abs(a[CURVE]), abs(b[CURVE])) * canvas.frequency_hz if canvas.is_coherent else 0.0
    step_m = min(canvas.slack, 1.5) * deviations_m[0] / (2 + 3 * curve * deviations_m[0] ** 2)
    paint_gaussians(canvas, station, one, other, deviations_m, step_m)
    return True


@inline
def _paint_folded(
    canvas: Canvas, station: int, a: Floats, b: Floats, edge_m: float, share: float
) -> bool:
    """Paint a tube from each ray to the boundary between them, and return whether that worked."""
    before, after, share = (a, b, share) if a[HISTORY] == b[PREVIOUS] else (b, a, 1 - share)
    echo = complex(after[LAST_REAL], after[LAST_IMAG])
    one, other = _edge(before), _edge(after)
    edge_m += after[SIDE] * _OVERLAP_M
    going, coming = _carried(before, edge_m, one.pressure), _carried(after, edge_m, other.pressure)
    lag_s = coming.time_s - going.time_s
    if not _agree(canvas, one.pressure * echo, other.pressure, 2 * lag_s, before[SPREADING]):
        return False
    incident, reflected, power = one.pressure, other.pressure, size_of(echo) ** 2
    if power > 0.01 and canvas.is_coherent:  # The two must cancel exactly on a free surface.
        incident += share * (other.pressure * echo.conjugate() * (1 / power) - incident)
        reflected = incident * echo
    time_s = going.time_s + share * lag_s
    paint_hat(canvas, station, one, Edge(edge_m, time_s, going.slowness_down, incident))
    paint_hat(canvas, station, other, Edge(edge_m, time_s, coming.slowness_down, reflected))
    return True


@inline
def _paint_beside(canvas: Canvas, station: int, ray: Floats, radians: float, taper: float) -> None:
    """Paint the rays within some angle of one, knowing nothing of them but that one."""
    own, height_m = _edge(ray), ray[SWEEP] * radians
    if canvas.is_gaussian:
        deviation_m = max(_deviation_m(canvas, ray), 2 * abs(height_m))
        paint_gaussian(canvas, station, own, abs(height_m), deviation_m)
    else:
        far = _carried(ray, own.depth_m + height_m, own.pressure * taper)
        paint_hat(canvas, station, own, far)


@inline
def _is_fine(canvas: Canvas, ray: Floats, radians: float) -> bool:
    if abs(ray[SWEEP]) * radians < 0.1 * canvas.slack * _deviation_m(canvas, ray):
        return radians < 2e-3 * canvas.slack
    weight = max(size_of(echo_of(ray)), 0.05)
    # Rays that barely leave a layer light a wide shadow from a sliver of the fan.
    is_wide = abs(ray[SWEEP]) * radians > _WIDE * ray[LENGTH]
    if is_wide and ray[SURFACE] + ray[BOTTOM] <= _FEW_BOUNCES:
        weight *= 100
    return weight * radians < _BLIND_RADIANS * canvas.slack**2 * (0.25 if canvas.is_gaussian else 1)


@kernel
def paint_beam(
    medium: Medium, launch: Launch, work: Work, canvas: Canvas, angle: float, radians: float
) -> None:
    """Add one beam of a fan whose beams are some angle apart."""
    fire(medium, launch, work, 0, angle, work.keys[0])
    for key in range(work.keys.shape[1]):
        if passes(work, 0, key):
            for side in -radians, radians:
                half = 0.5 * side if canvas.is_gaussian else side
                _paint_beside(canvas, station_of(medium, key), work.records[0, key], half, 0.0)


@kernel
def paint_fan(medium: Medium, launch: Launch, work: Work, canvas: Canvas, angles: Floats) -> None:
    """Add the field of the rays between some angles."""
    tube = first_tube(medium, launch, work, angles)
    while tube.keys >= 0:
        unsettled, radians = 0, tube.radians
        for position in range(tube.keys):
            key = work.keys[tube.level, position]
            has_a, has_b = passes(work, tube.left, key), passes(work, tube.right, key)
            a, b = work.records[tube.left, key], work.records[tube.right, key]
            station, done = station_of(medium, key), False
            if not (has_a or has_b):
                done = not may_hide_rays(work, tube)
            elif has_a and has_b and a[HISTORY] == b[HISTORY]:
                done = _paint_plain(canvas, station, a, b, radians)
            elif has_a and has_b:
                edge_m, share, misfit = fold_at_boundary(medium.stations[station], a, b, radians)
                if misfit < canvas.slack * _BULGE:
                    reach_m = GAUSSIAN_WINDOW * _deviation_m(canvas, a) + _OVERLAP_M
                    done = not fold_is_near(canvas.depths_m, a, b, edge_m, misfit, reach_m)
                    if not (done or canvas.is_gaussian):
                        done = _paint_folded(canvas, station, a, b, edge_m, share)
            if done:
                continue
            is_fine = (has_a or has_b) and (not has_a or _is_fine(canvas, a, radians))
            if is_finest(work, tube) or (is_fine and (not has_b or _is_fine(canvas, b, radians))):
                if has_a:
                    _paint_beside(canvas, station, a, 0.5 * radians, 1.0)
                if has_b:
                    _paint_beside(canvas, station, b, -0.5 * radians, 1.0)
            else:
                work.keys[tube.level + 1, unsettled] = key
                unsettled += 1
        tube = next_tube(medium, launch, work, angles, tube, unsettled)
