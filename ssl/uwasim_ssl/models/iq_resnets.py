"""Residual networks on raw I and Q, with the settings of the two papers."""

from collections.abc import Sequence
from functools import partial

from torch import Tensor

from uwasim_ssl.augmentations.iq import standardised
from uwasim_ssl.models import schedules
from uwasim_ssl.models.encoder import Encoder, PretrainingSettings
from uwasim_ssl.models.resnet import ResNet, resnet50

_SMALL_STAGES = (24, 1), (32, 1), (48, 1), (64, 1), (64, 1)


class StandardisedResNet(ResNet):
    def __init__(self, stages: Sequence[tuple[int, int]]) -> None:
        super().__init__(axes=1, inputs=2, stages=stages)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(standardised(x))


RESNET50 = Encoder(
    build=partial(resnet50, axes=1, inputs=2),
    features=2048,
    method="supcon",
    epochs=100,
    batch_size=32,
    learning_rate=0.05,
    weight_decay=0,
    schedule=schedules.stepped,
    large=True,
)
IQ_RESNET = Encoder(
    build=partial(ResNet, axes=1, inputs=2, stages=_SMALL_STAGES),
    features=64,
    learning_rate=5e-3,
    large=True,
)

_as_in_emitter_paper = partial(
    Encoder,
    method="byol",
    epochs=1000,
    learning_rate=1e-4,
    weight_decay=0,
    pretraining=PretrainingSettings(
        head_widths=(4096, 256),
        schedule=schedules.constant,
        tuning_schedule=schedules.stepped_by_epoch,
        tuning_rate=0.01,
        gentle=False,
    ),
    large=True,
)
RESNET18 = _as_in_emitter_paper(
    build=partial(StandardisedResNet, [(64, 2), (128, 2), (256, 2), (512, 2)]), features=512
)
SMALL_RESNET = _as_in_emitter_paper(build=partial(StandardisedResNet, _SMALL_STAGES), features=64)
