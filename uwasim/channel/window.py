"""What a channel is asked for, and the filter with which it answers."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

from uwasim.core.arrays import Floats, Integers, Samples


@dataclass(frozen=True, kw_only=True, slots=True)
class ChannelWindow:
    """The baseband samples that are wanted from each hydrophone of a channel.

    Parameters
    ----------
    sample_rate_hz, carrier_hz
        The form of both what is sent and what is heard.
    start_s, samples
        The time of the first sample heard, and how many there are.
    clock_s
        If the input exists already, this is the time of one of its samples, and the filter must
        start on one. With None, the input is made to start wherever the filter asks.
    earliest_s
        Nothing is sent before this time, so the filter need not ask for it.
    """

    sample_rate_hz: float
    carrier_hz: float
    start_s: float
    samples: int
    clock_s: float | None = None
    earliest_s: float = -inf


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class ChannelFilter:
    """A channel made ready for one window. Its arrays have the shape (link,).

    Parameters
    ----------
    sent_start_s, sent_samples
        The time at which each link's input must start, and how long it must be to fill the window.
    apply
        `apply(samples, runs, first)` returns what some links hear, counted from `first`, as
        complex64 (link, hydrophone, sample). `samples` holds their inputs end to end, and each row
        of `runs` says where one starts and stops. Silence follows an input that is too short.
    sent_at
        `sent_at(time_s)` returns which sample of each input first arrives at that time after the
        window's start, so that a burst can be placed in a frame.
    lead_samples
        How much of each input has passed through the channel before the window starts.
    doppler
        The mean Doppler scale of each link, which moves the band of its signal.
    """

    sent_start_s: Floats
    sent_samples: Integers
    apply: Callable[[Samples, Integers, int], Samples]
    sent_at: Callable[[Floats], Floats]
    lead_samples: Floats
    doppler: Floats
