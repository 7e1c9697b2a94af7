"""Transmission loss over a grid of ranges and depths, by any propagation model."""

from dataclasses import replace

import numpy as np

from uwasim.core.attenuation import NEPERS_PER_DB, nepers_per_m
from uwasim.core.checks import require_between, require_choice
from uwasim.ocean.environment import MAX_RECEIVERS
from uwasim.ocean.scene import BEAMS, MODES, Grid, Scene
from uwasim.propagation.field import DEFAULT_TOLERANCE_DB, Field
from uwasim.propagation.model import PropagationModel
from uwasim.propagation.registry import DEFAULT_MODEL, propagation_model


def trace_field(
    scene: Scene,
    *,
    grid: Grid | None = None,
    mode: str | None = None,
    beams: str | None = None,
    tolerance_db: float = DEFAULT_TOLERANCE_DB,
    dynamic_range_db: float = 60.0,
    model: str | PropagationModel = DEFAULT_MODEL,
) -> Field:
    """Work out the transmission loss over a grid. What is not given comes from the scene.

    Parameters
    ----------
    scene
        The environment, the source and the frequency.
    grid
        The ranges and depths. Without one here or in the scene, it covers all the water.
    mode
        "coherent" sums pressure and "incoherent" sums power. "semicoherent" sums power but keeps
        the interference of the source with its image in the surface (Lloyd's mirror).
    beams
        "hat" gives the field of ray theory. "gaussian" blurs it over a few wavelengths, which
        softens caustics and the edges of shadows but is too weak that near a boundary.
    tolerance_db
        The error allowed in each path's share of a cell. Rays are added until it is met.
        It is 0.1 by default.
    dynamic_range_db
        A ray ends when it has lost this much more than a direct path.
    model
        A `PropagationModel`, or the name of one of `PROPAGATION_MODELS`. The default is "rays".

    Returns
    -------
    Field
        The transmission loss and the pressure at each cell.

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
    require_between(1, MAX_RECEIVERS, **{"the number of cells": cells})

    ranges_m, column = np.unique(grid.range_m, return_inverse=True)
    depths_m, row = np.unique(grid.depth_m, return_inverse=True)
    sums = np.zeros((sources_m.size, depths_m.size, ranges_m.size), np.complex64)
    solver = propagation_model(model)
    for plane, source_m in zip(sums, sources_m, strict=True):
        plane[:] = solver.field(
            scene,
            source_depth_m=float(source_m),
            range_m=ranges_m,
            depth_m=depths_m,
            tolerance_db=tolerance_db,
            dynamic_range_db=dynamic_range_db,
        ).T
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
