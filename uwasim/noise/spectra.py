"""Spectra of ocean noise in µPa**2 / Hz, as shapes against frequency and gains that scale them.

Turbulence, shipping, wind and thermal noise are Wenz's (1962) curves as Coates (1989) fitted them.
"""

import math

import numpy as np

from uwasim.core.arrays import Floats


def turbulence(frequency_hz: Floats) -> Floats:
    return np.asarray(10**1.7 * (frequency_hz / 1000) ** -3)


def thermal(frequency_hz: Floats) -> Floats:
    return np.asarray(10**-1.5 * (frequency_hz / 1000) ** 2)


def shipping(frequency_hz: Floats) -> Floats:
    khz = frequency_hz / 1000
    return np.asarray(khz**2.6 / (khz + 0.03) ** 6)


def shipping_gain(activity: float) -> float:
    return 10 ** (3 + 2 * activity)


def wind(frequency_hz: Floats) -> Floats:
    khz = frequency_hz / 1000
    return np.asarray(khz**2 / (khz + 0.4) ** 4)


def wind_gain(wind_mps: float) -> float:
    return 10 ** (5 + 0.75 * math.sqrt(wind_mps))


def large_drops(frequency_hz: Floats) -> Floats:
    """A smooth stand-in for measured spectra, as are the next two. It is 1 at 5 kHz."""
    return _hump(frequency_hz, corner_hz=2000, rise=2, fall=1, unit_hz=5000)


def small_drops(frequency_hz: Floats) -> Floats:
    """The peak that their bubbles make, which is 1 at 15 kHz."""
    return _hump(frequency_hz, corner_hz=14_000, rise=12, fall=3, unit_hz=15_000)


def snaps(frequency_hz: Floats) -> Floats:
    """Snapping shrimp, which is 1 at 5 kHz."""
    return _hump(frequency_hz, corner_hz=3000, rise=4, fall=1, unit_hz=5000)


def rain_gains(rate_mm_per_h: float, wind_mps: float) -> tuple[float, float]:
    """Return the gains of large and of small drops.

    The first is Ma and Nystuen's (2005) level at 5 kHz, 42.4 + 15.4 log10(rate) dB. The second is
    about 50 dB in calm drizzle; it saturates in heavy rain, and wind quells it.
    """
    small = 1e5 * rate_mm_per_h / (1 + rate_mm_per_h / 5) / (1 + (wind_mps / 3) ** 3)
    return 10**4.24 * rate_mm_per_h**1.54, small


def merchant_ship(frequency_hz: Floats) -> Floats:
    """Wales and Heitmeyer's (2002) mean source spectrum at 1 m, held level below 30 Hz."""
    f = np.maximum(frequency_hz, 30)
    return np.asarray(1e23 * f**-3.594 * (1 + (f / 340) ** 2) ** 0.917)


def _hump(
    frequency_hz: Floats, *, corner_hz: float, rise: int, fall: int, unit_hz: float
) -> Floats:
    """Rise as one power of frequency below a corner, and fall as another above it."""
    x, unit = frequency_hz / corner_hz, unit_hz / corner_hz
    return np.asarray((x / unit) ** rise * (1 + unit ** (rise + fall)) / (1 + x ** (rise + fall)))
