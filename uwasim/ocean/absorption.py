"""Absorption of sound in seawater."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats
from uwasim.core.checks import require_between, require_positive
from uwasim.ocean.curves import curve
from uwasim.ocean.sound_speed import MAX_PROFILE_POINTS

FREQUENCY_LIMITS_HZ = (1e-3, 1e12)


def thorp_db_per_km(frequency_hz: ArrayLike) -> Floats:
    """Return volume absorption by Thorp's formula.

    It has the usual extra terms for viscosity and for low frequencies.

    Parameters
    ----------
    frequency_hz
        Frequencies of any shape.

    Returns
    -------
    ndarray
        The absorption in dB/km, of the same shape.

    References
    ----------
    Thorp (1967), "Analytic description of the low-frequency attenuation coefficient",
    J. Acoust. Soc. Am. 42(1), 270.

    Examples
    --------
    >>> print(f"{thorp_db_per_km(10e3):.3f}")
    1.187
    """
    return _thorp_db_per_km(frequency_hz, 2.75e-4, 0.003)


def bellhop_thorp_db_per_km(frequency_hz: ArrayLike) -> Floats:
    """Return Thorp's absorption with the slightly larger last terms that Bellhop uses."""
    return _thorp_db_per_km(frequency_hz, 3e-4, 0.0033)


def _thorp_db_per_km(frequency_hz: ArrayLike, viscous: float, floor: float) -> Floats:
    f2 = np.square(np.asarray(frequency_hz, dtype=np.float64) / 1000)
    loss: Floats = 0.11 * f2 / (1 + f2) + 44 * f2 / (4100 + f2) + viscous * f2 + floor
    return loss


@dataclass(frozen=True, kw_only=True, slots=True)
class FrancoisGarrison:
    """Volume absorption by boric acid, magnesium sulphate and viscosity.

    Unlike Thorp's formula it holds in warm, deep and fresh water. Call it with frequencies in Hz,
    or give it to an `Environment` as its `absorption`.

    Parameters
    ----------
    temperature_c
        The water's temperature, from -4 to 45 °C.
    salinity_ppt
        Its salinity in parts per thousand, which is 0 for fresh water.
    ph
        Its acidity, which sets the absorption by boric acid.
    depth_m
        The one depth at which the effect of pressure is taken.

    References
    ----------
    Francois and Garrison (1982), "Sound absorption based on ocean measurements. Part II: Boric acid
    contribution and equation for total absorption", J. Acoust. Soc. Am. 72(6), 1879-1890.

    Examples
    --------
    >>> print(f"{FrancoisGarrison(temperature_c=10, salinity_ppt=35)(10e3):.2f}")
    0.96
    """

    temperature_c: float
    salinity_ppt: float = 35.0
    ph: float = 8.0
    depth_m: float = 0.0

    def __post_init__(self) -> None:
        require_between(-4, 45, temperature_c=self.temperature_c)
        require_between(0, 50, salinity_ppt=self.salinity_ppt)
        require_between(0, 14, ph=self.ph)
        require_between(0, 12_000, depth_m=self.depth_m)

    def __call__(self, frequency_hz: ArrayLike) -> Floats:
        """Return the absorption at some frequencies.

        Parameters
        ----------
        frequency_hz
            Frequencies of any shape.

        Returns
        -------
        ndarray
            The absorption in dB/km, of the same shape.
        """
        t, s, z = self.temperature_c, self.salinity_ppt, self.depth_m
        f2 = np.square(np.asarray(frequency_hz, dtype=np.float64) / 1000)
        speed_mps = 1412 + 3.21 * t + 1.19 * s + 0.0167 * z
        boric = 8.86 / speed_mps * 10 ** (0.78 * self.ph - 5)
        boric_khz = 2.8 * math.sqrt(s / 35) * 10 ** (4 - 1245 / (t + 273))
        sulphate = 21.44 * s / speed_mps * (1 + 0.025 * t) * (1 - 1.37e-4 * z + 6.2e-9 * z * z)
        sulphate_khz = 8.17 * 10 ** (8 - 1990 / (t + 273)) / (1 + 0.0018 * (s - 35))
        if t < 20:
            viscous = 4.937e-4 + t * (-2.59e-5 + t * (9.11e-7 - 1.5e-8 * t))
        else:
            viscous = 3.964e-4 + t * (-1.146e-5 + t * (1.45e-7 - 6.5e-10 * t))
        loss: Floats = viscous * (1 - 3.83e-5 * z + 4.9e-10 * z * z) * f2
        for strength, relaxation_khz in (boric, boric_khz), (sulphate, sulphate_khz):
            if relaxation_khz > 0:
                loss = loss + strength * relaxation_khz * f2 / (relaxation_khz**2 + f2)
        return loss


@dataclass(frozen=True, slots=True, init=False, eq=False)
class LossProfile:
    """Depth-dependent volume attenuation, which adds to an environment's absorption.

    It is linear in depth between the points, and constant beyond them.

    Parameters
    ----------
    depth_m
        Increasing depths, of shape (point,).
    db_per_km
        The attenuation at each depth, of shape (point,).
    frequency_hz
        The frequency at which `db_per_km` holds.
    exponent
        The attenuation grows as frequency to this power.
    """

    depth_m: Floats
    db_per_km: Floats
    frequency_hz: float
    exponent: float

    def __init__(
        self, *, depth_m: ArrayLike, db_per_km: ArrayLike, frequency_hz: float, exponent: float = 1
    ) -> None:
        depths, losses = curve(
            "a loss profile", MAX_PROFILE_POINTS, depth_m=depth_m, db_per_km=db_per_km
        )
        require_between(0, math.inf, db_per_km=losses.min(), exponent=exponent)
        require_positive(frequency_hz=frequency_hz)
        object.__setattr__(self, "depth_m", depths)
        object.__setattr__(self, "db_per_km", losses)
        object.__setattr__(self, "frequency_hz", frequency_hz)
        object.__setattr__(self, "exponent", exponent)

    def at(self, depth_m: Floats, frequency_hz: float) -> Floats:
        """Return the attenuation at some depths.

        Parameters
        ----------
        depth_m
            Depths of any shape.
        frequency_hz
            The frequency of the sound.

        Returns
        -------
        ndarray
            The attenuation in dB/km, of the shape of `depth_m`.
        """
        scale: float = (frequency_hz / self.frequency_hz) ** self.exponent
        return np.asarray(scale * np.interp(depth_m, self.depth_m, self.db_per_km))
