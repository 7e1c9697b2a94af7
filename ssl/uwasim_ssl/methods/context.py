"""What a training method works with: the model, its data, and the trainer."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn

from uwasim_ssl.features.batches import Batches
from uwasim_ssl.methods.settings import TrainingSettings
from uwasim_ssl.methods.stage import Loss, Stage
from uwasim_ssl.models.classifier import Classifier
from uwasim_ssl.models.encoder import Encoder


class Trainer(Protocol):
    """Runs a method's stages, and sees to checkpoints, devices, precision and torchrun."""

    @property
    def device(self) -> torch.device:
        """The device that the model is on."""

    def attach(self, module: nn.Module) -> None:
        """Move a module that is not part of the model to the device, and keep it in checkpoints.

        Parameters
        ----------
        module
            A projection head, for example. It must be attached before the first stage is fitted.
        """

    def fit(self, stage: Stage) -> None:
        """Train one stage. In a resumed run, what the checkpoint shows to be done is skipped.

        Parameters
        ----------
        stage
            What to train, on what, and for how long.
        """

    def outputs(self, module: nn.Module, data: Batches) -> Batches:
        """Apply a frozen module to examples, as many as 512 MB of outputs allow.

        Parameters
        ----------
        module
            The model, or a part of it.
        data
            The inputs.

        Returns
        -------
        Batches
            The outputs, in memory and in order, with the labels of their inputs.
        """

    def pooled(self, values: Tensor) -> tuple[Tensor, int]:
        """Gather a tensor from all the processes of torchrun.

        Parameters
        ----------
        values
            This process's rows.

        Returns
        -------
        rows : Tensor
            The rows of every process in order, with no gradient if there are several.
        first : int
            Where this process's rows begin.
        """


@dataclass(frozen=True, kw_only=True, slots=True)
class TrainingContext:
    """All that a task hands to a training method.

    Attributes
    ----------
    model
        The model to train in place.
    encoder
        The description of the model's encoder, with its augmentation and its schedules.
    settings
        The settings of the run.
    train
        The labelled examples to learn from, under the encoder's view.
    validation
        The labelled examples on which the loss is checked.
    loss
        The task's loss of logits and labels.
    trainer
        Runs the stages.
    """

    model: Classifier
    encoder: Encoder
    settings: TrainingSettings
    train: Batches
    validation: Batches
    loss: Loss
    trainer: Trainer

    def stage(self, name: str, module: nn.Module, loss: Loss) -> Stage:
        """Describe a stage on the labelled examples, with the settings of the run.

        Parameters
        ----------
        name
            Shows in the progress and in the run's record.
        module
            Maps a batch of inputs to outputs.
        loss
            Takes the outputs and the labels of a batch, and returns a scalar.

        Returns
        -------
        Stage
            The stage to give to the trainer. `dataclasses.replace` changes any of it.
        """
        return Stage(
            name=name,
            module=module,
            loss=loss,
            train=self.train,
            validation=self.validation,
            batch_size=self.settings.batch_size,
            learning_rate=self.settings.learning_rate,
            epochs=self.settings.epochs,
            steps=self.settings.steps,
            seconds=self.settings.minutes and 60 * self.settings.minutes,
            weight_decay=self.encoder.weight_decay,
            schedule=self.encoder.schedule,
        )
