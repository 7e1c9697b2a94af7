"""Each example's noise, and its level."""

from functools import partial
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from modsets.recipes.sections.noise import OCEAN_NOISES
from modsets.recipes.values import NOISE_CLASS
from modsets.store.columns import Labels
from modsets.synthesis.source import Synthesizer
from uwasim.core import Floats, Samples, white_noise, white_words
from uwasim.noise import (
    impulsive_noise,
    impulsive_words,
    in_band_snr,
    mean_power,
    scale_noise,
    scale_rows,
)

_OWN_STREAM = 2**32 + 1  # Words for an example that takes an unknown number of them.


class Noises:
    """The noise of a run of examples, with a row for each hydrophone of each."""

    def __init__(self, source: Synthesizer, start: int, labels: Labels) -> None:
        self._source, self._start, self._labels = source, start, labels
        self._recordings = [""] * labels["split"].size
        self.sources = self._recordings.copy()

    def labels(self) -> Labels:
        return {"noise_recording": np.array(self._recordings)} if self._source.recorded else {}

    def for_signals(self, clean: Samples, first: int, stop: int) -> Samples:
        """Return noise at its level beside these signals. With a source level, note the SNRs."""
        recipe, labels, rows = self._source.recipe, self._labels, slice(first, stop)
        noise, each = self._draw(first, stop), recipe.geometry.hydrophones
        band = {name: labels[name][rows].repeat(each) for name in ("center_hz", "bandwidth_hz")}
        snr_db: Floats = labels["snr_db"][rows]
        heard = noise
        if recipe.bursts.burst_s:
            during = self.during_bursts(first, stop)
            clean, heard = clean * during, noise * during
        if each > 1 or recipe.dataset.source_level_db:
            # An array's SNR is that of its summed powers, and one factor scales all of its noise.
            own = in_band_snr(clean, heard, sample_rate_hz=recipe.signal.sample_rate_hz, **band)
            own, power = own.reshape(-1, each), mean_power(clean).reshape(-1, each)
            whole = power.sum(axis=1) / (power / own).sum(axis=1)
            if recipe.dataset.source_level_db:
                # Baseband of unit power stands for half a unit of mean square pressure.
                snr_db[:] = labels["source_level_db"][rows] + 10 * np.log10(2 * whole)
            snr_db = (snr_db[:, None] + 10 * np.log10(own / whole[:, None])).ravel()
        before = mean_power(heard) if recipe.bursts.burst_s else None
        scale_noise(
            heard, clean, snr_db=snr_db, sample_rate_hz=recipe.signal.sample_rate_hz, **band
        )
        if before is not None:
            scale_rows(noise, np.sqrt(mean_power(heard) / before))
        return noise

    def during_bursts(
        self, first: int, stop: int, margin_s: Floats | float = 0.0
    ) -> NDArray[np.bool_]:
        """Tell, for each hydrophone of some examples, which samples lie in or near the burst."""
        recipe = self._source.recipe
        begin, end = (
            np.ceil((self._labels[name][first:stop] + margin) * recipe.signal.sample_rate_hz)
            .astype(np.int32)
            .repeat(recipe.geometry.hydrophones)[:, None]
            for name, margin in [
                ("burst_start_s", -margin_s),
                ("burst_end_s", margin_s),
            ]
        )
        sample = np.arange(recipe.signal.samples, dtype=np.int32)
        return np.asarray((sample >= begin) & (sample < end))

    def _draw(self, first: int, stop: int) -> Samples:
        streams, recipe = self._source.streams, self._source.recipe
        samples, each, parts = recipe.signal.samples, recipe.geometry.hydrophones, []
        for kind, group in groupby(range(first, stop), self._labels["noise_kind"].__getitem__):
            rows = list(group)
            index, shape = self._start + rows[0], (len(rows) * each, samples)
            if kind == "white":
                rng = streams.at(kind, index, each * white_words(samples))
                parts.append(white_noise(rng, shape))
            elif kind == "impulsive":
                rng = streams.at(kind, index, each * impulsive_words(samples))
                alpha = self._labels["impulsive_alpha"][rows].repeat(each)
                parts.append(impulsive_noise(rng, shape, alpha=alpha))
            elif kind == "recorded":
                parts += [self._recorded(row) for row in rows]
            elif kind in OCEAN_NOISES:
                parts += [self._ocean(row) for row in rows]
            elif kind == "clutter":
                parts += [self._clutter(row) for row in rows]
            elif recipe.bursts.burst_s:  # An infinite SNR scales these to nothing.
                parts.append(white_noise(np.random.default_rng(0), shape))
            else:
                parts.append(np.eye(1, samples, dtype=np.complex64).repeat(shape[0], axis=0))
        return stacked(parts)

    def _recorded(self, row: int) -> Samples:
        recipe, files = self._source.recipe, self._source.recorded
        assert files
        pool = files.pools[self._labels["split"][row]]
        rng = self._source.streams.at("recorded", self._start + row, _OWN_STREAM)
        draws = [
            pool.draw_clips(rng, recipe.signal.samples) for _ in range(recipe.geometry.hydrophones)
        ]
        names = (dict.fromkeys(clip.recording for clip in clips) for _, clips in draws)
        self._recordings[row] = ";".join(name for own in names for name in own)
        self.sources[row] = files.sources([clip for _, clips in draws for clip in clips])
        return np.stack([frame for frame, _ in draws])

    def _clutter(self, row: int) -> Samples:
        from uwasim.noise import clutter_noise

        recipe, labels = self._source.recipe, self._labels
        rng = self._source.streams.at("clutter", self._start + row, _OWN_STREAM)
        during = slice(None)
        if recipe.bursts.burst_s:
            times_s = labels["burst_start_s"][row], labels["burst_end_s"][row]
            during = slice(*(int(time_s * recipe.signal.sample_rate_hz) for time_s in times_s))
        return np.stack(
            [
                clutter_noise(
                    rng,
                    recipe.signal.samples,
                    center_cycles=labels["center_hz"][row] / recipe.signal.sample_rate_hz,
                    width_cycles=labels["bandwidth_hz"][row] / recipe.signal.sample_rate_hz,
                    during=during,
                    prominent=labels["modulation"][row] == NOISE_CLASS,
                    crowd=recipe.background.clutter_crowd,
                )
                for _ in range(recipe.geometry.hydrophones)
            ]
        )

    def _ocean(self, row: int) -> Samples:
        from uwasim.noise import OceanNoise, Ship

        recipe, kind = self._source.recipe, self._labels["noise_kind"][row]

        def drawn(*names: str) -> dict[str, float]:
            return {name.removeprefix("ship_"): float(self._labels[name][row]) for name in names}

        names = {"rain": ["rain_mm_per_h"], "shrimp": ["shrimp_db", "snaps_per_s"]}.get(kind, [])
        ship = Ship(**drawn("ship_closest_m", "ship_closest_s")) if kind == "ship" else None
        draw = partial(
            OceanNoise(**drawn("wind_mps", "shipping", *names), ship=ship).draw,
            self._source.streams.at("ocean", self._start + row, _OWN_STREAM),
            recipe.signal.samples,
            sample_rate_hz=recipe.signal.sample_rate_hz,
            carrier_hz=recipe.signal.carrier_hz,
        )
        if "receiver_depth_m" not in self._labels:  # Nothing says where the hydrophones are.
            return np.stack([draw() for _ in range(recipe.geometry.hydrophones)])
        below_m = recipe.geometry.hydrophone_spacing_m * np.arange(recipe.geometry.hydrophones)
        return draw(array_m=np.outer(self._labels["receiver_depth_m"][row] + below_m, [0, 1]))


def stacked(parts: list[Samples]) -> Samples:
    return np.ascontiguousarray(parts[0]) if len(parts) == 1 else np.concatenate(parts)
