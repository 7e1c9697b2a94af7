"""Recipes from names, TOML files and single settings; and back to TOML."""

import json
import textwrap
import tomllib
from collections.abc import Container, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from modsets.recipes import custom_waveforms
from modsets.recipes.builtin import RECIPES
from modsets.recipes.recipe import (
    KEYS,
    SECTIONS,
    SHORTHANDS,
    Recipe,
    changing_keys,
    find_key,
    require_effect,
)
from modsets.recipes.values import listed, lower_case

RecipeSource = Recipe | str | PathLike[str]

MAX_FILE_BYTES = 1_000_000
_UNSET = ("none", "null", "")  # TOML has no way to say so.
_COMMENT_COLUMNS = 98


@changing_keys
def load_recipe(
    source: RecipeSource = "harbour",
    /,
    *,
    modulations: str | Iterable[Any] | None = None,
    snr_db: str | float | Iterable[float] | None = None,
    per_class: int | None = None,
    samples: int | None = None,
    noise: str | PathLike[str] | Iterable[str | PathLike[str]] | None = None,
    **settings: Any,
) -> Recipe:
    """Return a built-in recipe or the one in a TOML file, with some keys changed.

    A file holds only what differs from its `base`, a built-in recipe that is `harbour` by default.
    The keys that are changed most often are named here, and keep the recipe's values if left out.

    Parameters
    ----------
    source
        The name of one of `RECIPES`, the path of a TOML file, or a `Recipe`.
    modulations
        The classes: names of waveforms, "noise", or waveforms of your own, each as a function,
        "file.py:function" or a folder.
    snr_db
        The in-band SNRs in decibels, as one number, a list or "START:STOP:STEP".
    per_class
        The number of examples of each class at each SNR.
    samples
        The length of a frame.
    noise
        The kinds of noise, or a path of recordings, from which each example draws one.
    **settings
        Any other keys of a recipe, such as ``range_m=(500, 1000)``, which `recipe_toml` lists and
        explains. All are checked before anything else is done.

    Returns
    -------
    Recipe
        The recipe with the changes made.

    Raises
    ------
    ValueError
        If a key is unknown or would have no effect, a value is out of range, or some values do
        not go together.

    Examples
    --------
    >>> load_recipe("shallow-sea", snr_db="-6:6:6", range_m=500).snr_db
    (-6.0, 0.0, 6.0)
    """
    written: set[str] = set()
    if isinstance(source, Recipe):
        values = source.to_dict()
    elif lower_case(source) in RECIPES:
        values = RECIPES[lower_case(source)].recipe.to_dict()
    elif Path(source).is_file():
        try:
            values, written = _read(Path(source))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{source}: {error}") from None
    else:
        raise ValueError(f"{source} is neither a file nor a built-in recipe ({', '.join(RECIPES)})")
    common = {
        "modulations": modulations,
        "snr_db": snr_db,
        "per_class": per_class,
        "samples": samples,
        "noise": noise,
    }
    changes = _changes(
        {key: value for key, value in common.items() if value is not None} | settings
    )
    recipe = Recipe(**_changed(values, changes))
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
    """Write a recipe as TOML, with a comment that explains each key.

    Parameters
    ----------
    recipe
        The recipe to write.

    Returns
    -------
    str
        Text that `load_recipe` reads back from a file. A key that is unset is commented out.

    Examples
    --------
    >>> "range_m = [40, 80]" in recipe_toml(load_recipe("harbour"))
    True
    """
    lines = [
        "# Each example draws uniformly from a range, [low, high]. One number fixes the value."
    ]
    for section in SECTIONS.values():
        lines += ["", f"# ---- {section.title} ----"] if section.keys else []
        for name, key in section.keys.items():
            value = getattr(recipe, name)
            lines += ["", *(f"# {line}" for line in textwrap.wrap(key.about, _COMMENT_COLUMNS))]
            lines.append(f"# {name} =" if value is None else f"{name} = {_toml(value)}")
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

    def beside_recipe(value: Any, kinds: Container[str]) -> Any:
        if isinstance(value, list):
            return [beside_recipe(item, kinds) for item in value]
        first = lower_case(value.split(",")[0]) if isinstance(value, str) else ""
        return path.parent / value if first and first not in kinds else value

    changes |= {k: beside_recipe(changes[k], KEYS[k].kinds) for k in changes if KEYS[k].kinds}
    values = RECIPES[lower_case(base)].recipe.to_dict() | {"name": path.stem}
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
        is_optional = key not in SHORTHANDS and find_key(key).is_optional
        if key in changes:
            raise ValueError(f"{key} is set twice")
        is_unset = is_optional and isinstance(value, str) and lower_case(value) in _UNSET
        changes[key] = None if is_unset else value
    return changes


def _changes(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return what settings change, with all that each one implies."""
    changes = check_settings(settings.items())
    for section in SECTIONS.values():
        changes = section.expanded(changes)
    return changes
