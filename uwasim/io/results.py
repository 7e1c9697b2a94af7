"""Arrivals, rays and fields as tables and as files of arrays."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from uwasim.core.paths import Paths
from uwasim.io.array_files import HDF5, MATLAB, write_arrays
from uwasim.io.outputs import PICTURES, new_files, require_free
from uwasim.ocean.scene import Scene

if TYPE_CHECKING:
    from uwasim.propagation.field import Field
    from uwasim.propagation.rays.fans import Rays

_OWN_SUFFIX = {"arrivals": ".arr", "rays": ".ray", "field": ".shd"}

Columns = dict[str, Any]


def require_output(path: Path, result: str, *, overwrite: bool) -> None:
    """Refuse, before any work is done, a file that a kind of result cannot be saved to."""
    suffixes = (*PICTURES, ".npz", MATLAB, *HDF5, ".csv", _OWN_SUFFIX[result], ".env")
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{path} must end in one of {', '.join(suffixes)}")
    require_free(path, overwrite=overwrite)


def arrival_columns(scene: Scene, paths: Paths) -> Columns:
    """Return arrivals as a table. It says where the ends are if a receiver's depth does not."""
    columns: Columns = {
        "receiver": paths.receiver,
        "delay_s": paths.delay_s,
        "amplitude": abs(paths.gain),
        "phase_deg": np.angle(paths.gain, deg=True),
    }
    for name in "launch_deg", "arrival_deg", "surface_bounces", "bottom_bounces", "wall_bounces":
        if getattr(paths, name) is not None:
            columns[name] = getattr(paths, name)
    ends_m = scene.link.positions()
    if np.ptp(ends_m[0]) or np.ptp(ends_m[1]):
        for name, values in zip(
            ("source_depth_m", "range_m", "receiver_depth_m"), ends_m, strict=True
        ):
            columns[name] = values[paths.receiver]
    return columns


def ray_columns(rays: "Rays") -> Columns:
    """Return a table with a row for each point of each ray."""
    ray = np.repeat(np.arange(len(rays)), [track.size for track in rays.range_m]).astype(int)
    return {
        "ray": ray,
        "launch_deg": rays.launch_deg[ray],
        "range_m": np.concatenate([[], *rays.range_m]),
        "depth_m": np.concatenate([[], *rays.depth_m]),
    }


def field_columns(field: "Field") -> Columns:
    """Return a table with a row for each cell that sound reaches."""
    reached = np.nonzero(np.isfinite(field.tl_db))
    axes = _field_axes(field)
    columns = {name: axis[index] for (name, axis), index in zip(axes.items(), reached, strict=True)}
    return columns | {"tl_db": field.tl_db[reached].astype(float).round(3)}


def _field_axes(field: "Field") -> Columns:
    axes = {"source_depth_m": field.scene.source_depths_m} if field.tl_db.ndim == 3 else {}
    return axes | {"depth_m": field.depth_m, "range_m": field.range_m}


def field_arrays(field: "Field") -> Columns:
    """Return the loss and the pressure with their axes."""
    return _field_axes(field) | {"tl_db": field.tl_db, "pressure": field.pressure}


def write_result(path: Path, columns: Columns, *, overwrite: bool) -> None:
    """Write named arrays, which for a CSV file must be the columns of one table."""
    suffix = path.suffix.lower()
    with new_files(path, overwrite=overwrite) as (draft,):
        if suffix == ".npz":
            with draft.open("wb") as file:
                np.savez(file, **columns)
        elif suffix in (MATLAB, *HDF5):
            write_arrays(draft, columns)
        elif suffix == ".csv":
            with draft.open("w", newline="") as text:
                writer = csv.writer(text, lineterminator="\n")
                writer.writerow(columns)
                writer.writerows(zip(*(each.tolist() for each in columns.values()), strict=True))
        else:
            raise ValueError(f"{path} does not name a form that this result can be saved in")
