"""What some frames were made from, and which other frames share any of it."""

import io
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from modsets.store.provenance import fingerprints, sketches
from modsets.store.provenance.fingerprints import Fingerprints
from modsets.store.provenance.pieces import PIECE, overlapping, read_pieces
from modsets.store.reader import CheckedFiles, Frames, open_dataset
from uwasim.core import Integers, Samples, Singles, default_workers, run_tasks

_BLOCK_BYTES = 1 << 23
_LEAST_DRAWN_SEED = 2**24  # Smaller ones were typed, and mean nothing between two stores.

Mask = NDArray[np.bool_]


class Contents(NamedTuple):
    payloads: Integers = np.empty(0, np.int64)  # Each names a simulated example in any store.
    simulated: Samples = np.empty((0, sketches.SIZE), np.complex64)  # Sketches of frames.
    imported: Samples = np.empty((0, sketches.SIZE), np.complex64)
    pieces: np.ndarray = np.empty(0, PIECE)
    prints: Fingerprints = Fingerprints()


def joined_contents(parts: Iterable[Contents]) -> Contents:
    *tables, prints = zip(Contents(), *parts, strict=True)
    payloads, simulated, imported, pieces = map(np.concatenate, tables)
    return Contents(payloads, simulated, imported, np.unique(pieces), fingerprints.joined(prints))


def contents_to_bytes(named: dict[str, Contents]) -> bytes:
    arrays = {
        f"{name}.{field}": table
        for name, contents in named.items()
        for field, table in (contents._asdict() | contents.prints._asdict()).items()
        if field != "prints"
    }
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def contents_from_bytes(content: bytes, name: str) -> Contents:
    with np.load(io.BytesIO(content)) as arrays:
        prints = Fingerprints(*(arrays[f"{name}.{field}"] for field in Fingerprints._fields))
        tables = {field: arrays[f"{name}.{field}"] for field in Contents._fields[:-1]}
    return Contents(**tables, prints=prints)


class Provenance:
    """That of one store's frames. Rows must increase."""

    def __init__(self, files: CheckedFiles) -> None:
        self._dataset, self._frames = open_dataset(files), Frames(files)
        self._is_imported = "imported" in self._dataset.attrs
        self.prints = Fingerprints()
        if fingerprints.FILE in files.manifest:
            with np.load(io.BytesIO(files.check(fingerprints.FILE).read_bytes())) as arrays:
                self.prints = Fingerprints(**arrays)

    def contents(self, rows: Integers) -> Contents:
        payloads, pieces = self._payloads(rows), np.unique(self.pieces(rows)[1])
        own = self._sketches(rows, with_tolerance=False)[0]
        return Contents(
            simulated=own[:0] if self._is_imported else own,
            imported=own if self._is_imported else own[:0],
            payloads=payloads[payloads >= _LEAST_DRAWN_SEED],
            pieces=pieces,
            prints=self.prints.only(pieces["id"]),
        )

    def sharing(self, rows: Integers, seen: Contents) -> Mask:
        """Tell which frames are among those seen, or were made from any of the same sound."""
        shared = np.isin(self._payloads(rows), seen.payloads)
        owners, pieces = self.pieces(rows)
        if pieces.size and seen.pieces.size:
            matches = fingerprints.matches(self.prints, seen.prints)
            shared[owners[overlapping(pieces, seen.pieces, matches)]] = True
        # Between two simulated stores the payloads say all.
        known = np.concatenate([seen.imported, *[seen.simulated] * self._is_imported])
        if known.size and (rest := np.flatnonzero(~shared)).size:
            own = self._sketches(rows[rest], with_tolerance=True)
            shared[rest[sketches.alike(*own, known)[0]]] = True
        return shared

    def pieces(self, rows: Integers) -> tuple[Integers, np.ndarray]:
        """Return the pieces of some rows, and the position among them of the row of each."""
        has_sources = "sources" in self._dataset
        return read_pieces(self._dataset.sources.values[rows].tolist() if has_sources else [])

    def _payloads(self, rows: Integers) -> Integers:
        if "payload_seed" not in self._dataset:
            return np.full(rows.size, -1)
        seeds = np.nan_to_num(self._dataset.payload_seed.values[rows], nan=-1, posinf=-1, neginf=-1)
        return np.asarray(np.clip(seeds, -1, 2**62), np.int64)

    def _sketches(self, rows: Integers, *, with_tolerance: bool) -> tuple[Samples, Singles]:
        found, allowed = (
            np.empty((rows.size, sketches.SIZE), np.complex64),
            np.empty(rows.size, "f4"),
        )
        shape = self._frames.frame_shape
        step = max(_BLOCK_BYTES // (8 * int(np.prod(shape))), 1)

        def work(first: int, advance: Callable[[int], None]) -> None:
            part = slice(first, first + step)
            frames = self._frames.read(rows[part])
            folded = sketches.fold(frames.reshape(len(frames), -1, shape[-1])[:, 0])
            found[part] = sketches.sketch(folded)
            if with_tolerance:
                allowed[part] = sketches.tolerance(folded, found[part])
            advance(1)

        firsts = range(0, rows.size, step)
        run_tasks(work, firsts, workers=default_workers(), on_progress=lambda done: None)
        return found, allowed
