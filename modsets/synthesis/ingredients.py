"""The files that a recipe names, known by their content, and the split that each serves."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from modsets.store.provenance.fingerprints import fingerprint, joined, originals
from modsets.store.provenance.group_splits import deal
from modsets.store.provenance.pieces import piece
from uwasim.core import Stream

_MOST_SAMPLES = 2**30  # Of more, as of days of noise, the start of each file stands for it.


class Ingredients:
    def __init__(self, streams: Mapping[str, Stream]) -> None:
        share = min(_MOST_SAMPLES / sum(s.samples * s.channels for s in streams.values()), 1)
        prints = {
            name: fingerprint(replace(stream, samples=math.ceil(share * stream.samples)))[1]
            for name, stream in streams.items()
        }
        self.prints = joined(prints.values())
        self._ids = {name: int(one.recordings["id"][0]) for name, one in prints.items()}
        best = originals(self.prints)
        self._groups = {name: piece(best[number][0]) for name, number in self._ids.items()}

    def distinct(self) -> list[str]:
        """Return one name for each sound, however many copies it has."""
        best = {name for name, number in self._ids.items() if piece(number) == self._groups[name]}
        return list({self._groups[name]: name for name in self._ids if name in best}.values())

    def splits(
        self, sizes: Mapping[str, int], shares: tuple[float, ...], least: int = 1
    ) -> dict[str, str]:
        """Deal some of the files. Copies stay together, and each split gets `least` if it can."""
        groups: Counter[str] = Counter()
        for name, size in sizes.items():
            groups[self._groups[name]] += size
        dealt = deal(
            {group: {"": size} for group, size in groups.items()},
            shares=shares,
            few=math.inf,
            least=least,
        )
        return {name: dealt[self._groups[name]] for name in sizes}

    def piece(self, name: str, start_s: float | None = None, stop_s: float = math.inf) -> str:
        return piece(self._ids[name], start_s, stop_s)
