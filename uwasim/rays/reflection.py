"""Rayleigh reflection from a fluid half-space."""

import math

import numpy as np
from numpy.typing import ArrayLike

from uwasim.arrays import Floats, Gains
from uwasim.compute.jit import inline
from uwasim.ocean.absorption import NEPERS_PER_DB


def complex_slowness_squared(
    speed_mps: ArrayLike, attenuation_db_per_wavelength: ArrayLike
) -> Gains:
    """Return 1 / c**2 of a lossy medium, for time dependence exp(+i w t)."""
    loss: Floats = np.multiply(attenuation_db_per_wavelength, NEPERS_PER_DB / (2 * math.pi))
    return np.asarray(np.multiply(speed_mps, 1 + 1j * loss) ** -2, dtype=np.complex128)


@inline
def rayleigh(
    slowness_along: float,
    slowness_down: float,
    bed_slowness_squared: complex,
    density_ratio: float,
) -> complex:
    """Return the reflection coefficient for a ray with these slownesses (s/m) in the water."""
    real = bed_slowness_squared.real - slowness_along * slowness_along
    imag = bed_slowness_squared.imag
    # The square root that decays into the seabed, taken without cancellation.
    larger = math.sqrt(0.5 * (math.sqrt(real * real + imag * imag) + abs(real)))
    smaller = 0.5 * abs(imag) / larger if larger > 0 else 0.0
    bed_down = complex(larger, -smaller) if real > 0 else complex(smaller, -larger)
    below = density_ratio * slowness_down + bed_down
    above = density_ratio * slowness_down - bed_down
    return above * below.conjugate() * (1 / (below.real * below.real + below.imag * below.imag))
