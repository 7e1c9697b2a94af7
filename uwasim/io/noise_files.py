"""Hydrophone recordings, read as clips of baseband noise."""

import hashlib
import logging
import math
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import numpy as np
import scipy.fft

from uwasim.core.arrays import Floats, Samples, Singles
from uwasim.core.checks import require_positive
from uwasim.core.resampling import resample_clip
from uwasim.core.stream import Stream
from uwasim.io import audio
from uwasim.noise.model import NoiseModel, NoiseWindow
from uwasim.noise.recorded import MIN_CLIP_SAMPLES, Clip, ClipNoise

MAX_KEPT_SAMPLES = 1 << 25  # 256 MB at baseband.
_EDGE_SAMPLES = 32  # Tapered and dropped at each end of a clip, so that its ends make no click.
_MAX_EXCERPT_SAMPLES = 1 << 22
_DEAD_S = 0.02  # A recorder that holds one value this long has dropped out.
logger = logging.getLogger(__name__)


class RecordedNoise(ClipNoise):
    """Real ambient noise, from hydrophone recordings. `RecordedNoise.read` makes it from files.

    Parameters
    ----------
    clips
        The recording's name, the baseband samples and the start in seconds of each clip. The
        samples have a median power of one.
    sample_rate_hz, carrier_hz
        The rate of the clips, and the frequency of sound on which they are centred.
    """

    @classmethod
    def read(
        cls, path: str | PathLike[str], *, sample_rate_hz: float, carrier_hz: float
    ) -> "RecordedNoise":
        """Read noise from recordings, and move it to baseband.

        The first channel is used. Dropouts and copies of a recording are left out. Of more than
        2**25 samples at baseband, evenly spaced excerpts of every recording are kept.

        Parameters
        ----------
        path
            A WAV or FLAC file, or a folder whose recordings are all read.
        sample_rate_hz, carrier_hz
            The band that is kept is carrier_hz ± sample_rate_hz / 2.

        Returns
        -------
        RecordedNoise
            The noise.

        Raises
        ------
        ValueError
            If a recording is silent, too short, or sampled too slowly to hold the band.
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

    def draw(self, rng: np.random.Generator, samples: int) -> tuple[Samples, list[str]]:
        """Draw a frame as `draw_clips` does, and name its recordings.

        Parameters
        ----------
        rng
            The generator to draw from.
        samples
            The length of the frame.

        Returns
        -------
        tuple of ndarray and list of str
            The complex64 frame, and the recordings that it came from.
        """
        frame, clips = self.draw_clips(rng, samples)
        return frame, list(dict.fromkeys(clip.recording for clip in clips))


class NoiseFolder(NoiseModel):
    """Recordings that are read once the band of the signal is known."""

    trusted = True

    def __init__(self, path: Path) -> None:
        self._path = path

    def frames(self, rng: np.random.Generator, window: NoiseWindow) -> Samples:
        form = {"sample_rate_hz": window.sample_rate_hz, "carrier_hz": window.carrier_hz}
        return RecordedNoise.read(self._path, **form).frames(rng, window)

    def stream(
        self,
        like: Stream,
        *,
        band_hz: tuple[float, float],
        seed: int,
        start_s: float,
        array_m: Floats | None = None,
    ) -> Stream:
        """Fill as much of the stream's band as all the recordings hold."""
        files = audio.find_recordings(self._path)
        held_hz = min(audio.open_audio(file).sample_rate_hz for file in files) / 2
        low_hz, high_hz = (
            max(like.limits_hz[0], 0),
            min(like.limits_hz[1], max(held_hz, band_hz[1])),
        )
        noise = RecordedNoise.read(
            self._path, sample_rate_hz=high_hz - low_hz, carrier_hz=(high_hz + low_hz) / 2
        )
        return noise.stream(like, band_hz=band_hz, seed=seed, start_s=start_s)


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
    """Return a clip at baseband, without its tapered ends and with a median power of one."""
    edge = math.ceil(_EDGE_SAMPLES * rate_hz / sample_rate_hz)
    taper = (np.sin(np.pi / 2 * np.arange(edge) / edge) ** 2).astype(np.float32)
    tapered = sound - sound.mean()
    tapered[:edge] *= taper
    tapered[-edge:] *= taper[::-1]
    size = scipy.fft.next_fast_len(sound.size, real=True)
    spectrum = scipy.fft.rfft(tapered, size)
    count = round(size * sample_rate_hz / rate_hz)
    middle = round(size * carrier_hz / rate_hz)
    baseband = resample_clip(spectrum, middle_bin=middle, bins=count, held=(0, spectrum.size - 1))
    kept = baseband[_EDGE_SAMPLES : sound.size * count // size - _EDGE_SAMPLES]
    # The median, unlike the mean, matches the backgrounds of clips with and without loud clicks.
    return np.asarray(kept / np.median(np.abs(kept)), dtype=np.complex64)
