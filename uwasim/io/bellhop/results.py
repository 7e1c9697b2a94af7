"""Results in the forms that Bellhop's wrappers read: `.arr`, `.shd` and `.ray`."""

import math
from os import PathLike
from pathlib import Path

import numpy as np

from uwasim.core.arrays import Floats, run_starts
from uwasim.core.attenuation import nepers_per_m
from uwasim.core.checks import require_between
from uwasim.core.paths import Paths
from uwasim.io.outputs import new_files
from uwasim.ocean.environment import MAX_RECEIVERS
from uwasim.ocean.scene import Scene
from uwasim.propagation.field import Field
from uwasim.propagation.rays.fans import Rays

_GEOMETRY = "launch_deg", "arrival_deg", "surface_bounces", "bottom_bounces"
_ARRIVAL = "%.9g %.6f %.13g %.9g %.6f %.6f %d %d\n"
_MIN_RECORD_WORDS = 41
_MAX_NEPERS = 80  # More could not be undone in the single precision that readers use.


def title_of(scene: Scene, length: int) -> str:
    """Return a scene's name as one line of plain letters, without quotes."""
    plain = scene.name.encode("ascii", "replace").decode().replace("'", " ")
    return "".join(letter if letter.isprintable() else " " for letter in plain)[:length]


def _counted(values: Floats) -> str:
    return " ".join([str(values.size), *map(repr, values.tolist())])


def _lines(form: str, rows: Floats) -> str:
    return form * len(rows) % tuple(rows.ravel().tolist())


def write_arr(
    path: str | PathLike[str], scene: Scene, paths: Paths, *, overwrite: bool = False
) -> None:
    """Write a scene's arrivals. As in Bellhop, absorption is in the imaginary part of each delay.

    The file has every pair of the link's depths and ranges; those not in the link are empty.
    """
    sources_m, ranges_m, depths_m = scene.link.positions()
    if paths.length_m is None or paths.launch_deg is None or paths.receivers != ranges_m.size:
        raise ValueError("an .arr file needs the paths that were traced for its scene")
    axes, places = zip(
        *(np.unique(values, return_inverse=True) for values in (sources_m, depths_m, ranges_m)),
        strict=True,
    )
    shape = tuple(axis.size for axis in axes)
    require_between(1, MAX_RECEIVERS, **{"the number of cells in an .arr file": math.prod(shape)})
    _, first = np.unique(np.ravel_multi_index(places, shape), return_index=True)
    paths = paths[np.isin(paths.receiver, first)]  # A receiver that is listed twice counts once.
    cell = np.ravel_multi_index(places, shape)[paths.receiver]
    counts = np.bincount(cell, minlength=math.prod(shape))
    nepers = nepers_per_m(paths.absorption, scene.frequency_hz) * np.asarray(paths.length_m)
    nepers = np.minimum(nepers, _MAX_NEPERS)
    table = np.column_stack(
        [
            abs(paths.gain) * np.exp(nepers),
            np.angle(paths.gain, deg=True),
            paths.delay_s,
            -nepers / (2 * math.pi * scene.frequency_hz),
            *(getattr(paths, name) for name in _GEOMETRY),
        ]
    )[np.argsort(cell, kind="stable")]
    starts, each = run_starts(counts), shape[1] * shape[2]
    with new_files(Path(path), overwrite=overwrite) as (draft,), draft.open("w") as file:
        print("'2D'", float(scene.frequency_hz), *map(_counted, axes), sep="\n", file=file)
        for index, count in enumerate(counts.tolist()):
            if index % each == 0:
                print(counts[index : index + each].max(), file=file)
            print(count, file=file)
            file.write(_lines(_ARRIVAL, table[starts[index] : starts[index + 1]]))


def write_shd(
    path: str | PathLike[str], field: Field, *, double: bool = False, overwrite: bool = False
) -> None:
    """Write a field. As in Bellhop, the pressure of a point source has the opposite sign.

    With `double`, the frequency and the ranges are float64, as the Acoustics Toolbox now has them.
    """
    scene, sources_m = field.scene, field.scene.source_depths_m
    sizes = sources_m.size, field.depth_m.size, field.range_m.size
    real = "<f8" if double else "<f4"
    words = max(_MIN_RECORD_WORDS, sizes[0], sizes[1], 2 * sizes[2])
    head = [
        np.array(words, "<i4").tobytes() + f"BELLHOP- {title_of(scene, 71):71}".encode(),
        b"rectilin  ",
        np.array([1, 1, 1, 1, *sizes], "<i4").tobytes()
        + np.array([scene.frequency_hz, 0], real).tobytes(),
        np.array(scene.frequency_hz, "<f8").tobytes(),
        *[b""] * 3,  # One bearing, and the source's x and y.
        *(axis.astype("<f4").tobytes() for axis in (sources_m, field.depth_m)),
        field.range_m.astype(real).tobytes(),
    ]
    sign = 1 if scene.link.source.line else -1
    rows = (sign * field.pressure).astype("<c8").reshape(-1, sizes[2])
    with new_files(Path(path), overwrite=overwrite) as (draft,), draft.open("wb") as file:
        file.writelines(record.ljust(4 * words, b"\0") for record in head)
        file.writelines(row.tobytes().ljust(4 * words, b"\0") for row in rows)


def write_ray(path: str | PathLike[str], rays: Rays, *, overwrite: bool = False) -> None:
    """Write the tracks of a fan or of eigenrays."""
    scene, sea = rays.scene, rays.scene.environment
    _, counts = np.unique(rays.source_depth_m, return_counts=True)
    # Readers take the same number of rays from each source.
    sources = counts.size if counts.size and np.ptp(counts) == 0 else 1
    head = f"'BELLHOP- {title_of(scene, 41)}'", float(scene.frequency_hz), f"1 1 {sources}"
    with new_files(Path(path), overwrite=overwrite) as (draft,), draft.open("w") as file:
        print(*head, f"{len(rays) // sources} 1", sep="\n", file=file)
        print(sea.highest_m, sea.deepest_m, "'rz'", sep="\n", file=file)
        for ray in np.argsort(rays.source_depth_m, kind="stable"):
            points = np.column_stack([rays.range_m[ray], rays.depth_m[ray]])
            print(rays.launch_deg[ray], file=file)
            print(len(points), rays.surface_bounces[ray], rays.bottom_bounces[ray], file=file)
            file.write(_lines("%.10g %.10g\n", points))
