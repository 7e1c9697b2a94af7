"""Training a detector or a modulation classifier, from a store to a run folder."""

import json
import logging
import math
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from modsets.store.folder import is_vacant, locked
from uwasim_ssl import runs
from uwasim_ssl.frontend.views import require_long_enough
from uwasim_ssl.hardware import Hardware, choose_hardware
from uwasim_ssl.labels import DETECTOR_CLASSES, SIGNAL_CLASS, labelled_rows, task_classes
from uwasim_ssl.models.catalogue import CLASSIFIERS, DETECTORS, ENCODERS, SUPCON, Classifier
from uwasim_ssl.models.losses import supcon_loss
from uwasim_ssl.training.batches import MEMORY_BYTES, Batches
from uwasim_ssl.training.examples import Examples, Progress, Store, no_progress
from uwasim_ssl.training.settings import Settings, choose_settings
from uwasim_ssl.training.trainer import Stage, Trainer

PathName = str | PathLike[str]

_SIGNAL_ODDS = 1 / 9  # The sea is mostly noise, and of more kinds than any training set has.
_LINEAR_BATCH = 128
_LINEAR_STEPS = 3000
_LINEAR_RATE = 0.05

logger = logging.getLogger(__name__)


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
    encoder = ENCODERS[settings.encoder]
    hardware = choose_hardware(device, large=encoder.large)
    classes = task_classes(task, store)
    if len(classes) < 2:
        raise ValueError(
            f"a classifier needs two modulations or more, and {store.path} has {len(classes)}"
        )
    require_long_enough(store.samples)
    splits = {
        split: labelled_rows(task, store, classes, split) for split in ("train", "validation")
    }
    job = {
        "task": task,
        "classes": classes,
        "sample_rate_hz": store.sample_rate_hz,
        "samples": store.samples,
        "settings": asdict(settings),
        "store": {"sha256": store.digest}
        | {key: store.dataset.attrs[key] for key in ("seed", "recipe")},
    }
    job = json.loads(json.dumps(job))

    _previous_run(out, job, overwrite)
    with locked(out):
        previous = _previous_run(out, job, overwrite)
        if "weights_sha256" in previous:
            logger.info("%s already holds this run, complete.", out)
        else:
            if not previous:
                (out / runs.CHECKPOINT).unlink(missing_ok=True)
                runs.write_record(out, job)
            logger.info(
                "%s %s with %s on %s examples (%s, %s).",
                "Resuming" if previous else "Training",
                settings.encoder,
                settings.method,
                f"{splits['train'][0].size:,}",
                hardware.device,
                str(hardware.dtype).removeprefix("torch."),
            )
            data = {}
            for index, (split, (rows, labels)) in enumerate(splits.items()):
                examples = Examples(store, rows, encoder.view)
                examples.prepare(f"{split} features", on_progress)
                if settings.shuffle_labels:
                    labels = np.random.default_rng([settings.seed, index + 1]).permutation(labels)
                data[split] = Batches(examples.read, examples.blocks, labels, examples.fetch)
            with (
                torch.random.fork_rng(),
                torch.backends.cudnn.flags(enabled=True, deterministic=True),
            ):
                model, metrics = _fit(
                    settings,
                    classes,
                    data["train"],
                    data["validation"],
                    hardware,
                    out,
                    on_progress,
                )
            results = {
                "metrics": metrics,
                "device": f"{hardware.device} {hardware.dtype}",
                "versions": {name: version(name) for name in ("uwasim", "torch", "numpy")},
                "weights_sha256": runs.write_weights(out, model),
            }
            runs.write_record(out, job | results)
        (out / runs.CHECKPOINT).unlink(missing_ok=True)
    return runs.load_run(out, device=device)


def _previous_run(out: Path, job: dict[str, Any], overwrite: bool) -> dict[str, Any]:
    """Return the record of a run to resume or keep. Refuse a folder that holds anything else."""
    if is_vacant(out, kind="run", first_file=runs.RECORD):
        return {}
    record = runs.read_record(out)
    if not record:
        raise ValueError(f"{out} holds files but is not a uwasim run; choose another path")
    theirs, ours = (
        record | record.get("settings", {}),
        {"task": job["task"]} | job["settings"] | job,
    )
    different = [key for key in ours if theirs.get(key) != ours[key]]
    if different and not overwrite:
        raise ValueError(
            f"{out} already holds a run with another {different[0]}; use --overwrite to replace it"
        )
    return {} if different or (overwrite and "weights_sha256" in record) else record


def _fit(
    settings: Settings,
    classes: list[str],
    train: Batches,
    validation: Batches,
    hardware: Hardware,
    out: Path,
    on_progress: Progress,
) -> tuple[Classifier, dict[str, Any]]:
    encoder = ENCODERS[settings.encoder]
    torch.manual_seed(settings.seed)
    model = Classifier(encoder, method=settings.method, classes=len(classes))
    hardware.place(model)
    trainer = Trainer(
        model,
        hardware=hardware,
        seed=settings.seed,
        checkpoint=out / runs.CHECKPOINT,
        on_progress=on_progress,
    )
    counts = np.bincount(train.labels, minlength=len(classes))
    weights = torch.tensor(1 / np.maximum(counts, 1), dtype=torch.float32, device=hardware.device)
    cross_entropy = partial(nn.functional.cross_entropy, weight=weights)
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
            stepped=encoder.stepped,
        )
    )

    embed = partial(_embedded, model.eval(), hardware, encoder.batch_size, on_progress)
    embedded_validation = embed(validation)
    if contrastive:
        embedded = embed(train)
        trainer.fit(
            Stage(
                name="linear layer",
                module=model.head,
                loss=cross_entropy,
                train=embedded,
                validation=embedded_validation,
                epochs=min(-(-_LINEAR_STEPS * _LINEAR_BATCH // len(embedded)), 300),
                batch_size=_LINEAR_BATCH,
                learning_rate=_LINEAR_RATE,
            )
        )
    with torch.no_grad():
        if classes == DETECTOR_CLASSES:
            model.head.bias[classes.index(SIGNAL_CLASS)] += math.log(_SIGNAL_ODDS)
        guesses = [
            hardware.run(model.head, inputs).argmax(dim=1).cpu()
            for inputs, _ in embedded_validation.in_order(4096)
        ]
    accuracy = np.mean(torch.cat(guesses).numpy() == embedded_validation.labels)
    return model, {"validation_accuracy": float(accuracy), "stages": trainer.finished}


@torch.no_grad()
def _embedded(
    model: Classifier, hardware: Hardware, size: int, on_progress: Progress, data: Batches
) -> Batches:
    """Run the frozen encoder once, over as many examples as memory holds: plenty for one layer."""
    count = min(len(data), MEMORY_BYTES // (8 * model.head.in_features))
    embeddings, done = np.empty((count, model.head.in_features), np.float32), 0
    on_progress("embeddings", 0, count)
    for inputs, _ in data.in_order(size):
        part = hardware.run(model, inputs[: count - done]).cpu().numpy()
        embeddings[done : done + len(part)] = part
        done += len(part)
        on_progress("embeddings", done, count)
        if done == count:
            break
    return Batches(embeddings.__getitem__, [slice(0, count)], data.labels[:count])
