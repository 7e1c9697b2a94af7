"""Rebuilds the model of a saved run from the registered parts that it names."""

from pathlib import Path

import torch

from uwasim.io import note_inputs
from uwasim_ssl.methods.registry import METHODS
from uwasim_ssl.models.registry import ENCODERS
from uwasim_ssl.tasks.registry import TASKS
from uwasim_ssl.tasks.task import Task
from uwasim_ssl.training.backend import choose_backend
from uwasim_ssl.training.run_files import RECORD, SOURCES, WEIGHTS, PathName, read_finished
from uwasim_ssl.training.runs import Run


def load_run(path: Run | PathName, *, device: str | None = None) -> Run:
    """Load a finished run, after checking its weights and its record against their checksums.

    A run holds no code. If it was trained with an encoder, a method or a task of your own, register
    that first.

    Parameters
    ----------
    path
        The run's folder. A run that is already loaded is returned as it is.
    device
        "cpu", "cuda" or a card such as "cuda:1". The default is CUDA if it is there.

    Returns
    -------
    Run
        The model and its record.

    Raises
    ------
    ValueError
        If the run is unfinished or altered, or names a part that is not registered.
    """
    folder = path.path if isinstance(path, Run) else Path(path)
    note_inputs(folder, folder / RECORD, folder / WEIGHTS, folder / SOURCES)
    if isinstance(path, Run):
        return path
    record, weights = read_finished(folder)
    names = record["settings"]
    task = TASKS.needed_by(folder, record["task"])()
    method = METHODS.needed_by(folder, names["method"])()
    encoder = method.adapt(ENCODERS.needed_by(folder, names["encoder"]))
    # Our own networks save every tensor that they have, so they need no first weights.
    is_ours = (
        TASKS.is_built_in(record["task"])
        and METHODS.is_built_in(names["method"])
        and ENCODERS.is_built_in(names["encoder"])
    )
    with torch.device("meta") if is_ours else torch.random.fork_rng([]):
        model = task.model(encoder, classes=len(record["classes"]), unit_length=method.unit_length)
    try:
        model.load_state_dict(weights, assign=is_ours)
    except RuntimeError as error:
        raise ValueError(
            f"the weights of {folder} do not fit the encoder that is now registered as "
            f"{names['encoder']!r}; register the one that it was trained with"
        ) from error
    backend = choose_backend(device, large=encoder.large)
    backend.place(model.eval())
    return Run(
        path=folder,
        record=record,
        classes=task.recorded_classes(record),
        encoder=encoder,
        model=model,
        backend=backend,
    )


def task_of(run: Run) -> Task:
    """Return the task that a run was trained for."""
    return TASKS.needed_by(run.path, run.task)()
