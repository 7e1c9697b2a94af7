"""Sends a signal through a channel."""

import math
from typing import TYPE_CHECKING

import numpy as np
import scipy.fft

from uwasim.channel.interpolation import EXACT_BAND
from uwasim.channel.multipath import Channels, heard_time_s, require_usable
from uwasim.core.checks import require_between
from uwasim.core.paths import Paths
from uwasim.core.signal import Signal, occupied_band_hz, require_band_fits
from uwasim.core.stream import Stream

if TYPE_CHECKING:
    from uwasim.channel.time_varying import Channel
    from uwasim.core.impulse_response import ImpulseResponse

MAX_OUTPUT_SAMPLES = 2**30
_MOST_OUTSIDE = 5e-3  # Of the power, as `occupied_band_hz` leaves out on each side.
_RINGING = 1024


def propagate(
    signal: Signal,
    paths: "Paths | Channel | ImpulseResponse",
    *,
    start_s: float | None = None,
    samples: int | None = None,
) -> Signal:
    """Return the signal as heard: y(t) = sum gain exp(2j pi carrier (u - t)) x(u).

    Here u = (1 + doppler) t + doppler_rate t**2 / 2 - delay is when it was sent. Traced paths are
    also absorbed by frequency and length. The error is below -60 dB at speeds up to 10 m/s. A
    signal that reaches the outer tenths of its band is worked on at twice the rate.

    Parameters
    ----------
    paths
        Or a `Channel` that changes, or an `ImpulseResponse` to replay from the signal's `start_s`
        or from zero, whichever is later.
    start_s, samples
        The stretch to return. By default it holds every arrival and keeps to the input's clock.

    Returns
    -------
    Signal
        With a row for each receiver, if there are several.

    Examples
    --------
    >>> sent = Signal(samples=np.ones(100), sample_rate_hz=1000, carrier_hz=8000)
    >>> heard = propagate(sent, Paths(delay_s=[0.25, 0.25], gain=[1, 0.5]))
    >>> heard.start_s, round(float(heard.samples[50].real), 3)
    (0.25, 1.5)
    """
    if signal.samples.ndim != 1:
        raise ValueError(f"one signal is sent at a time, got shape {signal.samples.shape}")
    if not isinstance(paths, Paths):
        return _propagate_changing(signal, paths, start_s, samples)
    require_usable(paths, paths.counts, paths.doppler)
    if paths.receivers > 1:
        paths = paths[np.argsort(paths.receiver, kind="stable")]
    rate_hz = signal.sample_rate_hz
    first_s, last_s = heard_time_s(paths, signal.start_s), heard_time_s(paths, _end_s(signal))
    start_s, samples = _stretch(
        signal, first_s.min(), last_s.max(), start_s, samples, paths.receivers
    )
    sent, step = _with_room(signal)
    channels = Channels(
        paths,
        sample_rate_hz=sent.sample_rate_hz,
        carrier_hz=sent.carrier_hz,
        sent_start_s=sent.start_s,
        heard_start_s=start_s,
        samples=step * samples,
    )
    _require_no_aliasing(signal, *channels.doppler_range)
    heard = channels.apply(sent.samples, np.full((paths.receivers, 2), (0, sent.samples.size)))
    heard = heard[:, ::step]
    return Signal(
        heard[0] if paths.receivers == 1 else heard, rate_hz, signal.carrier_hz, start_s=start_s
    )


def _propagate_changing(
    signal: Signal, channel: "Channel | ImpulseResponse", start_s: float | None, samples: int | None
) -> Signal:
    # Steady paths should not wait for these to load.
    from uwasim.channel.hearing import hear
    from uwasim.channel.passband import send
    from uwasim.core.impulse_response import ImpulseResponse
    from uwasim.core.psd import power_spectrum

    rate_hz = signal.sample_rate_hz
    if isinstance(channel, ImpulseResponse):
        sent = Stream.of(signal.samples, sample_rate_hz=rate_hz, carrier_hz=signal.carrier_hz)
        if start_s is not None or samples is not None:
            raise ValueError(
                "a replay is returned whole; the signal's own start_s says where it begins"
            )
        heard, delay_s = send(sent, power_spectrum(sent), channel, start_s=max(signal.start_s, 0))
        rows, start_s = heard.read(), signal.start_s + delay_s
    else:
        span_s = channel.heard_between_s(signal.start_s, _end_s(signal))
        start_s, samples = _stretch(signal, *span_s, start_s, samples, channel.hydrophones)
        _require_no_aliasing(signal, *channel.doppler_range(*span_s))
        wide, step = _with_room(signal)
        rows = hear(
            Stream.of(wide.samples, sample_rate_hz=wide.sample_rate_hz, carrier_hz=wide.carrier_hz),
            channel,
            sent_start_s=wide.start_s,
            heard_start_s=start_s,
            samples=step * samples,
        ).read()[:, ::step]
    return Signal(rows[0] if len(rows) == 1 else rows, rate_hz, signal.carrier_hz, start_s=start_s)


def _with_room(signal: Signal) -> tuple[Signal, int]:
    """Return a signal that lies in the band where delays are exact, and its gain in rate."""
    size, rate_hz = signal.samples.size, signal.sample_rate_hz
    spectrum = scipy.fft.fft(signal.samples, scipy.fft.next_fast_len(size))
    outer = spectrum[
        (edge := math.ceil((EXACT_BAND + 0.005) * spectrum.size)) : spectrum.size - edge + 1
    ]
    if not np.vdot(outer, outer).real > _MOST_OUTSIDE * np.vdot(spectrum, spectrum).real:
        return signal, 1
    half = scipy.fft.next_fast_len(size // 2 + _RINGING + 1)
    padded = scipy.fft.fft(np.pad(signal.samples, (_RINGING, 0)), 2 * half)
    wide = 2 * scipy.fft.ifft(np.insert(padded, half, np.zeros(2 * half)))
    start_s = signal.start_s - _RINGING / rate_hz
    return Signal(wide, 2 * rate_hz, signal.carrier_hz, start_s=start_s), 2


def _end_s(signal: Signal) -> float:
    return signal.start_s + (signal.samples.size - 1) / signal.sample_rate_hz


def _stretch(
    signal: Signal,
    first_s: float,
    last_s: float,
    start_s: float | None,
    samples: int | None,
    rows: int,
) -> tuple[float, int]:
    """Return the output's start and length: as given, or from the first arrival to the last."""
    rate_hz = signal.sample_rate_hz
    slack = 1e-6  # So that rounding in a delay of whole samples adds no sample.
    if start_s is None:
        start_s = (
            signal.start_s + math.floor((first_s - signal.start_s) * rate_hz + slack) / rate_hz
        )
    require_between(-math.inf, math.inf, start_s=start_s)
    if samples is None:
        samples = math.ceil((last_s - start_s) * rate_hz - slack) + 1
    require_between(1, MAX_OUTPUT_SAMPLES // rows, **{"the output's length": samples})
    return start_s, samples


def _require_no_aliasing(signal: Signal, least_doppler: float, most_doppler: float) -> None:
    rate_hz, carrier_hz = signal.sample_rate_hz, signal.carrier_hz
    shift_hz = max(-least_doppler, most_doppler) * (carrier_hz + rate_hz / 2)
    if shift_hz < (0.5 - EXACT_BAND) * rate_hz or not signal.samples.any():
        return
    low_hz, high_hz = occupied_band_hz(signal)
    require_band_fits(
        low_hz + least_doppler * (carrier_hz + low_hz),
        high_hz + most_doppler * (carrier_hz + high_hz),
        sample_rate_hz=rate_hz,
    )
