"""Times uwasim beside its peers, in one run. Linux only; keep the machine quiet.

Usage: python benchmarks/run.py [generate workers propagate startup memory reading]
"""

import os
import shutil
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import peers
from scipy.interpolate import CubicSpline
from timing import UWASIM, Run, best_s, cores, forget_cached, run

import uwasim as uw

HERE = Path(__file__).parent


def generate_once(folder: Path, recipe: str, *options: Any, **keywords: Any) -> Run:
    store = folder / "store.zarr"
    result = run(UWASIM, "generate", recipe, "--out", store, *options, **keywords)
    shutil.rmtree(store)
    return result


def shallow_sea_s(folder: Path, examples: int, workers: int) -> float:
    with cores(workers):
        options = "--per-class", examples // 60, "--workers", workers
        return generate_once(folder, "shallow-sea", *options).seconds


@cache
def torchsig_rates(folder: Path) -> list[float]:
    """Return examples a second: written, and read in random order."""
    python = peers.torchsig_python()
    with cores(1):
        output = run(python, HERE / "torchsig_job.py", folder / "peer").output
    return [float(rate) for rate in output.split()[-2:]]


def reading(folder: Path) -> None:
    from uwasim_ssl.features.batches import Batches
    from uwasim_ssl.features.views import IQ_VIEW
    from uwasim_ssl.training.examples import Examples
    from uwasim_ssl.training.store_reader import StoreReader

    theirs, path = torchsig_rates(folder)[1], folder / "read.zarr"
    run(UWASIM, "generate", "shallow-sea", "--per-class", 1000, "--out", path)
    forget_cached(path)
    with cores(1):
        started_s = time.perf_counter()
        store = StoreReader(path)
        rows = np.flatnonzero(store.column("split") == "train")
        examples = Examples(store, rows, IQ_VIEW)
        batches = Batches(examples.read, examples.blocks, rows, examples.fetch).shuffled(
            64, np.random.default_rng(0)
        )
        ours = sum(len(labels) for _, labels in batches) / (time.perf_counter() - started_s)
    shutil.rmtree(path)
    print(f"shuffled reading: {ours:,.0f}/s, TorchSig {theirs:,.0f}/s: {ours / theirs:.1f}x")


def generate(folder: Path) -> None:
    theirs = torchsig_rates(folder)[0]
    seconds = min(shallow_sea_s(folder, 30_000, 1) for _ in range(3))
    ours = 30_000 / seconds
    print(
        f"generate: {ours:,.0f}/s ({seconds:.2f} s), TorchSig {theirs:.0f}/s: {ours / theirs:.1f}x"
    )


def workers(folder: Path) -> None:
    start_s = min(shallow_sea_s(folder, 60, 1) for _ in range(3))
    for examples in 30_000, 120_000:
        times = [[shallow_sea_s(folder, examples, count) for count in (1, 2)] for _ in range(3)]
        one, two = np.min(times, axis=0)
        print(
            f"workers, {examples:,} examples: one {one:.2f} s, two {two:.2f} s: {one / two:.2f}x, "
            f"or {(one - start_s) / (two - start_s):.2f}x without {start_s:.2f} s of start-up"
        )


def propagate(_: Path) -> None:
    rng = np.random.default_rng(0)
    rate_hz, carrier_hz, count = 4000, 12_000, 4096
    delay_s, doppler = rng.uniform(0, 0.05, 32), rng.uniform(-2, 2, 32) / 1500
    gain = uw.white_noise(rng, 32)
    spectrum = np.fft.fft(uw.white_noise(rng, count)) * (abs(np.fft.fftfreq(count)) < 0.2)
    samples, time_s = np.fft.ifft(spectrum), np.arange(count) / rate_hz

    def spline() -> np.ndarray:
        curve, heard = CubicSpline(time_s, samples), np.zeros(count, complex)
        for path_gain, path_delay_s, scale in zip(gain, delay_s, doppler, strict=True):
            lead_s = scale * time_s - path_delay_s
            heard += path_gain * np.exp(2j * np.pi * carrier_hz * lead_s) * curve(time_s + lead_s)
        return heard

    sent, paths = uw.Signal(samples, rate_hz, carrier_hz), uw.Paths(delay_s, gain, doppler)
    kernel = partial(uw.propagate, sent, paths)
    steady = slice(300, count - 100)
    same = kernel(start_s=0, samples=count).samples[steady]
    np.testing.assert_allclose(same, spline()[steady], atol=0.05 * same.std())
    with cores(1):
        ours, theirs = best_s(kernel), best_s(spline)
    print(
        f"propagate: {ours * 1e6:.0f} us, CubicSpline {theirs * 1e6:,.0f} us: {theirs / ours:.1f}x"
    )


def startup(folder: Path) -> None:
    print(f"--help: {min(run(UWASIM, '--help').seconds for _ in range(5)):.3f} s")
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    first, second = (
        generate_once(folder, "harbour-rough", "--per-class", 1, env=empty_cache).seconds
        for _ in range(2)
    )
    print(f"60 examples: first run {first:.1f} s, later runs {second:.1f} s")


def memory(folder: Path) -> None:
    for label, *arguments in [
        ("harbour", "harbour"),
        ("harbour-rough", "harbour-rough"),
        ("shallow-sea, 10 GB", "shallow-sea", "--per-class", 5000),
        ("a million frames of 128", "shallow-sea", "--per-class", 17_000, "--samples", 128),
        ("frames of 1,048,576", "harbour", "--per-class", 1, "--samples", 2**20, "--keep-clean"),
    ]:
        result = generate_once(folder, *arguments)
        print(f"{label}: {result.seconds:.1f} s, peak {result.peak_mb:.0f} MB")


if __name__ == "__main__":
    benchmarks = {
        job.__name__: job for job in (generate, workers, propagate, startup, memory, reading)
    }
    with tempfile.TemporaryDirectory() as scratch:
        generate_once(Path(scratch), "shallow-sea", "--per-class", 1)  # Fills the kernel cache.
        for chosen in sys.argv[1:] or benchmarks:
            benchmarks[chosen](Path(scratch))
