"""Losses."""

import torch
from torch import Tensor


def supcon_loss(embeddings: Tensor, labels: Tensor, *, temperature: float) -> Tensor:
    """Return the supervised contrastive loss of Khosla et al. (2020) on embeddings of unit length.

    An example's positives are the others of its class in the batch. One that has none serves only
    as a negative.
    """
    itself = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    similarity = (embeddings @ embeddings.T / temperature).masked_fill(itself, -1e9)
    positive = (labels[:, None] == labels) & ~itself
    positives = positive.sum(dim=1)
    surprise = -(similarity.log_softmax(dim=1) * positive).sum(dim=1) / positives.clamp(min=1)
    return surprise.sum() / (positives > 0).sum().clamp(min=1)
