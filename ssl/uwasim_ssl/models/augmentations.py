"""Random views of a batch: pairs for pretraining, and single ones for learning from labels."""

import math

import torch
from torch import Tensor

from uwasim_ssl.features.emitters.fingerprint import LEAKAGE
from uwasim_ssl.features.views import RAW

_CROP_SHARE = 0.5
_MAX_SCATTER = 2.0
_PRETRAINING_ERROR, _TUNING_ERROR = 0.004, 0.007


def standardised(iq: Tensor) -> Tensor:
    """Return each frame with zero mean and unit deviation over its I and Q together."""
    deviation, mean = torch.std_mean(iq, dim=(1, 2), keepdim=True)
    return (iq - mean) / (deviation + 1e-12)


def rotated_cropped_jittered(iq: Tensor) -> Tensor:
    """The three augmentations of Zhao et al. (2022), on (frame, I or Q, sample).

    The phase is uniform, the crop is one unbroken half, and the noise's variance is uniform from 0
    to that of the signal.
    """
    frames, _, size = iq.shape
    length = int(_CROP_SHARE * size)
    starts = torch.randint(size - length + 1, (frames,), device=iq.device)
    crops = standardised(iq).unfold(2, length, 1)[torch.arange(frames, device=iq.device), :, starts]
    angle = 2 * math.pi * torch.rand(frames, 1, device=iq.device)
    i, q, cos, sin = *crops.unbind(1), angle.cos(), angle.sin()
    turned = torch.stack([i * cos - q * sin, i * sin + q * cos], dim=1)
    return turned + torch.randn_like(turned) * torch.rand(frames, 1, 1, device=iq.device).sqrt()


def two_augmented(iq: Tensor) -> Tensor:
    """Return the first view of every frame, then the second."""
    return torch.cat([rotated_cropped_jittered(iq) for _ in range(2)])


def disjoint_halves(blocks: Tensor) -> Tensor:
    """Deal each frame's blocks into two views. They share its emitter, but no noise or payload."""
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


# For each view of a frame: its pair for pretraining, and its one augmentation for fine-tuning.
AUGMENTATIONS = {
    RAW: (two_augmented, rotated_cropped_jittered),
    "fingerprint": (noisier_halves, noisier_fingerprints),
    "statistics": (disjoint_halves, rescattered),
}
