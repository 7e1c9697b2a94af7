"""Saves a result as a picture or as data, in the form that the file's suffix names."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from uwasim.core.paths import Paths
from uwasim.io.outputs import PICTURES, save_figure
from uwasim.io.results import (
    arrival_columns,
    field_arrays,
    field_columns,
    ray_columns,
    write_result,
)
from uwasim.ocean.scene import Scene

if TYPE_CHECKING:
    from uwasim.propagation.field import Field
    from uwasim.propagation.rays.fans import Rays


def save_arrivals(
    path: str | PathLike[str],
    scene: Scene,
    paths: Paths,
    *,
    receiver: int | None = None,
    overwrite: bool = False,
) -> None:
    """Save multipath arrivals as a picture, a table, arrays or a Bellhop file.

    Parameters
    ----------
    path
        The file to write: `.png`, `.svg`, `.pdf`, `.csv`, `.npz`, `.mat`, `.h5` or `.arr`.
    scene
        The scene that was traced.
    paths
        Its arrivals, as `trace` returns them.
    receiver
        The one receiver to save, counted from 0. By default a picture shows the one that most
        paths reach, and other files hold them all.
    overwrite
        Whether an existing file may be replaced.
    """
    suffix = (path := Path(path)).suffix.lower()
    if suffix in PICTURES:
        from uwasim.plots.rays import plot_arrivals

        figure = plot_arrivals(scene, paths, receiver=receiver)
        return save_figure(path, figure, overwrite=overwrite)
    if receiver is not None:
        paths.for_receiver(receiver)  # Refuses one that is not there.
        paths = paths[paths.receiver == receiver]
    if suffix == ".arr":
        from uwasim.io.bellhop.results import write_arr

        return write_arr(path, scene, paths, overwrite=overwrite)
    return write_result(path, arrival_columns(scene, paths), overwrite=overwrite)


def save_rays(path: str | PathLike[str], rays: "Rays", *, overwrite: bool = False) -> None:
    """Save a ray fan or eigenrays as a picture, a table, arrays or a Bellhop file.

    Parameters
    ----------
    path
        The file to write: `.png`, `.svg`, `.pdf`, `.csv`, `.npz`, `.mat`, `.h5` or `.ray`.
    rays
        The rays, as `trace_rays` or `trace_eigenrays` returns them.
    overwrite
        Whether an existing file may be replaced.
    """
    suffix = (path := Path(path)).suffix.lower()
    if suffix in PICTURES:
        from uwasim.plots.rays import plot_rays

        return save_figure(path, plot_rays(rays), overwrite=overwrite)
    if suffix == ".ray":
        from uwasim.io.bellhop.results import write_ray

        return write_ray(path, rays, overwrite=overwrite)
    columns = ray_columns(rays) if suffix == ".csv" else rays.to_arrays()
    return write_result(path, columns, overwrite=overwrite)


def save_field(
    path: str | PathLike[str],
    field: "Field",
    *,
    limits_db: tuple[float, float] | None = None,
    float64_shd: bool = False,
    overwrite: bool = False,
) -> None:
    """Save a transmission-loss field as a picture, a table, arrays or a Bellhop file.

    Parameters
    ----------
    path
        The file to write: `.png`, `.svg`, `.pdf`, `.csv`, `.npz`, `.mat`, `.h5` or `.shd`.
    field
        The field, as `trace_field` returns it.
    limits_db
        The least and greatest loss on a picture's colour scale.
    float64_shd
        Whether to write the layout that the Acoustics Toolbox reads from 2023 on, in place of the
        older one.
    overwrite
        Whether an existing file may be replaced.
    """
    suffix = (path := Path(path)).suffix.lower()
    if limits_db is not None and suffix not in PICTURES:
        raise ValueError(f"limits_db is for a picture, and {path} is not one")
    if float64_shd and suffix != ".shd":
        raise ValueError(f"float64_shd is for a .shd file, and {path} is not one")
    if suffix in PICTURES:
        from uwasim.plots.rays import plot_field

        return save_figure(path, plot_field(field, limits_db=limits_db), overwrite=overwrite)
    if suffix == ".shd":
        from uwasim.io.bellhop.results import write_shd

        return write_shd(path, field, double=float64_shd, overwrite=overwrite)
    columns = field_columns(field) if suffix == ".csv" else field_arrays(field)
    return write_result(path, columns, overwrite=overwrite)
