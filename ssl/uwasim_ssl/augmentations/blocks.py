"""Augmentations of measurements made block by block, of shape (frame, block, column)."""

import torch
from torch import Tensor

from uwasim_ssl.augmentations.augmentation import Augmentation
from uwasim_ssl.features.emitters.fingerprint import LEAKAGE

_MAX_SCATTER = 2.0
_PRETRAINING_ERROR, _TUNING_ERROR = 0.004, 0.007


def disjoint_halves(blocks: Tensor) -> Tensor:
    """Split each frame's blocks in two. The halves share an emitter, but no noise or payload."""
    order = torch.rand(blocks.shape[:2], device=blocks.device).argsort(dim=1)
    return torch.cat(blocks.take_along_dim(order[..., None], dim=1).chunk(2, dim=1))


def rescattered(blocks: Tensor) -> Tensor:
    """Move each frame's mean as more noise would, judging by how its blocks scatter."""
    return blocks + _more_noise(blocks, _MAX_SCATTER)


def noisier_fingerprints(blocks: Tensor) -> Tensor:
    """Move each frame's impairments as any SNR down to about 5 dB would."""
    return blocks + _more_noise(blocks, _scatter_for(blocks, _TUNING_ERROR))


def noisier_halves(blocks: Tensor) -> Tensor:
    twice = blocks.repeat(2, 1, 1)
    return disjoint_halves(blocks) + _more_noise(twice, _scatter_for(twice, _PRETRAINING_ERROR))


def _scatter_for(blocks: Tensor, error: float) -> Tensor:
    """Return how many times its own noise would give each frame's leakage this standard error."""
    own = blocks[..., LEAKAGE].var(dim=1).mean(dim=1) / blocks.shape[1]
    return (error * own.rsqrt()).clamp(1, 16)[:, None, None]


def _more_noise(blocks: Tensor, most: Tensor | float) -> Tensor:
    frames, count, _ = blocks.shape
    scatter = most * torch.rand(frames, 1, 1, device=blocks.device)
    weights = scatter * torch.randn(frames, count, 1, device=blocks.device)
    return ((blocks - blocks.mean(dim=1, keepdim=True)) * weights).mean(dim=1, keepdim=True)


FINGERPRINT_AUGMENTATION = Augmentation(pair=noisier_halves, single=noisier_fingerprints)
STATISTICS_AUGMENTATION = Augmentation(pair=disjoint_halves, single=rescattered)
