"""What every task does around its training: claim the run's folder, resume, and write the run."""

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
import torch
from torch import nn

from modsets.store import Contents, is_vacant, joined_contents, locked
from uwasim.core import Integers, Progress, Singles
from uwasim.io import PARTIAL, require_not_input
from uwasim_ssl.features.batches import MEMORY_BYTES, Batches
from uwasim_ssl.features.views import require_long_enough
from uwasim_ssl.models.catalogue import ENCODERS, Classifier, Encoder
from uwasim_ssl.training import distributed, runs
from uwasim_ssl.training.backend import Backend, choose_backend
from uwasim_ssl.training.examples import Examples
from uwasim_ssl.training.settings import Settings
from uwasim_ssl.training.store_reader import StoreReader
from uwasim_ssl.training.trainer import Trainer

Fitted = tuple[Classifier, dict[str, Any]]

_LEFT_OVER = re.compile(
    rf"{runs.CHECKPOINT}|{runs.NEXT_RECORD}|"
    rf"({runs.CHECKPOINT}|{runs.NEXT_RECORD}|{runs.RECORD}|{runs.WEIGHTS}|{runs.SOURCES})"
    rf"{PARTIAL}"
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Job:
    task: str
    classes: list[str]
    store: StoreReader
    settings: Settings
    out: Path
    device: str | None
    overwrite: bool
    on_progress: Progress
    source: runs.Run | None = None  # The run that it begins from.
    _rows_read: dict[str, Integers] = field(default_factory=dict)  # By split.

    @property
    def encoder(self) -> Encoder:
        return ENCODERS[self.settings.encoder]

    @cached_property
    def backend(self) -> Backend:
        return choose_backend(self.device, large=self.encoder.large)

    def run(self, fit: Callable[[], Fitted], *, examples: int) -> runs.Run:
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
                    (out / runs.CHECKPOINT).unlink(missing_ok=True)
                    is_held = "weights_sha256" in runs.read_record(out)
                    runs.write_record(out, record, runs.NEXT_RECORD if is_held else runs.RECORD)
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
        return runs.load_run(out, device=self.device)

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
                "sources_sha256": runs.write_sources(self.out, seen),
                "metrics": metrics,
                "device": f"{self.backend.device} {self.backend.dtype}",
                "versions": {name: version(name) for name in ("uwasim", "torch", "numpy")},
                "weights_sha256": runs.write_weights(self.out, model),
            }
            runs.write_record(self.out, record | results)

    def trainer(self, model: nn.Module) -> Trainer:
        self.backend.place(model)
        return Trainer(
            model,
            backend=self.backend,
            seed=self.settings.seed,
            checkpoint=self.out / runs.CHECKPOINT,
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

    @torch.no_grad()
    def outputs(self, module: nn.Module, data: Batches) -> Singles:
        """Run a frozen module over as many examples as memory holds: plenty for one layer."""
        module.eval()
        parts: list[Singles] = []
        done, count = 0, len(data)
        self.on_progress("embeddings", 0, count)
        for inputs, _ in data.in_order(self.encoder.batch_size):
            parts.append(self.backend.run(module, inputs[: count - done]).cpu().numpy())
            done += len(parts[-1])
            count = max(min(count, MEMORY_BYTES // (2 * parts[-1][0].nbytes)), done)
            self.on_progress("embeddings", done, count)
            if done == count:
                break
        return np.concatenate(parts)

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
        if self.task == runs.EMITTER and (fleets := store.fleets()) != store.identities[:1]:
            record["fleets"] = fleets
        return dict(json.loads(json.dumps(record)))

    def _previous(self, job: dict[str, Any]) -> dict[str, Any]:
        """Return the record of a run to resume or keep. Refuse a folder with anything else."""
        out = self.out
        if is_vacant(out, kind="run", first_file=runs.RECORD):
            return {}
        record = runs.read_record(out)
        if not record:
            raise ValueError(f"{out} holds files but is not a uwasim run; choose another path")
        if self.overwrite:
            record = runs.read_record(out, runs.NEXT_RECORD) or record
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
                "use --overwrite to replace it"
            )
        return {} if different or (self.overwrite and "weights_sha256" in record) else record
