"""Results as tables and files, in the form that a file's suffix names."""

import csv
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import uwasim
from uwasim.core.paths import Paths
from uwasim.io.array_files import HDF5, MATLAB, write_arrays
from uwasim.io.outputs import PICTURES, new_files, require_free, save_figure
from uwasim.ocean.scene import Scene

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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


def ray_columns(rays: "uwasim.Rays") -> Columns:
    """Return a table with a row for each point of each ray."""
    ray = np.repeat(np.arange(len(rays)), [track.size for track in rays.range_m]).astype(int)
    return {
        "ray": ray,
        "launch_deg": rays.launch_deg[ray],
        "range_m": np.concatenate([[], *rays.range_m]),
        "depth_m": np.concatenate([[], *rays.depth_m]),
    }


def field_columns(field: "uwasim.Field") -> Columns:
    """Return a table with a row for each cell that sound reaches."""
    reached = np.nonzero(np.isfinite(field.tl_db))
    axes = _field_axes(field)
    columns = {name: axis[index] for (name, axis), index in zip(axes.items(), reached, strict=True)}
    return columns | {"tl_db": field.tl_db[reached].astype(float).round(3)}


def _field_axes(field: "uwasim.Field") -> Columns:
    axes = {"source_depth_m": field.scene.source_depths_m} if field.tl_db.ndim == 3 else {}
    return axes | {"depth_m": field.depth_m, "range_m": field.range_m}


def _save(
    path: Path,
    overwrite: bool,
    figure: Callable[[], "Figure"],
    arrays: Callable[[], Columns],
    table: Callable[[], Columns],
) -> None:
    suffix = path.suffix.lower()
    if suffix in PICTURES:
        save_figure(path, figure(), overwrite=overwrite)
        return
    with new_files(path, overwrite=overwrite) as (draft,):
        if suffix == ".npz":
            with draft.open("wb") as file:
                np.savez(file, **arrays())
        elif suffix in (MATLAB, *HDF5):
            write_arrays(draft, arrays())
        elif suffix == ".csv":
            with draft.open("w", newline="") as text:
                writer, columns = csv.writer(text, lineterminator="\n"), table()
                writer.writerow(columns)
                writer.writerows(zip(*(each.tolist() for each in columns.values()), strict=True))
        else:
            raise ValueError(f"{path} does not name a form that this result can be saved in")


def save_arrivals(
    path: str | PathLike[str],
    scene: Scene,
    paths: Paths,
    *,
    receiver: int | None = None,
    overwrite: bool = False,
) -> None:
    """Save arrivals as a picture of one receiver's, as arrays, as `.csv` or as Bellhop's `.arr`."""
    if receiver is not None and Path(path).suffix.lower() not in PICTURES:
        paths.for_receiver(receiver)  # Refuses one that is not there.
        paths = paths[paths.receiver == receiver]
    if Path(path).suffix.lower() == _OWN_SUFFIX["arrivals"]:
        from uwasim.io.bellhop.results import write_arr

        return write_arr(path, scene, paths, overwrite=overwrite)

    def table() -> Columns:
        return arrival_columns(scene, paths)

    return _save(
        Path(path),
        overwrite,
        lambda: uwasim.plot_arrivals(scene, paths, receiver=receiver),
        table,
        table,
    )


def save_rays(path: str | PathLike[str], rays: "uwasim.Rays", *, overwrite: bool = False) -> None:
    """Save rays as a picture, as arrays (`.npz`, `.mat`, `.h5`), `.csv` or Bellhop's `.ray`."""
    if Path(path).suffix.lower() == _OWN_SUFFIX["rays"]:
        from uwasim.io.bellhop.results import write_ray

        return write_ray(path, rays, overwrite=overwrite)
    return _save(
        Path(path),
        overwrite,
        lambda: uwasim.plot_rays(rays),
        rays.to_arrays,
        lambda: ray_columns(rays),
    )


def save_field(
    path: str | PathLike[str],
    field: "uwasim.Field",
    *,
    limits_db: tuple[float, float] | None = None,
    float64_shd: bool = False,
    overwrite: bool = False,
) -> None:
    """Save a field as a picture, as arrays, as `.csv` or as Bellhop's `.shd`.

    Parameters
    ----------
    limits_db
        Of a picture's colours.
    float64_shd
        Write the layout that the Acoustics Toolbox reads from 2023 on, in place of the older one.
    """
    if limits_db is not None and Path(path).suffix.lower() not in PICTURES:
        raise ValueError(f"limits_db is for a picture, and {path} is not one")
    if float64_shd and Path(path).suffix.lower() != _OWN_SUFFIX["field"]:
        raise ValueError(f"float64_shd is for a .shd file, and {path} is not one")
    if Path(path).suffix.lower() == _OWN_SUFFIX["field"]:
        from uwasim.io.bellhop.results import write_shd

        return write_shd(path, field, double=float64_shd, overwrite=overwrite)
    return _save(
        Path(path),
        overwrite,
        lambda: uwasim.plot_field(field, limits_db=limits_db),
        lambda: _field_axes(field) | {"tl_db": field.tl_db, "pressure": field.pressure},
        lambda: field_columns(field),
    )
