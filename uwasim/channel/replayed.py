"""Channels that replay a measured or sounded impulse response."""

import math
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from uwasim.channel.bands import require_measured
from uwasim.channel.model import ChannelModel
from uwasim.channel.tap_filter import replay
from uwasim.channel.window import ChannelFilter, ChannelWindow
from uwasim.core.arrays import Integers, Samples
from uwasim.core.impulse_response import ImpulseResponse
from uwasim.core.psd import PowerSpectrum, power_spectrum
from uwasim.core.resampling import resample
from uwasim.core.signal import Signal
from uwasim.core.stream import Stream

_RINGING_SAMPLES = 256  # Of the two conversions of rate, at each end.
_MOTION_ROOM = 0.02  # For the motion in the record.


def replay_margins(response: ImpulseResponse, rate_hz: float, samples: int) -> tuple[int, int]:
    """Return how many samples are sent before a window starts, and how many in all."""
    echoes_s = response.taps.shape[2] / response.delay_rate_hz
    lead = math.ceil(echoes_s * rate_hz) + _RINGING_SAMPLES
    heard = (lead + samples) * (1 + _MOTION_ROOM) / min(response.stretch, 1)
    return lead, math.ceil(heard) + _RINGING_SAMPLES


class ReplayedChannel(ChannelModel):
    """Links that each replay a record from their own time and hydrophone.

    The taps are applied at the record's own rate, so a single link is resampled once each way and
    not window by window.

    Parameters
    ----------
    offset_s, first_hydrophone
        For each link, the record's time at time zero, and the first of its `hydrophones`.
    band_hz
        The frequencies that must pass unchanged. By default they are nearly all that were measured.
    """

    measured = True

    def __init__(
        self,
        response: ImpulseResponse,
        *,
        offset_s: ArrayLike = 0.0,
        first_hydrophone: ArrayLike = 0,
        hydrophones: int | None = None,
        band_hz: tuple[float, float] | None = None,
    ) -> None:
        self._response, self._band_hz = response, band_hz
        self._offset_s, self._first = np.broadcast_arrays(np.ravel(offset_s), first_hydrophone)
        self.links, self.hydrophones = self._first.size, hydrophones or response.hydrophones

    def heard_between_s(self, first_sent_s: float, last_sent_s: float) -> tuple[float, float]:
        response = self._response
        echoes_s = response.taps.shape[2] / response.delay_rate_hz
        first_s = first_sent_s + response.first_delay_s
        return first_s, first_s + (last_sent_s - first_sent_s + echoes_s) * response.stretch

    def filter(self, window: ChannelWindow) -> ChannelFilter:
        if window.clock_s is not None:
            raise ValueError("a replay chooses when its input starts")
        rate_hz, response, each = (
            window.sample_rate_hz,
            self._response,
            np.ones(self.links),
        )
        lead, sent_samples = replay_margins(response, rate_hz, window.samples)
        sent_start_s = window.start_s - response.first_delay_s - lead / rate_hz
        return ChannelFilter(
            sent_start_s=each * sent_start_s,
            sent_samples=np.full(self.links, sent_samples),
            apply=partial(self._apply, window, sent_start_s),
            sent_at=lambda time_s: (time_s * rate_hz + lead) / response.stretch,
            lead_samples=each * float(lead),
            doppler=each * 0.0,
        )

    def impulse_response(
        self, *, duration_s: float | None = None, sample_rate_hz: float | None = None
    ) -> ImpulseResponse:
        if (duration_s, sample_rate_hz) != (None, None):
            raise ValueError("a measured channel has its own duration and sample rate")
        return self._link(0)

    def send_signal(self, signal: Signal, start_s: float | None, samples: int | None) -> Signal:
        if start_s is not None or samples is not None:
            raise ValueError(
                "a replay is returned whole; the signal's own start_s says where it begins"
            )
        sent = signal.to_stream()
        heard, delay_s = self.send_stream(sent, power_spectrum(sent), max(signal.start_s, 0))
        rows, form = heard.read(), (signal.sample_rate_hz, signal.carrier_hz)
        return Signal(rows[0] if len(rows) == 1 else rows, *form, start_s=signal.start_s + delay_s)

    def send_stream(
        self, sent: Stream, spectrum: PowerSpectrum, start_s: float
    ) -> tuple[Stream, float]:
        require_measured(spectrum.sounding, self._response)
        delay_s = self._response.first_delay_s
        turn = np.exp(2j * np.pi * (-(sent.carrier_hz or 0.0) * delay_s % 1))
        return self._replayed(0, sent, start_s, turn=turn, rings=True), delay_s

    def _apply(
        self, window: ChannelWindow, start_s: float, inputs: Samples, runs: Integers, first: int
    ) -> Samples:
        rate_hz, heard = window.sample_rate_hz, []
        lead, count = replay_margins(self._response, rate_hz, window.samples)
        for link, run in enumerate(runs, start=first):
            samples = inputs[slice(*run)][:count]
            sent = Stream.of(samples, sample_rate_hz=rate_hz, carrier_hz=window.carrier_hz)
            heard.append(self._replayed(link, sent, start_s).read(lead, window.samples))
        return np.stack(heard)

    def _replayed(
        self, link: int, sent: Stream, start_s: float, *, turn: complex = 1, rings: bool = False
    ) -> Stream:
        response = self._link(link)
        convert = partial(resample, band_hz=self._band_hz)
        inside = convert(
            sent, sample_rate_hz=response.delay_rate_hz, carrier_hz=response.carrier_hz, rings=rings
        )
        # Rounding must not put a start at the record's first moment before it.
        heard = replay(inside, response, start_s=round(float(self._offset_s[link]) + start_s, 12))
        return convert(
            heard.scaled(turn), sample_rate_hz=sent.sample_rate_hz, carrier_hz=sent.carrier_hz
        )

    def _link(self, link: int) -> ImpulseResponse:
        if self.hydrophones == self._response.hydrophones:
            return self._response
        return _selected(self._response, int(self._first[link]), self.hydrophones)


@lru_cache(maxsize=64)
def _selected(response: ImpulseResponse, first: int, count: int) -> ImpulseResponse:
    return response.select(np.arange(first, first + count))
