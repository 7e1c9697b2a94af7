"""What each task asks of a store's examples. Names that differ only in letter case are one."""

import numpy as np

from modsets.recipes import NOISE_CLASS
from uwasim.core import Integers
from uwasim_ssl.training.runs import DETECTOR, EMITTER
from uwasim_ssl.training.store_reader import StoreReader

SIGNAL_CLASS = "signal"
DETECTOR_CLASSES = [NOISE_CLASS, SIGNAL_CLASS]


def task_classes(task: str, store: StoreReader) -> list[str]:
    """Return the classes that a store offers a task."""
    if task == EMITTER:
        if not store.has("emitter"):
            raise ValueError(f"{store.path} has no emitters; see the emitters recipe")
        emitters = np.unique(store.emitters()).tolist()
        listed = sorted(emitters, key=lambda name: (len(name) * name.isdecimal(), name.casefold()))
    else:
        listed = [name for one in store.identities for name in one["recipe"]["modulations"]]
    names: dict[str, str] = {}
    for name in filter(None, dict.fromkeys(listed)):
        names.setdefault(name.casefold(), name)
    signals = [name for key, name in names.items() if key != NOISE_CLASS or task == EMITTER]
    if task != DETECTOR:
        return signals
    if not signals or NOISE_CLASS not in names:
        missing = "noise alone" if signals else "signals"
        raise ValueError(
            f"{store.path} has no frames of {missing}, which a detector needs; "
            "see the detection recipe"
        )
    return DETECTOR_CLASSES


def place_of(name: str, classes: list[str]) -> int:
    """Return which of some classes a name is, or -1."""
    folded = [one.casefold() for one in classes]
    return folded.index(name.casefold()) if name.casefold() in folded else -1


def class_numbers(task: str, store: StoreReader, classes: list[str]) -> Integers:
    """Return the class of each example, or -1 if the task has no use for its label."""
    names = store.emitters() if task == EMITTER else store.column("modulation")
    distinct, which = np.unique(names, return_inverse=True)
    numbers = [
        int(name.casefold() != NOISE_CLASS)
        if name and task == DETECTOR
        else place_of(name, classes)
        for name in distinct.tolist()
    ]
    return np.array(numbers, np.int64)[which]


def labelled_rows(
    task: str, store: StoreReader, classes: list[str], split: str
) -> tuple[Integers, Integers]:
    """Return the rows of a split, or of `all`, that a task uses, and their class indices."""
    labels = class_numbers(task, store, classes)
    rows = np.flatnonzero((labels >= 0) & ((store.split == split) | (split == "all")))
    if not rows.size:
        raise ValueError(
            f"{store.path} has no {split} examples for this task; each split needs a share, and "
            "--per-class 3 or more, or three recordings"
        )
    return rows, labels[rows]
