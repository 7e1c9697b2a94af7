"""Makes sure that some frames validate, and that none of them also trains."""

import logging
from collections.abc import Hashable

import numpy as np

from modsets.store import Contents, deal, joined_contents
from uwasim.core import Integers
from uwasim_ssl.training.runs import Run
from uwasim_ssl.training.store_reader import StoreReader

_HELD_OUT_SHARES = (7, 1, 0)

logger = logging.getLogger(__name__)


def settle_splits(store: StoreReader, labels: Integers, source: Run | None) -> None:
    """Change `store.split`, given each frame's class or -1, and the run that is begun from."""
    split, is_labelled = store.split, labels >= 0
    seen = source.seen("train") if source else Contents()
    validation = np.flatnonzero((split == "validation") & is_labelled)
    # The splits of one simulated store are apart as they are made.
    if validation.size and (store.has("group") or store.paths[1:]):
        seen = joined_contents([seen, store.contents(np.flatnonzero(split == "train"))])
    if (shared := validation[store.sharing(validation, seen)]).size:
        split[shared] = ""
        logger.warning(
            "Left out %s of %s validation frames, which share a source with training.",
            f"{shared.size:,}",
            f"{validation.size:,}",
        )
    if shared.size == validation.size and (shared.size or store.has("group")):
        _hold_out(store, labels)


def _hold_out(store: StoreReader, labels: Integers) -> None:
    split = store.split
    rows = np.flatnonzero((split == "train") & (labels >= 0))
    # A simulated frame is a group of its own.
    groups = [
        name or str(row)
        for name, row in zip(store.column("group")[rows].tolist(), rows, strict=True)
    ]
    classes: dict[str, dict[Hashable, int]] = {group: {} for group in groups}
    for group, label in zip(groups, labels[rows].tolist(), strict=True):
        classes[group][label] = 1
    dealt = deal(classes, shares=_HELD_OUT_SHARES, few=np.inf)
    held = rows[np.array([dealt[group] == "validation" for group in groups], bool)]
    if held.size:
        split[held] = "validation"
        rest = np.flatnonzero(split == "train")
        split[rest[store.sharing(rest, store.contents(held))]] = ""
        logger.warning(
            "No frames are left to validate on, so %s of those for training do.", f"{held.size:,}"
        )
