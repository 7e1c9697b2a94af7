"""Learning from a few labels, alone or after self-supervised pretraining."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar, cast

from torch import Tensor, nn

from uwasim_ssl.augmentations.augmentation import Augmentation
from uwasim_ssl.methods.context import TrainingContext
from uwasim_ssl.methods.method import Method
from uwasim_ssl.methods.stage import Loss, Stage
from uwasim_ssl.models.encoder import Encoder

_WATCHED_FRAMES = 128
_TUNING_STEPS, _LINEAR_STEPS = 600, 400
_LINEAR_RATE = 0.02
_AMPLE_LABELS = 400  # With fewer of each class, fine-tuning moves the encoder that much less.


class FineTuning(Method):
    """Trains the whole model on augmented examples, and keeps its last weights."""

    augments: ClassVar[bool] = True
    trains_encoder: ClassVar[bool] = True

    def adapt(self, encoder: Encoder) -> Encoder:
        if self.augments and encoder.augmentation is None:
            raise ValueError("this method needs an augmentation, which the encoder does not have")
        return encoder

    def learning_rate(self, encoder: Encoder, labels_per_class: float) -> float:
        is_gentle = self.self_supervised and encoder.pretraining.gentle
        share = min(labels_per_class / _AMPLE_LABELS, 1) if is_gentle else 1
        return encoder.pretraining.tuning_rate * share

    def fit(self, context: TrainingContext) -> None:
        model, encoder = context.model, context.encoder
        augment = [_InTraining(augmentation_of(encoder).single)] if self.augments else []
        whole = nn.Sequential(*augment, model if self.unit_length else model.encoder, model.head)
        stage = replace(
            watched_stage(context, "fine-tuning", whole, context.loss, steps=_TUNING_STEPS),
            schedule=encoder.pretraining.tuning_schedule,
        )
        # A new head's first gradients would spoil a pretrained encoder.
        if self.self_supervised and encoder.pretraining.gentle:
            linear = replace(stage, epochs=None, seconds=None, steps=_LINEAR_STEPS)
            model.encoder.requires_grad_(False)
            context.trainer.fit(replace(linear, name="linear layer", learning_rate=_LINEAR_RATE))
        model.encoder.requires_grad_(self.trains_encoder)
        context.trainer.fit(stage)


class PlainFineTuning(FineTuning):
    """Trains the whole model without augmentation."""

    augments = False


class LinearProbe(FineTuning):
    """Trains the linear layer alone, on the random encoder."""

    trains_encoder = False

    def learning_rate(self, encoder: Encoder, labels_per_class: float) -> float:
        return _LINEAR_RATE


class _InTraining(nn.Module):
    """Augments in training only."""

    def __init__(self, augment: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self._augment = augment

    def forward(self, inputs: Tensor) -> Tensor:
        return self._augment(inputs) if self.training else inputs


def augmentation_of(encoder: Encoder) -> Augmentation:
    """Return the augmentation of an encoder that `FineTuning.adapt` has accepted."""
    return cast(Augmentation, encoder.augmentation)


def watched_stage(
    context: TrainingContext, name: str, module: nn.Module, loss: Loss, *, steps: int
) -> Stage:
    """Return a stage that keeps its last weights. `steps` holds if the run sets no limit."""
    settings = context.settings
    if not (settings.epochs or settings.minutes or settings.steps):
        context = replace(context, settings=replace(settings, steps=steps))
    return replace(
        context.stage(name, module, loss),
        validation=context.validation.sample(_WATCHED_FRAMES),
        keep_last=True,  # Choosing by the validation split would spend its labels too.
    )
