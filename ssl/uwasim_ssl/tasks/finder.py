"""Trains a network to mark the time and band of a burst in a spectrogram."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from modsets.recipes import NOISE_CLASS
from uwasim.core import Floats, Progress
from uwasim_ssl.features.segments import TILE_BINS
from uwasim_ssl.models.catalogue import FINDERS, Classifier
from uwasim_ssl.models.unet import PATCH
from uwasim_ssl.tasks.labels import DETECTOR_CLASSES
from uwasim_ssl.training import runs
from uwasim_ssl.training.examples import PathName
from uwasim_ssl.training.job import Fitted, Job
from uwasim_ssl.training.settings import choose_settings
from uwasim_ssl.training.store_reader import Places, StoreReader
from uwasim_ssl.training.trainer import Stage

_FILLED = 0.9  # Of a stated bandwidth.
_USUAL_PATCHES = 300  # In a burst. Those of smaller bursts weigh more.


def train_finder(
    places: Places,
    out: PathName,
    *,
    device: str | None,
    overwrite: bool,
    on_progress: Progress,
    **settings: Any,
) -> runs.Run:
    """Train on stores of bursts, whose frames are a whole number of 1,024 samples long."""
    store = StoreReader(places)
    job = Job(
        task=runs.FINDER,
        classes=DETECTOR_CLASSES,
        store=store,
        settings=choose_settings(FINDERS, **settings),
        out=Path(out),
        device=device,
        overwrite=overwrite,
        on_progress=on_progress,
    )
    return job.run(partial(_fit, job), examples=int(np.sum(store.column("split") == "train")))


def _edges(store: StoreReader) -> Floats:
    """Return each example's first and last time, then frequency, in patches."""
    per_s, per_hz = 2 * store.sample_rate_hz / TILE_BINS, TILE_BINS / store.sample_rate_hz
    times = [store.column(name) * per_s / PATCH[0] for name in ("burst_start_s", "burst_end_s")]
    middle = store.column("center_hz") * per_hz + (TILE_BINS + 1) / 2
    half = _FILLED * store.column("bandwidth_hz") * per_hz / 2
    edges = np.column_stack([*times, (middle - half) / PATCH[1], (middle + half) / PATCH[1]])
    return np.where((store.column("modulation") == NOISE_CLASS)[:, None], 0, edges)


def _loss(edges: Tensor, logits: Tensor, rows: Tensor) -> Tensor:
    """Return the cross-entropy against the share of each patch that its example's burst covers."""
    odds = (logits[:, 1] - logits[:, 0]).reshape(len(rows), -1, TILE_BINS // PATCH[1])
    own, shares = edges[rows], []
    for axis in range(2):
        starts = torch.arange(odds.shape[1 + axis], device=odds.device)
        first, last = own[:, 2 * axis, None], own[:, 2 * axis + 1, None]
        shares.append((last - starts).clip(0, 1) - (first - starts).clip(0, 1))
    covered = shares[0][:, :, None] * shares[1][:, None, :]
    weight = (_USUAL_PATCHES / (covered.sum(dim=(1, 2), keepdim=True) + 30)).sqrt()
    return nn.functional.binary_cross_entropy_with_logits(odds, covered, pos_weight=2 * weight)


def _fit(job: Job) -> Fitted:
    settings, split = job.settings, job.store.column("split")
    # An example's label is its row, by which the loss looks up its edges.
    train, validation = (
        job.batches(name, rows := np.flatnonzero(split == name), rows)
        for name in ("train", "validation")
    )
    edges = torch.tensor(_edges(job.store), dtype=torch.float32, device=job.backend.device)
    model = Classifier(job.encoder, method=settings.method, classes=2)
    trainer = job.trainer(model)
    trainer.fit(
        Stage(
            name="finder",
            module=nn.Sequential(model, model.head),
            loss=partial(_loss, edges),
            train=train,
            validation=validation.sample(1000),
            epochs=settings.epochs,
            batch_size=settings.batch_size,
            learning_rate=settings.learning_rate,
            weight_decay=job.encoder.weight_decay,
        )
    )
    return model, {"stages": trainer.finished}
