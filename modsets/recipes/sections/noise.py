"""The kinds of noise, and the settings of each."""

from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from modsets.recipes.draws import Draws
from modsets.recipes.section import Need, Section, key
from modsets.recipes.sections.channel import ChannelSection
from modsets.recipes.sections.dataset import DatasetSection
from modsets.recipes.values import NOISE_CLASS, Span, distinct
from modsets.store.columns import Labels
from uwasim.noise import ALPHA_LIMITS, NOISE_HELP, NOISES, NoiseKind, noise_choices, noise_kinds

RECORDED = "recorded"  # The `noise_kind` of any path.
_OF_ONE_KIND = (
    *("impulsive_alpha", "rain_mm_per_h", "shrimp_db", "snaps_per_s"),
    *("ship_closest_m", "ship_closest_s"),
)


class _Kinds:
    def __contains__(self, choice: object) -> bool:
        return bool(noise_kinds(str(choice)))


def _taken(name: str, by: str) -> Need:
    return Need(f"noise = {by}", lambda section: section.takers(name))


class NoiseSection(Section):
    title = "Noise"
    columns: ClassVar = {
        "noise_kind": None,
        "impulsive_alpha": "1",
        "shipping": "1",
        "rain_mm_per_h": "mm/h",
        "shrimp_db": "dB",
        "snaps_per_s": "1/s",
        "ship_closest_m": "m",
        "ship_closest_s": "s",
        "noise_recording": None,
    }

    dataset: DatasetSection
    propagation: ChannelSection

    noise: Annotated[tuple[str, ...], BeforeValidator(noise_choices), AfterValidator(distinct)] = (
        key(
            ("white",),
            "Each example draws one noise from this list. "
            + NOISE_HELP.format(names=", ".join(NOISES)),
            kinds=_Kinds(),
        )
    )
    impulsive_alpha: Span = key(
        (1.5, 1.9),
        "Impulsive noise is alpha-stable with this exponent: 2 is Gaussian, and less is spikier.",
        ALPHA_LIMITS,
        needs=_taken("impulsive_alpha", "impulsive"),
    )
    shipping: Span = key(
        (0.0, 1.0),
        "Ambient noise has this activity of distant shipping, from 0 for light to 1 for heavy.",
        (0, 1),
        needs=_taken("shipping", "ocean or rain or shrimp or ship"),
    )
    rain_mm_per_h: Span = key(
        (1.0, 50.0),
        'In the noise "rain", it rains at this rate.',
        (0, 300),
        needs=_taken("rain_mm_per_h", "rain"),
    )
    shrimp_db: Span = key(
        (55.0, 75.0),
        "Snapping shrimp have this spectrum level at 5 kHz, re 1 uPa^2/Hz.",
        (0, 150),
        needs=_taken("shrimp_db", "shrimp"),
    )
    snaps_per_s: Span = key(
        (100.0, 1e4),
        "Shrimp snap at this rate, which is drawn log-uniformly.",
        (0.1, 1e6),
        needs=_taken("snaps_per_s", "shrimp"),
    )
    ship_closest_m: Span = key(
        (200.0, 2000.0),
        "A passing ship is so far away at its closest point of approach.",
        (1, 1e5),
        needs=_taken("ship_closest_m", "ship"),
    )
    ship_closest_s: Span = key(
        (-60.0, 60.0),
        "A passing ship is closest so long after the frame starts.",
        needs=_taken("ship_closest_s", "ship"),
    )
    clutter_crowd: float = key(
        0.0,
        'A chorus in the noise "clutter" has so many animals, on average.',
        (0, 100),
        needs=_taken("clutter_crowd", "clutter"),
    )

    @cached_property
    def simulated(self) -> dict[str, NoiseKind]:
        """The choices that are no path. They are looked up once, and travel with the recipe."""
        return {choice: NoiseKind(choice) for choice in self.noise if noise_kinds(choice)}

    @property
    def noise_path(self) -> str | None:
        return next((choice for choice in self.noise if choice not in self.simulated), None)

    @property
    def is_wind_driven(self) -> bool:
        """Whether some example may have ambient noise, whose level follows the wind."""
        return bool(self.takers("wind_mps"))

    def takers(self, setting: str) -> list[str]:
        """Return the choices that take a setting."""
        return [choice for choice, kind in self.simulated.items() if setting in kind.settings]

    def check(self) -> None:
        usual = [kind.usual for kind in self.simulated.values()]
        paths = len(self.noise) - len(usual)
        if self.dataset.source_level_db and (
            paths
            or not self.propagation.is_simulated
            or any(noise.silent or not noise.absolute_level for noise in usual)
        ):
            raise ValueError(
                "source_level_db needs rays, and noise at its true level, such as ocean, rain, "
                "shrimp or ship"
            )
        if paths > 1:
            raise ValueError("noise may name only one path; put the recordings under one folder")
        if NOISE_CLASS in self.dataset.modulations and any(noise.silent for noise in usual):
            raise ValueError('the class "noise" would be empty frames with noise = "none"')

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        chosen = draws.chosen("noise", [c if c in self.simulated else RECORDED for c in self.noise])
        drawn: Labels = {"noise_kind": chosen}
        if silent := [choice for choice, kind in self.simulated.items() if kind.usual.silent]:
            drawn["snr_db"] = np.where(np.isin(chosen, silent), np.inf, labels["snr_db"])
        if self.takers("shipping"):
            drawn |= self.uniformly(draws, "shipping")
        for name in _OF_ONE_KIND:
            if takers := self.takers(name):
                between = draws.log_between if name == "snaps_per_s" else draws.between
                values = between(name, getattr(self, name))
                drawn[name] = np.where(np.isin(chosen, takers), values, np.nan)
        return drawn
