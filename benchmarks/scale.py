"""Times emitter recipes, Dask, large stores, import, export and audit. Linux only.

Usage: python benchmarks/scale.py [recipes dask million streaming recordings]
"""

import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from timing import UWASIM, Run, cores, run

DASK = UWASIM.with_name("dask")


def generate(folder: Path, *arguments: Any) -> Run:
    shutil.rmtree(folder / "a.zarr", ignore_errors=True)
    return run(UWASIM, "generate", *arguments, "--out", folder / "a.zarr")


def recipes(folder: Path) -> None:
    """Each makes 1 GB."""
    sizes = {"shallow-sea": 506, "emitters": 900, "emitters-underwater": 900, "open-sea": 506}
    seconds = {}
    for name, per_class in sizes.items():
        generate(folder, name, "--per-class", 1, "--unlabelled", 0)  # Compiles its kernels.
        with cores(1):
            runs = 1 if name == "open-sea" else 2
            seconds[name] = min(
                generate(folder, name, "--per-class", per_class).seconds for _ in range(runs)
            )
        print(
            f"{name}: {seconds[name]:.1f} s, {seconds[name] / seconds['shallow-sea']:.2f}x a sample"
        )


def dask(folder: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    commands = [("scheduler", "--port", str(port))] + 2 * [("worker", address, "--nthreads", "1")]
    with ExitStack() as stack:
        for command in commands:
            process = stack.enter_context(
                subprocess.Popen([DASK, *command, *local], stderr=subprocess.DEVNULL)
            )
            stack.callback(process.terminate)
        time.sleep(4)
        generate(folder, "shallow-sea", "--scheduler", address)  # The workers load their kernels.
        for per_class, rounds in (2000, 2), (6000, 1):
            job = "shallow-sea", "--per-class", per_class
            ways = ("--workers", 2), ("--scheduler", address)
            times = [[generate(folder, *job, *how).seconds for how in ways] for _ in range(rounds)]
            here, there = np.min(times, axis=0)
            print(
                f"{60 * per_class:,} examples: two threads {here:.1f} s, "
                f"two Dask workers {there:.1f} s: {here / there:.0%}"
            )


def million(folder: Path) -> None:
    opening = "import modsets, sys; modsets.open_dataset(sys.argv[1]).split.values"
    for per_class in 1700, 17_000:
        made = generate(folder, "shallow-sea", "--samples", 128, "--per-class", per_class)
        opened = run(sys.executable, "-c", opening, folder / "a.zarr")
        audited = run(UWASIM, "audit", folder / "a.zarr")
        costs = zip(("generate", "open", "audit"), (made, opened, audited), strict=True)
        print(
            f"{60 * per_class:,} examples:",
            *(f"{n} {c.seconds:.1f} s, {c.peak_mb:.0f} MB;" for n, c in costs),
        )


def streaming(folder: Path) -> None:
    generate(folder, "shallow-sea", "--per-class", 2000)
    options = "--encoder", "iq-resnet", "--minutes", 0.2, "--out", folder / "run"
    result = run(UWASIM, "train", "modulation", folder / "a.zarr", *options)
    print(f"training on raw frames of a 3.9 GB store: peak {result.peak_mb:.0f} MB")


def recordings(folder: Path) -> None:
    rng, minutes = np.random.default_rng(0), 30
    for name, files in ("one", 1), ("many", 360):
        (folder / name).mkdir()
        for index in range(files):
            with soundfile.SoundFile(folder / name / f"{index}.wav", "w", 48_000, 1) as file:
                for _ in range(12 * minutes // files):
                    file.write(rng.integers(-3000, 3000, 5 * 48_000, np.int16))
        for options in ("--like", "shallow-sea"), ():
            with cores(1):
                result = run(
                    UWASIM,
                    "import",
                    folder / name,
                    *options,
                    "--out",
                    folder / "i.zarr",
                    "--overwrite",
                )
            speed = 60 * minutes / result.seconds
            print(
                f"import, {files} files {options}: {speed:.0f}x real time, {result.peak_mb:.0f} MB"
            )
    generate(folder, "shallow-sea")
    for form, count in ("numpy", 6000), ("sigmf", 6000), ("wav", 300):
        with cores(1):
            result = run(
                UWASIM,
                "export",
                folder / "a.zarr",
                "--format",
                form,
                "--limit",
                count,
                "--out",
                folder / form,
            )
        print(
            f"export of {count} examples as {form}: {result.seconds:.1f} s, {result.peak_mb:.0f} MB"
        )


if __name__ == "__main__":
    benchmarks = {job.__name__: job for job in (recipes, dask, million, streaming, recordings)}
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or benchmarks:
            benchmarks[chosen](Path(scratch))
