"""Training a detector or a modulation classifier."""

import logging
import math
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from uwasim.core import Integers, Progress, no_progress
from uwasim.io import guarding_inputs
from uwasim_ssl.models import schedules
from uwasim_ssl.models.catalogue import CLASSIFIERS, DETECTORS, SUPCON, Classifier
from uwasim_ssl.models.losses import supcon_loss
from uwasim_ssl.tasks.classifying import accuracy, balanced_cross_entropy, embedded
from uwasim_ssl.tasks.labels import (
    SIGNAL_CLASS,
    class_numbers,
    labelled_rows,
    place_of,
    task_classes,
)
from uwasim_ssl.training import runs
from uwasim_ssl.training.examples import PathName
from uwasim_ssl.training.job import Fitted, Job
from uwasim_ssl.training.settings import choose_settings
from uwasim_ssl.training.splits import settle_splits
from uwasim_ssl.training.store_reader import Places, StoreReader
from uwasim_ssl.training.trainer import Stage

_SIGNAL_ODDS = 1 / 9  # The sea is mostly noise, and of more kinds than any training set has.
_LINEAR_BATCH = 128
_LINEAR_STEPS = 3000
_LINEAR_RATE = 0.05
_TUNING_SHARE = 0.2  # Of the usual learning rate, when fine-tuning.

logger = logging.getLogger(__name__)


def train_modulation(
    store: Places,
    out: PathName,
    *,
    start_from: runs.Run | PathName | None = None,
    device: str | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
    **settings: Any,
) -> runs.Run:
    """Train a modulation classifier. The same call resumes a run that was stopped.

    By default an encoder learns with the SupCon loss, and then a linear layer on it, frozen. Frames
    of noise alone are left out.

    Parameters
    ----------
    store, out
        The dataset, or a list of several to mix; and the folder to write.
    start_from
        A run to fine-tune. The new run has the stores' classes, which need not be the same.
    device
        "cpu" or "cuda"; by default the faster one that is there.
    overwrite
        Replace a run that is there.
    **settings
        `encoder`, `method`, `seed`, `epochs`, `batch_size`, `learning_rate` and `temperature`;
        `minutes`, which fits the encoder's schedule to a time and is therefore not repeatable; and
        `shuffle_labels`, a control that must score no better than chance.
    """
    return _train(runs.MODULATION, store, out, start_from, settings, device, overwrite, on_progress)


def train_detector(
    store: Places,
    out: PathName,
    *,
    start_from: runs.Run | PathName | None = None,
    device: str | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
    **settings: Any,
) -> runs.Run:
    """Train a network to tell signals from noise alone, as `train_modulation` trains its own.

    Its probabilities take one frame in ten to hold a signal, whatever the store's proportions.
    """
    return _train(runs.DETECTOR, store, out, start_from, settings, device, overwrite, on_progress)


@guarding_inputs()
def _train(
    task: str,
    places: Places,
    out: PathName,
    start_from: runs.Run | PathName | None,
    asked: dict[str, Any],
    device: str | None,
    overwrite: bool,
    on_progress: Progress,
) -> runs.Run:
    source = None if start_from is None else runs.load_run(start_from, device="cpu")
    if source:
        asked = {"learning_rate": _TUNING_SHARE * source.encoder.learning_rate} | source.inherit(
            task, asked
        )
    settings = choose_settings(DETECTORS if task == runs.DETECTOR else CLASSIFIERS, **asked)
    store = StoreReader(places)
    classes = task_classes(task, store)
    if source:
        source.require_frames(
            store.path, samples=store.samples, sample_rate_hz=store.sample_rate_hz
        )
        if forgotten := [name for name in source.classes if place_of(name, classes) < 0]:
            logger.warning(
                "The stores have no %s, so the new run drops them.", ", ".join(forgotten)
            )
    if len(classes) < 2:
        raise ValueError(
            f"a classifier needs two modulations or more, and {store.path} has {len(classes)}"
        )
    settle_splits(store, class_numbers(task, store, classes), source)
    splits = {
        split: labelled_rows(task, store, classes, split) for split in ("train", "validation")
    }
    if absent := set(range(len(classes))) - set(splits["train"][1].tolist()):
        logger.warning(
            "No frames of %s are in the training split, so the run cannot learn them.",
            ", ".join(classes[number] for number in sorted(absent)),
        )
    job = Job(
        task=task,
        classes=classes,
        store=store,
        settings=settings,
        out=Path(out),
        source=source,
        device=device,
        overwrite=overwrite,
        on_progress=on_progress,
    )
    return job.run(partial(_fit, job, splits), examples=splits["train"][0].size)


@torch.no_grad()
def _take_weights(model: Classifier, classes: list[str], source: runs.Run) -> None:
    model.encoder.load_state_dict(source.model.encoder.state_dict())
    for row, name in enumerate(classes):
        if (theirs := place_of(name, source.classes)) >= 0:
            model.head.weight[row] = source.model.head.weight[theirs]
            model.head.bias[row] = source.model.head.bias[theirs]
    if source.task == runs.DETECTOR:  # Training is on even odds, and the prior is added after.
        model.head.bias[classes.index(SIGNAL_CLASS)] -= math.log(_SIGNAL_ODDS)


def _fit(job: Job, splits: dict[str, tuple[Integers, Integers]]) -> Fitted:
    settings, encoder = job.settings, job.encoder
    train, validation = (
        job.batches(split, rows, job.taught(labels, split))
        for split, (rows, labels) in splits.items()
    )
    model = Classifier(encoder, method=settings.method, classes=len(job.classes))
    if job.source:
        _take_weights(model, job.classes, job.source)
    trainer = job.trainer(model)
    cross_entropy = balanced_cross_entropy(job, train)
    contrastive = settings.method == SUPCON
    trainer.fit(
        Stage(
            name="encoder",
            module=model if contrastive else nn.Sequential(model, model.head),
            loss=partial(supcon_loss, temperature=settings.temperature)
            if contrastive
            else cross_entropy,
            train=train,
            validation=validation,
            epochs=settings.epochs,
            seconds=settings.minutes and 60 * settings.minutes,
            batch_size=settings.batch_size,
            learning_rate=settings.learning_rate,
            weight_decay=encoder.weight_decay,
            schedule=schedules.stepped if encoder.stepped else schedules.cosine,
        )
    )

    validation = embedded(job, model, validation)
    if contrastive:
        train = embedded(job, model, train)
        trainer.fit(
            Stage(
                name="linear layer",
                module=model.head,
                loss=cross_entropy,
                train=train,
                validation=validation,
                epochs=min(-(-_LINEAR_STEPS * _LINEAR_BATCH // len(train)), 300),
                batch_size=_LINEAR_BATCH,
                learning_rate=_LINEAR_RATE,
            )
        )
    if job.task == runs.DETECTOR:
        with torch.no_grad():
            model.head.bias[job.classes.index(SIGNAL_CLASS)] += math.log(_SIGNAL_ODDS)
    right = accuracy(job, model.head, validation)
    return model, {"validation_accuracy": right, "stages": trainer.finished}
