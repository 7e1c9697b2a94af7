"""The noise of a run of examples, before it is set to its level."""

from itertools import groupby
from typing import Any

import numpy as np

from modsets.recipes.sections.noise import RECORDED
from modsets.recipes.values import NOISE_CLASS
from modsets.store.columns import Labels
from modsets.synthesis.environments import hydrophone_depths_m
from modsets.synthesis.materials import Materials
from uwasim.core import Samples
from uwasim.noise import Clip, ClipNoise, NoiseModel, NoiseWindow, draw_frames

_OWN_STREAM = 2**32 + 1  # Words for an example that takes an unknown number of them.


class _LoggedClips(NoiseModel):
    """Recorded noise that notes which clips each of its rows came from."""

    trusted, rng_name = True, ClipNoise.rng_name

    def __init__(self, pool: ClipNoise, log: list[list[Clip]]) -> None:
        self._pool, self._log = pool, log

    def frames(self, rng: np.random.Generator, window: NoiseWindow) -> Samples:
        draws = [self._pool.draw_clips(rng, window.samples) for _ in range(window.rows)]
        self._log[:] = (clips for _, clips in draws)
        return np.stack([frame for frame, _ in draws])


class Noises:
    """Draws a row of noise for each hydrophone of each example."""

    def __init__(self, materials: Materials, start: int, labels: Labels) -> None:
        self._materials, self._start, self._labels = materials, start, labels
        recipe = self._recipe = materials.recipe
        self._clips: list[list[list[Clip]]] = [[] for _ in labels["split"]]  # By example and row.
        self._depths_m = None
        if "receiver_depth_m" in labels:
            self._depths_m = hydrophone_depths_m(recipe, labels)

    def labels(self) -> Labels:
        if not self._materials.recorded:
            return {}
        names = [
            ";".join(name for row in rows for name in dict.fromkeys(c.recording for c in row))
            for rows in self._clips
        ]
        return {"noise_recording": np.array(names)}

    def sources(self) -> list[str]:
        files = self._materials.recorded
        return [
            files.sources([clip for row in rows for clip in row]) if files and rows else ""
            for rows in self._clips
        ]

    def draw(self, first: int, stop: int) -> Samples:
        """Return the noise of some examples, drawing neighbours together where a kind allows."""
        kinds, samples, parts = self._recipe.background.simulated, self._recipe.signal.samples, []
        for name, group in groupby(range(first, stop), self._labels["noise_kind"].__getitem__):
            run = list(group)
            words = None if name == RECORDED else kinds[name].usual.words_per_row(samples)
            if words is not None:
                parts.append(self._together(name, run, words))
            else:
                parts += [self._alone(name, example) for example in run]
        return stacked(parts)

    def _together(self, name: str, run: list[int], words: int) -> Samples:
        signal, each = self._recipe.signal, self._recipe.geometry.hydrophones
        noise = self._simulated(name, np.repeat(run, each))
        window = NoiseWindow(
            rows=len(run) * each,
            samples=signal.samples,
            sample_rate_hz=signal.sample_rate_hz,
            carrier_hz=signal.carrier_hz,
        )
        rng = self._materials.streams.at(noise.rng_name, self._start + run[0], each * words)
        return draw_frames(noise, rng, window)

    def _alone(self, name: str, example: int) -> Samples:
        signal, labels, files = self._recipe.signal, self._labels, self._materials.recorded
        noise: NoiseModel
        if files and name == RECORDED:
            noise = _LoggedClips(files.pools[labels["split"][example]], self._clips[example])
        else:
            noise = self._simulated(name, example)
        burst = None
        if self._recipe.bursts.burst_s:
            start_s, end_s = labels["burst_start_s"][example], labels["burst_end_s"][example]
            burst = int(start_s * signal.sample_rate_hz), int(end_s * signal.sample_rate_hz)
        window = NoiseWindow(
            rows=self._recipe.geometry.hydrophones,
            samples=signal.samples,
            sample_rate_hz=signal.sample_rate_hz,
            carrier_hz=signal.carrier_hz,
            array_m=None if self._depths_m is None else np.outer(self._depths_m[example], [0, 1]),
            center_hz=labels["center_hz"][example],
            bandwidth_hz=labels["bandwidth_hz"][example],
            burst=burst,
            signal_absent=labels["modulation"][example] == NOISE_CLASS,
        )
        rng = self._materials.streams.at(noise.rng_name, self._start + example, _OWN_STREAM)
        return draw_frames(noise, rng, window)

    def _simulated(self, name: str, examples: Any) -> NoiseModel:
        section, labels = self._recipe.background, self._labels
        kind = section.simulated[name]
        if not kind.settings:
            return kind.usual
        fixed = {key: getattr(section, key) for key in kind.settings & section.keys.keys()}
        drawn = {key: labels[key][examples] for key in kind.settings & labels.keys()}
        return kind.make(fixed | drawn)


def stacked(parts: list[Samples]) -> Samples:
    return np.ascontiguousarray(parts[0]) if len(parts) == 1 else np.concatenate(parts)
