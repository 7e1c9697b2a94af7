"""Recipes from names, TOML files and single settings; and back to TOML."""

import difflib
import json
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from os import PathLike
from pathlib import Path
from types import NoneType
from typing import Any, get_args

from pydantic import ValidationError

from modsets.recipes import custom_waveforms
from modsets.recipes.builtin import RECIPES
from modsets.recipes.effects import require_effect
from modsets.recipes.fields import SECTIONS
from modsets.recipes.recipe import Recipe
from modsets.recipes.values import CHANNEL_KINDS, NOISE_KINDS, PROFILE_KINDS, listed, lower_case
from uwasim.ocean import Seabed

RecipeSource = Recipe | str | PathLike[str]

MAX_FILE_BYTES = 1_000_000
_KEYS = [setting.name for setting in fields(Recipe)] + ["seabed"]
_OPTIONAL = {setting.name for setting in fields(Recipe) if NoneType in get_args(setting.type)}
_UNSET = ("none", "null", "")  # TOML has no way to say so.
# Setting one of these unsets the others.
_RIVALS = [
    ("source_depth_m", "source_depth_fraction"),
    ("receiver_depth_m", "receiver_depth_fraction"),
    ("snr_db", "snr_range_db", "source_level_db"),
]


def load_recipe(source: RecipeSource = "harbour", /, **settings: Any) -> Recipe:
    """Return a built-in recipe or the one in a TOML file, with some settings changed.

    A file holds only what differs from its `base`, a built-in recipe that is `harbour` by default.

    Examples
    --------
    >>> load_recipe("shallow-sea", snr_db="-6:6:6", range_m=500).snr_db
    (-6.0, 0.0, 6.0)
    """
    written: set[str] = set()
    if isinstance(source, Recipe):
        values = asdict(source)
    elif lower_case(source) in RECIPES:
        values = asdict(RECIPES[lower_case(source)].recipe)
    elif Path(source).is_file():
        try:
            values, written = _read(Path(source))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{source}: {error}") from None
    else:
        raise ValueError(f"{source} is neither a file nor a built-in recipe ({', '.join(RECIPES)})")
    changes = _changes(settings)
    try:
        recipe = Recipe(**_changed(values, changes))
    except ValidationError as error:
        raise ValueError(_one_line(error)) from None
    for key in sorted(changes.keys() | written):
        # A printed recipe has every key, with the values of a built-in one.
        usual = [getattr(one.recipe, key) for one in RECIPES.values()]
        if getattr(recipe, key) not in [None, *([values[key]] if key in changes else usual)]:
            try:
                require_effect(recipe, key)
            except ValueError:
                if key in changes or not changes:
                    raise
                load_recipe(source)  # The file is in order if the changes switched its part off.
    return recipe


def parse_setting(text: str) -> tuple[str, Any]:
    """Read `key=value`, where the value is TOML or else plain text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"expected key=value, got {text!r}")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        plain = value.strip()
        is_list = plain.startswith("[") and plain.endswith("]")  # As a shell leaves ["a","b"].
        return key, [part.strip() for part in plain[1:-1].split(",")] if is_list else plain


def recipe_toml(recipe: Recipe) -> str:
    """Return a recipe as commented TOML that `load_recipe` reads back."""
    lines = [
        "# Each example draws uniformly from a range, [low, high]. One number fixes the value."
    ]
    sections: dict[str, list[str]] = {section: [] for section in SECTIONS}
    section = SECTIONS[0]
    for setting in fields(recipe):
        section = setting.metadata["section"] or section
        value = getattr(recipe, setting.name)
        line = f"# {setting.name} =" if value is None else f"{setting.name} = {_toml(value)}"
        sections[section].append(f"{line:<46}  # {setting.metadata['about']}")
    for section, settings in sections.items():
        lines += ["", f"# ---- {section} ----", *settings]
    return "\n".join(lines) + "\n"


def _toml(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False).removesuffix(".0")


def _normal_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _read(path: Path) -> tuple[dict[str, Any], set[str]]:
    """Return all of a file's settings, and the keys that it gives itself."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"a recipe may be at most {MAX_FILE_BYTES // 10**6} MB")
    written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    if not written:
        raise ValueError("the file holds no settings")
    base = next(
        (written.pop(key) for key in list(written) if _normal_key(key) == "base"), "harbour"
    )
    if not isinstance(base, str) or lower_case(base) not in RECIPES:
        raise ValueError(f"base must be one of {', '.join(RECIPES)}, got {base!r}")
    changes = _changes(written)

    def beside_recipe(value: Any) -> Any:
        if isinstance(value, list):
            return [beside_recipe(item) for item in value]
        is_path = isinstance(value, str) and lower_case(value.split(",")[0]) not in (
            "",
            *NOISE_KINDS,
            *PROFILE_KINDS,
            *CHANNEL_KINDS,
        )
        return path.parent / value if is_path else value

    changes |= {
        key: beside_recipe(changes[key]) for key in changes.keys() & {"profile", "noise", "channel"}
    }
    values = asdict(RECIPES[lower_case(base)].recipe) | {"name": path.stem}
    return _changed(values, changes, path.parent), set(changes)


