"""Scenes as TOML. Tables and keys are named as the classes and parameters that they fill."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import CoreSchema, SchemaValidator, ValidationError, core_schema

from uwasim.core.checks import require_between
from uwasim.io.toml_schema import (
    FLAG,
    NUMBER,
    converted,
    forms,
    is_list,
    is_table,
    keys_of,
    list_of,
    named,
    one_line,
    table,
    with_numbers,
)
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


def read_toml(path: Path) -> Scene:
    """Return the scene in a file. Casts that it names are found beside it."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"a scene may be at most {MAX_FILE_BYTES // 10**6} MB")
    written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    if "name" not in keys_of(written):
        written["name"] = path.stem
    try:
        scene: Scene = _validator().validate_python(written, context=path.parent)
    except ValidationError as error:
        raise ValueError(one_line(error)) from None
    return scene


@cache
def _validator() -> SchemaValidator:
    scene = table(
        Scene,
        environment=_environment(),
        link=table(_link, Link, source=table(Source, pattern=table(BeamPattern)), grid=FLAG),
        name=converted(str),
        grid=table(Grid),
        mode=named({mode: mode for mode in MODES} | {"semi-coherent": "semicoherent"}),
        beams=named({beams: beams for beams in BEAMS}),
    )
    return SchemaValidator(with_numbers(scene, evenly_spaced=table(_evenly_spaced)))


def _environment() -> CoreSchema:
    depth, material = forms((is_table, table(Relief)), otherwise=NUMBER), _material()
    materials = forms((is_list, converted(tuple, list_of(material))), otherwise=material)
    return table(
        Environment,
        depth_m=depth,
        surface_depth_m=depth,
        sound_speed=_sound_speed(),
        seabed=materials,
        surface=materials,
        absorption=forms(
            (is_table, table(FrancoisGarrison)),
            otherwise=named({"thorp": thorp_db_per_km, "none": None}),
        ),
        loss_profile=table(LossProfile),
        tank=table(Tank, walls=material),
    )


def _material() -> CoreSchema:
    return forms(
        (lambda value: "wind_speed_mps" in keys_of(value), table(RoughSurface.from_wind)),
        (lambda value: "rms_height_m" in keys_of(value), table(RoughSurface)),
        (lambda value: "grazing_deg" in keys_of(value), table(ReflectionTable)),
        (is_table, table(Seabed)),
        otherwise=named({"vacuum": VACUUM, "rigid": RIGID, "concrete": CONCRETE, **SEDIMENTS}),
    )


def _sound_speed() -> CoreSchema:
    munk = table(lambda munk: munk, munk=table(SoundSpeed.munk))
    curved = table(CurvedSoundSpeed, interpolation=converted(lambda text: str(text).lower()))
    by_name = core_schema.with_info_plain_validator_function(_named_profile)
    return forms(
        (lambda value: isinstance(value, str), by_name),
        (lambda value: keys_of(value) == ["munk"], munk),
        (lambda value: "range_m" in keys_of(value), table(SoundSpeedSection)),
        (lambda value: "interpolation" in keys_of(value), curved),
        (is_table, table(SoundSpeed)),
        otherwise=NUMBER,
    )


def _named_profile(name: str, info: core_schema.ValidationInfo[Path]) -> SoundSpeed:
    if name.strip().lower() == "munk":
        return SoundSpeed.munk()
    if not (file := info.context / name).exists():
        raise ValueError(f"environment.sound_speed names the cast {file}, which does not exist")
    from uwasim.io.casts.ctd import read_cast

    return read_cast(file)


def _link(*, grid: bool = False, **arguments: Any) -> Link:
    return Link.grid(**arguments) if grid else Link(**arguments)


def _evenly_spaced(*, start: float, stop: float, count: float) -> Any:
    require_between(1, MAX_RECEIVERS, count=count)
    if count != int(count):
        raise ValueError(f"count must be a whole number, got {count}")
    return np.linspace(start, stop, int(count))
