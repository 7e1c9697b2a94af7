"""Emitter identification: pretraining without labels, then fine-tuning on a few."""

import logging
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from uwasim.core import Integers, Progress, no_progress, require_between, require_positive
from uwasim.io import guarding_inputs
from uwasim_ssl.features.emitters import fingerprint
from uwasim_ssl.features.views import view_of
from uwasim_ssl.models.catalogue import BYOL, CLASSICAL, EMITTER_METHODS, IDENTIFIERS, MOCO
from uwasim_ssl.tasks.identifying import fit_identifier, tuning_rate
from uwasim_ssl.tasks.labels import class_numbers, labelled_rows, task_classes
from uwasim_ssl.training import runs
from uwasim_ssl.training.examples import PathName
from uwasim_ssl.training.job import Job
from uwasim_ssl.training.settings import EmitterSettings, choose_settings
from uwasim_ssl.training.splits import settle_splits
from uwasim_ssl.training.store_reader import Places, StoreReader

_PROBED_FRAMES = 48
_OF_STEPS = ("steps", "epochs", "minutes", "batch_size", "learning_rate")
_MAX_MISFIT = 0.02  # Of the power: what a fit to PSK leaves beyond the noise.
_MAX_RIPPLE = 0.02  # Echoes with more of the power than this are the channel's.

logger = logging.getLogger(__name__)


@guarding_inputs()
def train_emitter(
    store: Places,
    out: PathName,
    *,
    labels_per_class: int | None = None,
    pretrained: runs.Run | PathName | None = None,
    steps: int | None = None,
    device: str | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
    **settings: Any,
) -> runs.Run:
    """Train a model that names the emitter of a frame. The same call resumes a stopped run.

    An encoder learns from every frame of the training split, without labels, and is then fine-tuned
    on some with them. No other label has any effect on the classifier.

    Parameters
    ----------
    labels_per_class
        How many labelled frames of each emitter to draw; by default all.
    pretrained
        A run whose pretrained encoder to start from, in place of pretraining.
    steps
        The most that pretraining and fine-tuning may each take.
    **settings
        As for `train_modulation`. The `encoder` is by default chosen from some of the frames.
        `epochs` and `minutes` hold for each stage, and `learning_rate` for the first.
        `temperature` is that of MoCo.

    Raises
    ------
    CollapseError
        If pretraining puts all frames at one point, or on one line.
    """
    data = StoreReader(store)
    classes = task_classes(runs.EMITTER, data)
    if len(classes) < 2:
        raise ValueError(f"{data.path} has labels for {len(classes)} emitters; two are the least")
    source = None if pretrained is None else runs.load_run(pretrained, device="cpu")
    settle_splits(data, class_numbers(runs.EMITTER, data, classes), source)
    train_rows = np.flatnonzero(data.split == "train")
    validation = labelled_rows(runs.EMITTER, data, classes, "validation")
    if source:
        if source.record["settings"]["method"] not in (BYOL, MOCO):
            raise ValueError(f"{source.path} holds no pretrained encoder for emitters")
        settings = source.inherit(runs.EMITTER, settings)
    if settings.get("encoder") is None:
        settings["encoder"] = choose_encoder(data, train_rows)
    usual = choose_settings(IDENTIFIERS, methods=EMITTER_METHODS, **settings)
    if usual.method == CLASSICAL and not IDENTIFIERS[usual.encoder].classical:
        raise ValueError(f"the classical method needs a front end, which {usual.encoder} has not")
    for name, value in (settings | {"steps": steps}).items():
        if value is not None and usual.method == CLASSICAL and name in _OF_STEPS:
            raise ValueError(f"{name} has no effect on the classical method, which takes no steps")
    if source and settings.get("temperature") is not None:
        raise ValueError("temperature has no effect here, since the pretraining is that of the run")
    if steps is not None:
        require_positive(steps=steps)
    labelled = _draw_labels(data, classes, labels_per_class, usual.seed)
    pretraining = usual.method in (BYOL, MOCO) and not source
    if not pretraining and settings.get("learning_rate") is None:
        usual = replace(usual, learning_rate=tuning_rate(usual, labelled[0].size / len(classes)))
    chosen = EmitterSettings(
        **asdict(usual),
        labels_per_class=labels_per_class,
        steps=steps,
        pretrained=source.record["weights_sha256"] if source else None,
    )
    job = Job(
        task=runs.EMITTER,
        classes=classes,
        store=data,
        settings=chosen,
        out=Path(out),
        source=source,
        device=device,
        overwrite=overwrite,
        on_progress=on_progress,
    )
    return job.run(
        lambda: fit_identifier(
            job,
            unlabelled=train_rows if pretraining else None,
            labelled=labelled,
            validation=validation,
        ),
        examples=train_rows.size if pretraining else labelled[0].size,
    )


def choose_encoder(store: StoreReader, rows: Integers) -> str:
    """Return the encoder that suits a store's waveform and channel, judging by a few frames."""
    probed = np.unique(np.random.default_rng(0).choice(rows, _PROBED_FRAMES))
    frames = store.frames(probed)
    measures = view_of("fingerprint", frames, probed).mean(axis=1)
    if np.median(measures[:, fingerprint.MISFIT]) > _MAX_MISFIT:
        logger.info("The frames cannot be received as PSK, so the encoder is the general one.")
        return "general"
    if np.median(np.sum(measures[:, fingerprint.ECHOES] ** 2, axis=1)) > _MAX_RIPPLE:
        logger.info("The frames have a channel's echoes, so the encoder ignores echoes.")
        return "residual-multipath"
    return "residual"


def _draw_labels(
    store: StoreReader, classes: list[str], count: int | None, seed: int
) -> tuple[Integers, Integers]:
    """Return some labelled training rows. With one seed, a smaller draw is part of a larger."""
    rows, labels = labelled_rows(runs.EMITTER, store, classes, "train")
    available = np.bincount(labels, minlength=len(classes))
    if count is not None:
        require_between(2, np.inf, labels_per_class=count)
    if available.min() < (count or 2):
        raise ValueError(
            f"{store.path} has {available.min()} labelled training frames of emitter "
            f"{classes[available.argmin()]}, and {count or 2} are needed"
        )
    order = np.random.default_rng([seed, 3]).permutation(rows.size)
    drawn = [order[labels[order] == label][:count] for label in range(len(classes))]
    kept = np.sort(np.concatenate(drawn))
    return rows[kept], labels[kept]
