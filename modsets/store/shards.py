"""Streams chunks into a file of Zarr's `sharding_indexed` format.

Zarr's own writer wants a whole shard in memory and copies it several times, which takes longer
than simulating it. The format is each chunk with its CRC, then an index of offsets and lengths.
"""

import google_crc32c
import numpy as np
from numpy.typing import NDArray

from modsets.store.files import SummedFile
from modsets.store.layout import Layout
from uwasim.core import Samples

FILL = complex(np.nan, np.nan)  # What a plain reader gets for a lost shard: never a plausible zero.
CRC_BYTES = 4
_ABSENT = 2**64 - 1


class ShardFile:
    def __init__(self, file: SummedFile, layout: Layout) -> None:
        self.file = file
        self._chunk_rows = layout.chunk_rows
        self._index = np.full((layout.chunks_per_shard, 2), _ABSENT, "<u8")
        self._chunks = 0

    def add_chunk(self, frames: Samples) -> None:
        if missing := self._chunk_rows - len(frames):
            frames = np.pad(
                frames, [(0, missing)] + [(0, 0)] * (frames.ndim - 1), constant_values=FILL
            )
        offset = self.file.size_bytes
        self._write_with_crc(np.ascontiguousarray(frames, "<c8").view(np.uint8).ravel())
        self._index[self._chunks] = offset, self.file.size_bytes - offset
        self._chunks += 1

    def add_index(self) -> None:
        self._write_with_crc(self._index.view(np.uint8).ravel())

    def _write_with_crc(self, data: NDArray[np.uint8]) -> None:
        self.file.write(data.data)
        self.file.write(google_crc32c.value(data).to_bytes(CRC_BYTES, "little"))
