"""What lies between the transmitters of a run of examples and their receivers."""

from typing import TYPE_CHECKING, Any

import numpy as np

from modsets.store.columns import Labels
from modsets.synthesis.environments import hydrophone_depths_m, profiles, trace_examples
from modsets.synthesis.source import Synthesizer
from uwasim.channel import Channels
from uwasim.core import Floats, Integers, Paths, Samples, run_starts

if TYPE_CHECKING:
    from modsets.synthesis.measured_channel import Replay
    from uwasim.channel import RoughChannels

_AMPLE_COHERENCE_S = 0.125  # The usual sampling of a changing channel follows this.
_MAX_LOSS_DB = 500  # Frames are float32 until they are scaled.


class Sea:
    """A traced channel for each example.

    Attributes
    ----------
    labels
        What tracing found, at the first hydrophone.
    sent_samples, sent_start_s
        How much must be sent to fill a frame, and when that begins. What is sent at time zero
        first arrives just after the frame's start.
    """

    def __init__(self, source: Synthesizer, drawn: Labels) -> None:
        recipe = source.recipe
        paths = trace_examples(recipe, source.cast, drawn)
        power = np.bincount(paths.receiver, np.abs(paths.gain) ** 2, paths.receivers)
        if power.min() < 10 ** (-_MAX_LOSS_DB / 10):
            raise ValueError(
                f"no sound at {recipe.signal.carrier_hz:g} Hz reaches "
                f"{drawn['range_m'][power.argmin() // recipe.geometry.hydrophones]:.6g} m"
            )
        each = recipe.geometry.hydrophones
        self._paths, self._recipe = paths, recipe
        form: dict[str, Any] = {
            name: getattr(recipe.signal, name)
            for name in ("sample_rate_hz", "carrier_hz", "samples")
        }
        channels = self._channels = (
            _changing(source, drawn, paths, form)
            if each > 1 or "channel_seed" in drawn
            else Channels(paths, heard_start_s=0.0, **form)
        )
        self.sent_samples = channels.sent_samples
        scaled_samples = recipe.signal.samples * (1 + channels.mean_doppler)
        self.sent_start_s: Floats = (
            scaled_samples - self.sent_samples
        ) / recipe.signal.sample_rate_hz
        self.labels: Labels = {
            "doppler": channels.mean_doppler,
            "path_count": paths.counts[::each],
            "delay_spread_s": paths.delay_spread_s[::each],
            "transmission_loss_db": -10 * np.log10(power[::each]),
        }

    def sent_at(self, time_s: Floats) -> Floats:
        """Return which sent sample first reaches the first hydrophone at a time of each frame."""
        paths, each = self._paths, self._recipe.geometry.hydrophones
        starts = run_starts(paths.counts)[:-1]

        def sent_s(t: Floats | float) -> Floats:
            return t + t * (paths.doppler + t * paths.doppler_rate_per_s / 2) - paths.delay_s

        # What is sent has the same margin before the earliest need and after the latest.
        earliest_s = np.minimum.reduceat(sent_s(0.0), starts[::each])
        latest_s = np.maximum.reduceat(sent_s(self._recipe.duration_s), starts[::each])
        wanted_s = np.maximum.reduceat(sent_s(time_s[paths.receiver // each]), starts)[::each]
        from_middle_s = wanted_s - (earliest_s + latest_s) / 2
        return np.asarray(
            from_middle_s * self._recipe.signal.sample_rate_hz + (self.sent_samples - 0.5) / 2
        )

    def apply(self, inputs: Samples, input_runs: Integers, *, first: int = 0) -> Samples:
        """Return a row for each hydrophone of some examples, counted from `first`."""
        heard = self._channels.apply(inputs, input_runs, first=first)
        return heard.reshape(-1, heard.shape[-1])


def _changing(
    source: Synthesizer, drawn: Labels, paths: Paths, form: dict[str, Any]
) -> "RoughChannels":
    from uwasim.channel import Heave, RoughChannels, Sites
    from uwasim.ocean import Scattering, Waves

    recipe, count = source.recipe, drawn["split"].size
    depth_m, speed_mps = (
        np.broadcast_to(rows, (count, rows.shape[1]))
        for rows in profiles(recipe, source.cast, drawn)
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
    seeds = drawn.get("channel_seed", np.zeros(count, np.int64))
    return RoughChannels(
        paths, sites, seeds, hydrophones=recipe.geometry.hydrophones, **form, **effects
    )


def crossing(source: Synthesizer, drawn: Labels, start: int) -> "Sea | NoSea | Replay":
    """Return the kind of channel that a recipe asks for, for the examples from `start`."""
    if source.measured:
        from modsets.synthesis.measured_channel import Replay

        return Replay(source, drawn, start)
    return (Sea if source.recipe.propagation.is_simulated else NoSea)(source, drawn)


class NoSea:
    """Like `Sea`, for a receiver that hears what was sent."""

    def __init__(self, source: Synthesizer, drawn: Labels) -> None:
        self._samples, count = source.recipe.signal.samples, drawn["split"].size
        self.sent_samples: Integers = np.full(count, self._samples)
        self.sent_start_s: Floats = np.zeros(count)
        self.labels: Labels = {}
        self._rate_hz = source.recipe.signal.sample_rate_hz

    def sent_at(self, time_s: Floats) -> Floats:
        return time_s * self._rate_hz

    def apply(self, inputs: Samples, input_runs: Integers, *, first: int = 0) -> Samples:
        return np.stack([inputs[start : start + self._samples] for start in input_runs[:, 0]])
