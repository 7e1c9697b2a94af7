"""A recipe as the supplier of a store's examples."""

import hashlib
from pathlib import Path
from typing import Any

from modsets.recipes.recipe import UNITS, Recipe
from modsets.synthesis.batch import Batch
from modsets.synthesis.materials import Materials
from uwasim import CHANNELS, NOISES, PROPAGATION_MODELS, WAVEFORM_FAMILIES
from uwasim.noise import noise_kinds


class Synthesizer(Materials):
    """Makes any run of a recipe's examples, and says what a store must record of them."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        super().__init__(recipe, seed)
        self.units, self.defaults = UNITS, Recipe().to_dict()
        channel, noises = [recipe.propagation.channel], map(noise_kinds, recipe.background.noise)
        self._extensions = (
            WAVEFORM_FAMILIES.digests(recipe.dataset.modulations)
            | PROPAGATION_MODELS.digests(channel)
            | CHANNELS.digests(channel)
            | NOISES.digests(kind for kinds in noises for kind in kinds)
        )

    def files(self) -> dict[str, bytes]:
        """Return what a store keeps beside its arrays."""
        if not self.ingredients:
            return {}
        from modsets.store.provenance.fingerprints import FILE, joined

        return {FILE: joined(one.prints for one in self.ingredients).to_bytes()}

    @property
    def examples(self) -> int:
        return self.recipe.examples

    def batch(self, start: int, stop: int) -> Batch:
        return Batch(self, start, stop)

    def attributes(self) -> dict[str, Any]:
        """Return all that decides the examples, as JSON."""
        attributes = {
            "sample_rate_hz": self.recipe.signal.sample_rate_hz,
            "carrier_hz": self.recipe.signal.carrier_hz,
            "seed": self.seed,
            "recipe": self.recipe.to_dict(),
        }
        if self.cast is not None:
            attributes["cast"] = {
                name: getattr(self.cast, name).tolist() for name in ("depth_m", "speed_mps")
            }
        if self.measured:
            with Path(self.recipe.propagation.channel).open("rb") as file:
                attributes["channel_sha256"] = hashlib.file_digest(file, "sha256").hexdigest()
        if self._extensions:
            attributes["extensions_sha256"] = self._extensions
        if self.own:
            attributes["waveforms_sha256"] = self.own.digests
        if self.recorded:
            digest = hashlib.sha256()
            for pool in self.recorded.pools.values():
                for clip in pool.clips:
                    digest.update(clip.recording.encode() + clip.samples.tobytes())
            attributes["noise_sha256"] = digest.hexdigest()
        if self.ingredients:
            attributes["source_count"] = sum(len(one.prints.recordings) for one in self.ingredients)
        return attributes
