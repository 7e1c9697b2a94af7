"""Waveforms that users bring: a Python function, or a folder of recordings."""

import hashlib
import importlib
import math
import sys
import types
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy.fft

from uwasim.arrays import Floats, Integers, Samples, finite_array
from uwasim.baseband import Signal, occupied_band_hz
from uwasim.formats import array_files, sigmf_files
from uwasim.formats.audio import files_under, name_under
from uwasim.formats.recordings import SUFFIXES, checked, open_recording
from uwasim.formats.sample_arrays import open_samples
from uwasim.streaming.stream import Stream
from uwasim.waveforms.families import (
    INTERPOLATING_SPAN,
    OVERSAMPLING,
    Columns,
    Family,
    Rows,
    interpolate,
)
from uwasim.waveforms.keying import START, STEP, turn

MAX_FILE_SAMPLES = 1 << 25
_LEAST_IN_BAND = 0.9
_QUIET = 1e-3  # Of the peak: what is trimmed from the ends of a file.
_PADDING = 64  # Samples of silence around a file, for the ringing of its resampling.


class _Own(Family):
    """Time is counted in cycles of the bandwidth, and the symbols only seed an example."""

    def width(self, columns: Columns) -> Any:
        return 1.0

    def shape(self, columns: Columns) -> Any:
        return 0.0

    def span(self, columns: Columns) -> Any:
        return 0.0

    def entries(self, columns: Columns) -> Any:
        return 0


class FunctionWaveform(_Own):
    """Calls `function(rng, samples=, sample_rate_hz=, bandwidth_hz=)` for each example.

    Parameters
    ----------
    reference
        "file.py:name" or "module:name". A file's text is kept, so a copy of this needs no file.
    function
        The function itself, if the caller has it.
    """

    settings = ("bandwidth_hz",)

    def __init__(self, reference: str, function: Callable[..., Any] | None = None) -> None:
        super().__init__()
        self._reference, self._given = str(reference), function
        self._place, _, self._name = reference.rpartition(":")
        is_file = function is None and self._place.endswith(".py")
        if is_file and not Path(self._place).is_file():
            raise ValueError(f"there is no file {self._place}")
        self._code = Path(self._place).read_bytes() if is_file else None

    def check(self, *, samples: int, sample_rate_hz: float, bands_hz: tuple[float, float]) -> str:
        """Refuse a function whose labels or seeds would be wrong, and return a digest of it."""
        digest = hashlib.sha256(self._code or b"")
        if not self._code:
            try:
                digest.update(_code_text(self._function()).encode())
            except (ImportError, AttributeError, TypeError, ValueError) as error:
                raise ValueError(f"{self._reference}: {error}") from error
        for seed, bandwidth_hz in enumerate(bands_hz):
            first, again = (
                self._call(np.random.default_rng(seed), samples, sample_rate_hz, bandwidth_hz)
                for _ in range(2)
            )
            if not np.array_equal(first, again):
                raise ValueError(f"{self._reference} must draw random numbers from its rng alone")
            power = np.abs(scipy.fft.fft(first.astype(complex))) ** 2
            inside = np.abs(np.fft.fftfreq(samples, 1 / sample_rate_hz)) <= bandwidth_hz / 2
            if not power.any():
                raise ValueError(f"{self._reference} returns only zeros")
            if (share := power[inside].sum() / power.sum()) < _LEAST_IN_BAND:
                raise ValueError(
                    f"{self._reference} has only {share:.0%} of its power within "
                    f"±{bandwidth_hz / 2:g} Hz, half of its bandwidth_hz, so its SNR would be wrong"
                )
            digest.update(first.tobytes())
        return digest.hexdigest()

    def send(self, rows: Rows) -> None:
        for row, (start, stop) in enumerate(rows.runs):
            waited = max(round(-rows.table[row, START] / rows.table[row, STEP]), 0)
            begin = min(start + waited, stop - 1)
            rng = np.random.default_rng(rows.symbols[row, :16].view(np.uint64))
            bandwidth_hz = float(rows.columns["bandwidth_hz"][row])
            rows.out[start:begin] = 0
            # A late burst is asked for as many samples as an early one.
            samples = self._call(rng, int(stop - start), rows.sample_rate_hz, bandwidth_hz)
            rows.out[begin:stop] = samples[: stop - begin]
        turn(rows.table, rows.runs, rows.out)

    def _function(self) -> Any:
        if self._given:
            return self._given
        if self._code is None:
            return getattr(importlib.import_module(self._place), self._name)
        return getattr(_run(self._code, self._place), self._name)

    def _call(
        self, rng: np.random.Generator, samples: int, sample_rate_hz: float, bandwidth_hz: float
    ) -> Samples:
        try:
            made = self._function()(
                rng, samples=samples, sample_rate_hz=sample_rate_hz, bandwidth_hz=bandwidth_hz
            )
            values = finite_array("samples", made, np.complex64)
        except Exception as error:
            raise ValueError(f"{self._reference}: {type(error).__name__}: {error}") from error
        if values.ndim != 1 or values.size < samples:
            raise ValueError(
                f"{self._reference} must return {samples} samples or more, got shape {values.shape}"
            )
        return values[:samples]


