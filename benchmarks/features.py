"""Times every feature as a command and as a Python call, on inputs from a fresh seed. Linux only.

Usage: python benchmarks/features.py [--seed N] [WORDS IN THE NAMES OF JOBS]

Each job of jobs.py runs at a small size and at ten times that, on every core. The table is ranked
by the gap: the large Python call's time over its baseline's.
"""

import argparse
import contextlib
import logging
import os
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from jobs import JOBS, Inputs, Job
from timing import UWASIM, run

_CACHE = "cache"


class Times(NamedTuple):
    command_s: float
    peak_mb: float
    python_s: float
    baseline_s: float


def seconds(function: Callable[[], Any]) -> float:
    """Return the best of as many calls as fit in half a second."""
    times: list[float] = []
    while sum(times) < 0.5 and len(times) < 20:
        shutil.rmtree(_CACHE, ignore_errors=True)
        started_s = time.perf_counter()
        function()
        times.append(time.perf_counter() - started_s)
    return min(times)


def measure(job: Job) -> Times:
    python_s = seconds(job.call)
    shutil.rmtree(_CACHE, ignore_errors=True)
    command = run(UWASIM, *job.command.split())
    return Times(command.seconds, command.peak_mb, python_s, seconds(job.baseline.call))


def row(name: str, make: Callable[[Inputs], Job], seed: int) -> tuple[float, str]:
    job = make(Inputs(seed, 1))
    job.call()  # Compiles its kernels.
    small = measure(job)
    large = measure(job := make(Inputs(seed, 10)))
    gap = large.python_s / large.baseline_s
    cells = [
        name,
        job.size,
        f"{small.command_s:.2f}, {large.command_s:.2f}",
        f"{small.python_s:.2g}, {large.python_s:.2g}",
        f"{small.peak_mb:.0f}, {large.peak_mb:.0f}",
        job.baseline.name,
        f"{float(f'{gap:.2g}'):g}",
    ]
    print(*cells, sep=" | ", file=sys.stderr)
    return gap, f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    print(f"Seed {options.seed}", flush=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["UWASIM_CACHE"] = f"{scratch}/{_CACHE}"
        rows = [
            row(name, make, options.seed)
            for name, make in JOBS.items()
            if not options.words or any(word in name for word in options.words)
        ]
    print("| Job | Large input | Command, s | Python, s | Peak, MB | Baseline | Gap |")
    print("| --- " * 7 + "|", *(line for _, line in sorted(rows, reverse=True)), sep="\n")
