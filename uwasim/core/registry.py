"""Named parts of one kind, such as noises or encoders, to which users can add their own."""

import hashlib
import inspect
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TypeVar, cast

Part = TypeVar("Part")


class Registry(Mapping[str, Part]):
    """A table of named parts, from which options, recipes and help take their choices.

    Parameters
    ----------
    kind
        What one part is called in messages, such as "noise".
    parts
        The built-in parts by name. Each is the part itself, or the text "module:name" of one that
        is imported on first use, so that listing the names is instant.

    Examples
    --------
    >>> windows = Registry("window", {"hann": "numpy:hanning"})
    >>> windows.named("Hann")(3).tolist()
    [0.0, 1.0, 0.0]
    """

    def __init__(self, kind: str, parts: Mapping[str, Part | str]) -> None:
        self._kind, self._parts, self._built_in = kind, dict(parts), frozenset(parts)
        self._digests: dict[str, str] = {}

    def register(self, name: str, part: Part) -> None:
        """Add a part of your own, or replace one that you added before.

        Parameters
        ----------
        name
            What options and recipes will call it: lower-case letters, digits, hyphens and
            underscores. It may not be the name of a built-in part.
        part
            The class or value that the registry's own description asks for.
        """
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
            raise ValueError(
                f"{name!r} cannot name a {self._kind}; use lower-case letters, digits, - and _"
            )
        if name in self._built_in:
            raise ValueError(f"{name} is a built-in {self._kind}; give yours another name")
        if isinstance(part, str):
            raise TypeError(f"register the {self._kind} itself, not the text {part!r}")
        self._parts[name], self._digests[name] = part, _file_digest(self._definition(part))

    def digests(self, names: Iterable[str]) -> dict[str, str]:
        """Identify the code of users' parts, so that nothing is resumed after it has changed.

        Parameters
        ----------
        names
            Any names. Those that are not of a user's part are left out.

        Returns
        -------
        dict
            The SHA-256 of the file that defines each part, or "" if it has no file.
        """
        return {
            f"{self._kind} {name}": self._digests[name] for name in names if name in self._digests
        }

    def named(self, name: str) -> Part:
        """Look a part up as a user would type it, and refuse a name that is not known.

        Parameters
        ----------
        name
            The part's name, in any letter case.

        Returns
        -------
        object
            The part.
        """
        if (key := str(name).strip().lower()) not in self:
            raise ValueError(f"unknown {self._kind} {name!r}; choose from {', '.join(self)}")
        return self[key]

    def _definition(self, part: Part) -> object:
        """Return what a user wrote to make a part."""
        return part

    def __getitem__(self, name: str) -> Part:
        if isinstance(part := self._parts[name], str):
            part = self._parts[name] = cast(Part, resolve_name(part))
        return part

    def __contains__(self, name: object) -> bool:
        return name in self._parts

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def __repr__(self) -> str:
        return f"Registry({self._kind!r}: {', '.join(self)})"


def _file_digest(part: object) -> str:
    part = getattr(part, "func", part)  # Of a `functools.partial`.
    defined = part if inspect.isclass(part) or inspect.isfunction(part) else type(part)
    try:
        return hashlib.sha256(Path(inspect.getfile(defined)).read_bytes()).hexdigest()
    except (OSError, TypeError):  # It was typed at a prompt.
        return ""
