"""The acoustic field over a grid of ranges and depths."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from uwasim.core.arrays import Floats, Gains, Integers, Singles
from uwasim.core.phase import phasors
from uwasim.ocean.scene import Scene

if TYPE_CHECKING:
    import xarray

DEFAULT_TOLERANCE_DB = 0.1
_CELLS_AT_ONCE = 64

CellArrivals = tuple[Integers, Floats, Gains]  # The cell, delay and gain of each.


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Field:
    """The acoustic field over a grid, as `trace_field` returns it.

    Its arrays have the shape (depth, range), or (source, depth, range) for several sources.

    Attributes
    ----------
    scene
        The scene, with the grid, mode and beams that were used.
    range_m
        The ranges of the grid.
    depth_m
        The depths of the grid.
    pressure
        The complex pressure re 1 at 1 m, which is the sum of gain exp(-2j pi f delay). Only its
        size is known unless the mode is coherent.
    tl_db
        The transmission loss re 1 m. It is NaN outside the water and where no sound arrives.
    """

    scene: Scene
    range_m: Floats
    depth_m: Floats
    pressure: NDArray[np.complex64]
    tl_db: Singles

    def to_xarray(self) -> "xarray.Dataset":
        """Label the field's arrays.

        Returns
        -------
        xarray.Dataset
            `tl_db` and `pressure`, with their coordinates and units.
        """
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


def sum_arrivals(
    scene: Scene, ranges_m: Floats, depths_m: Floats, find: Callable[[Floats, Floats], CellArrivals]
) -> Gains:
    """Return pressure as (range, depth), from the arrivals that `find` gives at some cells."""
    if scene.mode == "semicoherent" or scene.beams != "hat":
        raise ValueError(
            "a field that is summed from arrivals, as in a tank, is coherent or incoherent, "
            "with hat beams"
        )
    range_m, depth_m = (mesh.ravel() for mesh in np.meshgrid(ranges_m, depths_m, indexing="ij"))
    wet = np.flatnonzero(scene.environment.holds(range_m, depth_m) & (range_m != 0))
    pressure = np.zeros(range_m.size, np.complex128)
    for start in range(0, wet.size, _CELLS_AT_ONCE):
        cells = wet[start : start + _CELLS_AT_ONCE]
        cell, delay_s, gain = find(range_m[cells], depth_m[cells])
        if scene.mode == "coherent":
            np.add.at(pressure, cells[cell], gain * phasors(-scene.frequency_hz * delay_s))
        else:
            pressure[cells] = np.sqrt(np.bincount(cell, abs(gain) ** 2, cells.size))
    return pressure.reshape(ranges_m.size, depths_m.size)
