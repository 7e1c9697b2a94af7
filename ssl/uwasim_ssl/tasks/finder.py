"""Burst finding: marking the time and band of a burst in a spectrogram, for `scan`."""

from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from modsets.recipes import NOISE_CLASS
from uwasim.core import Floats
from uwasim_ssl.features.segments import TILE_BINS
from uwasim_ssl.methods.context import TrainingContext
from uwasim_ssl.methods.stage import Loss
from uwasim_ssl.models.unet import PATCH
from uwasim_ssl.tasks.detector import DETECTOR_CLASSES, DetectorTask
from uwasim_ssl.tasks.labels import labelled_rows
from uwasim_ssl.tasks.plans import TrainingPlan, TrainingRequest
from uwasim_ssl.tasks.task import Task
from uwasim_ssl.training.runs import Run
from uwasim_ssl.training.store_reader import StoreReader

_FILLED = 0.9  # Of a stated bandwidth.
_USUAL_PATCHES = 300  # In a burst. Those of smaller bursts weigh more.
_FRAME_MULTIPLE = 1024


class FinderTask(Task):
    """Mark the time and band of bursts in a spectrogram, as the finder of `scan` does."""

    encoder = "outline"
    follows_detector = False
    max_validation_frames = 1000

    def labels(self, store: StoreReader) -> NDArray[np.str_]:
        return DetectorTask().labels(store)

    def plan(self, store: StoreReader, request: TrainingRequest) -> TrainingPlan:
        if store.samples % _FRAME_MULTIPLE or not store.has("burst_start_s"):
            raise ValueError(
                f"the finder needs bursts in frames of a multiple of {_FRAME_MULTIPLE} samples, "
                f"which {store.path} does not have"
            )
        # An example's label is its row, by which the loss looks up its edges.
        rows = np.arange(store.size)
        train, validation = (labelled_rows(store, rows, one) for one in ("train", "validation"))
        return TrainingPlan(classes=DETECTOR_CLASSES, train=train, validation=validation)

    def loss(self, store: StoreReader, plan: TrainingPlan, device: torch.device) -> Loss:
        return partial(_loss, torch.tensor(_edges(store), dtype=torch.float32, device=device))

    def finish(self, context: TrainingContext, *, is_pretrained: bool) -> dict[str, Any]:
        return {}

    def require_frames(
        self, run: Run, source: object, samples: int, sample_rate_hz: float | None
    ) -> None:
        raise ValueError(f"{run.path} labels no frames: it finds bursts for `scan`")


def _edges(store: StoreReader) -> Floats:
    """Return each example's first and last time, then frequency, in patches."""
    per_s, per_hz = 2 * store.sample_rate_hz / TILE_BINS, TILE_BINS / store.sample_rate_hz
    times = [store.column(name) * per_s / PATCH[0] for name in ("burst_start_s", "burst_end_s")]
    middle = store.column("center_hz") * per_hz + (TILE_BINS + 1) / 2
    half = _FILLED * store.column("bandwidth_hz") * per_hz / 2
    edges = np.column_stack([*times, (middle - half) / PATCH[1], (middle + half) / PATCH[1]])
    return np.where((store.column("modulation") == NOISE_CLASS)[:, None], 0, edges)


def _loss(edges: Tensor, logits: Tensor, rows: Tensor) -> Tensor:
    """Return the cross-entropy against the share of each patch that its example's burst covers."""
    odds = (logits[:, 1] - logits[:, 0]).reshape(len(rows), -1, TILE_BINS // PATCH[1])
    own, shares = edges[rows], []
    for axis in range(2):
        starts = torch.arange(odds.shape[1 + axis], device=odds.device)
        first, last = own[:, 2 * axis, None], own[:, 2 * axis + 1, None]
        shares.append((last - starts).clip(0, 1) - (first - starts).clip(0, 1))
    covered = shares[0][:, :, None] * shares[1][:, None, :]
    weight = (_USUAL_PATCHES / (covered.sum(dim=(1, 2), keepdim=True) + 30)).sqrt()
    return nn.functional.binary_cross_entropy_with_logits(odds, covered, pos_weight=2 * weight)
