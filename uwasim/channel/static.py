"""Channels whose paths keep their gains and move steadily."""

from functools import partial

import numpy as np

from uwasim.channel.model import MAX_OUTPUT_SAMPLES, ChannelModel
from uwasim.channel.multipath import (
    MultipathFilter,
    heard_time_s,
    require_reached,
    sent_time_s,
    usable_doppler,
)
from uwasim.channel.window import ChannelFilter, ChannelWindow
from uwasim.core.arrays import Floats, Integers, Samples, run_starts
from uwasim.core.paths import Paths


class StaticChannel(ChannelModel):
    """Multipath in which each path has a fixed gain, Doppler scale and acceleration.

    Each link owns `hydrophones` receivers of the paths in a row. By default there is one link.
    """

    def __init__(self, paths: Paths, *, hydrophones: int | None = None) -> None:
        require_reached(paths, paths.counts)
        self._doppler_range = usable_doppler(paths.doppler)
        self.hydrophones = hydrophones or paths.receivers
        self.links = paths.receivers // self.hydrophones
        if paths.receivers > 1 and np.count_nonzero(paths.receiver[1:] < paths.receiver[:-1]):
            paths = paths[np.argsort(paths.receiver, kind="stable")]
        self.paths = paths
        # A subclass may split the paths into more rows, and move their delays by up to the slack.
        self._rows = paths
        self._slack_s: Floats | None = None

    def heard_between_s(self, first_sent_s: float, last_sent_s: float) -> tuple[float, float]:
        first_s, last_s = heard_time_s(self._rows, np.array([[first_sent_s], [last_sent_s]]))
        if self._slack_s is not None:
            first_s, last_s = first_s - self._slack_s, last_s + self._slack_s
        return float(first_s[first_s.argmin()]), float(last_s[last_s.argmax()])

    def doppler_range(self, start_s: float, end_s: float) -> tuple[float, float]:
        if not np.count_nonzero(rates := self.paths.doppler_rate_per_s):
            return self._doppler_range
        scales = self.paths.doppler + rates * [[start_s], [end_s]]
        return float(scales.min()), float(scales.max())

    def filter(self, window: ChannelWindow) -> ChannelFilter:
        each = self.hydrophones
        multipath = MultipathFilter(
            self._rows,
            sample_rate_hz=window.sample_rate_hz,
            carrier_hz=window.carrier_hz,
            heard_start_s=window.start_s,
            samples=window.samples,
            clock_s=window.clock_s,
            earliest_s=window.earliest_s,
            hydrophones=each,
            slack_s=self._slack_s,
        )
        sent_samples, doppler = multipath.sent_samples[::each], multipath.mean_doppler
        if each > 1:
            doppler = doppler.reshape(-1, each).mean(axis=1)
        return ChannelFilter(
            sent_start_s=multipath.sent_start_s[::each],
            sent_samples=sent_samples,
            apply=partial(self._apply, multipath, window),
            sent_at=partial(self._sent_at, window, sent_samples),
            lead_samples=sent_samples - window.samples * (1 + doppler),
            doppler=doppler,
        )

    def _longest_window(self, sample_rate_hz: float) -> int:
        return MAX_OUTPUT_SAMPLES

    def _apply(
        self,
        multipath: MultipathFilter,
        window: ChannelWindow,
        inputs: Samples,
        runs: Integers,
        first: int,
    ) -> Samples:
        each = self.hydrophones
        rows = runs if each == 1 else runs.repeat(each, axis=0)
        heard = multipath.apply(inputs, rows, first=first * each)
        return heard.reshape(len(runs), each, -1)

    def _sent_at(self, window: ChannelWindow, sent_samples: Integers, time_s: Floats) -> Floats:
        paths, each = self.paths, self.hydrophones
        starts, start_s = run_starts(paths.counts)[:-1], window.start_s
        end_s = start_s + window.samples / window.sample_rate_hz
        # What is sent has the same margin before the earliest need and after the latest.
        earliest_s = np.minimum.reduceat(sent_time_s(paths, start_s), starts[::each])
        latest_s = np.maximum.reduceat(sent_time_s(paths, end_s), starts[::each])
        heard_s = start_s + time_s[paths.receiver // each]
        wanted_s = np.maximum.reduceat(sent_time_s(paths, heard_s), starts)[::each]
        from_middle_s = wanted_s - (earliest_s + latest_s) / 2
        return np.asarray(from_middle_s * window.sample_rate_hz + (sent_samples - 0.5) / 2)
