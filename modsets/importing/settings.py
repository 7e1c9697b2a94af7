"""The settings of an import."""

from dataclasses import dataclass

from modsets.importing.annotations.annotation import plain_name
from modsets.importing.annotations.headers import meaning_of
from uwasim.core import require_between, require_positive

CHANNEL_MODES = ("each", "first", "array", "iq")
TUNINGS = ("signal", "fixed")
LABEL_KINDS = ("modulation", "emitter")
MAX_SAMPLES = 2**20


def _column(written: str) -> str:
    meant = meaning_of(written).name
    return meant if meant in ("file", "label") else plain_name(written)


@dataclass(frozen=True, kw_only=True, slots=True)
class ImportSettings:
    """How recordings become examples. What is None is taken from the recordings.

    Parameters
    ----------
    labels
        "folder", "annotations" (of SigMF), "none", or the path of a table or of a folder of them.
        "auto" takes a file's own annotations if it has any, and otherwise its subfolder's name.
    label_kind, label_column
        Whether those labels are modulations or emitters, and a table's column that holds them.
    group
        A table's column, or "folder": what has one value in it stays in one split. By default each
        recording does, or each value of a column named `group`.
    samples, hop
        The length of a frame, and the step from one to the next.
    sample_rate_hz, carrier_hz
        Of the frames.
    input_rate_hz, datatype
        Of files that do not state them. Datatypes have SigMF's names.
    variable, sample_axis
        Which array of a MATLAB or HDF5 file holds the samples, and along which axis time runs.
    tune
        Centre all frames on their "signal", or keep them "fixed" on the carrier. By default they
        move only to a labelled band, and a labelled signal that lies outside them is refused.
    channels
        Make examples of "each" channel or only the "first"; keep them as an "array"; or take two as
        "iq".
    """

    labels: str = "auto"
    label_kind: str = "modulation"
    label_column: str | None = None
    group: str | None = None
    samples: int | None = None
    hop: int | None = None
    sample_rate_hz: float | None = None
    carrier_hz: float | None = None
    input_rate_hz: float | None = None
    datatype: str | None = None
    variable: str | None = None
    sample_axis: int | None = None
    tune: str | None = None
    channels: str | None = None
    split_shares: tuple[float, ...] = (7.0, 1.0, 2.0)
    seed: int = 0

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
