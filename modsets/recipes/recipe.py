"""The settings of a dataset."""

import math
from dataclasses import fields
from typing import Annotated, Literal

from pydantic import BeforeValidator
from pydantic.dataclasses import dataclass

from modsets.recipes.emitters import EmitterSettings
from modsets.recipes.fields import CHECKED, setting
from modsets.recipes.values import (
    NOISE_CLASS,
    NOISE_KINDS,
    PROFILE_KINDS,
    Grid,
    Modulations,
    Noises,
    Numbers,
    Profile,
    Span,
    lower_case,
)
from uwasim.arrays import require_between, require_positive
from uwasim.baseband import require_band_fits
from uwasim.emitter.device import Emitter
from uwasim.noise.adding import SNR_LIMITS_DB
from uwasim.noise.synthetic import ALPHA_LIMITS
from uwasim.ocean import environment, seabed
from uwasim.ocean.sound_speed import MACKENZIE_LIMITS, SPEED_LIMITS_MPS
from uwasim.waveforms.modulation import FSK_INDEX_LIMITS, MODULATIONS, ROLL_OFF_LIMITS

MAX_EXAMPLES = 10**9
_USABLE_BAND = 0.4  # Of the sample rate, each side of the carrier: where the channel is exact.
_SLOWEST_SOUND_MPS = 1400
_MIN_BINS_IN_BAND = 2
_RAREST_DEVIATIONS = 7
_MAX_SPEED_MPS = environment.MAX_CLOSING_SPEED_MPS


@dataclass(frozen=True, kw_only=True, slots=True, config=CHECKED)
class Recipe(EmitterSettings):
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
    per_class: int = setting(100, "Examples of each class at each SNR.", (1, MAX_EXAMPLES))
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
    range_m: Span = setting((40.0, 80.0), "Horizontal.", environment.RANGE_LIMITS_M)

    profile: Profile = setting(
        "constant", '"constant", "thermocline" or the path of a cast.', section="Water"
    )
    temperature_c: Span = setting((8.0, 28.0), "At the surface.", MACKENZIE_LIMITS["temperature_c"])
    salinity_ppt: Span = setting(
        (30.0, 36.0), "The same at all depths.", MACKENZIE_LIMITS["salinity_ppt"]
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
    seabed_density_kg_m3: Span = setting(
        (1500.0, 1900.0), "Water is 1000.", seabed.DENSITY_LIMITS_KG_M3
    )
    seabed_attenuation_db_per_wavelength: Span = setting(
        (0.8, 0.8), "Of compressional waves.", (0, seabed.MAX_ATTENUATION_DB_PER_WAVELENGTH)
    )

    channel: Annotated[Literal["rays", "none"], BeforeValidator(lower_case)] = setting(
        "rays", '"rays", or "none" to leave out the sea and all motion.', section="Channel"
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

    noise: Noises = setting(
        ("white",),
        'To draw from: "white", "impulsive", "none", a path.',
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
        if (self.snr_db is None) == (self.snr_range_db is None):
            raise ValueError("give one of snr_db and snr_range_db")
        if self.unlabelled and not self.emitters:
            raise ValueError("unlabelled examples are of emitters, and this recipe has none")
        if self.emitters and NOISE_CLASS in self.modulations:
            raise ValueError('the class "noise" has no emitter; leave out one or the other')
        if self.examples > MAX_EXAMPLES:
            raise ValueError(
                f"{self.examples:,} examples are more than the limit of {MAX_EXAMPLES:,}"
            )
        if len(self.split_shares) != 3 or not any(self.split_shares):
            raise ValueError(
                "split_shares needs three numbers, not all zero: train, validation, test"
            )
        if sum(noise not in NOISE_KINDS for noise in self.noise) > 1:
            raise ValueError("noise may name only one path; put the recordings under one folder")
        if NOISE_CLASS in self.modulations and "none" in self.noise:
            raise ValueError('the class "noise" would be empty frames with noise = "none"')
        self._check_band()
        self._check_water()

    @property
    def examples(self) -> int:
        return self.unlabelled + math.prod(self.cells) * self.per_class

    @property
    def cells(self) -> tuple[int, int, int]:
        """How many modulations, SNRs and emitters take turns along a store."""
        return len(self.modulations), len(self.snr_db or [0]), len(self.emitters or [0])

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

    def _check_band(self) -> None:
        require_positive(bandwidth_hz=self.bandwidth_hz[0])
        duration_s = self.samples / self.sample_rate_hz
        slowest, fastest = (
            speed + extreme(0, acceleration * duration_s)
            for speed, acceleration, extreme in zip(
                self.closing_speed_mps, self.closing_acceleration_mps2, (min, max), strict=True
            )
        )
        for speed in slowest, fastest:
            require_between(
                -_MAX_SPEED_MPS,
                _MAX_SPEED_MPS,
                **{"closing_speed_mps, all through a frame,": speed},
            )
        reach_hz = self.bandwidth_hz[1] / 2
        if self.emitters:
            reach_hz += _RAREST_DEVIATIONS * (self.carrier_spread_hz + self.carrier_drift_hz)
        low_hz, high_hz = self.offset_hz[0] - reach_hz, self.offset_hz[1] + reach_hz
        if self.carrier_hz + low_hz <= 0:
            raise ValueError(
                f"the band reaches down to {self.carrier_hz + low_hz:g} Hz; raise carrier_hz"
            )
        require_band_fits(
            low_hz + (self.carrier_hz + low_hz) * min(slowest, 0) / _SLOWEST_SOUND_MPS,
            high_hz + (self.carrier_hz + high_hz) * max(fastest, 0) / _SLOWEST_SOUND_MPS,
            sample_rate_hz=self.sample_rate_hz,
        )
        if max(-low_hz, high_hz) > _USABLE_BAND * self.sample_rate_hz:
            raise ValueError(
                f"the band from {low_hz:+g} to {high_hz:+g} Hz is too near aliasing to be exact; "
                f"raise sample_rate_hz to {max(-low_hz, high_hz) / _USABLE_BAND:g}"
            )
        if self.bandwidth_hz[0] * duration_s < _MIN_BINS_IN_BAND:
            raise ValueError(
                f"{self.samples} samples are too few for a band of {self.bandwidth_hz[0]:g} Hz"
            )

    def _check_water(self) -> None:
        for end in "source", "receiver":
            depth_m, fraction = (
                getattr(self, f"{end}_depth_m"),
                getattr(self, f"{end}_depth_fraction"),
            )
            if (depth_m is None) == (fraction is None):
                raise ValueError(f"give one of {end}_depth_m and {end}_depth_fraction")
            if depth_m and depth_m[1] > self.water_depth_m[0]:
                raise ValueError(
                    f"the {end} at {depth_m[1]:g} m would be under the seabed "
                    f"at {self.water_depth_m[0]:g} m"
                )
        if self.profile == "thermocline":
            if self.thermocline_top_fraction[1] + self.thermocline_thickness_fraction[1] > 1:
                raise ValueError(
                    "the thermocline's top and thickness fractions add up to more than 1"
                )
            for surface_c, drop_c in zip(
                self.temperature_c, self.thermocline_drop_c[::-1], strict=True
            ):
                require_between(
                    *MACKENZIE_LIMITS["temperature_c"],
                    **{"temperature_c less thermocline_drop_c": surface_c - drop_c},
                )
