"""A sampled signal at complex baseband."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uwasim.arrays import Floats, Samples, finite_array, require_between, require_positive


@dataclass(frozen=True, slots=True, init=False, eq=False)
class Signal:
    """Samples of x(t), which stands for the pressure Re(x(t) exp(2j pi carrier_hz t)).

    Attributes
    ----------
    samples
        complex64, of shape (samples,), or (receivers, samples) as heard by several receivers.
    start_s
        Time of the first sample.

    Examples
    --------
    >>> Signal(samples=[1, 1j], sample_rate_hz=4, carrier_hz=8000, start_s=1).time_s.tolist()
    [1.0, 1.25]
    """

    samples: Samples
    sample_rate_hz: float
    carrier_hz: float
    start_s: float

    def __init__(
        self, samples: ArrayLike, sample_rate_hz: float, carrier_hz: float, *, start_s: float = 0.0
    ) -> None:
        array = finite_array("samples", samples, np.complex64)
        if array.ndim > 2 or array.size == 0:
            raise ValueError(f"samples must fill one axis or two, got shape {array.shape}")
        require_positive(sample_rate_hz=sample_rate_hz)
        require_between(0, math.inf, carrier_hz=carrier_hz)
        require_between(-math.inf, math.inf, start_s=start_s)
        object.__setattr__(self, "samples", array)
        object.__setattr__(self, "sample_rate_hz", float(sample_rate_hz))
        object.__setattr__(self, "carrier_hz", float(carrier_hz))
        object.__setattr__(self, "start_s", float(start_s))

    @property
    def time_s(self) -> Floats:
        """The time of each sample."""
        count = self.samples.shape[-1]
        return self.start_s + np.arange(count, dtype=np.float64) / self.sample_rate_hz


def require_band_fits(low_hz: float, high_hz: float, *, sample_rate_hz: float) -> None:
    """Refuse a band, given as offsets from the carrier, that would alias."""
    if max(-low_hz, high_hz) > sample_rate_hz / 2:
        raise ValueError(
            f"the band reaches from {low_hz:+.6g} to {high_hz:+.6g} Hz around the carrier and "
            f"would alias: a sample rate of {sample_rate_hz:g} Hz holds ±{sample_rate_hz / 2:g} Hz"
        )


def occupied_band_hz(signal: Signal) -> Floats:
    """Return the two offsets from the carrier between which 99% of one row's power lies."""
    power = np.abs(np.fft.fftshift(np.fft.fft(signal.samples))).astype(np.float64) ** 2
    offset_hz = np.fft.fftshift(np.fft.fftfreq(power.size, 1 / signal.sample_rate_hz))
    return np.asarray(offset_hz[np.searchsorted(np.cumsum(power) / power.sum(), [0.005, 0.995])])
