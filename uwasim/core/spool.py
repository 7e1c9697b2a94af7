"""Keeps a stream that is costly to work out, so that it can be read again."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from uwasim.core.stream import MAX_THREADS, SHARED_CHANNELS, Block, Stream
from uwasim.core.threads import cores, in_order

_IN_MEMORY_BYTES = 1 << 24


@contextmanager
def spooled(
    stream: Stream, *, folder: Path | None, on_progress: Callable[[int, int], None]
) -> Iterator[Stream]:
    """Work out a stream on several cores, into memory or a file with no name in some folder."""
    frame_bytes = stream.channels * stream.dtype.itemsize
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=folder) as file:  # type: ignore[arg-type]
        for block in _in_parallel(stream):
            file.write(np.ascontiguousarray(block.T).data.cast("B"))
            on_progress(file.tell() // frame_bytes, stream.samples)

        def fetch(start: int, count: int) -> Block:
            block = np.empty((count, stream.channels), stream.dtype)
            file.seek(start * frame_bytes)
            file.readinto(block.data.cast("B"))
            return block.T

        yield replace(stream, fetch=fetch, rings=False)


def _in_parallel(stream: Stream) -> Iterator[Block]:
    size = stream.block_size
    threads = min(cores(), MAX_THREADS) if stream.channels <= SHARED_CHANNELS else 1
    if threads == 1 or stream.samples <= size:
        yield from stream.blocks()
        return
    yield from in_order(
        lambda start: stream.fetch(start, min(size, stream.samples - start)),
        range(0, stream.samples, size),
        workers=threads,
    )
