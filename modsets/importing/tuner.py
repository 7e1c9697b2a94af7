"""The tuner, which decides where a segment's frames are centred and which channels hold it."""

import math
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from modsets.importing.segments import LabelledSegment, Recording
from modsets.importing.settings import ImportSettings
from modsets.recipes.values import NOISE_CLASS
from uwasim.core import Floats, Stream

Band = tuple[float, float]

_EXCERPTS, _EXCERPT_SAMPLES = 64, 1 << 14
_LEAST_AVERAGES, _MOST_CELLS = 64, 512
_PLAIN_DB, _FAINT_DB = 10.0, 3.0  # Over the background: a signal for sure, and a trace of one.
_HUMP_DB, _SIDELOBES_DB, _WEAKER_DB = 7.0, 25.0, 20.0


class Spectrum(NamedTuple):
    frequency_hz: Floats
    level_db: Floats  # (channel, frequency)
    prominence_db: Floats  # Over a running median, which follows the slope of the sea's noise.

    def inside(self, band_hz: Band) -> np.ndarray:
        half_hz = (self.frequency_hz[1] - self.frequency_hz[0]) / 2
        return np.asarray(
            abs(self.frequency_hz - np.mean(band_hz)) <= np.ptp(band_hz) / 2 + half_hz
        )


def band_of(stream: Stream, segment: LabelledSegment) -> Band | None:
    """Return the band that an annotation gives. One that spans the recording's says nothing."""
    if (band_hz := segment.annotation.band_hz) is None:
        return None
    low_hz, high_hz = sorted(band_hz)
    if stream.carrier_hz and max(-low_hz, high_hz) < stream.limits_hz[0]:  # Given as offsets.
        low_hz, high_hz = stream.carrier_hz + low_hz, stream.carrier_hz + high_hz
    return None if high_hz - low_hz >= 0.98 * np.ptp(stream.limits_hz) else (low_hz, high_hz)


