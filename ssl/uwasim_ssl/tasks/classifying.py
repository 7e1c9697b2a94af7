"""The steps that learning from labels has in every task."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from uwasim_ssl.features.batches import Batches
from uwasim_ssl.training.job import Job


def balanced_cross_entropy(job: Job, train: Batches) -> Callable[[Tensor, Tensor], Tensor]:
    """Return a loss in which classes weigh the same whatever their numbers."""
    counts = np.bincount(train.labels, minlength=len(job.classes))
    weights = torch.tensor(1 / np.maximum(counts, 1), dtype=torch.float32)
    return partial(nn.functional.cross_entropy, weight=weights.to(job.backend.device))


def embedded(job: Job, module: nn.Module, data: Batches) -> Batches:
    outputs = job.outputs(module, data)
    return Batches.of(outputs, data.labels[: len(outputs)])


def accuracy(job: Job, module: nn.Module, data: Batches) -> float:
    guesses = job.outputs(module, data).argmax(axis=1)
    return float(np.mean(guesses == data.labels[: guesses.size]))
