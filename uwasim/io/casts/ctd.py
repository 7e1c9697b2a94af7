"""Sound-speed profiles from CTD casts."""

import logging
from contextlib import suppress
from os import PathLike
from pathlib import Path

import numpy as np

from uwasim.core.arrays import Floats
from uwasim.core.checks import require_positive
from uwasim.io.casts import argo, descent, quality
from uwasim.io.casts.columns import SPEED_LIMITS_MPS, Column, Readings, choices, sensors, values_of
from uwasim.io.casts.downcast import clean_log
from uwasim.io.casts.text import read_text_cast
from uwasim.io.casts.water import Values, depths_and_speeds, down_of, rows_of
from uwasim.io.table import require_small
from uwasim.ocean import profile_decimation
from uwasim.ocean.sound_speed import MAX_SURFACE_GAP_M, MeasuredSoundSpeed, SoundSpeed

DEFAULT_TOLERANCE_MPS = 0.05
_ATMOSPHERE_DBAR = 10.1325
_DEEP_GAP_SHARE = 0.02  # A deep cast may start this far down, as floats often do.
_PACKED = {b"PK\x03\x04": "a zip or Excel file", b"SQLite": "a database", b"\x1f\x8b": "compressed"}
# Anything else is a fill value or was measured in air.
_PLAUSIBLE = {
    "depth": (0, 12_000),
    "sea pressure": (0, 12_000),
    "pressure": (0, 12_000),
    "speed": SPEED_LIMITS_MPS,
    "temperature": (-3, 45),
    "salinity": (0, 45),
    "conductivity": (0, 90),
}
_FILL = (9999, 10_000)  # Fill values between these would pass for a trench's depth.

logger = logging.getLogger(__name__)


def read_cast(
    path: str | PathLike[str],
    *,
    tolerance_mps: float = DEFAULT_TOLERANCE_MPS,
    cast: int | None = None,
) -> SoundSpeed:
    """Return the cleaned sound-speed profile of a CTD cast.

    The cast may also be from an XBT, a velocimeter or an Argo float, or be any table. It needs
    depth or pressure, and sound speed or else temperature with salinity or conductivity.

    Parameters
    ----------
    path
        The file, whose format is told from its content.
    tolerance_mps
        The profile has few points, but stays this near the cast, once noise is averaged out.
        It is 0.05 by default.
    cast
        Which of a file's several casts to read, from zero. A table of several needs it, and an Argo
        file gives its first usable profile by default.

    Returns
    -------
    SoundSpeed
        The profile, from the surface down. An `Environment` continues it to a nearby seabed.

    Raises
    ------
    ValueError
        If the file holds no usable cast, or several and none is chosen.
    """
    require_positive(tolerance_mps=tolerance_mps)
    file = Path(path)
    readings, cast = _read(file, cast)
    values = _in_water(readings, cast)
    if descent.looks_logged(down_of(values)) if readings.is_log is None else readings.is_log:
        depth_m, speed_mps = clean_log(values, readings)
    else:
        depth_m, speed_mps = depths_and_speeds(values, readings.latitude_deg)
        depth_m, speed_mps = np.unique([depth_m, speed_mps], axis=1)
        if (repeated := np.flatnonzero(np.diff(depth_m) == 0)).size:
            raise ValueError(f"{file} gives two speeds at {depth_m[repeated[0]]:g} m")
    if depth_m.size < 2:
        raise ValueError(f"{file} has only one usable depth")
    if depth_m[0] > max(MAX_SURFACE_GAP_M, _DEEP_GAP_SHARE * depth_m[-1]):
        raise ValueError(f"{file} starts at {depth_m[0]:g} m, too far below the surface")

    if (noise_mps := profile_decimation.noise_mps(depth_m, speed_mps)) > tolerance_mps / 5:
        logger.info("%s: averaged out noise of %.2g m/s.", file, noise_mps)
        depth_m, speed_mps = profile_decimation.fit(depth_m, speed_mps, tolerance_mps / 2)
        tolerance_mps /= 2
    if depth_m[0] > 0:
        depth_m, speed_mps = np.append(0.0, depth_m), np.append(speed_mps[0], speed_mps)
    depth_m, speed_mps = profile_decimation.thin(depth_m, speed_mps, tolerance_mps)
    return MeasuredSoundSpeed(depth_m=depth_m, speed_mps=speed_mps)


def _read(file: Path, cast: int | None) -> tuple[Readings, int | None]:
    """Return a file's readings, and which cast is still to be chosen among them."""
    require_small(file)
    with file.open("rb") as stream:
        signature = stream.read(8)
    if signature.startswith(argo.SIGNATURES):
        return argo.read_argo(file, signature, cast), None
    for start, kind in _PACKED.items():
        if signature.startswith(start):
            raise ValueError(f"{file} is {kind}; unpack it, or export the cast as text")
    return read_text_cast(file), cast


