"""Makes the two runs that `scan` ships with, from the simulator alone."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

import modsets
from modsets.recipes.files import RecipeSource
from uwasim_ssl import runs
from uwasim_ssl.labels import DETECTOR_CLASSES
from uwasim_ssl.models.catalogue import Classifier
from uwasim_ssl.scanning.naming import CLASSIFIER, DETECTOR
from uwasim_ssl.tasks.modulation import train_detector, train_modulation
from uwasim_ssl.training.examples import PathName, Progress, no_progress

_DETECTOR_EPOCHS, _DETECTOR_RATE = 3, 3e-3


def train_scanner(
    out: PathName,
    recipe: RecipeSource = "survey",
    *,
    seed: int = 0,
    epochs: int | None = None,
    device: str | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
    **settings: Any,
) -> Path:
    """Generate a store in a folder, and train a classifier and a detector on it there.

    The detector starts from the classifier's weights. The same call resumes. `settings` change the
    recipe, as in `modsets.generate`.
    """
    folder = Path(out)
    store = modsets.generate(
        recipe,
        folder / "survey.zarr",
        seed=seed,
        overwrite=overwrite,
        on_progress=lambda done, total: on_progress("examples", done, total),
        **settings,
    )
    both: dict[str, Any] = {
        "encoder": "survey",
        "seed": seed,
        "device": device,
        "overwrite": overwrite,
        "on_progress": on_progress,
    }
    classifier = train_modulation(store, folder / CLASSIFIER, epochs=epochs, **both)
    train_detector(
        store,
        folder / DETECTOR,
        start_from=_as_detector(classifier),
        epochs=min(epochs or _DETECTOR_EPOCHS, _DETECTOR_EPOCHS),
        learning_rate=_DETECTOR_RATE,
        **both,
    )
    return folder


def _as_detector(run: runs.Run) -> runs.Run:
    """Put a blank last layer of two classes on a classifier's encoder."""
    model = Classifier(run.encoder, method=run.record["settings"]["method"], classes=2)
    model.encoder = run.model.encoder
    for parameter in model.head.parameters():
        torch.nn.init.zeros_(parameter)
    record = run.record | {"task": runs.DETECTOR, "classes": DETECTOR_CLASSES}
    return replace(run, model=model, record=record)
