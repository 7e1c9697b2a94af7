"""The interface of a channel, and the ways in which one link of it is driven."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np

from uwasim.channel import bands
from uwasim.channel.perturbations import KNOT_STEP_S, MIN_KNOT_SAMPLES
from uwasim.channel.window import ChannelFilter, ChannelWindow
from uwasim.core.arrays import Floats, Samples
from uwasim.core.checks import require_between
from uwasim.core.impulse_response import ImpulseResponse
from uwasim.core.psd import PowerSpectrum
from uwasim.core.resampling import resample
from uwasim.core.signal import Signal
from uwasim.core.stream import MAX_THREADS, SHARED_CHANNELS, Stream
from uwasim.core.threads import share

MAX_OUTPUT_SAMPLES = 2**30
_STRAY_POWER = 1e-7  # What is left out on each side, to work in a narrower band.
USUAL_WINDOW = 1 << 18
_LEAST_SHARED_WINDOW = 1 << 15
_FLAT_SHARE = 0.8  # Of the working band.
_WAVE_DOPPLER_PER_MPS = 2e-4  # Of wind: a steep path's three deviations after a few bounces.
_ROUNDING = 1e-6  # So that rounding in a delay of whole samples adds no sample.


class ChannelModel(ABC):
    """A batch of independent links, each from one source to the same number of hydrophones.

    A dataset asks `filter` for one frame of many links. `transmit` and `propagate` ask it for one
    window after another of a single link. To write a channel of your own, subclass
    `SimpleChannel`, or subclass this and give `filter` and `heard_between_s`.

    Attributes
    ----------
    links
        How many links there are.
    hydrophones
        How many hydrophones each link has.
    seed
        The seed from which `transmit` draws the noise of a single link.
    wind_mps
        The wind that raises its waves, if any, which ambient noise then shares.
    measured
        Whether it was measured. It then has no absolute level, and its record starts at time zero.
    """

    links: int = 1
    hydrophones: int = 1
    seed: int = 0
    wind_mps: float | None = None
    measured: bool = False

    @abstractmethod
    def filter(self, window: ChannelWindow) -> ChannelFilter:
        """Make every link ready for some samples of output.

        Parameters
        ----------
        window
            The rate, the carrier and the span of time that is wanted.

        Returns
        -------
        ChannelFilter
            What must be sent to fill the window, and the function that takes it.
        """

    @abstractmethod
    def heard_between_s(self, first_sent_s: float, last_sent_s: float) -> tuple[float, float]:
        """Work out how long a signal is heard for.

        Parameters
        ----------
        first_sent_s, last_sent_s
            The times at which the signal starts and ends.

        Returns
        -------
        tuple of float
            The time of its first arrival, and that of its last echo.
        """

    def doppler_range(self, start_s: float, end_s: float) -> tuple[float, float]:
        """Bound the Doppler scales, so that a signal can be given room in its band.

        Parameters
        ----------
        start_s, end_s
            The times between which something is heard.

        Returns
        -------
        tuple of float
            The least and the greatest scale, positive when a path shortens.
        """
        return 0.0, 0.0

    @property
    def step_s(self) -> float:
        """The time over which cubics can follow the channel's changes."""
        return KNOT_STEP_S

    @property
    def array_m(self) -> Floats | None:
        """Each hydrophone's x and depth at time zero, as (hydrophone, 2), if they are known."""
        return None

    def reseeded(self, seed: int) -> Self:
        """Copy a single link, to draw all that is random in it again.

        Parameters
        ----------
        seed
            The new seed.

        Returns
        -------
        ChannelModel
            The copy.
        """
        other = copy.copy(self)
        other.seed = seed
        return other

    def impulse_response(
        self, *, duration_s: float | None = None, sample_rate_hz: float | None = None
    ) -> ImpulseResponse:
        """Give a single link as taps against time and delay, if the channel can.

        Parameters
        ----------
        duration_s, sample_rate_hz
            How long a simulated channel is sounded for, by default 20 s, and the rate of its taps,
            by default half the frequency at which it was traced. A measured one has its own.

        Returns
        -------
        ImpulseResponse
            The time-varying impulse response.
        """
        raise ValueError(f"{type(self).__name__} does not give its impulse response")

    def send_signal(self, signal: Signal, start_s: float | None, samples: int | None) -> Signal:
        """Do the work of `propagate`, at the signal's own rate.

        Parameters
        ----------
        signal, start_s, samples
            These are as in `propagate`.

        Returns
        -------
        Signal
            What each hydrophone hears.
        """
        rate_hz, sent_s = signal.sample_rate_hz, signal.start_s
        first_s, last_s = self.heard_between_s(sent_s, sent_s + (signal.samples.size - 1) / rate_hz)
        if start_s is None:
            start_s = sent_s + math.floor((first_s - sent_s) * rate_hz + _ROUNDING) / rate_hz
        require_between(-math.inf, math.inf, start_s=start_s)
        if samples is None:
            samples = math.ceil((last_s - start_s) * rate_hz - _ROUNDING) + 1
        most = MAX_OUTPUT_SAMPLES // self.hydrophones
        require_between(1, most, **{"the output's length": samples})
        bands.require_no_aliasing(signal, *self.doppler_range(first_s, last_s))
        wide, step = bands.with_room(signal)
        rows = self._heard(wide.to_stream(), wide.start_s, start_s, step * samples)[:, ::step]
        return Signal(
            rows[0] if len(rows) == 1 else rows, rate_hz, signal.carrier_hz, start_s=start_s
        )

    def send_stream(
        self, sent: Stream, spectrum: PowerSpectrum, start_s: float
    ) -> tuple[Stream, float]:
        """Do the work of `transmit`, in the narrowest band that holds the signal.

        Parameters
        ----------
        sent
            One signal of any length and rate, real or complex.
        spectrum
            Its power spectrum.
        start_s
            The channel's time when the first sample is sent.

        Returns
        -------
        tuple of Stream and float
            What is heard, in the form that it was sent in, and the delay of its first sample.
        """
        rate_hz, carrier_hz = sent.sample_rate_hz, sent.carrier_hz or 0.0
        band_hz = spectrum.band_hz(_STRAY_POWER)
        first_s, last_s = self.heard_between_s(start_s, start_s + (sent.samples - 1) / rate_hz)
        delay_s = math.floor((first_s - start_s) * rate_hz + _ROUNDING) / rate_hz
        samples = math.ceil((last_s - start_s - delay_s) * rate_hz - _ROUNDING) + 1
        least, most = self.doppler_range(first_s, last_s)
        bands.require_room_for_doppler(sent, spectrum.sounding, least, most)
        scale = max(-least, most) + _WAVE_DOPPLER_PER_MPS * (self.wind_mps or 0.0)
        spread_hz = scale * abs(band_hz[1]) + 0.25 / self.step_s
        wide_hz = band_hz[0] - spread_hz, band_hz[1] + spread_hz

        needed_hz = max((wide_hz[1] - wide_hz[0]) / _FLAT_SHARE, MIN_KNOT_SAMPLES / self.step_s)
        work_hz, center_hz = bands.convenient_rate_hz(needed_hz, rate_hz), sum(band_hz) / 2
        inside = resample(
            sent, sample_rate_hz=work_hz, carrier_hz=center_hz, band_hz=band_hz, rings=True
        )

        def fetch(start: int, count: int) -> Samples:
            return self._heard(inside, start_s, start_s + delay_s + start / work_hz, count)

        heard = replace(
            inside,
            channels=self.hydrophones,
            samples=math.ceil(samples * work_hz / rate_hz),
            fetch=fetch,
            rings=True,
        ).scaled(np.exp(2j * np.pi * ((center_hz - carrier_hz) * delay_s % 1)))
        outside = resample(
            heard, sample_rate_hz=rate_hz, carrier_hz=sent.carrier_hz, band_hz=wide_hz
        )
        return replace(outside, samples=samples), delay_s

    def _longest_window(self, sample_rate_hz: float) -> int:
        """Return how many samples one filter may make, which bounds memory."""
        return USUAL_WINDOW

    def _heard(self, sent: Stream, sent_start_s: float, start_s: float, samples: int) -> Samples:
        """Return (hydrophone, sample) of a single link, a window at a time."""
        if self.links != 1:
            raise ValueError(f"one signal goes through one link, and the channel has {self.links}")
        rate_hz = sent.sample_rate_hz

        def part(done: int, count: int) -> Samples:
            ready = self.filter(
                ChannelWindow(
                    sample_rate_hz=rate_hz,
                    carrier_hz=sent.carrier_hz or 0.0,
                    start_s=start_s + done / rate_hz,
                    samples=count,
                    clock_s=sent_start_s,
                    earliest_s=-math.inf if sent.rings else sent_start_s,
                )
            )
            first = round((ready.sent_start_s[0] - sent_start_s) * rate_hz)
            needed = int(ready.sent_samples[0])
            needed = max(needed if sent.rings else min(needed, sent.samples - first), 1)
            inputs = np.ascontiguousarray(sent.read(first, needed)[0])
            return np.asarray(ready.apply(inputs, np.array([[0, needed]]), 0)[0])

        # Fewer hydrophones come in blocks long enough for the caller to share among the cores.
        threads = MAX_THREADS if self.hydrophones > SHARED_CHANNELS else 1
        longest = min(
            self._longest_window(rate_hz), max(-(-samples // threads), _LEAST_SHARED_WINDOW)
        )
        if samples <= longest:
            return part(0, samples)
        size = math.ceil(samples / math.ceil(samples / longest))
        out = np.empty((self.hydrophones, samples), np.complex64)

        def fill(firsts: Iterator[int]) -> None:
            for done in firsts:
                out[:, done : done + size] = part(done, min(size, samples - done))

        share(fill, range(0, samples, size), threads)
        return out
