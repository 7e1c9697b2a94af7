"""Channels that are a plain function of a signal."""

import math
from abc import abstractmethod
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from uwasim.channel.interpolation import HALF_TAPS
from uwasim.channel.model import ChannelModel
from uwasim.channel.multipath import read_between_samples
from uwasim.channel.window import ChannelFilter, ChannelWindow
from uwasim.core.arrays import Integers, Samples, finite_array
from uwasim.core.signal import Signal

_ON_CLOCK = 1e-6  # Of a sample.


class SimpleChannel(ChannelModel):
    """The base of a channel of your own, which needs only `apply`.

    Set `delay_limits_s` and `hydrophones` in the subclass, and add the class to `CHANNELS` to use
    it by name. The channel must be linear, as long signals reach it in pieces and in any order.

    Parameters
    ----------
    seeds
        One for each link. `apply` draws all that is random from its link's seed.

    Attributes
    ----------
    delay_limits_s
        The least and the greatest delay that the channel gives. The least is negative if a filter
        rings before its input.

    Examples
    --------
    >>> import uwasim as uw
    >>> class Quieter(SimpleChannel):
    ...     def apply(self, sent, seed):
    ...         return sent.samples / 2
    >>> sent = Signal(samples=np.ones(100), sample_rate_hz=1000, carrier_hz=8000)
    >>> float(uw.propagate(sent, Quieter()).samples[50].real)
    0.5
    """

    delay_limits_s: tuple[float, float] = (0.0, 0.0)

    def __init__(self, seeds: ArrayLike = 0) -> None:
        self._seeds: list[int] = np.ravel(seeds).tolist()
        self.links, self.seed = len(self._seeds), self._seeds[0]

    @abstractmethod
    def apply(self, sent: Signal, seed: int) -> ArrayLike:
        """Send a piece of a signal through one link.

        Parameters
        ----------
        sent
            Complex baseband, with its `start_s`. Its rate and carrier may be any that hold the
            signal. It has margins for `delay_limits_s`, so what happens at its ends is not used.
        seed
            The link's seed.

        Returns
        -------
        array_like, shape (sample,) or (hydrophone, sample)
            What is heard at the times of the samples of `sent`.
        """

    def heard_between_s(self, first_sent_s: float, last_sent_s: float) -> tuple[float, float]:
        return first_sent_s + self.delay_limits_s[0], last_sent_s + self.delay_limits_s[1]

    def reseeded(self, seed: int) -> Self:
        other = super().reseeded(seed)
        other._seeds, other.links = [seed], 1
        return other

    def filter(self, window: ChannelWindow) -> ChannelFilter:
        rate_hz, (least_s, most_s) = window.sample_rate_hz, self.delay_limits_s
        ticks = 0.0 if window.clock_s is None else (window.start_s - window.clock_s) * rate_hz
        late = 0.0 if abs(ticks - round(ticks)) < _ON_CLOCK else ticks % 1
        spare = 2 * HALF_TAPS if late else 0
        lead = math.ceil(max(most_s, 0) * rate_hz) + spare + late
        count = math.ceil(lead) + window.samples + math.ceil(max(-least_s, 0) * rate_hz) + spare
        each, start_s = np.ones(self.links), window.start_s - lead / rate_hz
        first_sent = lead - max(least_s, 0) * rate_hz
        return ChannelFilter(
            sent_start_s=each * start_s,
            sent_samples=np.full(self.links, count),
            apply=partial(self._apply, window, lead, count),
            sent_at=lambda time_s: time_s * rate_hz + first_sent,
            lead_samples=each * first_sent,
            doppler=each * 0.0,
        )

    def _apply(
        self,
        window: ChannelWindow,
        lead: float,
        count: int,
        inputs: Samples,
        runs: Integers,
        first: int,
    ) -> Samples:
        start_s = window.start_s - lead / window.sample_rate_hz
        heard = np.empty((len(runs), self.hydrophones, count), np.complex64)
        for row, (start, stop) in enumerate(runs):
            samples = inputs[start : min(stop, start + count)]
            if samples.size < count:
                samples = np.pad(samples, (0, count - samples.size))
            heard[row] = self._checked(samples, window, start_s, self._seeds[first + row])
        if lead % 1 == 0:
            return heard[..., int(lead) : int(lead) + window.samples]
        shifted = read_between_samples(
            heard.reshape(-1, count), sample_rate_hz=1.0, start_s=lead, samples=window.samples
        )
        return shifted.reshape(len(runs), self.hydrophones, -1)

    def _checked(
        self, samples: Samples, window: ChannelWindow, start_s: float, seed: int
    ) -> Samples:
        sent = Signal(samples, window.sample_rate_hz, window.carrier_hz, start_s=start_s)
        name = f"{type(self).__name__}.apply"
        heard = np.atleast_2d(finite_array(name, self.apply(sent, seed), np.complex64))
        if heard.shape != (shape := (self.hydrophones, samples.size)):
            raise ValueError(f"{name} must return the shape {shape}, got {heard.shape}")
        return heard


class NoChannel(SimpleChannel):
    """A receiver that hears what was sent."""

    def apply(self, sent: Signal, seed: int) -> ArrayLike:
        return sent.samples

    def _checked(
        self, samples: Samples, window: ChannelWindow, start_s: float, seed: int
    ) -> Samples:
        return samples  # The checks would cost more than the rest of this channel.
