"""Training a detector or a modulation classifier."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from uwasim.arrays import Integers
from uwasim_ssl import runs
from uwasim_ssl.labels import DETECTOR_CLASSES, SIGNAL_CLASS, labelled_rows, task_classes
from uwasim_ssl.models.catalogue import CLASSIFIERS, DETECTORS, SUPCON, Classifier
from uwasim_ssl.models.losses import supcon_loss
from uwasim_ssl.tasks.classifying import accuracy, balanced_cross_entropy, embedded
from uwasim_ssl.training import schedules
from uwasim_ssl.training.examples import PathName, Progress, Store, no_progress
from uwasim_ssl.training.job import Fitted, Job
from uwasim_ssl.training.settings import Settings, choose_settings
from uwasim_ssl.training.trainer import Stage

_SIGNAL_ODDS = 1 / 9  # The sea is mostly noise, and of more kinds than any training set has.
_LINEAR_BATCH = 128
_LINEAR_STEPS = 3000
_LINEAR_RATE = 0.05


def train_modulation(
    store: PathName,
    out: PathName,
    *,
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
        The dataset, and the folder to write.
    device
        "cpu" or "cuda"; by default the faster one that is there.
    overwrite
        Replace a run that is there.
    **settings
        `encoder`, `method`, `seed`, `epochs`, `batch_size`, `learning_rate` and `temperature`;
        `minutes`, which fits the encoder's schedule to a time and is therefore not repeatable; and
        `shuffle_labels`, a control that must score no better than chance.
    """
    chosen = choose_settings(CLASSIFIERS, **settings)
    return _train(runs.MODULATION, Store(store), Path(out), chosen, device, overwrite, on_progress)


def train_detector(
    store: PathName,
    out: PathName,
    *,
    device: str | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
    **settings: Any,
) -> runs.Run:
    """Train a network to tell signals from noise alone, as `train_modulation` trains its own.

    Its probabilities take one frame in ten to hold a signal, whatever the store's proportions.
    """
    chosen = choose_settings(DETECTORS, **settings)
    return _train(runs.DETECTOR, Store(store), Path(out), chosen, device, overwrite, on_progress)


def _train(
    task: str,
    store: Store,
    out: Path,
    settings: Settings,
    device: str | None,
    overwrite: bool,
    on_progress: Progress,
) -> runs.Run:
    classes = task_classes(task, store)
    if len(classes) < 2:
        raise ValueError(
            f"a classifier needs two modulations or more, and {store.path} has {len(classes)}"
        )
    splits = {
        split: labelled_rows(task, store, classes, split) for split in ("train", "validation")
    }
    job = Job(
        task=task,
        classes=classes,
        store=store,
        settings=settings,
        out=out,
        device=device,
        overwrite=overwrite,
        on_progress=on_progress,
    )
    return job.run(partial(_fit, job, splits), examples=splits["train"][0].size)


def _fit(job: Job, splits: dict[str, tuple[Integers, Integers]]) -> Fitted:
    settings, encoder = job.settings, job.encoder
    train, validation = (
        job.batches(split, rows, job.taught(labels, split))
        for split, (rows, labels) in splits.items()
    )
    model = Classifier(encoder, method=settings.method, classes=len(job.classes))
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
    if job.classes == DETECTOR_CLASSES:
        with torch.no_grad():
            model.head.bias[job.classes.index(SIGNAL_CLASS)] += math.log(_SIGNAL_ODDS)
    right = accuracy(job, model.head, validation)
    return model, {"validation_accuracy": right, "stages": trainer.finished}
