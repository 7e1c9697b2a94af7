"""Applies a run to the frames of a store, an array or a file."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from modsets.recipes import NOISE_CLASS
from uwasim.core import (
    Integers,
    Progress,
    Samples,
    Singles,
    default_workers,
    no_progress,
    run_tasks,
)
from uwasim.io import ARRAY_SUFFIXES, open_samples
from uwasim_ssl.features.views import one_blas_thread, view_of
from uwasim_ssl.tasks.labels import UNKNOWN
from uwasim_ssl.tasks.run_loader import load_run, task_of
from uwasim_ssl.training.examples import block_positions
from uwasim_ssl.training.runs import Run
from uwasim_ssl.training.store_reader import StoreReader


class Predictions(NamedTuple):
    """What `predict` returns.

    Attributes
    ----------
    label
        The name of each frame's likeliest class, of shape (frame,).
    probability
        The probability of that label, of shape (frame,). It is NaN for "unknown".
    """

    label: NDArray[np.str_]
    probability: Singles


class Embeddings(NamedTuple):
    """What `embed` returns.

    Attributes
    ----------
    embedding
        The encoder's output for each frame, of shape (frame, feature).
    novelty
        Each frame's distance from the nearest known emitter, of shape (frame,).
    """

    embedding: Singles
    novelty: Singles


class _FrameSource(NamedTuple):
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
    unknown: bool = False,
    device: str | None = None,
    on_progress: Progress = no_progress,
) -> Predictions:
    """Label each frame with its likeliest class.

    Parameters
    ----------
    run
        A trained run, or its folder.
    frames
        A store; or a complex array of shape (example, sample) at the model's sample rate; or a
        `.npy`, `.mat` or HDF5 file of such an array.
    detector
        A detector run to put in front. Frames that it calls noise are labelled so and go no
        further. The probability of any other label is that of a signal times that of its class.
    unknown
        Whether an emitter run answers "unknown" for frames whose novelty (see `embed`) is over one.
        That is so for 1% of the known emitters' frames.
    device
        "cpu", "cuda" or a card such as "cuda:1". The default is CUDA if it is there.
    on_progress
        Is called with the name of a step, how much of it is done, and its total.

    Returns
    -------
    Predictions
        The label of each frame, and its probability.

    Raises
    ------
    ValueError
        If the frames have another length or sample rate than the run's, or one is silent or not
        finite.
    """
    model = load_run(run, device=device)
    gate = None if detector is None else load_run(detector, device=device)
    signal = task_of(gate).signal_class if gate else None
    if gate and not (signal and task_of(model).follows_detector):
        raise ValueError(
            f"a detector goes before a modulation run, but {gate.path} is a {gate.task} run "
            f"and {model.path} a {model.task} run"
        )
    if unknown and not model.model.measures_novelty:
        raise ValueError(
            f"only emitter runs can answer unknown, and {model.path} is a {model.task} run"
        )
    source = _open(frames, model)
    if gate:
        task_of(gate).require_frames(
            gate, model.path, source.samples, model.record["sample_rate_hz"]
        )

    names = np.array([*model.classes, UNKNOWN, NOISE_CLASS])
    choice, probability = np.full(source.size, len(names) - 1), np.ones(source.size, np.float32)

    def label_block(rows: Integers, samples: Samples) -> None:
        if gate and signal:
            chances = gate.infer(view_of(gate.encoder.view, samples, rows))[1]
            probability[rows] = chances.max(axis=1)
            passed = chances.argmax(axis=1) == gate.classes.index(signal)
            rows, samples = rows[passed], samples[passed]
        if rows.size:
            view = view_of(model.encoder.view, samples, rows)
            chances = model.infer(view)[1]
            choice[rows] = chances.argmax(axis=1)
            probability[rows] *= chances.max(axis=1)
            if unknown:
                strange = rows[model.embed(view)[1] > 1]
                choice[strange], probability[strange] = len(names) - 2, np.nan

    _for_each_block(label_block, source, model, on_progress)
    return Predictions(names[choice], probability)


def embed(
    run: Run | str | PathLike[str],
    frames: NDArray[Any] | str | PathLike[str],
    *,
    device: str | None = None,
    on_progress: Progress = no_progress,
) -> Embeddings:
    """Embed frames with an emitter run's pretrained encoder, and measure their novelty.

    Novelty is the Mahalanobis distance to the nearest known emitter. It is under one for 99% of
    the known emitters' validation frames.

    Parameters
    ----------
    run
        A trained emitter run, or its folder.
    frames
        A store; or a complex array of shape (example, sample) at the model's sample rate; or a
        `.npy`, `.mat` or HDF5 file of such an array.
    device
        "cpu", "cuda" or a card such as "cuda:1". The default is CUDA if it is there.
    on_progress
        Is called with the name of a step, how much of it is done, and its total.

    Returns
    -------
    Embeddings
        The embedding of each frame, and its novelty.
    """
    model = load_run(run, device=device)
    source = _open(frames, model)
    parts = {}

    def embed_block(rows: Integers, samples: Samples) -> None:
        parts[rows[0]] = model.embed(view_of(model.encoder.view, samples, rows))

    _for_each_block(embed_block, source, model, on_progress)
    ordered = (parts[first] for first in sorted(parts))
    return Embeddings(*map(np.concatenate, zip(*ordered, strict=True)))


def _for_each_block(
    work: Callable[[Integers, Samples], None],
    source: _FrameSource,
    model: Run,
    on_progress: Progress,
) -> None:
    blocks = block_positions(np.arange(source.size), source.samples)

    def task(index: int, advance: Callable[[int], None]) -> None:
        rows = np.arange(blocks[index].start, blocks[index].stop)
        work(rows, source.read(rows))
        advance(rows.size)

    with one_blas_thread():
        run_tasks(
            task,
            range(len(blocks)),
            workers=1 if model.encoder.large else default_workers(),  # Those use every core.
            on_progress=lambda done: on_progress("frames", done, source.size),
        )


def _open(frames: NDArray[Any] | str | PathLike[str], model: Run) -> _FrameSource:
    source = _frames_of(frames)
    task_of(model).require_frames(model, source.name, source.samples, source.sample_rate_hz)
    return source


def _frames_of(frames: NDArray[Any] | str | PathLike[str]) -> _FrameSource:
    if not isinstance(frames, str | PathLike):
        name, array = "the array", np.asarray(frames)
    elif not Path(frames).is_file():
        store = StoreReader(frames)
        return _FrameSource(
            store.path, store.size, store.samples, store.sample_rate_hz, store.frames
        )
    else:
        return _frames_in(Path(frames))
    if array.dtype.kind != "c" or array.ndim not in (1, 2) or not array.size:
        raise ValueError(
            f"{name} must be complex, of shape (example, sample); it is {array.dtype} {array.shape}"
        )
    array = np.atleast_2d(array)
    return _FrameSource(
        name,
        len(array),
        array.shape[1],
        None,
        lambda rows: np.ascontiguousarray(array[rows], np.complex64),
    )


def _frames_in(path: Path) -> _FrameSource:
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        raise ValueError(
            f"{path} is not a whole .npy file of numbers, nor a .mat or HDF5 file; for a "
            "recording, use scan or import"
        )
    array = open_samples(path, channels="each")
    if not array.is_complex:
        raise ValueError(
            f"{path} must be complex, of shape (example, sample); it is real, of shape "
            f"{array.variable.shape}"
        )
    return _FrameSource(
        path,
        array.size("example"),
        array.size("sample"),
        array.sample_rate_hz,
        lambda rows: np.ascontiguousarray(array.read(slice(rows[0], rows[-1] + 1))[:, 0]),
    )
