"""A rectangular tank with a concrete floor and walls, in place of a sea."""

from typing import ClassVar

from modsets.recipes.draws import Draws
from modsets.recipes.section import Need, Section, key
from modsets.recipes.sections.channel import SIMULATED, ChannelSection
from modsets.recipes.values import Span
from modsets.store.columns import Labels

_TANK = Need("tank_length_m", lambda tank: tank.tank_length_m, SIMULATED)


class TankSection(Section):
    title = "Tank"
    columns: ClassVar = dict.fromkeys(
        ["tank_length_m", "tank_width_m", "tank_source_x_m", "tank_source_y_m"], "m"
    )

    propagation: ChannelSection

    tank_length_m: Span | None = key(
        None,
        "The water is in a concrete tank of this length. Unset, it is a sea.",
        (0.1, 1000),
        needs=SIMULATED,
    )
    tank_width_m: Span = key(
        (5.0, 5.0), "The tank's side walls are so far apart.", (0.1, 1000), needs=_TANK
    )
    tank_source_x_m: Span = key(
        (2.0, 10.0),
        "The source is so far along the tank, and the receiver is range_m further.",
        (0, 1000),
        needs=_TANK,
    )
    tank_source_y_m: Span = key(
        (1.0, 4.0), "The source is so far from the tank's side wall.", (0, 1000), needs=_TANK
    )

    @property
    def is_used(self) -> bool:
        return self.propagation.is_simulated and self.tank_length_m is not None

    def require_room(self, range_m: float) -> None:
        """Refuse a link of this range if one of its ends could lie outside the tank."""
        if not self.tank_length_m:
            return
        for size, far_m, room_m in (
            ("length", self.tank_source_x_m[1] + range_m, self.tank_length_m[0]),
            ("width", self.tank_source_y_m[1], self.tank_width_m[0]),
        ):
            if far_m > room_m:
                raise ValueError(f"an end at {far_m:g} m is beyond the tank's {size}, {room_m:g} m")

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        return self.uniformly(draws, *self.columns) if self.is_used else {}
