"""Scores a run on a store."""

import logging
from os import PathLike
from typing import Any

import numpy as np

from modsets.store import SPLITS, stem_of
from uwasim.core import Progress, no_progress
from uwasim_ssl.reports import metrics
from uwasim_ssl.tasks.labels import labelled_rows, place_of, task_classes
from uwasim_ssl.training.examples import Examples
from uwasim_ssl.training.runs import DETECTOR, EMITTER, Run, load_run
from uwasim_ssl.training.store_reader import StoreReader, same_fleet, share_examples, splits_cross

_MAX_PCA_POINTS = 3000

logger = logging.getLogger(__name__)


def evaluate(
    run: Run | str | PathLike[str],
    store: str | PathLike[str],
    *,
    split: str = "test",
    keep_seen: bool = False,
    device: str | None = None,
    on_progress: Progress = no_progress,
) -> dict[str, Any]:
    """Return a run's scores as JSON, which `write_report` turns into a page.

    Emitters that the run does not know are scored apart, on whether it tells that they are new.

    Parameters
    ----------
    split
        "test", "validation", "train" or "all".
    keep_seen
        By default, frames that share a source with those that the run trained or validated on are
        left out, and counted under "seen". This scores them too, which overstates the accuracy.
    """
    split = split.strip().lower()
    if split not in (*SPLITS, "all"):
        raise ValueError(f"unknown split {split!r}; choose from {', '.join(SPLITS)}, all")
    model, data = load_run(run, device=device), StoreReader(store)
    model.require_frames(data.path, samples=data.samples, sample_rate_hz=data.sample_rate_hz)
    unknown = [name for name in task_classes(model.task, data) if place_of(name, model.classes) < 0]
    if unknown and model.task != EMITTER:
        raise ValueError(
            f"{data.path} has {', '.join(unknown)}, but {model.path} knows only "
            f"{', '.join(model.classes)}"
        )
    (identity,) = data.identities
    trained, recipe, seed = model.record["store"], identity["recipe"], identity["seed"]
    for seen in [] if keep_seen else model.stores_seen if data.untraced else model.untraced:
        if splits_cross(seen, identity) or (split == "all" and share_examples(seen, identity)):
            advice = "train again" if "imported" in seen else "use another seed"
            raise ValueError(
                f"{data.path} shares examples with the training store; score the test split of "
                f"that, or {advice}"
            )
    fleets = model.record.get("fleets", [trained])
    if model.task == EMITTER and not any(same_fleet(fleet, identity) for fleet in fleets):
        raise ValueError(
            f"{data.path} has another fleet_seed, so its numbers do not "
            f"mean the devices that {model.path} knows"
        )
    rows, labels = labelled_rows(model.task, data, model.classes + unknown, split)
    is_seen = data.sharing(rows, model.seen("train", *["validation"] * (split != "validation")))
    # Asking for the very split that it trained on leaves no doubt.
    keep_seen |= split == "train" and identity in model.stores_seen
    shared = {"examples": int(is_seen.sum()), "of": rows.size, "left_out": not keep_seen}
    _announce(model, data, shared)
    if not keep_seen:
        rows, labels = rows[~is_seen], labels[~is_seen]
    if model.task == DETECTOR and np.ptp(labels) == 0:
        raise ValueError(
            f"{data.path} has no unseen {split} frames of {model.classes[1 - labels[0]]}"
        )
    known = labels < len(model.classes)
    if not known.any():
        raise ValueError(f"{data.path} has none of the emitters that {model.path} knows")
    if absent := np.delete(model.classes, labels[known]).tolist():
        logger.warning("The score holds no frames of %s.", ", ".join(absent))

    examples = Examples(data, rows, model.encoder.view)
    examples.prepare("features", on_progress)
    drawn = np.zeros(rows.size, bool)
    drawn[np.random.default_rng(0).permutation(rows.size)[:_MAX_PCA_POINTS]] = True
    chances, embeddings = np.empty((rows.size, len(model.classes)), np.float32), []
    drawn &= known
    novelty = np.zeros(rows.size, np.float32)
    on_progress("frames", 0, rows.size)
    for block in examples.blocks:
        view = examples.read(block)
        embedded, chances[block] = model.infer(view)
        if unknown:
            novelty[block] = model.embed(view)[1]
        embeddings.append(embedded[drawn[block]])
        on_progress("frames", block.stop, rows.size)

    snr_db = metrics.snr_groups(data.column("snr_db")[rows])
    if model.task == DETECTOR:
        noise, signal = np.log(np.maximum(chances, 1e-38)).T
        scores = metrics.detector_metrics(
            labels == 1, signal - noise, snr_db, data.column("noise_kind")[rows]
        )
    else:
        guesses = chances.argmax(axis=1)
        scores = metrics.classifier_metrics(
            model.classes, labels[known], guesses[known], snr_db[known]
        )
        if not known.all():
            scores["unknown"] = {"emitters": unknown} | metrics.novelty_metrics(~known, novelty)
    return {
        "task": model.task,
        "classes": model.classes,
        "run": {"name": model.path.resolve().name, "recipe": trained["recipe"]["name"]}
        | {key: model.record[key] for key in ("settings", "weights_sha256")},
        "store": {
            "name": data.paths[0].name or stem_of(data.paths[0]),
            "imported": "imported" in identity,
            "recipe": recipe["name"],
            "seed": seed,
            "split": split,
        },
        "seen": shared,
        **scores,
        "pca": metrics.principal_components(
            np.concatenate(embeddings), labels[drawn], snr_db[drawn]
        ),
    }


def _announce(model: Run, data: StoreReader, shared: dict[str, Any]) -> None:
    if model.untraced:
        logger.warning(
            "%s does not record every source that it learnt from, so only whole stores are "
            "compared with those.",
            model.path,
        )
    counted = f"{shared['examples']:,} of {shared['of']:,} frames"
    if shared["left_out"] and shared["examples"] == shared["of"]:
        raise ValueError(
            f"{data.path} shares examples with the training store: {counted} share a source with "
            "it, and none is left to score; --keep-seen scores them anyway"
        )
    if shared["examples"]:
        done = "Left out" if shared["left_out"] else "The score includes"
        logger.warning("%s %s, which share a source with training.", done, counted)
