"""The settings of a dataset."""

import math
from dataclasses import fields
from typing import Annotated, Literal

from pydantic import BeforeValidator
from pydantic.dataclasses import dataclass

from modsets.recipes.checks import check_recipe
from modsets.recipes.fields import CHECKED, setting
from modsets.recipes.signals import SignalSettings
from modsets.recipes.values import (
    CHANNEL_KINDS,
    NOISE_CLASS,
    NOISE_KINDS,
    PROFILE_KINDS,
    Channel,
    Grid,
    Modulations,
    Noises,
    Numbers,
    Profile,
    Span,
    lower_case,
)
from uwasim.core import require_between
from uwasim.hardware import Emitter
from uwasim.noise import ALPHA_LIMITS, SNR_LIMITS_DB
from uwasim.ocean import (
    DENSITY_LIMITS_KG_M3,
    MACKENZIE_LIMITS,
    MAX_ATTENUATION_DB_PER_WAVELENGTH,
    RANGE_LIMITS_M,
    SPEED_LIMITS_MPS,
)
from uwasim.waveforms import FSK_INDEX_LIMITS, MODULATIONS, ROLL_OFF_LIMITS

MAX_EXAMPLES = 10**9
_RAREST_DEVIATIONS = 7


@dataclass(frozen=True, kw_only=True, slots=True, config=CHECKED)
class Recipe(SignalSettings):
    """Everything that decides a dataset but its seed. The defaults are the `harbour` recipe.

    `recipe_toml` explains each field. A pair is a range to draw from, and one number fixes it.
    """

    name: str = setting("harbour", "Recorded in the store.", section="Dataset")
    modulations: Modulations = setting(tuple(MODULATIONS), 'The classes; "noise" is no signal.')
    snr_db: Grid | None = setting(
        tuple(map(float, range(-9, 10, 2))),
        'In-band SNRs: a list, or "START:STOP:STEP".',
        SNR_LIMITS_DB,
    )
    snr_range_db: Span | None = setting(None, "Or a range, which counts as one SNR.", SNR_LIMITS_DB)
    source_level_db: Span | None = setting(None, "Or levels re 1 uPa at 1 m.", (0, 300))
    per_class: int = setting(100, "Examples of each class at each SNR.", (1, MAX_EXAMPLES))
    noise_turns: int = setting(1, 'The class "noise" gets so many times per_class.', (1, 1000))
    split_shares: Numbers = setting((7.0, 1.0, 2.0), "Train, validation and test.", (0, math.inf))

    samples: int = setting(32_768, "Length of a frame.", (16, 2**20), section="Signal")
    sample_rate_hz: float = setting(2000.0, "Of the complex baseband frames.", (1, 1e7))
    carrier_hz: float = setting(11_000.0, "The frequency that baseband is centred on.", (1, 1e7))
    offset_hz: Span = setting((-200.0, 200.0), "Of the sent band's centre from the carrier.")
    bandwidth_hz: Span = setting((500.0, 800.0), "The same for all classes; sets the symbol rate.")
    roll_off: Span = setting((1.0, 1.0), "Of the PSK pulse, a root raised cosine.", ROLL_OFF_LIMITS)
    fsk_index: Grid = setting((1.0, 2.0), "A list to choose h from.", FSK_INDEX_LIMITS)

    water_depth_m: Span = setting(
        (9.0, 12.0), "Cut to the depth of a cast.", (0.1, 8000), section="Geometry"
    )
    source_depth_m: Span | None = setting((4.0, 6.0), "Give this or the fraction.", (0.001, 8000))
    source_depth_fraction: Span | None = setting(None, "Of the water's depth.", (0.001, 1))
    receiver_depth_m: Span | None = setting((4.0, 6.0), "Give this or the fraction.", (0.001, 8000))
    receiver_depth_fraction: Span | None = setting(None, "Of the water's depth.", (0.001, 1))
    range_m: Span = setting((40.0, 80.0), "Horizontal.", RANGE_LIMITS_M)

    profile: Profile = setting(
        "constant", '"constant", "thermocline" or the path of a cast.', section="Water"
    )
    temperature_c: Span = setting((8.0, 28.0), "At the surface.", MACKENZIE_LIMITS["temperature_c"])
    salinity_ppt: Span = setting(
        (30.0, 36.0), "The same at all depths.", (0, MACKENZIE_LIMITS["salinity_ppt"][1])
    )
    thermocline_drop_c: Span = setting((2.0, 10.0), "Cooling from its top to its bottom.")
    thermocline_top_fraction: Span = setting((0.1, 0.4), "Of the water's depth.", (0.001, 1))
    thermocline_thickness_fraction: Span = setting((0.1, 0.5), "Of the water's depth.", (0.001, 1))

    seabed_speed_mps: Span = setting(
        (1580.0, 1700.0),
        'Or set all three by name: seabed = "sand".',
        SPEED_LIMITS_MPS,
        section="Seabed",
    )
    seabed_density_kg_m3: Span = setting((1500.0, 1900.0), "Water is 1000.", DENSITY_LIMITS_KG_M3)
    seabed_attenuation_db_per_wavelength: Span = setting(
        (0.8, 0.8), "Of compressional waves.", (0, MAX_ATTENUATION_DB_PER_WAVELENGTH)
    )

    channel: Channel = setting(
        "rays", '"rays", "none" or the path of a measured channel.', section="Channel"
    )
    closing_speed_mps: Span = setting((-1.0, 1.0), "At the start of a frame.")
    closing_acceleration_mps2: Span = setting((0.0, 0.0), "Growth of that speed.")
    doppler: Annotated[Literal["common", "per-path"], BeforeValidator(lower_case)] = setting(
        "common", '"common" to all paths, or "per-path" by angle.'
    )
    spreading_exponent: float | None = setting(
        None, "Power falls as length^-k; unset, as ray tubes do.", (0, 4)
    )
    dynamic_range_db: float = setting(
        30.0, "Paths this far below the strongest are kept.", (0.1, 100)
    )
    echo_loss_db: Numbers = setting(
        (0.0,), "A list; taken from all paths but the strongest.", (0, 200)
    )

    noise: Noises = setting(
        ("white",),
        "To draw from: white, impulsive, ocean, rain, shrimp, ship, clutter, none, a path.",
        section="Noise",
    )
    impulsive_alpha: Span = setting(
        (1.5, 1.9), "2 is Gaussian; lower is more impulsive.", ALPHA_LIMITS
    )

    def __post_init__(self) -> None:
        for field in fields(self):
            value, limits = getattr(self, field.name), field.metadata["limits"]
            if limits and value is not None:
                for number in value if isinstance(value, tuple) else [value]:
                    require_between(*limits, **{field.name: number})
        if self.examples > MAX_EXAMPLES:
            raise ValueError(
                f"{self.examples:,} examples are more than the limit of {MAX_EXAMPLES:,}"
            )
        check_recipe(self)

    @property
    def examples(self) -> int:
        return self.unlabelled + math.prod(self.cells) * self.per_class

    @property
    def duration_s(self) -> float:
        return self.samples / self.sample_rate_hz

    @property
    def turns(self) -> tuple[str, ...]:
        """The classes in the order in which they take turns."""
        more = (self.noise_turns - 1) * (NOISE_CLASS in self.modulations)
        return self.modulations + (NOISE_CLASS,) * more

    @property
    def cells(self) -> tuple[int, int, int]:
        """How many modulations, SNRs and emitters take turns along a store."""
        return len(self.turns), len(self.snr_db or [0]), len(self.emitters or [0])

    @property
    def fleet(self) -> dict[int, Emitter]:
        """The recipe's devices, by their numbers."""
        return self.draw_devices(sample_rate_hz=self.sample_rate_hz, carrier_hz=self.carrier_hz)

    @property
    def cast_path(self) -> str | None:
        return None if self.profile in PROFILE_KINDS else self.profile

    @property
    def noise_path(self) -> str | None:
        return next((noise for noise in self.noise if noise not in NOISE_KINDS), None)

    @property
    def channel_path(self) -> str | None:
        return None if self.channel in CHANNEL_KINDS else self.channel

    @property
    def sent_band_hz(self) -> tuple[float, float]:
        """The offsets from the carrier between which every example is sent."""
        reach_hz = (
            self.bandwidth_hz[1] + max(map(abs, self.drift_hz_per_s), default=0) * self.duration_s
        ) / 2
        if self.emitters:
            reach_hz += _RAREST_DEVIATIONS * (self.carrier_spread_hz + self.carrier_drift_hz)
        return self.offset_hz[0] - reach_hz, self.offset_hz[1] + reach_hz
