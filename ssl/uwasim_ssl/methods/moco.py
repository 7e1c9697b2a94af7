"""Self-supervised pretraining by momentum contrast (MoCo; He et al., 2020)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from uwasim_ssl.methods.context import TrainingContext
from uwasim_ssl.methods.fine_tuning import augmentation_of
from uwasim_ssl.methods.twins import Heads, TwinPretraining, Twins, unit

MAX_QUEUE = 4096


class Moco(TwinPretraining):
    """Pretrains with MoCo, and then fine-tunes."""

    ignores = ()

    def twins(self, context: TrainingContext, frames: int) -> Twins:
        return MocoTwins(
            context.model.encoder,
            features=context.encoder.features,
            heads=Heads(*context.encoder.pretraining.head_widths),
            pair=augmentation_of(context.encoder).pair,
            queue=min(MAX_QUEUE, frames // 2),  # So that a frame is seldom its own rival.
            temperature=context.settings.temperature,
            gather=context.trainer.pooled,
        )


class MocoTwins(Twins):
    """One version of a frame picks the target's projection of the other out of a queue."""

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
        queries, keys = unit(self.online(first)), unit(self.target(second))
        # Several processes share their keys, so each has the rivals that one alone would.
        keys, own = self._gather(keys) if self.training else (keys, 0)
        with torch.autocast(inputs.device.type, enabled=False):
            rivals = torch.cat([keys, self.queue])
            logits = (queries @ rivals.T / self._temperature).where(rivals.any(dim=1), -torch.inf)
        if self.training:
            self.queue = rivals[: len(self.queue)]
        return -logits.log_softmax(dim=1).diagonal(own)
