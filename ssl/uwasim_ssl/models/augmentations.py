"""Random views of a batch: pairs for pretraining, and single ones for learning from labels."""

import math

import torch
from torch import Tensor

_CROP_SHARE = 0.5
_MAX_SCATTER = 2.0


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
    frames, count, _ = blocks.shape
    mean = blocks.mean(dim=1, keepdim=True)
    scatter = _MAX_SCATTER * torch.rand(frames, 1, 1, device=blocks.device)
    weights = scatter * torch.randn(frames, count, 1, device=blocks.device)
    return mean + ((blocks - mean) * weights).mean(dim=1, keepdim=True)
