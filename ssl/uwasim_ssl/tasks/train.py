"""The functions that train a model, from a store to a run folder."""

from pathlib import Path

from uwasim.core import Progress, no_progress
from uwasim.io import guarding_inputs
from uwasim_ssl.tasks.pipeline import make_run
from uwasim_ssl.tasks.plans import TrainingRequest
from uwasim_ssl.tasks.registry import TASKS
from uwasim_ssl.tasks.run_loader import load_run
from uwasim_ssl.training.choices import one_of
from uwasim_ssl.training.run_files import PathName
from uwasim_ssl.training.runs import Run
from uwasim_ssl.training.store_reader import Places, StoreReader


@guarding_inputs()
def train(
    task: str,
    store: Places,
    out: PathName,
    *,
    encoder: str | None = None,
    method: str | None = None,
    start_from: Run | PathName | None = None,
    labels_per_class: int | None = None,
    seed: int = 0,
    epochs: int | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    temperature: float | None = None,
    shuffle_labels: bool = False,
    device: str | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
) -> Run:
    """Train a model for any registered task. The same call resumes a run that was stopped.

    Parameters
    ----------
    task
        The name of a task in `TASKS`, such as "modulation" or one that you registered.
    store
        The store's path or URL, or a list of several to mix.
    out
        The folder of the run.
    encoder
        The name of an encoder in `ENCODERS`. The default is the task's.
    method
        The name of a training method in `METHODS`. The default is the encoder's, or the task's.
    start_from
        A run of the same task to begin from, whose encoder and method are kept.
    labels_per_class
        How many labelled frames of each class to draw, if the task takes this. The default is all.
    seed
        Decides the first weights, the batches and the augmentations.
    epochs
        The number of passes over the training split. The default is the encoder's.
    minutes
        A time to fit the schedule to. A run with this cannot be repeated exactly.
    steps
        The most steps that each stage may take, if the task takes this.
    batch_size
        The number of examples in a step. The default is the encoder's.
    learning_rate
        The peak learning rate of the first stage. The default is the encoder's.
    temperature
        The temperature of a contrastive loss, such as SupCon's or MoCo's. The default is 0.07.
    shuffle_labels
        Whether to shuffle the labels, as a control that must score no better than chance.
    device
        "cpu", "cuda" or a card such as "cuda:1". The default is CUDA if it is there.
    overwrite
        Whether to replace a different run that is in `out`.
    on_progress
        Is called with the name of a step, how much of it is done, and its total.

    Returns
    -------
    Run
        The trained model and its record.

    Raises
    ------
    ValueError
        If a setting has no effect on the task or the method, if the store does not suit the task,
        or if `out` holds something else.
    """
    request = TrainingRequest(
        task=one_of("task", task, list(TASKS)),
        start_from=None if start_from is None else load_run(start_from, device="cpu"),
        encoder=encoder,
        method=method,
        seed=seed,
        epochs=epochs,
        minutes=minutes,
        steps=steps,
        batch_size=batch_size,
        learning_rate=learning_rate,
        temperature=temperature,
        labels_per_class=labels_per_class,
        shuffle_labels=shuffle_labels,
    )
    data = StoreReader(store)
    make_run(request, data, Path(out), device=device, overwrite=overwrite, on_progress=on_progress)
    return load_run(out, device=device)


def train_modulation(
    store: Places,
    out: PathName,
    *,
    encoder: str | None = None,
    method: str | None = None,
    start_from: Run | PathName | None = None,
    seed: int = 0,
    epochs: int | None = None,
    minutes: float | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    temperature: float | None = None,
    shuffle_labels: bool = False,
    device: str | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
) -> Run:
    """Train a modulation classifier. The same call resumes a run that was stopped.

    By default an encoder learns with the supervised contrastive (SupCon) loss, and then a linear
    layer learns on the frozen encoder. Frames of noise alone are left out.

    Parameters
    ----------
    store
        The store's path or URL, or a list of several to mix.
    out
        The folder of the run.
    encoder
        The name of an encoder in `ENCODERS`. The default is "blind".
    method
        "supcon", "cross-entropy", or a method that you registered. The default is the encoder's.
    start_from
        A run of the same task to fine-tune, whose encoder and method are kept. The new run has the
        stores' classes, which need not be the same.
    seed
        Decides the first weights, the batches and the augmentations.
    epochs
        The number of passes over the training split. The default is the encoder's.
    minutes
        A time to fit the schedule to. A run with this cannot be repeated exactly.
    batch_size
        The number of examples in a step. The default is the encoder's.
    learning_rate
        The peak learning rate of the first stage. The default is the encoder's.
    temperature
        The temperature of a contrastive loss, such as SupCon's or MoCo's. The default is 0.07.
    shuffle_labels
        Whether to shuffle the labels, as a control that must score no better than chance.
    device
        "cpu", "cuda" or a card such as "cuda:1". The default is CUDA if it is there.
    overwrite
        Whether to replace a different run that is in `out`.
    on_progress
        Is called with the name of a step, how much of it is done, and its total.

    Returns
    -------
    Run
        The trained model and its record.

    References
    ----------
    Khosla et al. (2020), for the SupCon loss.
    """
    return train(
        "modulation",
        store,
        out,
        encoder=encoder,
        method=method,
        start_from=start_from,
        seed=seed,
        epochs=epochs,
        minutes=minutes,
        batch_size=batch_size,
        learning_rate=learning_rate,
        temperature=temperature,
        shuffle_labels=shuffle_labels,
        device=device,
        overwrite=overwrite,
        on_progress=on_progress,
    )


