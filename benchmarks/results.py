"""Trains and scores every model through the command line, for a section of docs/results.md.

Usage: python benchmarks/results.py [FOLDER OF SANCTSOUND CLIPS]

Work is kept in benchmarks/.results, so a stopped run goes on. Delete that folder to start afresh.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from limit import pair_accuracy
from matplotlib.figure import Figure
from page import write_section
from timing import UWASIM, cores, run

from uwasim_ssl.tasks.scores.figures import draw_rates
from uwasim_ssl.tasks.scores.values import snr_text

HERE = Path(__file__).resolve().parent
WORK = HERE / ".results"
TEST = "--seed 2 --set split_shares=[0,0,1]"
SITES = {"a": ("CI01", "CI05", "FK02", "MB01", "SB01"), "b": ("FK01", "FK03", "MB02", "SB03")}
STORES = {
    "harbour": "harbour --snr -9:9:2 --per-class 200",
    "harbour-test": f"harbour --snr -9,-6,-3,0 --per-class 1000 {TEST}",
    "rough": "harbour-rough --snr -9:9:2 --per-class 200",
    "rough-test": f"harbour-rough --snr -9,-6,-3,0 --per-class 300 {TEST}",
    "shallow": "shallow-sea --snr -9:9:2 --per-class 200",
    "shallow-test": f"shallow-sea --snr -9:9:2 --per-class 300 {TEST}",
    "sites-a": "detection --snr -9:9:2 --per-class 200 --noise white,impulsive,a",
    "sites-a-test": f"detection --snr -9,-6 --per-class 500 --noise b {TEST}",
    "sites-b": "detection --snr -9:9:2 --per-class 200 --noise white,impulsive,b",
    "sites-b-test": f"detection --snr -9,-6 --per-class 500 --noise a {TEST}",
}
COMPARISONS = {
    "Blind front end, SupCon (default)": "",
    "Blind front end, cross-entropy": "--method cross-entropy",
    "Small ResNet on IQ, cross-entropy": "--encoder iq-resnet --minutes 2",
    "Small ResNet on IQ, SupCon": "--encoder iq-resnet --method supcon --minutes 2",
    "ResNet50 on IQ, SupCon (the paper's)": "--encoder resnet50 --minutes 2",
    "ResNet50 on constellation density": "--encoder constellation-resnet50 --minutes 2",
    "AlexNet on a three-channel constellation": "--encoder alexnet --minutes 2",
    "VGG on a grey spectrogram": "--encoder vgg --minutes 2",
    "SE-Net on three domains": "--encoder senet --minutes 2",
}


def uwasim(command: str, cache: str = "shared") -> Any:
    print("uwasim", command, file=sys.stderr, flush=True)
    environment = os.environ | {"UWASIM_CACHE": str(WORK / "cache" / cache)}
    return run(UWASIM, *command.split(), cwd=WORK, env=environment)


def store(name: str) -> str:
    if not (WORK / f"{name}.zarr/checksums.json").exists():
        uwasim(f"generate {STORES[name]} --out {name}.zarr")
    return f"{name}.zarr"


def experiment(name: str, task: str, data: str, options: str = "") -> dict[str, Any]:
    """Train with an empty cache, so that the time includes the front end; then score."""
    saved = WORK / f"{name}.result.json"
    if not saved.exists():
        shutil.rmtree(WORK / "cache/own", ignore_errors=True)
        training = uwasim(
            f"train {task} {store(data)} --out {name}.run --overwrite {options}", "own"
        )
        report = json.loads(
            uwasim(f"evaluate {name}.run {store(f'{data}-test')} --json --overwrite").output
        )
        stage = json.loads((WORK / f"{name}.run/run.json").read_text())["metrics"]["stages"][
            "encoder"
        ]
        cost = {"seconds": training.seconds, "peak_mb": training.peak_mb, "epochs": stage["epochs"]}
        saved.write_text(json.dumps(report | cost))
    result = json.loads(saved.read_text())
    return result | {"at": {row["snr_db"]: row for row in result["by_snr"]}}


def detectors(noise: Path) -> list[dict[str, Any]]:
    for clip in noise.rglob("SanctSound_*.wav"):
        folder = WORK / ("a" if clip.name.split("_")[1] in SITES["a"] else "b")
        folder.mkdir(exist_ok=True)
        shutil.copyfile(clip, folder / clip.name)
    return [experiment(f"detector-{group}", "detector", f"sites-{group}") for group in SITES]


def times_real_time(name: str, data: str) -> float:
    about = json.loads(uwasim(f"info {store(data)} --json").output)
    with cores(1):
        seconds = uwasim(f"predict {name}.run {store(data)}").seconds
    return about["examples"] * about["samples"] / about["sample_rate_hz"] / seconds


def merged(row: dict[str, Any]) -> float:
    """Return the accuracy with QPSK and 8PSK as one class."""
    counts = np.array(row["confusion"])
    return (counts.trace() + counts[1, 2] + counts[2, 1]) / counts.sum()


def pair(row: dict[str, Any]) -> float:
    return np.mean([row["by_class"][name]["rate"] for name in ("qpsk", "8psk")])


def draw(comparisons: dict[str, dict[str, Any]]) -> None:
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    axes = figure.subplots()
    for label, result in comparisons.items():
        draw_rates(
            axes, result["by_snr"], [row["accuracy"] for row in result["by_snr"]], label=label
        )
    axes.set(ylabel="Accuracy", title="shallow-sea")
    figure.legend(loc="outside right center", fontsize="small")
    figure.savefig(HERE.parent / "docs/results.png", dpi=100)


if __name__ == "__main__":
    WORK.mkdir(exist_ok=True)
    results = {
        "harbour": experiment("harbour", "modulation", "harbour"),
        "detectors": detectors(Path(sys.argv[1])) if sys.argv[1:] else None,
        "rough": experiment("rough", "modulation", "rough"),
        "control": experiment("control", "modulation", "harbour", "--method cross-entropy"),
        "shuffled": experiment("shuffled", "modulation", "harbour", "--shuffle-labels"),
        "comparisons": {
            label: experiment(f"shallow-{index}", "modulation", "shallow", options)
            for index, (label, options) in enumerate(COMPARISONS.items())
        },
        "real_time": [
            times_real_time("harbour", "rough-test"),
            times_real_time("shallow-0", "shallow-test"),
        ],
    }
    draw(results["comparisons"])
    results |= {"stores": STORES, "limit": pair_accuracy, "sites": SITES}
    filters = {"snr": snr_text, "merged": merged, "pair": pair}
    write_section("results.md.jinja", results, **filters, percent=lambda rate: f"{100 * rate:.1f}")
