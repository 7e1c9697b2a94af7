"""The noises by name, and the one meaning of `--noise`.

A choice of noise is the name of a kind, several names joined by "+" that sound together, or the
path of some recordings. Commas separate choices, of which each example of a dataset draws one.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import cache, reduce
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uwasim.core.registry import Registry

if TYPE_CHECKING:
    from uwasim.noise.model import NoiseModel

NOISES: "Registry[Callable[..., NoiseModel]]" = Registry(
    "noise",
    {
        "white": "uwasim.noise.synthetic:WhiteNoise",
        "impulsive": "uwasim.noise.synthetic:ImpulsiveNoise",
        "ocean": "uwasim.noise.ambient:ocean_noise",
        "rain": "uwasim.noise.ambient:rain_noise",
        "shrimp": "uwasim.noise.ambient:shrimp_noise",
        "ship": "uwasim.noise.ambient:ship_noise",
        "clutter": "uwasim.noise.clutter:ClutterNoise",
        "none": "uwasim.noise.synthetic:NoNoise",
    },
)
"""The kinds of noise that `--noise`, `transmit` and recipes name.

Each is a subclass of `NoiseModel`, or a function that returns one. Its parameters must have
defaults. One that is named as a recipe's key for noise, such as `wind_mps`, gets that value.
"""

_NEVER_RECORDINGS = ("white", "impulsive", "none")
NOISE_HELP = (
    "The noise is one of {names}, or WAV or FLAC recordings. Ambient noises sound together if they "
    "are joined, as in rain+ship."
)


def noise_kinds(choice: str) -> tuple[str, ...]:
    """Return the kinds that a choice names, in the registry's order, or none if it is a path."""
    names = {part.strip().lower() for part in choice.split("+")}
    return tuple(name for name in NOISES if name in names) if names <= set(NOISES) else ()


def noise_choices(value: str | PathLike[str] | Iterable[Any]) -> list[Any]:
    """Return each choice in a list or in text with commas, spelled as a store records it.

    Examples
    --------
    >>> noise_choices("White, ship + rain, clips/")
    ['white', 'rain+ship', 'clips/']
    """
    parts: list[Any] = [part.strip() for part in value.split(",")] if isinstance(value, str) else []
    if not any(map(noise_kinds, parts)):  # A path may hold commas.
        parts = [value] if isinstance(value, str) or not isinstance(value, Iterable) else [*value]
    return [_spelled(part) for part in parts]


def _spelled(choice: Any) -> Any:
    if isinstance(choice, PathLike):
        return f"./{choice}" if noise_kinds(fspath(choice)) else fspath(choice)
    if choice == "":
        raise ValueError(f"expected a path or one of {', '.join(NOISES)}")
    return "+".join(noise_kinds(choice)) or choice if isinstance(choice, str) else choice


def one_noise(value: str | PathLike[str]) -> str:
    """Return the choice of a single link, checked."""
    choice, *others = noise_choices(value)
    if others:
        raise ValueError(
            f"{value} lets each example of a dataset draw one noise, and a link has only one; "
            "ambient noises sound together if they are joined, as in shrimp+ship"
        )
    require_clear_choice(choice)
    return str(choice)


def require_clear_choice(choice: str) -> None:
    """Refuse a choice that names nothing here, or both a kind and some recordings."""
    if choice in _NEVER_RECORDINGS:
        return
    is_kind, is_path = bool(noise_kinds(choice)), Path(choice).exists()
    if not (is_kind or is_path):
        raise ValueError(
            f"the noise {choice} is not one of {', '.join(NOISES)}, nor a file or folder"
        )
    if is_kind and is_path:
        raise ValueError(
            f"{choice} is both a kind of noise and a path here; write ./{choice} for the "
            "recordings, or run from another folder for the simulated noise"
        )


class NoiseKind:
    """A choice that is no path. Each of its kinds takes the settings that its parameters name.

    Examples
    --------
    >>> noise = NoiseKind("rain+ship").make({"wind_mps": 3, "impulsive_alpha": 1.5})
    >>> noise.wind_mps, noise.rain_mm_per_h, noise.ship.closest_m
    (3, 10.0, 500.0)
    """

    def __init__(self, choice: str) -> None:
        makers = (NOISES.named(kind) for kind in noise_kinds(choice) or [choice])
        self._parts = [(make, _parameters(make)) for make in makers]
        self.settings = frozenset(name for _, names in self._parts for name in names)
        self.usual = self.make({})

    def make(self, settings: Mapping[str, Any]) -> "NoiseModel":
        parts = (
            make(**{name: settings[name] for name in names if name in settings})
            for make, names in self._parts
        )
        return reduce(lambda first, second: first.mixed_with(second), parts)


@cache
def _parameters(make: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(inspect.signature(make).parameters)


def noise_with(choice: str, settings: Mapping[str, float]) -> "NoiseModel":
    """Return a noise with the parts that some settings are of, as `rain_mm_per_h` adds rain."""
    for name in settings:
        if name not in NoiseKind(choice).settings:
            choice += "+" + next(kind for kind in NOISES if name in _parameters(NOISES[kind]))
    return NoiseKind(choice).make(settings)
