"""How a section of a recipe declares its keys, and what a recipe asks of it."""

from collections.abc import Callable, Container, Mapping
from functools import cache
from types import NoneType
from typing import Any, ClassVar, NamedTuple, get_args

from pydantic import ConfigDict, TypeAdapter, ValidationError

from modsets.recipes.draws import Draws
from modsets.store.columns import Labels, Units
from uwasim.core import require_between


class Need(NamedTuple):
    """What a key needs before it has any effect, so that none is accepted and ignored."""

    what: str
    is_met: Callable[[Any], object]  # It is given the key's section.
    after: "Need | None" = None  # A wider need, which is named first.

    def lacking(self, section: "Section") -> str | None:
        wider = self.after.lacking(section) if self.after else None
        return wider or (None if self.is_met(section) else self.what)


class Key(NamedTuple):
    """One setting of a recipe. `key` declares it, and its annotation gives its type."""

    default: Any
    about: str
    limits: tuple[float, float] | None
    needs: Need | None
    kinds: Container[str]
    name: str = ""
    type: Any = None

    @property
    def is_optional(self) -> bool:
        return NoneType in get_args(self.type)

    def checked(self, written: Any) -> Any:
        """Return a value as the key holds it, from any of the ways in which users may write it."""
        try:
            value = _validator(self.type)(written)
        except ValidationError as error:
            raise ValueError(f"{self.name}: {_one_line(error)}") from None
        if self.limits and value is not None:
            for number in value if isinstance(value, tuple) else [value]:
                require_between(*self.limits, **{self.name: number})
        return value


def key(
    default: Any,
    about: str,
    limits: tuple[float, float] | None = None,
    *,
    needs: Need | None = None,
    kinds: Container[str] = (),
) -> Any:
    """Declare a key in the body of a section.

    Parameters
    ----------
    default
        Its value in the `harbour` recipe, and in stores that were written before it existed.
    about
        Whole sentences, which become its comment in TOML.
    limits
        The least and the greatest of any number in it.
    needs
        What must hold for it to have an effect.
    kinds
        For a key that may be a path, the words that are not paths.
    """
    return Key(default, about, limits, needs, kinds)


class Section:
    """Some keys of a recipe, with their checks, their label columns and their draws.

    An attribute that is annotated with another section's class is given that section of the same
    recipe, which is checked and drawn before this one.

    Attributes
    ----------
    title
        The heading in TOML.
    columns
        The units of the label columns that the section may give a store.
    signal_columns
        Those that describe a signal, and so are blank in a frame of noise alone.
    rivals
        Groups of keys of which setting one unsets the others.
    shorthands
        Names that may be set like keys, and that `expanded` turns into keys.
    """

    title: ClassVar[str]
    columns: ClassVar[Units] = {}
    signal_columns: ClassVar[tuple[str, ...]] = ()
    rivals: ClassVar[tuple[tuple[str, ...], ...]] = ()
    shorthands: ClassVar[tuple[str, ...]] = ()
    keys: ClassVar[dict[str, Key]]
    uses: ClassVar[dict[str, type["Section"]]]

    def __init_subclass__(cls) -> None:
        cls.keys, cls.uses = {}, {}
        for name, annotation in cls.__annotations__.items():
            if isinstance(declared := vars(cls).get(name), Key):
                cls.keys[name] = declared._replace(name=name, type=annotation)
            elif declared is None:
                cls.uses[name] = annotation

    def __init__(
        self, values: Mapping[str, Any], others: Mapping[type["Section"], "Section"]
    ) -> None:
        vars(self).update({name: values.get(name, one.default) for name, one in self.keys.items()})
        vars(self).update({name: others[kind] for name, kind in self.uses.items()})
        self.check()

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a recipe cannot be changed; load_recipe returns a changed copy")

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.keys)
        return f"{type(self).__name__}({values})"

    @classmethod
    def expanded(cls, changes: dict[str, Any]) -> dict[str, Any]:
        """Return changes to a recipe, with all that they imply for this section's keys."""
        unset = [keys for keys in cls.rivals if any(changes.get(k) is not None for k in keys)]
        return {name: None for keys in unset for name in keys} | changes

    def check(self) -> None:
        """Refuse values that are each in order, but that do not go together."""

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        """Return this section's columns for a run of examples, given those drawn so far."""
        return {}

    def uniformly(self, draws: Draws, *names: str) -> Labels:
        """Draw each of some ranges into the column of the same name."""
        return {name: draws.between(name, getattr(self, name)) for name in names}


@cache
def _validator(annotation: Any) -> Callable[[Any], Any]:
    # Most keys share a few types, so this is quicker to build than one model of them all.
    return TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False)).validate_python


def _one_line(error: ValidationError) -> str:
    fault = error.errors()[0]
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    expected = fault["msg"].removeprefix("Input ").split(", unable")[0]
    return f"{fault['input']!r} {expected}"
