"""Runs tasks on threads, which use every core because the kernels release the GIL."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait

import numpy as np

from uwasim.rays.threads import cores

_REPORT_EVERY_S = 0.2
_KEPT_HEAP_BYTES = 31 << 20
_MAX_DEFAULT_WORKERS = 8


def default_workers() -> int:
    """Return one for each core that this process may use, up to a number that bounds memory."""
    return min(cores(), _MAX_DEFAULT_WORKERS)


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
    pending, lock, stopping = iter(items), threading.Lock(), threading.Event()
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        if stopping.is_set():
            raise CancelledError
        with lock:
            done += count

    def work() -> None:
        while not stopping.is_set():
            with lock:
                item = next(pending, None)
            if item is None:
                return
            task(item, advance)

    with ThreadPoolExecutor(workers) as pool:
        try:
            on_progress(0)
            running = {pool.submit(work) for _ in range(workers)}
            while running:
                ended, running = wait(running, _REPORT_EVERY_S, FIRST_EXCEPTION)
                for future in ended:
                    future.result()
                on_progress(done)
        finally:
            stopping.set()
