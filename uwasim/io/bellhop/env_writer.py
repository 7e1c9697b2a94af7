"""Scenes as Bellhop's `.env` files, with whatever files must stand beside them."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np

from uwasim.core.arrays import Floats
from uwasim.core.attenuation import NEPERS_PER_DB, nepers_per_m
from uwasim.core.checks import require_choice
from uwasim.io.bellhop.env_reader import INTERPOLATIONS, LINE_SOURCE_DB, MODES
from uwasim.io.bellhop.results import title_of
from uwasim.io.outputs import new_files
from uwasim.ocean.absorption import FrancoisGarrison, bellhop_thorp_db_per_km, thorp_db_per_km
from uwasim.ocean.boundaries import Ideal, Material, ReflectionTable, Relief, RoughSurface
from uwasim.ocean.scene import BEAMS, Scene
from uwasim.ocean.seabed import Seabed
from uwasim.ocean.sound_speed import CurvedSoundSpeed, SoundSpeedSection
from uwasim.propagation.rays.reflection import roughness_mps, unscattered

_RUNS = {"arrivals": "A", "eigenrays": "E", "rays": "R", "field": ""}
_BOX_MARGIN = 1.02

Files = dict[str, list[str]]  # The lines of each, by suffix.


def write_env(
    path: str | PathLike[str], scene: Scene, *, run: str = "arrivals", overwrite: bool = False
) -> None:
    """Write a scene for Bellhop, leaving it to choose its own beams and step.

    Parameters
    ----------
    path
        The `.env` file to write. Any `.bty`, `.ssp` or other file that it needs is put beside it.
    scene
        The scene, which may have neither a tank nor a `spreading_exponent`.
    run
        What Bellhop is to compute: "arrivals", "eigenrays", "rays" or "field".
    overwrite
        Whether existing files may be replaced.
    """
    require_choice(tuple(_RUNS), run=run)
    require_choice(BEAMS, beams=scene.beams)
    sea = scene.environment
    if sea.tank or sea.spreading_exponent is not None:
        raise ValueError(f"Bellhop has no {'tank' if sea.tank else 'spreading_exponent'}")
    files: Files = {}
    lines = [f"'{title_of(scene, 70)}'", _row(scene.frequency_hz), "1"]
    files[".env"] = lines + _sea_lines(scene, files) + _run_lines(scene, run, files)
    names = [Path(path).with_suffix(suffix) for suffix in files]
    with new_files(*names, overwrite=overwrite) as drafts:
        for draft, text in zip(drafts, files.values(), strict=True):
            draft.write_text("\n".join(text) + "\n")


def _row(*values: float) -> str:
    return " ".join(f"{value:.15g}" for value in values)


def _table(rows: Iterable[Iterable[float]]) -> list[str]:
    lines = [_row(*row) for row in rows]
    return [str(len(lines)), *lines]


def _vector(values: Floats, about: str) -> list[str]:
    is_even = values.size > 2 and np.allclose(np.diff(values), values[1] - values[0], 1e-9, 0)
    return [str(values.size), f"{_row(*values[[0, -1]] if is_even else values)} /  ! {about}"]


def _box_range_m(scene: Scene) -> float:
    first_m, last_m = scene.span_m
    return scene.link.source.max_range_m or _BOX_MARGIN * max(last_m, -first_m)


def _sea_lines(scene: Scene, files: Files) -> list[str]:
    sea, speed, frequency_hz = scene.environment, scene.environment.sound_speed, scene.frequency_hz
    depths_m = sea.profile.depth_m
    if sea.profile.cubics() is None:  # Cutting a curve would change it.
        depths_m = depths_m[(depths_m > sea.highest_m) & (depths_m < sea.deepest_m)]
    if depths_m.size == 0 or depths_m[0] > sea.highest_m:
        depths_m = np.append(sea.highest_m, depths_m)
    if depths_m[-1] < sea.deepest_m:
        depths_m = np.append(depths_m, sea.deepest_m)
    if sea.loss_profile:
        more_m = sea.loss_profile.depth_m
        depths_m = np.union1d(depths_m, more_m[(more_m > depths_m[0]) & (more_m < depths_m[-1])])
    speeds_mps = sea.profile.at(depths_m)

    letter = "C"
    if isinstance(speed, SoundSpeedSection):
        letter, edge_m = "Q", 1.1 * _box_range_m(scene)  # Bellhop stops where the section does.
        ranges_m = np.union1d(speed.range_m, [-edge_m, edge_m])
        columns = [speed.profile_at(range_m).at(depths_m) for range_m in ranges_m]
        files[".ssp"] = [str(ranges_m.size), _row(*ranges_m / 1000)]
        files[".ssp"] += [_row(*row) for row in np.transpose(columns)]
    elif isinstance(speed, CurvedSoundSpeed):
        letter = next(key for key, kind in INTERPOLATIONS.items() if kind == speed.interpolation)

    model, volume, water = sea.absorption, " ", []
    losses = sea.loss_profile.at(depths_m, frequency_hz) if sea.loss_profile else 0 * depths_m
    added_db_per_m = float(nepers_per_m(model, frequency_hz)) / NEPERS_PER_DB
    if model in (thorp_db_per_km, bellhop_thorp_db_per_km):
        volume, added_db_per_m = "T", float(bellhop_thorp_db_per_km(frequency_hz)) / 1000
    elif isinstance(model, FrancoisGarrison):
        volume, water = (
            "F",
            [_row(model.temperature_c, model.salinity_ppt, model.ph, model.depth_m)],
        )
    else:
        losses, added_db_per_m = losses + 1000 * added_db_per_m, 0.0

    top, top_lines = _side(scene, files, True, float(depths_m[0]), added_db_per_m)
    bed, bed_lines = _side(scene, files, False, float(depths_m[-1]), added_db_per_m)
    density = sea.water_density_kg_m3 / 1000
    return [
        f"'{f'{letter}{top[0]}W{volume}{top[1]}'.rstrip()}'",
        *water,
        *top_lines,
        f"0 0 {_row(depths_m[-1])}",
        *(
            f"{_row(z, c, 0, density, loss / 1000 * c / frequency_hz, 0)} /"
            for z, c, loss in zip(depths_m, speeds_mps, losses, strict=True)
        ),
        f"'{bed.rstrip()}' 0",
        *bed_lines,
    ]


def _half_space(material: Material, frequency_hz: float, added_db_per_m: float) -> list[float]:
    """Return the numbers of a half-space, less the absorption that Bellhop will add to it."""
    if not isinstance(material, Seabed):
        raise ValueError("in Bellhop, a boundary that changes with range must be all half-spaces")
    speeds = material.speed_mps, material.shear_speed_mps
    given = material.attenuation_db_per_wavelength, material.shear_attenuation_db_per_wavelength
    losses = np.maximum(given - np.multiply(speeds, added_db_per_m / frequency_hz), 0)
    return [*speeds, material.density_kg_m3 / 1000, *losses]


def _side(
    scene: Scene, files: Files, is_top: bool, edge_m: float, added_db_per_m: float
) -> tuple[str, list[str]]:
    """Return a boundary's two option letters, and its lines."""
    sea, frequency_hz = scene.environment, scene.frequency_hz
    relief, made_of = (sea.altimetry, sea.surface) if is_top else (sea.bathymetry, sea.seabed)
    mark = " "
    if isinstance(made_of, tuple) or (relief.depth_m != edge_m).any():
        if relief.range_m.size == 1 and not isinstance(made_of, tuple):
            relief = Relief(range_m=[0, _box_range_m(scene)], depth_m=relief.depth_m[[0, 0]])
        rows, form = np.column_stack([relief.range_m / 1000, relief.depth_m]), ""
        if isinstance(made_of, tuple):
            spaces = [_half_space(each, frequency_hz, 0.0) for each in made_of]
            rows, form, made_of = np.column_stack([rows, spaces]), "L", made_of[0]
        kind = f"'{'C' if relief.smooth else 'L'}{form}'"
        mark, files[".ati" if is_top else ".bty"] = "*", [kind, *_table(rows)]
    if isinstance(made_of, Ideal):
        return made_of.name[0] + mark, []
    if isinstance(made_of, RoughSurface):
        angles_deg = 90 * np.linspace(0, 1, 361) ** 2
        down = np.sin(np.radians(angles_deg)) / sea.profile.at(edge_m)
        share = np.vectorize(unscattered.py_func)(roughness_mps(made_of, frequency_hz), down)  # type: ignore[attr-defined]
        made_of = ReflectionTable(grazing_deg=angles_deg, magnitude=share, phase_deg=0 * down + 180)
    if isinstance(made_of, ReflectionTable):
        table = np.column_stack([made_of.grazing_deg, made_of.magnitude, made_of.phase_deg])
        files[".trc" if is_top else ".brc"] = _table(table)
        return "F" + mark, []
    return "A" + mark, [f"{_row(edge_m, *_half_space(made_of, frequency_hz, added_db_per_m))} /"]


