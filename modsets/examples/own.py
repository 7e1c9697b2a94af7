"""A recipe's own waveforms, read, checked and shared out among the splits."""

import hashlib
from pathlib import Path

import numpy as np

from modsets.examples.splits import SPLITS, split_of
from modsets.recipes.own import class_name, is_function
from modsets.recipes.recipe import Recipe
from uwasim.arrays import Samples
from uwasim.waveforms.families import Family
from uwasim.waveforms.own import FileWaveform, FunctionWaveform, read_waveforms

# A file shorter than this is one pulse or beacon, and a part of it would be another waveform.
_DIVISIBLE_SAMPLES = 4096
_PROBE_SAMPLES = 8192


class OwnWaveforms:
    """The family and digest of each of a recipe's own classes, and what the user should know."""

    def __init__(self, recipe: Recipe) -> None:
        self.families: dict[str, Family] = {}
        self.digests: dict[str, str] = {}
        self.files: dict[str, dict[str, list[str]]] = {}  # By class and split.
        self.notes: list[str] = []
        for reference in recipe.own_waveforms:
            if (name := class_name(reference)) not in recipe.modulations:
                continue
            if is_function(reference):
                function = FunctionWaveform(reference, getattr(reference, "function", None))
                self.families[name] = function
                self.digests[name] = function.check(
                    samples=max(recipe.samples, _PROBE_SAMPLES),
                    sample_rate_hz=recipe.sample_rate_hz,
                    bands_hz=recipe.bandwidth_hz,
                )
            else:
                self._read(name, Path(reference), recipe)

    def _read(self, name: str, path: Path, recipe: Recipe) -> None:
        whole, bands_hz = read_waveforms(path)
        if bands_hz:
            self.notes.append(
                f"The files of {name} are about {np.median(bands_hz):.4g} Hz wide, and are played "
                "faster or slower to have each example's bandwidth."
            )
        clips = self._share(name, whole, recipe)
        self.families[name] = FileWaveform(clips)
        self.files[name] = {
            split: [file for owner, file in clips if owner == split] for split in SPLITS
        }
        digest = hashlib.sha256()
        for file, clip in whole.items():
            digest.update(file.encode() + clip.tobytes())
        self.digests[name] = digest.hexdigest()

    def _share(
        self, name: str, whole: dict[str, Samples], recipe: Recipe
    ) -> dict[tuple[str, str], Samples]:
        splits = [split for split, share in zip(SPLITS, recipe.split_shares, strict=True) if share]
        if len(whole) >= len(splits):
            owners = split_of(recipe, np.arange(len(whole)))
            return {(SPLITS[s], file): whole[file] for s, file in zip(owners, whole, strict=True)}
        clips: dict[tuple[str, str], Samples] = {}
        for file, clip in whole.items():
            is_long = clip.size >= _DIVISIBLE_SAMPLES
            parts = np.array_split(clip, len(splits)) if is_long else [clip] * len(splits)
            clips |= {(split, file): part for split, part in zip(splits, parts, strict=True)}
            use = "has its own stretch of" if is_long else "sends, as a signal with no payload,"
            self.notes.append(f"With fewer files of {name} than splits, each split {use} {file}.")
        return clips
