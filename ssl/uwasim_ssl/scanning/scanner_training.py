"""Trains the three networks of `scan` on simulated signals."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

import modsets
from modsets.recipes import RecipeSource
from uwasim.core import Progress, no_progress
from uwasim_ssl.models.classifier import Classifier
from uwasim_ssl.scanning.classify import CLASSIFIER, DETECTOR, FINDER
from uwasim_ssl.tasks.detector import DETECTOR_CLASSES
from uwasim_ssl.tasks.train import train, train_detector, train_modulation
from uwasim_ssl.training.run_files import PathName
from uwasim_ssl.training.runs import Run

_DETECTOR_EPOCHS, _DETECTOR_RATE = 3, 3e-3
_STORES = "survey.zarr", "narrow.zarr", "wide.zarr"
_TILE_SAMPLES = 1 << 14
_TILE_SNRS_DB = (-2, -1, 0, 1, 2, 4, 8, 16)


def train_scanner(
    out: PathName,
    recipe: RecipeSource = "survey",
    *,
    per_class: int | None = None,
    seed: int = 0,
    epochs: int | None = None,
    device: str | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
) -> Path:
    """Generate stores in a folder, and train the three networks of `scan` on them.

    They are a finder, a classifier, and a detector that starts from the classifier's weights. The
    same call resumes.

    Parameters
    ----------
    out
        The folder for the stores and the runs.
    recipe
        A built-in recipe's name, a TOML file, or a recipe. `modsets.load_recipe` changes its keys.
    per_class
        The number of examples of each class at each SNR. The default is the recipe's.
    seed
        Decides the examples, the first weights and the batches.
    epochs
        The number of passes for the finder and the classifier. The detector takes at most three.
    device
        "cpu", "cuda" or a card such as "cuda:1". The default is CUDA if it is there.
    overwrite
        Whether to replace different stores and runs that are in `out`.
    on_progress
        Is called with the name of a step, how much of it is done, and its total.

    Returns
    -------
    Path
        The folder, which `scan` takes as its `model`.
    """
    folder, cuts = Path(out), modsets.load_recipe(recipe, per_class=per_class)
    recipes = dict(zip(_STORES, [cuts, *_tile_recipes(cuts)], strict=True))
    store, *tiles = (
        modsets.generate(
            one,
            folder / name,
            seed=seed + number,
            overwrite=overwrite,
            on_progress=partial(_report_as, name, on_progress),
        )
        for number, (name, one) in enumerate(recipes.items())
    )
    each: dict[str, Any] = {
        "seed": seed,
        "device": device,
        "overwrite": overwrite,
        "on_progress": on_progress,
    }
    train("finder", tiles, folder / FINDER, epochs=epochs, **each)
    classifier = train_modulation(
        store, folder / CLASSIFIER, encoder="survey", epochs=epochs, **each
    )
    train_detector(
        store,
        folder / DETECTOR,
        start_from=_as_detector(classifier),
        epochs=min(epochs or _DETECTOR_EPOCHS, _DETECTOR_EPOCHS),
        learning_rate=_DETECTOR_RATE,
        **each,
    )
    return folder


def _report_as(name: str, on_progress: Progress, step: str, done: int, total: int) -> None:
    on_progress(name, done, total)


def _tile_recipes(recipe: modsets.Recipe) -> list[modsets.Recipe]:
    """Return the recipe's signals as the whole band shows them: narrow ones, and wide ones."""
    rate_hz = recipe.signal.sample_rate_hz
    # A ping does not fill its band, and is loud enough to be found without a network.
    names = [name for name in recipe.dataset.modulations if name not in ("tone", "ping")]
    return [
        modsets.load_recipe(
            recipe,
            modulations=names,
            own_waveforms=[
                own for own in recipe.dataset.own_waveforms if not own.endswith(":tone")
            ],
            snr_db=_TILE_SNRS_DB,
            per_class=max(round(share * recipe.dataset.per_class), 3),
            noise_turns=3,
            samples=_TILE_SAMPLES,
            bandwidth_hz=(narrowest * rate_hz, widest * rate_hz),
            offset_hz=[side * (0.37 - widest / 2) * rate_hz for side in (-1, 1)],
            drift_hz_per_s=[drift / 10 for drift in recipe.waveforms.drift_hz_per_s],
            time_bandwidth=(15, 500),
            subcarriers=(16, 32, 64, 128, 256),
            burst_s=[part * _TILE_SAMPLES / rate_hz for part in (0.09, 0.75)],
            trim_s=None,
            clutter_crowd=20,
        )
        for share, narrowest, widest in [(0.15, 0.03, 0.2), (0.085, 0.2, 0.7)]
    ]


def _as_detector(run: Run) -> Run:
    """Put a blank last layer of two classes on a classifier's encoder."""
    model = Classifier(run.encoder, classes=2)
    model.encoder = run.model.encoder
    for parameter in model.head.parameters():
        torch.nn.init.zeros_(parameter)
    record = run.record | {"task": "detector", "classes": DETECTOR_CLASSES}
    return replace(run, model=model, record=record, classes=DETECTOR_CLASSES)