def _changed(
    values: dict[str, Any], changes: dict[str, Any], folder: Path | None = None
) -> dict[str, Any]:
    """Apply changes. Own waveforms may stand among the classes; listed apart, they join them."""

    def reference(entry: Any) -> str:
        written = custom_waveforms.reference_to(entry)
        return custom_waveforms.beside(folder, written) if folder else written

    if not changes.keys() & {"modulations", "own_waveforms"}:
        return values | changes
    references = list(values["own_waveforms"])
    if "own_waveforms" in changes:
        references = [reference(entry) for entry in listed(changes["own_waveforms"])]
    known = {custom_waveforms.class_name(written): written for written in references}
    if len(known) < len(references):
        return values | changes  # The recipe names the clash.
    entries = changes.get("modulations")
    if entries is None:
        dropped = set(map(custom_waveforms.class_name, values["own_waveforms"])) - known.keys()
        entries = [name for name in values["modulations"] if name not in dropped]
        entries += [name for name in known if name not in entries]
    names = []
    for entry in listed(entries):
        if custom_waveforms.is_own(entry) and entry not in known:
            written = reference(entry)
            entry = custom_waveforms.class_name(written)
            known[entry] = written
        names.append(entry)
    return values | changes | {"modulations": names, "own_waveforms": list(known.values())}


def check_settings(settings: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Return settings under their proper keys. Refuse unknown keys, and any that is set twice."""
    changes: dict[str, Any] = {}
    for written, value in settings:
        key = _normal_key(written)
        if isinstance(value, dict):
            raise ValueError(f"unknown key [{written}]: a recipe has plain keys and no tables")
        if key not in _KEYS:
            close = [name for name in _KEYS if name.startswith(key)] or difflib.get_close_matches(
                key, _KEYS
            )
            hint = (
                f"did you mean {close[0]}?" if close else "`uwasim recipes harbour` shows them all"
            )
            raise ValueError(f"unknown key {written!r}; {hint}")
        if key in changes:
            raise ValueError(f"{key} is set twice")
        changes[key] = (
            None
            if key in _OPTIONAL and isinstance(value, str) and lower_case(value) in _UNSET
            else value
        )
    return changes


def _changes(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return what settings change, with all that each one implies."""
    changes = check_settings(settings.items())
    implied: dict[str, Any] = {
        key: None
        for keys in _RIVALS
        for key in keys
        if any(changes.get(k) is not None for k in keys)
    }
    if "seabed" in changes:
        sediment = asdict(Seabed.named(str(changes.pop("seabed"))))
        implied |= {
            f"seabed_{name}": sediment[name] for name in sediment if f"seabed_{name}" in _KEYS
        }
        if both := sorted(key for key in changes if key.startswith("seabed_")):
            raise ValueError(f"seabed and {both[0]} are both set; keep one")
    return implied | changes


def _one_line(error: ValidationError) -> str:
    fault = error.errors()[0]
    where = f"{fault['loc'][0]}: " if fault["loc"] else ""
    if fault["type"] == "value_error":
        return f"{where}{fault['ctx']['error']}"
    expected = fault["msg"].removeprefix("Input ").split(", unable")[0]
    return f"{where}{fault['input']!r} {expected}"
