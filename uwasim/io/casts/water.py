"""Derives the depth, salinity or sound speed that a CTD cast did not measure."""

import numpy as np

from uwasim.core.arrays import Floats
from uwasim.ocean.sound_speed import MACKENZIE_LIMITS, mackenzie_speed_mps

Values = dict[str, Floats]
"""Columns by quantity. The first is the depth or the pressure."""

_LATITUDE_DEG = 45  # Where a file gives none; the true one would move depths by under 0.3%.
_LEAST_OCEAN_SALINITY = 30
_STANDARD_SALINITY = 35.16504
_MPS_PER_SALINITY = 1.2


def rows_of(values: Values, rows: np.ndarray) -> Values:
    return {quantity: column[rows] for quantity, column in values.items()}


def down_of(values: Values) -> Floats:
    """Return the depth in metres or the pressure in decibars, which are within 3% of each other."""
    return next(iter(values.values()))


def salinity_of(values: Values) -> Floats | None:
    """Return the salinity as it was measured, or from the conductivity."""
    if "salinity" in values or not values.keys() >= {"conductivity", "temperature"}:
        return values.get("salinity")
    import gsw

    with np.errstate(all="ignore"):
        salinity = gsw.SP_from_C(values["conductivity"], values["temperature"], down_of(values))
    return np.where(values["conductivity"] < 0.01, 0, salinity)


def depths_and_speeds(values: Values, latitude_deg: float | None) -> tuple[Floats, Floats]:
    import gsw

    latitude_deg = _LATITUDE_DEG if latitude_deg is None else latitude_deg
    down, salinity = down_of(values), salinity_of(values)
    if "depth" in values:
        depth_m, pressure_dbar = down, gsw.p_from_z(-down, latitude_deg)
    else:
        depth_m, pressure_dbar = -gsw.z_from_p(down, latitude_deg) * _lightness(values), down
    if "speed" in values or salinity is None:
        return depth_m, values["speed"]
    temperature_c, salinity = values["temperature"], np.nan_to_num(salinity)
    water = {"temperature_c": temperature_c, "salinity_ppt": salinity, "depth_m": depth_m}
    # One equation serves the whole cast, since a change between two would be a false step.
    if all(
        low <= water[name].min() and water[name].max() <= high
        for name, (low, high) in MACKENZIE_LIMITS.items()
    ):
        return depth_m, mackenzie_speed_mps(**water)
    with np.errstate(all="ignore"):
        absolute = gsw.SR_from_SP(salinity)
        return depth_m, gsw.sound_speed_t_exact(absolute, temperature_c, pressure_dbar)


def _lightness(values: Values) -> Floats | float:
    """Return how much further down each pressure is than in a standard ocean: 2.8% in a lake."""
    import gsw

    down, salinity = down_of(values), salinity_of(values)
    temperature_c = values.get("temperature", np.full(down.size, 10.0))
    with np.errstate(all="ignore"):
        if salinity is None and "temperature" in values:
            fresh_mps = gsw.sound_speed_t_exact(0, temperature_c, down)
            salinity = np.maximum(values["speed"] - fresh_mps, 0) / _MPS_PER_SALINITY
        if salinity is None:
            return 1.0
        density = gsw.rho_t_exact(gsw.SR_from_SP(salinity), temperature_c, down)
    known = np.flatnonzero((salinity >= 0) & (salinity < 45) & (abs(temperature_c - 20) < 25))
    if not known.size or np.median(salinity[known]) >= _LEAST_OCEAN_SALINITY:
        return 1.0
    known = known[np.argsort(down[known])]
    ratio = gsw.rho(_STANDARD_SALINITY, 0, down[known]) / density[known]
    summed = np.cumsum(ratio * np.diff(down[known], prepend=-1e-9))
    return np.asarray(np.interp(down, down[known], summed / (down[known] + 1e-9)))
