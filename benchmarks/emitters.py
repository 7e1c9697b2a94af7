"""Trains and scores the emitter models, for a section of docs/results.md.

Usage: python benchmarks/emitters.py [FOLDER OF FT8 BURSTS]

Work is kept in benchmarks/.results, so a stopped run goes on. Delete that folder to start afresh.
"""

import csv
import json
import os
import shutil
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from page import write_section
from timing import UWASIM, run

import modsets
import uwasim_ssl
from uwasim_ssl.reports.comparison import ROWS, Cell
from uwasim_ssl.tasks.scores.metrics import proportion

HERE = Path(__file__).resolve().parent
WORK = HERE / ".results/emitters"
OURS = "untrained,no-pretraining,classical,default"
PAPER = {
    "rows": "resnet,resnet-augmented,resnet-moco,resnet-byol",
    "encoder": "small-resnet",
    "steps": 150,
    "runs": 1,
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
        model = uwasim_ssl.train_emitter(store, folder / f"{absent}.run", labels_per_class=25)
        reports.append(uwasim_ssl.evaluate(model, test)["unknown"])
    return reports


def real_bursts(data: Path, folder: Path) -> dict[str, Any]:
    """Test each slot once, in five folds."""
    with (data / "labels.csv").open() as file:
        rows = list(csv.DictReader(file))
    slots = sorted({int(row["slot"]) for row in rows})
    fold = [slots.index(int(row["slot"])) % 5 for row in rows]
    plans = [
        ["test" if f == k else "validation" if f == (k + 1) % 5 else "train" for f in fold]
        for k in range(5)
    ]
    folder.mkdir(exist_ok=True)
    right: Counter[str] = Counter()
    for index, plan in enumerate(plans):
        lines = [
            f"{row['sample_start']},{row['sample_count']},{row['station']},{row['slot']},{split}\n"
            for row, split in zip(rows, plan, strict=True)
        ]
        table = folder / f"{index}.csv"
        table.write_text("sample_start,sample_count,emitter,group,split\n" + "".join(lines))
        store = modsets.import_recordings(data, folder / f"{index}.zarr", labels=table)
        for name in OURS.split(","):
            model = uwasim_ssl.train_emitter(
                store, folder / f"{index}-{name}", method=ROWS[name][0]
            )
            score = uwasim_ssl.evaluate(model, store)["accuracy"]
            right[name] += round(score["rate"] * score["examples"])
    return {name: proportion(np.arange(len(rows)) < count) for name, count in right.items()}


def cost(folder: Path) -> dict[str, float]:
    """Time the default as a whole process, with an empty cache of features."""
    store = modsets.generate("emitters", folder / "train")
    environment = os.environ | {"UWASIM_CACHE": str(folder / "cache")}
    options = "--labels-per-class", 400, "--out", folder / "run"
    result = run(UWASIM, "train", "emitter", store, *options, env=environment)
    return {"seconds": result.seconds, "peak_mb": result.peak_mb}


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
        "real": kept("real", partial(real_bursts, Path(sys.argv[1]))) if sys.argv[1:] else None,
        "cost": kept("cost", cost),
    }
    results |= {"runs": {label: runs for label, (*_, runs) in VARIANTS.items()}, "budget": PAPER}
    write_section("emitter-results.md.jinja", results)
