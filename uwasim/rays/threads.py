"""Shares the blocks of a job among every core."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np

from uwasim.arrays import Floats

Block = TypeVar("Block")
Result = TypeVar("Result")

_BLOCKS_PER_CORE = 12


def cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def share(
    work: Callable[[Iterator[Block]], Result], blocks: Sequence[Block], max_workers: int = 1 << 20
) -> list[Result]:
    """Deal blocks in turn to a call of `work` on each core. A failure or Ctrl-C stops them all."""
    workers = min(cores(), len(blocks), max_workers) if len(blocks) > 1 else 1
    if workers <= 1:
        return [work(iter(blocks))]
    stop = threading.Event()

    def run(worker: int) -> Result:
        try:
            return work(block for block in blocks[worker::workers] if not stop.is_set())
        except BaseException:
            stop.set()
            raise

    with ThreadPoolExecutor(workers) as pool:
        try:
            return list(pool.map(run, range(workers)))
        finally:
            stop.set()


def fan_blocks(angles: Floats) -> list[Floats]:
    """Cut a fan into blocks that share their end rays."""
    count = min(_BLOCKS_PER_CORE * cores(), angles.size - 1)
    cuts = np.linspace(0, angles.size - 1, count + 1).astype(int)
    return [angles[start : stop + 1] for start, stop in pairwise(cuts)]
