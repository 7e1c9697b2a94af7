"""The ray model."""

import numpy as np
from numpy.typing import NDArray

from uwasim.core.arrays import Floats
from uwasim.core.paths import Paths
from uwasim.ocean.environment import RANGE_LIMITS_M, Environment, Link
from uwasim.ocean.scene import Scene
from uwasim.ocean.scene_batch import SceneBatch
from uwasim.propagation.model import PropagationModel
from uwasim.propagation.rays.batches import find_batch
from uwasim.propagation.rays.tracing import (
    as_paths,
    find_arrivals,
    link_settings,
    some_ends,
    trace_settings,
)


class RayModel(PropagationModel):
    """Eigenrays: in closed form if range-independent, by images in a tank, or else by shooting."""

    def arrivals(
        self, environment: Environment, link: Link, *, frequency_hz: float, dynamic_range_db: float
    ) -> Paths:
        sea, ends_m = environment, link.positions()
        settings = link_settings(sea, link.source, frequency_hz, dynamic_range_db)
        if link.anywhere:
            wet = np.flatnonzero(sea.holds(*ends_m[1:]) & (abs(ends_m[1]) >= RANGE_LIMITS_M[0]))
            table, index = find_arrivals(sea, link.source, some_ends(ends_m, wet), settings)
            found = table, wet[index]
        else:
            found = find_arrivals(sea, link.source, ends_m, settings)
        return as_paths(found, ends_m[0].size, settings, sea, link, in_tank=sea.tank is not None)

    def batch_arrivals(
        self, scenes: SceneBatch, *, frequency_hz: float, dynamic_range_db: float
    ) -> Paths:
        settings = trace_settings(scenes, frequency_hz, dynamic_range_db)
        found, count = find_batch(scenes, settings)
        return as_paths(found, count, settings, scenes, scenes, in_tank=scenes.tanks is not None)

    def field(
        self,
        scene: Scene,
        *,
        source_depth_m: float,
        range_m: Floats,
        depth_m: Floats,
        tolerance_db: float,
        dynamic_range_db: float,
    ) -> NDArray[np.inexact]:
        from uwasim.propagation.rays.fields import ray_field

        return ray_field(scene, source_depth_m, range_m, depth_m, dynamic_range_db, tolerance_db)
