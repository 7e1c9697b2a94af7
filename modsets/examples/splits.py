"""Which examples and which noise recordings belong to each split."""

from collections import defaultdict
from functools import cache

import numpy as np

from modsets.recipes.recipe import Recipe
from uwasim.arrays import Integers
from uwasim.noise.recorded import MIN_CLIP_SAMPLES, Clip, RecordedNoise

SPLITS = ("train", "validation", "test")
_PERIOD = 100_000


@cache
def _order(shares: tuple[float, ...]) -> Integers:
    """Deal turns by Adams's method: each split gets one early, and any prefix is in proportion."""
    owners = np.flatnonzero(shares)
    parts = np.array(shares)[owners] / sum(shares)
    due = [np.arange(int(_PERIOD * part) + 1) / part - 1e-6 * part for part in parts]
    order = np.argsort(np.concatenate(due), kind="stable")[:_PERIOD]
    return np.repeat(owners, [turns.size for turns in due])[order]


def split_of(recipe: Recipe, repeat: Integers) -> Integers:
    """Return the split of the n-th example of any class and SNR."""
    return _order(recipe.split_shares)[repeat % _PERIOD]


def split_noise(noise: RecordedNoise, recipe: Recipe) -> tuple[dict[int, RecordedNoise], list[str]]:
    """Give each split its own recordings. Returns them, and what the user should know."""
    shares = {split: share for split, share in enumerate(recipe.split_shares) if share}
    recordings: dict[str, list[Clip]] = defaultdict(list)
    for clip in noise.clips:
        recordings[clip.recording].append(clip)

    notes = []
    if len(recordings) >= len(shares):
        clips = _deal(list(recordings.values()), shares, recipe.samples)
    else:
        clips = _cut(noise.clips, shares)
        notes.append(
            "With fewer noise recordings than splits, each split has its own stretch of them."
        )
    if not all(clips.values()):
        raise ValueError(f"{recipe.noise_path} is too short to give each split its own noise")
    pools = {split: RecordedNoise(own) for split, own in clips.items()}
    if short := [SPLITS[split] for split, pool in pools.items() if pool.size < recipe.samples]:
        notes.append(
            f"The noise for {' and '.join(short)} is shorter than a frame, "
            "so random parts of it recur in each."
        )
    return pools, notes


def _deal(
    recordings: list[list[Clip]], shares: dict[int, float], frame: int
) -> dict[int, list[Clip]]:
    """Deal whole recordings: until every split can fill a frame, and then by shares."""
    clips: dict[int, list[Clip]] = {split: [] for split in shares}
    sizes = dict.fromkeys(shares, 0)
    for recording in recordings:
        split = min(shares, key=lambda s: (min(sizes[s], frame), sizes[s] / shares[s]))
        clips[split] += recording
        sizes[split] += RecordedNoise(recording).size
    return clips


def _cut(whole: tuple[Clip, ...], shares: dict[int, float]) -> dict[int, list[Clip]]:
    clips: dict[int, list[Clip]] = {split: [] for split in shares}
    ends = np.cumsum(list(shares.values())) / sum(shares.values())
    for recording, samples in whole:
        spare = samples.size - len(shares) * MIN_CLIP_SAMPLES
        if spare >= 0:
            stops = (ends * spare).astype(int) + MIN_CLIP_SAMPLES * np.arange(1, len(shares) + 1)
            for split, part in zip(shares, np.split(samples, stops[:-1]), strict=True):
                clips[split].append(Clip(recording, part))
    return clips
