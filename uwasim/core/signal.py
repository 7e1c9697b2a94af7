"""A sampled signal at complex baseband."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Samples, Singles, finite_array
from uwasim.core.checks import require_between, require_positive
from uwasim.core.stream import Stream


@dataclass(frozen=True, slots=True, init=False, eq=False)
class Signal:
    """Baseband samples x(t), which stand for the pressure Re(x(t) exp(2j pi carrier_hz t)).

    Parameters
    ----------
    samples
        The samples, of shape (sample,), or (receiver, sample) as heard by several receivers. They
        are kept as a read-only complex64 copy.
    sample_rate_hz
        Their rate.
    carrier_hz
        The frequency of sound on which the baseband is centred.
    start_s
        The time of the first sample.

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

    def to_stream(self) -> Stream:
        """View the samples as a stream, whose first sample is at time zero.

        Returns
        -------
        Stream
            One channel for each row, which shares the signal's memory.
        """
        rows = np.atleast_2d(self.samples)
        return Stream(
            sample_rate_hz=self.sample_rate_hz,
            carrier_hz=self.carrier_hz,
            channels=len(rows),
            samples=rows.shape[1],
            fetch=lambda start, count: rows[:, start : start + count],
        )

    def passband(self, sample_rate_hz: float) -> Singles:
        """Move the signal to passband, as a sound card or a WAV file takes it.

        Parameters
        ----------
        sample_rate_hz
            The rate of the real samples, which must be more than twice the signal's highest
            frequency.

        Returns
        -------
        ndarray, shape (sample,) or (receiver, sample)
            The float32 pressure from `start_s` on.

        Examples
        --------
        >>> tone = Signal(samples=np.ones(4000), sample_rate_hz=4000, carrier_hz=12e3)
        >>> tone.passband(48_000)[24_000:24_003:2].round(3).tolist()
        [1.0, -1.0]
        """
        from uwasim.core.resampling import resample

        require_positive(sample_rate_hz=sample_rate_hz)
        for row in filter(np.any, np.atleast_2d(self.samples)):
            own = Signal(row, self.sample_rate_hz, self.carrier_hz)
            low_hz, high_hz = self.carrier_hz + occupied_band_hz(own)
            if low_hz <= 0 or high_hz >= 0.49 * sample_rate_hz:
                raise ValueError(
                    f"the signal spans {low_hz:g} to {high_hz:g} Hz, which real samples at "
                    f"{sample_rate_hz:g} Hz cannot hold"
                )
        turned = self.samples * np.exp(2j * np.pi * (self.carrier_hz * self.start_s % 1))
        stream = Stream.of(turned, sample_rate_hz=self.sample_rate_hz, carrier_hz=self.carrier_hz)
        band_hz = (self.carrier_hz - self.sample_rate_hz, self.carrier_hz + self.sample_rate_hz)
        sound = resample(stream, sample_rate_hz=sample_rate_hz, carrier_hz=None, band_hz=band_hz)
        return np.asarray(sound.read().reshape(*self.samples.shape[:-1], -1), np.float32)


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
