"""Timing of functions and of whole processes, on Linux."""

import os
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

UWASIM = Path(sys.executable).with_name("uwasim")
# A child's peak memory starts from its parent's, so a small process stands between.
_LAUNCHER = """
import os, sys, time
started_s = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - started_s, usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""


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
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launcher, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, peak_kb = map(float, done.stderr.split()[-2:])
    return Run(seconds, peak_kb / 1024, done.stdout)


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
