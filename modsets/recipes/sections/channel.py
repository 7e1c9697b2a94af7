"""The kind of channel, its Doppler, and how much of its multipath is kept."""

from collections import ChainMap
from collections.abc import Collection
from functools import cached_property
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator

from modsets.recipes.draws import Draws
from modsets.recipes.section import Need, Section, key
from modsets.recipes.sections.hardware import HardwareSection
from modsets.recipes.sections.signal import SignalSection
from modsets.recipes.values import Numbers, Span, kind_or_path, lower_case
from modsets.store.columns import Labels
from uwasim.channel import CHANNELS
from uwasim.core import SLOWEST_SOUND_MPS, require_band_fits, require_between
from uwasim.ocean import MAX_CLOSING_SPEED_MPS
from uwasim.propagation import PROPAGATION_MODELS

CHANNEL_KINDS: Collection[str] = ChainMap(CHANNELS, PROPAGATION_MODELS)  # type: ignore[arg-type]
_USABLE_BAND = 0.4  # Of the sample rate, each side of the carrier: where the channel is exact.

SIMULATED = Need('channel = "rays"', lambda section: section.propagation.is_simulated)
"""What the keys of other sections need, if they describe the sea."""
_SIMULATED = Need(SIMULATED.what, lambda section: section.is_simulated)

_Channel = Annotated[str, BeforeValidator(lambda value: kind_or_path(value, CHANNEL_KINDS))]


class ChannelSection(Section):
    title = "Channel"
    columns: ClassVar = {
        "channel_start_s": "s",
        "channel_hydrophone": "1",
        "closing_speed_mps": "m/s",
        "closing_acceleration_mps2": "m/s2",
        "echo_loss_db": "dB",
        "doppler": "1",
        "path_count": "1",
        "delay_spread_s": "s",
        "transmission_loss_db": "dB",
    }

    signal: SignalSection
    hardware: HardwareSection

    channel: _Channel = key(
        "rays",
        'The channel is a propagation model such as "rays", "none", or the path of a measured one.',
        kinds=CHANNEL_KINDS,
    )
    closing_speed_mps: Span = key(
        (-1.0, 1.0),
        "The source and the receiver approach each other at this speed when a frame starts.",
        needs=_SIMULATED,
    )
    closing_acceleration_mps2: Span = key(
        (0.0, 0.0), "The closing speed grows at this rate.", needs=_SIMULATED
    )
    doppler: Annotated[Literal["common", "per-path"], BeforeValidator(lower_case)] = key(
        "common",
        'The Doppler scale is "common" to all paths, or "per-path", by the angle of each.',
        needs=_SIMULATED,
    )
    spreading_exponent: float | None = key(
        None,
        "Power falls as a path's length to minus this power. Unset, it falls as ray tubes spread.",
        (0, 4),
        needs=_SIMULATED,
    )
    dynamic_range_db: float = key(
        30.0,
        "The multipath is kept down to so far below the strongest path.",
        (0.1, 100),
        needs=_SIMULATED,
    )
    echo_loss_db: Numbers = key(
        (0.0,),
        "All paths but the strongest take a further loss, which is chosen from this list.",
        (0, 200),
        needs=_SIMULATED,
    )

    # What the registries say is kept, so that it travels with the recipe to other processes.
    @cached_property
    def is_simulated(self) -> bool:
        """Whether a propagation model computes the channel from the recipe's sea."""
        return self.channel in PROPAGATION_MODELS

    @cached_property
    def channel_path(self) -> str | None:
        return None if self.channel in CHANNEL_KINDS else self.channel

    def check(self) -> None:
        carrier_hz, rate_hz = self.signal.carrier_hz, self.signal.sample_rate_hz
        slowest, fastest = (
            speed + extreme(0, acceleration * self.signal.duration_s)
            for speed, acceleration, extreme in zip(
                self.closing_speed_mps, self.closing_acceleration_mps2, (min, max), strict=True
            )
        )
        for speed in slowest, fastest:
            require_between(
                -MAX_CLOSING_SPEED_MPS,
                MAX_CLOSING_SPEED_MPS,
                **{"closing_speed_mps, all through a frame,": speed},
            )
        low_hz, high_hz = self.hardware.sent_band_hz
        if carrier_hz + low_hz <= 0:
            raise ValueError(
                f"the band reaches down to {carrier_hz + low_hz:g} Hz; raise carrier_hz"
            )
        require_band_fits(
            low_hz + (carrier_hz + low_hz) * min(slowest, 0) / SLOWEST_SOUND_MPS,
            high_hz + (carrier_hz + high_hz) * max(fastest, 0) / SLOWEST_SOUND_MPS,
            sample_rate_hz=rate_hz,
        )
        if max(-low_hz, high_hz) > _USABLE_BAND * rate_hz:
            raise ValueError(
                f"the band from {low_hz:+g} to {high_hz:+g} Hz is too near aliasing to be exact; "
                f"raise sample_rate_hz to {max(-low_hz, high_hz) / _USABLE_BAND:g}"
            )

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        if not self.is_simulated:
            return {}
        drawn = self.uniformly(draws, "closing_speed_mps", "closing_acceleration_mps2")
        if any(self.echo_loss_db):
            drawn["echo_loss_db"] = draws.chosen("echo_loss_db", self.echo_loss_db)
        return drawn
