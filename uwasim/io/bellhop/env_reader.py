"""Scenes from Bellhop's two-dimensional `.env` files."""

import logging
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uwasim.core.arrays import Floats
from uwasim.core.attenuation import NEPERS_PER_DB, Absorption
from uwasim.io.bellhop import companions
from uwasim.io.bellhop.media import UNIT_EXPONENTS, Media, Row, seabed_of
from uwasim.io.bellhop.records import Records, unquoted
from uwasim.ocean.absorption import FrancoisGarrison, LossProfile, bellhop_thorp_db_per_km
from uwasim.ocean.boundaries import RIGID, VACUUM, Material, Relief
from uwasim.ocean.environment import MAX_RECEIVERS, Environment, Link
from uwasim.ocean.scene import Grid, Scene
from uwasim.ocean.sound_speed import MAX_PROFILE_POINTS, CurvedSoundSpeed
from uwasim.ocean.source import BeamPattern, Source

INTERPOLATIONS = {"C": "linear", "N": "n2", "S": "spline", "P": "pchip", "Q": "linear"}
MODES = {"C": "coherent", "S": "semicoherent", "I": "incoherent"}
LINE_SOURCE_DB = 20 * math.log10(4 * math.sqrt(math.pi))  # The level of Bellhop's at 1 m.

_BEAMS = {"B": "gaussian", "b": "gaussian", "C": "cerveny", "R": "cerveny", "S": "simple-gaussian"}
_MEANINGS = {
    "sound speed option": {"A": "analytic", "H": "three-dimensional"},
    "boundary option": {"P": "precalculated reflection", "W": "writing a reflection file"}
    | dict.fromkeys("STHI", "Twersky's ice"),
    "volume attenuation option": {"B": "biological layers"},
    "attenuation unit": {"m": "a power law"},
    "sixth top option": {"B": "broadband"},
    "sixth run option": {"3": "three-dimensional"},
    "seventh run option": {"S": "beam shift"},
}
_FILE_MARKS = "*~"
_MAX_BEAMS = 100_000_000
_MAX_FAN_RAYS = 10_000
_DEFAULT_FAN_RAYS = 50
_SAME_DEPTH_M = 1.2e-5

logger = logging.getLogger(__name__)


class _Side(NamedTuple):
    kind: str
    half_space: Row | None


def read_env(path: Path) -> Scene:
    """Return the scene in an `.env` file and the files beside it that its options ask for."""
    try:
        return _read(Records(path))
    except ValueError as error:
        is_placed = str(error).startswith(str(path.with_suffix("")) + ".")
        raise ValueError(str(error) if is_placed else f"{path}: {error}") from None


def _require(records: Records, what: str, letter: str, allowed: str) -> str:
    if letter not in allowed:
        meaning = _MEANINGS.get(what, {}).get(letter)
        fault = f"({meaning}) is not supported" if meaning else "is unknown"
        raise records.error(f"{what} {letter!r} {fault}")
    return letter


def _read(records: Records) -> Scene:
    title = records.title()
    (frequency_hz,) = records.numbers("the frequency", None)
    if frequency_hz <= 0:
        raise records.error(f"the frequency must be positive, got {frequency_hz:g}")
    if (media := records.count("the number of media (NMedia)", 0, 1000)) != 1:
        raise records.error(f"NMedia is {media}, but only one medium is supported, as in Bellhop")
    options = records.letters("the top options", 6)
    one_beam = _require(records, "sixth top option", options[5], "I ") == "I"
    sea = _read_sea(records, frequency_hz, options)

    sources_m, depths_m, ranges_km = (
        records.vector(what, records.count(f"the number of {what}", 1, MAX_RECEIVERS))
        for what in ("source depths", "receiver depths", "receiver ranges")
    )
    ranges_m = np.round(1000 * ranges_km, 9)
    run = records.letters("the run type", 7)
    if run[0] not in "REICSAa":
        is_number = run.strip().replace(".", "").isdigit()
        hint = "; three-dimensional and Kraken files are not supported" if is_number else ""
        raise records.error(f"run type {run.strip()!r} is unknown{hint}")
    _require(records, "sixth run option", run[5], run[5].replace("3", " "))
    _require(records, "seventh run option", run[6], run[6].replace("S", " "))
    if run[4] == "I" and ranges_m.size != depths_m.size:
        raise records.error("run option 'I' (irregular grid) needs as many depths as ranges")

    angles_deg, fan_deg, beam_width_deg = _read_fan(records, one_beam, run[0] == "R")
    _, box_depth_m, box_range_km = records.numbers("the step and the box", 0.0, None, None)
    if min(box_depth_m, box_range_km) <= 0:
        raise records.error("the box's depth and range must be positive")
    if box_depth_m <= max(sea.deepest_m, -sea.highest_m):
        logger.warning(
            "%s: rays end at the box's depth of %g m, before they can bounce, as in Bellhop.",
            records.path,
            box_depth_m,
        )
        box_depth_m = box_depth_m * (1 - 1e-9)
    source = Source(
        fan_deg=fan_deg,
        pattern=_pattern(records.path, run, fan_deg),
        line=run[3] == "X",
        max_range_m=1000 * box_range_km,
        max_depth_m=box_depth_m,
    )
    if run[4] == "I":
        link = Link(
            range_m=np.tile(ranges_m, sources_m.size),
            source_depth_m=np.repeat(sources_m, ranges_m.size),
            receiver_depth_m=np.tile(depths_m, sources_m.size),
            source=source,
            anywhere=True,
        )
    else:
        link = Link.grid(
            range_m=ranges_m, source_depth_m=sources_m, receiver_depth_m=depths_m, source=source
        )
    return Scene(
        environment=sea,
        link=link,
        frequency_hz=frequency_hz,
        name=title,
        grid=Grid(range_m=ranges_m, depth_m=depths_m),
        mode=MODES.get(run[0], "coherent"),
        beams=_BEAMS.get(run[1], "hat"),
        launch_deg=angles_deg,
        beam_width_deg=beam_width_deg,
    )


