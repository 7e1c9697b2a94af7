"""Deals recordings to the splits, each by its own name or content, so that no other can move it."""

import bisect
import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import accumulate

SPLITS = ("train", "validation", "test")
FEW = 6  # Chance would often leave a split without a class of so few groups.
_FILLED_IN_TURN = ("train", "test", "validation")


def deal(
    groups: Mapping[str, Mapping[Hashable, int]],
    *,
    shares: Sequence[float],
    seed: int = 0,
    few: float = FEW,
    least: int = 1,
) -> dict[str, str]:
    """Return the split of each group, given how much of each class it holds.

    A class of `few` groups or fewer then lends some to the splits that have under `least` of it.

    >>> sorted(deal({name: {"bpsk": 1} for name in "abc"}, shares=(7, 1, 2)).values())
    ['test', 'train', 'validation']
    """
    ends = [end / sum(shares) for end in accumulate(shares)]
    lots = {
        group: int.from_bytes(hashlib.sha256(f"{seed} {group}".encode()).digest()[:6]) / 2**48
        for group in groups
    }
    splits = {group: SPLITS[bisect.bisect(ends, lot)] for group, lot in lots.items()}
    members: dict[Hashable, list[str]] = defaultdict(list)
    held: Counter[tuple[Hashable, str]] = Counter()
    for group in sorted(groups, key=lots.__getitem__):
        for name, amount in groups[group].items():
            members[name].append(group)
            held[name, splits[group]] += amount

    def spare(group: str) -> int:
        return min(held[name, splits[group]] - amount for name, amount in groups[group].items())

    for name in sorted((name for name in members if len(members[name]) <= few), key=str):
        for split in (split for split in _FILLED_IN_TURN if shares[SPLITS.index(split)]):
            while (has := held[name, split]) < least:
                others = [group for group in members[name] if splits[group] != split]
                later = _FILLED_IN_TURN[_FILLED_IN_TURN.index(split) + 1 :]
                lenders = [group for group in others if spare(group) >= least]
                if not has:
                    lenders = lenders or [group for group in others if spare(group) > 0]
                    lenders = lenders or [group for group in others if splits[group] in later]
                if not lenders:
                    break
                lent = max(lenders, key=lambda group: held[name, splits[group]])
                for its, amount in groups[lent].items():
                    held[its, splits[lent]] -= amount
                    held[its, split] += amount
                splits[lent] = split
    return splits
