"""Tables 3 and 4 of the BYOL paper (Zhao et al., 2022), with our methods beside its own."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import modsets
from modsets.recipes import RecipeSource
from modsets.store import read_json, write_file
from uwasim.core import Progress, no_progress, require_between
from uwasim_ssl.methods.registry import METHODS
from uwasim_ssl.methods.twins import CollapseError
from uwasim_ssl.models.registry import ENCODERS
from uwasim_ssl.reports.evaluation import evaluate
from uwasim_ssl.tasks.emitter import EmitterTask
from uwasim_ssl.tasks.train import train_emitter
from uwasim_ssl.training.choices import one_of
from uwasim_ssl.training.run_files import PathName
from uwasim_ssl.training.runs import Run
from uwasim_ssl.training.store_reader import StoreReader

LABELS = (10, 15, 20, 25, 200, 400)
PAPER_SNRS_DB = (3, 4, 5, 6, 7)  # Over the whole sampled band.

# Each row's method, and whether it has the paper's encoder.
ROWS = {
    "resnet": ("plain", True),
    "resnet-augmented": ("augmented", True),
    "resnet-moco": ("moco", True),
    "resnet-byol": ("byol", True),
    "untrained": ("untrained", False),
    "no-pretraining": ("augmented", False),
    "classical": ("classical", False),
    "default": ("byol", False),
}


class Cell(NamedTuple):
    """One score in the tables of `compare_emitter_methods`.

    Attributes
    ----------
    table
        "labels" or "snr_db", whichever the table's columns are.
    method
        The name of the row.
    column
        The number of labels of each emitter, or the SNR in dB.
    mean
        The accuracy in percent, over the runs that did not collapse, or None if all did.
    deviation
        The standard deviation of the accuracy, or None if there are fewer than two such runs.
    runs
        How many runs did not collapse.
    """

    table: str
    method: str
    column: float
    mean: float | None
    deviation: float | None
    runs: int

    @property
    def text(self) -> str:
        """The score as a printed table shows it."""
        if self.mean is None:
            return "collapsed"
        return f"{self.mean:.1f}" + ("" if self.deviation is None else f" ± {self.deviation:.1f}")


def compare_emitter_methods(
    recipe: RecipeSource,
    out: PathName,
    *,
    runs: int = 5,
    encoder: str | None = None,
    steps: int | None = None,
    rows: str | Sequence[str] = tuple(ROWS),
    labels: str | Sequence[int] = LABELS,
    snrs_db: Sequence[float] = PAPER_SNRS_DB,
    device: str | None = None,
    on_progress: Progress = no_progress,
) -> list[Cell]:
    """Score each method by the number of labels, and with the most labels by SNR.

    Models are trained on one store and tested on stores of another seed. As in the paper, only the
    test frames are made noisier. All is kept in `out`, so the same call resumes.

    Parameters
    ----------
    recipe
        A recipe with emitters: a built-in one's name, a TOML file, or a `modsets.Recipe`.
    out
        The folder for the stores, the runs and their scores.
    runs
        How many times to train each model, with other weights, batches and labelled frames.
    encoder
        The network of the paper's four rows. The default is "resnet18".
    steps
        The most steps in each stage of the paper's four rows.
    rows
        The rows to compute, as a list or as text with commas. The paper's are "resnet",
        "resnet-augmented", "resnet-moco" and "resnet-byol". Ours are "untrained",
        "no-pretraining", "classical" and "default".
    labels
        The numbers of labels of each emitter, as a list or as text with commas.
        By default they are 10, 15, 20, 25, 200 and 400.
    snrs_db
        The SNRs of the second table in dB, over the whole sampled band, as we read the paper's.
        By default they are 3 to 7.
    device
        "cpu", "cuda" or a card such as "cuda:1". The default is CUDA if it is there.
    on_progress
        Is called with the name of a step, how much of it is done, and its total.

    Returns
    -------
    list of Cell
        The scores of both tables.

    References
    ----------
    Zhao, Yang, Liu and Huang (2022), "Specific Emitter Identification Model Based on Improved BYOL
    Self-Supervised Learning", Tables 3 and 4.
    """
    require_between(1, 100, runs=runs)
    names = rows.split(",") if isinstance(rows, str) else rows
    names = list(dict.fromkeys(one_of("row", name, list(ROWS)) for name in names))
    try:
        counts = sorted(set(map(int, labels.split(",") if isinstance(labels, str) else labels)))
    except ValueError:
        raise ValueError(f"labels must be whole numbers with commas, got {labels!r}") from None
    if (encoder or steps) and not any(ROWS[name][1] for name in names):
        raise ValueError(
            f"{'encoder' if encoder else 'steps'} is for the paper's rows, and none is asked for"
        )
    paper = {
        "encoder": one_of("encoder", encoder or "resnet18", ENCODERS.names_for("emitter")),
        "steps": steps,
    }
    study = _Study(modsets.load_recipe(recipe), Path(out), snrs_db, device, on_progress)
    ours = {"encoder": study.suitable_encoder()}
    scores: dict[tuple[str, str, float], list[float]] = defaultdict(list)
    for seed in range(runs):
        for name in names:
            method, as_in_paper = ROWS[name]
            settings = (paper if as_in_paper else ours) | {"method": method, "seed": seed}
            for table, column, score in study.scores(name, settings, counts):
                scores[table, name, column] += [] if score is None else [100 * score]
    return [
        Cell(
            *key,
            mean=round(float(np.mean(values)), 2) if values else None,
            deviation=round(float(np.std(values, ddof=1)), 2) if values[1:] else None,
            runs=len(values),
        )
        for key, values in sorted(scores.items(), key=lambda item: item[0][0])
    ]


class _Study:
    def __init__(
        self,
        recipe: modsets.Recipe,
        out: Path,
        snrs_db: Sequence[float],
        device: str | None,
        on_progress: Progress,
    ) -> None:
        if not recipe.dataset.emitters:
            raise ValueError(f"the recipe {recipe.dataset.name} has no emitters")
        self._out, self._device, self._on_progress = out, device, on_progress
        self._train = modsets.generate(recipe, out / "train.zarr")
        share = recipe.dataset.split_shares[2] / sum(recipe.dataset.split_shares)
        test = modsets.load_recipe(
            recipe,
            unlabelled=0,
            split_shares=(0, 0, 1),
            per_class=max(round(recipe.dataset.per_class * share), 1),
        )
        self._test = modsets.generate(test, out / "test.zarr", seed=1)
        gain_db = 10 * math.log10(
            recipe.signal.sample_rate_hz / np.mean(recipe.signal.bandwidth_hz)
        )
        self._noisy = {
            snr_db: modsets.generate(
                test, out / f"test-{snr_db}dB.zarr", seed=1, snr_db=round(snr_db + gain_db, 1)
            )
            for snr_db in snrs_db
        }

    def suitable_encoder(self) -> str:
        return EmitterTask().choose_encoder(StoreReader(self._train))

    def scores(
        self, name: str, settings: dict[str, Any], labels: list[int]
    ) -> Iterator[tuple[str, float, float | None]]:
        """Train a row's models for one seed, all from one pretraining, and yield their scores."""
        run: Run | None = None
        shared: dict[str, Any] = {}
        collapsed = False
        for count in labels:
            try:
                run = (
                    None
                    if collapsed
                    else train_emitter(
                        self._train,
                        self._out / f"{name}-{count}-labels-seed-{settings['seed']}.run",
                        labels_per_class=count,
                        device=self._device,
                        on_progress=self._on_progress,
                        **settings | shared,
                    )
                )
            except CollapseError:
                collapsed = True
            if run and not shared and METHODS[settings["method"]].self_supervised:
                shared = {"pretrained": run}
            yield "labels", count, self._accuracy(run, self._test) if run else None
        for snr_db, store in self._noisy.items():
            yield "snr_db", snr_db, self._accuracy(run, store) if run else None

    def _accuracy(self, run: Run, store: Path) -> float:
        path, key = self._out / "scores.json", f"{run.record['weights_sha256']} {store.name}"
        known = read_json(path)
        if key not in known:
            known[key] = evaluate(run, store, on_progress=self._on_progress)["accuracy"]["rate"]
            write_file(path, json.dumps(known, indent=1).encode())
        return float(known[key])
