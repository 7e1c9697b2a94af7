"""Makes frames: modulate, impair, propagate, add noise, scale to unit power."""

import numpy as np

from modsets.recipes.values import NOISE_CLASS
from modsets.store.columns import Labels
from modsets.synthesis.channels import crossing
from modsets.synthesis.labels import draw_labels, without_unsent_signals
from modsets.synthesis.noise import Noises, stacked
from modsets.synthesis.source import Synthesizer
from modsets.synthesis.waveforms import Senders
from uwasim.core import Samples
from uwasim.noise import mean_power, scale_rows


class Batch:
    """A run of examples with their labels drawn and their rays traced.

    Those steps are cheapest on hundreds of examples at once. Frames are made a chunk at a time,
    which bounds memory.
    """

    def __init__(self, source: Synthesizer, start: int, stop: int) -> None:
        self._source = source
        recipe = source.recipe
        labels = self._labels = draw_labels(source, start, stop)
        self._sea = crossing(source, labels, start)
        self._senders = Senders(
            source,
            start,
            labels,
            sent_samples=self._sea.sent_samples,
            sent_start_s=self._sea.sent_start_s,
            sent_at=self._sea.sent_at,
        )
        if recipe.bursts.burst_s:
            for name in "burst_start_s", "burst_end_s":
                labels[name] = np.clip(labels[name], 0, recipe.duration_s)
        labels |= self._sea.labels
        doppler, tuning_hz = labels.get("doppler", 0), self._senders.tuning_hz
        labels["center_hz"] = tuning_hz + doppler * (recipe.signal.carrier_hz + tuning_hz)
        self._noises = Noises(source, start, labels)

    def labels(self) -> Labels:
        """Return the label columns. They are whole once every frame has been made."""
        own = self._source.own.families if self._source.own else ()
        labels = without_unsent_signals(self._labels, own) | self._noises.labels()
        if not self._source.ingredients:
            return labels
        from modsets.store.provenance.pieces import listed

        files = [one.sources(labels) for one in (self._source.own, self._source.measured) if one]
        sources = zip(self._noises.sources, *files, strict=True)
        return labels | {"sources": np.array([listed(row) for row in sources])}

    def frames(self, first: int, stop: int, *, keep_clean: bool) -> list[Samples]:
        """Return some rows of the batch as `iq`, and then as `iq_clean` if that is kept."""
        step = self._senders.rows_at_once
        clean = stacked(
            [
                self._sea.apply(*self._senders.send(row, min(row + step, stop)), first=row)
                for row in range(first, stop, step)
            ]
        )
        noisy = self._noises.for_signals(clean, first, stop)
        if self._source.recipe.bursts.trim_s:
            kept = self._noises.during_bursts(first, stop, self._labels["trim_s"][first:stop])
            clean *= kept
            noisy *= kept
        clean, noisy = (rows.reshape(stop - first, -1) for rows in (clean, noisy))
        clean[self._labels["modulation"][first:stop] == NOISE_CLASS] = 0
        noisy += clean
        scale = mean_power(noisy) ** -0.5
        arrays = [noisy, clean] if keep_clean else [noisy]
        for array in arrays:
            scale_rows(array, scale)
        return [array.reshape(-1, *self._source.frame_shape) for array in arrays]
