"""One task: makes the examples of a shard, and writes them and their receipt."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from modsets.examples.labels import join_labels
from modsets.examples.source import Source
from modsets.examples.synthesis import Batch
from modsets.store.layout import Layout
from modsets.store.receipts import Receipt, write_receipt
from modsets.store.shards import ShardFile

_BATCH_ROWS = 512


def write_shard(
    store: Path,
    shard: int,
    *,
    source: Source,
    layout: Layout,
    job: str,
    on_chunk: Callable[[int], None],
) -> None:
    """Write a shard, with the same bytes whoever does and however often.

    `on_chunk` gets the number of examples in each chunk, and may raise to abandon the shard.
    """
    rows, chunk_rows = layout.rows(shard), layout.chunk_rows
    batch_rows = _BATCH_ROWS // chunk_rows * chunk_rows
    labels = []
    with ExitStack() as stack:
        files = {
            key: stack.enter_context(ShardFile(store / key, layout)) for key in layout.keys(shard)
        }
        for start in rows[::batch_rows]:
            count = min(batch_rows, rows.stop - start)
            batch = Batch(source, start, start + count)
            for first in range(0, count, chunk_rows):
                stop = min(first + chunk_rows, count)
                arrays = batch.frames(first, stop, keep_clean=layout.keep_clean)
                for file, frames in zip(files.values(), arrays, strict=True):
                    file.add_chunk(frames)
                on_chunk(stop - first)
            labels.append(batch.labels())
        for file in files.values():
            file.add_index()
    checksums = {key: file.checksum for key, file in files.items()}
    write_receipt(store, shard, Receipt(job, checksums, join_labels(labels)))
