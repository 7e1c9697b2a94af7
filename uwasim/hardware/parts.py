"""A transmitter's turn-on transient, and the resonance of its transducer."""

import math
from dataclasses import dataclass

import numpy as np

from uwasim.core.arrays import Floats, Gains
from uwasim.core.checks import require_between, require_positive

_RING_DOWN_TIME_CONSTANTS = 12  # To -104 dB.


@dataclass(frozen=True, kw_only=True, slots=True)
class TurnOn:
    """The transient after a transmitter is switched on at time zero. Before then it is silent.

    The amplitude is `1 - exp(-t / time_constant_s) cos(2 pi ringing_hz t)`, and the carrier is off
    by `pull_hz exp(-t / time_constant_s)`.

    Parameters
    ----------
    time_constant_s
        The time in which the transient falls by a factor of e.
    ringing_hz
        The frequency at which the amplitude rings as it settles.
    pull_hz
        The carrier's error at time zero.
    """

    time_constant_s: float
    ringing_hz: float = 0.0
    pull_hz: float = 0.0

    def __post_init__(self) -> None:
        require_positive(time_constant_s=self.time_constant_s)
        require_between(0, math.inf, ringing_hz=self.ringing_hz)
        require_between(-math.inf, math.inf, pull_hz=self.pull_hz)

    def gain(self, time_s: Floats) -> Gains:
        """Return the factor by which the transient multiplies the signal.

        Parameters
        ----------
        time_s
            Times since switching on, of any shape.

        Returns
        -------
        ndarray
            Complex gains of the same shape, which settle to 1.
        """
        on_s = np.maximum(time_s, 0)
        left = np.exp(-on_s / self.time_constant_s)
        phase = -2 * np.pi * self.pull_hz * self.time_constant_s * left
        amplitude = 1 - left * np.cos(2 * np.pi * self.ringing_hz * on_s)
        return np.asarray(amplitude * np.exp(1j * phase))


@dataclass(frozen=True, kw_only=True, slots=True)
class Transducer:
    """A projector with one resonance: `H(f) = 1 / (1 + jQ (f / resonance - resonance / f))`.

    Parameters
    ----------
    resonance_hz
        The frequency in the water at which its gain peaks, at 1.
    quality
        The quality factor Q. The half-power band is `resonance_hz / quality` wide.

    Examples
    --------
    >>> Transducer(resonance_hz=12e3, quality=4).response(np.array([12e3])).tolist()
    [(1+0j)]
    """

    resonance_hz: float
    quality: float

    def __post_init__(self) -> None:
        require_positive(resonance_hz=self.resonance_hz)
        require_between(0.5, 1e4, quality=self.quality)

    @property
    def memory_s(self) -> float:
        """How long it takes to ring down to -104 dB."""
        return _RING_DOWN_TIME_CONSTANTS * self.quality / (math.pi * self.resonance_hz)

    def response(self, frequency_hz: Floats) -> Gains:
        """Return the transducer's frequency response.

        Parameters
        ----------
        frequency_hz
            Frequencies in the water, of any shape.

        Returns
        -------
        ndarray
            Complex gains of the same shape.
        """
        ratio = frequency_hz / self.resonance_hz
        return np.asarray(ratio / (ratio + 1j * self.quality * (ratio**2 - 1)))
