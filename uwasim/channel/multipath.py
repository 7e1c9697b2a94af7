"""Multipath as a filter, made ready for one sample rate, carrier and span of time."""

import math

import numpy as np
from numpy.typing import ArrayLike

from uwasim.channel import perturbations, summation
from uwasim.channel.band_absorption import design_filters
from uwasim.channel.interpolation import HALF_TAPS, interpolator_for
from uwasim.channel.perturbations import MIN_KNOT_SAMPLES, Knots, Perturbations, make_knots
from uwasim.core.arrays import Floats, Integers, Samples, run_starts
from uwasim.core.lanes import WIDTH, whole_blocks
from uwasim.core.paths import Paths

MAX_DOPPLER = 0.05
_SEGMENT_SAMPLES = 8192  # Keeps a segment's polynomials in the second-level cache.
# Changing paths with Doppler scales up to this share one interpolator, whatever their batch holds.
_USUAL_DOPPLER = 0.0125


def sent_time_s(paths: Paths, t: Floats | float) -> Floats:
    """Return when each path's signal was sent, if it is heard at time t."""
    if not np.count_nonzero(paths.doppler_rate_per_s):
        return t + t * paths.doppler - paths.delay_s
    return t + t * (paths.doppler + 0.5 * t * paths.doppler_rate_per_s) - paths.delay_s


def heard_time_s(paths: Paths, sent_s: Floats | float) -> Floats:
    """Return when each path delivers what was sent at some time."""
    scale, due_s = 1 + paths.doppler, sent_s + paths.delay_s
    if not np.count_nonzero(paths.doppler_rate_per_s):
        return due_s / scale
    discriminant = scale * scale + 2 * paths.doppler_rate_per_s * due_s
    return 2 * due_s / (scale + np.sqrt(np.maximum(discriminant, 0)))


def require_reached(paths: Paths, counts: Integers) -> None:
    if np.count_nonzero(counts) < counts.size:
        raise ValueError(f"no path reaches receivers {paths.unreached}, so they would hear nothing")


def usable_doppler(doppler: Floats) -> tuple[float, float]:
    """Return the extreme Doppler scales, and refuse those that the kernel was not made for."""
    least, most = float(doppler[doppler.argmin()]), float(doppler[doppler.argmax()])
    if not max(-least, most) <= MAX_DOPPLER:
        raise ValueError(
            f"a Doppler scale reaches {max(-least, most):g}, past the limit of {MAX_DOPPLER}; "
            "it is the closing speed divided by the speed of sound"
        )
    return least, most


