"""From whatever a user calls a sea or a noise to its model. Only this file asks what they are."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uwasim.channel.baseband import as_channel
from uwasim.channel.model import ChannelModel
from uwasim.channel.registry import CHANNELS
from uwasim.channel.time_varying import Channel
from uwasim.core.impulse_response import ImpulseResponse, chosen_hydrophones
from uwasim.core.paths import Paths
from uwasim.noise.model import NoiseModel
from uwasim.noise.registry import (
    NoiseKind,
    noise_kinds,
    one_noise,
)
from uwasim.ocean.scene import Scene
from uwasim.ocean.sea_state import Scattering, Waves
from uwasim.ocean.tracks import Track
from uwasim.propagation.model import PropagationModel

Sea = str | PathLike[str] | Scene | Paths | ImpulseResponse | ChannelModel
Noise = str | PathLike[str] | NoiseModel


def choose_channel(
    sea: Sea,
    *,
    frequency_hz: float | None = None,
    seed: int | None = None,
    hydrophones: ArrayLike | None = None,
    closing_speed_mps: float | None = None,
    receiver_depth_m: ArrayLike | None = None,
    source: Track | None = None,
    receiver: Track | None = None,
    waves: Waves | None = None,
    scattering: Scattering | None = None,
    dynamic_range_db: float | None = None,
    model: str | PropagationModel | None = None,
) -> ChannelModel:
    """Return one link of a channel. The parameters are those of `transmit`."""
    sea = _loaded(sea, seed or 0)
    changes = _given(closing_speed_mps=closing_speed_mps, receiver_depth_m=receiver_depth_m)
    effects = _given(
        source=source,
        receiver=receiver,
        waves=waves,
        scattering=scattering,
        dynamic_range_db=dynamic_range_db,
        model=model,
    )
    if isinstance(sea, Scene):
        link = replace(sea.link, **changes)
        if hydrophones is not None:
            positions = link.positions()
            rows = chosen_hydrophones(hydrophones, positions[0].size)
            source_m, range_m, depth_m = (column[rows] for column in positions)
            link = replace(link, source_depth_m=source_m, range_m=range_m, receiver_depth_m=depth_m)
        return Channel(sea, link, frequency_hz=frequency_hz, seed=seed or 0, **effects)
    if isinstance(sea, Paths):
        _refuse("paths", changes | _given(hydrophones=hydrophones))
        return Channel(sea, seed=seed or 0, **effects)
    if isinstance(sea, ImpulseResponse):
        _refuse("a measured channel", changes | effects)
        sea = sea if hydrophones is None else sea.select(hydrophones)
    else:
        _refuse("a Channel", changes | effects | _given(hydrophones=hydrophones))
    channel = as_channel(sea)
    return channel if seed is None else channel.reseeded(seed)


def choose_noise(noise: Noise, *, wind_mps: float | None = None) -> NoiseModel:
    """Return the noise of one link. A kind that is named takes the wind, if there is one."""
    if isinstance(noise, NoiseModel):
        return noise
    if noise_kinds(choice := one_noise(noise)):
        return NoiseKind(choice).make(_given(wind_mps=wind_mps))
    from uwasim.io.noise_files import NoiseFolder

    return NoiseFolder(Path(choice))


def _loaded(sea: Sea, seed: int) -> Scene | Paths | ImpulseResponse | ChannelModel:
    if not isinstance(sea, str | PathLike):
        return sea
    if isinstance(sea, str) and sea.strip().lower() in CHANNELS:
        return CHANNELS.named(sea)(np.array([seed]))
    if Path(sea).suffix.lower() == ".mat":
        from uwasim.io.measured_channels import read_channel

        return read_channel(sea)
    from uwasim.io.scene_files import load_scene

    return load_scene(sea)


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _refuse(kind: str, settings: dict[str, Any]) -> None:
    if settings:
        raise ValueError(f"{' and '.join(settings)} can be set for a scene, but not for {kind}")
