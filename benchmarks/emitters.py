"""Trains and scores the emitter models, and writes docs/emitter-results.md.

Usage: python benchmarks/emitters.py [FOLDER OF FT8 BURSTS]

Work is kept in benchmarks/.results, so a stopped run goes on. Delete that folder to start afresh.
"""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import modsets
import uwasim_ssl
from uwasim_ssl.comparison import Cell

HERE = Path(__file__).resolve().parent
WORK = HERE / ".results/emitters"
OURS = "untrained,no-pretraining,classical,default"
PAPER = {
    "rows": "resnet,resnet-augmented,resnet-moco,resnet-byol",
    "encoder": "small-resnet",
    "steps": 150,
    "runs": 2,
}
FEWER = {"unlabelled": 2000}
# Each variant's recipe, its changes, and the runs to average.
VARIANTS = {
    "`emitters-subtle`": ("emitters-subtle", {}, 3),
    "`emitters-underwater`": ("emitters-underwater", {}, 3),
    "`emitters`, trained and tested at 7.7 dB in band": ("emitters", {"snr_db": 7.7}, 1),
    "`emitters`, trained and tested at 11.7 dB in band": ("emitters", {"snr_db": 11.7}, 1),
    "`emitters-subtle`, fleet 2": ("emitters-subtle", FEWER | {"fleet_seed": 2}, 1),
    "`emitters-subtle`, fleet 3": ("emitters-subtle", FEWER | {"fleet_seed": 3}, 1),
    "`emitters`, BPSK at 6.7 samples a symbol": (
        "emitters",
        FEWER | {"modulations": "bpsk", "bandwidth_hz": 405},
        1,
    ),
    "`emitters`, 8PSK at 3.3 samples a symbol": (
        "emitters",
        FEWER | {"modulations": "8psk", "bandwidth_hz": 810},
        1,
    ),
    "`emitters`, 4FSK (general encoder)": ("emitters", FEWER | {"modulations": "4fsk"}, 1),
}


def kept(name: str, work: Callable[[Path], Any]) -> Any:
    """Return what `work` finds in a folder of its own, of which only the result is kept."""
    saved = WORK / f"{name}.json"
    if not saved.exists():
        print(name, file=sys.stderr, flush=True)
        saved.write_text(json.dumps(work(WORK / name)))
        shutil.rmtree(WORK / name)
    return json.loads(saved.read_text())


def compared(name: str, recipe: modsets.Recipe, **options: Any) -> dict[str, dict[Any, str]]:
    cells = kept(name, lambda out: uwasim_ssl.compare_emitter_methods(recipe, out, **options))
    rows: dict[str, dict[Any, str]] = {}
    for cell in map(Cell._make, cells):
        rows.setdefault(cell.method, {})[cell.table, cell.column] = cell.text
    return rows


def left_out(folder: Path) -> list[dict[str, Any]]:
    """Leave each emitter in turn out of all training, and test on new captures of all eight."""
    test = modsets.generate(
        "emitters", folder / "test", seed=1, unlabelled=0, split_shares=[0, 0, 1], per_class=400
    )
    reports = []
    for absent in range(8):
        present = [number for number in range(8) if number != absent]
        store = modsets.generate(
            "emitters", folder / "train", emitters=present, overwrite=True, **FEWER
        )
        run = uwasim_ssl.train_emitter(store, folder / f"{absent}.run", labels_per_class=25)
        reports.append(uwasim_ssl.evaluate(run, test)["unknown"])
    return reports


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    emitters = modsets.load_recipe("emitters")
    few = {"rows": OURS, "labels": (10, 400), "snrs_db": ()}
    results = {
        "ours": compared("ours", emitters, rows=OURS),
        "variants": {
            label: compared(f"variant-{n}", modsets.load_recipe(name, **changes), runs=runs, **few)
            for n, (label, (name, changes, runs)) in enumerate(VARIANTS.items())
        },
        "left_out": kept("left-out", left_out),
        "paper": compared("paper", emitters, **PAPER),
    }
