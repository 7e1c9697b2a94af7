"""Scenes as TOML. Tables and keys are named as the classes and parameters that they fill."""

import difflib
import inspect
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from uwasim.core.checks import require_between
from uwasim.ocean.absorption import FrancoisGarrison, LossProfile, thorp_db_per_km
from uwasim.ocean.boundaries import (
    CONCRETE,
    RIGID,
    VACUUM,
    ReflectionTable,
    Relief,
    RoughSurface,
    Tank,
)
from uwasim.ocean.environment import MAX_RECEIVERS, Environment, Link
from uwasim.ocean.scene import BEAMS, MODES, Grid, Scene
from uwasim.ocean.seabed import SEDIMENTS, Seabed
from uwasim.ocean.sound_speed import CurvedSoundSpeed, SoundSpeed, SoundSpeedSection
from uwasim.ocean.source import BeamPattern, Source

MAX_FILE_BYTES = 20_000_000
_LARGEST = 1e15  # Of any number: beyond every use, and safe in single precision.

Built = TypeVar("Built")
Reader = Callable[[str, Any], Any]  # From a key's dotted name and its TOML value to ours.

_MATERIALS = {"vacuum": VACUUM, "rigid": RIGID, "concrete": CONCRETE, **SEDIMENTS}


def read_toml(path: Path) -> Scene:
    """Return the scene in a file. Casts that it names are found beside it."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"a scene may be at most {MAX_FILE_BYTES // 10**6} MB")
    written = _table("", tomllib.loads(path.read_text(encoding="utf-8-sig")))
    return _build(
        Scene,
        "",
        {"name": path.stem} | written,
        environment=partial(_environment, path.parent),
        link=_link,
        name=lambda _, value: str(value),
        grid=partial(_build, Grid),
        mode=partial(_named, {mode: mode for mode in MODES} | {"semi-coherent": MODES[1]}),
        beams=partial(_named, {beams: beams for beams in BEAMS}),
    )


def _table(where: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{where} must be a table, got {value!r}")
    table = {key.strip().lower().replace("-", "_"): item for key, item in value.items()}
    if len(table) < len(value):
        raise ValueError(f"{where or 'the file'} has one key in two spellings")
    return table


def _build(make: Callable[..., Built], where: str, value: Any, /, **readers: Reader) -> Built:
    """Call `make` with a table's values: numbers, or whatever a key's reader takes."""
    table, prefix = _table(where, value), f"{where}." if where else ""
    parameters = inspect.signature(make).parameters
    arguments = {}
    for key, item in table.items():
        if key not in parameters:
            close = difflib.get_close_matches(key, parameters, 1)
            hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(parameters)}"
            raise ValueError(f"unknown key {prefix}{key}; {hint}")
        annotation = parameters[key].annotation
        plain = _flag if annotation is bool else _number if annotation in _SCALARS else _numbers
        arguments[key] = readers.get(key, plain)(prefix + key, item)
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in table:
            raise ValueError(f"{prefix}{key} is missing")
    return make(**arguments)


_SCALARS = (float, float | None)


def _flag(where: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{where} must be true or false, got {value!r}")
    return value


def _number(where: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"{where} must be a number, got {value!r}")
    require_between(-_LARGEST, _LARGEST, **{where: value})
    return value


def _evenly(*, start: float, stop: float, count: float) -> Any:
    require_between(1, MAX_RECEIVERS, count=count)
    if count != int(count):
        raise ValueError(f"count must be a whole number, got {count}")
    return np.linspace(start, stop, int(count))


def _numbers(where: str, value: Any) -> Any:
    if isinstance(value, dict):
        return _build(_evenly, where, value)
    if not isinstance(value, list):
        return _number(where, value)
    items = [_numbers(where, item) for item in value]
    if len({np.shape(item) for item in items}) > 1:
        raise ValueError(f"the rows of {where} differ in length")
    return items


def _named(choices: dict[str, Any], where: str, value: Any) -> Any:
    if not isinstance(value, str) or value.strip().lower() not in choices:
        raise ValueError(f"{where} must be one of {', '.join(choices)}, got {value!r}")
    return choices[value.strip().lower()]


def _relief(where: str, value: Any) -> float | Relief:
    return _build(Relief, where, value) if isinstance(value, dict) else _number(where, value)


def _material(where: str, value: Any) -> Any:
    if not isinstance(value, dict):
        return _named(_MATERIALS, where, value)
    kinds: dict[str, Callable[..., Any]] = {
        "wind_speed_mps": RoughSurface.from_wind,
        "rms_height_m": RoughSurface,
        "grazing_deg": ReflectionTable,
    }
    make = next((kinds[key] for key in _table(where, value) if key in kinds), Seabed)
    return _build(make, where, value)


def _materials(where: str, value: Any) -> Any:
    if isinstance(value, list):
        return tuple(_material(where, item) for item in value)
    return _material(where, value)


def _sound_speed(folder: Path, where: str, value: Any) -> Any:
    if isinstance(value, str):
        if value.strip().lower() == "munk":
            return SoundSpeed.munk()
        from uwasim.io.casts.ctd import read_cast

        return read_cast(folder / value)
    if not isinstance(value, dict):
        return _number(where, value)
    table = _table(where, value)
    if table.keys() == {"munk"}:
        return _build(SoundSpeed.munk, f"{where}.munk", table["munk"])
    if "range_m" in table:
        return _build(SoundSpeedSection, where, table)
    kind = CurvedSoundSpeed if "interpolation" in table else SoundSpeed
    return _build(kind, where, table, interpolation=lambda _, text: str(text).lower())


def _absorption(where: str, value: Any) -> Any:
    if isinstance(value, dict):
        return _build(FrancoisGarrison, where, value)
    return _named({"thorp": thorp_db_per_km, "none": None}, where, value)


def _environment(folder: Path, where: str, value: Any) -> Environment:
    return _build(
        Environment,
        where,
        value,
        depth_m=_relief,
        surface_depth_m=_relief,
        sound_speed=partial(_sound_speed, folder),
        seabed=_materials,
        surface=_materials,
        absorption=_absorption,
        loss_profile=partial(_build, LossProfile),
        tank=partial(_build, Tank, walls=_material),
    )


def _link(where: str, value: Any) -> Link:
    table = _table(where, value)
    is_grid = _flag(f"{where}.grid", table.pop("grid", False))

    def make(**arguments: Any) -> Link:
        return Link.grid(**arguments) if is_grid else Link(**arguments)

    make.__signature__ = inspect.signature(Link)  # type: ignore[attr-defined]
    source = partial(_build, Source, pattern=partial(_build, BeamPattern))
    return _build(make, where, table, source=source)
