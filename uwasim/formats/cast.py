"""Sound-speed profiles from CTD casts."""

import logging
import re
from os import PathLike
from pathlib import Path

import numpy as np

from uwasim.arrays import Floats, require_positive
from uwasim.formats.table import Table, read_table
from uwasim.ocean.sound_speed import (
    MACKENZIE_LIMITS,
    MAX_SURFACE_GAP_M,
    SoundSpeed,
    mackenzie_speed_mps,
    thin_profile,
)

DEFAULT_TOLERANCE_MPS = 0.05
_LATITUDE_DEG = 45  # For pressure; the true latitude would move depths by under 0.3%.
_MIN_LOGGED_ROWS = 50  # A shorter table was typed, and its order means nothing.

_NAMES = {
    "depth": r"(water )?depth|z",
    "pressure": r"(sea )?pressure|press?",
    "speed": r"sound ?(speed|velocity|vel)|speed of sound|speed|velocity|ssp|sv|c",
    "temperature": r"(water )?temperature|temp|t",
    "salinity": r"(practical )?salinity|psal|sal|s",
}
# For each spelling of a unit, the scale and offset that lead to ours.
_UNITS: dict[str, dict[str, tuple[float, float]]] = {
    "depth": {r"|m|met(er|re)s?": (1, 0), r"ft|feet|foot": (0.3048, 0), r"km": (1000, 0)},
    "pressure": {r"|db|dbar|decibars?": (1, 0)},
    "speed": {
        r"|mps|m s( 1)?|m sec|met(er|re)s? per second": (1, 0),
        r"fps|ft s|ft sec|feet per second": (0.3048, 0),
    },
    "temperature": {
        r"(deg(rees?)? ?)?(c|celsius)?": (1, 0),
        r"(deg(rees?)? ?)?(f|fahrenheit)": (5 / 9, -160 / 9),
    },
    "salinity": {r"|psu|ppt|pss( 78)?|practical salinity scale": (1, 0)},
}
# Anything else is a fill value or was measured in air.
_PLAUSIBLE = {
    "depth": (0, 12_000),
    "pressure": (0, 12_000),
    "speed": (1350, 1800),
    "temperature": (-3, 45),
    "salinity": (0, 45),
}

logger = logging.getLogger(__name__)


def read_cast(
    path: str | PathLike[str], *, tolerance_mps: float = DEFAULT_TOLERANCE_MPS
) -> SoundSpeed:
    """Return the profile in a CastAway export or another text table with named columns.

    It needs depth or pressure, and sound speed or else temperature and salinity. The profile starts
    at the surface, and is thinned to few points that keep it within `tolerance_mps`.
    """
    require_positive(tolerance_mps=tolerance_mps)
    file = Path(path)
    table = read_table(file, lambda header: bool(_choose_columns(header)))
    if table is None:
        raise ValueError(
            f"{file} has no table of UTF-8 text with columns named depth (or pressure) and "
            "sound speed (or temperature and salinity)"
        )
    depth_m, speed_mps = _depths_and_speeds(_plausible_rows(table))
    depth_m, speed_mps = _one_leg(file, depth_m, speed_mps)
    if depth_m.size < 2:
        raise ValueError(f"{file} has only one usable depth")
    if depth_m[0] > MAX_SURFACE_GAP_M:
        raise ValueError(f"{file} starts at {depth_m[0]:g} m, too far below the surface")
    if depth_m[0] > 0:
        depth_m, speed_mps = np.append(0.0, depth_m), np.append(speed_mps[0], speed_mps)
    return thin_profile(depth_m, speed_mps, tolerance_mps=tolerance_mps)


def _choose_columns(header: list[str]) -> dict[str, list[tuple[int, str]]]:
    """Return the columns, with their units, that may hold each quantity needed; or nothing."""
    found: dict[str, list[tuple[int, str]]] = {}
    for column, name in enumerate(header):
        words = " ".join(re.findall(r"[a-z0-9]+", name.lower()))
        for quantity, pattern in _NAMES.items():
            if match := re.fullmatch(rf"(?:{pattern})(?: (?P<unit>.*))?", words):
                found.setdefault(quantity, []).append((column, match["unit"] or ""))
    needed = ["depth" if "depth" in found else "pressure"]
    needed += ["speed"] if "speed" in found else ["temperature", "salinity"]
    return {name: found[name] for name in needed} if found.keys() >= set(needed) else {}