class Tuner:
    def __init__(self, recording: Recording, segment: LabelledSegment, rate_hz: float) -> None:
        self._recording, self._segment, self._rate_hz = recording, segment, rate_hz
        self._spectrum: Spectrum | None = None
        self.doubt = ""  # Why the signal may lie outside the frames, where that is not plain.
        self.band_hz = band_of(recording.stream, segment)
        self._is_signal = not segment.annotation.is_exported and (
            segment.modulation.lower() not in ("", NOISE_CLASS) or bool(segment.emitter)
        )

    def center_hz(
        self, carrier_hz: float, settings: ImportSettings, rivals_hz: list[Band]
    ) -> float:
        """Return where the frames are centred, counted from zero if the recording is untuned."""
        stream, annotation = self._recording.stream, self._segment.annotation
        center_hz, half_hz = carrier_hz, self._rate_hz / 2
        if stream.carrier_hz == 0 or (stream.carrier_hz and settings.carrier_hz is None):
            center_hz = stream.carrier_hz
        is_listed = stream.carrier_hz != 0 and "carrier_hz" in annotation.columns
        center_hz = float(annotation.columns["carrier_hz"]) if is_listed else center_hz
        if self.band_hz and settings.tune != "fixed":
            # A signal must be in its frames, or they would carry its label falsely.
            fits = max(abs(edge_hz - center_hz) for edge_hz in self.band_hz) <= half_hz
            has_rival = any(
                low < center_hz + half_hz and high > center_hz - half_hz for low, high in rivals_hz
            )
            if not fits or has_rival or settings.tune == "signal":
                center_hz = sum(self.band_hz) / 2
        elif self.band_hz and np.ptp(self.band_hz) / 2 + half_hz <= abs(
            sum(self.band_hz) / 2 - center_hz
        ):
            raise ValueError(
                f"{annotation.where}: its band lies outside the frames of `tune='fixed'`"
            )
        elif self._is_signal and not is_listed and settings.tune != "fixed":
            center_hz = self._found_hz(center_hz, must_move=settings.tune == "signal")
        low_hz, high_hz = stream.limits_hz
        if not (math.isfinite(center_hz) and low_hz < center_hz < high_hz):
            raise ValueError(
                f"{self._recording.file.path} holds {low_hz:.9g} to {high_hz:.9g} Hz, so it has "
                f"nothing at a carrier of {center_hz:.9g} Hz"
            )
        return center_hz

    def _found_hz(self, center_hz: float, *, must_move: bool) -> float:
        stream, half_hz = self._recording.stream, self._rate_hz / 2
        is_whole = self._rate_hz > 0.9 * np.ptp(stream.limits_hz)
        if (is_whole and not must_move) or (spectrum := self._measured()) is None:
            return center_hz
        frequency_hz, prominence_db = spectrum.frequency_hz, spectrum.prominence_db.max(axis=0)
        inside = spectrum.inside((center_hz - half_hz, center_hz + half_hz))
        # Ships and surf make humps of their own, too low for frames to be centred on.
        is_high = (frequency_hz > min(half_hz, frequency_hz[-1] / 12)) | (
            stream.carrier_hz is not None
        )
        peak = int(np.argmax(prominence_db * (is_high & (must_move | ~inside))))
        if not (inside.any() and is_high[peak] and prominence_db[peak] >= _PLAIN_DB):
            return center_hz
        near = abs(frequency_hz - frequency_hz[peak]) < self._rate_hz
        excess = np.where(near & (prominence_db > _FAINT_DB), 10 ** (prominence_db / 10), 0)
        found_hz = float(np.average(frequency_hz, weights=excess))
        if must_move:
            return found_hz
        # The sea has humps of a few decibels anywhere, and a loud signal has sidelobes.
        own_db, its_db = prominence_db[inside].max(), prominence_db[peak]
        if own_db < max(_HUMP_DB, its_db - _SIDELOBES_DB) and own_db < its_db - _FAINT_DB:
            self.doubt = (
                f"{self._segment.annotation.where} has a signal near {found_hz:.5g} Hz, and none "
                f"in the frames' {center_hz - half_hz:g} to {center_hz + half_hz:g} Hz; centre "
                "them on it with `tune='signal'` or `carrier_hz`, or keep them with `tune='fixed'`"
            )
            if own_db < max(_FAINT_DB, its_db - _SIDELOBES_DB):
                raise ValueError(self.doubt)
        return center_hz

    def channels(self, center_hz: float) -> list[int]:
        """Return those of several channels that are not plainly without the signal."""
        every = range(self._recording.stream.channels)
        if len(every) == 1 or not self._is_signal or (spectrum := self._measured()) is None:
            return list(every)
        inside = spectrum.inside(
            self.band_hz or (center_hz - self._rate_hz / 2, center_hz + self._rate_hz / 2)
        )
        if not inside.any():
            return list(every)
        level_db, prominence_db = (each[:, inside].max(axis=1) for each in spectrum[1:])
        is_weak = (level_db < level_db.max() - _WEAKER_DB) & (prominence_db < _PLAIN_DB)
        is_weak |= (prominence_db < _FAINT_DB) & (prominence_db.max() > _PLAIN_DB)
        return list(every) if is_weak.all() else np.flatnonzero(~is_weak).tolist()

    def _measured(self) -> Spectrum | None:
        self._spectrum = self._spectrum or _spectrum(self._recording.stream, *self._segment[:2])
        return self._spectrum


def _spectrum(stream: Stream, start: int, stop: int) -> Spectrum | None:
    """Average the spectra of excerpts, at whatever resolution leaves them smooth."""
    is_real = stream.carrier_hz is None
    size = min(
        2 ** int(math.log2(max((stop - start) / _LEAST_AVERAGES, 1))), _MOST_CELLS * (1 + is_real)
    )
    if size < 32:
        return None
    is_short = (stop - start) * stream.channels <= _EXCERPTS * _EXCERPT_SAMPLES
    length = (stop - start if is_short else min(_EXCERPT_SAMPLES, stop - start)) // size * size
    count = 1 if is_short else max(_EXCERPTS // stream.channels, 4)
    window, power = (
        np.blackman(size).astype(np.float32),
        np.zeros((stream.channels, size // 2 + 1 if is_real else size)),
    )
    for first in np.linspace(start, stop - length, count).astype(int).tolist():
        parts = stream.read(first, length).reshape(stream.channels, -1, size)
        spectra = (scipy.fft.rfft if is_real else scipy.fft.fft)(parts * window)
        power += np.square(np.abs(spectra), dtype=float).sum(axis=1)
    power = power if is_real else np.fft.fftshift(power, axes=1)
    level_db = 10 * np.log10(power + 1e-12 * power.max() + 1e-300)
    reach = power.shape[1] // 4
    around = sliding_window_view(
        np.pad(level_db, [(0, 0), (reach, reach)], "edge"), 2 * reach + 1, axis=1
    )
    frequency_hz = stream.limits_hz[0] + np.arange(power.shape[1]) * stream.sample_rate_hz / size
    return Spectrum(frequency_hz, level_db, level_db - np.partition(around, reach)[..., reach])