def _read_fan(
    records: Records, one_beam: bool, draws_rays: bool
) -> tuple[Floats | None, tuple[float, float], float | None]:
    """Return the rays to draw, the fan, and the width of the beam if only one is wanted."""
    what = "the number of beams"
    given, *chosen = records.numbers(what, *[None] * (2 if one_beam else 1))
    count = records.whole(what, given, 0, _MAX_BEAMS)
    if count == 0 and one_beam:
        raise records.error("top option 'I' (one beam) needs the number of beams to be given")
    angles_deg = records.vector("launch angles", count or _DEFAULT_FAN_RAYS)
    low, high = float(angles_deg[0]), float(angles_deg[-1])
    if one_beam and count > 1:
        beam = records.whole("the one beam's number", chosen[0], 1, count)
        return angles_deg[beam - 1 : beam], (low, high), (high - low) / (count - 1)
    is_drawn = (draws_rays and count <= _MAX_FAN_RAYS) or count == 1
    return angles_deg if is_drawn else None, (low, high), None


def _pattern(env: Path, run: str, fan_deg: tuple[float, float]) -> BeamPattern | None:
    level_db = LINE_SOURCE_DB if run[3] == "X" else 0.0
    if run[2] != "*":
        return BeamPattern(angle_deg=0, level_db=level_db) if level_db else None
    pattern = companions.read_pattern(env)
    angles_deg, pressure = pattern.angle_deg, pattern.at(pattern.angle_deg)
    # Bellhop carries the slope at each end on to the edge of the fan.
    for end, inner, edge_deg in (0, 1, fan_deg[0]), (-1, -2, fan_deg[1]):
        beyond = (edge_deg - angles_deg[end]) / (angles_deg[end] - angles_deg[inner])
        if beyond > 0:
            at_edge = pressure[end] + beyond * (pressure[end] - pressure[inner])
            if at_edge <= 0:
                raise ValueError(
                    f"{env.with_suffix('.sbp')} ends at {angles_deg[end]:g} degrees, but the "
                    f"launch fan reaches {edge_deg:g}"
                )
            angles_deg, pressure = angles_deg.copy(), pressure.copy()
            angles_deg[end], pressure[end] = edge_deg, at_edge
    levels_db = 20 * np.log10(np.maximum(pressure, 1e-300))
    return BeamPattern(angle_deg=angles_deg, level_db=levels_db + level_db)


def _read_absorption(records: Records, letter: str) -> Absorption | None:
    if _require(records, "volume attenuation option", letter, "TF ") != "F":
        return bellhop_thorp_db_per_km if letter == "T" else None
    t, s, ph, z = records.numbers("Francois-Garrison's four parameters", 20.0, 35.0, 8.0, 0.0)
    return FrancoisGarrison(temperature_c=t, salinity_ppt=s, ph=ph, depth_m=z)


def _read_side(media: Media, kind: str, name: str) -> _Side:
    _require(media.records, "boundary option", kind, "VRAGF")
    if kind == "A":
        return _Side(kind, media.half_space(media.read(f"the {name}'s half-space", 0.0)))
    return _Side(kind, media.read_grain_size() if kind == "G" else None)