def _plausible_rows(table: Table) -> dict[str, Floats]:
    """Return the needed columns in our units, without rows that were not measured in water."""
    conversions = {}
    for quantity, candidates in _choose_columns(table.header).items():
        known = [
            (column, *conversion)
            for column, unit in candidates
            for pattern, conversion in _UNITS[quantity].items()
            if re.fullmatch(rf"({pattern})( ({pattern}))?", unit)  # A row of units may repeat one.
        ]
        if len(known) != 1:
            names = " and ".join(repr(table.header[column]) for column, _ in candidates)
            fault = "more than one column of" if known else "an unknown unit of"
            raise ValueError(f"{table.path} has {fault} {quantity}: {names}")
        conversions[quantity] = known[0]
    if not conversions:
        raise ValueError(
            f"{table.path}: the line under the column names is neither units nor numbers"
        )

    numbers = table.numbers([column for column, _, _ in conversions.values()])
    values, keep = {}, np.ones(len(table.rows), bool)
    for (quantity, (column, scale, offset)), raw in zip(conversions.items(), numbers, strict=True):
        values[quantity] = raw * scale + offset
        low, high = _PLAUSIBLE[quantity]
        keep &= (values[quantity] >= low) & (values[quantity] <= high)
        if keep.sum() < np.isfinite(numbers).all(axis=0).sum() / 2 or not keep.any():
            raise ValueError(
                f"{table.path}: most values under {table.header[column]!r} are missing or "
                f"outside {low} to {high}"
            )
    if not keep.all():
        line = list(table.rows)[keep.argmin()]
        logger.warning(
            "%s: left out %d rows with missing or impossible values, the first on line %d.",
            table.path,
            (~keep).sum(),
            line,
        )
    return {quantity: column[keep] for quantity, column in values.items()}


def _depths_and_speeds(values: dict[str, Floats]) -> tuple[Floats, Floats]:
    import gsw

    depth_m = (
        values["depth"] if "depth" in values else -gsw.z_from_p(values["pressure"], _LATITUDE_DEG)
    )
    if "speed" in values:
        return depth_m, values["speed"]
    water = {
        "temperature_c": values["temperature"],
        "salinity_ppt": values["salinity"],
        "depth_m": depth_m,
    }
    # One equation serves the whole cast, since a change between two would be a false step.
    if all(
        low <= water[name].min() and water[name].max() <= high
        for name, (low, high) in MACKENZIE_LIMITS.items()
    ):
        return depth_m, mackenzie_speed_mps(**water)
    pressure_dbar = gsw.p_from_z(-depth_m, _LATITUDE_DEG)
    salinity_g_kg = gsw.SR_from_SP(values["salinity"])
    return depth_m, gsw.sound_speed_t_exact(salinity_g_kg, values["temperature"], pressure_dbar)


def _one_leg(file: Path, depth_m: Floats, speed_mps: Floats) -> tuple[Floats, Floats]:
    """Return points of increasing depth: a logged cast's descent, or a table's sorted rows."""
    travel_m = np.abs(np.diff(depth_m)).sum()
    if depth_m.size >= _MIN_LOGGED_ROWS and travel_m < 8 * np.ptp(depth_m):
        deepest = depth_m.argmax()
        if depth_m[: deepest + 1].min() > depth_m.min() + 0.1 * np.ptp(depth_m):  # Only an ascent.
            depth_m, speed_mps = depth_m[::-1], speed_mps[::-1]
            deepest = depth_m.argmax()
        descent = slice(depth_m[: deepest + 1].argmin(), deepest + 1)
        depths, first_there = np.unique(np.maximum.accumulate(depth_m[descent]), return_index=True)
        return depths, speed_mps[descent][first_there]

    depths, speeds = np.unique([depth_m, speed_mps], axis=1)
    repeated = np.flatnonzero(np.diff(depths) == 0)
    if repeated.size:
        raise ValueError(f"{file} gives two speeds at {depths[repeated[0]]:g} m")
    return depths, speeds
