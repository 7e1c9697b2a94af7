"""One window of a time-varying channel, as steady motion and perturbations of it."""

import math

import numpy as np

from uwasim.channel.arrivals import TimeVaryingPaths
from uwasim.channel.multipath import MultipathFilter, knot_times
from uwasim.channel.perturbations import Perturbations
from uwasim.channel.window import ChannelFilter, ChannelWindow
from uwasim.core.arrays import Floats, Integers, Samples
from uwasim.core.lanes import WIDTH
from uwasim.core.paths import Paths

_FILTER_SAMPLES = 128  # A first guess at the reach of the absorption filters.


def perturbed_filter(
    channel: TimeVaryingPaths, window: ChannelWindow, reach: int = _FILTER_SAMPLES
) -> ChannelFilter:
    """Return the filter of a single link. Times inside are counted from the window's start."""
    rate_hz, start_s, count = window.sample_rate_hz, window.start_s, window.samples
    clock_s = start_s if window.clock_s is None else window.clock_s
    margin_s = (reach + 2 * WIDTH) / rate_hz
    time_s = knot_times(start_s - margin_s, start_s + count / rate_hz + margin_s, channel.step_s)
    arrivals = channel.arrivals(time_s)
    level = np.abs(arrivals.gain).max(axis=1)
    rows = np.flatnonzero(level)
    shape = 1, channel.hydrophones, count
    if rows.size == 0:  # The whole window lies in a shadow.
        return ChannelFilter(
            sent_start_s=np.array([clock_s]),
            sent_samples=np.ones(1, np.int64),
            apply=lambda *_: np.zeros(shape, np.complex64),
            sent_at=np.zeros_like,
            lead_samples=np.zeros(1),
            doppler=np.zeros(1),
        )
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
    sent_s = (time_s - delay_s) + (start_s - clock_s)
    first = math.floor(sent_s.min() * rate_hz)
    multipath = MultipathFilter(
        paths,
        sample_rate_hz=rate_hz,
        carrier_hz=window.carrier_hz,
        sent_start_s=clock_s - start_s + first / rate_hz,
        heard_start_s=0.0,
        samples=count,
        slack_m=float(longer_m.max()),
    )
    if multipath.reach_samples > reach:
        return perturbed_filter(channel, window, multipath.reach_samples)
    changes = Perturbations(time_s, later_s, arrivals.gain[rows] / level[:, None], longer_m)

    def apply(inputs: Samples, runs: Integers, _: int) -> Samples:
        heard = multipath.apply(inputs, runs.repeat(hydrophones.size, axis=0), changes=changes)
        if hydrophones.size == channel.hydrophones:
            return heard[None]
        out = np.zeros(shape, np.complex64)
        out[0, hydrophones] = heard
        return out

    def sent_at(heard_s: Floats) -> Floats:
        return np.asarray(np.interp(heard_s, time_s, sent_s.max(axis=0)) * rate_hz - first)

    return ChannelFilter(
        sent_start_s=np.array([clock_s + first / rate_hz]),
        sent_samples=np.array([math.ceil(sent_s.max() * rate_hz) - first]),
        apply=apply,
        sent_at=sent_at,
        lead_samples=sent_at(np.zeros(1)),
        doppler=multipath.mean_doppler.mean(keepdims=True),
    )
