"""Augmentations of raw I and Q, of shape (frame, 2, sample)."""

import math

import torch
from torch import Tensor

from uwasim_ssl.augmentations.augmentation import Augmentation

_CROP_SHARE = 0.5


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
    """Return the first version of every frame, then the second."""
    return torch.cat([rotated_cropped_jittered(iq) for _ in range(2)])


IQ_AUGMENTATION = Augmentation(pair=two_augmented, single=rotated_cropped_jittered)
