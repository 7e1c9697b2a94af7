"""Sends a stream through a changing channel, a stretch at a time."""

import math

import numpy as np

from uwasim.arrays import Samples
from uwasim.channel.changes import Changes
from uwasim.channel.channels import Channels, knot_times
from uwasim.channel.paths import Paths
from uwasim.channel.varying import Channel
from uwasim.compute.lanes import WIDTH
from uwasim.streaming.stream import Stream

_STRETCH_SAMPLES = 1 << 18
_STRETCH_KNOTS = 1 << 16  # Of all paths together.
_FILTER_SAMPLES = 128  # A first guess at the reach of the absorption filters.


def hear(
    sent: Stream, channel: Channel, *, sent_start_s: float, heard_start_s: float, samples: int
) -> Stream:
    """Return what each hydrophone hears of a baseband stream, at the same rate and carrier."""
    rate_hz = sent.sample_rate_hz
    knots = max(_STRETCH_KNOTS // max(channel.paths, 1), 32)
    longest = min(math.ceil(knots * channel.step_s * rate_hz), _STRETCH_SAMPLES)

    def fetch(start: int, count: int) -> Samples:
        out = np.zeros((channel.hydrophones, count), np.complex64)
        size = math.ceil(count / math.ceil(count / longest))
        for done in range(0, count, size):
            start_s = heard_start_s + (start + done) / rate_hz
            _fill(out[:, done : done + size], sent, channel, sent_start_s, start_s, _FILTER_SAMPLES)
        return out

    return Stream(
        sample_rate_hz=rate_hz,
        carrier_hz=sent.carrier_hz,
        channels=channel.hydrophones,
        samples=samples,
        fetch=fetch,
        rings=True,
    )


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
    signal = np.ascontiguousarray(sent.read(first, math.ceil(sent_s.max() * rate_hz) - first)[0])
    changes = Changes(time_s, later_s, arrivals.gain[rows] / level[:, None], longer_m)
    runs = np.full((hydrophones.size, 2), (0, signal.size))
    out[hydrophones] = channels.apply(signal, runs, changes=changes)
