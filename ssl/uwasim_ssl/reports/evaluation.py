"""Scores a run on a store."""

import logging
from os import PathLike
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from modsets.store import SPLITS, stem_of
from uwasim.core import Floats, Integers, Progress, Singles, no_progress
from uwasim_ssl.tasks.labels import labelled_rows, place_of
from uwasim_ssl.tasks.run_loader import load_run, task_of
from uwasim_ssl.tasks.scores.metrics import snr_groups, snr_label
from uwasim_ssl.tasks.scores.values import Outcomes
from uwasim_ssl.training.choices import one_of
from uwasim_ssl.training.examples import Examples
from uwasim_ssl.training.identities import share_examples, splits_cross
from uwasim_ssl.training.runs import Run
from uwasim_ssl.training.store_reader import StoreReader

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
    """Score a run on a store.

    Emitters that the run does not know are scored apart, on whether it tells that they are new.

    Parameters
    ----------
    run
        A trained run, or its folder.
    store
        The store's path or URL.
    split
        One of "test", "validation", "train" and "all".
    keep_seen
        By default, frames that share a source with those that the run trained or validated on are
        left out, and counted under "seen". This scores them too, which overstates the accuracy.
    device
        "cpu", "cuda" or a card such as "cuda:1". The default is CUDA if it is there.
    on_progress
        Is called with the name of a step, how much of it is done, and its total.

    Returns
    -------
    dict
        The report, which JSON can hold and `write_report` turns into a page. It has "task",
        "classes", "run", "store", "seen" and "pca", and the task's scores. A classifier's are
        "accuracy", "by_class", "confusion" and "by_snr"; a detector has "detection" and
        "false_alarm". Each rate comes with Wilson's 95% interval.

    Raises
    ------
    ValueError
        If the store has frames or classes that the run cannot label, or no frame is left to score.
    """
    split = one_of("split", split, [*SPLITS, "all"])
    model, data = load_run(run, device=device), StoreReader(store)
    task = task_of(model)
    task.require_frames(model, data.path, data.samples, data.sample_rate_hz)
    unknown = [name for name in task.classes(data) if place_of(name, model.classes) < 0]
    if unknown and not model.model.measures_novelty:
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
    task.require_same_classes(model, data)
    rows, labels = labelled_rows(data, task.class_numbers(data, model.classes + unknown), split)
    is_seen = data.sharing(rows, model.seen("train", *["validation"] * (split != "validation")))
    # Asking for the very split that it trained on leaves no doubt.
    keep_seen |= split == "train" and identity in model.stores_seen
    shared = {"examples": int(is_seen.sum()), "of": rows.size, "left_out": not keep_seen}
    _announce(model, data, shared)
    if not keep_seen:
        rows, labels = rows[~is_seen], labels[~is_seen]
    if task.signal_class and np.ptp(labels) == 0:
        raise ValueError(
            f"{data.path} has no unseen {split} frames of {model.classes[1 - labels[0]]}"
        )
    known = labels < len(model.classes)
    if not known.any():
        raise ValueError(f"{data.path} has none of the {task.class_noun} that {model.path} knows")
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

    snr_db = snr_groups(data.column("snr_db")[rows])
    outcomes = Outcomes(
        store=data,
        rows=rows,
        classes=model.classes,
        new_classes=unknown,
        labels=labels,
        probabilities=chances,
        novelty=novelty,
        snr_db=snr_db,
    )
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
        **task.score(outcomes),
        "pca": _principal_components(np.concatenate(embeddings), labels[drawn], snr_db[drawn]),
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
            "it, and none is left to score; `keep_seen=True` scores them anyway"
        )
    if shared["examples"]:
        done = "Left out" if shared["left_out"] else "The score includes"
        logger.warning("%s %s, which share a source with training.", done, counted)


def _principal_components(embeddings: Singles, labels: Integers, snr_db: Floats) -> dict[str, Any]:
    """Project embeddings onto their three main axes."""
    points, explained = np.zeros((len(embeddings), 3)), np.zeros(3)
    if np.ptp(embeddings, axis=0).any():
        analysis = PCA(min(3, len(embeddings)), random_state=0).fit(embeddings)
        points[:, : analysis.n_components_] = analysis.transform(embeddings)
        explained[: analysis.n_components_] = analysis.explained_variance_ratio_
    return {
        "explained_variance": explained.round(4).tolist(),
        "points": points.round(4).tolist(),
        "labels": labels.tolist(),
        "snr_db": [snr_label(snr) for snr in snr_db],
    }
