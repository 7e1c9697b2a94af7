"""One store, or several end to end, as the labels and frames that tasks read."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from modsets.recipes import UNLABELLED
from modsets.store import (
    MANIFEST,
    CheckedFiles,
    Contents,
    Frames,
    Place,
    Provenance,
    joined_contents,
    locate,
    open_dataset,
)
from modsets.synthesis import layout_of
from uwasim.core import Integers, Samples, run_starts

Places = Place | Sequence[Place]
Part = TypeVar("Part")
Identity = dict[str, Any]
"""A store's checksum, seed and recipe, and for an import what it was made from."""

_BLANKS: dict[str, Any] = {"emitter": UNLABELLED, "noise_kind": "recorded", "group": ""}


class StoreReader:
    """Of an array, the frames are those of its first hydrophone."""

    def __init__(self, places: Places) -> None:
        given = [places] if isinstance(places, str | PathLike) or hasattr(places, "fs") else places
        files = [CheckedFiles(place) for place in given]  # type: ignore[arg-type]
        if not files:
            raise ValueError("no store was given")
        self.paths = [locate(place) for place in given]  # type: ignore[arg-type]
        self.path = " with ".join(map(str, self.paths))
        self._datasets, self._frames = list(map(open_dataset, files)), list(map(Frames, files))
        self._starts = run_starts(np.array([frames.size for frames in self._frames]))
        self.size = int(self._starts[-1])
        forms = [(float(data.sample_rate_hz), data.sizes["sample"]) for data in self._datasets]
        self.sample_rate_hz, self.samples = forms[0]
        for path, (rate_hz, samples) in zip(self.paths, forms, strict=True):
            if (rate_hz, samples) != forms[0]:
                raise ValueError(
                    f"{path} has {samples} samples at {rate_hz:g} Hz, and {self.paths[0]} has "
                    f"{self.samples} at {self.sample_rate_hz:g} Hz; import with --like to match"
                )
        self.identities: list[Identity] = [
            {"sha256": hashlib.sha256((one.root / MANIFEST).read_bytes()).hexdigest()}
            | {key: data.attrs[key] for key in ("seed", "recipe", "imported") if key in data.attrs}
            for one, data in zip(files, self._datasets, strict=True)
        ]
        digests = [identity["sha256"] for identity in self.identities]
        if len(set(digests)) < len(digests):
            raise ValueError(f"one store is given twice in {self.path}")
        self.digest = (
            hashlib.sha256("".join(digests).encode()).hexdigest() if digests[1:] else digests[0]
        )
        self._files = files
        # Imports that do not record their sources can be compared only as whole sets.
        self.untraced = [
            identity
            for identity, data in zip(self.identities, self._datasets, strict=True)
            if "imported" in identity and "sources" not in data
        ]
        for index, identity in enumerate(self.identities):
            for earlier, other in enumerate(self.identities[:index]):
                if splits_cross(other, identity) and (
                    other in self.untraced or identity in self.untraced
                ):
                    raise ValueError(
                        f"{self.paths[earlier]} and {self.paths[index]} hold the same recordings, "
                        "split in different ways"
                    )

    def has(self, name: str) -> bool:
        return any(name in dataset for dataset in self._datasets)

    def column(self, name: str) -> NDArray[Any]:
        return np.concatenate(
            [
                data[name].values if name in data else np.full(data.sizes["example"], _BLANKS[name])
                for data in self._datasets
            ]
        )

    @cached_property
    def split(self) -> NDArray[np.str_]:
        """Each frame's split, which training may change."""
        return self.column("split").astype("U10")

    def emitters(self) -> NDArray[np.str_]:
        """Return the name of each frame's emitter, or its number if it has none, or nothing."""
        return np.concatenate(list(map(_emitters, self._datasets)))

    def contents(self, rows: Integers) -> Contents:
        """Return what some increasing rows were made from."""
        return joined_contents(one.contents(run) for one, run in self._runs(self._provenance, rows))

    def sharing(self, rows: Integers, seen: Contents) -> NDArray[np.bool_]:
        """Tell which of some increasing rows share a source with what has been seen."""
        parts = (one.sharing(run, seen) for one, run in self._runs(self._provenance, rows))
        return np.concatenate([np.empty(0, bool), *parts])

    @cached_property
    def _provenance(self) -> list[Provenance]:
        return list(map(Provenance, self._files))

    def _runs(self, parts: list[Part], rows: Integers) -> list[tuple[Part, Integers]]:
        """Return the part of each store that has any of some rows, and its numbers for them."""
        runs = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        starts = self._starts[:-1]
        return [
            (part, run - start)
            for part, run, start in zip(parts, runs, starts, strict=True)
            if run.size
        ]

    def frames(self, rows: Integers) -> Samples:
        """Read increasing rows."""
        parts = [
            frames.read(run).reshape(run.size, -1, self.samples)[:, 0]
            for frames, run in self._runs(self._frames, rows)
        ]
        return np.ascontiguousarray(parts[0]) if len(parts) == 1 else np.concatenate(parts)

    def fleets(self) -> list[Identity]:
        """Return the identities of the stores that name emitters. Refuse numbers that clash."""
        fleets: list[tuple[Identity, set[str]]] = []
        for identity, data in zip(self.identities, self._datasets, strict=True):
            numbers = set(np.unique(_emitters(data)).tolist()) - {""}
            for other, theirs in fleets:
                alike = same_fleet(identity, other) and identity.keys() == other.keys()
                if numbers & theirs and not alike:
                    raise ValueError(
                        f"emitter {min(numbers & theirs)} is not one device in {self.path}; "
                        "number them apart"
                    )
            fleets += [(identity, numbers)] if numbers else []
        return [identity for identity, _ in fleets]


def _emitters(data: Any) -> NDArray[np.str_]:
    if "emitter_name" in data:
        return np.asarray(data.emitter_name.values)
    numbers = (
        data.emitter.values if "emitter" in data else np.full(data.sizes["example"], UNLABELLED)
    )
    return np.where(numbers == UNLABELLED, "", numbers.astype(str))


def share_examples(one: Identity, other: Identity) -> bool:
    """Tell whether two stores hold some of the same channels, payloads or sound."""
    if "imported" in one and "imported" in other:
        return bool(one["imported"]["recordings_sha256"] == other["imported"]["recordings_sha256"])
    if "imported" in one or "imported" in other:
        return False
    return one["seed"] == other["seed"] and layout_of(one["recipe"]) == layout_of(other["recipe"])


def splits_cross(one: Identity, other: Identity) -> bool:
    """Tell whether what one store trains on may be among the other's tests."""
    if "imported" not in one or not share_examples(one, other):
        return False
    return bool(one["imported"]["splits_sha256"] != other["imported"]["splits_sha256"])


def same_fleet(one: Identity, other: Identity) -> bool:
    """Tell whether an emitter's name means one device in two stores. An import's is the user's."""
    if "imported" in one or "imported" in other:
        return True
    return bool(one["recipe"].get("fleet_seed") == other["recipe"].get("fleet_seed"))
