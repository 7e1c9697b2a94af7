"""Sends a stream through a changing channel, a stretch at a time."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from uwasim.channel.multipath import Channels, knot_times, sent_time_s
from uwasim.channel.perturbations import Changes
from uwasim.channel.time_varying import Channel
from uwasim.core.arrays import Integers, Samples
from uwasim.core.lanes import WIDTH
from uwasim.core.paths import Paths
from uwasim.core.spool import MAX_THREADS, SHARED_CHANNELS
from uwasim.core.stream import Stream
from uwasim.core.threads import share

_STRETCH_SAMPLES, _STEADY_SAMPLES = 1 << 18, 1 << 15
_STRETCH_KNOTS = 1 << 16  # Of all paths together.
_LEAST_KNOTS = 16
_FILTER_SAMPLES = 128  # A first guess at the reach of the absorption filters.


def hear(
    sent: Stream, channel: Channel, *, sent_start_s: float, heard_start_s: float, samples: int
) -> Stream:
    """Return what each hydrophone hears of a baseband stream, at the same rate and carrier."""
    rate_hz = sent.sample_rate_hz
    knots = max(_STRETCH_KNOTS // max(channel.paths, 1), _LEAST_KNOTS)
    longest = math.ceil(knots * channel.step_s * rate_hz)
    longest = min(max(longest, _STEADY_SAMPLES) if channel.steady else longest, _STRETCH_SAMPLES)
    # Fewer hydrophones come in blocks long enough for the caller to share among the cores.
    threads = MAX_THREADS if channel.hydrophones > SHARED_CHANNELS else 1

    def fetch(start: int, count: int) -> Samples:
        out = np.zeros((channel.hydrophones, count), np.complex64)
        size = math.ceil(count / math.ceil(count / longest))

        def fill(firsts: Iterator[int]) -> None:
            for done in firsts:
                start_s, part = heard_start_s + (start + done) / rate_hz, out[:, done : done + size]
                if channel.steady is None:
                    _fill(part, sent, channel, sent_start_s, start_s, _FILTER_SAMPLES)
                else:
                    _fill_steady(part, sent, channel.steady, sent_start_s, start_s)

        share(fill, range(0, count, size), threads)
        return out

    return Stream(
        sample_rate_hz=rate_hz,
        carrier_hz=sent.carrier_hz,
        channels=channel.hydrophones,
        samples=samples,
        fetch=fetch,
        rings=True,
    )


def _fill_steady(
    out: Samples, sent: Stream, paths: Paths, sent_start_s: float, start_s: float
) -> None:
    rate_hz, count = sent.sample_rate_hz, out.shape[1]
    ready = partial(
        Channels,
        paths,
        sample_rate_hz=rate_hz,
        carrier_hz=sent.carrier_hz or 0.0,
        heard_start_s=start_s,
        samples=count,
    )
    spare = ready().reach_samples + 2 * WIDTH
    first = math.floor((sent_time_s(paths, start_s).min() - sent_start_s) * rate_hz) - spare
    channels = ready(sent_start_s=sent_start_s + first / rate_hz)
    _apply(out, slice(None), channels, sent.read(first, int(channels.sent_samples.max())), None)


def _apply(
    out: Samples, rows: slice | Integers, channels: Channels, sent: Samples, changes: Changes | None
) -> None:
    runs = np.full((channels.sent_samples.size, 2), (0, sent.shape[1]))
    out[rows] = channels.apply(np.ascontiguousarray(sent[0]), runs, changes=changes)


def _fill(
    out: Samples, sent: Stream, channel: Channel, sent_start_s: float, start_s: float, reach: int
) -> None:
    """Take each path as steady motion over the stretch, and the rest of it as changes."""
    rate_hz, count = sent.sample_rate_hz, out.shape[1]
    margin_s = (reach + 2 * WIDTH) / rate_hz
    time_s = knot_times(start_s - margin_s, start_s + count / rate_hz + margin_s, channel.step_s)
    arrivals = channel.arrivals(time_s)
    level = np.abs(arrivals.gain).max(axis=1)
    rows = np.flatnonzero(level)
    if rows.size == 0:
        return
    hydrophones, receiver = np.unique(arrivals.hydrophone[rows], return_inverse=True)
    delay_s, length_m, level = arrivals.delay_s[rows], arrivals.length_m[rows], level[rows]
    time_s -= start_s
    doppler = (delay_s[:, 0] - delay_s[:, -1]) / (time_s[-1] - time_s[0])
    middle_m = (length_m.max(axis=1) + length_m.min(axis=1)) / 2
    paths = Paths(
        delay_s=delay_s[:, 0] + doppler * time_s[0],
        gain=level,
        doppler=doppler,
        receiver=receiver,
        frequency_hz=channel.frequency_hz,
        absorption=channel.absorption,
        length_m=middle_m,
    )
    longer_m = length_m - middle_m[:, None]
    later_s = delay_s - paths.delay_s[:, None] + np.outer(doppler, time_s)
    sent_s = (time_s - delay_s) + (start_s - sent_start_s)
    first = math.floor(sent_s.min() * rate_hz)
    channels = Channels(
        paths,
        sample_rate_hz=rate_hz,
        carrier_hz=sent.carrier_hz or 0.0,
        sent_start_s=sent_start_s - start_s + first / rate_hz,
        heard_start_s=0.0,
        samples=count,
        slack_m=float(longer_m.max()),
    )
    if channels.reach_samples > reach:
        _fill(out, sent, channel, sent_start_s, start_s, channels.reach_samples)
        return
    changes = Changes(time_s, later_s, arrivals.gain[rows] / level[:, None], longer_m)
    signal = sent.read(first, math.ceil(sent_s.max() * rate_hz) - first)
    _apply(out, hydrophones, channels, signal, changes)
