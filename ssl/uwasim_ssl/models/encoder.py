"""What describes an encoder: its input, its network, and the settings that it trains with."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import nn

from uwasim_ssl.augmentations.augmentation import Augmentation
from uwasim_ssl.augmentations.iq import IQ_AUGMENTATION
from uwasim_ssl.features.views import IQ_VIEW, View
from uwasim_ssl.models.schedules import Schedule, cosine


@dataclass(frozen=True, kw_only=True, slots=True)
class PretrainingSettings:
    """How an encoder is pretrained without labels, and then fine-tuned.

    A schedule takes the share of a stage that is done, from 0 to 1, and the epoch, and returns a
    factor on the learning rate. The default is a short warm-up and then half a cosine.

    Parameters
    ----------
    head_widths
        The hidden and output widths of the projector and the predictor.
    schedule
        The schedule of pretraining.
    tuning_schedule
        The schedule of fine-tuning.
    tuning_rate
        The peak learning rate of fine-tuning.
    gentle
        Whether to protect what was pretrained. The linear layer then learns alone first, and
        `tuning_rate` shrinks in proportion below 400 labels a class.
    """

    head_widths: tuple[int, int] = (256, 64)
    schedule: Schedule = cosine
    tuning_schedule: Schedule = cosine
    tuning_rate: float = 2e-3
    gentle: bool = True


@dataclass(frozen=True, kw_only=True, slots=True)
class Encoder:
    """A network that turns frames into features, with its input and its default settings.

    Register one in `ENCODERS` to train it on any task.

    Parameters
    ----------
    build
        Makes the network, with no arguments. The network maps a float32 batch of the view to
        features of shape (frame, `features`).
    features
        The number of features of a frame.
    view
        What the network is shown. The default is I and Q at unit power, of shape
        (frame, 2, sample).
    augmentation
        For the methods that augment, or None if the view has none. The default suits I and Q: a
        random phase, a crop to half the length, and noise. The network must accept both lengths.
    method
        The name of its default training method. With None, that of the task is used.
    epochs
        The default number of passes over the training split. With None, the method must have a
        number of steps of its own, as those with fine-tuning do.
    batch_size
        The default number of examples in a step.
    learning_rate
        The default peak learning rate of AdamW.
    weight_decay
        The weight decay of AdamW.
    schedule
        Takes the share of training that is done, from 0 to 1, and the epoch, and returns a factor
        on the learning rate. The default is a short warm-up and then half a cosine.
    pretraining
        The settings for self-supervised pretraining and for fine-tuning.
    large
        Whether the network is large enough to use every core, and to gain from 16-bit numbers.
    calibrated
        Whether the network takes the scales of its inputs from the first batch that it sees. It is
        then shown a large one before training.
    classical
        The encoder without weights that the method "classical" puts in this one's place, if any.

    Examples
    --------
    >>> def tiny():
    ...     return nn.Sequential(nn.Conv1d(2, 8, 9), nn.AdaptiveMaxPool1d(1), nn.Flatten())
    >>> Encoder(build=tiny, features=8, epochs=5).batch_size
    64
    """

    build: Callable[[], nn.Module]
    features: int
    view: View = IQ_VIEW
    augmentation: Augmentation | None = IQ_AUGMENTATION
    method: str | None = None
    epochs: int | None = 30
    batch_size: int = 64
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    schedule: Schedule = cosine
    pretraining: PretrainingSettings = PretrainingSettings()
    large: bool = False
    calibrated: bool = False
    classical: "Encoder | None" = None
