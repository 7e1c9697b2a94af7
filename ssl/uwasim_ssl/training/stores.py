"""One store, or several end to end, as the labels and frames that tasks read."""

import hashlib
from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modsets.examples.streams import layout_of
from modsets.recipes.emitters import UNLABELLED
from modsets.store.manifest import MANIFEST
from modsets.store.places import Place, locate
from modsets.store.reading import CheckedFiles, Frames, open_dataset
from uwasim.arrays import Integers, Samples, run_starts

Places = Place | Sequence[Place]
Identity = dict[str, Any]
"""A store's checksum, seed and recipe, and for an import what it was made from."""

_BLANKS: dict[str, Any] = {"emitter": UNLABELLED, "emitter_name": "", "noise_kind": "recorded"}


class Store:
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
        for index, identity in enumerate(self.identities):
            for earlier in range(index):
                if splits_cross(self.identities[earlier], identity):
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

    def frames(self, rows: Integers) -> Samples:
        """Read increasing rows."""
        runs = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        parts = [
            frames.read(run - start).reshape(run.size, -1, self.samples)[:, 0]
            for frames, run, start in zip(self._frames, runs, self._starts, strict=False)
            if run.size
        ]
        return np.ascontiguousarray(parts[0]) if len(parts) == 1 else np.concatenate(parts)

    def fleets(self) -> list[Identity]:
        """Return the identities of the stores that name emitters. Refuse numbers that clash."""
        fleets: list[tuple[Identity, set[int]]] = []
        for identity, data in zip(self.identities, self._datasets, strict=True):
            numbers = set(np.unique(data.get("emitter", UNLABELLED)).tolist()) - {UNLABELLED}
            for other, theirs in fleets:
                alike = same_fleet(identity, other) and identity.keys() == other.keys()
                if numbers & theirs and not alike:
                    raise ValueError(
                        f"emitter {min(numbers & theirs)} is not one device in {self.path}; "
                        "number them apart"
                    )
            fleets += [(identity, numbers)] if numbers else []
        return [identity for identity, _ in fleets]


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
    """Tell whether an emitter's number means the same device in two stores."""
    if ("imported" in one) != ("imported" in other):
        # Numbers that came with the recordings are the user's word; ours, given to names, are not.
        return not (one.get("imported") or other["imported"])["emitter_names"]
    if "imported" in one:
        return bool(one["imported"]["emitter_names"] == other["imported"]["emitter_names"])
    return bool(one["recipe"].get("fleet_seed") == other["recipe"].get("fleet_seed"))
