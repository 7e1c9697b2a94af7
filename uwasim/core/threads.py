"""The one thread pool. Threads use every core because the kernels release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

_REPORT_EVERY_S = 0.2
_KEPT_HEAP_BYTES = 31 << 20
_MAX_DEFAULT_WORKERS = 8


def cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_workers() -> int:
    """Return one for each core that this process may use, up to a number that bounds memory."""
    return min(cores(), _MAX_DEFAULT_WORKERS)


def in_order(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    workers: int,
    stop: threading.Event | None = None,
    on_wait: Callable[[], None] | None = None,
) -> Iterator[Result]:
    """Yield `function(item)` for each item in turn, while threads work on the next few.

    A failure, Ctrl-C or the end sets `stop`, which long calls should watch. `on_wait` is called a
    few times a second, on the calling thread.
    """
    stop = stop or threading.Event()
    pending: deque[Future[Result]] = deque()

    def call(item: Item) -> Result:
        try:
            return function(item)
        except BaseException:
            stop.set()
            raise

    def oldest() -> Result:
        while on_wait and wait([pending[0]], _REPORT_EVERY_S).not_done:
            on_wait()
        return pending.popleft().result()

    with ThreadPoolExecutor(workers) as pool:
        try:
            for item in items:
                pending.append(pool.submit(call, item))
                if len(pending) > workers:
                    yield oldest()
            while pending:
                yield oldest()
        finally:
            stop.set()


def share(
    work: Callable[[Iterator[Item]], Result], blocks: Sequence[Item], max_workers: int = 1 << 20
) -> list[Result]:
    """Deal blocks in turn to one call of `work` on each core, and return those calls' results."""
    workers = min(cores(), len(blocks), max_workers) if len(blocks) > 1 else 1
    if workers <= 1:
        return [work(iter(blocks))]
    stop = threading.Event()

    def run(worker: int) -> Result:
        return work(block for block in blocks[worker::workers] if not stop.is_set())

    return list(in_order(run, range(workers), workers=workers, stop=stop))


def run_tasks(
    task: Callable[[int, Callable[[int], None]], None],
    items: Iterable[int],
    *,
    workers: int,
    on_progress: Callable[[int], None],
) -> None:
    """Call `task(item, advance)` for each item. An error or Ctrl-C stops all at their next advance.

    `on_progress` gets the sum of all advances, on the calling thread.
    """
    # glibc keeps freed memory up to twice the largest block that it has seen freed. Without this
    # one, it would return each chunk's arrays to the system and fault them in again.
    np.empty(_KEPT_HEAP_BYTES, np.uint8)
    pending, lock, stop = iter(items), threading.Lock(), threading.Event()
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        if stop.is_set():
            raise CancelledError
        with lock:
            done += count

    def work(_: int) -> None:
        with suppress(CancelledError):  # The failure that stopped it is the one to raise.
            while not stop.is_set():
                with lock:
                    item = next(pending, None)
                if item is None:
                    return
                task(item, advance)

    def report() -> None:
        on_progress(done)

    report()
    list(in_order(work, range(workers), workers=workers, stop=stop, on_wait=report))
    report()
