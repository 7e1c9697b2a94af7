"""Downconverts a candidate to baseband frames, at a rate that follows its bandwidth."""

import math
from dataclasses import replace

import numpy as np
import scipy.fft

from uwasim.core import Samples
from uwasim_ssl.features.segments import Segment
from uwasim_ssl.features.spectra import power, smooth
from uwasim_ssl.scanning.candidates import Candidate, occupied

_LEAST_CYCLES = 24  # Of its band, that a short candidate is stretched to.
_AMPLE_CYCLES = 300
_MARGIN_SAMPLES = 100
_ZOOM_BINS = 8
_MAX_FRAMES = 5
_PURE_ODDS = 8.0


def zoomed(segment: Segment, candidate: Candidate) -> Candidate:
    """Measure again, and finely, a band that is only a few bins wide."""
    box = candidate.box
    if candidate.width > _ZOOM_BINS or box.columns < 24 or candidate.only_as:
        return candidate
    rate = 2 * (candidate.width + 2)
    samples = segment.baseband(
        box.first, box.stop, candidate.center, rate, tamed=segment.is_faint(box)
    )
    size = 128 if samples.size >= 1024 else 32
    if samples.size < 2 * size:
        return candidate
    blocks = samples[: samples.size // size * size].reshape(-1, size) * np.hanning(size)
    levels = np.fft.fftshift(power(scipy.fft.fft(blocks)).mean(axis=0))
    noise = np.quantile(smooth(levels, 3), 0.4) * (1 + 2 / math.sqrt(len(blocks)))
    if not (excess := (levels - noise)[size // 5 : -(size // 5)]).max() > 0:
        return candidate
    center, width = occupied(excess)
    return replace(
        candidate,
        center=candidate.center + (center + size // 5 - size // 2) * rate / size,
        width=min(width * rate / size, candidate.width),
    )


class Cuts:
    """A candidate's frames, spread over its length and numbered from its middle.

    Attributes
    ----------
    prior, pure
        Log odds that it is a signal, from what frames cannot show; and more if it is a ping.
    """

    def __init__(self, segment: Segment, candidate: Candidate, samples: int, share: float) -> None:
        self._segment, self.candidate, self._samples = segment, candidate, samples
        box = candidate.box
        self._tamed = segment.is_faint(box)
        self.prior, self.pure = _prior(candidate), _PURE_ODDS * _is_pure(segment, candidate)
        # A column lasts half a cycle of one bin.
        self._rate = max(candidate.width, 2 * _LEAST_CYCLES / box.columns) / share
        self._length = 2 * samples / self._rate
        margin = min(2 * _MARGIN_SAMPLES / self._rate, 0.15 * box.columns + 1)
        first, stop = max(box.first - margin, 0), min(box.stop + margin, segment.columns)
        self._stop = min(stop, segment.samples.size / segment.hop)
        self.count = int(np.clip(math.ceil((stop - first) / self._length - 0.3), 1, _MAX_FRAMES))
        spare = max(self._stop - first - self._length, 0)
        starts = first + spare * (
            np.linspace(0, 1, self.count) if self.count > 1 else np.array([0.5])
        )
        if candidate.pulses and spare:  # No frame may fall between two.
            chosen = np.linspace(0, len(candidate.pulses) - 1, self.count).round().astype(int)
            starts = np.clip([candidate.pulses[n].first - margin for n in chosen], 0, first + spare)
        self._starts = np.roll(starts, -(self.count // 2))

    def frame(self, number: int) -> Samples:
        start = self._starts[number]
        stop = min(start + self._length, self._stop)
        cut = self._segment.baseband(
            start, stop, self.candidate.center, self._rate, tamed=self._tamed
        )
        frame = np.zeros(self._samples, np.complex64)
        frame[: cut.size] = cut[: self._samples]
        frame[0] += 1e-15  # A frame of digital silence is noise too.
        return frame

    def carrier_bin(self) -> float:
        """Return BPSK's carrier, from the line in its square, which filters cannot shift."""
        offsets, near = [], self._samples // 8
        for number in range(min(self.count, 3)):
            frame = self.frame(number)
            line = np.fft.fftshift(power(scipy.fft.fft((frame / np.abs(frame).max()) ** 2)))
            line = smooth(line[self._samples // 2 - near :][: 2 * near], 5)
            if line.max() > 8 * np.median(line):
                offsets.append((line.argmax() - near) / self._samples / 2 * self._rate)
        return self.candidate.center + (float(np.median(offsets)) if offsets else 0)


def _prior(candidate: Candidate) -> float:
    """Return log odds for edges that frames are too short to show, and against little evidence."""
    cycles = candidate.box.columns * candidate.width / 2
    return float(candidate.evidence - 1.5 * np.clip(np.log2(_AMPLE_CYCLES / cycles), 0, 2.5))


def _is_pure(segment: Segment, candidate: Candidate) -> bool:
    """Tell whether a burst is loud and many cycles long. At a common scale it may be a click."""
    box = candidate.pulses[0] if candidate.pulses else candidate.box
    is_narrow = not segment.is_real or candidate.center > 12 * candidate.width
    loud = 20 if candidate.width < 6 else 300
    return bool(is_narrow and box.columns < 40 and segment.ratio[box.cells].mean() > loud)
