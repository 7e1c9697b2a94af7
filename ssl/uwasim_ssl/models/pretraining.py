"""Learning without labels, from two views of each frame: BYOL and MoCo."""

import copy
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

MOMENTUM = 0.99
MAX_QUEUE = 4096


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
        projections = _unit(copy.deepcopy(self.online).train()(inputs)).nan_to_num()
        covariance = projections.T.double().cov(correction=0)
        spread = float(covariance.trace())
        return spread, spread**2 / (float(covariance.square().sum()) + 1e-30)


def _unit(vectors: Tensor) -> Tensor:
    return nn.functional.normalize(vectors.float())


class Byol(Twins):
    """Each view predicts the target's projection of the other (Grill et al., 2020)."""

    def __init__(
        self, encoder: nn.Module, *, features: int, heads: Heads, pair: Callable[[Tensor], Tensor]
    ) -> None:
        super().__init__(encoder, features=features, heads=heads, pair=pair)
        self.predictor = heads.build(heads.outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        views = self._pair(inputs)
        return symmetric_loss(self.predictor(self.online(views)), self.target(views))


def symmetric_loss(predictions: Tensor, projections: Tensor) -> Tensor:
    """Return each frame's two squared distances, summed. First views come before second ones."""
    crossed = _unit(projections).roll(len(projections) // 2, dims=0)
    return (_unit(predictions) - crossed).square().sum(dim=1).view(2, -1).sum(dim=0)


class Moco(Twins):
    """One view picks the target's projection of the other out of the latest (He et al., 2020)."""

    queue: Tensor

    def __init__(
        self,
        encoder: nn.Module,
        *,
        features: int,
        heads: Heads,
        pair: Callable[[Tensor], Tensor],
        queue: int = MAX_QUEUE,
        temperature: float = 0.07,
        gather: Callable[[Tensor], tuple[Tensor, int]] = lambda keys: (keys, 0),
    ) -> None:
        super().__init__(encoder, features=features, heads=heads, pair=pair)
        self._temperature, self._gather = temperature, gather
        # It starts empty. Against random rivals, putting all frames at one point would win.
        self.register_buffer("queue", torch.zeros(queue, heads.outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        first, second = self._pair(inputs).chunk(2)
        queries, keys = _unit(self.online(first)), _unit(self.target(second))
        # Several processes share their keys, so each has the rivals that one alone would.
        keys, own = self._gather(keys) if self.training else (keys, 0)
        with torch.autocast(inputs.device.type, enabled=False):
            rivals = torch.cat([keys, self.queue])
            logits = (queries @ rivals.T / self._temperature).where(rivals.any(dim=1), -torch.inf)
        if self.training:
            self.queue = rivals[: len(self.queue)]
        return -logits.log_softmax(dim=1).diagonal(own)
