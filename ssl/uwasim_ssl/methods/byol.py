"""Self-supervised pretraining by BYOL (Grill et al., 2020)."""

from collections.abc import Callable

from torch import Tensor, nn

from uwasim_ssl.methods.context import TrainingContext
from uwasim_ssl.methods.fine_tuning import augmentation_of
from uwasim_ssl.methods.twins import Heads, TwinPretraining, Twins, unit


class Byol(TwinPretraining):
    """Pretrains with BYOL, and then fine-tunes."""

    def twins(self, context: TrainingContext, frames: int) -> Twins:
        return ByolTwins(
            context.model.encoder,
            features=context.encoder.features,
            heads=Heads(*context.encoder.pretraining.head_widths),
            pair=augmentation_of(context.encoder).pair,
        )


class ByolTwins(Twins):
    """Each version of a frame predicts the target's projection of the other."""

    def __init__(
        self, encoder: nn.Module, *, features: int, heads: Heads, pair: Callable[[Tensor], Tensor]
    ) -> None:
        super().__init__(encoder, features=features, heads=heads, pair=pair)
        self.predictor = heads.build(heads.outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        versions = self._pair(inputs)
        return symmetric_loss(self.predictor(self.online(versions)), self.target(versions))


def symmetric_loss(predictions: Tensor, projections: Tensor) -> Tensor:
    """Return each frame's two squared distances, summed. All first versions come first."""
    crossed = unit(projections).roll(len(projections) // 2, dims=0)
    return (unit(predictions) - crossed).square().sum(dim=1).view(2, -1).sum(dim=0)
