"""What a caller asks of a training run, and the plan that a task makes of it."""

from dataclasses import dataclass, field, replace
from typing import Any

from uwasim.core import Integers, require_between, require_positive
from uwasim_ssl.methods.registry import METHODS
from uwasim_ssl.methods.settings import TrainingSettings
from uwasim_ssl.models.registry import ENCODERS
from uwasim_ssl.training.choices import one_of
from uwasim_ssl.training.runs import Run

_TEMPERATURE = 0.07


@dataclass(frozen=True, kw_only=True, slots=True)
class TrainingRequest:
    """The arguments of `train` that a task plans from. None asks for the default.

    Attributes
    ----------
    task
        The name under which the task is registered.
    start_from
        The run to begin from.
    encoder
        The name of the encoder, as it was typed.
    method
        The name of the training method, as it was typed.
    seed
        Decides all that is random.
    epochs
        The number of passes over the training examples.
    minutes
        The time to fit the schedule to.
    steps
        The most steps in a stage.
    batch_size
        The number of examples in a step.
    learning_rate
        The peak learning rate of the first stage.
    temperature
        The temperature of a contrastive loss.
    labels_per_class
        How many labelled frames of each class to draw.
    shuffle_labels
        Whether to shuffle the labels, as a control.
    """

    task: str
    start_from: Run | None
    encoder: str | None
    method: str | None
    seed: int
    epochs: int | None
    minutes: float | None
    steps: int | None
    batch_size: int | None
    learning_rate: float | None
    temperature: float | None
    labels_per_class: int | None
    shuffle_labels: bool

    def __post_init__(self) -> None:
        require_between(0, 2**63, seed=self.seed)


@dataclass(frozen=True, kw_only=True, slots=True)
class TrainingPlan:
    """What a task will train on.

    Attributes
    ----------
    classes
        The name of each class.
    train
        The numbers of the store's rows to learn from, in increasing order, and the label of each.
    validation
        The rows and labels on which the loss is checked.
    record
        What the task adds to `run.json`.
    """

    classes: list[str]
    train: tuple[Integers, Integers]
    validation: tuple[Integers, Integers]
    record: dict[str, Any] = field(default_factory=dict)


def inheriting(request: TrainingRequest, source: Run) -> TrainingRequest:
    """Give a request the encoder and the method of the run that it begins from."""
    own = source.record["settings"]
    for key, asked, names in [
        ("encoder", request.encoder, list(ENCODERS)),
        ("method", request.method, list(METHODS)),
    ]:
        if asked and one_of(key, asked, names) != own[key]:
            raise ValueError(f"the {key} of {source.path} is {own[key]}, not {asked}")
    return replace(request, encoder=own["encoder"], method=own["method"])


def settings_for(request: TrainingRequest, *, encoder: str, method: str) -> TrainingSettings:
    """Check a request and fill in its defaults. `method` holds if the encoder names none."""
    encoder = one_of("encoder", encoder, ENCODERS.names_for(request.task))
    usual = ENCODERS[encoder]
    method = (usual.method or method) if request.method is None else request.method
    method = one_of("method", method, METHODS.names_for(request.task))
    for name in METHODS[method].ignores:
        if getattr(request, name) is not None:
            raise ValueError(f"{name} has no effect on the method {method}")
    is_limited = request.epochs is not None or request.minutes is not None
    settings = TrainingSettings(
        encoder=encoder,
        method=method,
        seed=request.seed,
        epochs=request.epochs if is_limited else usual.epochs,
        minutes=request.minutes,
        batch_size=usual.batch_size if request.batch_size is None else request.batch_size,
        learning_rate=usual.learning_rate
        if request.learning_rate is None
        else request.learning_rate,
        temperature=_TEMPERATURE if request.temperature is None else request.temperature,
        shuffle_labels=request.shuffle_labels,
        labels_per_class=request.labels_per_class,
        steps=request.steps,
        pretrained=request.start_from.record["weights_sha256"] if request.start_from else None,
    )
    limits = {"epochs": settings.epochs, "minutes": settings.minutes, "steps": settings.steps}
    require_positive(**{key: value for key, value in limits.items() if value is not None})
    require_positive(learning_rate=settings.learning_rate, temperature=settings.temperature)
    require_between(METHODS[method].min_batch_size, 16_384, batch_size=settings.batch_size)
    return settings
