"""Makes one profile of a log: its descent, checked against its other sensors and its ascent."""

import logging
from pathlib import Path

import numpy as np

from uwasim.core.arrays import Floats
from uwasim.io.casts import descent, faults
from uwasim.io.casts.columns import SPEED_LIMITS_MPS, Readings
from uwasim.io.casts.water import Values, depths_and_speeds, down_of, rows_of, salinity_of

_LEAST_AGREEING = 0.1  # Twins that agree in fewer rows than this were never alike.

logger = logging.getLogger(__name__)


def clean_log(values: Values, readings: Readings) -> tuple[Floats, Floats]:
    """Return increasing depths, and their speeds."""
    path, latitude_deg = readings.path, readings.latitude_deg
    down, up = descent.passages(down_of(values))
    if down.size < 2:
        return depths_and_speeds(rows_of(values, down), latitude_deg)
    values, doubted = _sound_sensors(values, down, readings)
    depth_m, speed_mps = depths_and_speeds(values, latitude_deg)
    down, up = down[np.isfinite(speed_mps[down])], up[np.isfinite(speed_mps[up])]

    def without(bad: faults.Mask, reason: str) -> np.ndarray:
        if bad.any():
            _report(path, f"left out {bad.sum()} rows", depth_m[down[bad]], reason)
        return down if bad.all() else down[~bad]

    down = without(np.isin(down, doubted), "where its two sensors disagree")
    # A table may go on below its last measurement, with speeds that suit the depths.
    beyond = descent.overshoot(depth_m[down])
    ends = down[-beyond - 1 :: max(beyond, 1)]
    if beyond and (readings.is_log or not _follows_pressure(values, ends)):
        down = without(np.arange(down.size) >= down.size - beyond, "far below the others")
    if (salt := values.get("salinity", values.get("conductivity"))) is not None:
        down = down[~descent.still_wetting(depth_m[down], salt[down])]
    if (salinity := salinity_of(values)) is not None:
        from_air = bool(values["after air"][down[0]])
        count = faults.filling(
            depth_m[down], salinity[down], depth_m[up], salinity[up], from_air=from_air
        )
        down = without(np.arange(down.size) < count, "taken while the conductivity cell filled")
    down = down[~descent.spikes(depth_m[down], speed_mps[down])]

    if up.size > 2:
        differ = faults.against_ascent(depth_m[down], speed_mps[down], depth_m[up], speed_mps[up])
        ascent_mps = np.interp(depth_m[down], depth_m[up], speed_mps[up])
        if differ.any() and faults.has_failed(speed_mps[down], ascent_mps, differ):
            wrong_m = depth_m[down[differ]]
            _report(path, "took the ascent", wrong_m, "where the descent is erratic")
            span_m = wrong_m[0], wrong_m[-1]
            above, below = down[depth_m[down] < span_m[0]], down[depth_m[down] > span_m[1]]
            between = up[(depth_m[up] >= span_m[0]) & (depth_m[up] <= span_m[1])]
            down = np.concatenate([above, between, below])
        elif faults.lasting(differ).any():
            _report(path, "kept the descent", depth_m[down[differ]], "where the ascent differs")
    down = without(faults.dropouts(depth_m[down], speed_mps[down]), "where a sensor dropped out")
    down = without(faults.erratic(speed_mps[down]), "where the speed leaps to and fro")
    is_xbt = salt is None and "temperature" in values
    count = faults.before_break(depth_m[down], speed_mps[down], is_xbt=is_xbt)
    down = without(np.arange(down.size) >= count, "after a leap, as when a wire breaks")
    # The equation is chosen again, now that only the rows that count can sway it.
    return depths_and_speeds(rows_of(values, down), latitude_deg)


def _follows_pressure(values: Values, ends: np.ndarray) -> bool:
    if "speed" not in values:
        return False
    return bool(
        0.005 < np.diff(values["speed"][ends])[0] / np.diff(down_of(values)[ends])[0] < 0.03
    )


def _report(path: Path, what: str, depth_m: Floats, reason: str) -> None:
    logger.warning("%s: %s from %.4g to %.4g m, %s.", path, what, depth_m[0], depth_m[-1], reason)


def _second_sensors(values: Values) -> Values | None:
    """Return the columns as a second sensor gives them, if there is one for the speed."""
    spares = {name[:-2]: column for name, column in values.items() if name.endswith(" 2")}
    if not spares:
        return None
    # What was worked out from the first sensors gives way to what the second ones measured.
    stale = {"speed"} | ({"salinity"} if "conductivity" in spares else set())
    second = {name: column for name, column in values.items() if name not in stale} | spares
    is_whole = "speed" in second or ("temperature" in second and salinity_of(second) is not None)
    return second if is_whole else None


def _sound_sensors(
    values: Values, down: np.ndarray, readings: Readings
) -> tuple[Values, np.ndarray]:
    """Return the columns of whichever sensors worked, and the rows in which that cannot be told."""
    if (second := _second_sensors(values)) is None:
        return values, down[:0]
    with np.errstate(invalid="ignore"):
        depth_m, first_mps = depths_and_speeds(rows_of(values, down), readings.latitude_deg)
        second_mps = depths_and_speeds(rows_of(second, down), readings.latitude_deg)[1]
    is_given = (second_mps > SPEED_LIMITS_MPS[0]) & (second_mps < SPEED_LIMITS_MPS[1])
    differ = faults.lasting(is_given & (abs(first_mps - second_mps) > faults.TWIN_MPS))
    if not differ.any() or is_given.mean() < 0.9:
        return values, down[:0]

    # Salinity may well be the same at every depth.
    measured = values.keys() & {"speed", "temperature", "conductivity"}
    twins = [(values[name][down], second[name][down]) for name in measured if f"{name} 2" in values]
    if any(faults.is_stuck(theirs, own, differ) for own, theirs in twins):
        return values, down[:0]
    is_stuck = any(faults.is_stuck(own, theirs, differ) for own, theirs in twins)
    if is_stuck or faults.has_failed(first_mps, second_mps, differ):
        _report(
            readings.path, "the first sensors failed", depth_m[differ], "so the second are used"
        )
        return second, down[~is_given]
    if faults.has_failed(second_mps, first_mps, differ):
        return values, down[:0]
    if differ.mean() > 1 - _LEAST_AGREEING:
        _report(readings.path, "kept the first sensors", depth_m[differ], "where the second differ")
        return values, down[:0]
    return values, down[differ]
