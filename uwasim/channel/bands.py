"""Finds a band in which a channel can work on a signal, with room for Doppler and interpolation."""

import logging
import math

import numpy as np
import scipy.fft

from uwasim.channel.interpolation import EXACT_BAND
from uwasim.core.impulse_response import ImpulseResponse
from uwasim.core.psd import PowerSpectrum
from uwasim.core.signal import Signal, occupied_band_hz, require_band_fits
from uwasim.core.stream import Stream

_MOST_OUTSIDE = 5e-3  # Of the power, as `occupied_band_hz` leaves out on each side.
_RINGING = 1024
_MAX_DECIMATION = 1024
# Unshaped symbols have a tenth of their power outside their main lobe.
_MAX_SHARE_OUTSIDE, _QUIET_SHARE_OUTSIDE = 0.15, 0.01

logger = logging.getLogger(__name__)


def with_room(signal: Signal) -> tuple[Signal, int]:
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


def require_no_aliasing(signal: Signal, least_doppler: float, most_doppler: float) -> None:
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


def convenient_rate_hz(needed_hz: float, rate_hz: float) -> float:
    """Return a rate at least as high as is needed, whose ratio to another makes FFTs quick."""
    ratio = max(needed_hz / rate_hz, 1 / _MAX_DECIMATION)
    unit = 2.0 ** (math.floor(math.log2(ratio)) - 3)
    return rate_hz * unit * min(n for n in (8, 9, 10, 12, 15, 16) if n * unit >= ratio)


def require_measured(spectrum: PowerSpectrum, response: ImpulseResponse) -> None:
    """Refuse a signal that lies outside the band in which a channel was measured."""
    outside = 1 - spectrum.share_within(*response.band_hz)
    where = "{:.0%} of the signal's power is outside the channel's band of {:g} to {:g} Hz".format(
        outside, *response.band_hz
    )
    if outside > _MAX_SHARE_OUTSIDE:
        raise ValueError("{}; it spans {:.0f} to {:.0f} Hz".format(where, *spectrum.band_hz()))
    if outside > _QUIET_SHARE_OUTSIDE:
        logger.warning("%s, and is lost.", where)


def require_room_for_doppler(
    sent: Stream, spectrum: PowerSpectrum, least: float, most: float
) -> None:
    low_hz, high_hz = sent.limits_hz
    lost = 1 - spectrum.share_within(min(low_hz / (1 + least), high_hz), high_hz / (1 + most))
    if lost > _QUIET_SHARE_OUTSIDE:
        raise ValueError(
            f"Doppler moves {lost:.0%} of the signal's power out of the band from {low_hz:g} to "
            f"{high_hz:g} Hz that its sample rate holds; sample it faster"
        )
