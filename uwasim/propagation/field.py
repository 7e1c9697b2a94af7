"""Transmission loss over a grid of ranges and depths."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from uwasim.core.arrays import Floats, Singles
from uwasim.core.attenuation import NEPERS_PER_DB, nepers_per_m
from uwasim.core.checks import require_between, require_choice
from uwasim.core.lanes import WIDTH
from uwasim.core.threads import share
from uwasim.ocean.boundaries import Relief
from uwasim.ocean.environment import MAX_RECEIVERS
from uwasim.ocean.scene import BEAMS, MODES, Grid, Scene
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
from uwasim.propagation.rays.tracing import find_arrivals, trace_settings
from uwasim.propagation.rays.tubes import MAX_STATIONS, fan_blocks, make_work, require_finished

if TYPE_CHECKING:
    import xarray

DEFAULT_TOLERANCE_DB = 0.1
MAX_TANK_CELLS = 50_000
_MAX_CANVAS_CELLS = 200_000_000  # Of all threads together.
_MAX_MIRROR_RAYS = 2_000_000
_TANK_BLOCK = 64


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Field:
    """Sound over a grid, as [depth, range], or as [source, depth, range] for several sources.

    Attributes
    ----------
    tl_db
        Transmission loss re 1 m. NaN outside the water and where no ray arrives.
    pressure
        Complex pressure re 1 at 1 m, the sum of gain exp(-2j pi f delay). Only its size is known
        unless the mode is coherent.
    """

    scene: Scene
    range_m: Floats
    depth_m: Floats
    pressure: NDArray[np.complex64]
    tl_db: Singles

    def to_xarray(self) -> "xarray.Dataset":
        """Return the field with its coordinates and units."""
        import xarray

        axes = {"source_depth_m": self.scene.source_depths_m} if self.tl_db.ndim == 3 else {}
        axes |= {"depth_m": self.depth_m, "range_m": self.range_m}
        return xarray.Dataset(
            {
                "tl_db": (list(axes), self.tl_db, {"units": "dB"}),
                "pressure": (list(axes), self.pressure, {"units": "1"}),
            },
            coords={name: (name, values, {"units": "m"}) for name, values in axes.items()},
            attrs={name: getattr(self.scene, name) for name in ("frequency_hz", "mode", "beams")},
        )


def trace_field(
    scene: Scene,
    *,
    grid: Grid | None = None,
    mode: str | None = None,
    beams: str | None = None,
    tolerance_db: float = DEFAULT_TOLERANCE_DB,
    dynamic_range_db: float = 60.0,
) -> Field:
    """Return the transmission loss over a grid. What is not given comes from the scene.

    Parameters
    ----------
    mode
        "coherent" sums pressure and "incoherent" sums power. "semicoherent" sums power but keeps
        the interference of the source with its image in the surface.
    beams
        "hat" gives the field of ray theory. "gaussian" blurs it over a few wavelengths, which
        softens caustics and the edges of shadows but is too weak that near a boundary.
    tolerance_db
        The error allowed in each path's share of a cell. Rays are added until it is met.
    dynamic_range_db
        A ray ends when it has lost this much more than a direct path.

    Examples
    --------
    >>> import uwasim as uw
    >>> grid = Grid(range_m=[60], depth_m=[6.2])
    >>> field = trace_field(uw.load_scene("harbour"), grid=grid, mode="incoherent")
    >>> round(float(field.tl_db[0, 0]))
    30
    """
    grid = grid or scene.grid or scene.covering_grid()
    scene = replace(scene, grid=grid, mode=mode or scene.mode, beams=beams or scene.beams)
    require_choice(MODES, mode=scene.mode)
    if scene.beams not in BEAMS:
        raise ValueError(
            f"{scene.beams} beams are not supported; choose {' or '.join(BEAMS)} beams"
        )
    require_between(1e-3, 3, tolerance_db=tolerance_db)
    require_between(1, 200, dynamic_range_db=dynamic_range_db)
    sources_m, sea = scene.source_depths_m, scene.environment
    cells = sources_m.size * grid.range_m.size * grid.depth_m.size
    require_between(
        1, MAX_TANK_CELLS if sea.tank else MAX_RECEIVERS, **{"the number of cells": cells}
    )

    ranges_m, column = np.unique(grid.range_m, return_inverse=True)
    depths_m, row = np.unique(grid.depth_m, return_inverse=True)
    sums = np.zeros((sources_m.size, depths_m.size, ranges_m.size), np.complex64)
    for plane, source_m in zip(sums, sources_m, strict=True):
        for start in range(0, ranges_m.size, MAX_STATIONS):
            part = slice(start, start + MAX_STATIONS)
            job = scene, float(source_m), ranges_m[part], depths_m, dynamic_range_db
            plane[:, part] = (_sum_images(*job) if sea.tank else _sum_tubes(*job, tolerance_db)).T
    # A point source's rays have no spreading that is defined on its own axis.
    sums *= sea.holds(ranges_m, depths_m[:, None]) & ((ranges_m != 0) | scene.link.source.line)
    if not (np.array_equal(ranges_m, grid.range_m) and np.array_equal(depths_m, grid.depth_m)):
        sums = sums[:, row[:, None], column]
    sums = sums[0] if sources_m.size == 1 else sums

    # What all paths share is applied last, and in decibels, as it may underflow.
    shared = nepers_per_m(sea.absorption, scene.frequency_hz) * abs(grid.range_m)
    size = np.abs(sums)
    size[size == 0] = np.nan
    tl_db = (shared / NEPERS_PER_DB).astype(np.float32) - 20 * np.log10(size)
    sums *= np.exp(-shared).astype(np.float32)
    return Field(
        scene=scene, range_m=grid.range_m, depth_m=grid.depth_m, pressure=sums, tl_db=tl_db
    )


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
) -> Any:
    """Like `_sum_tubes`, from the paths to each cell of a tank."""
    if scene.mode == "semicoherent" or scene.beams != "hat":
        raise ValueError("the field in a tank is coherent or incoherent, with hat beams")
    sea, frequency_hz = scene.environment, scene.frequency_hz
    range_m, depth_m = (mesh.ravel() for mesh in np.meshgrid(ranges_m, depths_m, indexing="ij"))
    wet = np.flatnonzero(sea.holds(range_m, depth_m) & (range_m != 0))
    pressure = np.zeros(range_m.size, np.complex128)
    source = scene.link.source
    settings = trace_settings(sea, frequency_hz, dynamic_range_db, 90.0, source.fan_deg)
    for start in range(0, wet.size, _TANK_BLOCK):
        cells = wet[start : start + _TANK_BLOCK]
        ends_m = np.full(cells.size, source_m), range_m[cells], depth_m[cells]
        table, cell = find_arrivals(sea, source, ends_m, settings)
        gain = table[:, arrival.GAIN_REAL] + 1j * table[:, arrival.GAIN_IMAG]
        if scene.mode == "coherent":
            cycles = frequency_hz * table[:, arrival.DELAY]
            radians = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)
            np.add.at(pressure, cells[cell], gain * (np.cos(radians) - 1j * np.sin(radians)))
        else:
            pressure[cells] = np.sqrt(np.bincount(cell, abs(gain) ** 2, cells.size))
    return pressure.reshape(ranges_m.size, depths_m.size)
