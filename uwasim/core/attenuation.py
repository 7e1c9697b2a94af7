"""What any absorption model is, and the loss of amplitude that it gives."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats

Absorption = Callable[[Floats], Floats]
"""A model: frequencies in Hz to losses in dB/km."""
NEPERS_PER_DB = math.log(10) / 20


def nepers_per_m(absorption: Absorption | None, frequency_hz: ArrayLike) -> Floats:
    """Return a model's loss of amplitude. `None` is water that absorbs nothing."""
    frequencies = np.abs(np.asarray(frequency_hz, dtype=np.float64))
    if absorption is None:
        return np.zeros_like(frequencies)
    loss_db_per_km = absorption(frequencies) + np.zeros_like(frequencies)
    if not (np.isfinite(loss_db_per_km) & (loss_db_per_km >= 0)).all():
        raise ValueError("the absorption model must return finite losses of zero or more dB/km")
    return loss_db_per_km * (NEPERS_PER_DB / 1000)
