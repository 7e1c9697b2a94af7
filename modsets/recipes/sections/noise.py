"""The kinds of noise, and the settings of each."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from modsets.recipes.draws import Draws
from modsets.recipes.section import Need, Section, key
from modsets.recipes.sections.channel import ChannelSection
from modsets.recipes.sections.dataset import DatasetSection
from modsets.recipes.values import NOISE_CLASS, Span, distinct, kind_or_path, listed, lower_case
from modsets.store.columns import Labels
from uwasim.noise import ALPHA_LIMITS

OCEAN_NOISES = ("ocean", "rain", "shrimp", "ship")
NOISE_KINDS = ("white", "impulsive", *OCEAN_NOISES, "clutter", "none")

# The columns that belong to one kind of noise.
_NOISE_OF = {
    "impulsive_alpha": "impulsive",
    "rain_mm_per_h": "rain",
    "shrimp_db": "shrimp",
    "snaps_per_s": "shrimp",
    "ship_closest_m": "ship",
    "ship_closest_s": "ship",
}


def _noises(value: Any) -> list[Any]:
    parts = listed(value)
    if isinstance(value, str) and not any(lower_case(part) in NOISE_KINDS for part in parts):
        parts = [value]  # A path may hold commas.
    return [kind_or_path(part, NOISE_KINDS) for part in parts]


def _any_of(*kinds: str) -> Need:
    return Need(f"noise = {' or '.join(kinds)}", lambda section: set(kinds) & set(section.noise))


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

    noise: Annotated[tuple[str, ...], BeforeValidator(_noises), AfterValidator(distinct)] = key(
        ("white",),
        f"Each example draws one noise from this list, which may hold {', '.join(NOISE_KINDS)}, "
        "and one path of recordings.",
        kinds=NOISE_KINDS,
    )
    impulsive_alpha: Span = key(
        (1.5, 1.9),
        "Impulsive noise is alpha-stable with this exponent: 2 is Gaussian, and less is spikier.",
        ALPHA_LIMITS,
        needs=_any_of("impulsive"),
    )
    shipping: Span = key(
        (0.0, 1.0),
        "Ambient noise has this activity of distant shipping, from 0 for light to 1 for heavy.",
        (0, 1),
        needs=_any_of(*OCEAN_NOISES),
    )
    rain_mm_per_h: Span = key(
        (1.0, 50.0), 'In the noise "rain", it rains at this rate.', (0, 300), needs=_any_of("rain")
    )
    shrimp_db: Span = key(
        (55.0, 75.0),
        "Snapping shrimp have this spectrum level at 5 kHz, re 1 uPa^2/Hz.",
        (0, 150),
        needs=_any_of("shrimp"),
    )
    snaps_per_s: Span = key(
        (100.0, 1e4),
        "Shrimp snap at this rate, which is drawn log-uniformly.",
        (0.1, 1e6),
        needs=_any_of("shrimp"),
    )
    ship_closest_m: Span = key(
        (200.0, 2000.0),
        "A passing ship is so far away at its closest point of approach.",
        (1, 1e5),
        needs=_any_of("ship"),
    )
    ship_closest_s: Span = key(
        (-60.0, 60.0),
        "A passing ship is closest so long after the frame starts.",
        needs=_any_of("ship"),
    )
    clutter_crowd: float = key(
        0.0,
        'A chorus in the noise "clutter" has so many animals, on average.',
        (0, 100),
        needs=_any_of("clutter"),
    )

    @property
    def noise_path(self) -> str | None:
        return next((noise for noise in self.noise if noise not in NOISE_KINDS), None)

    @property
    def is_wind_driven(self) -> bool:
        """Whether some example may have ambient noise, whose level follows the wind."""
        return bool(set(self.noise) & set(OCEAN_NOISES))

    def check(self) -> None:
        if self.dataset.source_level_db and not (
            self.propagation.is_simulated and set(self.noise) <= set(OCEAN_NOISES)
        ):
            raise ValueError(
                "source_level_db needs rays, and noise at its true level: "
                + ", ".join(OCEAN_NOISES)
            )
        if sum(noise not in NOISE_KINDS for noise in self.noise) > 1:
            raise ValueError("noise may name only one path; put the recordings under one folder")
        if NOISE_CLASS in self.dataset.modulations and "none" in self.noise:
            raise ValueError('the class "noise" would be empty frames with noise = "none"')

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        kinds = [noise if noise in NOISE_KINDS else "recorded" for noise in self.noise]
        chosen = draws.chosen("noise", kinds)
        drawn: Labels = {
            "noise_kind": chosen,
            "snr_db": np.where(chosen == "none", np.inf, labels["snr_db"]),
        }
        if self.is_wind_driven:
            drawn |= self.uniformly(draws, "shipping")
        for name, kind in _NOISE_OF.items():
            if kind in kinds:
                between = draws.log_between if name == "snaps_per_s" else draws.between
                drawn[name] = np.where(chosen == kind, between(name, getattr(self, name)), np.nan)
        return drawn
