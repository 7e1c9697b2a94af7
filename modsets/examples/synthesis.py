"""Makes frames: modulate, impair, propagate, add noise, scale to unit power."""

import numpy as np

from modsets.examples.crossing import crossing
from modsets.examples.labels import Labels, draw_labels, keying_columns, without_unsent_signals
from modsets.examples.noises import Noises, stacked
from modsets.examples.source import Source
from modsets.examples.streams import payload_bytes
from modsets.examples.transmitters import Transmitters
from modsets.recipes.values import NOISE_CLASS
from uwasim.arrays import Samples, require_between
from uwasim.noise.adding import scale_rows
from uwasim.noise.snr import mean_power
from uwasim.waveforms.modulation import Modulator, pulse_span_symbols

MAX_SENT_SAMPLES = 1 << 22  # A frame and its echoes; also what is modulated at once.


class Batch:
    """A run of examples with their labels drawn and their rays traced.

    Those steps are cheapest on hundreds of examples at once. Frames are made a chunk at a time,
    which bounds memory.
    """

    def __init__(self, source: Source, start: int, stop: int) -> None:
        self._source = source
        recipe = source.recipe
        labels = self._labels = draw_labels(recipe, source.streams, start, stop)
        self._sea = crossing(source, labels, start)
        sent_samples, tuning_hz = self._sea.sent_samples, labels["offset_hz"]
        carrier = {
            "offset_cycles": tuning_hz / recipe.sample_rate_hz,
            "phase_cycles": labels["phase_deg"] / 360,
        }
        self._transmitters = Transmitters(source, start, labels) if recipe.emitters else None
        if self._transmitters:
            sent_samples = self._transmitters.samples_needed(sent_samples)
            tuning_hz = tuning_hz + self._transmitters.carrier_error_hz
            carrier = dict.fromkeys(carrier, np.zeros(1))  # The emitter's oscillator gives both.
        longest = int(sent_samples.max())
        require_between(1, MAX_SENT_SAMPLES, **{"a frame with its echoes, in samples,": longest})
        self._rows_at_once = MAX_SENT_SAMPLES // longest
        keying = keying_columns(labels)
        # The signal is steady once the first pulses have fully risen.
        risen_symbols = pulse_span_symbols(is_fsk=keying["is_fsk"], shape=keying["shape"])
        self._modulator = Modulator(
            **keying,
            **carrier,
            symbols_per_sample=labels["symbol_rate_hz"] / recipe.sample_rate_hz,
            start_symbols=labels["timing_symbols"] + risen_symbols,
            samples=sent_samples,
        )
        labels |= self._sea.labels
        doppler = labels.get("doppler", 0)
        labels["center_hz"] = tuning_hz + doppler * (recipe.carrier_hz + tuning_hz)
        self._noises = Noises(source, start, labels)

    def labels(self) -> Labels:
        """Return the label columns. They are whole once every frame has been made."""
        return without_unsent_signals(self._labels) | self._noises.labels()

    def frames(self, first: int, stop: int, *, keep_clean: bool) -> list[Samples]:
        """Return some rows of the batch as `iq`, and then as `iq_clean` if that is kept."""
        clean = stacked(
            [
                self._received(row, min(row + self._rows_at_once, stop))
                for row in range(first, stop, self._rows_at_once)
            ]
        )
        noisy = self._noises.for_signals(clean, first, stop)
        clean, noisy = (rows.reshape(stop - first, -1) for rows in (clean, noisy))
        clean[self._labels["modulation"][first:stop] == NOISE_CLASS] = 0
        noisy += clean
        scale = mean_power(noisy) ** -0.5
        arrays = [noisy, clean] if keep_clean else [noisy]
        for array in arrays:
            scale_rows(array, scale)
        return [array.reshape(-1, *self._source.frame_shape) for array in arrays]

    def _received(self, first: int, stop: int) -> Samples:
        needed = int(self._modulator.symbols_needed[first:stop].max())
        symbols = payload_bytes(self._labels["payload_seed"][first:stop], needed)
        sent = self._modulator.apply(symbols, first=first)
        if self._transmitters:
            sent = self._transmitters.apply(*sent, first=first, start_s=self._sea.sent_start_s)
        return self._sea.apply(*sent, first=first)
