"""The stages of training an emitter model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from uwasim.core import Integers
from uwasim_ssl.features.batches import Batches
from uwasim_ssl.features.views import RAW
from uwasim_ssl.models import schedules
from uwasim_ssl.models.augmentations import AUGMENTATIONS
from uwasim_ssl.models.catalogue import BYOL, CLASSICAL, IDENTIFIERS, MOCO, PLAIN, UNTRAINED
from uwasim_ssl.models.identifier import Identifier
from uwasim_ssl.models.pretraining import MAX_QUEUE, Byol, Heads, Moco, Twins
from uwasim_ssl.tasks.classifying import accuracy, balanced_cross_entropy, embedded
from uwasim_ssl.training import distributed
from uwasim_ssl.training.job import Fitted, Job
from uwasim_ssl.training.settings import EmitterSettings, Settings
from uwasim_ssl.training.trainer import Stage, Trainer

MIN_SPREAD = 0.01
MIN_DIMENSIONS = 1.25
_WATCHED_FRAMES = 128
_CALIBRATION_BYTES = 1 << 23

_PAPER_HEADS, _SMALL_HEADS = Heads(4096, 256), Heads(256, 64)
_PAPER_TUNING_RATE = 0.01
_PRETRAINING_STEPS, _TUNING_STEPS, _LINEAR_STEPS = 2000, 600, 400
_LINEAR_RATE, _TUNING_RATE = 0.02, 2e-3
_AMPLE_LABELS = 400  # With fewer of each emitter, fine-tuning moves the encoder that much less.


class CollapseError(ValueError):
    """Pretraining has put all frames at one point, or on one line, where its loss is low."""


class _Applied(nn.Module):
    """Augments in training only."""

    def __init__(self, augment: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self._augment = augment

    def forward(self, inputs: Tensor) -> Tensor:
        return self._augment(inputs) if self.training else inputs


def fit_identifier(
    job: Job,
    *,
    unlabelled: Integers | None,
    labelled: tuple[Integers, Integers],
    validation: tuple[Integers, Integers],
) -> Fitted:
    """Pretrain on the `unlabelled` rows, if there are any, and then learn from the labelled."""
    method, source = job.settings.method, job.source
    model = Identifier(job.encoder, method=method, classes=len(job.classes))
    pool = None
    if unlabelled is None:
        train = job.batches("train", labelled[0], job.taught(labelled[1], "train"))
    else:
        pool = job.batches("train", unlabelled, np.zeros(unlabelled.size, np.int64))
        train = pool.take(
            np.searchsorted(unlabelled, labelled[0]), job.taught(labelled[1], "train")
        )
    held_out = job.batches("validation", validation[0], job.taught(validation[1], "validation"))
    watched = held_out.sample(_WATCHED_FRAMES)

    if source and isinstance(source.model, Identifier):
        model.encoder.load_state_dict(source.model.pretrained.state_dict())
    elif job.encoder.view != RAW:
        _calibrate(model.encoder, pool or train)
    parts = nn.ModuleDict({"model": model})
    if pool:
        parts["twins"] = twins = _twins(job, model.encoder, len(pool))
    trainer = job.trainer(parts)
    if pool:
        _pretrain(job, trainer, twins, pool, watched)
    is_pretrained = bool(pool or source)
    # A run resumed later has this copy from its checkpoint, and an encoder that has since moved.
    if is_pretrained and not trainer.is_under_way and trainer.finished.keys() <= {"pretraining"}:
        model.pretrained.load_state_dict(model.encoder.state_dict())
    if method != CLASSICAL:
        _tune(job, trainer, model, train, watched, is_pretrained=is_pretrained, is_first=not pool)
    if not is_pretrained:
        model.pretrained.load_state_dict(model.encoder.state_dict())

    known = job.outputs(model.pretrained, train)
    model.fit_clusters(
        known,
        train.labels[: len(known)],
        job.outputs(model.pretrained, held_out),
        classify=method == CLASSICAL,
    )
    right = accuracy(job, model.head, embedded(job, model, held_out))
    return model, {"validation_accuracy": right, "labels": len(train), "stages": trainer.finished}


@torch.no_grad()
def _calibrate(encoder: nn.Module, data: Batches) -> None:
    """Show an encoder its first batch, from which it takes the scales of its inputs."""
    count = max(_CALIBRATION_BYTES // data.example_bytes, 2)
    inputs, _ = next(data.sample(count).in_order(count))
    encoder(torch.from_numpy(inputs))


def tuning_rate(settings: Settings, labels_per_class: float) -> float:
    """Return the usual learning rate for the last stage."""
    if settings.method == UNTRAINED:
        return _LINEAR_RATE
    if IDENTIFIERS[settings.encoder].view == RAW:
        return _PAPER_TUNING_RATE
    is_pretrained = settings.method in (BYOL, MOCO)
    return _TUNING_RATE * (min(labels_per_class / _AMPLE_LABELS, 1) if is_pretrained else 1)


def _length(job: Job, usual_steps: int) -> dict[str, Any]:
    """Return the limits of a stage that were asked for, or else its usual steps."""
    settings = cast(EmitterSettings, job.settings)
    asked = settings.epochs or settings.minutes
    return {
        "epochs": settings.epochs,
        "seconds": settings.minutes and 60 * settings.minutes,
        "steps": settings.steps or (None if asked else usual_steps),
    }


def _twins(job: Job, encoder: nn.Module, frames: int) -> Twins:
    raw, features = job.encoder.view == RAW, job.encoder.features
    heads = _PAPER_HEADS if raw else _SMALL_HEADS
    pair = AUGMENTATIONS[job.encoder.view][0]
    if job.settings.method == MOCO:
        queue = min(MAX_QUEUE, frames // 2)  # So that a frame is seldom its own rival.
        return Moco(
            encoder,
            features=features,
            heads=heads,
            pair=pair,
            queue=queue,
            temperature=job.settings.temperature,
            gather=distributed.pooled,
        )
    return Byol(encoder, features=features, heads=heads, pair=pair)


def _pretrain(job: Job, trainer: Trainer, twins: Twins, pool: Batches, watched: Batches) -> None:
    settings = job.settings
    inputs = torch.from_numpy(next(watched.in_order(_WATCHED_FRAMES))[0]).to(job.backend.device)

    def check(share: float) -> dict[str, float]:
        spread, dimensions = twins.variety(inputs)
        # A young network may pass through a narrow state and open out again.
        fault = None
        if spread < MIN_SPREAD and share >= 0.3:
            fault = f"every frame has the same embedding (their spread is {spread:.2g})"
        elif dimensions < MIN_DIMENSIONS and share >= 1 and len(job.classes) > 2:
            fault = f"the embeddings lie on one line (they span {dimensions:.2f} dimensions)"
        if fault:
            raise CollapseError(f"pretraining collapsed: {fault}; lower the learning rate")
        return {"spread": spread, "dimensions": dimensions}

    trainer.fit(
        Stage(
            name="pretraining",
            module=twins,
            loss=twins.loss,
            train=pool,
            validation=watched,
            **_length(job, _PRETRAINING_STEPS),
            batch_size=settings.batch_size,
            learning_rate=settings.learning_rate,
            weight_decay=job.encoder.weight_decay,
            schedule=schedules.constant if job.encoder.view == RAW else schedules.cosine,
            keep_last=True,
            after_step=twins.follow,
            check=check,
        )
    )


def _tune(
    job: Job,
    trainer: Trainer,
    model: Identifier,
    train: Batches,
    watched: Batches,
    *,
    is_pretrained: bool,
    is_first: bool,
) -> None:
    settings, raw = job.settings, job.encoder.view == RAW
    augment = AUGMENTATIONS[job.encoder.view][1]
    views = [] if settings.method == PLAIN else [_Applied(augment)]
    rate = (
        settings.learning_rate if is_first else tuning_rate(settings, len(train) / len(job.classes))
    )
    stage = Stage(
        name="fine-tuning",
        module=nn.Sequential(*views, model.encoder, model.head),
        loss=balanced_cross_entropy(job, train),
        train=train,
        validation=watched,
        **_length(job, _TUNING_STEPS),
        batch_size=settings.batch_size,
        learning_rate=rate,
        weight_decay=job.encoder.weight_decay,
        schedule=schedules.stepped_by_epoch if raw else schedules.cosine,
        keep_last=True,  # Choosing by the validation split would spend its labels too.
    )
    # A new head's first gradients would spoil a pretrained encoder.
    if is_pretrained and not raw:
        linear = replace(stage, epochs=None, seconds=None, steps=_LINEAR_STEPS)
        model.encoder.requires_grad_(False)
        trainer.fit(replace(linear, name="linear layer", learning_rate=_LINEAR_RATE))
    model.encoder.requires_grad_(settings.method != UNTRAINED)
    trainer.fit(stage)
