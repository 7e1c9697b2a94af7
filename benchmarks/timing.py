"""Timing of functions and of whole processes, on Linux."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

UWASIM = Path(sys.executable).with_name("uwasim")


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Keep this process, and those that it starts, on some cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def run(*command: Any, **options: Any) -> Run:
    """Time a whole process."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started_s = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors, **options)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started_s
        process.returncode = status
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(errors.read())
        return Run(seconds, usage.ru_maxrss / 1024, output.read())


def best_s(function: Callable[[], Any]) -> float:
    function()
    timer = timeit.Timer(function)
    calls, _ = timer.autorange()
    return min(timer.repeat(5, calls)) / calls


def forget_cached(folder: Path) -> None:
    """Drop a folder's files from the page cache, so that they are next read from disk."""
    for path in filter(Path.is_file, folder.rglob("*")):
        with path.open("rb") as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
