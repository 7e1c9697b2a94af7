"""How a store's examples are divided among chunks, shards and files."""

import math
from dataclasses import dataclass

BYTES_PER_SAMPLE = 8
_CHUNK_BYTES = 1 << 21  # Smaller chunks make workers queue for the GIL.
_MAX_CHUNK_ROWS = 512
_SHARD_BYTES = 1 << 24
_MAX_SHARD_CHUNKS = 32
_LABEL_CHUNK_ROWS = 1 << 16
_LABEL_BYTES_PER_EXAMPLE = 250


@dataclass(frozen=True, kw_only=True, slots=True)
class Layout:
    examples: int
    frame_shape: tuple[int, ...]  # (sample,) or (hydrophone, sample)
    keep_clean: bool

    @property
    def frame_bytes(self) -> int:
        return math.prod(self.frame_shape) * BYTES_PER_SAMPLE

    @property
    def dimensions(self) -> tuple[str, ...]:
        return "example", *("hydrophone", "sample")[-len(self.frame_shape) :]

    @property
    def arrays(self) -> tuple[str, ...]:
        return ("iq", "iq_clean") if self.keep_clean else ("iq",)

    @property
    def chunk_rows(self) -> int:
        fit = _CHUNK_BYTES // (self.frame_bytes)
        return max(min(fit, _MAX_CHUNK_ROWS, self.examples), 1)

    @property
    def chunks_per_shard(self) -> int:
        fit = _SHARD_BYTES // (self.chunk_rows * self.frame_bytes)
        return max(min(fit, _MAX_SHARD_CHUNKS), 1)

    @property
    def shard_rows(self) -> int:
        return self.chunk_rows * self.chunks_per_shard

    @property
    def shards(self) -> int:
        return -(-self.examples // self.shard_rows)

    @property
    def shards_per_label_chunk(self) -> int:
        return _LABEL_CHUNK_ROWS // self.shard_rows

    def rows(self, shard: int) -> range:
        return range(shard * self.shard_rows, min((shard + 1) * self.shard_rows, self.examples))

    def keys(self, shard: int) -> list[str]:
        """Return the files that hold a shard's rows of each array."""
        return [shard_key(array, shard, self.frame_shape) for array in self.arrays]

    def size_bytes(self, examples: int) -> int:
        """Estimate the room that some of the examples take."""
        return examples * (len(self.arrays) * self.frame_bytes + _LABEL_BYTES_PER_EXAMPLE)

    @property
    def spare_bytes(self) -> int:
        """Room for what is not examples: receipts, metadata and the last chunk's padding."""
        return (
            2 * self.examples * _LABEL_BYTES_PER_EXAMPLE + self.size_bytes(self.chunk_rows) + 10**6
        )


def shard_key(array: str, shard: int, frame_shape: tuple[int, ...]) -> str:
    return f"{array}/c/{shard}{'/0' * len(frame_shape)}"


def format_size(size_bytes: float) -> str:
    """Write a size for people.

    >>> format_size(1_574_000_000)
    '1.57 GB'
    """
    for unit in "B", "kB", "MB", "GB", "TB":
        if size_bytes < 999.5:
            return f"{size_bytes:.3g} {unit}"
        size_bytes /= 1000
    return f"{size_bytes:.3g} PB"
