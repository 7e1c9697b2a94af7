"""The sea state: wind-driven surface waves, and the fading that rough boundaries cause."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, finite_vector
from uwasim.core.checks import require_between
from uwasim.core.constants import GRAVITY_MPS2, PIERSON_MOSKOWITZ_ALPHA, PIERSON_MOSKOWITZ_BETA

WIND_LIMITS_MPS = (0.0, 30.0)


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Waves:
    """The time-varying surface of a fully developed sea, with the Pierson-Moskowitz spectrum.

    Each bounce delays a path by 2 sin(grazing angle) / c for each metre that the surface has risen
    there. All paths and hydrophones meet the same travelling waves.

    Parameters
    ----------
    wind_mps
        The wind speed at 19.5 m, which is about 3% more than at 10 m.
    direction_deg
        Where the waves mostly travel, from x towards y. They spread as `cos**2` about it.

    References
    ----------
    Pierson and Moskowitz (1964), "A proposed spectral form for fully developed wind seas based
    on the similarity theory of S. A. Kitaigorodskii", J. Geophys. Res. 69(24), 5181-5190.

    Examples
    --------
    >>> print(f"{Waves(wind_mps=10).significant_height_m[0]:.2f}")
    2.13
    """

    wind_mps: ArrayLike
    direction_deg: ArrayLike = 0.0

    def __post_init__(self) -> None:
        wind_mps = finite_vector("wind_mps", self.wind_mps, np.float64)
        for extreme in wind_mps.min(), wind_mps.max():
            require_between(*WIND_LIMITS_MPS, wind_mps=extreme)
        finite_vector("direction_deg", self.direction_deg, np.float64)

    @property
    def significant_height_m(self) -> Floats:
        """The significant wave height for each wind: four times the surface's rms height."""
        wind_mps = np.array(self.wind_mps, np.float64, ndmin=1)
        return np.asarray(
            2
            * math.sqrt(PIERSON_MOSKOWITZ_ALPHA / PIERSON_MOSKOWITZ_BETA)
            / GRAVITY_MPS2
            * wind_mps**2
        )


COHERENCE_LIMITS_S = (0.01, 1e6)
DELAY_SPREAD_LIMITS_S = (0.0, 0.1)
MAX_MICRO_PATHS = 64


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Scattering:
    """Time-varying Rician fading of each multipath arrival, by micro-paths.

    Each bounce keeps K / (K + 1) of a path's power steady. The rest is shared by micro-paths with
    complex Gaussian gains, so mean power is unchanged and a path with no bounce does not fade.
    Paths made by hand count as one surface bounce.

    Parameters
    ----------
    coherence_time_s
        The lag at which the correlation of the scattered part has fallen to a half. It falls as a
        Gaussian, so the Doppler spectrum is Gaussian too, with deviation 0.187 / coherence_time_s.
    rice_factor_db, seabed_rice_factor_db
        The Rice factor K of one bounce at the surface and at the seabed: -inf is Rayleigh fading
        and inf is none.
    micro_paths
        How many micro-paths each path has. The first has the path's own delay.
    delay_spread_s
        The mean lag of the other micro-paths after one bounce. It grows as the root of the number
        of bounces.
    angle_spread_deg
        The deviation of the micro-paths' angles, which makes fading differ along a vertical array.

    References
    ----------
    Qarabaqi and Stojanovic (2013), "Statistical characterization and computationally efficient
    modeling of a class of underwater acoustic communication channels", IEEE J. Oceanic Eng. 38(4),
    701-717.
    """

    coherence_time_s: ArrayLike
    rice_factor_db: ArrayLike = 3.0
    seabed_rice_factor_db: ArrayLike = math.inf
    micro_paths: int = 3
    delay_spread_s: ArrayLike = 3e-4
    angle_spread_deg: ArrayLike = 2.0

    def __post_init__(self) -> None:
        require_between(1, MAX_MICRO_PATHS, micro_paths=self.micro_paths)
        limits = {
            "coherence_time_s": COHERENCE_LIMITS_S,
            "delay_spread_s": DELAY_SPREAD_LIMITS_S,
            "angle_spread_deg": (0, 30),
        }
        for name, (low, high) in limits.items():
            for extreme in np.min, np.max:
                require_between(low, high, **{name: float(extreme(getattr(self, name)))})
        if np.isnan(self.rice_factor_db).any() or np.isnan(self.seabed_rice_factor_db).any():
            raise ValueError("a Rice factor must be a number of dB, got nan")
