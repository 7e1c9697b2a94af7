"""A store's examples as a model sees them, block by block, with costly views cached on disk."""

import atexit
import hashlib
import math
import os
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from modsets.store import DAMAGED_NPZ
from uwasim.core import (
    Integers,
    Progress,
    Singles,
    default_workers,
    prune,
    require_between,
    run_tasks,
    source_digest,
    writable_cache,
)
from uwasim.io import whole_file
from uwasim_ssl.features import views
from uwasim_ssl.training import distributed
from uwasim_ssl.training.store_reader import StoreReader

_BLOCK_BYTES = 1 << 24
_CACHE_GB = 2  # Of features, besides those of the store in use.
_CACHE_FOLDER = views.CACHE_NAME + "-[0-9a-f]{12}-[0-9a-f]{16}"


def block_positions(rows: Integers, samples: int) -> list[slice]:
    """Cut increasing rows into runs that are each one bounded read."""
    block = rows // max(_BLOCK_BYTES // (8 * samples), 1)
    starts = np.flatnonzero(np.diff(block, prepend=-1)).tolist()
    return [
        slice(start, stop) for start, stop in zip(starts, [*starts[1:], rows.size], strict=True)
    ]


class Examples:
    """Some rows of a store under one view."""

    def __init__(self, store: StoreReader, rows: Integers, view: views.View) -> None:
        self._store, self._rows, self._view = store, rows, view
        self.blocks = block_positions(rows, store.samples)
        self._folder = _cache_folder(view.cache_as, store) if view.cache_as else None

    def read(self, block: slice) -> Singles:
        rows = self._rows[block]
        if self._folder is None:
            return self._compute(rows)
        path = self._folder / _cache_file(rows)
        try:
            with path.open("rb") as file, np.load(file) as archive:  # A zip checks its own CRC.
                return np.asarray(archive["view"])
        except DAMAGED_NPZ:
            view = self._compute(rows)
        self._folder.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as draft, draft.open("wb") as cached:
            np.savez(cached, view=view)
        return view

    def fetch(self, block: slice) -> None:
        """Touch a block's shard: checking its checksum brings it into the page cache."""
        if self._folder is None:
            self._store.frames(self._rows[block][:1])

    def prepare(self, step: str, on_progress: Progress, *, shared: bool = False) -> None:
        """Fill the cache, on every core. If `shared`, each rank fills its own part."""
        if self._folder is None:
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        prune(self._folder, _CACHE_FOLDER, limit_bytes=_cache_limit_bytes())
        own = self.blocks[distributed.index() :: distributed.count()] if shared else self.blocks
        missing = [
            block for block in own if not (self._folder / _cache_file(self._rows[block])).exists()
        ]
        if missing:
            total = sum(block.stop - block.start for block in missing)
            with views.one_blas_thread():
                run_tasks(
                    lambda index, advance: advance(len(self.read(missing[index]))),
                    range(len(missing)),
                    workers=default_workers(),
                    on_progress=lambda done: on_progress(step, done, total),
                )

    def _compute(self, rows: Integers) -> Singles:
        return views.view_of(self._view, self._store.frames(rows), rows)


def _cache_folder(view: str, store: StoreReader) -> Path:
    name = f"{view}-{_front_end_digest()}-{store.digest[:16]}"
    if root := os.environ.get("UWASIM_CACHE"):
        return Path(root, name)
    return writable_cache(name) or Path(_scratch().name, name)


def _cache_file(rows: Integers) -> str:
    return f"{rows[0]}-{hashlib.sha256(rows.tobytes()).hexdigest()[:16]}.npz"


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    """For a home that cannot be written. It lasts as long as this process."""
    scratch = tempfile.TemporaryDirectory(prefix="uwasim-")
    atexit.register(scratch.cleanup)
    return scratch


@cache
def _front_end_digest() -> str:
    return source_digest(Path(views.__file__).parent.rglob("*.py"))


def _cache_limit_bytes() -> float:
    given = os.environ.get("UWASIM_CACHE_GB", _CACHE_GB)
    try:
        require_between(0, math.inf, limit=float(given))
    except ValueError:
        raise ValueError(f"UWASIM_CACHE_GB must be a number of gigabytes, got {given!r}") from None
    return 1e9 * float(given)
