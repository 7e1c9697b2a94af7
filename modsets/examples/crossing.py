"""What lies between the transmitters of a run of examples and their receivers."""

import numpy as np

from modsets.examples.labels import Labels
from modsets.examples.seas import trace_examples
from modsets.examples.source import Source
from uwasim.arrays import Floats, Integers, Samples
from uwasim.channel.channels import Channels

_MAX_LOSS_DB = 500  # Frames are float32 until they are scaled.


class Sea:
    """A traced channel for each example.

    Attributes
    ----------
    labels
        What tracing found.
    sent_samples, sent_start_s
        How much must be sent to fill a frame, and when that begins. What is sent at time zero
        first arrives just after the frame's start.
    """

    def __init__(self, source: Source, drawn: Labels) -> None:
        recipe = source.recipe
        paths = trace_examples(recipe, source.cast, drawn)
        power = np.bincount(paths.receiver, np.abs(paths.gain) ** 2, paths.receivers)
        if power.min() < 10 ** (-_MAX_LOSS_DB / 10):
            raise ValueError(
                f"no sound at {recipe.carrier_hz:g} Hz reaches "
                f"{drawn['range_m'][power.argmin()]:.6g} m"
            )
        channels = Channels(
            paths,
            sample_rate_hz=recipe.sample_rate_hz,
            carrier_hz=recipe.carrier_hz,
            heard_start_s=0.0,
            samples=recipe.samples,
        )
        self.apply, self.sent_samples = channels.apply, channels.sent_samples
        scaled_samples = recipe.samples * (1 + channels.mean_doppler)
        self.sent_start_s: Floats = (scaled_samples - self.sent_samples) / recipe.sample_rate_hz
        self.labels: Labels = {
            "doppler": channels.mean_doppler,
            "path_count": paths.counts,
            "delay_spread_s": paths.delay_spread_s,
            "transmission_loss_db": -10 * np.log10(power),
        }


class NoSea:
    """Like `Sea`, for a receiver that hears what was sent."""

    def __init__(self, source: Source, drawn: Labels) -> None:
        self._samples, count = source.recipe.samples, drawn["split"].size
        self.sent_samples: Integers = np.full(count, self._samples)
        self.sent_start_s: Floats = np.zeros(count)
        self.labels: Labels = {}

    def apply(self, inputs: Samples, input_runs: Integers, *, first: int = 0) -> Samples:
        return np.stack([inputs[start : start + self._samples] for start in input_runs[:, 0]])
