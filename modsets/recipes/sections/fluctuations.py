"""What makes a channel time-varying: the wind's surface waves, fading, and heave."""

from typing import ClassVar

from modsets.recipes.draws import Draws
from modsets.recipes.section import Need, Section, key
from modsets.recipes.sections.channel import SIMULATED, ChannelSection
from modsets.recipes.sections.geometry import GeometrySection
from modsets.recipes.sections.noise import NoiseSection
from modsets.recipes.sections.seabed import SeabedSection
from modsets.recipes.sections.tank import TankSection
from modsets.recipes.values import Span
from modsets.store.columns import Labels

_FADING = Need("coherence_time_s", lambda section: section.coherence_time_s, SIMULATED)


class FluctuationSection(Section):
    title = "Waves, fading and heave"
    columns: ClassVar = {
        "wind_mps": "m/s",
        "wave_direction_deg": "degree",
        "coherence_time_s": "s",
        "rice_factor_db": "dB",
        "seabed_rice_factor_db": "dB",
        "micro_delay_s": "s",
        "source_heave_m": "m",
        "receiver_heave_m": "m",
        "heave_period_s": "s",
        "channel_seed": "1",
    }

    propagation: ChannelSection
    geometry: GeometrySection
    seabed: SeabedSection
    tank: TankSection
    background: NoiseSection

    waves: bool = key(False, "If this is true, the wind raises surface waves.", needs=SIMULATED)
    wind_mps: Span = key(
        (2.0, 10.0),
        "The wind has this speed, which drives both the surface waves and the ambient noise.",
        (0, 30),
        needs=Need("waves = true, or ocean noise", lambda section: section.has_wind),
    )
    wave_direction_deg: Span = key(
        (0.0, 360.0),
        "Surface waves travel in this direction, where zero is from the source to the receiver.",
        needs=Need("waves = true", lambda section: section.waves, SIMULATED),
    )
    coherence_time_s: Span | None = key(
        None,
        "Reflected paths fade with this coherence time. Unset, they do not fade.",
        (0.01, 1e6),
        needs=SIMULATED,
    )
    rice_factor_db: Span = key(
        (0.0, 10.0),
        "One surface bounce leaves this Rice factor, the ratio of steady to fading power.",
        needs=_FADING,
    )
    seabed_rice_factor_db: Span | None = key(
        None,
        "One seabed bounce leaves this Rice factor. Unset, the seabed adds no fading.",
        needs=_FADING,
    )
    micro_paths: int = key(
        3, "So many micro-paths share the fading power of each path.", (1, 64), needs=_FADING
    )
    micro_delay_s: Span = key(
        (3e-4, 3e-4),
        "After one bounce, micro-paths lag their path by so much on average.",
        (0, 0.1),
        needs=_FADING,
    )
    source_heave_m: Span = key(
        (0.0, 0.0), "The source rises and falls with this amplitude.", (0, 10), needs=SIMULATED
    )
    receiver_heave_m: Span = key(
        (0.0, 0.0), "The receiver rises and falls with this amplitude.", (0, 10), needs=SIMULATED
    )
    heave_period_s: Span = key(
        (5.0, 10.0),
        "The source and the receiver heave with this period.",
        (2, 1000),
        needs=Need("a heave", lambda section: section.heaves, SIMULATED),
    )

    @property
    def heaves(self) -> bool:
        return bool(self.source_heave_m[1] or self.receiver_heave_m[1])

    @property
    def has_wind(self) -> bool:
        return (self.waves and self.propagation.is_simulated) or self.background.is_wind_driven

    def check(self) -> None:
        if not self.propagation.is_simulated:
            return
        self.geometry.require_in_water(self.source_heave_m[1], self.receiver_heave_m[1])
        if not self.waves:
            return
        if self.tank.is_used:
            raise ValueError("a tank has no waves")
        if self.seabed.slopes:
            raise ValueError("waves need a level seabed")
        from uwasim.ocean import Waves

        height_m = Waves(wind_mps=self.wind_mps[1]).significant_height_m[0]
        if height_m > (depth_m := self.geometry.water_depth_m[0]) / 2:
            raise ValueError(
                f"a wind of {self.wind_mps[1]:g} m/s raises waves of {height_m:.2g} m, too high "
                f"for {depth_m:g} m of water"
            )

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        drawn = self.uniformly(draws, "wind_mps") if self.has_wind else {}
        if not self.propagation.is_simulated:
            return drawn
        names = ["wave_direction_deg"] if self.waves else []
        if self.coherence_time_s:
            names += ["coherence_time_s", "rice_factor_db", "micro_delay_s"]
            names += ["seabed_rice_factor_db"] if self.seabed_rice_factor_db else []
        if self.heaves:
            names += ["source_heave_m", "receiver_heave_m", "heave_period_s"]
        if names:
            drawn |= self.uniformly(draws, *names) | {"channel_seed": draws.seeds("channel_seed")}
        return drawn
