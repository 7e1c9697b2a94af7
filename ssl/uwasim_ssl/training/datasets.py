"""Torch datasets for your own models: over a store, or endless from a recipe."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, IterableDataset, get_worker_info

from modsets.recipes import RecipeSource, load_recipe
from modsets.store import SPLITS, Place
from modsets.synthesis import Synthesizer
from uwasim.core import Samples, require_between
from uwasim_ssl.training import distributed
from uwasim_ssl.training.choices import one_of
from uwasim_ssl.training.store_reader import StoreReader

Example = tuple[Tensor, Any]
Transform = Callable[[Tensor], Tensor]

_BLOCK_SAMPLES = 1 << 20
_MAX_BLOCK_ROWS = 512
_EPOCH_EXAMPLES = 1 << 40


def _tensor(frame: Samples, transform: Transform | None) -> Tensor:
    iq = torch.from_numpy(frame)
    return transform(iq) if transform else iq


def _targets(values: np.ndarray, classes: list[str] | None) -> np.ndarray:
    """Return numbers as they are, and text as its place among the classes, or -1."""
    if classes is None:
        return values if values.dtype.kind == "i" else values.astype(np.float32)
    places = {name: place for place, name in enumerate(classes)}
    return np.array([places.get(name, -1) for name in values.tolist()], np.int64)


class StoreDataset(Dataset[Example]):
    """A split of a store as a torch dataset, of pairs of a frame and a target.

    A frame is a complex64 tensor of shape (sample,), or (hydrophone, sample) for an array.

    Parameters
    ----------
    store
        The store's path or URL.
    split
        One of "train", "validation", "test" and "all".
    target
        The column to use as the target. Text becomes its place in `classes`, or -1 if it is not
        there.
    classes
        The values of a text column, in the order of their numbers. The default is the recipe's
        modulations in their order, or else the column's values, sorted.
    clean
        Whether to give the frames as they were before noise was added, if the store kept them.
    transform
        A function that is applied to each frame, such as `torch.view_as_real`.

    Attributes
    ----------
    classes
        The name of each target number, or None if the target is a column of numbers.
    rows
        The number of each example in the store.
    targets
        The target of each example.
    """

    def __init__(
        self,
        store: Place,
        split: str = "train",
        *,
        target: str = "modulation",
        classes: Sequence[str] | None = None,
        clean: bool = False,
        transform: Transform | None = None,
    ) -> None:
        reader, split = StoreReader(store, clean=clean), one_of("split", split, [*SPLITS, "all"])
        if not reader.has(target):
            raise ValueError(f"{store} has no column {target}")
        values = reader.column(target)
        self.classes = None if classes is None else list(classes)
        if self.classes is None and values.dtype.kind not in "if":
            usual = target == "modulation" and reader.identities[0]["recipe"]["modulations"]
            self.classes = usual or sorted(set(values.tolist()) - {""})
        self.rows = np.flatnonzero((reader.column("split") == split) | (split == "all"))
        self.targets = _targets(values[self.rows], self.classes)
        self._reader, self._transform = reader, transform

    def __len__(self) -> int:
        return self.rows.size

    def __getitem__(self, index: int) -> Example:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: list[int]) -> list[Example]:
        frames = self._reader.frames(self.rows[indices], every_hydrophone=True)
        return [
            (_tensor(frame, self._transform), target)
            for frame, target in zip(frames, self.targets[indices], strict=True)
        ]


class RecipeDataset(IterableDataset[Example]):
    """New examples of a recipe without end, and with no disk, as `StoreDataset` gives them.

    They are the examples that an endless store with this seed would have in `split`, so a real
    store's other splits stay unseen. Loader workers and torchrun's ranks each make different ones.
    Every pass begins the same, until `set_epoch` moves it.

    Parameters
    ----------
    recipe
        A built-in recipe's name, a TOML file, or a recipe. `modsets.load_recipe` changes its keys.
    split
        One of "train", "validation" and "test".
    seed
        Decides every example.
    target
        Either "modulation", or a column of numbers such as "range_m".
    snr_db
        Replaces the recipe's in-band SNRs, in dB: a number, a list, or text such as "0:9:3".
    transform
        A function that is applied to each frame, such as `torch.view_as_real`.

    Attributes
    ----------
    classes
        The name of each target number, or None if the target is a column of numbers.

    Examples
    --------
    >>> frame, target = next(iter(RecipeDataset("harbour", snr_db=10)))
    >>> frame.dtype
    torch.complex64
    """

    def __init__(
        self,
        recipe: RecipeSource = "harbour",
        split: str = "train",
        *,
        seed: int = 0,
        target: str = "modulation",
        snr_db: float | Sequence[float] | str | None = None,
        transform: Transform | None = None,
    ) -> None:
        self._source = Synthesizer(load_recipe(recipe, snr_db=snr_db), seed)
        self._split, self._target = one_of("split", split, list(SPLITS)), target
        if not self._source.recipe.dataset.split_shares[SPLITS.index(self._split)]:
            raise ValueError(f"the recipe gives {self._split} no share")
        first = self._source.batch(0, 1)
        first.frames(0, 1, keep_clean=False)
        column = first.labels().get(target)
        if column is None or (column.dtype.kind not in "if" and target != "modulation"):
            raise ValueError(f"the target must be modulation or a column of numbers, got {target}")
        self.classes = (
            list(self._source.recipe.dataset.modulations) if target == "modulation" else None
        )
        self._transform, self._rank, self._ranks = (
            transform,
            distributed.index(),
            distributed.count(),
        )
        self._epoch = torch.zeros(1, dtype=torch.int64)
        self._epoch.untyped_storage().share_memory_()  # So that lasting workers see it change.

    def set_epoch(self, epoch: int) -> None:
        """Make the next pass give examples that no other epoch gives.

        Parameters
        ----------
        epoch
            The number of the pass, from 0.
        """
        require_between(0, 2**20, epoch=epoch)
        self._epoch[0] = epoch

    def __iter__(self) -> Iterator[Example]:
        source, worker = self._source, get_worker_info()
        own, workers = (worker.id, worker.num_workers) if worker else (0, 1)
        size = int(np.clip(_BLOCK_SAMPLES // np.prod(source.frame_shape), 1, _MAX_BLOCK_ROWS))
        origin = source.recipe.dataset.unlabelled + int(self._epoch) * _EPOCH_EXAMPLES
        for block in count(self._rank * workers + own, self._ranks * workers):
            batch = source.batch(origin + block * size, origin + (block + 1) * size)
            wanted = batch.labels()["split"] == self._split
            for is_wanted, group in groupby(range(size), wanted.__getitem__):
                if is_wanted:
                    rows = list(group)
                    (frames,) = batch.frames(rows[0], rows[-1] + 1, keep_clean=False)
                    targets = _targets(batch.labels()[self._target][rows], self.classes)
                    for frame, target in zip(frames, targets, strict=True):
                        yield _tensor(frame.copy(), self._transform), target
