"""Batches of features: from memory if they fit, and otherwise through a shuffling buffer."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from uwasim.core import Integers, Singles, in_order

Batch = tuple[Singles, Integers]

MEMORY_BYTES = 1 << 30
BUFFER_BYTES = 1 << 28
_READ_AHEAD = 4


class Batches:
    """The inputs of a network, with a label each, which a `Stage` trains or validates on.

    Up to 1 GB of inputs stay in memory. More are read again in each epoch, a block at a time.

    Parameters
    ----------
    read
        Returns the float32 inputs at one of the blocks of positions.
    blocks
        Slices that cover all positions in order.
    labels
        The class number of each example, of shape (example,).
    fetch
        Is called on another thread before a block is read, so that the read is quick.

    Attributes
    ----------
    labels
        The class number of each example.
    example_bytes
        The size of one input.
    """

    def __init__(
        self,
        read: Callable[[slice], Singles],
        blocks: Sequence[slice],
        labels: Integers,
        fetch: Callable[[slice], None] = lambda block: None,
    ) -> None:
        self._read, self._blocks, self.labels, self._fetch = read, blocks, labels, fetch
        first = read(blocks[0])[0]
        self._shape, self.example_bytes = first.shape, first.nbytes
        self._buffer_rows = max(
            BUFFER_BYTES // first.nbytes, *(block.stop - block.start for block in blocks)
        )
        self._inputs: Singles | None = None
        if first.nbytes * labels.size <= MEMORY_BYTES:
            self._inputs = np.empty((labels.size, *self._shape), np.float32)
            for block in blocks:
                self._inputs[block] = read(block)

    @classmethod
    def of(cls, inputs: Singles, labels: Integers) -> "Batches":
        """Make batches of an array that is in memory.

        Parameters
        ----------
        inputs
            A float32 array whose first axis is the example.
        labels
            The class number of each example.

        Returns
        -------
        Batches
            The examples in their order.
        """
        return cls(inputs.__getitem__, [slice(0, len(inputs))], labels)

    @property
    def inputs(self) -> Singles:
        """All the inputs as one array, which are read if they are not in memory."""
        if self._inputs is None:
            return np.concatenate([self._read(block) for block in self._blocks])
        return self._inputs

    def __len__(self) -> int:
        return self.labels.size

    def take(self, positions: Integers, labels: Integers) -> "Batches":
        """Select some examples, and give them other labels.

        Parameters
        ----------
        positions
            Which examples to take, in increasing order.
        labels
            The class number of each example that is taken.

        Returns
        -------
        Batches
            The selection.
        """
        sources: dict[int, slice] = {}
        blocks = []
        for source in self._blocks:
            start, stop = np.searchsorted(positions, [source.start, source.stop]).tolist()
            if stop > start:
                sources[start] = source
                blocks.append(slice(start, stop))

        def read(block: slice) -> Singles:
            if self._inputs is not None:
                return self._inputs[positions[block]]
            source = sources[block.start]
            return np.asarray(self._read(source)[positions[block] - source.start])

        return Batches(read, blocks, labels, lambda block: self._fetch(sources[block.start]))

    def sample(self, count: int) -> "Batches":
        """Select a random subset, which is the same at every call.

        Parameters
        ----------
        count
            The most examples to take.

        Returns
        -------
        Batches
            The subset, with its labels.
        """
        positions = np.sort(np.random.default_rng(0).permutation(len(self))[:count])
        return self.take(positions, self.labels[positions])

    def in_order(self, size: int) -> Iterator[Batch]:
        """Go through every example in order.

        Parameters
        ----------
        size
            The most examples in a batch.

        Yields
        ------
        inputs, labels
            One batch.
        """
        for block in self._blocks if self._inputs is None else [slice(None)]:
            inputs = self._read(block) if self._inputs is None else self._inputs
            for first in range(0, len(inputs), size):
                yield inputs[first : first + size], self.labels[block][first : first + size]

    def shuffled(self, size: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Go through one epoch in random order, leaving out what does not fill a batch.

        Parameters
        ----------
        size
            The number of examples in every batch.
        rng
            Decides the order.

        Yields
        ------
        inputs, labels
            One batch.
        """
        if self._inputs is not None:
            for chosen in _deal(len(self), size, rng)[0]:
                yield self._inputs[chosen], self.labels[chosen]
            return

        inputs = np.empty((self._buffer_rows + size, *self._shape), np.float32)
        labels, held = np.empty(len(inputs), np.int64), 0
        order = [self._blocks[index] for index in rng.permutation(len(self._blocks))]
        for block, new in zip(order, self._read_ahead(order), strict=True):
            if held + len(new) > len(inputs):
                batches, left = _deal(held, size, rng)
                yield from ((inputs[chosen], labels[chosen]) for chosen in batches)
                held = left.size
                inputs[:held], labels[:held] = inputs[left], labels[left]
            room = slice(held, held + len(new))
            inputs[room], labels[room], held = new, self.labels[block], room.stop
        yield from ((inputs[chosen], labels[chosen]) for chosen in _deal(held, size, rng)[0])

    def _read_ahead(self, blocks: Sequence[slice]) -> Iterator[Singles]:
        """Have the disk fetch the next blocks while the processor works on this one."""
        fetched = in_order(self._fetch, blocks, workers=_READ_AHEAD)
        for block, _ in zip(blocks, fetched, strict=True):
            yield self._read(block)


def _deal(count: int, size: int, rng: np.random.Generator) -> tuple[Integers, Integers]:
    """Return random positions as whole batches, and those left over."""
    whole, left = np.split(rng.permutation(count), [count // size * size])
    return whole.reshape(-1, size), left
