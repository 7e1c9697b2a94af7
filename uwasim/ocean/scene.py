"""A scene, which is an environment, a link and a frequency; and the grid of a field."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, finite_vector
from uwasim.core.checks import require_between, require_choice, require_positive
from uwasim.ocean.absorption import FREQUENCY_LIMITS_HZ
from uwasim.ocean.environment import MAX_RECEIVERS, RANGE_LIMITS_M, Environment, Link

MODES = ("coherent", "semicoherent", "incoherent")
BEAMS = ("hat", "gaussian")
# A Bellhop file may ask for these. It still gives arrivals and rays, but its field is refused.
UNSUPPORTED_BEAMS = ("cerveny", "simple-gaussian")


@dataclass(frozen=True, slots=True, init=False, eq=False)
class Grid:
    """The ranges and depths at which a transmission-loss field is computed.

    Parameters
    ----------
    range_m
        The range of each column of cells, of shape (range,).
    depth_m
        The depth of each row of cells, of shape (depth,).
    """

    range_m: Floats
    depth_m: Floats

    def __init__(self, *, range_m: ArrayLike, depth_m: ArrayLike) -> None:
        ranges = finite_vector("range_m", range_m, np.float64)
        depths = finite_vector("depth_m", depth_m, np.float64)
        require_between(1, MAX_RECEIVERS, **{"the number of cells": ranges.size * depths.size})
        require_between(0, RANGE_LIMITS_M[1], range_m=abs(ranges).max(), depth_m=abs(depths).max())
        object.__setattr__(self, "range_m", ranges)
        object.__setattr__(self, "depth_m", depths)


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Scene:
    """An environment, a link and a frequency, with the defaults for its fields and ray fans.

    Parameters
    ----------
    environment
        The water and its boundaries.
    link
        The source and the receivers. The source must be in the water.
    frequency_hz
        The frequency at which absorption, boundary loss and fields are computed.
    name
        The title of its figures and of its Bellhop files.
    grid
        Where fields are computed. By default it covers the water out to the furthest receiver.
    mode
        How a field adds paths: "coherent", "semicoherent" or "incoherent". See `trace_field`.
    beams
        The shape of a field's beams: "hat" or "gaussian". A Bellhop file may also give "cerveny" or
        "simple-gaussian", for which `trace_field` must be told other beams.
    launch_deg
        The launch angles of a ray fan. By default they are spread evenly over the source's fan.
    beam_width_deg
        If given, the field is that of one beam this wide, at the one angle in `launch_deg`.
    """

    environment: Environment
    link: Link
    frequency_hz: float
    name: str = ""
    grid: Grid | None = None
    mode: str = "coherent"
    beams: str = "hat"
    launch_deg: ArrayLike | None = None
    beam_width_deg: float | None = None

    def __post_init__(self) -> None:
        require_between(*FREQUENCY_LIMITS_HZ, frequency_hz=self.frequency_hz)
        require_choice(MODES, mode=self.mode)
        if self.beams not in UNSUPPORTED_BEAMS:
            require_choice(BEAMS, beams=self.beams)
        if self.beam_width_deg is not None:
            require_positive(beam_width_deg=self.beam_width_deg)
            if self.launch_deg is None or np.size(self.launch_deg) != 1:
                raise ValueError("beam_width_deg needs one angle in launch_deg")
        self.environment.require_in_water("source", 0.0, self.source_depths_m)

    @property
    def source_depths_m(self) -> Floats:
        """The depth of each source, once and in order."""
        return np.unique(np.asarray(self.link.source_depth_m, np.float64))

    @property
    def span_m(self) -> tuple[float, float]:
        """The least and greatest range of the source and the receivers."""
        ranges_m = np.append(self.link.range_m, [] if self.grid is None else self.grid.range_m)
        return min(float(ranges_m.min()), 0.0), max(float(ranges_m.max()), 0.0)

    def covering_grid(self) -> Grid:
        """Return a grid over all the water between the source and the receivers.

        Returns
        -------
        Grid
            250 depths by 600 ranges, or 20 by 96 in a tank.
        """
        sea, (first_m, last_m) = self.environment, self.span_m
        rows, columns = (20, 96) if sea.tank else (250, 600)  # Each cell of a tank costs more.
        depths_m = np.linspace(sea.highest_m, sea.deepest_m, 2 * rows + 1)[1::2]
        return Grid(range_m=np.linspace(first_m, last_m, columns + 1)[1:], depth_m=depths_m)
