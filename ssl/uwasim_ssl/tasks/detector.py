"""Signal detection: telling frames with a signal from frames of noise alone."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modsets.recipes import NOISE_CLASS
from uwasim_ssl.methods.context import TrainingContext
from uwasim_ssl.models.classifier import Classifier
from uwasim_ssl.tasks.modulation import listed_modulations
from uwasim_ssl.tasks.scores.values import (
    Outcomes,
    Report,
    ReportSection,
    ReportSummary,
    rates_by_snr,
)
from uwasim_ssl.tasks.task import Task
from uwasim_ssl.training.runs import Run
from uwasim_ssl.training.store_reader import StoreReader

SIGNAL_CLASS = "signal"
DETECTOR_CLASSES = [NOISE_CLASS, SIGNAL_CLASS]
_SIGNAL = DETECTOR_CLASSES.index(SIGNAL_CLASS)
_SIGNAL_ODDS = 1 / 9  # The sea is mostly noise, and of more kinds than any training set has.


class DetectorTask(Task):
    """Tell signals from noise. Training is on even odds, and the prior is added afterwards."""

    encoder = "two-conv"
    signal_class = SIGNAL_CLASS
    follows_detector = False

    def labels(self, store: StoreReader) -> NDArray[np.str_]:
        names, which = np.unique(store.column("modulation"), return_inverse=True)
        kinds = [name and DETECTOR_CLASSES[name.casefold() != NOISE_CLASS] for name in names]
        return np.array(kinds, str)[which]

    def classes(self, store: StoreReader) -> list[str]:
        names = {name.casefold() for name in listed_modulations(store)}
        if not names > {NOISE_CLASS}:
            missing = "noise alone" if names - {NOISE_CLASS} else "signals"
            raise ValueError(
                f"{store.path} has no frames of {missing}, which a detector needs; "
                "see the detection recipe"
            )
        return list(DETECTOR_CLASSES)

    def take_weights(self, model: Classifier, classes: list[str], source: Run) -> None:
        super().take_weights(model, classes, source)
        model.head.bias[_SIGNAL] -= math.log(_SIGNAL_ODDS)

    def finish(self, context: TrainingContext, *, is_pretrained: bool) -> dict[str, Any]:
        context.model.head.bias[_SIGNAL] += math.log(_SIGNAL_ODDS)
        return super().finish(context, is_pretrained=is_pretrained)

    def score(self, outcomes: Outcomes) -> Report:
        from uwasim_ssl.tasks.scores.metrics import detector_metrics

        noise, signal = np.log(np.maximum(outcomes.probabilities, 1e-38)).T
        kinds = outcomes.store.column("noise_kind")[outcomes.rows]
        return detector_metrics(outcomes.labels == _SIGNAL, signal - noise, outcomes.snr_db, kinds)

    def summary(self, report: Report) -> ReportSummary:
        found, false = report["detection"], report["false_alarm"]
        return ReportSummary(
            headline=f"Finds {found['rate']:.2%} of {found['examples']} signals, with "
            f"{false['rate']:.2%} false alarms in {false['examples']} frames of noise.",
            rates=[*rates_by_snr(report, "detection"), ("false_alarm", "all", false)],
        )

    def sections(self, report: Report) -> list[ReportSection]:
        from uwasim_ssl.tasks.scores.sections import detector_sections

        return detector_sections(report)
