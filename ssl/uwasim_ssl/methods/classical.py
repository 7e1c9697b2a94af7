"""Linear discriminant analysis on a front end's measurements."""

import numpy as np
import torch

from uwasim_ssl.methods.context import TrainingContext
from uwasim_ssl.methods.method import Method
from uwasim_ssl.models.encoder import Encoder
from uwasim_ssl.models.gaussians import fit_gaussians


class Classical(Method):
    """Fits a Gaussian to each class, and makes the linear layer their discriminant."""

    ignores = ("temperature", "steps", "epochs", "minutes", "batch_size", "learning_rate")

    def adapt(self, encoder: Encoder) -> Encoder:
        if encoder.classical is None:
            raise ValueError("the classical method needs a front end, which the encoder lacks")
        return encoder.classical

    def learning_rate(self, encoder: Encoder, labels_per_class: float) -> float:
        # It has no effect, but a run that is there is recognised by all that it records.
        return encoder.pretraining.tuning_rate

    @torch.no_grad()
    def fit(self, context: TrainingContext) -> None:
        measured = context.trainer.outputs(context.model, context.train)
        centres, whitening = fit_gaussians(measured.inputs, measured.labels)
        # Measured from the middle, the terms stay small enough for float32.
        middle = centres.mean(axis=0)
        weights = (centres - middle) @ whitening @ whitening.T
        head = context.model.head
        head.weight.copy_(torch.from_numpy(weights))
        head.bias.copy_(torch.from_numpy(-np.sum(weights * (centres + middle), axis=1) / 2))
