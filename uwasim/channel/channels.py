"""Paths made ready for one sample rate, carrier and stretch of time."""

import numpy as np

from uwasim.arrays import Floats, Integers, Samples, run_starts
from uwasim.channel import summation
from uwasim.channel.band_absorption import design_filters
from uwasim.channel.interpolation import HALF_TAPS, interpolator_for
from uwasim.channel.paths import Paths
from uwasim.compute.lanes import WIDTH, whole_blocks

MAX_DOPPLER = 0.05
_SEGMENT_SAMPLES = 8192  # Keeps a segment's polynomials in the second-level cache.


def _sent_time_s(paths: Paths, t: float) -> Floats:
    """Return when each path's signal was sent, if it is heard at time t."""
    return t + t * (paths.doppler + 0.5 * t * paths.doppler_rate_per_s) - paths.delay_s


def require_usable(paths: Paths, counts: Integers, doppler: Floats) -> None:
    """Refuse channels with no path, and time scales that the kernel was not made for."""
    if np.count_nonzero(counts) < counts.size:
        raise ValueError(f"no path reaches receivers {paths.unreached}, so they would hear nothing")
    if np.count_nonzero(np.abs(doppler) > MAX_DOPPLER):
        raise ValueError(
            f"a Doppler scale reaches {np.abs(doppler).max():g}, past the limit of {MAX_DOPPLER}; "
            "it is the closing speed divided by the speed of sound"
        )


class Channels:
    """The channel to each receiver of some paths, which may each be fed their own signal.

    Parameters
    ----------
    paths
        Sorted by receiver.
    heard_start_s, samples
        Time of each output's first sample, and its length.
    sent_start_s
        Time of each input's first sample. With None, each starts just early enough to fill its
        output, and `sent_samples` says how long it must then be.
    """

    def __init__(
        self,
        paths: Paths,
        *,
        sample_rate_hz: float,
        carrier_hz: float,
        heard_start_s: float,
        samples: int,
        sent_start_s: float | None = None,
    ) -> None:
        if np.count_nonzero(paths.receiver[1:] < paths.receiver[:-1]):
            raise ValueError("paths must be sorted by receiver")
        first_doppler = paths.doppler + paths.doppler_rate_per_s * heard_start_s
        last_doppler = first_doppler + paths.doppler_rate_per_s * (samples / sample_rate_hz)
        doppler = np.concatenate([first_doppler, last_doppler])
        counts = paths.counts
        require_usable(paths, counts, doppler)

        self.mean_doppler = paths.power_weighted_mean((first_doppler + last_doppler) / 2)
        self._samples = samples
        self._starts = run_starts(counts)
        self._most_paths = int(counts.max())
        self._carrier_cycles = carrier_hz / sample_rate_hz
        self._shift_cycles = self.mean_doppler * self._carrier_cycles
        least, most = self.doppler_range = float(doppler.min()), float(doppler.max())
        self._interpolator = interpolator_for(max(-least, most))
        self._filters = design_filters(
            paths,
            self._starts,
            self.mean_doppler,
            sample_rate_hz=sample_rate_hz,
            carrier_hz=carrier_hz,
        )

        starts = self._starts[:-1]
        first_sent_s = _sent_time_s(paths, heard_start_s)
        last_sent_s = _sent_time_s(paths, heard_start_s + samples / sample_rate_hz)
        margin_s = (self._filters.taps.shape[2] + HALF_TAPS) / sample_rate_hz
        sent_s = np.minimum.reduceat(first_sent_s, starts) - margin_s
        if sent_start_s is not None:
            sent_s[:] = sent_start_s
        sent_duration_s = np.maximum.reduceat(last_sent_s, starts) + margin_s - sent_s
        self.sent_samples = np.ceil(sent_duration_s * sample_rate_hz).astype(np.int64)

        table = self._table = np.empty((len(paths), 6))
        lead = (first_sent_s - sent_s[paths.receiver]) * sample_rate_hz
        clock_cycles = carrier_hz * (sent_s[paths.receiver] - heard_start_s)
        table[:, summation.LEAD] = lead
        table[:, summation.SLOPE] = first_doppler
        table[:, summation.CURVE] = paths.doppler_rate_per_s / (2 * sample_rate_hz)
        table[:, summation.PHASE] = np.angle(paths.gain) / (2 * np.pi) + clock_cycles
        table[:, summation.AMPLITUDE] = self._filters.amplitude
        table[:, summation.RELATIVE_LENGTH] = self._filters.relative_length

        # Paths are this far apart at most, even if Doppler drives them apart all the while.
        apart = np.maximum.reduceat(lead, starts) - np.minimum.reduceat(lead, starts)
        self._spread = int(apart.max() + (most - least) * samples) + 1

    def apply(self, inputs: Samples, input_runs: Integers, *, first: int = 0) -> Samples:
        """Return what some receivers hear, counted from `first`, as (receiver, sample).

        Each row of `input_runs` holds where one's signal starts and stops in `inputs`.
        """
        rows = slice(first, first + len(input_runs))
        if not (0 <= first < rows.stop < self._starts.size and input_runs.shape[1:] == (2,)):
            raise ValueError(f"there are no receivers {rows.start} to {rows.stop - 1}")
        taps = self._filters.taps[rows]
        padded = whole_blocks(self._samples)
        segment = min(whole_blocks(max(_SEGMENT_SAMPLES, 2 * self._spread)), padded)
        read = int((segment + taps.shape[2] + WIDTH) * (1 + 4 * MAX_DOPPLER)) + self._spread
        scratch = summation.make_scratch(
            input_span=min(read, inputs.size),
            segment=segment,
            paths=self._most_paths,
            taps=taps.shape[2],
        )
        out = np.empty((len(input_runs), padded), np.complex64)
        frozen = inputs.view()
        frozen.flags.writeable = False  # One type of array, so one compilation.
        summation.sum_paths(
            frozen,
            input_runs,
            self._table,
            self._starts[first:],
            self._carrier_cycles,
            (taps, self._filters.half_taps[rows], self._shift_cycles[rows]),
            self._interpolator,
            segment,
            scratch,
            out,
        )
        return out[:, : self._samples]
