"""How a model is trained."""

from collections.abc import Sequence
from dataclasses import dataclass

from uwasim.core import require_between, require_positive
from uwasim_ssl.models.catalogue import METHODS, MOCO, SUPCON, Encoder

_TEMPERATURE = 0.07


@dataclass(frozen=True, kw_only=True, slots=True)
class Settings:
    encoder: str
    method: str
    seed: int
    epochs: int | None
    minutes: float | None
    batch_size: int
    learning_rate: float
    temperature: float
    shuffle_labels: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class EmitterSettings(Settings):
    labels_per_class: int | None
    steps: int | None
    pretrained: str | None  # The checksum of the run that gave the encoder.


def choose_settings(
    encoders: dict[str, Encoder],
    *,
    methods: Sequence[str] = METHODS,
    encoder: str | None = None,
    method: str | None = None,
    seed: int = 0,
    epochs: int | None = None,
    minutes: float | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    temperature: float | None = None,
    shuffle_labels: bool = False,
) -> Settings:
    """Check what was asked for, and fill in the rest from the encoder; the first is the default."""
    name = one_of("encoder", encoder, list(encoders))
    usual = encoders[name]
    settings = Settings(
        encoder=name,
        method=usual.method if method is None else one_of("method", method, list(methods)),
        seed=seed,
        epochs=usual.epochs if epochs is None and minutes is None else epochs,
        minutes=minutes,
        batch_size=usual.batch_size if batch_size is None else batch_size,
        learning_rate=usual.learning_rate if learning_rate is None else learning_rate,
        temperature=_TEMPERATURE if temperature is None else temperature,
        shuffle_labels=shuffle_labels,
    )
    limits = {"epochs": settings.epochs, "minutes": minutes}
    require_positive(**{key: value for key, value in limits.items() if value is not None})
    require_positive(learning_rate=settings.learning_rate, temperature=settings.temperature)
    if temperature is not None and settings.method not in (SUPCON, MOCO):
        raise ValueError(f"temperature has no effect on the method {settings.method}")
    # In a batch of two, SupCon has nothing to tell a frame's partner from.
    require_between(2 + (settings.method == SUPCON), 16_384, batch_size=settings.batch_size)
    require_between(0, 2**63, seed=seed)
    return settings


def one_of(what: str, given: str | None, choices: list[str]) -> str:
    name = choices[0] if given is None else given.strip().lower().replace("_", "-")
    if name not in choices:
        raise ValueError(f"unknown {what} {given!r}; choose from {', '.join(choices)}")
    return name
