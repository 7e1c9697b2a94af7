"""What each task asks of a store's examples."""

import numpy as np

from modsets.recipes.values import NOISE_CLASS
from uwasim.arrays import Integers
from uwasim_ssl.runs import DETECTOR, EMITTER
from uwasim_ssl.training.stores import Store

SIGNAL_CLASS = "signal"
DETECTOR_CLASSES = [NOISE_CLASS, SIGNAL_CLASS]


def task_classes(task: str, store: Store) -> list[str]:
    """Return the classes that a store offers a task."""
    if task == EMITTER:
        if not store.has("emitter"):
            raise ValueError(f"{store.path} has no emitters; see the emitters recipe")
        return [str(number) for number in np.unique(store.column("emitter")) if number >= 0]
    listed = (identity["recipe"]["modulations"] for identity in store.identities)
    names = list(dict.fromkeys(name for names in listed for name in names))
    signals = [name for name in names if name != NOISE_CLASS]
    if task != DETECTOR:
        return signals
    if not signals or NOISE_CLASS not in names:
        missing = "noise alone" if signals else "signals"
        raise ValueError(
            f"{store.path} has no frames of {missing}, which a detector needs; "
            "see the detection recipe"
        )
    return DETECTOR_CLASSES


def labelled_rows(
    task: str, store: Store, classes: list[str], split: str
) -> tuple[Integers, Integers]:
    """Return the rows of a split, or of `all`, that a task uses, and their class indices."""
    names = store.column("emitter").astype(str) if task == EMITTER else store.column("modulation")
    if task == DETECTOR:
        labels = np.where(names == "", -1, names != NOISE_CLASS)
    else:
        labels = np.full(store.size, -1)
        for index, name in enumerate(classes):
            labels[names == name] = index
    rows = np.flatnonzero((labels >= 0) & ((store.column("split") == split) | (split == "all")))
    if not rows.size:
        raise ValueError(
            f"{store.path} has no {split} examples for this task; each split needs a share, and "
            "--per-class 3 or more, or three recordings"
        )
    return rows, labels[rows]
