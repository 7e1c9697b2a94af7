"""Reads the columns and frames of one store, or of several end to end."""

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
from uwasim.core import Integers, Samples, run_starts
from uwasim_ssl.training.identities import Identity, same_fleet, splits_cross

Places = Place | Sequence[Place]
Part = TypeVar("Part")

_BLANKS: dict[str, Any] = {"emitter": UNLABELLED, "noise_kind": "recorded", "group": ""}


class StoreReader:
    """The columns and frames of one store, or of several end to end. A `Task` reads labels here.

    Parameters
    ----------
    places
        A store's path or URL, or a list of them. They need one sample rate and frame length.
    clean
        Whether to read the frames as they were before noise was added.

    Attributes
    ----------
    path
        The stores' paths as one text, for messages.
    size
        The number of frames.
    samples
        The length of a frame.
    sample_rate_hz
        The sample rate of the frames.
    identities
        For each store, its "sha256", its "seed" and its "recipe", and for an import "imported".
    """

    def __init__(self, places: Places, *, clean: bool = False) -> None:
        given = [places] if isinstance(places, str | PathLike) or hasattr(places, "fs") else places
        files = [CheckedFiles(place) for place in given]  # type: ignore[arg-type]
        if not files:
            raise ValueError("no store was given")
        self.paths = [locate(place) for place in given]  # type: ignore[arg-type]
        self.path = " with ".join(map(str, self.paths))
        self._datasets = list(map(open_dataset, files))
        self._frames = [Frames(one, "iq_clean" if clean else "iq") for one in files]
        self._starts = run_starts(np.array([frames.size for frames in self._frames]))
        self.size = int(self._starts[-1])
        forms = [(float(data.sample_rate_hz), data.sizes["sample"]) for data in self._datasets]
        self.sample_rate_hz, self.samples = forms[0]
        for path, (rate_hz, samples) in zip(self.paths, forms, strict=True):
            if (rate_hz, samples) != forms[0]:
                raise ValueError(
                    f"{path} has {samples} samples at {rate_hz:g} Hz, and {self.paths[0]} has "
                    f"{self.samples} at {self.sample_rate_hz:g} Hz; the option `like` of import "
                    "matches frames to a store"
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
        """Tell whether any of the stores has a column.

        Parameters
        ----------
        name
            The column's name.

        Returns
        -------
        bool
            Whether there is such a column, with one value for each frame.
        """
        return any(name in data and data[name].ndim == 1 for data in self._datasets)

    def column(self, name: str) -> NDArray[Any]:
        """Read a column, such as "modulation" or "snr_db".

        Parameters
        ----------
        name
            The column's name.

        Returns
        -------
        ndarray
            One value for each frame.

        Raises
        ------
        ValueError
            If a store lacks the column.
        """
        for path, data in zip(self.paths, self._datasets, strict=True):
            if name not in data and name not in _BLANKS:
                raise ValueError(f"{path} has no column {name}")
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
        """Read which emitter sent each frame.

        Returns
        -------
        ndarray
            Each frame's emitter by name, or by number if it has no name, or "" if it is not known.
        """
        return np.concatenate(list(map(_emitters, self._datasets)))

    def contents(self, rows: Integers) -> Contents:
        """Find what some frames were made from.

        Parameters
        ----------
        rows
            The frames' numbers, in increasing order.

        Returns
        -------
        Contents
            Their sources.
        """
        return joined_contents(one.contents(run) for one, run in self._runs(self._provenance, rows))

    def sharing(self, rows: Integers, seen: Contents) -> NDArray[np.bool_]:
        """Tell which of some frames share a source with others.

        Parameters
        ----------
        rows
            The frames' numbers, in increasing order.
        seen
            The sources of the others.

        Returns
        -------
        ndarray
            One truth value for each row.
        """
        parts = (one.sharing(run, seen) for one, run in self._runs(self._provenance, rows))
        return np.concatenate([np.empty(0, bool), *parts])

    @cached_property
    def _provenance(self) -> list[Provenance]:
        return list(map(Provenance, self._files))

    def _runs(self, parts: list[Part], rows: Integers) -> list[tuple[Part, Integers]]:
        """Return the part of each store that has any of some rows, and its numbers for them."""
        if len(parts) == 1:
            return [(parts[0], rows)] if rows.size else []
        runs = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        starts = self._starts[:-1]
        return [
            (part, run - start)
            for part, run, start in zip(parts, runs, starts, strict=True)
            if run.size
        ]

    def frames(self, rows: Integers, *, every_hydrophone: bool = False) -> Samples:
        """Read frames.

        Parameters
        ----------
        rows
            The frames' numbers. Across several stores they must increase.
        every_hydrophone
            Whether to read all the hydrophones of an array. By default only the first is read.

        Returns
        -------
        ndarray
            Complex64 samples of shape (row, sample), or (row, hydrophone, sample).
        """
        parts = [frames.read(run) for frames, run in self._runs(self._frames, rows)]
        if not every_hydrophone:
            parts = [part.reshape(len(part), -1, self.samples)[:, 0] for part in parts]
        return np.ascontiguousarray(parts[0]) if len(parts) == 1 else np.concatenate(parts)

    def fleets(self) -> list[Identity]:
        """Find the stores that name emitters.

        Returns
        -------
        list of dict
            Their identities.

        Raises
        ------
        ValueError
            If one number means different devices in two stores.
        """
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
