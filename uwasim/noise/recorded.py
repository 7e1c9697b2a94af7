"""Noise from hydrophone recordings, moved to baseband and joined into frames."""

import hashlib
import logging
import math
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft

from uwasim.core.arrays import Samples, Singles
from uwasim.core.checks import require_positive
from uwasim.core.stream import Stream
from uwasim.io import audio

MAX_KEPT_SAMPLES = 1 << 25  # 256 MB at baseband.
MIN_CLIP_SAMPLES = 256
FADE_SAMPLES = 32
_EDGE_SAMPLES = 32  # Tapered and dropped at each end of a clip, so that its ends make no click.
_MAX_EXCERPT_SAMPLES = 1 << 22
_DEAD_S = 0.02  # A recorder that holds one value this long has dropped out.

_FADE_IN = np.sin(np.pi / 2 * (np.arange(FADE_SAMPLES) + 0.5) / FADE_SAMPLES).astype(np.float32)

logger = logging.getLogger(__name__)


class Clip(NamedTuple):
    recording: str
    samples: Samples
    start_s: float = 0.0  # In the recording.


class RecordedNoise:
    """Clips of baseband noise, each scaled to a median power of one, to draw frames from."""

    def __init__(self, clips: Sequence[Clip], *, sample_rate_hz: float, carrier_hz: float) -> None:
        if not clips or min(clip.samples.size for clip in clips) < MIN_CLIP_SAMPLES:
            raise ValueError(f"noise needs clips of at least {MIN_CLIP_SAMPLES} samples")
        self.clips, self.sample_rate_hz, self.carrier_hz = tuple(clips), sample_rate_hz, carrier_hz
        self._sizes = np.array([clip.samples.size for clip in clips])

    @classmethod
    def read(
        cls, path: str | PathLike[str], *, sample_rate_hz: float, carrier_hz: float
    ) -> "RecordedNoise":
        """Take carrier_hz ± sample_rate_hz / 2 from a WAV or FLAC file, or all under a folder.

        The first channel is used. Dropouts and copies of a recording are left out. Of more noise
        than `MAX_KEPT_SAMPLES`, evenly spaced excerpts of every recording are kept.
        """
        require_positive(sample_rate_hz=sample_rate_hz, carrier_hz=carrier_hz)
        root = Path(path)
        files = {file: audio.open_audio(file) for file in audio.find_recordings(root)}
        top_hz = carrier_hz + sample_rate_hz / 2
        for file, stream in files.items():
            if (rate_hz := stream.sample_rate_hz) < 2 * top_hz:
                raise ValueError(
                    f"{file} was recorded too slowly: its {rate_hz} Hz holds sound up to "
                    f"{rate_hz / 2:g} Hz, and the band reaches {top_hz:g} Hz"
                )
        total_s = sum(stream.duration_s for stream in files.values())
        share = min(MAX_KEPT_SAMPLES / max(total_s * sample_rate_hz, 1), 1.0)
        if share < 1:
            logger.info(
                "Using %.0f s of the %.0f s of noise, spread evenly.", share * total_s, total_s
            )

        clips: dict[bytes, Clip] = {}
        for file, stream in files.items():
            rate_hz = stream.sample_rate_hz
            name = audio.name_under(root, file)
            shortest = math.ceil(
                (MIN_CLIP_SAMPLES + 2 * _EDGE_SAMPLES + 2) * rate_hz / sample_rate_hz
            )
            usable = False
            for start, sound in _live_excerpts(file, stream, share, shortest):
                samples = _to_baseband(sound, rate_hz, sample_rate_hz, carrier_hz)
                clips.setdefault(
                    hashlib.sha256(sound.data).digest(),
                    Clip(name, samples, start / rate_hz + _EDGE_SAMPLES / sample_rate_hz),
                )
                usable = True
            if not usable:
                raise ValueError(
                    f"{file} is silent or too short: it needs {shortest / rate_hz:.2g} s of sound"
                )
        return cls(list(clips.values()), sample_rate_hz=sample_rate_hz, carrier_hz=carrier_hz)

    def of(self, clips: Sequence[Clip]) -> "RecordedNoise":
        """Return noise of the same band, from other clips."""
        return RecordedNoise(clips, sample_rate_hz=self.sample_rate_hz, carrier_hz=self.carrier_hz)

    @property
    def size(self) -> int:
        """The longest frame that can be drawn without using a sample twice."""
        return int((self._sizes - FADE_SAMPLES).sum())

    def draw(self, rng: np.random.Generator, samples: int) -> tuple[Samples, list[str]]:
        """Return a frame, and the recordings that it came from.

        It is one stretch if the chosen clip is long enough. Otherwise more clips are chosen and
        joined with cross-fades of constant power.
        """
        frame, clips = self.draw_clips(rng, samples)
        return frame, list(dict.fromkeys(clip.recording for clip in clips))

    def draw_clips(self, rng: np.random.Generator, samples: int) -> tuple[Samples, list[Clip]]:
        """Return a frame, and the clips that it came from."""
        frame, clips = np.empty(samples, np.complex64), []
        filled = 0
        for clip, piece in self._pieces(rng):
            start = max(filled - FADE_SAMPLES, 0)
            count = min(piece.size, samples - start)
            offset = rng.integers(piece.size - count + 1)
            turned = piece[offset : offset + count] * np.complex64(
                np.exp(2j * np.pi * rng.random())
            )
            if filled:
                turned[:FADE_SAMPLES] *= _FADE_IN
                turned[:FADE_SAMPLES] += frame[start:filled] * _FADE_IN[::-1]
            filled = start + count
            frame[start:filled] = turned
            clips.append(clip)
            if filled == samples:
                break
        return frame, clips

    def _pieces(self, rng: np.random.Generator) -> Iterator[tuple[Clip, Samples]]:
        """Yield every clip once, longer ones likelier first, and then random parts without end."""
        waits = rng.exponential(size=self._sizes.size) / self._sizes
        yield (first := self.clips[waits.argmin()]), first.samples
        for index in np.argsort(waits)[1:]:
            yield self.clips[index], self.clips[index].samples
        while True:
            clip = self.clips[rng.integers(len(self.clips))]
            count = rng.integers(2 * FADE_SAMPLES, clip.samples.size // 4 + 1)
            offset = rng.integers(clip.samples.size - count + 1)
            yield clip, clip.samples[offset : offset + count]


def _live_excerpts(
    file: Path, stream: Stream, share: float, shortest: int
) -> Iterator[tuple[int, Singles]]:
    """Yield a share of a recording in pieces of bounded size, cut around any dropouts."""
    rate_hz, length = stream.sample_rate_hz, stream.samples
    wanted = min(max(round(length * share), 2 * shortest), length)
    excerpts = math.ceil(wanted / max(_MAX_EXCERPT_SAMPLES, 2 * shortest))
    for excerpt in range(excerpts):
        first = excerpt * length // excerpts
        sound = audio.read_first_channel(stream, file, first, wanted // excerpts)
        held = np.concatenate([[False], sound[1:] == sound[:-1], [False]])
        runs = np.flatnonzero(held[1:] != held[:-1]).reshape(-1, 2)
        dead = runs[runs[:, 1] - runs[:, 0] > _DEAD_S * rate_hz]
        for start, stop in np.concatenate([[0], dead.ravel(), [sound.size]]).reshape(-1, 2):
            if stop - start >= shortest:
                yield first + start, sound[start:stop]


def _to_baseband(
    sound: Singles, rate_hz: float, sample_rate_hz: float, carrier_hz: float
) -> Samples:
    """Shift, filter and resample at once by choosing DFT bins: flat to the band's edges."""
    edge = math.ceil(_EDGE_SAMPLES * rate_hz / sample_rate_hz)
    taper = (np.sin(np.pi / 2 * np.arange(edge) / edge) ** 2).astype(np.float32)
    tapered = sound - sound.mean()
    tapered[:edge] *= taper
    tapered[-edge:] *= taper[::-1]
    size = scipy.fft.next_fast_len(sound.size, real=True)
    spectrum = scipy.fft.rfft(tapered, size)
    count = round(size * sample_rate_hz / rate_hz)
    bins = round(size * carrier_hz / rate_hz) - count // 2 + np.arange(count)
    band = np.where((bins >= 0) & (bins < spectrum.size), spectrum.take(bins, mode="clip"), 0)
    baseband = scipy.fft.ifft(np.fft.ifftshift(band))
    kept = baseband[_EDGE_SAMPLES : sound.size * count // size - _EDGE_SAMPLES]
    # The median, unlike the mean, matches the backgrounds of clips with and without loud clicks.
    return np.asarray(kept / np.median(np.abs(kept)), dtype=np.complex64)
