"""The settings of a training run, with every default filled in."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True, slots=True)
class TrainingSettings:
    """How a model is trained. A run records these.

    Attributes
    ----------
    encoder
        The name of the encoder.
    method
        The name of the training method.
    seed
        Decides the first weights, the batches and the augmentations.
    epochs
        The most passes over the training examples in a stage, or None.
    minutes
        The time to which a stage's schedule is fitted, or None.
    batch_size
        The number of examples in a step.
    learning_rate
        The peak learning rate of the first stage.
    temperature
        The temperature of a contrastive loss.
    shuffle_labels
        Whether the labels are shuffled, as a control.
    labels_per_class
        How many labelled frames of each class are used, or None for all.
    steps
        The most steps in a stage, or None.
    pretrained
        The checksum of the weights of the run that was begun from, or None.
    """

    encoder: str
    method: str
    seed: int
    epochs: int | None
    minutes: float | None
    batch_size: int
    learning_rate: float
    temperature: float
    shuffle_labels: bool
    labels_per_class: int | None = None
    steps: int | None = None
    pretrained: str | None = None
