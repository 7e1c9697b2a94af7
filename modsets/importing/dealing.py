"""Deals whole groups of frames to the splits, so that each class is in each where it can be."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np

from modsets.examples.splits import SPLITS


def deal(
    groups: Sequence[Hashable],
    classes: Sequence[Hashable],
    counts: Sequence[int],
    *,
    shares: Sequence[float],
    seed: int,
) -> list[str]:
    """Return a split for each run of frames, given its group, its class and its length.

    >>> sorted(deal("aabc", "xxxx", [1, 1, 1, 1], shares=(7, 1, 2), seed=0))
    ['test', 'train', 'train', 'validation']
    """
    members: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    totals: Counter[Hashable] = Counter()
    for group, name, count in zip(groups, classes, counts, strict=True):
        members[group][name] += count
        totals[name] += count
    # Sorted first, so that the order of files or of a table's rows has no effect.
    names = sorted(members, key=str)
    order = [names[index] for index in np.random.default_rng(seed).permutation(len(names))]
    wanted = {
        split: share / sum(shares) for split, share in zip(SPLITS, shares, strict=True) if share
    }
    # Groups too large for a small split go first, while a large one has room.
    least = min(wanted.values())
    order.sort(
        key=lambda group: -int(max(n / totals[c] for c, n in members[group].items()) / least)
    )

    held: dict[str, Counter[Hashable]] = {split: Counter() for split in wanted}
    chosen = {}
    for group in order:
        own = members[group]
        fullness = {
            split: sum(held[split][c] / totals[c] * n / totals[c] for c, n in own.items()) / share
            for split, share in wanted.items()
        }
        chosen[group] = min(wanted, key=lambda split: (fullness[split], -wanted[split]))
        held[chosen[group]] += own
    return [chosen[group] for group in groups]