class MultipathFilter:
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
    clock_s, earliest_s
        If inputs choose their own start, it is a whole number of samples from `clock_s`, and no
        sooner than `earliest_s`.
    hydrophones
        Receivers come in groups of this many, whose inputs start together.
    slack_s, slack_m
        How far the changes given to `apply` move each delay, and any length.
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
        clock_s: float | None = None,
        earliest_s: float = -math.inf,
        hydrophones: int = 1,
        slack_s: Floats | None = None,
        slack_m: float = 0.0,
    ) -> None:
        if paths.receivers > 1 and np.count_nonzero(paths.receiver[1:] < paths.receiver[:-1]):
            raise ValueError("paths must be sorted by receiver")
        require_reached(paths, counts := paths.counts)
        first_doppler = middle_doppler = extremes = paths.doppler
        if np.count_nonzero(rates := paths.doppler_rate_per_s):
            first_doppler = paths.doppler + rates * heard_start_s
            last_doppler = first_doppler + rates * (samples / sample_rate_hz)
            middle_doppler = (first_doppler + last_doppler) / 2
            extremes = np.concatenate([first_doppler, last_doppler])
        least, most = usable_doppler(extremes)

        self.mean_doppler = paths.power_weighted_mean(middle_doppler)
        self._samples, self._rate_hz, self._heard_start_s = samples, sample_rate_hz, heard_start_s
        self._starts = run_starts(counts)
        self._most_paths = max(counts.tolist())
        self._carrier_cycles = carrier_hz / sample_rate_hz
        self._shift_cycles = self.mean_doppler * self._carrier_cycles
        self._interpolator = interpolator_for(max(-least, most))
        self._filters = design_filters(
            paths,
            self._starts,
            self.mean_doppler,
            sample_rate_hz=sample_rate_hz,
            carrier_hz=carrier_hz,
            slack_m=slack_m,
        )

        self.reach_samples = self._filters.taps.shape[2] // 2
        starts = self._starts[:-1]
        first_sent_s = sent_time_s(paths, heard_start_s)
        last_sent_s = sent_time_s(paths, heard_start_s + samples / sample_rate_hz)
        margin_s = (self._filters.taps.shape[2] + HALF_TAPS) / sample_rate_hz
        needed_s = first_sent_s
        if slack_s is not None:
            needed_s, last_sent_s = first_sent_s - slack_s, last_sent_s + slack_s
        groups = starts[::hydrophones]
        sent_s = np.minimum.reduceat(needed_s, groups).repeat(hydrophones) - margin_s
        if sent_start_s is not None:
            sent_s[:] = sent_start_s
        elif clock_s is not None:
            ticks = np.floor((sent_s - clock_s) * sample_rate_hz)
            sent_s = np.maximum(clock_s + ticks / sample_rate_hz, earliest_s)
        self.sent_start_s: Floats = sent_s
        latest_s = np.maximum.reduceat(last_sent_s, groups).repeat(hydrophones)
        sent_duration_s = latest_s + margin_s - sent_s
        self.sent_samples = np.ceil(sent_duration_s * sample_rate_hz).astype(np.int64)

        table = self._table = np.empty((len(paths), 6))
        own_start_s = sent_s[paths.receiver]
        lead = (first_sent_s - own_start_s) * sample_rate_hz
        phase_rad = np.arctan2(paths.gain.imag, paths.gain.real)
        clock_cycles = carrier_hz * (own_start_s - heard_start_s)
        table[:, summation.LEAD] = lead
        table[:, summation.SLOPE] = first_doppler
        table[:, summation.CURVE] = rates / (2 * sample_rate_hz)
        table[:, summation.PHASE] = phase_rad / (2 * np.pi) + clock_cycles
        table[:, summation.AMPLITUDE] = self._filters.amplitude
        table[:, summation.RELATIVE_LENGTH] = self._filters.relative_length

        # Paths are this far apart at most, even if Doppler drives them apart all the while.
        apart = np.maximum.reduceat(lead, starts) - np.minimum.reduceat(lead, starts)
        self._spread = int(max(apart.tolist()) + (most - least) * samples) + 1

    def apply(
        self,
        inputs: Samples,
        input_runs: Integers,
        *,
        first: int = 0,
        changes: Perturbations | None = None,
    ) -> Samples:
        """Return what some receivers hear, counted from `first`, as (receiver, sample).

        Each row of `input_runs` holds where one's signal starts and stops in `inputs`. `changes`
        has a row for each path of these receivers, at times that span `knot_times`.
        """
        rows = slice(first, first + len(input_runs))
        if not (0 <= first < rows.stop < self._starts.size and input_runs.shape[1:] == (2,)):
            raise ValueError(f"there are no receivers {rows.start} to {rows.stop - 1}")
        taps = self._filters.taps[rows]
        padded = whole_blocks(self._samples)
        segment = min(whole_blocks(max(_SEGMENT_SAMPLES, 2 * self._spread)), padded)
        read = int((segment + taps.shape[2] + WIDTH) * (1 + 4 * MAX_DOPPLER)) + self._spread
        knots, interpolator = None, self._interpolator
        if changes is not None:
            knots, doppler = self._knots(changes, slice(*self._starts[[rows.start, rows.stop]]))
            interpolator = interpolator_for(max(doppler, _USUAL_DOPPLER))
            read += math.ceil(2 * np.ptp(knots.values[:, perturbations.LEAD])) + 2
        scratch = summation.make_scratch(
            input_span=min(read, inputs.size),
            segment=segment,
            paths=self._most_paths,
            taps=taps.shape[2],
            steady=knots is None,
        )
        out = np.empty((len(input_runs), padded), np.complex64)
        frozen = inputs.view()
        frozen.flags.writeable = False  # One type of array, so one compilation.
        summation.sum_paths(
            frozen,
            input_runs,
            self._table,
            self._starts[first:],
            knots,
            self._carrier_cycles,
            (taps, self._filters.half_taps[rows], self._shift_cycles[rows]),
            interpolator,
            segment,
            scratch,
            out,
        )
        return out[:, : self._samples]

    def knot_times(self, step_s: float) -> Floats:
        """Return the multiples of a step at which `apply` needs changes."""
        margin_s = (self.reach_samples + 2 * WIDTH) / self._rate_hz
        end_s = self._heard_start_s + self._samples / self._rate_hz
        return knot_times(self._heard_start_s - margin_s, end_s + margin_s, step_s)

    def _knots(self, changes: Perturbations, paths: slice) -> tuple[Knots, float]:
        """Return changes in the kernel's units, and the greatest Doppler scale with them."""
        time_s, table = changes.time_s, self._table[paths]
        step_s = (time_s[-1] - time_s[0]) / (time_s.size - 1)
        if step_s * self._rate_hz < MIN_KNOT_SAMPLES - 1e-6:
            raise ValueError(
                f"the channel changes too fast for a sample rate of {self._rate_hz:g} Hz; "
                f"it needs {MIN_KNOT_SAMPLES / step_s:.4g} Hz"
            )
        values = np.zeros((len(table), 4, time_s.size))
        gain = changes.gain
        if changes.length_m is not None:
            gain = gain * np.exp(changes.length_m * self._filters.nepers_per_m[paths, None])
            values[:, perturbations.LENGTH] = (
                changes.length_m * self._filters.relative_per_m[paths, None]
            )
        values[:, perturbations.LEAD] = changes.delay_s * -self._rate_hz
        values[:, perturbations.REAL], values[:, perturbations.IMAG] = gain.real, gain.imag
        first_sample = (time_s[0] - self._heard_start_s) * self._rate_hz
        knots = make_knots(
            values, first_sample=first_sample, per_sample=1 / (step_s * self._rate_hz)
        )

        ends = np.array([-self.reach_samples, self._samples + self.reach_samples + 2 * WIDTH])
        needed = (ends - first_sample) * knots.per_sample
        if needed[0] < 1 or needed[1] > time_s.size - 2:
            raise ValueError("the changes do not span the output")
        steady = np.abs(table[:, summation.SLOPE]) + np.abs(table[:, summation.CURVE]) * 2 * ends[1]
        doppler = steady + np.abs(np.diff(changes.delay_s)).max(axis=1) / step_s
        return knots, usable_doppler(doppler)[1]


def read_between_samples(
    rows: Samples, *, sample_rate_hz: float, start_s: float, samples: int, doppler: ArrayLike = 0.0
) -> Samples:
    """Read each row from any time on, at its own Doppler scale, and leave the carrier alone."""
    count, size = rows.shape
    index = np.arange(count)
    multipath = MultipathFilter(
        Paths(np.zeros(count), np.ones(count), doppler, receiver=index),
        sample_rate_hz=sample_rate_hz,
        carrier_hz=0.0,
        heard_start_s=start_s,
        sent_start_s=0.0,
        samples=samples,
    )
    return multipath.apply(rows.ravel(), size * (index[:, None] + np.arange(2)))


def knot_times(start_s: float, end_s: float, step_s: float) -> Floats:
    """Return multiples of a step, with enough to spare for cubics from the start to the end."""
    first, last = math.floor(start_s / step_s) - 2, math.ceil(end_s / step_s) + 2
    return step_s * np.arange(first, last + 1, dtype=np.float64)
