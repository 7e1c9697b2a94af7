"""Batches from memory when the examples fit, and through a shuffling buffer when they do not."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from uwasim.arrays import Integers, Singles

Batch = tuple[Singles, Integers]

MEMORY_BYTES = 1 << 30
BUFFER_BYTES = 1 << 28


class Batches:
    """Inputs with a label each. `read` returns the inputs of one of the `blocks` of positions."""

    def __init__(
        self, read: Callable[[slice], Singles], blocks: Sequence[slice], labels: Integers
    ) -> None:
        self._read, self._blocks, self.labels = read, blocks, labels
        first = read(blocks[0])[0]
        self._shape = first.shape
        self._buffer_rows = max(
            BUFFER_BYTES // first.nbytes, *(block.stop - block.start for block in blocks)
        )
        self._inputs: Singles | None = None
        if first.nbytes * labels.size <= MEMORY_BYTES:
            self._inputs = np.empty((labels.size, *self._shape), np.float32)
            for block in blocks:
                self._inputs[block] = read(block)

    def __len__(self) -> int:
        return self.labels.size

    def in_order(self, size: int) -> Iterator[Batch]:
        """Yield every example, in batches of at most this size."""
        for block in self._blocks if self._inputs is None else [slice(None)]:
            inputs = self._read(block) if self._inputs is None else self._inputs
            for first in range(0, len(inputs), size):
                yield inputs[first : first + size], self.labels[block][first : first + size]

    def shuffled(self, size: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Yield whole batches in random order, with no example twice."""
        if self._inputs is not None:
            for chosen in _deal(len(self), size, rng)[0]:
                yield self._inputs[chosen], self.labels[chosen]
            return

        inputs = np.empty((self._buffer_rows + size, *self._shape), np.float32)
        labels, held = np.empty(len(inputs), np.int64), 0
        for index in [*rng.permutation(len(self._blocks)), None]:
            block = slice(0, 0) if index is None else self._blocks[index]
            count = block.stop - block.start
            if index is None or held + count > len(inputs):
                batches, left = _deal(held, size, rng)
                for chosen in batches:
                    yield inputs[chosen], labels[chosen]
                held = left.size
                inputs[:held], labels[:held] = inputs[left], labels[left]
            if count:
                inputs[held : held + count], labels[held : held + count] = (
                    self._read(block),
                    self.labels[block],
                )
                held += count


def _deal(count: int, size: int, rng: np.random.Generator) -> tuple[Integers, Integers]:
    """Return random positions as whole batches, and those left over."""
    whole, left = np.split(rng.permutation(count), [count // size * size])
    return whole.reshape(-1, size), left
