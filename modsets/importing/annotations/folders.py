"""Classes and splits from the names of folders."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from modsets.importing.annotations.annotation import split_name
from modsets.recipes.values import NOISE_CLASS
from modsets.store.provenance.group_splits import SPLITS
from uwasim.waveforms import known_name


def classes_and_splits(names: Sequence[str]) -> list[tuple[str, str]]:
    """Return what the folders above each file say, or nothing.

    >>> classes_and_splits(["train/a/1.wav", "test/b/day/2.wav"])
    [('a', 'train'), ('b', 'test')]
    """
    paths = [list(PurePosixPath(name).parts[:-1]) for name in names]
    splits = [""] * len(paths)
    for level, found in enumerate(_levels(paths)):
        # One folder named test among classes is a class.
        if len(meant := set(map(split_name, found)) & set(SPLITS)) > 1 or len(meant) == len(found):
            for row, path in enumerate(paths):
                if path[level:] and split_name(path[level]) in meant:
                    splits[row] = split_name(path.pop(level))
            break
    levels = list(enumerate(_levels(paths)))
    known = [
        level
        for level, found in levels
        if len(found) > 1 and all(known_name(name) or name.lower() == NOISE_CLASS for name in found)
    ]
    # A folder that holds all the others is only a wrapper, unless it is named for a waveform.
    varied = [level for level, found in levels if len(found) > 1 or known_name(min(found))]
    level = (known or varied or [0])[0]
    return [
        ("".join(path[level : level + 1]), split) for path, split in zip(paths, splits, strict=True)
    ]


def _levels(paths: list[list[str]]) -> list[set[str]]:
    depth = max(map(len, paths))
    return [{path[level] for path in paths if path[level:]} for level in range(depth)]
