"""Scores with their confidence intervals, as JSON."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

from uwasim.core import Floats, Integers, Singles

_MAX_CURVE_POINTS = 400
_SNR_BINS = 12


def proportion(hits: NDArray[np.bool_]) -> dict[str, Any]:
    """Return a rate with Wilson's 95% interval."""
    interval = binomtest(int(hits.sum()), hits.size).proportion_ci(method="wilson")
    return {
        "rate": float(hits.mean()),
        "low": float(interval.low),
        "high": float(interval.high),
        "examples": hits.size,
    }


def snr_label(snr_db: float) -> float | None:
    """JSON has no infinity, so a frame without noise or without a signal has no SNR."""
    return float(snr_db) if np.isfinite(snr_db) else None


def snr_groups(snr_db: Floats) -> Floats:
    """Return SNRs as they are if frames share them, and otherwise the middles of their bins."""
    snr_db = np.where(np.isnan(snr_db), np.inf, snr_db)  # Recordings have none.
    finite = snr_db[np.isfinite(snr_db)]
    distinct = np.unique(finite).size
    if distinct <= 1 or distinct <= finite.size / 2:
        return snr_db
    step_db = 2 * np.ceil(np.ptp(finite) / (2 * _SNR_BINS))
    return np.asarray((np.floor(snr_db / step_db) + 0.5) * step_db)


def novelty_metrics(is_new: NDArray[np.bool_], novelty: Singles) -> dict[str, Any]:
    return {
        "area_under_roc": float(roc_auc_score(is_new, novelty)),
        "found": proportion(novelty[is_new] > 1),
        "false_alarm": proportion(novelty[~is_new] > 1),
    }


def classifier_metrics(
    classes: list[str], labels: Integers, guesses: Integers, snr_db: Floats
) -> dict[str, Any]:
    def score(chosen: NDArray[np.bool_]) -> dict[str, Any]:
        truth, said = labels[chosen], guesses[chosen]
        return {
            "accuracy": proportion(truth == said),
            "by_class": {
                classes[label]: proportion(said[truth == label] == label)
                for label in np.unique(truth)
            },
            "confusion": confusion_matrix(truth, said, labels=range(len(classes))).tolist(),
        }

    by_snr = [{"snr_db": snr_label(snr)} | score(snr_db == snr) for snr in np.unique(snr_db)]
    return score(np.ones(labels.size, bool)) | {"by_snr": by_snr}


def detector_metrics(
    is_signal: NDArray[np.bool_], log_odds: Singles, snr_db: Floats, noise_kind: NDArray[Any]
) -> dict[str, Any]:
    found = log_odds > 0

    def score(signals: NDArray[np.bool_]) -> dict[str, Any]:
        chosen = signals | ~is_signal
        false_alarms, detections, _ = roc_curve(is_signal[chosen], log_odds[chosen])
        kept = np.unique(
            np.geomspace(1, detections.size, _MAX_CURVE_POINTS).round().astype(int) - 1
        )
        return {
            "detection": proportion(found[signals]),
            "area_under_roc": float(roc_auc_score(is_signal[chosen], log_odds[chosen])),
            "roc": {
                "false_alarm": false_alarms[kept].tolist(),
                "detection": detections[kept].tolist(),
            },
        }

    return score(is_signal) | {
        "accuracy": proportion(found == is_signal),
        "false_alarm": proportion(found[~is_signal]),
        "false_alarm_by_noise": {
            str(kind): proportion(found[~is_signal & (noise_kind == kind)])
            for kind in np.unique(noise_kind[~is_signal])
        },
        "by_snr": [
            {"snr_db": snr_label(snr)} | score(is_signal & (snr_db == snr))
            for snr in np.unique(snr_db[is_signal])
        ],
    }
