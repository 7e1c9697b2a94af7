"""The task that makes the examples of one shard, and writes them with their receipt."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

from modsets.store.columns import Labels, Units, join_labels
from modsets.store.files import summed_file
from modsets.store.layout import Layout
from modsets.store.places import is_remote
from modsets.store.receipts import Receipt, write_receipt
from modsets.store.shards import ShardFile
from uwasim.core import Samples
from uwasim.io import release_pages

_BATCH_ROWS = 512
_RELEASE_LAGS = (0, 2, 16)  # Shards this far back give up their cache.
_LIBRARIES = ("uwasim", "numba", "numpy", "scipy", "zarr")


class ExampleBatch(Protocol):
    def frames(self, first: int, stop: int, *, keep_clean: bool) -> list[Samples]: ...
    def labels(self) -> Labels: ...


class ExampleSource(Protocol):
    """Whatever supplies a store's examples, such as a recipe with its seed, or some recordings.

    Attributes
    ----------
    notes
        What the user should be told before writing begins.
    frame_shape
        Either (sample,) or (hydrophone, sample).
    units
        Every label column that this store, or one that it may replace, can have.
    defaults
        What each setting was in stores that were written before it existed.
    """

    notes: list[str]
    frame_shape: tuple[int, ...]
    units: Units
    defaults: dict[str, Any]

    @property
    def examples(self) -> int: ...
    def attributes(self) -> dict[str, Any]: ...
    def files(self) -> dict[str, bytes]: ...
    def batch(self, start: int, stop: int) -> ExampleBatch: ...


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


@dataclass(frozen=True, kw_only=True, slots=True)
class ShardWriter:
    store: Path
    source: ExampleSource
    layout: Layout
    attributes: dict[str, Any]
    job: str

    def write(self, shard: int, on_chunk: Callable[[int], None]) -> None:
        """Write a shard, with the same bytes whoever does and however often.

        `on_chunk` gets the number of examples in each chunk, and may raise to abandon the shard.
        """
        store, layout = self.store, self.layout
        rows, chunk_rows = layout.rows(shard), layout.chunk_rows
        batch_rows = _BATCH_ROWS // chunk_rows * chunk_rows
        labels = []
        with ExitStack() as stack:
            files = {
                key: ShardFile(stack.enter_context(summed_file(store / key)), layout)
                for key in layout.keys(shard)
            }
            for start in rows[::batch_rows]:
                count = min(batch_rows, rows.stop - start)
                batch = self.source.batch(start, start + count)
                for first in range(0, count, chunk_rows):
                    stop = min(first + chunk_rows, count)
                    arrays = batch.frames(first, stop, keep_clean=layout.keep_clean)
                    for file, frames in zip(files.values(), arrays, strict=True):
                        file.add_chunk(frames)
                    on_chunk(stop - first)
                labels.append(batch.labels())
            for file in files.values():
                file.add_index()
        checksums = {key: shard.file.checksum for key, shard in files.items()}
        write_receipt(
            store, shard, Receipt(self.job, checksums, join_labels(labels, self.source.units))
        )
        for earlier in (
            shard - lag for lag in _RELEASE_LAGS if lag <= shard and not is_remote(store)
        ):
            for key in layout.keys(earlier):
                release_pages(store / key)
