"""The settings of slopes, tanks, arrays, waves, fading and ocean noise. All are off by default."""

from typing import Annotated, Literal

from pydantic import BeforeValidator
from pydantic.dataclasses import dataclass

from modsets.recipes.emitters import EmitterSettings
from modsets.recipes.fields import CHECKED, setting
from modsets.recipes.values import Span, lower_case
from uwasim.core import MAX_HYDROPHONES


@dataclass(frozen=True, kw_only=True, slots=True, config=CHECKED)
class SurroundingSettings(EmitterSettings):
    seabed_slope_deg: Span = setting(
        (0.0, 0.0),
        "Positive: deeper than water_depth_m at the receiver.",
        (-45, 45),
        section="Slope, tank and array",
    )
    tank_length_m: Span | None = setting(None, "Set, floor and walls are concrete.", (0.1, 1000))
    tank_width_m: Span = setting((5.0, 5.0), "Between the side walls.", (0.1, 1000))
    tank_source_x_m: Span = setting((2.0, 10.0), "Along it; the receiver is further.", (0, 1000))
    tank_source_y_m: Span = setting((1.0, 4.0), "Across it.", (0, 1000))
    hydrophones: int = setting(1, "Hung one below another from the receiver.", (1, MAX_HYDROPHONES))
    hydrophone_spacing_m: float = setting(0.5, "Between neighbours.", (0.001, 1000))
    absorption: Annotated[Literal["thorp", "francois-garrison"], BeforeValidator(lower_case)] = (
        setting("thorp", 'Or "francois-garrison", for the middle of the water\'s ranges.')
    )

    waves: bool = setting(False, "Whether the wind moves the surface.", section="Waves and fading")
    wind_mps: Span = setting((2.0, 10.0), "Drives both waves and ocean noise.", (0, 30))
    wave_direction_deg: Span = setting((0.0, 360.0), "Zero is from source to receiver.")
    coherence_time_s: Span | None = setting(None, "Set, reflected paths fade.", (0.01, 1e6))
    rice_factor_db: Span = setting((0.0, 10.0), "Steady over fading power, a surface bounce.")
    seabed_rice_factor_db: Span | None = setting(None, "Unset, the seabed adds no fading.")
    micro_paths: int = setting(3, "That share the fading power of a path.", (1, 64))
    micro_delay_s: Span = setting((3e-4, 3e-4), "Their mean lag after one bounce.", (0, 0.1))
    source_heave_m: Span = setting((0.0, 0.0), "Amplitude of its rise and fall.", (0, 10))
    receiver_heave_m: Span = setting((0.0, 0.0), "Likewise.", (0, 10))
    heave_period_s: Span = setting((5.0, 10.0), "Of both.", (2, 1000))

    shipping: Span = setting((0.0, 1.0), "Distant traffic.", (0, 1), section="Ocean noise")
    rain_mm_per_h: Span = setting((1.0, 50.0), 'For the noise "rain".', (0, 300))
    shrimp_db: Span = setting((55.0, 75.0), 'For "shrimp": re 1 uPa^2/Hz at 5 kHz.', (0, 150))
    snaps_per_s: Span = setting((100.0, 1e4), "Drawn evenly in its logarithm.", (0.1, 1e6))
    clutter_crowd: float = setting(0.0, 'For "clutter": animals in a chorus, on average.', (0, 100))
    ship_closest_m: Span = setting((200.0, 2000.0), 'For "ship": how near it passes.', (1, 1e5))
    ship_closest_s: Span = setting((-60.0, 60.0), "And when, from the frame's start.")

    @property
    def heaves(self) -> bool:
        return bool(self.source_heave_m[1] or self.receiver_heave_m[1])

    @property
    def slopes(self) -> bool:
        return any(self.seabed_slope_deg)

    @property
    def array_length_m(self) -> float:
        return (self.hydrophones - 1) * self.hydrophone_spacing_m
