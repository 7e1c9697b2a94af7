"""The interface of a task, whose defaults are those of plain classification."""

import logging
from abc import ABC, abstractmethod
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from uwasim.core import Integers
from uwasim_ssl.methods.context import TrainingContext
from uwasim_ssl.methods.stage import Loss
from uwasim_ssl.models.classifier import Classifier
from uwasim_ssl.tasks.labels import distinct, labelled_rows, place_of
from uwasim_ssl.tasks.plans import TrainingPlan, TrainingRequest
from uwasim_ssl.tasks.scores.values import (
    Outcomes,
    Report,
    ReportSection,
    ReportSummary,
    rates_by_snr,
)
from uwasim_ssl.training.runs import Run
from uwasim_ssl.training.splits import settle_splits
from uwasim_ssl.training.store_reader import StoreReader

logger = logging.getLogger(__name__)


class Task(ABC):
    """What a model is asked to tell about a frame. Register a subclass in `TASKS`.

    A subclass needs only `labels`, and is then trained, scored and reported as a classifier. The
    other methods change one step each. The first line of its docstring is its command's help.

    Attributes
    ----------
    encoder
        The name of the default encoder.
    method
        The name of the default training method, for an encoder that names none.
    model
        The class of its models.
    options
        Which of the settings "labels_per_class", "steps" and "pretrained" it takes and records.
        A task that takes "labels_per_class" must apply it in `plan`.
    class_noun
        What its classes are called in messages.
    signal_class
        For a detector, the class that means that a signal is present. Otherwise None.
    follows_detector
        Whether `predict` may put a detector in front of it.
    numbered_classes
        Whether a class whose name is a whole number is printed as a number.
    restart_rate_share
        The factor on the default learning rate in a run that starts from another.
    max_validation_frames
        The most frames on which the loss is checked in training, or None for all.

    Examples
    --------
    >>> class Distance(Task):
    ...     '''Tell whether the source of a frame is near or far.'''
    ...
    ...     def labels(self, store):
    ...         return np.where(store.column("range_m") < 500, "near", "far")
    """

    encoder: ClassVar[str] = "blind"
    method: ClassVar[str] = "cross-entropy"
    model: ClassVar[type[Classifier]] = Classifier
    options: ClassVar[tuple[str, ...]] = ()
    class_noun: ClassVar[str] = "classes"
    signal_class: ClassVar[str | None] = None
    follows_detector: ClassVar[bool] = True
    numbered_classes: ClassVar[bool] = False
    restart_rate_share: ClassVar[float] = 0.2
    max_validation_frames: ClassVar[int | None] = None

    @abstractmethod
    def labels(self, store: StoreReader) -> NDArray[np.str_]:
        """Name the true class of every frame.

        Parameters
        ----------
        store
            The store that is trained on or scored.

        Returns
        -------
        ndarray
            One name for each frame, or "" to leave the frame out. Letter case does not matter.
        """

    def classes(self, store: StoreReader) -> list[str]:
        """List the classes that a store offers.

        Parameters
        ----------
        store
            The store that is trained on or scored.

        Returns
        -------
        list of str
            By default the names that `labels` gives, sorted, with numbers in their own order.
        """
        names = np.unique(self.labels(store)).astype(str).tolist()
        return distinct(
            sorted(names, key=lambda name: (len(name) * name.isdecimal(), name.casefold()))
        )

    def class_numbers(self, store: StoreReader, classes: list[str]) -> Integers:
        """Number the true class of every frame.

        Parameters
        ----------
        store
            The store that is trained on or scored.
        classes
            The names to number by.

        Returns
        -------
        ndarray
            For each frame, the place of its label in `classes`, or -1.
        """
        labels = np.asarray(self.labels(store))
        if labels.shape != (store.size,):
            raise ValueError(
                f"{type(self).__name__}.labels must give one name for each of {store.size} frames, "
                f"but gave an array of shape {labels.shape}"
            )
        names, which = np.unique(labels, return_inverse=True)
        return np.array([place_of(str(name), classes) for name in names], np.int64)[which]

    def choose_encoder(self, store: StoreReader) -> str:
        """Choose the encoder when the caller names none. This comes after `plan`.

        Parameters
        ----------
        store
            The store that is trained on.

        Returns
        -------
        str
            A name in `ENCODERS`; by default the attribute `encoder`.
        """
        return self.encoder

    def require_start(self, source: Run, request: TrainingRequest) -> None:
        """Refuse a run that training cannot begin from.

        Parameters
        ----------
        source
            The run to start from.
        request
            The caller's arguments.

        Raises
        ------
        ValueError
            By default, if the run is of another task.
        """
        if source.task != request.task:
            raise ValueError(f"{source.path} is a {source.task} run, not a {request.task} run")

    def plan(self, store: StoreReader, request: TrainingRequest) -> TrainingPlan:
        """Choose the classes, and the frames to train and to validate on.

        Parameters
        ----------
        store
            The store that is trained on. Its `split` may be changed, to keep the splits apart.
        request
            The caller's arguments.

        Returns
        -------
        TrainingPlan
            By default every labelled frame of the two splits.
        """
        classes = self.classes(store)
        if source := request.start_from:
            self.require_frames(source, store.path, store.samples, store.sample_rate_hz)
            if forgotten := [name for name in source.classes if place_of(name, classes) < 0]:
                logger.warning(
                    "The stores have no %s, so the new run drops them.", ", ".join(forgotten)
                )
        if len(classes) < 2:
            raise ValueError(
                f"a classifier needs two {self.class_noun} or more, and {store.path} has "
                f"{len(classes)}"
            )
        numbers = self.class_numbers(store, classes)
        settle_splits(store, numbers, source)
        train, validation = (labelled_rows(store, numbers, one) for one in ("train", "validation"))
        if absent := np.delete(classes, train[1]).tolist():
            logger.warning(
                "No frames of %s are in the training split, so the run cannot learn them.",
                ", ".join(absent),
            )
        return TrainingPlan(classes=classes, train=train, validation=validation)

    def take_weights(self, model: Classifier, classes: list[str], source: Run) -> None:
        """Start a new model from another run. By default it takes all that the two have in common.

        Parameters
        ----------
        model
            The new model, which is changed in place. Gradients are off.
        classes
            The new model's classes.
        source
            The run to start from.
        """
        model.encoder.load_state_dict(source.model.encoder.state_dict())
        for row, name in enumerate(classes):
            if (theirs := place_of(name, source.classes)) >= 0:
                model.head.weight[row] = source.model.head.weight[theirs]
                model.head.bias[row] = source.model.head.bias[theirs]

    def loss(self, store: StoreReader, plan: TrainingPlan, device: torch.device) -> Loss:
        """Make the loss for learning from labels.

        Parameters
        ----------
        store
            The store that is trained on.
        plan
            The classes and the frames.
        device
            Where the logits and the labels will be.

        Returns
        -------
        callable
            A function of logits and labels. By default it is the cross-entropy, with classes that
            weigh the same whatever their numbers.
        """
        counts = np.bincount(plan.train[1], minlength=len(plan.classes))
        weights = torch.tensor(1 / np.maximum(counts, 1), dtype=torch.float32)
        return partial(nn.functional.cross_entropy, weight=weights.to(device))

    def finish(self, context: TrainingContext, *, is_pretrained: bool) -> dict[str, Any]:
        """Make any last change to the trained model, and measure it.

        Parameters
        ----------
        context
            The model and its examples. Gradients are off.
        is_pretrained
            Whether the encoder learnt without labels first.

        Returns
        -------
        dict
            Metrics for `run.json`; by default the "validation_accuracy".
        """
        model, trainer = context.model, context.trainer
        logits = trainer.outputs(model.head, trainer.outputs(model, context.validation))
        return {
            "validation_accuracy": float(np.mean(logits.inputs.argmax(axis=1) == logits.labels))
        }

    def recorded_classes(self, record: dict[str, Any]) -> list[str]:
        """Name the classes of a saved run.

        Parameters
        ----------
        record
            The contents of its `run.json`.

        Returns
        -------
        list of str
            The names, in the order of the model's outputs.
        """
        return list(record["classes"])

    def require_frames(
        self, run: Run, source: object, samples: int, sample_rate_hz: float | None
    ) -> None:
        """Refuse frames that a run cannot label.

        Parameters
        ----------
        run
            A run of this task.
        source
            Where the frames are from, for the message.
        samples
            The length of a frame.
        sample_rate_hz
            The frames' sample rate, or None if it is not known.

        Raises
        ------
        ValueError
            By default, if the length or the rate is not that of training.
        """
        trained_hz, trained_samples = run.record["sample_rate_hz"], run.record["samples"]
        if sample_rate_hz not in (None, trained_hz):
            raise ValueError(
                f"{source} has a sample rate of {sample_rate_hz:g} Hz, but {run.path} was "
                f"trained at {trained_hz:g} Hz; the option `like` of import matches frames "
                "to a store"
            )
        if samples != trained_samples:
            raise ValueError(
                f"{source} has frames of {samples} samples, but {run.path} was "
                f"trained on {trained_samples}"
            )

    def require_same_classes(self, run: Run, store: StoreReader) -> None:
        """Refuse to score a store in which the run's class names mean something else.

        Parameters
        ----------
        run
            A run of this task.
        store
            The store that is scored. By default every store is accepted.
        """
        return

    def score(self, outcomes: Outcomes) -> Report:
        """Score a model's answers.

        Parameters
        ----------
        outcomes
            The answers and the truth.

        Returns
        -------
        dict
            Entries for the report, which JSON can hold. By default they are "accuracy", "by_class"
            and "confusion", and the same for each SNR in "by_snr".
        """
        # SciPy's statistics and scikit-learn load slowly, and training does without them.
        from uwasim_ssl.tasks.scores.metrics import classifier_metrics

        known = outcomes.labels < len(outcomes.classes)
        guesses = outcomes.probabilities.argmax(axis=1)
        return classifier_metrics(
            outcomes.classes, outcomes.labels[known], guesses[known], outcomes.snr_db[known]
        )

    def summary(self, report: Report) -> ReportSummary:
        """Pick out the main results of a report.

        Parameters
        ----------
        report
            What `evaluate` returned.

        Returns
        -------
        ReportSummary
            By default the accuracy, at each SNR and in all.
        """
        accuracy = report["accuracy"]
        return ReportSummary(
            headline=f"Labels {accuracy['rate']:.2%} of {accuracy['examples']} frames correctly.",
            rates=rates_by_snr(report, "accuracy"),
        )

    def sections(self, report: Report) -> list[ReportSection]:
        """Lay out the figures and tables of a report's page.

        Parameters
        ----------
        report
            What `evaluate` returned.

        Returns
        -------
        list of ReportSection
            By default accuracy by SNR and class, and the confusion matrices.
        """
        from uwasim_ssl.tasks.scores.sections import classifier_sections

        return classifier_sections(report)