@cache
def _run(code: bytes, path: str) -> types.ModuleType:
    module = types.ModuleType(f"waveform_{hashlib.sha256(code).hexdigest()[:16]}")
    module.__file__, sys.modules[module.__name__] = path, module
    exec(compile(code, path, "exec"), module.__dict__)
    return module


def _code_text(function: Any) -> str:
    """Return a function's source where Python has it. Its samples stand for the rest."""
    import inspect

    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return ""


def read_waveforms(path: Path) -> tuple[dict[str, Samples], list[float]]:
    """Return each recording at or under a path, centred and sampled at twice its bandwidth.

    That is the band of 99% of its power, and is returned too for files that have a sample rate.
    Copies are left out.
    """
    if not path.exists():
        raise ValueError(f"there is no file or folder {path}")
    found = files_under(path, SUFFIXES) if path.is_dir() else [path]
    files = {
        name_under(path, file): file
        for file in found
        if file.suffix.lower() in SUFFIXES
        and not (file.suffix.lower() == sigmf_files.DATA and file != path)
    }
    if not files:
        raise ValueError(f"{path} holds no WAV, FLAC, SigMF, .npy, .mat or HDF5 file")
    clips: dict[bytes, tuple[str, Samples]] = {}
    bands_hz, total = [], 0
    for name, file in files.items():
        samples, rate_hz = _read(file)
        clip, band_cycles = _centred(samples, file)
        clips.setdefault(hashlib.sha256(clip.data).digest(), (name, clip))
        bands_hz += [band_cycles * rate_hz] if rate_hz else []
        if (total := total + clip.size) > MAX_FILE_SAMPLES:
            raise ValueError(f"{path} holds more than {MAX_FILE_SAMPLES:,} samples at baseband")
    return dict(clips.values()), bands_hz


def _read(file: Path) -> tuple[Any, float | None]:
    stream, rate_hz = open_waveform(file)
    if stream.samples > MAX_FILE_SAMPLES:
        raise ValueError(f"{file} is longer than {MAX_FILE_SAMPLES:,} samples")
    return np.concatenate([block[0] for block in stream.blocks()]), rate_hz


def open_waveform(file: Path) -> tuple[Stream, float | None]:
    """Return a waveform's file, and its sample rate if it states one."""
    if file.suffix.lower() not in array_files.SUFFIXES:
        return (stream := open_recording(file)), stream.sample_rate_hz
    array = open_samples(file, channels="each")
    if array.size("example") * array.size("channel") > 1:
        raise ValueError(f"{file} must be one row of up to {MAX_FILE_SAMPLES:,} numbers")
    return checked(array.stream(1.0), file), array.sample_rate_hz


def _centred(samples: Any, file: Path) -> tuple[Samples, float]:
    loud = np.flatnonzero(np.abs(samples) > _QUIET * np.abs(samples).max(initial=0))
    if not loud.size:
        raise ValueError(f"{file} is silent")
    samples = samples[loud[0] : loud[-1] + 1]
    is_real = np.isrealobj(samples)
    size = scipy.fft.next_fast_len(samples.size + _PADDING)
    spectrum = scipy.fft.fft(samples - samples.mean() if is_real else samples, size)
    if is_real:
        spectrum[size // 2 :] = 0
    if not spectrum.any():
        raise ValueError(f"{file} is silent")
    low, high = occupied_band_hz(Signal(scipy.fft.ifft(spectrum), size, 0))
    width = round(high - low) + 1
    bins = round((low + high) / 2) + np.fft.ifftshift(np.arange(-width, width))
    clip = scipy.fft.ifft(spectrum[bins % size] * (np.abs(bins) <= size // 2))
    return np.asarray(clip / np.sqrt(np.mean(np.abs(clip) ** 2)), np.complex64), width / size


class FileWaveform(_Own):
    """Plays clips from `read_waveforms` in a loop, as fast as gives each example its bandwidth.

    The clips are keyed by split and name. A burst plays its clip from the beginning.
    """

    settings = ("split", "waveform_file")

    def __init__(self, clips: Mapping[tuple[str, str], Samples]) -> None:
        super().__init__()
        self.clips = dict(clips)
        self._energy: dict[tuple[str, str], Floats] = {
            key: np.cumsum(np.abs(clip) ** 2, dtype=np.float64) for key, clip in clips.items()
        }

    def span(self, columns: Columns) -> Any:
        return INTERPOLATING_SPAN / OVERSAMPLING + 1

    def send(self, rows: Rows) -> None:
        counts: Integers = OVERSAMPLING * (rows.symbols_used(2**62) + 1)
        chances = np.ascontiguousarray(rows.symbols[:, :4]).view(np.uint32)[:, 0] / 2**32
        parts = []
        for row, key in enumerate(zip(*(rows.columns[n] for n in self.settings), strict=True)):
            clip, energy, count = self.clips[key], self._energy[key], int(counts[row])
            # The middle of a frame falls on sound, however long the silences of a clip are.
            middle = int(np.searchsorted(energy, chances[row] * energy[-1]))
            first = 0 if rows.table[row, START] <= 0 else (middle - count // 2) % clip.size
            laps = math.ceil((first + count) / clip.size)
            parts.append((np.tile(clip, laps) if laps > 1 else clip)[first : first + count])
        interpolate(rows, np.concatenate(parts), counts, each=OVERSAMPLING)
