"""A recipe's own waveforms, read, checked and shared out among the splits."""

import hashlib
from itertools import pairwise
from pathlib import Path

import numpy as np

from modsets.recipes.custom_waveforms import class_name, is_function
from modsets.recipes.recipe import Recipe
from modsets.store.columns import Labels
from modsets.store.provenance.group_splits import SPLITS
from modsets.synthesis.ingredients import Ingredients
from uwasim.core import Samples, Stream
from uwasim.io import open_waveform, read_waveforms
from uwasim.waveforms import FileWaveform, FunctionWaveform, WaveformFamily

# A file shorter than this is one pulse or beacon, and a part of it would be another waveform.
_DIVISIBLE_SAMPLES = 4096
_PROBE_SAMPLES = 8192


class OwnWaveforms:
    """The family and digest of each of a recipe's own classes, and what the user should know."""

    def __init__(self, recipe: Recipe) -> None:
        self.families: dict[str, WaveformFamily] = {}
        self.digests: dict[str, str] = {}
        self.files: dict[str, dict[str, list[str]]] = {}  # By class and split.
        self.notes: list[str] = []
        self.ingredients: list[Ingredients] = []
        self._sources: dict[tuple[str, str, str], str] = {}  # By class, split and file.
        for reference in recipe.dataset.own_waveforms:
            if (name := class_name(reference)) not in recipe.dataset.modulations:
                continue
            if is_function(reference):
                function = FunctionWaveform(reference, getattr(reference, "function", None))
                self.families[name] = function
                self.digests[name] = function.check(
                    samples=max(recipe.signal.samples, _PROBE_SAMPLES),
                    sample_rate_hz=recipe.signal.sample_rate_hz,
                    bands_hz=recipe.signal.bandwidth_hz,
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
        streams = {file: open_waveform(path / file if path.is_dir() else path)[0] for file in whole}
        clips = self._share(name, whole, streams, recipe)
        self.families[name] = FileWaveform(clips)
        self.files[name] = {
            split: [file for owner, file in clips if owner == split] for split in SPLITS
        }
        digest = hashlib.sha256()
        for file, clip in whole.items():
            digest.update(file.encode() + clip.tobytes())
        self.digests[name] = digest.hexdigest()

    def _share(
        self, name: str, whole: dict[str, Samples], streams: dict[str, Stream], recipe: Recipe
    ) -> dict[tuple[str, str], Samples]:
        self.ingredients.append(known := Ingredients(streams))
        splits = [
            split for split, share in zip(SPLITS, recipe.dataset.split_shares, strict=True) if share
        ]
        if len(distinct := known.distinct()) >= len(splits):
            dealt = known.splits(dict.fromkeys(whole, 1), recipe.dataset.split_shares)
            self._sources |= {(name, dealt[file], file): known.piece(file) for file in whole}
            return {(dealt[file], file): whole[file] for file in whole}
        clips: dict[tuple[str, str], Samples] = {}
        for file in distinct:
            is_long = (clip := whole[file]).size >= _DIVISIBLE_SAMPLES
            parts = np.array_split(clip, len(splits)) if is_long else [clip] * len(splits)
            clips |= {(split, file): part for split, part in zip(splits, parts, strict=True)}
            runs_s = pairwise(np.linspace(0, streams[file].duration_s, len(splits) + 1).tolist())
            for split, run_s in zip(splits if is_long else [], runs_s, strict=False):
                self._sources[name, split, file] = known.piece(file, *run_s)
            use = "has its own stretch of" if is_long else "sends, as a signal with no payload,"
            self.notes.append(f"With fewer files of {name} than splits, each split {use} {file}.")
        return clips

    def sources(self, labels: Labels) -> list[str]:
        files = labels.get("waveform_file", labels["split"]).tolist()
        keys = zip(labels["modulation"].tolist(), labels["split"].tolist(), files, strict=True)
        return [self._sources.get(key, "") for key in keys]
