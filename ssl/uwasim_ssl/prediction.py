"""Labels for frames."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modsets.recipes.values import NOISE_CLASS
from modsets.workers import default_workers, run_tasks
from uwasim.arrays import Integers, Samples, Singles
from uwasim_ssl.frontend.views import view_of
from uwasim_ssl.labels import SIGNAL_CLASS
from uwasim_ssl.runs import DETECTOR, MODULATION, Run, load_run
from uwasim_ssl.training.examples import Progress, Store, block_positions, no_progress


class Predictions(NamedTuple):
    label: NDArray[np.str_]
    probability: Singles


class _Frames(NamedTuple):
    name: object
    size: int
    samples: int
    sample_rate_hz: float | None
    read: Callable[[Integers], Samples]


def predict(
    run: Run | str | PathLike[str],
    frames: NDArray[Any] | str | PathLike[str],
    *,
    detector: Run | str | PathLike[str] | None = None,
    device: str | None = None,
    on_progress: Progress = no_progress,
) -> Predictions:
    """Return the likeliest label of each frame, and its probability.

    Parameters
    ----------
    frames
        A store; or a complex array (example, sample) at the model's rate, or its `.npy` file.
    detector
        Frames that this run calls noise are labelled so and go no further. The probability of any
        other label is then that of a signal times that of its class.
    """
    model = load_run(run, device=device)
    gate = None if detector is None else load_run(detector, device=device)
    if gate and (gate.task, model.task) != (DETECTOR, MODULATION):
        raise ValueError(
            f"a detector goes before a modulation run, but {gate.path} is a {gate.task} run "
            f"and {model.path} a {model.task} run"
        )
    source = _open(frames)
    model.require_frames(source.name, samples=source.samples, sample_rate_hz=source.sample_rate_hz)
    if gate:
        gate.require_frames(
            model.path, samples=source.samples, sample_rate_hz=model.record["sample_rate_hz"]
        )

    names = np.array([*model.classes, NOISE_CLASS])
    choice, probability = np.full(source.size, len(names) - 1), np.ones(source.size, np.float32)
    blocks = block_positions(np.arange(source.size), source.samples)

    def label_block(index: int, advance: Callable[[int], None]) -> None:
        rows = np.arange(blocks[index].start, blocks[index].stop)
        samples = source.read(rows)
        if gate:
            chances = _probabilities(gate, samples, rows)
            probability[rows] = chances.max(axis=1)
            passed = chances.argmax(axis=1) == gate.classes.index(SIGNAL_CLASS)
            rows, samples = rows[passed], samples[passed]
        if rows.size:
            chances = _probabilities(model, samples, rows)
            choice[rows] = chances.argmax(axis=1)
            probability[rows] *= chances.max(axis=1)
        advance(blocks[index].stop - blocks[index].start)

    run_tasks(
        label_block,
        range(len(blocks)),
        workers=1 if model.encoder.large else default_workers(),  # Large networks use every core.
        on_progress=lambda done: on_progress("frames", done, source.size),
    )
    return Predictions(names[choice], probability)


def _probabilities(run: Run, samples: Samples, rows: Integers) -> Singles:
    return run.infer(view_of(run.encoder.view, samples, rows))[1]


def _open(frames: NDArray[Any] | str | PathLike[str]) -> _Frames:
    if not isinstance(frames, str | PathLike):
        name, array = "the array", np.asarray(frames)
    elif not Path(frames).is_file():
        store = Store(frames)
        return _Frames(store.path, store.size, store.samples, store.sample_rate_hz, store.frames)
    else:
        try:
            name, array = str(frames), np.lib.format.open_memmap(frames, mode="r")
        except ValueError:
            raise ValueError(f"{frames} is not a whole .npy file of numbers") from None
    if array.dtype.kind != "c" or array.ndim not in (1, 2) or not array.size:
        raise ValueError(
            f"{name} must be complex, of shape (example, sample); it is {array.dtype} {array.shape}"
        )
    array = np.atleast_2d(array)
    return _Frames(
        name,
        len(array),
        array.shape[1],
        None,
        lambda rows: np.ascontiguousarray(array[rows], np.complex64),
    )
