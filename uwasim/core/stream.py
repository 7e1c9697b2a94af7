"""A signal that is worked out on demand, so that its length costs no memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uwasim.core.arrays import Singles, finite_array
from uwasim.core.checks import require_between, require_positive

Block = NDArray[Any]
"""(channel, sample): float32 in passband, complex64 at baseband."""

MAX_THREADS = 4  # Each holds some tens of megabytes.
SHARED_CHANNELS = 2  # With more, blocks are so short that threads would repeat each other's frames.
_BLOCK_VALUES = 1 << 20


def fade_in(samples: int) -> Singles:
    """Return a smooth rise whose square and its mirror image's add to one."""
    rise = np.sin(np.pi / 2 * (np.arange(samples) + 0.5) / samples) ** 2
    return np.asarray(np.sin(np.pi / 2 * rise), np.float32)


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Stream:
    """A signal of any length whose samples are worked out as they are read.

    It has channels of real passband or complex baseband samples, and any part of it can be read.

    Parameters
    ----------
    sample_rate_hz
        The rate of the samples.
    carrier_hz
        The frequency on which baseband is centred, or None for real samples.
    channels, samples
        The shape of the whole signal.
    fetch
        `fetch(start, count)` returns (channel, sample), as float32 or complex64. It is asked only
        for samples that exist, unless the stream rings.
    rings
        Whether a filter's ringing exists before the first sample and after the last.

    Examples
    --------
    >>> Stream.of([1.0, 2.0], sample_rate_hz=8000).read(-1, 4).tolist()
    [[0.0, 1.0, 2.0, 0.0]]
    """

    sample_rate_hz: float
    carrier_hz: float | None
    channels: int
    samples: int
    fetch: Callable[[int, int], Block]
    rings: bool = False

    def __post_init__(self) -> None:
        require_positive(sample_rate_hz=self.sample_rate_hz)
        if self.carrier_hz is not None:
            require_between(0, np.inf, carrier_hz=self.carrier_hz)

    @classmethod
    def of(
        cls, samples: ArrayLike, *, sample_rate_hz: float, carrier_hz: float | None = None
    ) -> "Stream":
        """Make a stream of an array.

        Parameters
        ----------
        samples
            The samples, of shape (sample,) or (channel, sample).
        sample_rate_hz
            Their rate.
        carrier_hz
            The centre of complex baseband. Without it the samples are real passband.

        Returns
        -------
        Stream
            A stream of a copy of the samples.
        """
        if carrier_hz is None and np.iscomplexobj(samples):
            raise ValueError("complex samples need carrier_hz")
        dtype: Any = np.float32 if carrier_hz is None else np.complex64
        array = np.atleast_2d(finite_array("samples", samples, dtype))
        if array.ndim > 2 or array.size == 0:
            raise ValueError(f"samples must fill one axis or two, got shape {array.shape}")
        return cls(
            sample_rate_hz=sample_rate_hz,
            carrier_hz=carrier_hz,
            channels=array.shape[0],
            samples=array.shape[1],
            fetch=lambda start, count: array[:, start : start + count],
        )

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the samples: float32 in passband, and complex64 at baseband."""
        return np.dtype(np.float32 if self.carrier_hz is None else np.complex64)

    @property
    def duration_s(self) -> float:
        """The length of the signal."""
        return self.samples / self.sample_rate_hz

    @property
    def block_size(self) -> int:
        """How many samples are worth reading at once."""
        return max(_BLOCK_VALUES // self.channels, _BLOCK_VALUES // 16)

    @property
    def limits_hz(self) -> tuple[float, float]:
        """The lowest and highest frequencies of sound that the samples can hold."""
        half_hz = self.sample_rate_hz / 2
        if self.carrier_hz is None:
            return 0.0, half_hz
        return self.carrier_hz - half_hz, self.carrier_hz + half_hz

    def read(self, start: int = 0, count: int | None = None) -> Block:
        """Read some samples. Outside its length the signal is zero, or rings.

        Parameters
        ----------
        start
            The first sample, which may be negative.
        count
            How many to read, by default all to the end.

        Returns
        -------
        ndarray, shape (channel, sample)
            The samples.
        """
        count = self.samples - start if count is None else count
        first, stop = max(start, 0), min(start + count, self.samples)
        if count > 0 and (self.rings or stop - first == count):
            return self.fetch(start, count)
        block = np.zeros((self.channels, count), self.dtype)
        if first < stop:
            block[:, first - start : stop - start] = self.fetch(first, stop - first)
        return block

    def scaled(self, factor: complex) -> "Stream":
        """Multiply the samples as they are read.

        Parameters
        ----------
        factor
            The gain, which must be real for passband samples.

        Returns
        -------
        Stream
            The scaled signal.
        """
        if factor == 1:
            return self
        gain = self.dtype.type(factor)
        return replace(self, fetch=lambda start, count: self.fetch(start, count) * gain)

    def blocks(self, size: int | None = None) -> Iterator[Block]:
        """Read the whole signal in order, in bounded memory.

        Parameters
        ----------
        size
            The length of a block, by default a few megabytes.

        Returns
        -------
        iterator of ndarray, shape (channel, sample)
            The blocks.
        """
        size = size or self.block_size
        for start in range(0, self.samples, size):
            yield self.fetch(start, min(size, self.samples - start))
