"""The random numbers from which a recipe's sections draw the labels of a run of examples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uwasim.core import Floats, Integers
from uwasim.waveforms import WaveformFamily


@dataclass(frozen=True, kw_only=True, slots=True)
class Draws:
    """Each method returns one value for each example, from the stream of the name that it is given.

    A name gives the same numbers whatever was drawn before, so a new key moves no other label.

    Attributes
    ----------
    index
        The examples' places in their store.
    uniform
        Returns the named stream's numbers, from 0 to 1.
    families
        The waveform family of each class.
    waveform_files
        The files of those classes that are read from files, by class and split.
    """

    index: Integers
    uniform: Callable[[str], Floats]
    families: Mapping[str, WaveformFamily]
    waveform_files: Mapping[str, Mapping[str, Sequence[str]]]

    def between(self, name: str, ends: tuple[float, float]) -> Floats:
        return ends[0] + (ends[1] - ends[0]) * self.uniform(name)

    def log_between(self, name: str, ends: tuple[float, float]) -> Floats:
        return np.asarray(ends[0] * (ends[1] / ends[0]) ** self.uniform(name))

    def chosen(self, name: str, values: Sequence[Any]) -> NDArray[Any]:
        return np.asarray(np.array(values)[(self.uniform(name) * len(values)).astype(np.int64)])

    def seeds(self, name: str) -> Integers:
        return as_seeds(self.uniform(name))


def as_seeds(uniform: Floats) -> Integers:
    """Return all the random bits of some numbers from 0 to 1."""
    return (uniform * 2**53).astype(np.int64)
