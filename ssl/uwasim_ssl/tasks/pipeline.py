"""The steps of every training run, which ask the task, the method and the encoder what to do."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from uwasim.core import Integers, Progress
from uwasim_ssl.features.batches import Batches
from uwasim_ssl.methods.context import TrainingContext
from uwasim_ssl.methods.method import Method
from uwasim_ssl.methods.registry import METHODS
from uwasim_ssl.models.registry import ENCODERS
from uwasim_ssl.tasks.plans import TrainingPlan, TrainingRequest, inheriting, settings_for
from uwasim_ssl.tasks.registry import TASKS
from uwasim_ssl.tasks.task import Task
from uwasim_ssl.training.job import Fitted, Job
from uwasim_ssl.training.store_reader import StoreReader

_OPTIONAL = "labels_per_class", "steps", "pretrained"
_CALIBRATION_BYTES = 1 << 23


def make_run(
    request: TrainingRequest,
    store: StoreReader,
    out: Path,
    *,
    device: str | None,
    overwrite: bool,
    on_progress: Progress,
) -> None:
    """Check a request, and then train, resume or keep the run in a folder."""
    task = TASKS[request.task]()
    unused = set(_OPTIONAL) - set(task.options)
    if asked := sorted(name for name in unused if getattr(request, name, None) is not None):
        raise ValueError(f"{asked[0]} has no effect on the task {request.task}")
    if source := request.start_from:
        task.require_start(source, request)
        request = inheriting(request, source)
    plan = task.plan(store, request)
    name = task.choose_encoder(store) if request.encoder is None else request.encoder
    settings = settings_for(request, encoder=name, method=task.method)
    method = METHODS[settings.method]()
    encoder = method.adapt(ENCODERS[settings.encoder])
    unlabelled = None
    if method.self_supervised and not source:
        unlabelled = np.flatnonzero(store.split == "train")
    elif request.learning_rate is None:
        share = task.restart_rate_share if source else 1
        rate = method.learning_rate(encoder, plan.train[0].size / len(plan.classes))
        settings = replace(settings, learning_rate=share * rate)
    recorded = {key: value for key, value in asdict(settings).items() if key not in unused}
    about = plan.record | {"settings": recorded}
    used = (TASKS, request.task), (METHODS, settings.method), (ENCODERS, settings.encoder)
    if own := {part: sha for parts, key in used for part, sha in parts.digests([key]).items()}:
        about["extensions_sha256"] = own
    job = Job(
        task=request.task,
        classes=plan.classes,
        store=store,
        encoder=encoder,
        settings=settings,
        about=about,
        out=out,
        source=source,
        device=device,
        overwrite=overwrite,
        on_progress=on_progress,
    )
    first_rows = plan.train[0] if unlabelled is None else unlabelled
    job.run(partial(_fit, job, task, method, plan, unlabelled), examples=first_rows.size)


def _fit(
    job: Job, task: Task, method: Method, plan: TrainingPlan, unlabelled: Integers | None
) -> Fitted:
    pool, train, validation = _examples(job, plan, unlabelled)
    if task.max_validation_frames:
        validation = validation.sample(task.max_validation_frames)
    model = task.model(job.encoder, classes=len(plan.classes), unit_length=method.unit_length)
    with torch.no_grad():
        if job.source:
            task.take_weights(model, plan.classes, job.source)
            model.keep_pretrained()
        elif job.encoder.calibrated:
            _calibrate(model.encoder, pool or train)
    trainer = job.trainer(model)
    context = TrainingContext(
        model=model,
        encoder=job.encoder,
        settings=job.settings,
        train=train,
        validation=validation,
        loss=task.loss(job.store, plan, trainer.device),
        trainer=trainer,
    )
    if pool:
        method.pretrain(context, pool)
        # A run resumed later has this copy from its checkpoint, and an encoder that has moved on.
        if not trainer.is_catching_up:
            model.keep_pretrained()
        rate = method.learning_rate(job.encoder, len(train) / len(plan.classes))
        context = replace(context, settings=replace(job.settings, learning_rate=rate))
    method.fit(context)
    with torch.no_grad():
        metrics = task.finish(context, is_pretrained=method.self_supervised)
    return model, metrics | {"stages": trainer.finished}


def _examples(
    job: Job, plan: TrainingPlan, unlabelled: Integers | None
) -> tuple[Batches | None, Batches, Batches]:
    """Return the examples for pretraining if there are any, for training, and for validation."""
    rows, labels = plan.train[0], job.taught(plan.train[1], "train")
    if unlabelled is None:
        pool, train = None, job.batches("train", rows, labels)
    else:
        pool = job.batches("train", unlabelled, np.zeros(unlabelled.size, np.int64))
        train = pool.take(np.searchsorted(unlabelled, rows), labels)
    rows, labels = plan.validation
    return pool, train, job.batches("validation", rows, job.taught(labels, "validation"))


def _calibrate(encoder: nn.Module, data: Batches) -> None:
    """Show an encoder its first batch, from which it takes the scales of its inputs."""
    count = max(_CALIBRATION_BYTES // data.example_bytes, 2)
    encoder(torch.from_numpy(data.sample(count).inputs))
