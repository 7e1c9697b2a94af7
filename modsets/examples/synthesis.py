"""Makes frames: modulate, impair, propagate, add noise, scale to unit power."""

from itertools import groupby

import numpy as np

from modsets.examples.crossing import NoSea, Sea
from modsets.examples.labels import Labels, draw_labels, keying_columns, without_unsent_signals
from modsets.examples.source import Source
from modsets.examples.splits import SPLITS
from modsets.examples.streams import payload_bytes
from modsets.examples.transmitters import Transmitters
from modsets.recipes.values import NOISE_CLASS
from uwasim.arrays import Samples, require_between
from uwasim.noise import synthetic
from uwasim.noise.adding import scale_noise, scale_rows
from uwasim.noise.snr import mean_power
from uwasim.waveforms.modulation import Modulator, pulse_span_symbols

MAX_SENT_SAMPLES = 1 << 22  # A frame and its echoes; also what is modulated at once.


class Batch:
    """A run of examples with their labels drawn and their rays traced.

    Those steps are cheapest on hundreds of examples at once. Frames are made a chunk at a time,
    which bounds memory.
    """

    def __init__(self, source: Source, start: int, stop: int) -> None:
        self._source, self._start = source, start
        recipe = source.recipe
        labels = self._labels = draw_labels(recipe, source.streams, start, stop)
        self._sea = (Sea if recipe.channel == "rays" else NoSea)(source, labels)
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
        self._recordings = [""] * (stop - start)

    def labels(self) -> Labels:
        """Return the label columns. They are whole once every frame has been made."""
        recordings = (
            {"noise_recording": np.array(self._recordings)} if self._source.recorded else {}
        )
        return without_unsent_signals(self._labels) | recordings

    def frames(self, first: int, stop: int, *, keep_clean: bool) -> list[Samples]:
        """Return some rows of the batch as `iq`, and then as `iq_clean` if that is kept."""
        rows, labels = slice(first, stop), self._labels
        clean = _stack(
            [
                self._received(row, min(row + self._rows_at_once, stop))
                for row in range(first, stop, self._rows_at_once)
            ]
        )
        noisy = self._noise(first, stop)
        scale_noise(
            noisy,
            clean,
            snr_db=labels["snr_db"][rows],
            sample_rate_hz=self._source.recipe.sample_rate_hz,
            center_hz=labels["center_hz"][rows],
            bandwidth_hz=labels["bandwidth_hz"][rows],
        )
        clean[labels["modulation"][rows] == NOISE_CLASS] = 0
        noisy += clean
        scale = mean_power(noisy) ** -0.5
        arrays = [noisy, clean] if keep_clean else [noisy]
        for array in arrays:
            scale_rows(array, scale)
        return arrays

    def _received(self, first: int, stop: int) -> Samples:
        needed = int(self._modulator.symbols_needed[first:stop].max())
        symbols = payload_bytes(self._labels["payload_seed"][first:stop], needed)
        sent = self._modulator.apply(symbols, first=first)
        if self._transmitters:
            sent = self._transmitters.apply(*sent, first=first, start_s=self._sea.sent_start_s)
        return self._sea.apply(*sent, first=first)

    def _noise(self, first: int, stop: int) -> Samples:
        streams, samples = self._source.streams, self._source.recipe.samples
        parts = []
        for kind, group in groupby(range(first, stop), self._labels["noise_kind"].__getitem__):
            rows = list(group)
            index, shape = self._start + rows[0], (len(rows), samples)
            if kind == "white":
                rng = streams.at(kind, index, synthetic.white_words(samples))
                parts.append(synthetic.white_noise(rng, shape))
            elif kind == "impulsive":
                rng = streams.at(kind, index, synthetic.impulsive_words(samples))
                parts.append(
                    synthetic.impulsive_noise(
                        rng, shape, alpha=self._labels["impulsive_alpha"][rows]
                    )
                )
            elif kind == "recorded":
                parts += [self._recorded(row)[None] for row in rows]
            else:  # An infinite SNR scales this to nothing.
                parts.append(np.eye(1, samples, dtype=np.complex64).repeat(len(rows), axis=0))
        return _stack(parts)

    def _recorded(self, row: int) -> Samples:
        pool = self._source.recorded[SPLITS.index(self._labels["split"][row])]
        rng = self._source.streams.at("recorded", self._start + row, 2**32 + 1)
        frame, recordings = pool.draw(rng, self._source.recipe.samples)
        self._recordings[row] = ";".join(recordings)
        return frame


def _stack(parts: list[Samples]) -> Samples:
    return np.ascontiguousarray(parts[0]) if len(parts) == 1 else np.concatenate(parts)
