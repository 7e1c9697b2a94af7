"""The interface of a propagation model."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uwasim.core.arrays import Floats, Gains, finite_vector
from uwasim.core.attenuation import nepers_per_m
from uwasim.core.checks import require_between, require_positive
from uwasim.core.paths import Paths, joined_paths
from uwasim.ocean.absorption import FREQUENCY_LIMITS_HZ
from uwasim.ocean.environment import Environment, Link
from uwasim.ocean.scene import Scene
from uwasim.ocean.scene_batch import SceneBatch
from uwasim.propagation.field import CellArrivals, sum_arrivals

MAX_DYNAMIC_RANGE_DB = 200
MAX_TRACED_RECEIVERS = 1_000_000
_MAX_NEPERS = 700  # The exponential of more is not a float.


class PropagationModel(ABC):
    """A way of working out how sound travels from a source to its receivers.

    A subclass needs only `arrivals`. The other methods are worked out from that, and a model
    overrides those that it can do faster or more exactly. A model raises `ValueError` for an
    environment that it cannot represent. Add yours to `PROPAGATION_MODELS` to use it by name.
    """

    @abstractmethod
    def arrivals(
        self, environment: Environment, link: Link, *, frequency_hz: float, dynamic_range_db: float
    ) -> Paths:
        """Find the multipath arrivals of one link. Call `trace`, which checks the arguments.

        Parameters
        ----------
        environment
            The water and its boundaries.
        link
            The source and its receivers, whose places `link.positions()` gives.
        frequency_hz
            The frequency at which the gains hold.
        dynamic_range_db
            Arrivals further than this below a receiver's strongest may be left out.

        Returns
        -------
        Paths
            The arrivals at all receivers, with absorption in their gains and the link's closing
            speed in their Doppler scales. Tracks, waves and heave also need their lengths, angles
            and bounces.
        """

    def batch_arrivals(
        self, scenes: SceneBatch, *, frequency_hz: float, dynamic_range_db: float
    ) -> Paths:
        """Find the arrivals of many links at once, as a dataset needs them.

        Parameters
        ----------
        scenes
            Columns of environments and links. Iterating gives each `(environment, link)`.
        frequency_hz, dynamic_range_db
            These are as in `arrivals`.

        Returns
        -------
        Paths
            The arrivals, sorted by receiver, with one receiver for each scene.
        """
        return joined_paths(
            [
                self.arrivals(*scene, frequency_hz=frequency_hz, dynamic_range_db=dynamic_range_db)
                for scene in scenes
            ]
        )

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
        """Work out one source's pressure over a grid. Call `trace_field`, which gives a `Field`.

        Parameters
        ----------
        scene
            The environment, the frequency, and the mode in which paths are summed.
        source_depth_m
            The depth of the source.
        range_m, depth_m
            The axes of the grid, each increasing.
        tolerance_db
            The error that an approximate solver may make.
        dynamic_range_db
            This is as in `arrivals`.

        Returns
        -------
        ndarray, shape (range, depth)
            The pressure re 1 at 1 m. It leaves out the absorption over the horizontal range, which
            all paths share and which could underflow.
        """
        sea, frequency_hz = scene.environment, scene.frequency_hz
        loss_per_m = nepers_per_m(sea.absorption, frequency_hz)

        def find(cell_range_m: Floats, cell_depth_m: Floats) -> CellArrivals:
            link = replace(
                scene.link,
                source_depth_m=source_depth_m,
                range_m=cell_range_m,
                receiver_depth_m=cell_depth_m,
                anywhere=True,
            )
            paths = self.arrivals(
                sea, link, frequency_hz=frequency_hz, dynamic_range_db=dynamic_range_db
            )
            shared = np.minimum(loss_per_m * abs(cell_range_m), _MAX_NEPERS)[paths.receiver]
            return paths.receiver, paths.delay_s, paths.gain * np.exp(shared)

        return sum_arrivals(scene, range_m, depth_m, find)

    def transfer_function(
        self,
        environment: Environment,
        link: Link,
        frequency_hz: ArrayLike,
        *,
        dynamic_range_db: float = 60.0,
    ) -> Gains:
        """Work out the link's frequency response, from its arrivals at the middle of the band.

        Parameters
        ----------
        environment, link, dynamic_range_db
            These are as in `arrivals`.
        frequency_hz
            The frequencies of sound, of shape (frequency,).

        Returns
        -------
        ndarray, shape (receiver, frequency)
            The complex pressure re 1 at 1 m, at time zero.

        Examples
        --------
        >>> import uwasim as uw
        >>> scene, rays = uw.load_scene("harbour"), uw.PROPAGATION_MODELS["rays"]()
        >>> rays.transfer_function(scene.environment, scene.link, [24e3, 25e3]).shape
        (1, 2)
        """
        frequencies = finite_vector("frequency_hz", frequency_hz, np.float64)
        middle_hz = float(frequencies.min() + frequencies.max()) / 2
        require_solvable(environment, link, middle_hz, dynamic_range_db)
        paths = self.arrivals(
            environment, link, frequency_hz=middle_hz, dynamic_range_db=dynamic_range_db
        )
        return np.atleast_2d(paths.frequency_response(frequencies))


def require_solvable(
    environment: Environment, link: Link, frequency_hz: float, dynamic_range_db: float
) -> int:
    """Refuse what no model can solve, and return the number of receivers."""
    receivers = np.broadcast(link.source_depth_m, link.range_m, link.receiver_depth_m).size
    require_between(1, MAX_TRACED_RECEIVERS, **{"the number of receivers": receivers})
    require_between(*FREQUENCY_LIMITS_HZ, frequency_hz=frequency_hz)
    require_positive(dynamic_range_db=dynamic_range_db)
    require_between(0, MAX_DYNAMIC_RANGE_DB, dynamic_range_db=dynamic_range_db)
    environment.require_in_water("source", 0.0, link.source_depth_m)
    if not link.anywhere:
        environment.require_in_water("receiver", link.range_m, link.receiver_depth_m)
    return receivers
