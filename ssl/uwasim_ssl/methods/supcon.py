"""Supervised contrastive learning (SupCon; Khosla et al., 2020)."""

from functools import partial

import torch
from torch import Tensor

from uwasim_ssl.methods.context import TrainingContext
from uwasim_ssl.methods.method import Method
from uwasim_ssl.methods.stage import Stage

_LINEAR_BATCH = 128
_LINEAR_STEPS = 3000
_LINEAR_RATE = 0.05


class SupCon(Method):
    """Trains the encoder on the SupCon loss, and then the linear layer on the frozen encoder."""

    unit_length = True
    min_batch_size = 3  # In a batch of two, a frame's partner has no rival.
    ignores = ()

    def fit(self, context: TrainingContext) -> None:
        model, trainer = context.model, context.trainer
        loss = partial(supcon_loss, temperature=context.settings.temperature)
        trainer.fit(context.stage("encoder", model, loss))
        validation = trainer.outputs(model, context.validation)
        train = trainer.outputs(model, context.train)
        trainer.fit(
            Stage(
                name="linear layer",
                module=model.head,
                loss=context.loss,
                train=train,
                validation=validation,
                epochs=min(-(-_LINEAR_STEPS * _LINEAR_BATCH // len(train)), 300),
                batch_size=_LINEAR_BATCH,
                learning_rate=_LINEAR_RATE,
            )
        )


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
