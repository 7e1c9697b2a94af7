"""Every public name is documented in full, and is in the reference that `make docs` builds."""

import inspect
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import griffe
import pytest

from modsets.recipes.recipe import KEYS, SHORTHANDS

ROOT = Path(__file__).parents[1]
PACKAGES = ("uwasim", "modsets", "uwasim_ssl")
TAKE_RECIPE_KEYS = {
    "modsets.Recipe": "keys",
    "modsets.generate": "settings",
    "modsets.load_recipe": "settings",
}


def public_objects():
    """Yield the path and griffe's object of each public name, method and property."""
    loader = griffe.GriffeLoader(
        search_paths=[ROOT, ROOT / "ssl"],
        extensions=griffe.load_extensions("griffe_inherited_docstrings"),
    )
    for package in [loader.load(name) for name in PACKAGES]:
        for name in resolve_name(package.name).__all__:
            path, target = f"{package.name}.{name}", package[name].final_target
            yield path, target
            for key, member in target.all_members.items() if target.is_class else ():
                is_code = member.is_function or member.labels & {"property", "cached"}
                if is_code and (key == "__call__" or not key.startswith("_")):
                    yield f"{path}.{key}", member


PUBLIC = dict(public_objects())


def entries(target, *kinds):
    """Return the entries of some kinds of section that have a description."""
    sections = target.docstring.parse("numpy", warnings=False)
    found = [entry for part in sections if part.kind.value in kinds for entry in part.value]
    return [entry for entry in found if entry.description.strip()]


def parameters_of(path):
    """Return the parameters as Python sees them, with those that dataclasses and pydantic make."""
    value = resolve_name(path)
    if getattr(value, "_is_protocol", False):
        return {}
    if fields := getattr(value, "__pydantic_fields__", None):  # Its signature may not be built yet.
        return {name: inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in fields}
    try:
        found = inspect.signature(value).parameters
    except ValueError:  # An exception has no signature unless it defines one.
        return {}
    return {name: found[name] for name in found if name != "self" and not name.startswith("_")}


def unpacked_keys(path, parameter):
    """Return the keys of a parameter that is typed `**name: Unpack[SomeTypedDict]`."""
    if "Unpack[" not in str(hint := parameter.annotation):
        return set()
    if isinstance(hint, str):
        hint = eval(hint, vars(inspect.getmodule(resolve_name(path))))
    return set(hint.__args__[0].__annotations__)


def parameter_faults(path, target):
    parameters = parameters_of(path)
    listed = {e.name.lstrip("*") for e in entries(target, "parameters", "other parameters")}
    documented = listed | {entry.name for entry in entries(target, "attributes")}
    fields = getattr(resolve_name(path), "__pydantic_fields__", {})
    documented |= {name for name, field in fields.items() if field.description}
    known = set(parameters)
    if path in TAKE_RECIPE_KEYS:  # One entry leads to the keys, each of which has its own sentence.
        documented |= {name for name, key in KEYS.items() if key.about} | set(SHORTHANDS)
        known.add(TAKE_RECIPE_KEYS[path])
        yield from (f"does not name the key {name}" for name in KEYS if name not in parameters)
    for name, parameter in parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            known |= (keys := unpacked_keys(path, parameter))
            if not keys:
                yield f"hides parameters in **{name}"
            if keys and keys <= documented:
                continue
        if name not in documented:
            yield f"has no entry for {name}"
    for name in sorted(listed - known):
        yield f"documents {name}, which it does not take"


def faults(path, target):
    if not target.docstring or not target.docstring.value.strip():
        yield "has no docstring"
    elif target.is_function or target.is_class:
        yield from parameter_faults(path, target)
        gives = target.is_function and str(target.returns) not in ("None", "NoReturn")
        if gives and not entries(target, "returns", "yields"):
            yield "has no Returns or Yields section"


@pytest.mark.parametrize("path", PUBLIC)
def test_a_public_name_is_documented(path):
    if found := list(faults(path, PUBLIC[path])):
        pytest.fail(f"{path} {'; '.join(found)}", pytrace=False)


def test_the_built_reference_has_every_public_name(tmp_path):
    build = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    result = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    pages = "".join(page.read_text(encoding="utf-8") for page in tmp_path.glob("api/*/*.html"))
    assert set(PUBLIC) - set(re.findall(r'<h\d id="([\w.]+)"', pages)) == set()
