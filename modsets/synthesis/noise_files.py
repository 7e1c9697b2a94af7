"""A recipe's noise recordings, shared out among the splits."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np

from modsets.recipes.recipe import Recipe
from modsets.store.provenance.group_splits import SPLITS
from modsets.store.provenance.pieces import listed
from modsets.synthesis.ingredients import Ingredients
from uwasim.io import RecordedNoise, find_recordings, name_under, open_audio
from uwasim.noise import FADE_SAMPLES, MIN_CLIP_SAMPLES, Clip


class NoiseFiles:
    """The noise of each split, and what the user should know."""

    def __init__(self, path: Path, recipe: Recipe) -> None:
        noise = RecordedNoise.read(
            path, sample_rate_hz=recipe.signal.sample_rate_hz, carrier_hz=recipe.signal.carrier_hz
        )
        files = {name_under(path, file): file for file in find_recordings(path)}
        used = dict.fromkeys(clip.recording for clip in noise.clips)
        self.ingredients = Ingredients({name: open_audio(files[name]) for name in used})
        shares = {
            name: share
            for name, share in zip(SPLITS, recipe.dataset.split_shares, strict=True)
            if share
        }
        distinct, self.notes = self.ingredients.distinct(), []
        self._rate_hz = recipe.signal.sample_rate_hz
        self._is_cut = len(distinct) < len(shares)
        if self._is_cut:
            clips = _cut(noise.of([c for c in noise.clips if c.recording in distinct]), shares)
            self.notes.append(
                "With fewer noise recordings than splits, each split has its own stretch of them."
            )
        else:
            sizes: Counter[str] = Counter()
            for clip in noise.clips:
                sizes[clip.recording] += clip.samples.size - FADE_SAMPLES
            dealt = self.ingredients.splits(
                sizes, recipe.dataset.split_shares, recipe.signal.samples
            )
            clips = {s: [c for c in noise.clips if dealt[c.recording] == s] for s in shares}
        if not all(clips.values()):
            raise ValueError(f"{path} is too short to give each split its own noise")
        self.pools = {split: noise.of(own) for split, own in clips.items()}
        if short := [
            split for split, pool in self.pools.items() if pool.size < recipe.signal.samples
        ]:
            self.notes.append(
                f"The noise for {' and '.join(short)} is shorter than a frame, "
                "so random parts of it recur in each."
            )

    def sources(self, clips: list[Clip]) -> str:
        """Name what a frame shares with others: whole recordings, unless the splits divide them."""
        if not self._is_cut:
            return listed(self.ingredients.piece(clip.recording) for clip in clips)
        return listed(
            self.ingredients.piece(name, start_s, start_s + samples.size / self._rate_hz)
            for name, samples, start_s in clips
        )


def _cut(noise: RecordedNoise, shares: dict[str, float]) -> dict[str, list[Clip]]:
    clips: dict[str, list[Clip]] = {split: [] for split in shares}
    ends = np.cumsum(list(shares.values())) / sum(shares.values())
    for clip in noise.clips:
        spare = clip.samples.size - len(shares) * MIN_CLIP_SAMPLES
        if spare >= 0:
            stops = (ends * spare).astype(int) + MIN_CLIP_SAMPLES * np.arange(1, len(shares) + 1)
            runs = pairwise([0, *stops[:-1].tolist(), clip.samples.size])
            for split, (start, stop) in zip(shares, runs, strict=True):
                start_s = clip.start_s + start / noise.sample_rate_hz
                clips[split].append(Clip(clip.recording, clip.samples[start:stop], start_s))
    return clips
