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
        return [np.full(offset_hz.size, level, np.complex128) for level in (0, 1)]


@dataclass(frozen=True, kw_only=True, slots=True)
class Rapp(_Saturating):
    """A solid-state amplifier (Rapp, 1991): r / (1 + (r / saturation)**2p)**(1 / 2p), no phase.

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
        drive = power.astype(np.float64) / self.saturation**2
        yield ((1 + drive**self.smoothness) ** (-0.5 / self.smoothness)).astype(np.float32)


@dataclass(frozen=True, kw_only=True, slots=True)
class Saleh(_Saturating):
    """A travelling-wave tube (Saleh, 1981).

    An amplitude r becomes alpha_a r / (1 + beta_a r**2), turned by alpha_phi r**2 /
    (1 + beta_phi r**2) radians. The defaults are his fit to Kaye's tube, which saturates near 1.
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
        """Return one with the same gain that saturates at `factor` times the amplitude."""
        return Saleh(
            alpha_a=self.alpha_a,
            beta_a=self.beta_a / factor**2,
            alpha_phi=self.alpha_phi / factor**2,
            beta_phi=self.beta_phi / factor**2,
        )

    def gains(self, power: Singles) -> Iterator[Singles | Samples]:
        turn = self.alpha_phi * power / (1 + self.beta_phi * power)
        gain = self.alpha_a / (1 + self.beta_a * power) * (np.cos(turn) + 1j * np.sin(turn))
        yield gain.astype(np.complex64, copy=False)


@dataclass(frozen=True, kw_only=True, slots=True)
class MemoryPolynomial:
    """The sum of `coefficients[k][m] x(t - m delay_s) |x(t - m delay_s)|**2k` (Ding et al., 2004).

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
        """The least at which no product folds back into the sampled band."""
        return len(self.coefficients)

    @property
    def memory_s(self) -> float:
        return (max(map(len, self.coefficients)) - 1) * self.delay_s

    def responses(self, offset_hz: Floats) -> list[Gains]:
        return [tapped_delay_line(taps, self.delay_s, offset_hz) for taps in self.coefficients]

    def gains(self, power: Singles) -> Iterator[Singles | Samples]:
        for order in range(1, len(self.coefficients)):
            yield power if order == 1 else power**order


Amplifier = Rapp | Saleh | MemoryPolynomial
