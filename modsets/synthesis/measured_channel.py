"""Examples sent through a measured channel, of which each split has its own span of time."""

import math

import numpy as np

from modsets.recipes.recipe import Recipe
from modsets.store.columns import Labels
from modsets.store.provenance.group_splits import SPLITS
from modsets.synthesis.ingredients import Ingredients
from modsets.synthesis.rng import Streams
from uwasim.channel import ChannelFilter, ChannelWindow, ReplayedChannel, replay_margins
from uwasim.core import Stream
from uwasim.io import read_channel


class MeasuredChannel:
    """A recipe's measured channel, checked against it."""

    def __init__(self, recipe: Recipe, streams: Streams) -> None:
        self._streams, self._hydrophones = streams, recipe.geometry.hydrophones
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
        self._lead, sent_samples = replay_margins(
            response, recipe.signal.sample_rate_hz, recipe.signal.samples
        )
        used_s = (sent_samples + 2) / recipe.signal.sample_rate_hz + echoes_s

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

    def draw(
        self, window: ChannelWindow, labels: Labels, start: int
    ) -> tuple[ChannelFilter, Labels]:
        """Give each example a time in its split's span, and its first hydrophone."""
        response, split = self.response, np.array([SPLITS.index(name) for name in labels["split"]])
        when, which = self._streams.at("replay", start, 2).random((split.size, 2)).T
        start_s = self.first_s[split] + when * self.room_s[split]
        first = (which * (response.hydrophones - self._hydrophones + 1)).astype(np.int64)
        channel = ReplayedChannel(
            response,
            offset_s=start_s + response.first_delay_s + self._lead / window.sample_rate_hz,
            first_hydrophone=first,
            hydrophones=self._hydrophones,
            band_hz=self.band_hz,
        )
        return channel.filter(window), {"channel_start_s": start_s, "channel_hydrophone": first}
