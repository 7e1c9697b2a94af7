"""Runs tasks on threads, which use every core because the kernels release the GIL."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait

_REPORT_EVERY_S = 0.2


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
