"""The label columns of a store, and those of them that say where a frame came from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Labels = dict[str, NDArray[Any]]
"""Columns by name, each with one value for each example."""

Units = Mapping[str, str | None]
"""The units of columns, in the order in which a store lists them. Text has none."""

ORIGIN_UNITS: Units = {
    "sources": None,
    # The rest are of imported recordings.
    "recording": None,
    "group": None,
    "emitter_name": None,
    "start_s": "s",
    "recording_channel": "1",
    "recording_carrier_hz": "Hz",
    "level_db": "dB",
}


def join_labels(parts: list[Labels], units: Units) -> Labels:
    """Join the labels of consecutive runs, with the columns in the order of `units`."""
    return {
        name: np.concatenate([part[name] for part in parts]) for name in units if name in parts[0]
    }
