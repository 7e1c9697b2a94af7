"""Sound-speed profiles from CTD casts."""

import logging
from contextlib import suppress
from os import PathLike
from pathlib import Path

import numpy as np

from uwasim.arrays import Floats, require_positive
from uwasim.formats.casts import argo, descent
from uwasim.formats.casts.columns import Readings, choices, values_of, wetness_column
from uwasim.formats.casts.text import read_text_cast
from uwasim.formats.table import require_small
from uwasim.ocean import thinning
from uwasim.ocean.sound_speed import (
    MACKENZIE_LIMITS,
    MAX_SURFACE_GAP_M,
    SoundSpeed,
    mackenzie_speed_mps,
)

DEFAULT_TOLERANCE_MPS = 0.05
_LATITUDE_DEG = 45  # Where a file gives none; the true one would move depths by under 0.3%.
_ATMOSPHERE_DBAR = 10.1325
_DEEP_GAP_SHARE = 0.02  # A deep cast may start this far down, as floats often do.
_PACKED = {b"PK\x03\x04": "a zip or Excel file", b"SQLite": "a database", b"\x1f\x8b": "compressed"}
# Anything else is a fill value or was measured in air.
_PLAUSIBLE = {
    "depth": (0, 12_000),
    "sea pressure": (0, 12_000),
    "pressure": (0, 12_000),
    "speed": (1350, 1800),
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
    """Return the profile in a cast: Sea-Bird, CastAway, RBR, AML, `.asvp`, Argo or a plain table.

    It needs depth or pressure, and sound speed or else temperature with salinity or conductivity.
    The profile starts at the surface.

    Parameters
    ----------
    tolerance_mps
        The profile has few points, but stays this near the cast, once noise is averaged out.
    cast
        Which profile of an Argo file to read, from zero. By default the first usable one.
    """
    require_positive(tolerance_mps=tolerance_mps)
    file = Path(path)
    readings = _read(file, cast)
    values = _in_water(readings)
    depth_m, speed_mps = _depths_and_speeds(values, readings.latitude_deg)
    if descent.looks_logged(depth_m) if readings.is_log is None else readings.is_log:
        rows = descent.one_passage(depth_m)
        if (salt := values.get("salinity", values.get("conductivity"))) is not None:
            rows = rows[~descent.still_wetting(depth_m[rows], salt[rows])]
        rows = rows[~descent.spikes(depth_m[rows], speed_mps[rows])]
        # The equation is chosen again, now that only the rows that count can sway it.
        kept = {quantity: column[rows] for quantity, column in values.items()}
        depth_m, speed_mps = _depths_and_speeds(kept, readings.latitude_deg)
    else:
        depth_m, speed_mps = np.unique([depth_m, speed_mps], axis=1)
        if (repeated := np.flatnonzero(np.diff(depth_m) == 0)).size:
            raise ValueError(f"{file} gives two speeds at {depth_m[repeated[0]]:g} m")
    if depth_m.size < 2:
        raise ValueError(f"{file} has only one usable depth")
    if depth_m[0] > max(MAX_SURFACE_GAP_M, _DEEP_GAP_SHARE * depth_m[-1]):
        raise ValueError(f"{file} starts at {depth_m[0]:g} m, too far below the surface")

    if (noise_mps := thinning.noise_mps(depth_m, speed_mps)) > tolerance_mps / 5:
        logger.info("%s: averaged out noise of %.2g m/s.", file, noise_mps)
        depth_m, speed_mps = thinning.fit(depth_m, speed_mps, tolerance_mps / 2)
        tolerance_mps /= 2
    if depth_m[0] > 0:
        depth_m, speed_mps = np.append(0.0, depth_m), np.append(speed_mps[0], speed_mps)
    depth_m, speed_mps = thinning.thin(depth_m, speed_mps, tolerance_mps)
    return SoundSpeed(depth_m=depth_m, speed_mps=speed_mps)


def _read(file: Path, cast: int | None) -> Readings:
    require_small(file)
    with file.open("rb") as stream:
        signature = stream.read(8)
    if signature.startswith(argo.SIGNATURES):
        return argo.read_argo(file, signature, cast)
    for start, kind in _PACKED.items():
        if signature.startswith(start):
            raise ValueError(f"{file} is {kind}; unpack it, or export the cast as text")
    if cast:
        raise ValueError(f"only an Argo file has numbered profiles, and {file} is text")
    return read_text_cast(file)


def _in_water(readings: Readings) -> dict[str, Floats]:
    """Return the best columns that give a profile, without rows that were not measured in water."""
    faults = []
    for chosen in choices(readings):
        values = values_of(readings, chosen)
        if not values.keys() & {"salinity", "conductivity"} and (wet := wetness_column(readings)):
            with suppress(ValueError):  # The profile does not need this column.
                values |= values_of(readings, wet)
        try:
            return _plausible(readings, values, {name: chosen[name][0] for name in chosen})
        except ValueError as fault:  # A sensor may have been listed but not fitted.
            faults.append(fault)
    raise faults[0]


def _plausible(
    readings: Readings, values: dict[str, Floats], needed: dict[str, int]
) -> dict[str, Floats]:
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
    if vertical == "pressure" and is_placed.any():
        down -= _air_pressure_dbar(readings, down[is_placed], down[is_dry])

    # A logger may spend most of its time on deck.
    keep = ~is_dry
    expected = (is_given & keep & ~(is_long & (abs(down) < 1))).sum()
    for quantity, column in needed.items():
        low, high = _PLAUSIBLE[quantity]
        keep &= (values[quantity] >= low) & (values[quantity] <= high)
        if keep.sum() < expected / 2 or not keep.any():
            raise ValueError(
                f"{readings.path}: most values under {readings.names[column]!r} are missing or "
                f"outside {low} to {high}"
            )
    if not keep.all():
        logger.warning(
            "%s: left out %d rows with missing or impossible values or from the air, the first "
            "on %s.",
            readings.path,
            (~keep).sum(),
            readings.rows(int(keep.argmin())),
        )
    return {quantity: column[keep] for quantity, column in values.items()}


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


def _depths_and_speeds(
    values: dict[str, Floats], latitude_deg: float | None
) -> tuple[Floats, Floats]:
    import gsw

    latitude_deg = _LATITUDE_DEG if latitude_deg is None else latitude_deg
    vertical, down = next(iter(values.items()))
    depth_m = down if vertical == "depth" else -gsw.z_from_p(down, latitude_deg)
    if "speed" in values:
        return depth_m, values["speed"]
    pressure_dbar, temperature_c = gsw.p_from_z(-depth_m, latitude_deg), values["temperature"]
    salinity = values.get("salinity")
    if salinity is None:
        salinity = np.nan_to_num(
            gsw.SP_from_C(values["conductivity"], temperature_c, pressure_dbar)
        )
    water = {"temperature_c": temperature_c, "salinity_ppt": salinity, "depth_m": depth_m}
    # One equation serves the whole cast, since a change between two would be a false step.
    if all(
        low <= water[name].min() and water[name].max() <= high
        for name, (low, high) in MACKENZIE_LIMITS.items()
    ):
        return depth_m, mackenzie_speed_mps(**water)
    return depth_m, gsw.sound_speed_t_exact(gsw.SR_from_SP(salinity), temperature_c, pressure_dbar)
