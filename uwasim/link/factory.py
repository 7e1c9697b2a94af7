"""From whatever a user calls a sea to a channel."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from uwasim.channel.time_varying import Channel
from uwasim.core.impulse_response import ImpulseResponse, chosen_hydrophones
from uwasim.core.paths import Paths
from uwasim.ocean.scene import Scene

Sea = str | PathLike[str] | Scene | Paths | Channel | ImpulseResponse


def choose_channel(
    sea: Sea,
    *,
    frequency_hz: float | None = None,
    seed: int | None = None,
    hydrophones: ArrayLike | None = None,
    closing_speed_mps: float | None = None,
    receiver_depth_m: ArrayLike | None = None,
    **effects: Any,
) -> Channel | ImpulseResponse:
    """Load a sea that is a name or a file, and change a scene's link. `Channel` takes `effects`."""
    if isinstance(sea, str | PathLike):
        if Path(sea).suffix.lower() == ".mat":
            from uwasim.io.measured_channels import read_channel

            sea = read_channel(sea)
        else:
            from uwasim.io.scene_files import load_scene

            sea = load_scene(sea)
    changes = _given(closing_speed_mps=closing_speed_mps, receiver_depth_m=receiver_depth_m)
    effects = _given(**effects)
    if isinstance(sea, Scene):
        link = replace(sea.link, **changes)
        if hydrophones is not None:
            positions = link.positions()
            rows = chosen_hydrophones(hydrophones, positions[0].size)
            source_m, range_m, depth_m = (column[rows] for column in positions)
            link = replace(link, source_depth_m=source_m, range_m=range_m, receiver_depth_m=depth_m)
        return Channel(sea, link, frequency_hz=frequency_hz, seed=seed or 0, **effects)
    if isinstance(sea, ImpulseResponse):
        _refuse("a measured channel", changes | effects)
        return sea if hydrophones is None else sea.select(hydrophones)
    changes |= _given(hydrophones=hydrophones)
    if isinstance(sea, Paths):
        _refuse("paths", changes)
        return Channel(sea, seed=seed or 0, **effects)
    if not isinstance(sea, Channel):
        raise TypeError(
            f"expected a scene, a Channel, Paths or a measured channel, got {type(sea).__name__}"
        )
    _refuse("a Channel", changes | effects)
    return sea if seed is None else sea.reseeded(seed)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _refuse(kind: str, settings: dict[str, Any]) -> None:
    if settings:
        raise ValueError(f"{' and '.join(settings)} can be set for a scene, but not for {kind}")
