"""How a recipe names users' own waveforms. Nothing here runs or reads them."""

import re
from collections.abc import Callable
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from modsets.recipes.values import NOISE_CLASS, listed
from uwasim.waveforms import known_name

_FUNCTION = re.compile(r"(.+\.py|[\w.]{2,}):(\w+)")
_RESERVED = (NOISE_CLASS, "signal")


class GivenFunction(str):
    """The name of a function, which is all that a store records, with the function itself."""

    function: Callable[..., Any]


def is_own(entry: Any) -> bool:
    """Tell a function or a path, in a list of classes, from the name of a class."""
    if isinstance(entry, str):
        return any(mark in entry for mark in ":/\\.")
    return callable(entry) or isinstance(entry, PathLike)


def is_function(reference: str) -> bool:
    return isinstance(reference, GivenFunction) or bool(_FUNCTION.fullmatch(reference))


def reference_to(entry: Any) -> str:
    if callable(entry):
        if not getattr(entry, "__name__", "").isidentifier():
            raise ValueError("a waveform's class is named after its function, so write it with def")
        given = GivenFunction(f"{entry.__module__ or '__main__'}:{entry.__name__}")
        given.function = entry
        return given
    if not isinstance(entry, str | PathLike) or entry == "":
        raise ValueError(f'expected "file.py:function" or a folder, got {entry!r}')
    if fspath(entry).endswith(".py"):
        raise ValueError(f"name the function too, as in {fspath(entry)}:warble")
    return str(fspath(entry)) if isinstance(entry, PathLike) else entry


def class_name(reference: str) -> str:
    """Return the class of a waveform: the name of its function, folder or file."""
    if is_function(reference):
        name = reference.rpartition(":")[2]
    else:
        path = Path(reference)
        name = path.stem if path.suffix[1:2].isalpha() else path.name
    name = name.strip().lower()
    if known_name(name) or name in _RESERVED or not name.strip("."):
        raise ValueError(f"{reference} would be the class {name!r}; give it a name of its own")
    return name


def beside(folder: Path, reference: str) -> str:
    """Return a reference that a recipe in a folder makes."""
    is_module = is_function(reference) and ".py:" not in reference
    return reference if is_module else str(folder / reference)


def _named_apart(references: tuple[str, ...]) -> tuple[str, ...]:
    names = [class_name(reference) for reference in references]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two waveforms would be the class {twice[0]!r}")
    return references


References = Annotated[
    tuple[Any, ...],
    BeforeValidator(lambda value: [reference_to(entry) for entry in listed(value)]),
    AfterValidator(_named_apart),
]