def _read_water(media: Media) -> list[Row]:
    records = media.records
    _, _, bottom_m = records.numbers("the mesh, roughness and depth", 0.0, 0.0, None)
    rows: list[Row] = []
    while not rows or abs(rows[-1].depth_m - bottom_m) >= _SAME_DEPTH_M:
        rows.append(media.read(f"a line of the profile, which must end at {bottom_m:g} m"))
        if len(rows) > 1 and rows[-1].depth_m <= rows[-2].depth_m:
            raise records.error(
                f"profile depths must increase, but {rows[-1].depth_m:g} m follows "
                f"{rows[-2].depth_m:g} m; does each line end with a slash?"
            )
        if rows[-1].depth_m > bottom_m + _SAME_DEPTH_M:
            raise records.error(f"the profile must have a line at the bottom, {bottom_m:g} m")
        if len(rows) > MAX_PROFILE_POINTS or rows[-1].density_g_cm3 <= 0:
            raise records.error(
                f"the profile may have {MAX_PROFILE_POINTS:,} lines, each with a positive density"
            )
    if len(rows) < 2:
        raise records.error("the profile needs at least two lines")
    return [*rows[:-1], rows[-1]._replace(depth_m=bottom_m)]


def _read_sea(records: Records, frequency_hz: float, options: str) -> Environment:
    interpolation = _require(records, "sound speed option", options[0], "".join(INTERPOLATIONS))
    unit = _require(records, "attenuation unit", options[2], "".join(UNIT_EXPONENTS))
    _require(records, "fifth top option", options[4], _FILE_MARKS + "-_ ")
    media = Media(records, frequency_hz, unit, _read_absorption(records, options[3]), Row())
    top = _read_side(media, options[1], "surface")
    rows = _read_water(media)
    given, _ = records.fields("the bottom options", 2)
    bottom_options = unquoted(given or "").ljust(2)
    _require(records, "second bottom option", bottom_options[1], _FILE_MARKS + "-_ ")
    bottom = _read_side(media, bottom_options[0], "bottom")

    water = np.array(rows).T
    depth_m, speed_mps = water[:2]
    surface_m, surface = _boundary(records.path, top, options[4], water, is_top=True)
    seabed_m, seabed = _boundary(records.path, bottom, bottom_options[1], water, is_top=False)
    return Environment(
        depth_m=seabed_m,
        sound_speed=companions.read_section(records.path, depth_m)
        if interpolation == "Q"
        else CurvedSoundSpeed(
            depth_m=depth_m, speed_mps=speed_mps, interpolation=INTERPOLATIONS[interpolation]
        ),
        seabed=seabed,
        surface=surface,
        surface_depth_m=surface_m,
        absorption=media.absorption,
        loss_profile=_loss_profile(media, rows, interpolation),
    )


def _loss_profile(media: Media, rows: list[Row], interpolation: str) -> LossProfile | None:
    losses = np.array([media.nepers_per_m(row.attenuation, row.speed_mps) for row in rows])
    if not losses.any():
        return None
    depth_m = np.array([row.depth_m for row in rows])
    if interpolation in "SP" and len(rows) > 2 and np.ptp(losses) > 0:
        from uwasim.ocean.cubics import layer_cubics

        # Bellhop interpolates the attenuation as it does the speed.
        cubics = layer_cubics(depth_m, losses, INTERPOLATIONS[interpolation])
        parts = max(min(8, MAX_PROFILE_POINTS // len(rows)), 1)
        below_m = np.diff(depth_m)[:, None] * np.arange(parts) / parts
        inside = (cubics[:, None] * below_m[..., None] ** np.arange(4)).sum(axis=-1)
        losses = np.append(inside, losses[-1]).clip(0)
        depth_m = np.append(depth_m[:-1, None] + below_m, depth_m[-1])
    return LossProfile(
        depth_m=depth_m,
        db_per_km=1000 * losses / NEPERS_PER_DB,
        frequency_hz=media.frequency_hz,
        exponent=UNIT_EXPONENTS[media.unit],
    )


def _boundary(
    env: Path, side: _Side, mark: str, water: Floats, *, is_top: bool
) -> tuple[float | Relief, Material | tuple[Material, ...]]:
    """Return a boundary's depth, and what it is made of."""
    depth_m, densities = water[0], water[3]
    shape: float | Relief = float(depth_m[0 if is_top else -1])
    points_m, rows = np.array([shape]), list[Row]()
    if mark in _FILE_MARKS:
        suffix = ".ati" if is_top else ".bty"
        shape, rows = companions.read_relief(env, suffix)
        points_m = shape.depth_m
        if points_m.min() < depth_m[0] if is_top else points_m.max() > depth_m[-1] + _SAME_DEPTH_M:
            raise ValueError(
                f"{env.with_suffix(suffix)} leaves the profile, which runs from {depth_m[0]:g} "
                f"to {depth_m[-1]:g} m"
            )
    if side.kind == "F":
        return shape, companions.read_reflection(env, ".trc" if is_top else ".brc")
    if side.half_space is None:
        return shape, VACUUM if side.kind == "V" else RIGID
    beside = np.interp(points_m, depth_m, densities)
    if not rows and np.ptp(beside) <= 0.005 * beside.max():
        return shape, seabed_of(side.half_space, float(beside.mean()))
    along = np.append(0.5 * (beside[:-1] + beside[1:]), beside[-1]).tolist()
    return shape, tuple(map(seabed_of, rows or [side.half_space] * len(along), along))
