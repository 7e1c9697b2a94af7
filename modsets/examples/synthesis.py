"""Makes frames: modulate, propagate, add noise, scale to unit power."""

from itertools import groupby

import numpy as np

from modsets.examples.labels import Labels, draw_labels, keying_columns, without_unsent_signals
from modsets.examples.seas import trace_examples
from modsets.examples.source import Source
from modsets.examples.splits import SPLITS
from modsets.examples.streams import payload_bytes
from modsets.recipes.values import NOISE_CLASS
from uwasim.arrays import Samples, require_between
from uwasim.channel.channels import Channels
from uwasim.noise import synthetic
from uwasim.noise.adding import scale_noise, scale_rows
from uwasim.noise.snr import mean_power
from uwasim.waveforms.modulation import Modulator, pulse_span_symbols

MAX_SENT_SAMPLES = 1 << 22  # A frame and its echoes; also what is modulated at once.
_MAX_LOSS_DB = 500  # Frames are float32 until they are scaled.


class Batch:
    """A run of examples with their labels drawn and their rays traced.

    Those steps are cheapest on hundreds of examples at once. Frames are made a chunk at a time,
    which bounds memory.
    """

    def __init__(self, source: Source, start: int, stop: int) -> None:
        self._source, self._start = source, start
        recipe = source.recipe
        labels = self._labels = draw_labels(recipe, source.streams, start, stop)
        paths = trace_examples(recipe, source.cast, labels)
        power = np.bincount(paths.receiver, np.abs(paths.gain) ** 2, paths.receivers)
        if power.min() < 10 ** (-_MAX_LOSS_DB / 10):
            raise ValueError(
                f"no sound at {recipe.carrier_hz:g} Hz reaches "
                f"{labels['range_m'][power.argmin()]:.6g} m"
            )
        self._channels = Channels(
            paths,
            sample_rate_hz=recipe.sample_rate_hz,
            carrier_hz=recipe.carrier_hz,
            heard_start_s=0.0,
            samples=recipe.samples,
        )
        longest = int(self._channels.sent_samples.max())
        require_between(1, MAX_SENT_SAMPLES, **{"a frame with its echoes, in samples,": longest})
        self._rows_at_once = MAX_SENT_SAMPLES // longest
        keying = keying_columns(labels)
        # The signal is steady once the first pulses have fully risen.
        risen_symbols = pulse_span_symbols(is_fsk=keying["is_fsk"], shape=keying["shape"])
        self._modulator = Modulator(
            **keying,
            symbols_per_sample=labels["symbol_rate_hz"] / recipe.sample_rate_hz,
            start_symbols=labels["timing_symbols"] + risen_symbols,
            offset_cycles=labels["offset_hz"] / recipe.sample_rate_hz,
            phase_cycles=labels["phase_deg"] / 360,
            samples=self._channels.sent_samples,
        )
        doppler = labels["doppler"] = self._channels.mean_doppler
        labels["center_hz"] = labels["offset_hz"] + doppler * (
            recipe.carrier_hz + labels["offset_hz"]
        )
        labels["path_count"] = paths.counts
        labels["delay_spread_s"] = paths.delay_spread_s
        labels["transmission_loss_db"] = -10 * np.log10(power)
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
        return self._channels.apply(*self._modulator.apply(symbols, first=first), first=first)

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
