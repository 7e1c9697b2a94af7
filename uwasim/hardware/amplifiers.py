"""Power amplifiers at baseband.

Each is a sum of filtered terms: the input itself, and the input times each of some `gains` that
depend on its power. `responses` are the filters, in that order.
"""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from uwasim.core.arrays import Floats, Gains, Samples, Singles
from uwasim.core.checks import require_between, require_positive

_MAX_POWERS = 8
_MAX_TAPS = 64
# A saturating curve has products of every order. Those that fold back from here are negligible.
_SATURATING_OVERSAMPLING = 8


def tapped_delay_line(taps: tuple[complex, ...], delay_s: float, offset_hz: Floats) -> Gains:
    """Return the response of taps that lie `delay_s` apart, the first with no delay."""
    step = np.exp(-2j * np.pi * delay_s * offset_hz)
    return np.asarray(np.polynomial.polynomial.polyval(step, taps), np.complex128)


def finite_taps(name: str, taps: tuple[complex, ...]) -> tuple[complex, ...]:
    """Return taps as plain numbers, so that their owner can be compared and hashed."""
    values = tuple(complex(tap) for tap in taps)
    if len(values) > _MAX_TAPS or not all(map(cmath.isfinite, values)):
        raise ValueError(f"{name} must be at most {_MAX_TAPS} finite numbers")
    return values


class _Saturating:
    __slots__ = ()
    oversampling = _SATURATING_OVERSAMPLING
    memory_s = 0.0

    def responses(self, offset_hz: Floats) -> list[Gains]:
        """Return the frequency response of the filter on each term, the undistorted one first.

        Parameters
        ----------
        offset_hz
            Frequencies relative to the carrier, of shape (bin,).

        Returns
        -------
        list of ndarray
            One complex response of shape (bin,) for each term.
        """
        return [np.full(offset_hz.size, level, np.complex128) for level in (0, 1)]


@dataclass(frozen=True, kw_only=True, slots=True)
class Rapp(_Saturating):
    """Rapp's memoryless model of a solid-state power amplifier, which has only AM/AM distortion.

    An amplitude r becomes `r / (1 + (r / saturation)**2p)**(1 / 2p)`, and its phase is kept.

    Parameters
    ----------
    saturation
        The greatest output amplitude, where a signal of unit power has an rms amplitude of 1.
    smoothness
        The exponent p, from 0.5 to 10. The higher it is, the nearer the curve is to a hard limiter.

    References
    ----------
    Rapp (1991), "Effects of HPA-nonlinearity on a 4-DPSK/OFDM-signal for a digital sound
    broadcasting system", ESA SP-332, 179-184.

    Examples
    --------
    >>> Rapp(saturation=2).smoothness
    2.0
    """

    saturation: float
    smoothness: float = 2.0

    def __post_init__(self) -> None:
        require_positive(saturation=self.saturation)
        require_between(0.5, 10, smoothness=self.smoothness)

    def gains(self, power: Singles) -> Iterator[Singles | Samples]:
        """Yield the gain of each distorted term, which multiplies the input before its filter.

        Parameters
        ----------
        power
            The input's squared magnitude at each sample.

        Yields
        ------
        ndarray
            One term's gain, of the shape of `power`.
        """
        drive = power.astype(np.float64) / self.saturation**2
        yield ((1 + drive**self.smoothness) ** (-0.5 / self.smoothness)).astype(np.float32)


