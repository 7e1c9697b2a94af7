"""Supervised learning of the encoder and the linear layer together."""

from torch import nn

from uwasim_ssl.methods.context import TrainingContext
from uwasim_ssl.methods.method import Method


class CrossEntropy(Method):
    """Trains the whole model on the task's loss."""

    def fit(self, context: TrainingContext) -> None:
        whole = nn.Sequential(context.model, context.model.head)
        context.trainer.fit(context.stage("encoder", whole, context.loss))
