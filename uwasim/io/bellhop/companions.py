"""The files beside an `.env`: bathymetry, sound speed, beam patterns and reflection tables."""

from pathlib import Path

import numpy as np

from uwasim.core.arrays import Floats
from uwasim.io.bellhop.media import Row
from uwasim.io.bellhop.records import Records
from uwasim.ocean.boundaries import MAX_RELIEF_POINTS, ReflectionTable, Relief
from uwasim.ocean.sound_speed import MAX_SECTION_POINTS, SoundSpeedSection
from uwasim.ocean.source import MAX_PATTERN_POINTS, BeamPattern


def _open(env: Path, suffix: str) -> Records:
    for path in env.with_suffix(suffix), env.with_suffix(suffix.upper()):
        if path.is_file():
            return Records(path)
    raise ValueError(f"{env}: its options ask for {env.with_suffix(suffix).name}, which is missing")


def read_relief(env: Path, suffix: str) -> tuple[Relief, list[Row]]:
    """Return the shape in a `.bty` or `.ati` file, and any half-space at each point."""
    records = _open(env, suffix)
    shape, form = tuple(records.letters("the kind of interpolation", 2))
    if shape not in "LC" or form not in "LS ":
        raise records.error(f"boundary option {(shape + form).strip()!r} is not supported")
    count = records.count("the number of points", 1, MAX_RELIEF_POINTS)
    needed = [None] * 5 + [0.0, 0.0] if form == "L" else [None, None]
    table = np.array([records.numbers("a point of the boundary", *needed) for _ in range(count)])
    relief = Relief(range_m=1000 * table[:, 0], depth_m=table[:, 1], smooth=shape == "C")
    return relief, [Row(*row[1:]) for row in table.tolist()] if form == "L" else []


def read_section(env: Path, depth_m: Floats) -> SoundSpeedSection:
    """Return the speeds in an `.ssp` file, which has a row for each depth of the profile."""
    records = _open(env, ".ssp")
    count = records.count("the number of ranges", 2, MAX_SECTION_POINTS // depth_m.size)
    ranges_km = records.table("the ranges", 1, count)[0]
    speeds = records.table("a row of sound speeds", depth_m.size, count)
    return SoundSpeedSection(range_m=1000 * ranges_km, depth_m=depth_m, speed_mps=speeds)


def read_pattern(env: Path) -> BeamPattern:
    """Return the pattern in an `.sbp` file."""
    records = _open(env, ".sbp")
    count = records.count("the number of angles", 2, MAX_PATTERN_POINTS)
    angles_deg, levels_db = records.table("an angle and a level", count, 2).T
    return BeamPattern(angle_deg=_parted(angles_deg), level_db=levels_db)


def read_reflection(env: Path, suffix: str) -> ReflectionTable:
    """Return the coefficients in a `.brc` or `.trc` file."""
    records = _open(env, suffix)
    count = records.count("the number of angles", 2, MAX_RELIEF_POINTS)
    angles_deg, sizes, phases_deg = records.table("an angle, a magnitude and a phase", count, 3).T
    return ReflectionTable(grazing_deg=_parted(angles_deg), magnitude=sizes, phase_deg=phases_deg)


def _parted(angles_deg: Floats) -> Floats:
    """Part an angle from its repeat, which is how these tables make a step."""
    return np.asarray(angles_deg + 1e-6 * np.append(False, np.diff(angles_deg) == 0))
