"""Samples a simulated channel as a time-varying impulse response."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import scipy.fft

from uwasim.channel.arrivals import Arrivals, TimeVaryingPaths
from uwasim.core.arrays import Floats, Samples
from uwasim.core.attenuation import nepers_per_m
from uwasim.core.checks import require_positive
from uwasim.core.impulse_response import ImpulseResponse, fading_time_s

MAX_VALUES = 1 << 27  # A gigabyte of taps.
_HALF_PULSE, _PHASES, _GRID = 16, 64, 64
_EDGE_CYCLES = 0.03
_TIMES_AT_ONCE, _KNOTS_AT_ONCE, _PULSES_AT_ONCE = 128, 1 << 18, 64
_FADING_VALUES = 1 << 19
_SPLINE_ERROR = 1e-5  # In power. A tone of f cycles a knot has an error of 2 f**8.

Advance = Callable[[Floats], Floats]


def sound_channel(
    channel: TimeVaryingPaths,
    *,
    duration_s: float,
    sample_rate_hz: float,
    carrier_hz: float | None = None,
    time_rate_hz: float | None = None,
    taper: bool = False,
) -> ImpulseResponse:
    """Sound a simulated channel: sample it as a time-varying impulse response.

    This is channel sounding, not the deep sound channel. The motion that all paths share is kept
    apart from the taps, in `phase_rad`.

    Parameters
    ----------
    channel
        A `Channel`.
    duration_s
        The taps serve for signals that are sent from time zero for this long.
    sample_rate_hz, carrier_hz
        The baseband of the taps, which hold the middle 80% of it. The carrier is by default the
        frequency at which the channel was traced.
    time_rate_hz
        How often taps are taken. By default it is enough for a spline to follow them to -50 dB.
    taper
        Weigh the band by a Hann window. Paths then show without sidelobes, but a replay is tapered.

    Returns
    -------
    ImpulseResponse
        The taps, as (hydrophone, time, delay).

    Examples
    --------
    >>> from uwasim import Channel, Paths
    >>> two = Channel(Paths(delay_s=[0.5, 0.52], gain=[1, 1]))
    >>> response = sound_channel(two, duration_s=1, sample_rate_hz=4000, carrier_hz=12e3)
    >>> print(f"{response.statistics().delay_spread_s[0]:.4f}")
    0.0100
    """
    carrier_hz = carrier_hz or channel.frequency_hz
    if carrier_hz is None:
        raise ValueError("paths made by hand need carrier_hz")
    require_positive(duration_s=duration_s, sample_rate_hz=sample_rate_hz, carrier_hz=carrier_hz)
    _require_room(channel.hydrophones * duration_s * max(sample_rate_hz / 4, 1 / channel.step_s))
    first_s, last_s = channel.heard_between_s(0, duration_s)
    # Room for the pulses, and for the taps to drift apart.
    spare_s = 4 * _HALF_PULSE / sample_rate_hz + 4 * channel.step_s
    coarse_s = np.arange(first_s - spare_s, last_s + spare_s, channel.step_s)
    advance = _common_advance(channel, coarse_s, first_s)
    least_s, most_s, needed_hz = _extent(
        channel, coarse_s, advance, carrier_hz + sample_rate_hz / 2
    )
    time_rate_hz = float(needed_hz if time_rate_hz is None else time_rate_hz)
    require_positive(time_rate_hz=time_rate_hz)

    first_tap = math.floor(least_s * sample_rate_hz) - _HALF_PULSE - 1
    origin_s = first_tap / sample_rate_hz
    delays = math.ceil(most_s * sample_rate_hz) + _HALF_PULSE + 2 - first_tap
    times = math.ceil((duration_s + (delays + 1) / sample_rate_hz) * time_rate_hz) + 1
    _require_room(channel.hydrophones * times * delays)
    taps = np.zeros((channel.hydrophones, times, delays), np.complex64)

    # A replay reads its output at t + moved(t), and turns it by the phase of that.
    offset_s = advance(np.array(origin_s))

    def moved_s(time_s: Floats) -> Floats:
        return advance(origin_s + time_s) - offset_s

    for first in range(0, times, _at_once(channel)):
        tap_s = heard_s = np.arange(first, min(first + _at_once(channel), times)) / time_rate_hz
        for _ in range(8):
            heard_s = tap_s - moved_s(heard_s)
        arrivals = channel.arrivals(origin_s + heard_s)
        lag_s = arrivals.delay_s - origin_s
        gain = arrivals.gain * np.exp(-2j * np.pi * carrier_hz * (lag_s + moved_s(tap_s)))
        position = (lag_s + tap_s - heard_s) * sample_rate_hz
        pulses = _pulses(channel, arrivals, sample_rate_hz, carrier_hz)
        for row, pulse in enumerate(pulses):
            _add_path(taps[arrivals.hydrophone[row], first:], pulse, position[row], gain[row])

    samples = math.ceil(times * sample_rate_hz / time_rate_hz)
    phase = 2 * np.pi * carrier_hz * moved_s(np.arange(samples, dtype=float) / sample_rate_hz)
    response = ImpulseResponse(
        taps=taps,
        delay_rate_hz=sample_rate_hz,
        time_rate_hz=time_rate_hz,
        carrier_hz=carrier_hz,
        first_delay_s=origin_s,
        phase_rad=np.broadcast_to(phase, (len(taps), samples)) if np.ptp(phase) > 1e-6 else None,
        fading_time_s=_fading_times_s(channel, first_s, duration_s, time_rate_hz, carrier_hz),
    )
    return response.tapered() if taper else response


def _fading_times_s(
    channel: TimeVaryingPaths, start_s: float, duration_s: float, rate_hz: float, carrier_hz: float
) -> Floats | None:
    if not channel.fades:
        return None
    times = min(duration_s * rate_hz, max(_FADING_VALUES // max(channel.path_count, 1), 64))
    hydrophone, gains = channel.fading(start_s + np.arange(int(times) + 1.0) / rate_hz, carrier_hz)
    parts = (gains[hydrophone == row].T for row in range(channel.hydrophones))
    return np.array([fading_time_s(part, rate_hz) if part.any() else np.nan for part in parts])


def _require_room(values: float) -> None:
    if values > MAX_VALUES:
        raise ValueError(
            f"the response would hold {values:.3g} values, past the limit of {MAX_VALUES:.3g}; "
            "shorten it, or lower its sample rate"
        )


def _at_once(channel: TimeVaryingPaths) -> int:
    return min(max(_KNOTS_AT_ONCE // max(channel.path_count, 1), 8), _TIMES_AT_ONCE)


def _runs(channel: TimeVaryingPaths, time_s: Floats) -> Iterator[Floats]:
    """Yield runs of times that share their ends."""
    for first in range(0, time_s.size - 1, _at_once(channel)):
        yield time_s[first : first + _at_once(channel) + 1]


def _common_advance(channel: TimeVaryingPaths, time_s: Floats, zero_s: float) -> Advance:
    """Return how much earlier the paths have come to arrive, on average over their power."""
    from scipy.interpolate import CubicSpline

    steps = [np.zeros(1)]
    for run in _runs(channel, time_s):
        calm = channel.arrivals(run, calm=True)
        power = np.abs(calm.gain[:, 1:]) ** 2
        steps.append(-(power * np.diff(calm.delay_s)).sum(axis=0) / (power.sum(axis=0) + 1e-300))
    spline = CubicSpline(time_s, np.cumsum(np.concatenate(steps)))
    return lambda at_s: np.asarray(spline(np.clip(at_s, time_s[0], time_s[-1])) - spline(zero_s))


def _extent(
    channel: TimeVaryingPaths, time_s: Floats, advance: Advance, top_hz: float
) -> tuple[float, float, int]:
    """Return the least and greatest delays of the taps, and how often they must be taken."""
    least_s, most_s, moment, total = math.inf, -math.inf, 0.0, 0.0
    for run in _runs(channel, time_s):
        arrivals = channel.arrivals(run)
        delay_s, power = arrivals.delay_s + advance(run), np.abs(arrivals.gain) ** 2
        least_s = delay_s.min(where=power > 0, initial=least_s)
        most_s = delay_s.max(where=power > 0, initial=most_s)
        moment += (power[:, 1:] * (top_hz / channel.step_s * np.diff(delay_s)) ** 8).sum()
        total += power[:, 1:].sum()
    if total == 0:
        raise ValueError("no path reaches the hydrophones")
    rate_hz = (2 * moment / total / _SPLINE_ERROR) ** (1 / 8)
    rate_hz += 1 if channel.is_steady else 1 / channel.step_s
    return least_s, most_s, math.ceil(rate_hz)


def _pulses(
    channel: TimeVaryingPaths, arrivals: Arrivals, rate_hz: float, carrier_hz: float
) -> Iterator[Samples]:
    """Yield each path's pulse, with its absorption, at _PHASES points a sample; it is periodic."""
    bins = np.arange(-_GRID * 5 // 8, _GRID * 5 // 8 + 1)
    cycles = bins / _GRID
    shape = np.array([math.erfc((abs(f) - 0.5) / _EDGE_CYCLES / 2**0.5) / 2 for f in cycles])
    loss = nepers_per_m(channel.absorption, carrier_hz + cycles * rate_hz)
    loss -= nepers_per_m(channel.absorption, channel.frequency_hz or carrier_hz)
    for first in range(0, len(arrivals.gain), _PULSES_AT_ONCE):
        length_m = arrivals.length_m[first : first + _PULSES_AT_ONCE].mean(axis=1)
        spectra = np.zeros((length_m.size, _GRID * _PHASES), np.complex64)
        spectra[:, bins] = _PHASES * shape * np.exp(-np.outer(length_m, loss))
        yield from scipy.fft.ifft(spectra, overwrite_x=True)


def _add_path(taps: Samples, pulse: Samples, position: Floats, gain: np.ndarray) -> None:
    """Add a pulse to each of the first rows of (time, delay)."""
    position = np.clip(position, _HALF_PULSE, taps.shape[1] - _HALF_PULSE - 1)
    near = np.arange(1 - _HALF_PULSE, _HALF_PULSE + 1)
    whole = np.floor(position).astype(np.int64)
    phase, rest = np.divmod((whole - position) * _PHASES, 1)
    index = phase.astype(np.int64)[:, None] + near * _PHASES
    values = pulse[index] * (gain * (1 - rest))[:, None] + pulse[index + 1] * (gain * rest)[:, None]
    taps[np.arange(position.size)[:, None], whole[:, None] + near] += values
