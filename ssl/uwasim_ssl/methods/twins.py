"""Self-supervised pretraining of an online network against a slowly moving copy of it."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from uwasim_ssl.features.batches import Batches
from uwasim_ssl.methods.context import TrainingContext
from uwasim_ssl.methods.fine_tuning import FineTuning, watched_stage

MOMENTUM = 0.99
MIN_SPREAD = 0.01
MIN_DIMENSIONS = 1.25
_PRETRAINING_STEPS = 2000


class CollapseError(ValueError):
    """Self-supervised pretraining has put all frames at one point, or on one line.

    The loss is low in that state, but the encoder is useless. A lower learning rate usually helps.
    """


class Heads(NamedTuple):
    """The widths of the projector and the predictor."""

    hidden: int
    outputs: int

    def build(self, inputs: int) -> nn.Sequential:
        return nn.Sequential(
            nn.Linear(inputs, self.hidden),
            nn.BatchNorm1d(self.hidden),
            nn.ReLU(),
            nn.Linear(self.hidden, self.outputs),
        )


class Twins(nn.Module):
    """An encoder with a projector, and a target network that follows them slowly."""

    def __init__(
        self, encoder: nn.Module, *, features: int, heads: Heads, pair: Callable[[Tensor], Tensor]
    ) -> None:
        super().__init__()
        self.online = nn.Sequential(encoder, heads.build(features))
        self.target = copy.deepcopy(self.online).requires_grad_(False)
        self._pair = pair

    @staticmethod
    def loss(outputs: Tensor, labels: Tensor) -> Tensor:
        """The subclasses give each frame's loss. Labels play no part."""
        return outputs.mean()

    @torch.no_grad()
    def follow(self) -> None:
        for slow, fast in zip(self.target.parameters(), self.online.parameters(), strict=True):
            slow.lerp_(fast, 1 - MOMENTUM)

    @torch.no_grad()
    def variety(self, inputs: Tensor) -> tuple[float, float]:
        """Return the spread of some frames' projections at unit length, and their dimensions.

        Spread is their variance, from 0 to 1. Dimensions are the participation ratio: k for equal
        variance along k axes. A copy normalises by this batch, as running statistics lag at first.
        """
        projections = unit(copy.deepcopy(self.online).train()(inputs)).nan_to_num()
        covariance = projections.T.double().cov(correction=0)
        spread = float(covariance.trace())
        return spread, spread**2 / (float(covariance.square().sum()) + 1e-30)


def unit(vectors: Tensor) -> Tensor:
    return nn.functional.normalize(vectors.float())


class TwinPretraining(FineTuning):
    """Pretrains a pair of twins, watching for collapse, and then fine-tunes."""

    self_supervised = True

    @abstractmethod
    def twins(self, context: TrainingContext, frames: int) -> Twins:
        """Build the twins around the model's encoder, for this many unlabelled frames."""

    def pretrain(self, context: TrainingContext, unlabelled: Batches) -> None:
        twins, trainer = self.twins(context, len(unlabelled)), context.trainer
        trainer.attach(twins)
        stage = watched_stage(context, "pretraining", twins, twins.loss, steps=_PRETRAINING_STEPS)
        inputs = torch.from_numpy(stage.validation.inputs)
        classes = context.model.head.out_features

        def check(share: float) -> dict[str, float]:
            spread, dimensions = twins.variety(inputs.to(trainer.device))
            # A young network may pass through a narrow state and open out again.
            fault = None
            if spread < MIN_SPREAD and share >= 0.3:
                fault = f"every frame has the same embedding (their spread is {spread:.2g})"
            elif dimensions < MIN_DIMENSIONS and share >= 1 and classes > 2:
                fault = f"the embeddings lie on one line (they span {dimensions:.2f} dimensions)"
            if fault:
                raise CollapseError(f"pretraining collapsed: {fault}; lower the learning rate")
            return {"spread": spread, "dimensions": dimensions}

        trainer.fit(
            replace(
                stage,
                train=unlabelled,
                schedule=context.encoder.pretraining.schedule,
                after_step=twins.follow,
                check=check,
            )
        )
