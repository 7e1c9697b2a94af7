"""The water's depth, and where the source and the hydrophones are."""

import math
from typing import ClassVar

import numpy as np

from modsets.recipes.draws import Draws
from modsets.recipes.section import Need, Section, key
from modsets.recipes.sections.channel import SIMULATED, ChannelSection
from modsets.recipes.sections.seabed import SeabedSection
from modsets.recipes.sections.signal import SignalSection
from modsets.recipes.sections.tank import TankSection
from modsets.recipes.values import Span
from modsets.store.columns import Labels
from uwasim.channel import CHANNELS
from uwasim.core import MAX_HYDROPHONES
from uwasim.ocean import RANGE_LIMITS_M

_MAX_FRAME_VALUES = 2**23


class GeometrySection(Section):
    title = "Geometry"
    columns: ClassVar = dict.fromkeys(
        ["water_depth_m", "source_depth_m", "receiver_depth_m", "range_m"], "m"
    )
    rivals = (
        ("source_depth_m", "source_depth_fraction"),
        ("receiver_depth_m", "receiver_depth_fraction"),
    )

    signal: SignalSection
    propagation: ChannelSection
    seabed: SeabedSection
    tank: TankSection

    water_depth_m: Span = key(
        (9.0, 12.0),
        "The water is so deep at the source, but no deeper than a CTD cast reaches.",
        (0.1, 8000),
        needs=SIMULATED,
    )
    source_depth_m: Span | None = key(
        (4.0, 6.0), "The source is so far below the surface.", (0.001, 8000), needs=SIMULATED
    )
    source_depth_fraction: Span | None = key(
        None,
        "The source is at this fraction of the water's depth, in place of source_depth_m.",
        (0.001, 1),
        needs=SIMULATED,
    )
    receiver_depth_m: Span | None = key(
        (4.0, 6.0), "The receiver is so far below the surface.", (0.001, 8000), needs=SIMULATED
    )
    receiver_depth_fraction: Span | None = key(
        None,
        "The receiver is at this fraction of the water's depth, in place of receiver_depth_m.",
        (0.001, 1),
        needs=SIMULATED,
    )
    range_m: Span = key(
        (40.0, 80.0),
        "The source and the receiver are so far apart horizontally.",
        RANGE_LIMITS_M,
        needs=SIMULATED,
    )
    hydrophones: int = key(
        1,
        "The receiver is a vertical array of so many hydrophones, with the first at its depth.",
        (1, MAX_HYDROPHONES),
    )
    hydrophone_spacing_m: float = key(
        0.5,
        "Each hydrophone hangs so far below the one before it.",
        (0.001, 1000),
        needs=Need("more hydrophones", lambda geometry: geometry.hydrophones > 1, SIMULATED),
    )

    def check(self) -> None:
        if (name := self.propagation.channel) in CHANNELS:
            given = CHANNELS[name](np.zeros(1, np.int64)).hydrophones
            if given != self.hydrophones:
                raise ValueError(
                    f"an array of {self.hydrophones} needs a channel with as many hydrophones, "
                    f"and {name} has {given}"
                )
        if self.propagation.is_simulated:
            self.require_in_water()
            self.tank.require_room(self.range_m[1])
        if self.signal.samples * self.hydrophones > _MAX_FRAME_VALUES:
            raise ValueError(f"samples times hydrophones may be at most {_MAX_FRAME_VALUES:,}")

    def require_in_water(self, source_heave_m: float = 0, receiver_heave_m: float = 0) -> None:
        """Refuse ends that could be under the seabed or in the air, if they heave so much."""
        slope_deg, shallowest_m = self.seabed.seabed_slope_deg[0], self.water_depth_m[0]
        rise_m = self.range_m[1] * math.tan(math.radians(min(slope_deg, 0)))
        if shallowest_m + rise_m <= 0:
            raise ValueError(
                f"a slope of {slope_deg:g} degrees leaves no water at {self.range_m[1]:g} m"
            )
        array_m = (self.hydrophones - 1) * self.hydrophone_spacing_m
        for end, floor_m, below_m, heave_m in (
            ("source", shallowest_m, 0.0, source_heave_m),
            ("receiver", shallowest_m + rise_m, array_m, receiver_heave_m),
        ):
            depth_m, fraction = (getattr(self, f"{end}_depth_{unit}") for unit in ("m", "fraction"))
            if (depth_m is None) == (fraction is None):
                raise ValueError(f"give one of {end}_depth_m and {end}_depth_fraction")
            top_m, bottom_m = depth_m or [part * floor_m for part in fraction]
            if bottom_m + below_m + heave_m > floor_m:
                raise ValueError(
                    f"the {end} at {bottom_m + below_m + heave_m:g} m would be under the seabed "
                    f"at {floor_m:g} m"
                )
            if heave_m > top_m:
                raise ValueError(f"a heave of {heave_m:g} m would lift the {end} out of the water")

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        if not self.propagation.is_simulated:
            return {}
        drawn = self.uniformly(draws, "water_depth_m", "range_m")
        slope = np.tan(np.radians(labels.get("seabed_slope_deg", 0.0)))
        near_m = drawn["water_depth_m"]
        for end, floor_m in ("source", near_m), ("receiver", near_m + drawn["range_m"] * slope):
            if fraction := getattr(self, f"{end}_depth_fraction"):
                drawn[f"{end}_depth_m"] = draws.between(f"{end}_depth_fraction", fraction) * floor_m
            else:
                drawn |= self.uniformly(draws, f"{end}_depth_m")
        return drawn
