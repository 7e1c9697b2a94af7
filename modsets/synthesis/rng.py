"""Random numbers that depend on an example's index, and not on what was drawn before it."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modsets.recipes.recipe import Recipe
from uwasim.core import STEP, Floats, Integers, scramble

# These decide which split owns which words. Stores that differ in them get other streams, so a
# channel that one trains on is never among the tests of another.
_LAYOUT_KEYS = ("modulations", "snr_db", "split_shares", "samples")
_EMITTER_LAYOUT_KEYS = ("emitters", "unlabelled")


def layout_of(recipe: Mapping[str, Any]) -> list[Any]:
    """Return those of a recipe's settings that, with the seed, choose its streams."""
    keys = _LAYOUT_KEYS + (_EMITTER_LAYOUT_KEYS if recipe.get("emitters") else ())
    keys += ("noise_turns",) * (recipe.get("noise_turns", 1) > 1)
    return [recipe.get(key) for key in keys]


class Streams:
    """One stream for each purpose, in which every example owns a fixed run of 64-bit words."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self._seed = seed
        self._layout = repr(tuple(layout_of(recipe.to_dict())))

    def at(self, purpose: str, index: int, words: int) -> np.random.Generator:
        """Return a generator at the start of an example's run, which the next example's follows."""
        digest = hashlib.sha256(f"{purpose} {self._layout}".encode()).digest()
        seeds = np.random.SeedSequence(self._seed, spawn_key=(int.from_bytes(digest[:16]),))
        return np.random.Generator(np.random.PCG64DXSM(seeds).advance(index * words))

    def uniform(self, purpose: str, *, start: int, count: int) -> Floats:
        """Return a number from 0 to 1 for each of a run of examples."""
        return self.at(purpose, start, 1).random(count)


def payload_bytes(seeds: Integers, count: int) -> NDArray[np.uint8]:
    """Expand each seed to a row of random bytes.

    A payload's length depends on its channel, so it cannot own a fixed run of a stream.
    """
    steps = np.arange(1, count // 8 + 2, dtype=np.uint64)
    return np.asarray(scramble(seeds.astype(np.uint64)[:, None] + steps * STEP)).view(np.uint8)