@dataclass(frozen=True, kw_only=True, slots=True)
class Saleh(_Saturating):
    """Saleh's memoryless model of a travelling-wave tube, with AM/AM and AM/PM distortion.

    An amplitude r becomes `alpha_a r / (1 + beta_a r**2)`, and is turned by
    `alpha_phi r**2 / (1 + beta_phi r**2)` radians. The defaults are his fit to Kaye's tube, which
    saturates near 1.

    Parameters
    ----------
    alpha_a, beta_a
        The small-signal gain and the compression of the AM/AM curve.
    alpha_phi, beta_phi
        The like figures of the AM/PM curve.

    References
    ----------
    Saleh (1981), "Frequency-independent and frequency-dependent nonlinear models of TWT
    amplifiers", IEEE Trans. Commun. 29(11), 1715-1720.
    """

    alpha_a: float = 2.1587
    beta_a: float = 1.1517
    alpha_phi: float = 4.0033
    beta_phi: float = 9.104

    def __post_init__(self) -> None:
        require_positive(alpha_a=self.alpha_a)
        require_between(0, math.inf, beta_a=self.beta_a, beta_phi=self.beta_phi)
        require_between(-math.inf, math.inf, alpha_phi=self.alpha_phi)

    def backed_off(self, factor: float) -> "Saleh":
        """Return an amplifier with the same small-signal gain and another saturation level.

        Parameters
        ----------
        factor
            How many times larger the saturating amplitude is to be.

        Returns
        -------
        Saleh
            The scaled amplifier.
        """
        return Saleh(
            alpha_a=self.alpha_a,
            beta_a=self.beta_a / factor**2,
            alpha_phi=self.alpha_phi / factor**2,
            beta_phi=self.beta_phi / factor**2,
        )

    def gains(self, power: Singles) -> Iterator[Singles | Samples]:
        """Yield the gain of each distorted term, which multiplies the input before its filter.

        Parameters
        ----------
        power
            The input's squared magnitude at each sample.

        Yields
        ------
        ndarray
            One term's gain, of the shape of `power`.
        """
        turn = self.alpha_phi * power / (1 + self.beta_phi * power)
        gain = self.alpha_a / (1 + self.beta_a * power) * (np.cos(turn) + 1j * np.sin(turn))
        yield gain.astype(np.complex64, copy=False)


@dataclass(frozen=True, kw_only=True, slots=True)
class MemoryPolynomial:
    """A power amplifier with memory, as a polynomial of odd orders in delayed copies of its input.

    The output is the sum of `coefficients[k][m] x(t - m delay_s) |x(t - m delay_s)|**2k`.

    Parameters
    ----------
    coefficients
        A row of complex taps for each of the orders 1, 3, 5 and so on: up to 8 rows of 64 taps.
    delay_s
        The delay between taps. It is needed if any row has more than one.

    References
    ----------
    Ding et al. (2004), "A robust digital baseband predistorter constructed using memory
    polynomials", IEEE Trans. Commun. 52(1), 159-165.

    Examples
    --------
    A cubic term, with a fifth as much of it half a millisecond later:

    >>> MemoryPolynomial(coefficients=[[1], [-0.05, -0.01]], delay_s=5e-4).oversampling
    2
    """

    coefficients: tuple[tuple[complex, ...], ...]
    delay_s: float = 0.0

    def __post_init__(self) -> None:
        rows = tuple(finite_taps("coefficients", tuple(np.ravel(row))) for row in self.coefficients)
        if not (1 <= len(rows) <= _MAX_POWERS and all(rows)):
            raise ValueError(f"coefficients needs 1 to {_MAX_POWERS} rows, none of them empty")
        object.__setattr__(self, "coefficients", rows)
        require_between(0, math.inf, delay_s=self.delay_s)
        if max(map(len, rows)) > 1:
            require_positive(delay_s=self.delay_s)

    @property
    def oversampling(self) -> int:
        """The least factor of oversampling at which no product aliases into the sampled band."""
        return len(self.coefficients)

    @property
    def memory_s(self) -> float:
        """The delay of the last tap."""
        return (max(map(len, self.coefficients)) - 1) * self.delay_s

    def responses(self, offset_hz: Floats) -> list[Gains]:
        """Return the frequency response of the filter on each term, the undistorted one first.

        Parameters
        ----------
        offset_hz
            Frequencies relative to the carrier, of shape (bin,).

        Returns
        -------
        list of ndarray
            One complex response of shape (bin,) for each term.
        """
        return [tapped_delay_line(taps, self.delay_s, offset_hz) for taps in self.coefficients]

    def gains(self, power: Singles) -> Iterator[Singles | Samples]:
        """Yield the gain of each distorted term, which multiplies the input before its filter.

        Parameters
        ----------
        power
            The input's squared magnitude at each sample.

        Yields
        ------
        ndarray
            One term's gain, of the shape of `power`.
        """
        for order in range(1, len(self.coefficients)):
            yield power if order == 1 else power**order


Amplifier = Rapp | Saleh | MemoryPolynomial
