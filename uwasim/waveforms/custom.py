"""Waveforms that users bring: a Python function, or a folder of recordings."""

import hashlib
import importlib
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import scipy.fft

from uwasim.core.arrays import Floats, Integers, Samples, finite_array
from uwasim.core.user_code import run_user_code
from uwasim.waveforms.family import Columns, Rows, SettingChecks, WaveformFamily
from uwasim.waveforms.keying import START, STEP, turn
from uwasim.waveforms.pulse_shapes import INTERPOLATING_SPAN, OVERSAMPLING, interpolate

_LEAST_IN_BAND = 0.9


class _Unmodulated(WaveformFamily):
    """Time is counted in cycles of the bandwidth, and the symbols only seed an example."""

    def width(self, columns: Columns) -> Any:
        return 1.0

    def entries(self, columns: Columns) -> Any:
        return 0


class FunctionWaveform(_Unmodulated):
    """Calls `function(rng, samples=, sample_rate_hz=, bandwidth_hz=)` for each example.

    Parameters
    ----------
    reference
        "file.py:name" or "module:name". A file's text is kept, so a copy of this needs no file.
    function
        The function itself, if the caller has it.
    """

    settings: ClassVar[SettingChecks] = {"bandwidth_hz": None}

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
        return getattr(run_user_code(self._code, self._place), self._name)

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


def _code_text(function: Any) -> str:
    """Return a function's source where Python has it. Its samples stand for the rest."""
    import inspect

    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        return ""


class FileWaveform(_Unmodulated):
    """Plays clips from `read_waveforms` in a loop, as fast as gives each example its bandwidth.

    The clips are keyed by split and name. A burst plays its clip from the beginning.
    """

    settings: ClassVar[SettingChecks] = {"split": None, "waveform_file": None}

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
