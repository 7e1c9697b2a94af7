"""The interface of a training method."""

from abc import ABC, abstractmethod
from typing import ClassVar

from uwasim_ssl.features.batches import Batches
from uwasim_ssl.methods.context import TrainingContext
from uwasim_ssl.models.encoder import Encoder


class Method(ABC):
    """A way to train an encoder and its linear layer. Register a subclass in `METHODS`.

    A subclass needs only `fit`. A self-supervised one also sets `self_supervised` and writes
    `pretrain`; by deriving from `METHODS["augmented"]` it gets the usual fine-tuning as its `fit`.
    A resumed run calls both again from the start, and the trainer skips the finished stages.

    Attributes
    ----------
    self_supervised
        Whether `pretrain` comes before `fit`.
    unit_length
        Whether the model scales its embeddings to unit length.
    min_batch_size
        The smallest batch from which the method can learn.
    ignores
        The settings that have no effect on the method, and are therefore refused.
    """

    self_supervised: ClassVar[bool] = False
    unit_length: ClassVar[bool] = False
    min_batch_size: ClassVar[int] = 2
    ignores: ClassVar[tuple[str, ...]] = ("temperature",)

    def adapt(self, encoder: Encoder) -> Encoder:
        """Return the encoder that the method trains, when it is asked for a given one.

        Parameters
        ----------
        encoder
            The encoder that was asked for.

        Returns
        -------
        Encoder
            By default the same one.

        Raises
        ------
        ValueError
            If the encoder lacks something that the method needs.
        """
        return encoder

    def learning_rate(self, encoder: Encoder, labels_per_class: float) -> float:
        """Choose the default peak learning rate for learning from labels.

        Parameters
        ----------
        encoder
            The encoder that is trained.
        labels_per_class
            The mean number of labelled training frames of a class.

        Returns
        -------
        float
            By default the encoder's own rate.
        """
        return encoder.learning_rate

    def pretrain(self, context: TrainingContext, unlabelled: Batches) -> None:
        """Train the encoder without labels. A run that starts from another run skips this.

        Parameters
        ----------
        context
            The model, its settings and the trainer.
        unlabelled
            Every frame of the training split, with a label of zero.
        """
        raise NotImplementedError(f"{type(self).__name__} is self-supervised, so needs `pretrain`")

    @abstractmethod
    def fit(self, context: TrainingContext) -> None:
        """Train the model on the labelled examples, so that its head gives the classes' logits.

        Parameters
        ----------
        context
            The model, its examples, its settings and the trainer.
        """
