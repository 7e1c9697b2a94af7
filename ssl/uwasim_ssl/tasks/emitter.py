"""Specific emitter identification: self-supervised pretraining, then fine-tuning on few labels."""

import logging
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from uwasim.core import Integers, require_between
from uwasim_ssl.features.emitters import fingerprint
from uwasim_ssl.features.views import View, view_of
from uwasim_ssl.methods.context import TrainingContext
from uwasim_ssl.methods.registry import METHODS
from uwasim_ssl.models.classifier import Classifier
from uwasim_ssl.models.identifier import Identifier
from uwasim_ssl.tasks.labels import labelled_rows
from uwasim_ssl.tasks.plans import TrainingPlan, TrainingRequest
from uwasim_ssl.tasks.scores.values import Outcomes, Report, ReportSection, ReportSummary
from uwasim_ssl.tasks.task import Task
from uwasim_ssl.training.identities import same_fleet
from uwasim_ssl.training.runs import Run
from uwasim_ssl.training.splits import settle_splits
from uwasim_ssl.training.store_reader import StoreReader

_PROBED_FRAMES = 48
_MAX_MISFIT = 0.02  # Of the power: what a fit to PSK leaves beyond the noise.
_MAX_RIPPLE = 0.02  # Echoes with more of the power than this are the channel's.

logger = logging.getLogger(__name__)


class EmitterTask(Task):
    """Name the emitter of a frame, and tell when it is none of those that are known."""

    method = "byol"
    model = Identifier
    options = "labels_per_class", "steps", "pretrained"
    class_noun = "emitters"
    follows_detector = False
    numbered_classes = True
    restart_rate_share = 1.0  # Fine-tuning has a rate of its own.

    def labels(self, store: StoreReader) -> NDArray[np.str_]:
        if not store.has("emitter"):
            raise ValueError(f"{store.path} has no emitters; see the emitters recipe")
        return store.emitters()

    def plan(self, store: StoreReader, request: TrainingRequest) -> TrainingPlan:
        classes = self.classes(store)
        if len(classes) < 2:
            raise ValueError(
                f"{store.path} has labels for {len(classes)} emitters; two are the least"
            )
        numbers = self.class_numbers(store, classes)
        settle_splits(store, numbers, request.start_from)
        validation = labelled_rows(store, numbers, "validation")
        train = _draw_labels(store, numbers, classes, request.labels_per_class, request.seed)
        record = {} if (fleets := store.fleets()) == store.identities[:1] else {"fleets": fleets}
        return TrainingPlan(classes=classes, train=train, validation=validation, record=record)

    def choose_encoder(self, store: StoreReader) -> str:
        """Choose the encoder that suits a store's waveform and channel, from a few frames."""
        rows = np.flatnonzero(store.split == "train")
        probed = np.unique(np.random.default_rng(0).choice(rows, _PROBED_FRAMES))
        frames = store.frames(probed)
        measures = view_of(View(fingerprint.fingerprint_view), frames, probed).mean(axis=1)
        if np.median(measures[:, fingerprint.MISFIT]) > _MAX_MISFIT:
            logger.info("The frames cannot be received as PSK, so the encoder is the general one.")
            return "general"
        if np.median(np.sum(measures[:, fingerprint.ECHOES] ** 2, axis=1)) > _MAX_RIPPLE:
            logger.info("The frames have a channel's echoes, so the encoder ignores echoes.")
            return "residual-multipath"
        return "residual"

    def require_start(self, source: Run, request: TrainingRequest) -> None:
        if not METHODS[source.record["settings"]["method"]].self_supervised:
            raise ValueError(f"{source.path} holds no pretrained encoder for emitters")
        super().require_start(source, request)
        if request.temperature is not None:
            raise ValueError(
                "temperature has no effect here, since the pretraining is that of the run"
            )

    def take_weights(self, model: Classifier, classes: list[str], source: Run) -> None:
        model.encoder.load_state_dict(cast(Identifier, source.model).pretrained.state_dict())

    def finish(self, context: TrainingContext, *, is_pretrained: bool) -> dict[str, Any]:
        model, trainer = cast(Identifier, context.model), context.trainer
        if not is_pretrained:
            model.keep_pretrained()
        known = trainer.outputs(model.pretrained, context.train)
        others = trainer.outputs(model.pretrained, context.validation)
        model.fit_novelty(known.inputs, known.labels, others.inputs)
        return super().finish(context, is_pretrained=is_pretrained) | {"labels": len(context.train)}

    def recorded_classes(self, record: dict[str, Any]) -> list[str]:
        if "sources_sha256" in record:
            return list(record["classes"])
        # A run that records no sources numbers its emitters, and its stores have their names.
        listed = (fleet.get("imported", {}).get("emitter_names") for fleet in _fleets(record))
        names = {str(number): name for number, name in enumerate(next(filter(None, listed), []))}
        return [names.get(number, number) for number in record["classes"]]

    def require_same_classes(self, run: Run, store: StoreReader) -> None:
        if not any(same_fleet(fleet, store.identities[0]) for fleet in _fleets(run.record)):
            raise ValueError(
                f"{store.path} has another fleet_seed, so its numbers do not "
                f"mean the devices that {run.path} knows"
            )

    def score(self, outcomes: Outcomes) -> Report:
        from uwasim_ssl.tasks.scores.metrics import novelty_metrics

        scores = super().score(outcomes)
        if (is_new := outcomes.labels >= len(outcomes.classes)).any():
            new = {"emitters": outcomes.new_classes}
            scores["unknown"] = new | novelty_metrics(is_new, outcomes.novelty)
        return scores

    def summary(self, report: Report) -> ReportSummary:
        summary = super().summary(report)
        if not (new := report.get("unknown")):
            return summary
        rates = [(f"unknown_{name}", "all", new[name]) for name in ("found", "false_alarm")]
        note = f"New emitters have an ROC area of {new['area_under_roc']:.4f}."
        return replace(summary, rates=[*summary.rates, *rates], notes=[note])

    def sections(self, report: Report) -> list[ReportSection]:
        from uwasim_ssl.tasks.scores.sections import novelty_section

        sections = super().sections(report)
        if new := report.get("unknown"):
            sections.insert(1, novelty_section(new))
        return sections


def _fleets(record: dict[str, Any]) -> list[dict[str, Any]]:
    return list(record.get("fleets", [record["store"]]))


def _draw_labels(
    store: StoreReader, numbers: Integers, classes: list[str], count: int | None, seed: int
) -> tuple[Integers, Integers]:
    """Return some labelled training rows. With one seed, a smaller draw is part of a larger."""
    rows, labels = labelled_rows(store, numbers, "train")
    available = np.bincount(labels, minlength=len(classes))
    if count is not None:
        require_between(2, np.inf, labels_per_class=count)
    if available.min() < (count or 2):
        raise ValueError(
            f"{store.path} has {available.min()} labelled training frames of emitter "
            f"{classes[available.argmin()]}, and {count or 2} are needed"
        )
    order = np.random.default_rng([seed, 3]).permutation(rows.size)
    drawn = [order[labels[order] == label][:count] for label in range(len(classes))]
    kept = np.sort(np.concatenate(drawn))
    return rows[kept], labels[kept]
