"""The two forms of augmentation that training methods ask an encoder for."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor


@dataclass(frozen=True, kw_only=True, slots=True)
class Augmentation:
    """Random changes to an encoder's inputs. They must draw from torch's own generator.

    Parameters
    ----------
    pair
        For self-supervised pretraining. It takes a batch of N inputs and returns 2N: one random
        version of every input, and then another of every input.
    single
        For learning from labels. It takes a batch and returns one random version of each input.
    """

    pair: Callable[[Tensor], Tensor]
    single: Callable[[Tensor], Tensor]
