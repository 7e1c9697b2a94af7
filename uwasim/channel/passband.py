"""Sends a stream of any rate, real or complex, through a simulated or a measured channel."""

import logging
import math
from dataclasses import replace

import numpy as np

from uwasim.channel.hearing import hear
from uwasim.channel.perturbations import MIN_KNOT_SAMPLES
from uwasim.channel.replayed import replay
from uwasim.channel.time_varying import Channel
from uwasim.core.impulse_response import ImpulseResponse
from uwasim.core.psd import PowerSpectrum
from uwasim.core.resampling import resample
from uwasim.core.stream import Stream

_STRAY_POWER = 1e-7  # What is left out on each side, to work in a narrower band.
_FLAT_SHARE = 0.8  # Of the working band.
_MAX_DECIMATION = 1024
# Unshaped symbols have a tenth of their power outside their main lobe.
_MAX_SHARE_OUTSIDE, _QUIET_SHARE_OUTSIDE = 0.15, 0.01
_WAVE_DOPPLER_PER_MPS = 2e-4  # Of wind: a steep path's three deviations after a few bounces.

logger = logging.getLogger(__name__)


def send(
    sent: Stream, spectrum: PowerSpectrum, channel: Channel | ImpulseResponse, *, start_s: float
) -> tuple[Stream, float]:
    """Return what is heard, in the form that it was sent in, and the delay of its first sample.

    `start_s` is the channel's time when the first sample is sent.
    """
    rate_hz, carrier_hz = sent.sample_rate_hz, sent.carrier_hz or 0.0
    band_hz = spectrum.band_hz(_STRAY_POWER)
    if isinstance(channel, ImpulseResponse):
        _require_measured(spectrum.sounding, channel)
        inside = resample(
            sent,
            sample_rate_hz=channel.delay_rate_hz,
            carrier_hz=channel.carrier_hz,
            rings=True,
        )
        heard, delay_s = replay(inside, channel, start_s=start_s), channel.first_delay_s
        heard = _turned(heard, -carrier_hz * delay_s)
        return resample(heard, sample_rate_hz=rate_hz, carrier_hz=sent.carrier_hz), delay_s

    first_s, last_s = channel.heard_between_s(start_s, start_s + (sent.samples - 1) / rate_hz)
    delay_s = math.floor((first_s - start_s) * rate_hz + 1e-6) / rate_hz
    samples = math.ceil((last_s - start_s - delay_s) * rate_hz - 1e-6) + 1
    least, most = channel.doppler_range(first_s, last_s)
    _require_room_for_doppler(sent, spectrum.sounding, least, most)
    wind_mps = float(np.max(channel.waves.wind_mps)) if channel.waves else 0.0
    spread_hz = (max(-least, most) + _WAVE_DOPPLER_PER_MPS * wind_mps) * abs(band_hz[1])
    spread_hz += 0.25 / channel.step_s
    wide_hz = band_hz[0] - spread_hz, band_hz[1] + spread_hz

    needed_hz = max((wide_hz[1] - wide_hz[0]) / _FLAT_SHARE, MIN_KNOT_SAMPLES / channel.step_s)
    work_hz, center_hz = _convenient_rate_hz(needed_hz, rate_hz), (band_hz[0] + band_hz[1]) / 2
    inside = resample(
        sent, sample_rate_hz=work_hz, carrier_hz=center_hz, band_hz=band_hz, rings=True
    )
    heard = hear(
        inside,
        channel,
        sent_start_s=start_s,
        heard_start_s=start_s + delay_s,
        samples=math.ceil(samples * work_hz / rate_hz),
    )
    heard = _turned(heard, (center_hz - carrier_hz) * delay_s)
    outside = resample(heard, sample_rate_hz=rate_hz, carrier_hz=sent.carrier_hz, band_hz=wide_hz)
    return replace(outside, samples=samples), delay_s


def _convenient_rate_hz(needed_hz: float, rate_hz: float) -> float:
    """Return a rate at least as high as is needed, whose ratio to another makes FFTs quick."""
    ratio = max(needed_hz / rate_hz, 1 / _MAX_DECIMATION)
    unit = 2.0 ** (math.floor(math.log2(ratio)) - 3)
    return rate_hz * unit * min(n for n in (8, 9, 10, 12, 15, 16) if n * unit >= ratio)


def _turned(stream: Stream, cycles: float) -> Stream:
    if cycles == 0:
        return stream
    turn = np.complex64(np.exp(2j * np.pi * (cycles % 1)))
    return replace(stream, fetch=lambda start, count: stream.fetch(start, count) * turn)


def _require_measured(spectrum: PowerSpectrum, response: ImpulseResponse) -> None:
    outside = 1 - spectrum.share_within(*response.band_hz)
    where = "{:.0%} of the signal's power is outside the channel's band of {:g} to {:g} Hz".format(
        outside, *response.band_hz
    )
    if outside > _MAX_SHARE_OUTSIDE:
        raise ValueError("{}; it spans {:.0f} to {:.0f} Hz".format(where, *spectrum.band_hz()))
    if outside > _QUIET_SHARE_OUTSIDE:
        logger.warning("%s, and is lost.", where)


def _require_room_for_doppler(
    sent: Stream, spectrum: PowerSpectrum, least: float, most: float
) -> None:
    low_hz, high_hz = sent.limits_hz
    lost = 1 - spectrum.share_within(min(low_hz / (1 + least), high_hz), high_hz / (1 + most))
    if lost > _QUIET_SHARE_OUTSIDE:
        raise ValueError(
            f"Doppler moves {lost:.0%} of the signal's power out of the band from {low_hz:g} to "
            f"{high_hz:g} Hz that its sample rate holds; sample it faster"
        )
