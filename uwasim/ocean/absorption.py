"""Absorption of sound in seawater."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from uwasim.arrays import Floats

Absorption = Callable[[Floats], Floats]
"""A model: frequencies in Hz to losses in dB/km."""

NEPERS_PER_DB = math.log(10) / 20


def thorp_db_per_km(frequency_hz: ArrayLike) -> Floats:
    """Return Thorp's (1967) absorption, with the usual terms for viscosity and low frequencies.

    Examples
    --------
    >>> print(f"{thorp_db_per_km(10e3):.3f}")
    1.187
    """
    f2 = np.square(np.asarray(frequency_hz, dtype=np.float64) / 1000)
    loss: Floats = 0.11 * f2 / (1 + f2) + 44 * f2 / (4100 + f2) + 2.75e-4 * f2 + 0.003
    return loss


def nepers_per_m(absorption: Absorption | None, frequency_hz: ArrayLike) -> Floats:
    """Return a model's loss of amplitude. `None` is water that absorbs nothing."""
    frequencies = np.abs(np.asarray(frequency_hz, dtype=np.float64))
    if absorption is None:
        return np.zeros_like(frequencies)
    loss_db_per_km = absorption(frequencies) + np.zeros_like(frequencies)
    if not (np.isfinite(loss_db_per_km) & (loss_db_per_km >= 0)).all():
        raise ValueError("the absorption model must return finite losses of zero or more dB/km")
    return loss_db_per_km * (NEPERS_PER_DB / 1000)
