"""Examples sent through a measured channel, of which each split has its own stretch of time."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from modsets.recipes.recipe import Recipe
from modsets.store.columns import Labels
from modsets.store.provenance.group_splits import SPLITS
from modsets.synthesis.ingredients import Ingredients
from uwasim.channel import replay
from uwasim.core import Floats, ImpulseResponse, Integers, Samples, Stream, resample
from uwasim.io import read_channel

if TYPE_CHECKING:
    from modsets.synthesis.source import Synthesizer

_RINGING_SAMPLES = 256  # Of the two conversions of rate, at each end.
_STRETCH_ROOM = 0.02  # For the motion in the record.


class MeasuredChannel:
    """A recipe's measured channel, checked against it."""

    def __init__(self, recipe: Recipe) -> None:
        response = self.response = read_channel(recipe.propagation.channel)
        low_hz, high_hz = (
            recipe.signal.carrier_hz + edge_hz for edge_hz in recipe.hardware.sent_band_hz
        )
        self.band_hz = low_hz, high_hz
        if low_hz < response.band_hz[0] or high_hz > response.band_hz[1]:
            raise ValueError(
                f"{recipe.propagation.channel} was measured from {response.band_hz[0]:g} to "
                f"{response.band_hz[1]:g} Hz, and the signals reach from {low_hz:g} to "
                f"{high_hz:g} Hz; change carrier_hz"
            )
        if response.hydrophones < recipe.geometry.hydrophones:
            raise ValueError(
                f"{recipe.propagation.channel} has only {response.hydrophones} hydrophones"
            )
        echoes_s = response.taps.shape[2] / response.delay_rate_hz
        self.lead = math.ceil(echoes_s * recipe.signal.sample_rate_hz) + _RINGING_SAMPLES
        heard = (self.lead + recipe.signal.samples) * (1 + _STRETCH_ROOM) / min(response.stretch, 1)
        self.sent_samples = math.ceil(heard) + _RINGING_SAMPLES
        used_s = (self.sent_samples + 2) / recipe.signal.sample_rate_hz + echoes_s

        shares = np.divide(recipe.dataset.split_shares, sum(recipe.dataset.split_shares))
        splits = np.count_nonzero(shares)
        spare_s = response.duration_s - splits * used_s
        if response.taps.shape[1] == 1 and splits > 1:
            raise ValueError(
                f"{recipe.propagation.channel} never changes, so splits would share a channel"
            )
        if spare_s < 0:
            raise ValueError(
                f"{recipe.propagation.channel} lasts {response.duration_s:.4g} s, and a frame of "
                f"its own for each split needs {splits * used_s:.4g} s; lower samples"
            )
        self.room_s = shares * (spare_s if math.isfinite(spare_s) else 0)
        lengths_s = self.room_s + used_s * (shares > 0)
        self.first_s = lengths_s.cumsum() - lengths_s
        taps = response.taps.reshape(response.hydrophones, -1)
        as_stream = Stream(
            sample_rate_hz=response.time_rate_hz * response.taps.shape[2],
            carrier_hz=0,
            channels=len(taps),
            samples=taps.shape[1],
            fetch=lambda start, count: taps[:, start : start + count],
        )
        self.ingredients = Ingredients({"": as_stream})
        self._pieces = {
            split: self.ingredients.piece("", first_s, first_s + length_s)
            for split, first_s, length_s in zip(SPLITS, self.first_s, lengths_s, strict=True)
        }

    def sources(self, labels: Labels) -> list[str]:
        return [self._pieces[split] for split in labels["split"].tolist()]


@lru_cache(maxsize=64)
def _selected(response: ImpulseResponse, first: int, count: int) -> ImpulseResponse:
    return response.select(np.arange(first, first + count))


class Replay:
    """Like `Sea`. Each example draws a time in its split's stretch, and its first hydrophone."""

    def __init__(self, source: "Synthesizer", drawn: Labels, start: int) -> None:
        assert source.measured
        self._recipe, channel, count = source.recipe, source.measured, drawn["split"].size
        self._channel = channel
        split = np.array([SPLITS.index(name) for name in drawn["split"]])
        when, which = source.streams.at("replay", start, 2).random((count, 2)).T
        choices = channel.response.hydrophones - source.recipe.geometry.hydrophones + 1
        self.labels: Labels = {
            "channel_start_s": channel.first_s[split] + when * channel.room_s[split],
            "channel_hydrophone": (which * choices).astype(np.int64),
        }
        self.sent_samples: Integers = np.full(count, channel.sent_samples)
        self.sent_start_s: Floats = np.full(
            count, -channel.lead / source.recipe.signal.sample_rate_hz
        )

    def sent_at(self, time_s: Floats) -> Floats:
        heard = (time_s - self.sent_start_s) * self._recipe.signal.sample_rate_hz
        return heard / self._channel.response.stretch

    def apply(self, inputs: Samples, input_runs: Integers, *, first: int = 0) -> Samples:
        recipe, channel, heard = self._recipe, self._channel, []
        ours: dict[str, Any] = {
            "sample_rate_hz": recipe.signal.sample_rate_hz,
            "carrier_hz": recipe.signal.carrier_hz,
        }
        for row, start in enumerate(input_runs[:, 0], start=first):
            hydrophone = int(self.labels["channel_hydrophone"][row])
            response = _selected(channel.response, hydrophone, recipe.geometry.hydrophones)
            sent = resample(
                Stream.of(inputs[start : start + channel.sent_samples], **ours),
                sample_rate_hz=response.delay_rate_hz,
                carrier_hz=response.carrier_hz,
                band_hz=channel.band_hz,
            )
            replayed = replay(sent, response, start_s=self.labels["channel_start_s"][row])
            heard.append(
                resample(replayed, **ours, band_hz=channel.band_hz).read(
                    channel.lead, recipe.signal.samples
                )
            )
        return np.concatenate(heard)
