"""Makes examples: draw, modulate, impair, propagate, add noise, and scale to unit power."""

import numpy as np

from modsets.recipes.values import NOISE_CLASS
from modsets.store.columns import Labels
from modsets.synthesis.labels import draw_labels, without_unsent_signals
from modsets.synthesis.levels import during_bursts, set_levels
from modsets.synthesis.materials import Materials
from modsets.synthesis.noise import Noises, stacked
from modsets.synthesis.waveforms import Senders
from uwasim.channel import ChannelWindow
from uwasim.core import Samples
from uwasim.noise import mean_power, scale_rows


class Batch:
    """A run of examples with their labels drawn and their rays traced.

    Those steps are cheapest on hundreds of examples at once. Frames are made a chunk at a time,
    which bounds memory.
    """

    def __init__(self, materials: Materials, start: int, stop: int) -> None:
        self._materials = materials
        recipe = materials.recipe
        labels = self._labels = draw_labels(materials, start, stop)
        window = ChannelWindow(
            sample_rate_hz=recipe.signal.sample_rate_hz,
            carrier_hz=recipe.signal.carrier_hz,
            start_s=0.0,
            samples=recipe.signal.samples,
        )
        self._channel, found = materials.channels.draw(window, labels, start)
        self._senders = Senders(materials, start, labels, self._channel)
        if recipe.bursts.burst_s:
            for name in "burst_start_s", "burst_end_s":
                labels[name] = np.clip(labels[name], 0, recipe.duration_s)
        labels |= found
        doppler, tuning_hz = self._channel.doppler, self._senders.tuning_hz
        labels["center_hz"] = tuning_hz + doppler * (recipe.signal.carrier_hz + tuning_hz)
        self._noises = Noises(materials, start, labels)

    def labels(self) -> Labels:
        """Return the label columns. They are whole once every frame has been made."""
        own = self._materials.own.families if self._materials.own else ()
        labels = without_unsent_signals(self._labels, own) | self._noises.labels()
        if not self._materials.ingredients:
            return labels
        from modsets.store.provenance.pieces import listed

        files = [
            one.sources(labels) for one in (self._materials.own, self._materials.measured) if one
        ]
        sources = zip(self._noises.sources(), *files, strict=True)
        return labels | {"sources": np.array([listed(row) for row in sources])}

    def frames(self, first: int, stop: int, *, keep_clean: bool) -> list[Samples]:
        """Return some rows of the batch as `iq`, and then as `iq_clean` if that is kept."""
        recipe, labels, examples = self._materials.recipe, self._labels, np.arange(first, stop)
        step = self._senders.rows_at_once
        clean = stacked(
            [
                self._channel.apply(*self._senders.send(row, min(row + step, stop)), row)
                for row in range(first, stop, step)
            ]
        ).reshape(-1, recipe.signal.samples)
        noisy = self._noises.draw(first, stop)
        set_levels(recipe, labels, examples, clean, noisy)
        if recipe.bursts.trim_s:
            kept = during_bursts(recipe, labels, examples, labels["trim_s"][examples])
            clean *= kept
            noisy *= kept
        clean, noisy = (rows.reshape(stop - first, -1) for rows in (clean, noisy))
        clean[self._labels["modulation"][first:stop] == NOISE_CLASS] = 0
        noisy += clean
        if not (power := mean_power(noisy)).all():
            raise ValueError("the signal has no power, so its frame would be empty")
        scale = power**-0.5
        arrays = [noisy, clean] if keep_clean else [noisy]
        for array in arrays:
            scale_rows(array, scale)
        return [array.reshape(-1, *self._materials.frame_shape) for array in arrays]
