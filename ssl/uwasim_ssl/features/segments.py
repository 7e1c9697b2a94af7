"""A segment of one channel of a recording, with its spectrogram and its noise floor."""

import math
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter, uniform_filter1d

from uwasim.core import Block, Floats, Samples, Singles
from uwasim_ssl.features.spectra import power, smooth, unpool

TILE_BINS = 128
_WINDOW_S = 0.021
_WINDOW_LIMITS = (128, 8192)
_SNAPS_PER_WINDOW = 32
_SNAP_LEVEL = 2.5  # Times the median power around it.
_FAINT = 0.4
_PARTS = 32
_POOLED_COLUMNS = 16
_QUIET_SHARE, _QUIET_LEVEL = 0.15, 0.8  # That share of pooled noise is below that much of its mean.
_DYNAMIC_RANGE = 1e-9
_MAX_SWELL = 4.0  # A lasting rise of the whole band beyond this may be a signal.


class Box(NamedTuple):
    """Columns and bins of a spectrogram, each from the first up to the stop."""

    first: int
    stop: int
    low: int
    high: int

    @property
    def cells(self) -> tuple[slice, slice]:
        return slice(self.first, self.stop), slice(self.low, self.high)

    @property
    def columns(self) -> int:
        return self.stop - self.first

    @property
    def bins(self) -> int:
        return self.high - self.low

    @property
    def area(self) -> int:
        return self.columns * self.bins

    def shared(self, other: "Box") -> int:
        columns = min(self.stop, other.stop) - max(self.first, other.first)
        return max(columns, 0) * max(min(self.high, other.high) - max(self.low, other.low), 0)

    def likeness(self, other: "Box") -> float:
        """Return the share of the box around both that they have in common."""
        return self.shared(other) / self.joined(other).area

    def joined(self, other: "Box") -> "Box":
        return Box(
            min(self.first, other.first),
            max(self.stop, other.stop),
            min(self.low, other.low),
            max(self.high, other.high),
        )


def window_samples(sample_rate_hz: float) -> int:
    return int(np.clip(2 ** round(math.log2(sample_rate_hz * _WINDOW_S)), *_WINDOW_LIMITS))


