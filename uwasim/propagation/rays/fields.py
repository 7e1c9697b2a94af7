"""The field of a ray model: ray tubes in the sea, and images in a tank."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uwasim.core.arrays import Floats, Gains, Singles
from uwasim.core.checks import require_between
from uwasim.core.lanes import WIDTH
from uwasim.core.threads import share
from uwasim.ocean.boundaries import Relief
from uwasim.ocean.scene import Scene
from uwasim.propagation.field import DEFAULT_TOLERANCE_DB, CellArrivals, sum_arrivals
from uwasim.propagation.rays import arrival
from uwasim.propagation.rays import beams as kernels
from uwasim.propagation.rays.beam_accumulation import Canvas
from uwasim.propagation.rays.medium import (
    build_launch,
    build_medium,
    first_angles,
    first_step_deg,
    pattern_rows,
    source_speed_mps,
)
from uwasim.propagation.rays.tracing import find_arrivals, link_settings
from uwasim.propagation.rays.tubes import MAX_STATIONS, fan_blocks, make_work, require_finished

MAX_TANK_CELLS = 50_000
_MAX_CANVAS_CELLS = 200_000_000  # Of all threads together.
_MAX_MIRROR_RAYS = 2_000_000


def ray_field(
    scene: Scene,
    source_m: float,
    ranges_m: Floats,
    depths_m: Floats,
    dynamic_range_db: float,
    tolerance_db: float,
) -> NDArray[np.inexact]:
    """Return what `PropagationModel.field` describes."""
    if scene.environment.tank:
        cells = scene.source_depths_m.size * ranges_m.size * depths_m.size
        require_between(1, MAX_TANK_CELLS, **{"the number of cells": cells})
        return _sum_images(scene, source_m, ranges_m, depths_m, dynamic_range_db)
    parts = [
        _sum_tubes(scene, source_m, some_m, depths_m, dynamic_range_db, tolerance_db)
        for some_m in np.split(ranges_m, range(MAX_STATIONS, ranges_m.size, MAX_STATIONS))
    ]
    return np.asarray(parts[0] if len(parts) == 1 else np.concatenate(parts))


def _sum_tubes(
    scene: Scene,
    source_m: float,
    ranges_m: Floats,
    depths_m: Floats,
    dynamic_range_db: float,
    tolerance_db: float,
) -> Any:
    """Return pressure as [range, depth], without the absorption over the range."""
    sea, source, frequency_hz = scene.environment, scene.link.source, float(scene.frequency_hz)
    medium = build_medium(sea, source, frequency_hz, ranges_m)
    floor = 10 ** (-dynamic_range_db / 20)
    launch = build_launch(
        sea, source, medium, frequency_hz=frequency_hz, depth_m=source_m, floor=floor
    )
    slack = math.sqrt(tolerance_db / DEFAULT_TOLERANCE_DB)
    step_deg = first_step_deg(medium) * min(slack, 2)
    if scene.mode == "semicoherent":
        wavenumber = 2 * math.pi * frequency_hz / source_speed_mps(medium, launch)
        # The mirror of an uneven surface is at its mean level, which is zero.
        mirror_m = 0.0 if isinstance(sea.surface_depth_m, Relief) else sea.surface_depth_m
        radians = max(wavenumber * abs(launch.depth_m - mirror_m), 1e-9)
        launch = launch._replace(mirror_radians=radians)
        step_deg = max(min(step_deg, math.degrees(0.5 / radians)), 180 / _MAX_MIRROR_RAYS)
    is_coherent = scene.mode == "coherent"
    lane_depths_m = np.append(depths_m, np.full(WIDTH, depths_m[-1])).astype(np.float32)
    shape = 2 if is_coherent else 1, ranges_m.size, lane_depths_m.size

    def paint(blocks: Iterator[Floats]) -> Singles:
        sums, is_gaussian = np.zeros(shape, np.float32), scene.beams == "gaussian"
        canvas = Canvas(
            depths_m,
            lane_depths_m,
            sums[0],
            sums[-1],
            frequency_hz,
            is_coherent,
            is_gaussian,
            slack,
        )
        work = make_work(launch.legs * ranges_m.size, kernels.LEVELS)
        for angles in blocks:
            if scene.beam_width_deg:
                width = math.radians(scene.beam_width_deg)
                kernels.paint_beam(medium, launch, work, canvas, angles[0], width)
            else:
                kernels.paint_fan(medium, launch, work, canvas, angles)
                require_finished(work)
        return sums

    if scene.beam_width_deg:
        blocks = [np.radians(np.array(scene.launch_deg, np.float64, ndmin=1))]
    elif source.fan_deg[0] == source.fan_deg[1]:
        raise ValueError(f"a field needs a fan of rays, not one at {source.fan_deg[0]:g} degrees")
    else:
        blocks = fan_blocks(first_angles(source.fan_deg, step_deg, medium.pattern))
    total, *others = share(paint, blocks, _MAX_CANVAS_CELLS // math.prod(shape))
    for other in others:
        total += other
    total = total[..., : depths_m.size]
    return (total[0] + 1j * total[1] if is_coherent else np.sqrt(total[0])) * pattern_rows(source)[
        1
    ]


def _sum_images(
    scene: Scene, source_m: float, ranges_m: Floats, depths_m: Floats, dynamic_range_db: float
) -> Gains:
    """Like `_sum_tubes`, from the paths to each cell of a tank."""
    sea, frequency_hz = scene.environment, scene.frequency_hz
    source = scene.link.source
    settings = link_settings(sea, source, frequency_hz, dynamic_range_db)

    def find(range_m: Floats, depth_m: Floats) -> CellArrivals:
        ends_m = np.full(range_m.size, source_m), range_m, depth_m
        table, cell = find_arrivals(sea, source, ends_m, settings)
        gain = table[:, arrival.GAIN_REAL] + 1j * table[:, arrival.GAIN_IMAG]
        return cell, table[:, arrival.DELAY], gain

    return sum_arrivals(scene, ranges_m, depths_m, find)