def _in_water(readings: Readings, cast: int | None) -> Values:
    """Return the best columns that give a profile, in the rows of one cast that can be true.

    The other columns about the water come with them, those of a second sensor as "QUANTITY 2".
    """
    faults = []
    for chosen in choices(readings):
        values = values_of(readings, chosen)
        spares = sensors(readings, 1) if readings.has_spares else {}
        others = sensors(readings, 0) | {f"{name} 2": spares[name] for name in spares}
        # A speed or a salinity that is not the chosen one would take the place of what is.
        unwanted = {"speed", "salinity"} if "conductivity" in chosen else {"speed"}
        for name in others.keys() - chosen.keys() - unwanted:
            with suppress(ValueError):  # The profile does not need this column.
                values |= values_of(readings, {name: others[name]})
        try:
            is_good = _plausible(readings, values, chosen)
        except ValueError as fault:  # A sensor may have been listed but not fitted.
            faults.append(fault)
            continue
        values["after air"] = np.append(False, ~is_good[:-1]) * 1.0
        return _one_cast(readings, values, is_good, cast)
    raise faults[0]


def _one_cast(readings: Readings, values: Values, is_good: np.ndarray, cast: int | None) -> Values:
    numbers, names = quality.cast_numbers(readings, is_good.size)
    casts = []
    for number, name in enumerate(names):
        rows = np.flatnonzero(is_good & (numbers == number))
        down = down_of(values)[rows]
        if rows.size > 1 and (readings.is_log or descent.looks_logged(down)):
            stray = descent.strays(down)
            if stray.any() and not stray.all() and (not names[1:] or cast == number):
                logger.warning(
                    "%s: left out %d rows whose depth lies off the track, the first on %s.",
                    *(readings.path, stray.sum(), readings.rows(int(rows[stray][0]))),
                )
            rows = rows if stray.all() else rows[~stray]
        if rows.size:
            parts = np.split(rows, descent.cast_starts(down_of(values)[rows]))
            casts += [(name or f"from {readings.rows(int(part[0]))}", part) for part in parts]
    if cast is None and casts[1:]:
        listed = "; ".join(f"{number} is {name}" for number, (name, _) in enumerate(casts[:4]))
        raise ValueError(
            f"{readings.path} holds {len(casts)} casts ({listed}); choose one, as with "
            "`uwasim profile FILE --cast 0 --csv` or `read_cast(FILE, cast=0)`"
        )
    if not 0 <= (cast or 0) < len(casts):
        raise ValueError(f"{readings.path} has casts 0 to {len(casts) - 1}, but not {cast}")
    return rows_of(values, casts[cast or 0][1])


def _plausible(readings: Readings, values: Values, needed: dict[str, Column]) -> np.ndarray:
    """Return which rows were measured in water, and are not flagged as bad."""
    vertical = next(iter(needed))
    down = values[vertical]
    if not ((down > 9000) & (down < _FILL[0])).any():
        down[(down >= _FILL[0]) & (down < _FILL[1])] = np.nan
    is_given = np.isfinite([values[quantity] for quantity in needed]).all(axis=0)
    is_placed = is_given & (down > -_ATMOSPHERE_DBAR) & (down <= _PLAUSIBLE[vertical][1])
    is_dry = np.zeros(down.size, bool)
    salt = values.get("salinity", values.get("conductivity"))
    is_long = readings.is_log or down.size >= descent.MIN_LOGGED_ROWS
    if salt is not None and is_placed.any() and is_long:
        is_dry = descent.in_air(np.where(is_placed, down, np.nan), salt)
    elif "speed" in needed and is_long:  # A velocimeter reads nothing in air.
        is_dry = is_placed & (values["speed"] < SPEED_LIMITS_MPS[0]) & (down < 12)
    if vertical == "pressure" and is_placed.any():
        down -= _air_pressure_dbar(readings, down[is_placed], down[is_dry])

    # A logger may spend most of its time on deck.
    keep = ~is_dry
    expected = (is_given & keep & ~(is_long & (abs(down) < 1))).sum()
    for quantity, (column, _, _) in needed.items():
        low, high = _PLAUSIBLE[quantity]
        keep &= (values[quantity] >= low) & (values[quantity] <= high)
        if keep.sum() < expected / 2 or not keep.any():
            raise ValueError(
                f"{readings.path}: most values under {readings.names[column]!r} are missing or "
                f"outside {low} to {high}"
            )
    reasons = {"with missing or impossible values or from the air": ~keep}
    if (bad := quality.flagged(readings, [column for column, _, _ in needed.values()])) is not None:
        reasons["that are flagged as bad"] = bad & keep
        if not (keep := keep & ~bad).any():
            raise ValueError(f"{readings.path}: every row is flagged as bad")
    for reason, rows in reasons.items():
        if rows.any():
            first = readings.rows(int(rows.argmax()))
            logger.warning(
                "%s: left out %d rows %s, the first on %s.",
                readings.path,
                rows.sum(),
                reason,
                first,
            )
    return keep


def _air_pressure_dbar(readings: Readings, pressure_dbar: Floats, dry_dbar: Floats) -> float:
    """Return what to take from a pressure that proves to include the atmosphere's."""
    least_dbar = np.percentile(pressure_dbar, 0.5)
    if dry_dbar.size and 6 < np.median(dry_dbar) < 11.5:
        air_dbar = float(np.median(dry_dbar))
    elif readings.may_include_air and 9 < least_dbar < 20:
        air_dbar = _ATMOSPHERE_DBAR
    else:
        return 0.0
    logger.info("%s: the pressure is absolute; took off %.2f dbar.", readings.path, air_dbar)
    return air_dbar
