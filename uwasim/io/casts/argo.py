"""Profiles from Argo floats, as NetCDF-3 or NetCDF-4."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from uwasim.core.arrays import Floats
from uwasim.io.casts.columns import Readings

SIGNATURES = (b"CDF\x01", b"CDF\x02", b"\x89HDF")
_QUANTITIES = {"PRES": "sea pressure", "TEMP": "temperature", "PSAL": "salinity"}
_WANTED = {
    name + suffix for name in _QUANTITIES for suffix in ("", "_QC", "_ADJUSTED", "_ADJUSTED_QC")
} | {"DATA_MODE", "PARAMETER_DATA_MODE", "STATION_PARAMETERS", "LATITUDE"}
_BAD_FLAGS = [b"3", b"4", b"9"]  # Probably bad, bad and missing.
_LEAST_FILL = 99_999

logger = logging.getLogger(__name__)


def _variables(path: Path, signature: bytes) -> dict[str, Any]:
    try:
        if signature.startswith(b"CDF"):
            from scipy.io import netcdf_file

            with netcdf_file(path, mmap=False) as file:
                found = {name: variable.data for name, variable in file.variables.items()}
        else:
            import h5py

            with h5py.File(path) as group:
                found = {name: group[name][...] for name in group if name.upper() in _WANTED}
    except (OSError, ValueError, TypeError, IndexError, KeyError, OverflowError) as error:
        raise ValueError(f"{path} is not a whole NetCDF file ({error})") from None
    return {name.upper(): values for name, values in found.items() if name.upper() in _WANTED}


def _flags(values: Any, shape: tuple[int, ...]) -> Any:
    """Return flags as letters, whether they were saved as letters, strings or numbers."""
    letters = values.astype("S1") if values.size == np.prod(shape) else values.view("S1")
    return letters.reshape(shape)


def _checked(variables: dict[str, Any], name: str) -> Floats:
    values = np.array(variables[name], np.float64, ndmin=2)
    values[~(abs(values) < _LEAST_FILL)] = np.nan
    if f"{name}_QC" in variables:
        values[np.isin(_flags(variables[f"{name}_QC"], values.shape), _BAD_FLAGS)] = np.nan
    return values


def _modes(variables: dict[str, Any], name: str, profiles: int) -> Any:
    """Return whether a quantity is raw (R) or adjusted (A, D) in each profile, where it is said."""
    if (modes := variables.get("PARAMETER_DATA_MODE")) is not None:
        modes = np.ascontiguousarray(modes.astype("S")).view("S1").reshape(profiles, -1)
        # Without their names, the parameters are in the order that the format lays down.
        own = np.arange(modes.shape[1]) == list(_QUANTITIES).index(name)
        if (listed := variables.get("STATION_PARAMETERS")) is not None:
            words = [b"".join(word).strip() for word in listed.astype("S").reshape(modes.size, -1)]
            own = np.reshape(words, modes.shape) == name.encode()
        return np.where(own, modes.view("u1"), 0).max(axis=1).astype("u1").view("S1")
    if "DATA_MODE" in variables and variables["DATA_MODE"].size == profiles:
        return _flags(variables["DATA_MODE"], (profiles,))
    return np.full(profiles, b" ")


def read_argo(path: Path, signature: bytes, cast: int | None) -> Readings:
    """Return one profile: adjusted values where there are any, less those flagged as bad."""
    variables = _variables(path, signature)
    if missing := [name for name in _QUANTITIES if name not in variables]:
        raise ValueError(f"{path} is not an Argo profile file: it has no {' or '.join(missing)}")
    columns = []
    for name in _QUANTITIES:
        values = _checked(variables, name)
        if f"{name}_ADJUSTED" in variables:
            adjusted = _checked(variables, f"{name}_ADJUSTED")
            modes = _modes(variables, name, len(adjusted))
            use = np.isfinite(adjusted).any(axis=1)
            use = np.where(np.isin(modes, [b"R", b"A", b"D"]), modes != b"R", use)
            values[use] = adjusted[use]
        columns.append(values)
    if len({column.shape for column in columns}) > 1 or columns[0].ndim != 2:
        raise ValueError(f"{path}: PRES, TEMP and PSAL must each be [profile, level]")
    table = np.stack(columns, axis=1)
    is_good = np.asarray(np.isfinite(table).all(axis=1))
    if cast is None:
        cast = int((is_good.sum(axis=1) > 1).argmax())
        if len(table) > 1:
            logger.warning("%s holds %d profiles; this is number %d.", path, len(table), cast)
    if not 0 <= cast < len(table):
        raise ValueError(f"{path} has profiles 0 to {len(table) - 1}, but not {cast}")
    levels = np.flatnonzero(is_good[cast])
    if levels.size < 2:
        raise ValueError(f"{path}: profile {cast} has fewer than two levels of good quality")
    if bad := np.isfinite(np.atleast_2d(_checked(variables, "PRES"))[cast]).sum() - levels.size:
        logger.warning("%s: left out %d levels that are missing or flagged as bad.", path, abs(bad))
    latitudes = np.ravel(variables.get("LATITUDE", []))
    latitude = float(latitudes[cast]) if latitudes.size == len(table) else np.nan
    chosen = table[cast][:, levels]
    return Readings(
        path=path,
        names=list(_QUANTITIES.values()),
        numbers=lambda columns: chosen[columns],
        rows=lambda row: f"level {levels[row]}",
        is_log=True,
        latitude_deg=latitude if abs(latitude) <= 90 else None,
    )
