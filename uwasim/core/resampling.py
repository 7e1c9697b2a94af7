"""Passband to baseband and back, at any rates: one FFT shifts, filters and resamples a frame."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from uwasim.core.arrays import Floats
from uwasim.core.phase import phasors
from uwasim.core.stream import Block, Stream

_DEFAULT_EDGE = 0.02  # Of the band that both rates hold.
_SHARPEST_EDGE = 1 / 2048
_MAX_MARGIN_SAMPLES = 1 << 19
_MAX_RATIO = 20_000
_MAX_DENOMINATOR = 4096
_BATCH_SAMPLES = 1 << 17  # Frames that are transformed together stay in the cache.
_READ_SAMPLES = 1 << 19  # Each read of the source may have a cost of its own.
_FFT_LANES = 4  # SciPy vectorises across this many transforms.
_CACHE_BYTES = 1 << 25
# An edge is the integral of a Kaiser window. It rings below -90 dB after this many times 1 / width.
_RINGING = 3.3
_EDGE = np.concatenate([[0], np.cumsum(np.kaiser(4096, 10))])


def resample(
    stream: Stream,
    *,
    sample_rate_hz: float,
    carrier_hz: float | None,
    band_hz: tuple[float, float] | None = None,
    rings: bool = False,
) -> Stream:
    """Return the same sound at another rate and carrier. A carrier of None is real passband.

    Both start at time zero, and baseband x stands for Re(x exp(2j pi carrier_hz t)). Nothing
    aliases: what only one of the two can hold is removed.

    Parameters
    ----------
    band_hz
        The frequencies of sound that must pass unchanged (to -80 dB). By default they are the
        middle 96% of what both can hold, and at most they are 99.9%.
    rings
        Let reads past either end return the filter's ringing, for further filtering.

    Examples
    --------
    >>> tone = Stream.of(np.cos(2 * np.pi * 0.25 * np.arange(48_000)), sample_rate_hz=48_000)
    >>> baseband = resample(tone, sample_rate_hz=4410, carrier_hz=12_000)
    >>> baseband.samples, round(float(baseband.read(2000, 1)[0, 0].real), 4)
    (4410, 1.0)
    """
    if (sample_rate_hz, carrier_hz) == (stream.sample_rate_hz, stream.carrier_hz):
        return stream
    converted = Stream(
        sample_rate_hz=sample_rate_hz,
        carrier_hz=carrier_hz,
        channels=stream.channels,
        samples=math.ceil(stream.samples * sample_rate_hz / stream.sample_rate_hz - 1e-9),
        fetch=stream.fetch,
        rings=rings,
    )
    return replace(converted, fetch=_OverlapSave(stream, converted, band_hz).fetch)


def resample_clip(spectrum: Block, *, middle_bin: int, bins: int, held: tuple[int, int]) -> Block:
    """Return a run of a clip's DFT bins as baseband samples, one for each bin.

    This is `resample` for a clip that is in memory. It is flat to the very edges of the band, and
    has no filter whose margins would be longer than a short clip. Bins outside `held` are zero.
    """
    wanted = middle_bin - bins // 2 + np.arange(bins)
    band = np.where(
        (held[0] <= wanted) & (wanted <= held[1]), spectrum.take(wanted, mode="wrap"), 0
    )
    return np.asarray(scipy.fft.ifft(np.fft.ifftshift(band)))


def _corners_hz(source: Stream, target: Stream, band_hz: tuple[float, float] | None) -> Floats:
    """Return where the filter starts to rise, is flat from, is flat to, and has fallen."""
    (source_low, source_high), (target_low, target_high) = source.limits_hz, target.limits_hz
    low, high = max(source_low, target_low), min(source_high, target_high)
    if low >= high:
        raise ValueError(
            f"the samples hold {source_low:g} to {source_high:g} Hz, and nothing from "
            f"{target_low:g} to {target_high:g} Hz"
        )
    fastest_hz = max(source.sample_rate_hz, target.sample_rate_hz)
    width = high - low
    if fastest_hz > _MAX_RATIO * width:
        raise ValueError(f"a band of {width:g} Hz is too narrow for a rate of {fastest_hz:g} Hz")
    sharpest = max(_SHARPEST_EDGE * width, _RINGING * fastest_hz / _MAX_MARGIN_SAMPLES)
    edges = (
        [_DEFAULT_EDGE * width] * 2 if band_hz is None else [band_hz[0] - low, high - band_hz[1]]
    )
    rise, fall = (min(max(edge, sharpest), width / 2) for edge in edges)
    return np.array([low, low + rise, high - fall, high])


class _OverlapSave:
    """Overlapping frames on a fixed grid, so that a sample's value does not depend on the read.

    They are converted in batches, of which the latest are kept for the next read.
    """

    def __init__(self, source: Stream, target: Stream, band_hz: tuple[float, float] | None) -> None:
        self._source, self._target = source, target
        in_hz, out_hz = source.sample_rate_hz, target.sample_rate_hz
        corners = _corners_hz(source, target, band_hz)
        margin = math.ceil(_RINGING * in_hz / np.diff(corners)[::2].min()) + 1
        ratio = Fraction(out_hz / in_hz).limit_denominator(_MAX_DENOMINATOR)
        self._whole = math.isclose(ratio, out_hz / in_hz, rel_tol=1e-15)
        unit = ratio.denominator if self._whole else 1
        self._margin = -(-margin // unit) * unit
        wanted = min(max(8 * self._margin, 4096), max(4 * self._margin, 1 << 16))
        whole = source.samples + 2 * self._margin + 2 * math.ceil(in_hz / out_hz) + 2
        size = self._size = min(
            unit << math.ceil(math.log2(wanted / unit)),
            unit * scipy.fft.next_fast_len(-(-whole // unit), real=True),  # For a short stream.
        )
        self._skip = round(self._margin * out_hz / in_hz) if self._whole else 0
        self._out_size = round(size * out_hz / in_hz)
        useful = size - 2 * self._margin
        self._hop = int(useful * ratio) if self._whole else int((useful - 1) * out_hz / in_hz)

        # Whole bins make most of the frequency shift. A complex side is turned by the rest.
        bin_hz = in_hz / size
        in_carrier, out_carrier = source.carrier_hz or 0.0, target.carrier_hz or 0.0
        self._shift_hz = in_carrier - out_carrier
        self._shift_bins = round(self._shift_hz / bin_hz)
        rest_hz = self._shift_hz - self._shift_bins * bin_hz
        self._turn_first = target.carrier_hz is None and source.carrier_hz is not None
        if self._turn_first:
            self._turn = phasors(rest_hz / in_hz * np.arange(size if rest_hz else 1))
            in_carrier -= rest_hz
        else:
            count = self._hop if rest_hz else 1
            self._turn = phasors(rest_hz / out_hz * (self._skip + np.arange(count)))
        self._rest_hz = rest_hz

        self._first_bin = math.floor((corners[0] - in_carrier) / bin_hz) + 1
        bins = np.arange(self._first_bin, math.ceil((corners[3] - in_carrier) / bin_hz))
        risen = np.interp(in_carrier + bins * bin_hz, corners, [0, _EDGE.size, _EDGE.size, 0])
        scale = (2 if source.carrier_hz is None else 1) / (size * _EDGE[-1])
        if target.carrier_hz is None and self._whole:
            scale /= 2
        weights = scale * np.interp(risen, np.arange(_EDGE.size), _EDGE)
        self._weights = weights.astype(np.complex64)
        if not self._whole:
            self._cycles = (bins + self._shift_bins) / size
            self._zoom = _chirp_transform(self._cycles, in_hz / out_hz, self._hop)

        rows = max(_BATCH_SAMPLES // max(size, self._out_size), _FFT_LANES)
        self._rows_at_once = rows // _FFT_LANES * _FFT_LANES
        groups = max(_READ_SAMPLES // (self._rows_at_once * max(size, self._out_size)), 1)
        self._frames_at_once = max(groups * self._rows_at_once // source.channels, 1)
        self._frames = -(-target.samples // self._hop)
        batch_bytes = source.channels * self._frames_at_once * self._hop * target.dtype.itemsize
        self._kept: deque[tuple[int, Block]] = deque(maxlen=min(_CACHE_BYTES // batch_bytes + 1, 8))

    def fetch(self, start: int, count: int) -> Block:
        out = np.empty((self._source.channels, count), self._target.dtype)
        done = 0
        while done < count:
            first = (start + done) // self._hop
            stop = first + 1
            if 0 <= first < self._frames:
                first -= first % self._frames_at_once
                stop = min(first + self._frames_at_once, self._frames)
            batch = dict(self._kept.copy()).get(first)
            if batch is None:
                self._kept.append((first, batch := self._convert(first, stop)))
            part = batch[:, start + done - first * self._hop :][:, : count - done]
            out[:, done : done + part.shape[1]] = part
            done += part.shape[1]
        return out

    def _convert(self, first: int, stop: int) -> Block:
        in_hz, out_hz = self._source.sample_rate_hz, self._target.sample_rate_hz
        exact = np.arange(first, stop) * self._hop * in_hz / out_hz
        origins = np.floor(exact + 1e-3).astype(np.int64) - self._margin
        read = self._source.read(int(origins[0]), int(origins[-1] - origins[0]) + self._size)
        windows = sliding_window_view(read, self._size, axis=1)
        out = np.empty((len(read) * (stop - first), self._hop), self._target.dtype)
        for row in range(0, len(out), self._rows_at_once):
            rows = out[row : row + self._rows_at_once]
            channel, frame = np.divmod(row + np.arange(len(rows)), stop - first)
            frames = windows[channel, origins[frame] - origins[0]]
            self._fill(rows, frames, origins[frame], (exact - origins)[frame])
        return out.reshape(len(read), -1)

    def _fill(self, out: Block, frames: Block, origins: Block, leads: Floats) -> None:
        """Convert frames that begin at `origins`, whose first outputs are `leads` samples in."""
        in_hz, real_out = self._source.sample_rate_hz, self._target.carrier_hz is None
        if self._turn_first:
            frames *= self._turn
        if self._source.carrier_hz is None:
            spectra = scipy.fft.rfft(frames)
        else:
            spectra = scipy.fft.fft(frames, overwrite_x=True)
        band = np.empty((len(frames), self._weights.size), np.complex64)
        for run, part in _runs(self._first_bin, self._weights.size, self._size):
            np.multiply(spectra[:, run], self._weights[part], out=band[:, part])
        band *= phasors(self._shift_hz / in_hz * origins)[:, None]
        if self._whole:
            size = self._out_size
            placed = np.zeros((len(band), size // 2 + 1 if real_out else size), np.complex64)
            for run, part in _runs(self._first_bin + self._shift_bins, band.shape[1], size):
                placed[:, run] = band[:, part]
            if real_out:
                whole: Block = scipy.fft.irfft(placed, size, norm="forward")
            else:
                whole = scipy.fft.ifft(placed, norm="forward", overwrite_x=True)
            samples = whole[:, self._skip : self._skip + self._hop]
        else:
            rest_cycles = 0.0 if self._turn_first else self._rest_hz / in_hz
            samples = self._zoom(band * phasors(np.outer(leads, self._cycles + rest_cycles)))
        if real_out:
            out[:] = samples.real
        else:
            np.multiply(samples, self._turn, out=out)


def _runs(first: int, count: int, size: int) -> list[tuple[slice, slice]]:
    """Split a run of bins that may wrap: where each part lies in the DFT, and in the run."""
    first %= size
    head = min(count, size - first)
    return [(slice(first, first + head), slice(head)), (slice(count - head), slice(head, count))]


def _chirp_transform(cycles: Floats, step: float, count: int) -> Callable[[Block], Block]:
    """Return what sums evenly spaced tones at `count` times `step` apart (Bluestein, 1970).

    SciPy's takes a second to import and works in double precision.
    """
    half_rate = step * (cycles[-1] - cycles[0]) / (cycles.size - 1) / 2
    size = scipy.fft.next_fast_len(cycles.size + count)
    tones, times = np.arange(cycles.size, dtype=float), np.arange(count, dtype=float)
    before = phasors(half_rate * tones**2)
    after = phasors(half_rate * times**2 + cycles[0] * step * times)
    lags = np.concatenate([times, np.arange(count - size, 0)])
    chirp = scipy.fft.fft(phasors(-half_rate * lags**2))
    return lambda band: (
        after * scipy.fft.ifft(scipy.fft.fft(band * before, size) * chirp)[:, :count]
    )
