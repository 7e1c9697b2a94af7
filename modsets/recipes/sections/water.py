"""The sound-speed profile and the absorption."""

from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator

from modsets.recipes.draws import Draws
from modsets.recipes.section import Need, Section, key
from modsets.recipes.sections.channel import SIMULATED, ChannelSection
from modsets.recipes.sections.tank import TankSection
from modsets.recipes.values import Span, kind_or_path, lower_case
from modsets.store.columns import Labels
from uwasim.core import require_between
from uwasim.ocean import MACKENZIE_LIMITS

PROFILE_KINDS = ("constant", "thermocline")

_Profile = Annotated[str, BeforeValidator(lambda value: kind_or_path(value, PROFILE_KINDS))]
_THERMOCLINE = Need('profile = "thermocline"', lambda water: water.has_thermocline, SIMULATED)
_FORMULA = Need(
    "a profile that is no cast, or francois-garrison",
    lambda water: water.cast_path is None or water.absorption != "thorp",
    SIMULATED,
)


class WaterSection(Section):
    title = "Water"
    columns: ClassVar = {
        "temperature_c": "degC",
        "salinity_ppt": "1e-3",
        "thermocline_drop_c": "K",
        "thermocline_top_fraction": "1",
        "thermocline_thickness_fraction": "1",
    }

    propagation: ChannelSection
    tank: TankSection

    profile: _Profile = key(
        "constant",
        'The sound-speed profile is "constant" for isovelocity water, "thermocline", or the path '
        "of a CTD cast.",
        needs=SIMULATED,
        kinds=PROFILE_KINDS,
    )
    temperature_c: Span = key(
        (8.0, 28.0),
        "The water has this temperature at the surface.",
        MACKENZIE_LIMITS["temperature_c"],
        needs=_FORMULA,
    )
    salinity_ppt: Span = key(
        (30.0, 36.0),
        "The water has this salinity at all depths.",
        (0, MACKENZIE_LIMITS["salinity_ppt"][1]),
        needs=_FORMULA,
    )
    thermocline_drop_c: Span = key(
        (2.0, 10.0),
        "The water cools by so much from the top of the thermocline to its bottom.",
        needs=_THERMOCLINE,
    )
    thermocline_top_fraction: Span = key(
        (0.1, 0.4),
        "The thermocline begins at this fraction of the water's depth.",
        (0.001, 1),
        needs=_THERMOCLINE,
    )
    thermocline_thickness_fraction: Span = key(
        (0.1, 0.5),
        "The thermocline's thickness is this fraction of the water's depth.",
        (0.001, 1),
        needs=_THERMOCLINE,
    )
    absorption: Annotated[Literal["thorp", "francois-garrison"], BeforeValidator(lower_case)] = key(
        "thorp",
        'Absorption follows "thorp", or "francois-garrison" for the middle of the ranges of '
        "temperature and salinity.",
        needs=SIMULATED,
    )

    @property
    def has_thermocline(self) -> bool:
        return self.profile == "thermocline"

    @property
    def cast_path(self) -> str | None:
        return None if self.profile in PROFILE_KINDS else self.profile

    def check(self) -> None:
        if self.tank.is_used and self.profile != "constant":
            raise ValueError('a tank is isovelocity, so its profile is "constant"')
        if not (self.propagation.is_simulated and self.has_thermocline):
            return
        if self.thermocline_top_fraction[1] + self.thermocline_thickness_fraction[1] > 1:
            raise ValueError("the thermocline's top and thickness fractions add up to more than 1")
        for surface_c, drop_c in zip(
            self.temperature_c, self.thermocline_drop_c[::-1], strict=True
        ):
            require_between(
                *MACKENZIE_LIMITS["temperature_c"],
                **{"temperature_c less thermocline_drop_c": surface_c - drop_c},
            )

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        if not self.propagation.is_simulated or self.cast_path:
            return {}
        names = self.columns if self.has_thermocline else ("temperature_c", "salinity_ppt")
        return self.uniformly(draws, *names)
