"""A stage of gradient descent. A training method runs one or more."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor, nn

from uwasim_ssl.features.batches import Batches
from uwasim_ssl.models.schedules import Schedule, cosine

Loss = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True, kw_only=True, slots=True)
class Stage:
    """One module, trained by AdamW on one loss, until the first of its limits is reached.

    Parameters
    ----------
    name
        Shows in the progress and in the run's record. The stages of a run need different names.
    module
        Maps a batch of inputs to outputs. Those of its parameters that need a gradient are trained.
    loss
        Takes the float32 outputs and the labels of a batch, and returns a scalar.
    train, validation
        The examples to learn from, and those on which the loss is checked.
    batch_size
        The number of examples in a step.
    learning_rate
        The peak learning rate.
    epochs
        The most passes over `train`.
    steps
        The most steps.
    seconds
        The longest time.
    weight_decay
        The weight decay of AdamW.
    schedule
        Takes the share of the stage that is done, from 0 to 1, and the epoch, and returns a factor
        on the learning rate. The default is a short warm-up and then half a cosine.
    keep_last
        Whether to end with the last weights. By default those with the lowest validation loss
        are kept.
    after_step
        Is called after each update of the weights.
    check
        Is called with the share done at each validation, and returns figures for the history.
    """

    name: str
    module: nn.Module
    loss: Loss
    train: Batches
    validation: Batches
    batch_size: int
    learning_rate: float
    epochs: int | None = None
    steps: int | None = None
    seconds: float | None = None
    weight_decay: float = 0.0
    schedule: Schedule = cosine
    keep_last: bool = False
    after_step: Callable[[], None] = lambda: None
    check: Callable[[float], dict[str, float]] = lambda share: {}

    def __post_init__(self) -> None:
        if not (self.epochs or self.steps or self.seconds):
            raise ValueError(f"the stage {self.name} would never end; give a number of epochs")
