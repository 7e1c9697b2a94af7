"""The interface of a noise."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Samples, finite_array
from uwasim.core.resampling import resample
from uwasim.core.stream import Stream
from uwasim.noise.joined_frames import joined_frames

FRAME_SAMPLES = 1 << 15


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class NoiseWindow:
    """The complex baseband samples that are wanted of a noise, and the signal that they are for.

    Parameters
    ----------
    rows, samples
        The shape that is wanted. There is a row for each hydrophone.
    sample_rate_hz, carrier_hz
        The baseband's rate, and the frequency of sound on which it is centred.
    start_s
        The time of the first sample.
    array_m
        Each hydrophone's x and depth, as (row, 2), if they are known.
    center_hz, bandwidth_hz
        The signal's band: its offset from the carrier, and its width.
    burst
        The first sample of the signal and the one after its last, unless it fills the window.
    signal_absent
        Whether this is a frame of noise alone, so the band and burst say where a signal would be.
    """

    rows: int
    samples: int
    sample_rate_hz: float
    carrier_hz: float
    start_s: float = 0.0
    array_m: Floats | None = None
    center_hz: float = 0.0
    bandwidth_hz: float = 0.0
    burst: tuple[int, int] | None = None
    signal_absent: bool = False


class NoiseModel(ABC):
    """A kind of noise, for `add_noise`, `transmit` and datasets alike.

    A subclass needs only `frames`. Add it to `NOISES` to use it by name.

    Attributes
    ----------
    absolute_level
        Whether its samples are in µPa, so that a source level gives an SNR. Other noise has any
        scale, and is only ever set to an SNR.
    white
        Whether all its samples are independent, so that frames can be joined without a cross-fade.
    silent
        Whether it is no noise at all, which makes the SNR infinite.
    trusted
        Whether `frames` always returns a new, finite complex64 array, which then needs no check.
    rng_name
        The name of the run of random numbers that a dataset keeps for it.
    """

    __slots__ = ()

    absolute_level: ClassVar[bool] = False
    white: ClassVar[bool] = False
    silent: ClassVar[bool] = False
    trusted: ClassVar[bool] = False
    rng_name: ClassVar[str] = "custom noise"

    @abstractmethod
    def frames(self, rng: np.random.Generator, window: NoiseWindow) -> ArrayLike:
        """Draw one frame for each row of a window.

        Parameters
        ----------
        rng
            The source of all that is random, so that a seed decides the result.
        window
            The shape, the rate and the carrier that are wanted.

        Returns
        -------
        array_like, shape (row, sample)
            Complex baseband x, for the pressure Re(x exp(2j pi carrier_hz t)).
        """

    def words_per_row(self, samples: int) -> int | None:
        """Say whether a dataset can draw the rows of many examples in one call of `frames`.

        Parameters
        ----------
        samples
            The length of a row.

        Returns
        -------
        int or None
            How many 64-bit words each row takes from the generator, if that is fixed and the rows
            depend on nothing else in the window. The noise's settings then come as one value a row.
        """
        return None

    def mixed_with(self, other: "NoiseModel") -> "NoiseModel":
        """Sound together with another noise, as `rain+ship` asks.

        Parameters
        ----------
        other
            The other noise.

        Returns
        -------
        NoiseModel
            The two at their true levels.

        Raises
        ------
        ValueError
            If either has no level of its own.
        """
        if not (self.absolute_level and other.absolute_level):
            raise ValueError("only noises at a true level, such as rain+ship, can sound together")
        return _Mixture(self, other)

    def stream(
        self,
        like: Stream,
        *,
        band_hz: tuple[float, float],
        seed: int,
        start_s: float,
        array_m: Floats | None = None,
    ) -> Stream:
        """Join frames into noise of any length, of which any part can be read in any order.

        Parameters
        ----------
        like
            The signal whose rate, carrier, channels and length the noise takes. It may be real.
        band_hz
            The lowest and highest frequency of that signal, which the noise must hold.
        seed
            It decides every frame.
        start_s, array_m
            These are as in `NoiseWindow`.

        Returns
        -------
        Stream
            The noise, which is worked out as it is read.
        """
        rate_hz, carrier_hz, samples = self._baseband(like, band_hz)
        window = NoiseWindow(
            rows=like.channels,
            samples=samples,
            sample_rate_hz=rate_hz,
            carrier_hz=carrier_hz,
            array_m=array_m,
            center_hz=sum(band_hz) / 2 - carrier_hz,
            bandwidth_hz=band_hz[1] - band_hz[0],
        )

        def draw(rng: np.random.Generator, time_s: float) -> Samples:
            return draw_frames(self, rng, replace(window, start_s=start_s + time_s))

        if self.white:
            return joined_frames(like, draw, seed, frame=samples, fade=False)
        length = math.ceil(like.duration_s * rate_hz)
        baseband = replace(like, samples=length, sample_rate_hz=rate_hz, carrier_hz=carrier_hz)
        converted = resample(
            joined_frames(baseband, draw, seed, frame=samples, fade=True),
            sample_rate_hz=like.sample_rate_hz,
            carrier_hz=like.carrier_hz,
            band_hz=like.limits_hz,
        )
        return replace(converted, samples=like.samples)

    def _baseband(self, like: Stream, band_hz: tuple[float, float]) -> tuple[float, float, int]:
        """Return the rate, carrier and length of the frames that a stream is made of."""
        if self.white:
            return like.sample_rate_hz, like.carrier_hz or 0.0, FRAME_SAMPLES
        low_hz, high_hz = like.limits_hz
        # Loud infrasound lies at the band's edge, and a fade must not wrap it to the other.
        guard_hz = (high_hz - low_hz) / 16
        low_hz, high_hz = low_hz - guard_hz, high_hz + guard_hz
        return high_hz - low_hz, (high_hz + low_hz) / 2, FRAME_SAMPLES


class _Mixture(NoiseModel):
    absolute_level = trusted = True

    def __init__(self, *parts: NoiseModel) -> None:
        self._parts = parts

    def frames(self, rng: np.random.Generator, window: NoiseWindow) -> Samples:
        return np.asarray(sum(draw_frames(part, rng, window) for part in self._parts))


def draw_frames(noise: NoiseModel, rng: np.random.Generator, window: NoiseWindow) -> Samples:
    """Return a noise's frames, checked, as an array that the caller may change."""
    name, shape = f"{type(noise).__name__}.frames", (window.rows, window.samples)
    frames = np.asarray(noise.frames(rng, window))
    if frames.shape != shape:
        raise ValueError(f"{name} must return the shape {shape}, got {frames.shape}")
    if noise.trusted:
        return frames
    if not np.iscomplexobj(frames):
        raise ValueError(f"{name} must return complex baseband samples, got {frames.dtype}")
    return finite_array(name, frames, np.complex64).copy()
