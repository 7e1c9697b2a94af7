"""Modulation classification."""

import numpy as np
from numpy.typing import NDArray

from modsets.recipes import NOISE_CLASS
from uwasim_ssl.tasks.labels import distinct
from uwasim_ssl.tasks.task import Task
from uwasim_ssl.training.store_reader import StoreReader


class ModulationTask(Task):
    """Name the modulation of a frame. Frames of noise alone are left out."""

    class_noun = "modulations"

    def labels(self, store: StoreReader) -> NDArray[np.str_]:
        return store.column("modulation")

    def classes(self, store: StoreReader) -> list[str]:
        return [name for name in listed_modulations(store) if name.casefold() != NOISE_CLASS]


def listed_modulations(store: StoreReader) -> list[str]:
    """Return the modulations of the stores' recipes in their order, with noise if it is one."""
    return distinct(name for one in store.identities for name in one["recipe"]["modulations"])
