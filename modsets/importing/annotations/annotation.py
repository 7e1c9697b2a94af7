"""What any kind of label says about a segment of a recording."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

from modsets.recipes.recipe import UNITS
from uwasim.io import MISSING

NO_LABEL = {*MISSING, "?", "unknown", "unlabelled", "unlabeled"}
NUMBER_COLUMNS = {
    *("carrier_hz", "sample_rate_hz", "input_rate_hz", "hydrophones"),
    *(name for name, units in UNITS.items() if units and name != "emitter"),
}
_SPLITS = {"training": "train", "testing": "test"} | dict.fromkeys(
    ["val", "valid", "dev"], "validation"
)
_NO_COLUMNS: Mapping[str, Any] = MappingProxyType({})


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Annotation:
    """What is None or empty holds for all of the recording, or is not known.

    Attributes
    ----------
    where
        Where it was written, for messages.
    file, row, channel
        The recording as it was named, the row of an array, and the channel from zero.
    start_s, start_sample, stop_s, stop_sample
        Each end is the sum of its two parts, since a table may mix seconds and samples.
    band_hz
        The lowest and highest frequencies of the signal.
    label, group
        Its class or its emitter; and what it must share a split with.
    columns
        All else that was written beside it, by name.
    """

    where: str
    file: str | None = None
    row: int | None = None
    channel: int | None = None
    start_s: float = 0.0
    start_sample: float = 0.0
    stop_s: float | None = None
    stop_sample: float | None = None
    band_hz: tuple[float, float] | None = None
    label: str = ""
    group: str = ""
    columns: Mapping[str, Any] = field(default_factory=lambda: _NO_COLUMNS)

    @property
    def is_exported(self) -> bool:
        """Whether `export` wrote it, so that it states the form and all the labels of a frame."""
        return "hydrophones" in self.columns


def plain_name(written: str) -> str:
    """Return a column's name, whatever its letter case and spacing.

    >>> plain_name(" File Name"), plain_name("End (s)"), plain_name("startTime")
    ('file_name', 'end_s', 'start_time')
    """
    parted = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", written)
    return re.sub(r"[\W_]+", "_", parted.lower()).strip("_")


def split_name(written: str) -> str:
    return _SPLITS.get(written.lower(), written.lower())