def _run_lines(scene: Scene, run: str, files: Files) -> list[str]:
    sea, source = scene.environment, scene.link.source
    _, ranges_m, depths_m = scene.link.positions()
    if run == "field":
        grid = scene.grid or scene.covering_grid()
        ranges_m, depths_m = grid.range_m, grid.depth_m
    angles_deg = np.array(source.fan_deg)
    if source.pattern:
        angles_deg = np.union1d(source.pattern.angle_deg, angles_deg)
    pressure = source.pattern.at(angles_deg) if source.pattern else np.ones(2)
    levels_db = 20 * np.log10(np.maximum(pressure, 1e-15)) - LINE_SOURCE_DB * source.line
    if has_pattern := abs(levels_db).max() > 1e-9:
        files[".sbp"] = _table(np.column_stack([angles_deg, levels_db]))
    letters = _RUNS[run] or next(key for key, mode in MODES.items() if mode == scene.mode)
    letters += "GB"[scene.beams == "gaussian"] + " *"[bool(has_pattern)] + " X"[source.line]
    fan = ["0", f"{_row(*source.fan_deg)} /  ! launch fan (degrees)"]
    if run == "rays" and scene.launch_deg is not None:
        fan = _vector(np.unique(np.asarray(scene.launch_deg, float)), "launch angles (degrees)")
    if scene.beam_width_deg:
        raise ValueError("a scene of one beam cannot be written for Bellhop")
    box_depth_m = source.max_depth_m or _BOX_MARGIN * max(sea.deepest_m, -sea.highest_m)
    return [
        *_vector(scene.source_depths_m, "source depths (m)"),
        *_vector(np.unique(depths_m), "receiver depths (m)"),
        *_vector(np.unique(ranges_m) / 1000, "receiver ranges (km)"),
        f"'{letters.rstrip()}'",
        *fan,
        f"0 {_row(box_depth_m, _box_range_m(scene) / 1000)}  ! step, box (m, m, km)",
    ]
