"""Sends a signal through a channel."""

import math

import numpy as np

from uwasim.arrays import Floats, require_between
from uwasim.baseband import Signal, require_band_fits
from uwasim.channel.channels import Channels, require_usable
from uwasim.channel.interpolation import EXACT_BAND
from uwasim.channel.paths import Paths

MAX_OUTPUT_SAMPLES = 2**30
_STRAY_POWER = 5e-3  # On each side of the occupied band, which so holds 99% of the power.


def propagate(
    signal: Signal, paths: Paths, *, start_s: float | None = None, samples: int | None = None
) -> Signal:
    """Return the signal as heard: y(t) = sum gain exp(2j pi carrier (u - t)) x(u).

    Here u = (1 + doppler) t + doppler_rate t**2 / 2 - delay is when it was sent. Traced paths are
    also absorbed by frequency and length. The error is below -60 dB for signals within the middle
    80% of the band at speeds up to 10 m/s; the outer tenths are attenuated.

    Parameters
    ----------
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
    require_usable(paths, paths.counts, paths.doppler)
    if paths.receivers > 1:
        paths = paths[np.argsort(paths.receiver, kind="stable")]
    rate_hz = signal.sample_rate_hz
    slack = 1e-6  # So that rounding in a delay of whole samples adds no sample.
    if start_s is None:
        first_s = _heard_time_s(paths, signal.start_s).min()
        start_s = (
            signal.start_s + math.floor((first_s - signal.start_s) * rate_hz + slack) / rate_hz
        )
    require_between(-math.inf, math.inf, start_s=start_s)
    if samples is None:
        last_s = _heard_time_s(paths, signal.start_s + (signal.samples.size - 1) / rate_hz).max()
        samples = math.ceil((last_s - start_s) * rate_hz - slack) + 1
    require_between(1, MAX_OUTPUT_SAMPLES // paths.receivers, **{"the output's length": samples})

    channels = Channels(
        paths,
        sample_rate_hz=rate_hz,
        carrier_hz=signal.carrier_hz,
        sent_start_s=signal.start_s,
        heard_start_s=start_s,
        samples=samples,
    )
    _require_no_aliasing(signal, *channels.doppler_range)
    heard = channels.apply(signal.samples, np.full((paths.receivers, 2), (0, signal.samples.size)))
    return Signal(
        heard[0] if paths.receivers == 1 else heard, rate_hz, signal.carrier_hz, start_s=start_s
    )


def _heard_time_s(paths: Paths, sent_s: float) -> Floats:
    scale, due_s = 1 + paths.doppler, sent_s + paths.delay_s
    if not np.count_nonzero(paths.doppler_rate_per_s):
        return due_s / scale
    discriminant = scale * scale + 2 * paths.doppler_rate_per_s * due_s
    return 2 * due_s / (scale + np.sqrt(np.maximum(discriminant, 0)))


def _require_no_aliasing(signal: Signal, least_doppler: float, most_doppler: float) -> None:
    rate_hz, carrier_hz = signal.sample_rate_hz, signal.carrier_hz
    shift_hz = max(-least_doppler, most_doppler) * (carrier_hz + rate_hz / 2)
    if shift_hz < (0.5 - EXACT_BAND) * rate_hz or not signal.samples.any():
        return
    power = np.abs(np.fft.fftshift(np.fft.fft(signal.samples))).astype(np.float64) ** 2
    offset_hz = np.fft.fftshift(np.fft.fftfreq(power.size, 1 / rate_hz))
    share = np.cumsum(power) / power.sum()
    low_hz, high_hz = offset_hz[np.searchsorted(share, [_STRAY_POWER, 1 - _STRAY_POWER])]
    require_band_fits(
        low_hz + least_doppler * (carrier_hz + low_hz),
        high_hz + most_doppler * (carrier_hz + high_hz),
        sample_rate_hz=rate_hz,
    )
