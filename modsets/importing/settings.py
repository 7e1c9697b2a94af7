"""The settings of an import."""

from dataclasses import dataclass

from modsets.importing.annotations.annotation import plain_name
from modsets.importing.annotations.headers import meaning_of
from uwasim.core import require_between, require_positive

CHANNEL_MODES = ("each", "first", "array", "iq")
TUNINGS = ("signal", "fixed")
LABEL_KINDS = ("modulation", "emitter")
MAX_SAMPLES = 2**20
USUAL_SHARES = (7, 1, 2)


def _column(written: str) -> str:
    meant = meaning_of(written).name
    return meant if meant in ("file", "label") else plain_name(written)


@dataclass(frozen=True, kw_only=True, slots=True)
class ImportSettings:
    """How recordings become examples. `import_recordings` explains each, and has the defaults."""

    labels: str
    label_kind: str
    label_column: str | None
    group: str | None
    samples: int | None
    hop: int | None
    sample_rate_hz: float | None
    carrier_hz: float | None
    input_rate_hz: float | None
    datatype: str | None
    variable: str | None
    sample_axis: int | None
    tune: str | None
    channels: str | None
    split_shares: tuple[float, ...]
    seed: int

    def __post_init__(self) -> None:
        for name, choices in (
            ("label_kind", LABEL_KINDS),
            ("channels", CHANNEL_MODES),
            ("tune", TUNINGS),
        ):
            if (given := getattr(self, name)) is not None:
                if given.lower() not in choices:
                    raise ValueError(f"{name} must be one of {', '.join(choices)}, got {given!r}")
                object.__setattr__(self, name, given.lower())
        for name in "label_column", "group":
            if given := getattr(self, name):
                object.__setattr__(self, name, _column(given))
        for name in "hop", "sample_rate_hz", "input_rate_hz":
            if (given := getattr(self, name)) is not None:
                require_positive(**{name: given})
        if self.samples is not None:
            require_between(16, MAX_SAMPLES, samples=self.samples)
        require_between(0, float("inf"), carrier_hz=self.carrier_hz or 0)
        require_between(0, 2**63, seed=self.seed)
