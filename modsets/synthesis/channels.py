"""The channels of a run of examples."""

from typing import Any, Protocol

import numpy as np

from modsets.recipes.draws import as_seeds
from modsets.recipes.recipe import Recipe
from modsets.store.columns import Labels
from modsets.synthesis.environments import hydrophone_depths_m, profiles, trace_examples
from modsets.synthesis.rng import Streams
from uwasim.channel import CHANNELS, ChannelFilter, ChannelModel, ChannelWindow, StaticChannel
from uwasim.core import Paths
from uwasim.ocean import SoundSpeed
from uwasim.propagation import propagation_model

_AMPLE_COHERENCE_S = 0.125  # The usual sampling of a time-varying channel follows this.
_MAX_LOSS_DB = 500  # Frames are float32 until they are scaled.


class ChannelSupply(Protocol):
    """What a recipe's `channel` names."""

    def draw(
        self, window: ChannelWindow, labels: Labels, start: int
    ) -> tuple[ChannelFilter, Labels]:
        """Return one link for each example from `start`, and the columns that describe them."""


class SimulatedChannels:
    """The channels that a propagation model finds in each example's sea."""

    def __init__(self, recipe: Recipe, cast: SoundSpeed | None) -> None:
        self._recipe, self._cast = recipe, cast
        self._model = propagation_model(recipe.propagation.channel)

    def draw(
        self, window: ChannelWindow, labels: Labels, start: int
    ) -> tuple[ChannelFilter, Labels]:
        recipe, each = self._recipe, self._recipe.geometry.hydrophones
        paths = trace_examples(recipe, self._cast, labels, self._model)
        power = np.bincount(paths.receiver, np.abs(paths.gain) ** 2, paths.receivers)
        if power.min() < 10 ** (-_MAX_LOSS_DB / 10):
            raise ValueError(
                f"no sound at {recipe.signal.carrier_hz:g} Hz reaches "
                f"{labels['range_m'][power.argmin() // each]:.6g} m"
            )
        if "channel_seed" in labels:
            ready = _rough_sea(recipe, self._cast, labels, paths).filter(window)
        else:
            ready = StaticChannel(paths, hydrophones=each).filter(window)
        return ready, {
            "doppler": ready.doppler,
            "path_count": paths.counts[::each],
            "delay_spread_s": paths.delay_spread_s[::each],
            "transmission_loss_db": -10 * np.log10(power[::each]),
        }


class NamedChannels:
    """One of `uwasim.CHANNELS`, with a seed for each example."""

    def __init__(self, recipe: Recipe, streams: Streams) -> None:
        self._make, self._streams = CHANNELS[recipe.propagation.channel], streams

    def draw(
        self, window: ChannelWindow, labels: Labels, start: int
    ) -> tuple[ChannelFilter, Labels]:
        uniform = self._streams.uniform("channel_seed", start=start, count=labels["split"].size)
        return self._make(as_seeds(uniform)).filter(window), {}


def _rough_sea(
    recipe: Recipe, cast: SoundSpeed | None, drawn: Labels, paths: Paths
) -> ChannelModel:
    from uwasim.channel import Heave, RoughSeaChannel, Sites
    from uwasim.ocean import Scattering, Waves

    count = drawn["split"].size
    depth_m, speed_mps = (
        np.broadcast_to(rows, (count, rows.shape[1])) for rows in profiles(recipe, cast, drawn)
    )
    sites = Sites(
        range_m=drawn["range_m"],
        source_depth_m=drawn["source_depth_m"],
        receiver_depth_m=hydrophone_depths_m(recipe, drawn),
        water_depth_m=drawn["water_depth_m"],
        surface_speed_mps=speed_mps[:, 0],
        source_speed_mps=list(map(np.interp, drawn["source_depth_m"], depth_m, speed_mps)),
    )
    effects: dict[str, Any] = {}
    if recipe.fluctuations.waves:
        effects["waves"] = Waves(
            wind_mps=drawn["wind_mps"], direction_deg=drawn["wave_direction_deg"]
        )
    if recipe.fluctuations.coherence_time_s:
        effects["least_coherence_time_s"] = min(
            recipe.fluctuations.coherence_time_s[0], _AMPLE_COHERENCE_S
        )
        effects["scattering"] = Scattering(
            coherence_time_s=drawn["coherence_time_s"],
            rice_factor_db=drawn["rice_factor_db"],
            seabed_rice_factor_db=drawn.get("seabed_rice_factor_db", np.inf),
            micro_paths=recipe.fluctuations.micro_paths,
            delay_spread_s=drawn["micro_delay_s"],
        )
    if recipe.fluctuations.heaves:
        effects["heave"] = Heave(
            drawn["source_heave_m"], drawn["receiver_heave_m"], drawn["heave_period_s"]
        )
    each = recipe.geometry.hydrophones
    return RoughSeaChannel(paths, sites, drawn["channel_seed"], hydrophones=each, **effects)
