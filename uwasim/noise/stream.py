"""Noise of any length, for each hydrophone, in the form of some other stream."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from uwasim.core.arrays import Floats
from uwasim.core.gaussian import white_noise
from uwasim.core.resampling import resample
from uwasim.core.stream import Block, Stream, fade_in
from uwasim.io import audio
from uwasim.noise.ambient import OceanNoise
from uwasim.noise.recorded import RecordedNoise
from uwasim.noise.synthetic import impulsive_noise

Noise = str | PathLike[str] | OceanNoise | RecordedNoise


PLAIN_KINDS = {"white": white_noise, "impulsive": impulsive_noise}
_FRAME, _RECORDED_FRAME = 1 << 15, 1 << 18
_FADE = 2048
_FADE_IN = fade_in(_FADE)


def noise_like(
    like: Stream,
    noise: Noise,
    *,
    band_hz: tuple[float, float],
    seed: int,
    start_s: float,
    array_m: Floats | None = None,
) -> Stream:
    """Return noise for each channel. Ocean noise is in µPa, and uses `array_m` if it is known.

    Recordings fill as much of the stream's band as they hold, which must include `band_hz`.
    """
    low_hz, high_hz = like.limits_hz
    rows = range(like.channels)
    if isinstance(noise, str) and noise in PLAIN_KINDS:

        def plain(rng: np.random.Generator, count: int, _: float) -> Block:
            drawn = PLAIN_KINDS[noise](rng, (like.channels, count))
            return drawn.real if like.carrier_hz is None else drawn

        return _joined(like, plain, seed, fade=False)

    if isinstance(noise, OceanNoise):
        # Loud infrasound lies at the band's edge, and a fade must not wrap it to the other.
        guard_hz = (high_hz - low_hz) / 16
        form, frame = _form(low_hz - guard_hz, high_hz + guard_hz), _FRAME

        def draw(rng: np.random.Generator, count: int, time_s: float) -> Block:
            one = partial(noise.draw, rng, count, start_s=start_s + time_s, **form)
            return np.stack([one() for _ in rows]) if array_m is None else one(array_m=array_m)
    else:
        pool = noise if isinstance(noise, RecordedNoise) else _read(noise, like, band_hz)
        form = {"sample_rate_hz": pool.sample_rate_hz, "carrier_hz": pool.carrier_hz}
        frame, half_hz = max(_RECORDED_FRAME // like.channels, _FRAME), pool.sample_rate_hz / 2
        low_hz, high_hz = pool.carrier_hz - half_hz, pool.carrier_hz + half_hz
        if max(band_hz[0], 0) < low_hz - 1e-6 or band_hz[1] > high_hz + 1e-6:
            raise ValueError(
                f"the noise holds {low_hz:g} to {high_hz:g} Hz, and the signal's band is "
                f"{band_hz[0]:.0f} to {band_hz[1]:.0f} Hz; read it at a higher sample rate"
            )

        def draw(rng: np.random.Generator, count: int, time_s: float) -> Block:
            return np.stack([pool.draw(rng, count)[0] for _ in rows])

    samples = math.ceil(like.duration_s * form["sample_rate_hz"])
    baseband = _joined(replace(like, samples=samples, **form), draw, seed, fade=True, frame=frame)
    converted = resample(
        baseband,
        sample_rate_hz=like.sample_rate_hz,
        carrier_hz=like.carrier_hz,
        band_hz=(low_hz, high_hz),
    )
    return replace(converted, samples=like.samples)


def _read(path: str | PathLike[str], like: Stream, band_hz: tuple[float, float]) -> RecordedNoise:
    rates_hz = [audio.open_audio(file).sample_rate_hz for file in audio.find_recordings(Path(path))]
    top_hz = min(like.limits_hz[1], max(min(rates_hz) / 2, band_hz[1]))
    return RecordedNoise.read(path, **_form(max(like.limits_hz[0], 0), top_hz))


def _form(low_hz: float, high_hz: float) -> dict[str, Any]:
    """Return the rate and carrier of the baseband that just holds a band."""
    return {"sample_rate_hz": high_hz - low_hz, "carrier_hz": (high_hz + low_hz) / 2}


def _joined(
    like: Stream,
    draw: Callable[[np.random.Generator, int, float], Block],
    seed: int,
    *,
    fade: bool,
    frame: int = _FRAME,
) -> Stream:
    """Lay independent frames end to end, with cross-fades of constant power if they need them."""
    overlap = _FADE * fade
    hop = frame - overlap

    def fetch(start: int, count: int) -> Block:
        first, stop = start // hop - fade, (start + count - 1) // hop + 1
        out = np.zeros((like.channels, (stop - first) * hop + overlap), like.dtype)
        for index in range(stop - first):
            seeds = np.random.SeedSequence(seed, spawn_key=((first + index) % 2**32,))
            time_s = (first + index) * hop / like.sample_rate_hz
            drawn = draw(np.random.default_rng(seeds), frame, time_s)
            if fade:
                drawn[:, :overlap] *= _FADE_IN
                drawn[:, hop:] *= _FADE_IN[::-1]
            out[:, index * hop : index * hop + frame] += drawn
        return out[:, start - first * hop : start - first * hop + count]

    return replace(like, fetch=fetch, rings=True)