def spectrogram(samples: Block, window: int) -> Singles:
    """Return power as (column, bin), from the lowest frequency up.

    Column k is centred on the k-th half window. Real samples give half as many bins.
    """
    hop = window // 2
    padded = np.pad(samples, (hop // 2, hop // 2 + -samples.size % hop))
    frames = sliding_window_view(padded, window)[::hop] * np.hanning(window).astype(np.float32)
    if np.isrealobj(samples):
        return power(scipy.fft.rfft(frames, overwrite_x=True))[:, :hop]
    return np.fft.fftshift(power(scipy.fft.fft(frames, overwrite_x=True)), axes=1)


class Segment:
    """Samples, with time counted in columns and frequency in bins.

    Attributes
    ----------
    floor, usual
        The power in each bin when it is quiet, and half of the time. Both hold steady signals.
    ratio
        (column, bin): power over the floor, without clicks and swells of the whole band.
    """

    def __init__(self, samples: Block, window: int) -> None:
        self.samples = samples / np.float32(np.abs(samples).max())
        self.window, self.hop, self.is_real = window, window // 2, np.isrealobj(samples)
        self.zero_bin = 0 if self.is_real else self.hop
        # Differencing keeps the loud low frequencies of the sea from hiding its clicks.
        levelled = np.diff(self.samples, prepend=self.samples[:1]) if self.is_real else self.samples
        self._power = spectrogram(levelled, window)
        self._tamed = _without_snaps(levelled, window // _SNAPS_PER_WINDOW)
        self.ratio = spectrogram(self._tamed, window)
        np.minimum(self.ratio, self._power, out=self.ratio)  # Holding a click down splatters.
        self._spectra: dict[bool, tuple[int, int, Samples]] = {}
        self.columns, self.bins = self.ratio.shape
        floor, usual = _quiet_and_usual(self.ratio)
        self.ratio /= floor
        self.ratio /= _swell(self.ratio)[:, None]
        sines = 2 * np.sin(np.pi * np.arange(self.bins).clip(1) / window)
        self._unlevel = sines**-2 if self.is_real else np.ones(self.bins)
        self.floor: Floats = floor * self._unlevel
        self.usual: Floats = np.maximum(usual, floor) * self._unlevel

    def band_power(self, bins: slice) -> Floats:
        """Return the power of each column in some bins, clicks and all."""
        return np.asarray(self._power[:, bins] @ self._unlevel[bins])

    def is_faint(self, box: Box) -> bool:
        """Tell whether a box holds too little of all the power to have been taken for clicks."""
        rows = self._power[box.first : box.stop : box.columns // 64 + 1]
        return bool(np.quantile(rows[:, box.cells[1]].sum(1) / (rows.sum(1) + 1e-30), 0.8) < _FAINT)

    def baseband(
        self, first: float, stop: float, center_bin: float, rate_bins: float, *, tamed: bool = False
    ) -> Samples:
        """Return some columns about a frequency, at about a rate. Both are in bins.

        With `tamed`, clicks are held down first, which works best over the whole band.
        """
        begin, end = max(int(first * self.hop), 0), min(int(stop * self.hop), self.samples.size)
        ratio, samples = rate_bins / self.window, self._tamed if tamed else self.samples
        if end - begin > 3 * ratio * samples.size:  # Then one transform serves many.
            if tamed not in self._spectra:
                self._spectra[tamed] = self._spectrum(samples, 0, samples.size, 0)
            origin, size, spectrum = self._spectra[tamed]
        else:
            origin, size, spectrum = self._spectrum(samples, begin, end, math.ceil(16 / ratio))
        out_size = scipy.fft.next_fast_len(max(round(size * ratio), 2))
        middle = round((center_bin - self.zero_bin) * size / self.window)
        lowest = middle - out_size // 2 + (0 if self.is_real else size // 2)
        band = np.zeros(out_size, np.complex64)
        inside = spectrum[max(lowest, 0) : max(lowest + out_size, 0)]
        band[max(-lowest, 0) :][: inside.size] = inside
        if tamed and self.is_real:  # Undo the differencing.
            bins = np.arange(lowest, lowest + out_size, dtype=np.float32)
            band /= np.sin(bins.clip(abs(middle) / 4 + 1, size / 2) * np.float32(np.pi / size))
        _hold_down_neighbours(band)
        whole = scipy.fft.ifft(np.fft.ifftshift(band), overwrite_x=True)
        start, finish = (round((n - origin) * out_size / size) for n in (begin, end))
        return np.asarray(whole[start : max(finish, start + 1)])

    def _spectrum(
        self, whole: Block, begin: int, end: int, margin: int
    ) -> tuple[int, int, Samples]:
        """Return where a run of samples with faded margins starts, its length and its spectrum."""
        origin = max(begin - margin, 0)
        samples = whole[origin : end + margin].copy()
        for edge, count in (samples, begin - origin), (samples[::-1], origin + samples.size - end):
            count = count or min(self.hop // 4, samples.size // 8)
            edge[:count] *= np.hanning(2 * count)[:count]
        size = scipy.fft.next_fast_len(samples.size, real=True)
        if self.is_real:
            return origin, size, np.asarray(scipy.fft.rfft(samples, size), np.complex64)
        return origin, size, np.asarray(np.fft.fftshift(scipy.fft.fft(samples, size)), np.complex64)


def tile_view(frames: Samples) -> Singles:
    """Return each frame's levels over its own noise floor, as (column, bin)."""
    return np.log1p([Segment(frame, TILE_BINS).ratio for frame in frames])


def _hold_down_neighbours(spectrum: Samples) -> None:
    """Keep the outer parts of a centred spectrum from being louder than its middle."""
    if spectrum.size < 4 * _PARTS:
        return
    starts = np.arange(_PARTS) * spectrum.size // _PARTS
    level = np.add.reduceat(power(spectrum), starts).astype(np.float64) + 1e-30
    away = np.abs((np.arange(_PARTS) + 0.5) / _PARTS - 0.5)
    gain = np.sqrt(np.minimum(level[away < 0.15].mean() / level, 1))
    gain[away < 0.25] = 1
    spectrum *= unpool(gain.astype(np.float32), spectrum.size)


def _without_snaps(samples: Block, size: int) -> Block:
    """Hold down blocks of samples that are far louder than those around them."""
    size = max(size, 8)
    blocks = np.pad(samples, (0, -samples.size % size)).reshape(-1, size)
    parts = blocks.view(np.float32)
    energy = np.vecdot(parts, parts) + np.float32(1e-30)
    limit = np.float32(_SNAP_LEVEL) * median_filter(energy, 15, mode="mirror")
    loud = np.flatnonzero((energy > limit) & (limit > 1e-20))
    blocks[loud] *= np.sqrt(limit[loud] / energy[loud])[:, None]
    return blocks.ravel()[: samples.size]


def _quiet_and_usual(spectra: Singles) -> tuple[Singles, Singles]:
    step = min(_POOLED_COLUMNS, len(spectra))
    pooled = spectra[: len(spectra) // step * step].reshape(-1, step, spectra.shape[1]).mean(axis=1)
    totals = pooled.sum(axis=1)
    if np.count_nonzero(totals) > 0.6 * totals.size:  # A dropout says nothing of the noise.
        pooled = pooled[totals > 0]
    around = smooth(pooled, 5)
    ranked = np.sort(around, axis=0)
    rough = ranked[int(_QUIET_SHARE * len(around))] / _QUIET_LEVEL
    quiet = around <= 1.5 * rough
    level = (pooled * quiet).sum(axis=0) / np.maximum(quiet.sum(axis=0), 1)
    middling = (around >= ranked[len(ranked) // 4]) & (around <= ranked[2 * len(ranked) // 3])
    usual = (pooled * middling).sum(axis=0) / middling.sum(axis=0)
    if len(pooled) < 8:
        level, usual = smooth(level, 3), smooth(usual, 3)
    least = _DYNAMIC_RANGE * (1 if totals.min() > 0 else 1e3) * pooled.max() + 1e-30
    return np.asarray(np.maximum(level, least), np.float32), usual


def _swell(ratio: Singles) -> Singles:
    """Return how far the quieter parts of each column stand above the floor."""
    bands = ratio.reshape(len(ratio), 16, -1).mean(axis=2)
    level = np.sort(bands, axis=1)[:, 3] / (1 - 1.1 / math.sqrt(ratio.shape[1] / 16))
    lasting = median_filter(level, 9, mode="nearest")
    passing = level / np.maximum(lasting, 1e-3)
    swell = np.clip(uniform_filter1d(lasting, 9), 1, _MAX_SWELL) * np.where(
        passing > 1.3, passing, 1
    )
    return np.asarray(np.minimum(swell, np.maximum(level, _MAX_SWELL)), np.float32)
