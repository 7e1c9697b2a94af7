"""Noise that is drawn from clips of hydrophone recordings."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from uwasim.core.arrays import Samples
from uwasim.core.stream import Stream
from uwasim.noise.model import FRAME_SAMPLES, NoiseModel, NoiseWindow

MIN_CLIP_SAMPLES = 256
FADE_SAMPLES = 32
_STREAM_VALUES = 1 << 18

_FADE_IN = np.sin(np.pi / 2 * (np.arange(FADE_SAMPLES) + 0.5) / FADE_SAMPLES).astype(np.float32)


class Clip(NamedTuple):
    recording: str
    samples: Samples
    start_s: float = 0.0  # In the recording.


class ClipNoise(NoiseModel):
    """Clips of baseband noise, each scaled to a median power of one, to draw frames from."""

    trusted = True
    rng_name = "recorded"

    def __init__(self, clips: Sequence[Clip], *, sample_rate_hz: float, carrier_hz: float) -> None:
        if not clips or min(clip.samples.size for clip in clips) < MIN_CLIP_SAMPLES:
            raise ValueError(f"noise needs clips of at least {MIN_CLIP_SAMPLES} samples")
        self.clips, self.sample_rate_hz, self.carrier_hz = tuple(clips), sample_rate_hz, carrier_hz
        self._sizes = np.array([clip.samples.size for clip in clips])

    def of(self, clips: Sequence[Clip]) -> Self:
        """Keep the band, and take other clips.

        Parameters
        ----------
        clips
            Clips at the same rate and carrier, such as some of `clips`.

        Returns
        -------
        RecordedNoise
            The noise of those clips.
        """
        return type(self)(clips, sample_rate_hz=self.sample_rate_hz, carrier_hz=self.carrier_hz)

    @property
    def size(self) -> int:
        """The longest frame that can be drawn without using a sample twice."""
        return int((self._sizes - FADE_SAMPLES).sum())

    def frames(self, rng: np.random.Generator, window: NoiseWindow) -> Samples:
        if (window.sample_rate_hz, window.carrier_hz) != (self.sample_rate_hz, self.carrier_hz):
            raise ValueError(
                f"the clips are sampled at {self.sample_rate_hz:g} Hz around {self.carrier_hz:g} Hz"
            )
        return np.stack([self.draw_clips(rng, window.samples)[0] for _ in range(window.rows)])

    def _baseband(self, like: Stream, band_hz: tuple[float, float]) -> tuple[float, float, int]:
        low_hz, high_hz = (self.carrier_hz + side * self.sample_rate_hz / 2 for side in (-1, 1))
        if max(band_hz[0], 0) < low_hz - 1e-6 or band_hz[1] > high_hz + 1e-6:
            raise ValueError(
                f"the noise holds {low_hz:g} to {high_hz:g} Hz, and the signal's band is "
                f"{band_hz[0]:.0f} to {band_hz[1]:.0f} Hz; read it at a higher sample rate"
            )
        samples = max(_STREAM_VALUES // like.channels, FRAME_SAMPLES)
        return self.sample_rate_hz, self.carrier_hz, samples

    def draw_clips(self, rng: np.random.Generator, samples: int) -> tuple[Samples, list[Clip]]:
        """Draw a frame, from one clip if that is long enough, or else from several.

        Clips are joined with cross-fades of constant power.

        Parameters
        ----------
        rng
            The generator to draw from.
        samples
            The length of the frame.

        Returns
        -------
        tuple of ndarray and list
            The complex64 frame, and the clips that it came from.
        """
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