def train_detector(
    store: Places,
    out: PathName,
    *,
    encoder: str | None = None,
    method: str | None = None,
    start_from: Run | PathName | None = None,
    seed: int = 0,
    epochs: int | None = None,
    minutes: float | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    temperature: float | None = None,
    shuffle_labels: bool = False,
    device: str | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
) -> Run:
    """Train a network to tell signals from noise alone. The same call resumes a stopped run.

    The store needs frames of both, as the detection recipe makes. The model's probabilities take
    one frame in ten to hold a signal, whatever the store's proportions.

    Parameters
    ----------
    store
        The store's path or URL, or a list of several to mix.
    out
        The folder of the run.
    encoder
        The name of an encoder in `ENCODERS`. The default is "two-conv".
    method
        "cross-entropy", which is the default, "supcon", or a method that you registered.
    start_from
        A detector run to fine-tune, whose encoder and method are kept.
    seed
        Decides the first weights, the batches and the augmentations.
    epochs
        The number of passes over the training split. The default is the encoder's.
    minutes
        A time to fit the schedule to. A run with this cannot be repeated exactly.
    batch_size
        The number of examples in a step. The default is the encoder's.
    learning_rate
        The peak learning rate of the first stage. The default is the encoder's.
    temperature
        The temperature of a contrastive loss, such as SupCon's or MoCo's. The default is 0.07.
    shuffle_labels
        Whether to shuffle the labels, as a control that must score no better than chance.
    device
        "cpu", "cuda" or a card such as "cuda:1". The default is CUDA if it is there.
    overwrite
        Whether to replace a different run that is in `out`.
    on_progress
        Is called with the name of a step, how much of it is done, and its total.

    Returns
    -------
    Run
        The trained model and its record.
    """
    return train(
        "detector",
        store,
        out,
        encoder=encoder,
        method=method,
        start_from=start_from,
        seed=seed,
        epochs=epochs,
        minutes=minutes,
        batch_size=batch_size,
        learning_rate=learning_rate,
        temperature=temperature,
        shuffle_labels=shuffle_labels,
        device=device,
        overwrite=overwrite,
        on_progress=on_progress,
    )


def train_emitter(
    store: Places,
    out: PathName,
    *,
    encoder: str | None = None,
    method: str | None = None,
    pretrained: Run | PathName | None = None,
    labels_per_class: int | None = None,
    seed: int = 0,
    epochs: int | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    temperature: float | None = None,
    shuffle_labels: bool = False,
    device: str | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
) -> Run:
    """Train a model that names the emitter of a frame. The same call resumes a stopped run.

    By default, self-supervised pretraining uses every frame of the training split, without labels.
    The encoder is then fine-tuned on some with them. No other label affects the classifier.

    Parameters
    ----------
    store
        The store's path or URL, or a list of several to mix.
    out
        The folder of the run.
    encoder
        The name of an encoder in `ENCODERS`. By default one is chosen to suit the frames.
    method
        The name of a training method in `METHODS`. The default is "byol".
    pretrained
        An emitter run whose pretrained encoder to start from, in place of pretraining.
    labels_per_class
        How many labelled frames of each emitter to draw. The default is all of them.
    seed
        Decides the first weights, the batches and the augmentations.
    epochs
        The number of passes over the examples in each stage.
    minutes
        A time to fit each stage to. A run with this cannot be repeated exactly.
    steps
        The most steps that pretraining and fine-tuning may each take.
    batch_size
        The number of examples in a step. The default is the encoder's.
    learning_rate
        The peak learning rate of the first stage. The default is the encoder's.
    temperature
        The temperature of MoCo's loss. The default is 0.07.
    shuffle_labels
        Whether to shuffle the labels, as a control that must score no better than chance.
    device
        "cpu", "cuda" or a card such as "cuda:1". The default is CUDA if it is there.
    overwrite
        Whether to replace a different run that is in `out`.
    on_progress
        Is called with the name of a step, how much of it is done, and its total.

    Returns
    -------
    Run
        The trained model and its record.

    Raises
    ------
    CollapseError
        If pretraining puts all frames at one point, or on one line.

    References
    ----------
    Zhao, Yang, Liu and Huang (2022), "Specific Emitter Identification Model Based on Improved BYOL
    Self-Supervised Learning"; Grill et al. (2020), for BYOL; He et al. (2020), for MoCo.
    """
    return train(
        "emitter",
        store,
        out,
        encoder=encoder,
        method=method,
        start_from=pretrained,
        labels_per_class=labels_per_class,
        seed=seed,
        epochs=epochs,
        minutes=minutes,
        steps=steps,
        batch_size=batch_size,
        learning_rate=learning_rate,
        temperature=temperature,
        shuffle_labels=shuffle_labels,
        device=device,
        overwrite=overwrite,
        on_progress=on_progress,
    )
