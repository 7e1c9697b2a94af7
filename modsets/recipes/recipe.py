"""The settings of a dataset, as a recipe made of sections."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, TypeVar

from modsets.recipes.draws import Draws
from modsets.recipes.section import Key, Section
from modsets.recipes.sections.bursts import BurstSection
from modsets.recipes.sections.channel import ChannelSection
from modsets.recipes.sections.dataset import DatasetSection
from modsets.recipes.sections.fluctuations import FluctuationSection
from modsets.recipes.sections.geometry import GeometrySection
from modsets.recipes.sections.hardware import HardwareSection
from modsets.recipes.sections.noise import NoiseSection
from modsets.recipes.sections.payload import PayloadSection
from modsets.recipes.sections.seabed import SeabedSection
from modsets.recipes.sections.signal import SignalSection
from modsets.recipes.sections.tank import TankSection
from modsets.recipes.sections.water import WaterSection
from modsets.recipes.sections.waveforms import WaveformSection
from modsets.store.columns import ORIGIN_UNITS, Labels, Units
from uwasim.hardware import Emitter

Function = TypeVar("Function", bound=Callable[..., Any])


class Recipe:
    """Everything that decides a dataset but its seed.

    A recipe cannot be changed, and `load_recipe` is the usual way to get one. Each key belongs to
    one section, and can be read there or directly: ``recipe.dataset.snr_db`` is ``recipe.snr_db``.
    `recipe_toml` explains every key.

    Parameters
    ----------
    **keys
        The keys that differ from those of the `harbour` recipe, as in the ``recipe`` attribute of
        a store. A pair is a range to draw from, and one number fixes the value.

    Attributes
    ----------
    dataset
        The classes, SNRs and emitters, the number of examples, and the splits.
    signal
        The frame and the band that is sent.
    waveforms
        The settings of pulse shapes, FSK, DSSS, OFDM, chirps and pings.
    bursts
        When in a frame the signal sounds.
    payload
        The random bits, phase and symbol timing, which have no keys.
    hardware
        The hardware impairments of the emitters.
    geometry
        The water's depth, and where the source and the hydrophones are.
    water
        The sound-speed profile and the absorption.
    seabed
        The seabed's geoacoustic properties and its slope.
    tank
        The walls of a tank, in place of a sea.
    fluctuations
        The surface waves, fading and heave of a time-varying channel.
    propagation
        The kind of channel, its Doppler, and how much of its multipath is kept.
    background
        The kinds of noise, and their settings.

    Raises
    ------
    ValueError
        If a key is unknown, a value is out of range, or some values do not go together.

    Examples
    --------
    >>> recipe = Recipe(range_m=60, snr_db=[0, 6])
    >>> recipe.geometry.range_m, recipe.snr_db, recipe.examples
    ((60.0, 60.0), (0.0, 6.0), 1200)
    """

    # This is the order of the headings in TOML, and of a store's columns.
    dataset: DatasetSection
    signal: SignalSection
    waveforms: WaveformSection
    bursts: BurstSection
    payload: PayloadSection
    hardware: HardwareSection
    geometry: GeometrySection
    water: WaterSection
    seabed: SeabedSection
    tank: TankSection
    fluctuations: FluctuationSection
    propagation: ChannelSection
    background: NoiseSection

    def __init__(self, **keys: Any) -> None:
        values = {name: find_key(name).checked(value) for name, value in keys.items()}
        built: dict[type[Section], Section] = {}

        def build(kind: type[Section]) -> Section:
            if kind not in built:
                for used in kind.uses.values():
                    build(used)
                built[kind] = kind(values, built)
            return built[kind]

        vars(self).update({name: build(kind) for name, kind in SECTIONS.items()})
        self._in_order: tuple[Section, ...]
        vars(self)["_in_order"] = tuple(built.values())

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a recipe cannot be changed; load_recipe returns a changed copy")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and self.to_dict() == other.to_dict()

    def __hash__(self) -> int:
        return hash(tuple(self.to_dict().values()))

    def __repr__(self) -> str:
        changed = (f"{k}={v!r}" for k, v in self.to_dict().items() if v != KEYS[k].default)
        return f"Recipe({', '.join(changed)})"

    @property
    def examples(self) -> int:
        """The number of examples in a store of this recipe."""
        return self.dataset.examples

    @property
    def duration_s(self) -> float:
        """The length of a frame, in seconds."""
        return self.signal.duration_s

    @property
    def fleet(self) -> dict[int, Emitter]:
        """The recipe's emitters, by their numbers."""
        return self.hardware.fleet

    def to_dict(self) -> dict[str, Any]:
        """List every key with its value.

        Returns
        -------
        dict
            The flat keys, as a store records them and as `Recipe` takes them.
        """
        return {name: getattr(self, name) for name in KEYS}


SECTIONS: dict[str, type[Section]] = Recipe.__annotations__
KEYS: dict[str, Key] = {name: one for kind in SECTIONS.values() for name, one in kind.keys.items()}
SHORTHANDS = [name for kind in SECTIONS.values() for name in kind.shorthands]
UNITS: Units = {
    **{name: units for kind in SECTIONS.values() for name, units in kind.columns.items()},
    **ORIGIN_UNITS,
}
"""Every column that a store may have."""

_SECTION_OF = {name: section for section, kind in SECTIONS.items() for name in kind.keys}
for _name, _section in _SECTION_OF.items():
    setattr(Recipe, _name, property(attrgetter(f"{_section}.{_name}"), doc=KEYS[_name].about))


class _Unchanged:
    def __repr__(self) -> str:
        return "<as in the recipe>"


def _with_keys(function: Callable[..., Any], defaults: Mapping[str, Any]) -> inspect.Signature:
    """Return a function's signature with keys in place of its `**`, for help and completion.

    The keys are declared once, in their sections, so the source cannot list them too.
    """
    signature = inspect.signature(function)
    named = {n: one for n, one in signature.parameters.items() if one.kind is not one.VAR_KEYWORD}
    keys = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in defaults.items()
        if name not in named
    ]
    return signature.replace(parameters=[*named.values(), *keys])


def changing_keys(function: Function) -> Function:
    """Name every key and shorthand in the signature of a function that changes a recipe."""
    vars(function)["__signature__"] = _with_keys(
        function, dict.fromkeys([*KEYS, *SHORTHANDS], _Unchanged())
    )
    return function


vars(Recipe.__init__)["__signature__"] = _with_keys(
    Recipe.__init__, {name: one.default for name, one in KEYS.items()}
)


def find_key(name: str) -> Key:
    """Return a key, or refuse a name that is none and suggest the nearest."""
    if name not in KEYS:
        known = [*KEYS, *SHORTHANDS]
        close = [one for one in known if one.startswith(name)]
        close = close or difflib.get_close_matches(name, known)
        hint = f"did you mean {close[0]}?" if close else "`uwasim recipes harbour` shows them all"
        raise ValueError(f"unknown key {name!r}; {hint}")
    return KEYS[name]


def require_effect(recipe: Recipe, name: str) -> None:
    """Refuse a key that would change nothing in a recipe's examples."""
    need = KEYS[name].needs
    if need and (lacking := need.lacking(getattr(recipe, _SECTION_OF[name]))):
        raise ValueError(f"{name} has no effect in this recipe: it needs {lacking}")


def draw_sections(recipe: Recipe, draws: Draws) -> Labels:
    """Draw the labels of a run of examples, each section's after those of the sections it uses."""
    labels: Labels = {}
    for section in recipe._in_order:
        labels |= section.draw(draws, labels)
    return labels
