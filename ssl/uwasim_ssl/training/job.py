"""Claims a run's folder, decides whether to resume or keep what is there, and writes the run."""

import json
import logging
import re
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from modsets.store import Contents, is_vacant, joined_contents, locked
from uwasim.core import Integers, Progress
from uwasim.io import PARTIAL, require_not_input
from uwasim_ssl.features.batches import Batches
from uwasim_ssl.features.views import require_long_enough
from uwasim_ssl.methods.settings import TrainingSettings
from uwasim_ssl.models.classifier import Classifier
from uwasim_ssl.models.encoder import Encoder
from uwasim_ssl.training import distributed, run_files
from uwasim_ssl.training.backend import Backend, choose_backend
from uwasim_ssl.training.examples import Examples
from uwasim_ssl.training.runs import Run
from uwasim_ssl.training.store_reader import StoreReader
from uwasim_ssl.training.trainer import CheckpointedTrainer

Fitted = tuple[Classifier, dict[str, Any]]

_LEFT_OVER = re.compile(
    rf"{run_files.CHECKPOINT}|{run_files.NEXT_RECORD}|"
    rf"({run_files.CHECKPOINT}|{run_files.NEXT_RECORD}|{run_files.RECORD}|{run_files.WEIGHTS}|{run_files.SOURCES})"
    rf"{PARTIAL}"
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Job:
    """The making of one run. `about` holds what its task adds to the record, or replaces there."""

    task: str
    classes: list[str]
    store: StoreReader
    encoder: Encoder
    settings: TrainingSettings
    about: dict[str, Any]
    out: Path
    device: str | None
    overwrite: bool
    on_progress: Progress
    source: Run | None = None  # The run that it begins from.
    _rows_read: dict[str, Integers] = field(default_factory=dict)  # By split.

    @cached_property
    def backend(self) -> Backend:
        return choose_backend(self.device, large=self.encoder.large)

    def run(self, fit: Callable[[], Fitted], *, examples: int) -> None:
        """Call `fit` for a model and its metrics, unless the folder holds them already."""
        out, settings, backend = self.out, self.settings, self.backend
        require_long_enough(self.store.samples)
        require_not_input(out)
        distributed.join(backend.device)
        record, is_first = self._record(), distributed.index() == 0
        self._previous(record)
        with locked(out) if is_first else nullcontext():
            previous = distributed.agreed(self._previous(record) if is_first else {})
            is_complete = "weights_sha256" in previous
            if is_first and is_complete:
                logger.info("%s already holds this run, complete.", out)
            elif is_first:
                if not previous:
                    (out / run_files.CHECKPOINT).unlink(missing_ok=True)
                    is_held = "weights_sha256" in run_files.read_record(out)
                    run_files.write_record(
                        out, record, run_files.NEXT_RECORD if is_held else run_files.RECORD
                    )
                logger.info(
                    "%s %s with %s on %s examples (%s, %s).",
                    "Resuming" if previous else "Training",
                    settings.encoder,
                    settings.method,
                    f"{examples:,}",
                    f"{distributed.count()} x {backend.device.type}".removeprefix("1 x "),
                    str(backend.dtype).removeprefix("torch."),
                )
            distributed.wait_for_all()
            if not is_complete:
                self._fit_and_write(fit, record)
            for path in out.iterdir() if is_first else ():
                if _LEFT_OVER.fullmatch(path.name):
                    path.unlink()
        distributed.wait_for_all()

    def _fit_and_write(self, fit: Callable[[], Fitted], record: dict[str, Any]) -> None:
        with self.backend.repeatable():
            self.backend.seed(self.settings.seed)
            model, metrics = fit()
        if distributed.index() == 0:
            earlier = self.source.seen if self.source else lambda split: Contents()
            seen = {
                split: joined_contents([earlier(split), self.store.contents(rows)])
                for split, rows in self._rows_read.items()
            }
            results = {
                "untraced_stores": self.store.untraced
                + (self.source.untraced if self.source else []),
                "sources_sha256": run_files.write_sources(self.out, seen),
                "metrics": metrics,
                "device": f"{self.backend.device} {self.backend.dtype}",
                "versions": {name: version(name) for name in ("uwasim", "torch", "numpy")},
                "weights_sha256": run_files.write_weights(self.out, model),
            }
            run_files.write_record(self.out, record | results)

    def trainer(self, model: nn.Module) -> CheckpointedTrainer:
        return CheckpointedTrainer(
            model,
            backend=self.backend,
            seed=self.settings.seed,
            batch_size=self.encoder.batch_size,
            checkpoint=self.out / run_files.CHECKPOINT,
            on_progress=self.on_progress,
        )

    def batches(self, split: str, rows: Integers, labels: Integers) -> Batches:
        self._rows_read[split] = rows
        examples = Examples(self.store, rows, self.encoder.view)
        examples.prepare(f"{split} features", self.on_progress, shared=True)
        distributed.wait_for_all()
        return Batches(examples.read, examples.blocks, labels, examples.fetch)

    def taught(self, labels: Integers, split: str) -> Integers:
        """Return the labels that the model is given, which a control shuffles."""
        rng = np.random.default_rng([self.settings.seed, 1 + (split != "train")])
        return rng.permutation(labels) if self.settings.shuffle_labels else labels

    def _record(self) -> dict[str, Any]:
        store = self.store
        record = {
            "task": self.task,
            "classes": self.classes,
            "sample_rate_hz": store.sample_rate_hz,
            "samples": store.samples,
            "settings": asdict(self.settings),
            "store": store.identities[0],
        }
        if others := store.identities[1:] + (self.source.stores_seen if self.source else []):
            record["other_stores"] = others
        if self.source:
            record["started_from"] = self.source.record["weights_sha256"]
        return dict(json.loads(json.dumps(record | self.about)))

    def _previous(self, job: dict[str, Any]) -> dict[str, Any]:
        """Return the record of a run to resume or keep. Refuse a folder with anything else."""
        out = self.out
        if is_vacant(out, kind="run", first_file=run_files.RECORD):
            return {}
        record = run_files.read_record(out)
        if not record:
            raise ValueError(f"{out} holds files but is not a uwasim run; choose another path")
        if self.overwrite:
            record = run_files.read_record(out, run_files.NEXT_RECORD) or record
        theirs = record | record.get("settings", {})
        ours = {"task": job["task"]} | job["settings"] | job
        different = [
            key
            for key in [*ours, "other_stores", "started_from"]
            if theirs.get(key) != ours.get(key)
        ]
        if different and not self.overwrite:
            raise ValueError(
                f"{out} already holds a run with another {different[0]}; "
                "use `overwrite=True` to replace it"
            )
        return {} if different or (self.overwrite and "weights_sha256" in record) else record
