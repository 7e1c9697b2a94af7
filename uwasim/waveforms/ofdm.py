"""OFDM with QPSK subcarriers and pilots, with a cyclic prefix or with zero padding."""

import math
from functools import lru_cache, partial
from typing import Any, ClassVar

import numpy as np
import scipy.fft

from uwasim.core.arrays import Integers, Samples
from uwasim.core.checks import require_between
from uwasim.waveforms import codes
from uwasim.waveforms.family import Columns, Rows, SettingChecks, WaveformFamily
from uwasim.waveforms.pulse_shapes import INTERPOLATING_SPAN, OVERSAMPLING, interpolate

SUBCARRIER_LIMITS = (8, 16_384)
GUARD_LIMITS = (0.0, 1.0)
_PILOT_CODE = 1023
_PILOT_START = 300  # Past its long first runs, which would make a peak in every block.


def _require_subcarriers(*, subcarriers: float) -> None:
    require_between(*SUBCARRIER_LIMITS, subcarriers=subcarriers)
    if subcarriers % 2:
        raise ValueError(f"subcarriers must be even, got {subcarriers:g}")


def _require_pilot_spacing(*, pilot_spacing: float) -> None:
    require_between(0, SUBCARRIER_LIMITS[1], pilot_spacing=pilot_spacing)
    if pilot_spacing == 1 or pilot_spacing % 1:
        raise ValueError(f"pilot_spacing must be 0 or a whole number from 2, got {pilot_spacing:g}")


class Ofdm(WaveformFamily):
    """A symbol is a block with its guard, which is silent if `padded` and otherwise a prefix."""

    settings: ClassVar[SettingChecks] = {
        "subcarriers": _require_subcarriers,
        "guard_fraction": partial(require_between, *GUARD_LIMITS),
        "pilot_spacing": _require_pilot_spacing,
    }
    _POINTS = np.resize(codes.circle(4), 256)

    def __init__(self, *, padded: bool) -> None:
        super().__init__(4)
        self._padded = padded

    @staticmethod
    def _block_samples(columns: Columns) -> Any:
        return np.rint(OVERSAMPLING * columns["subcarriers"] * (1 + columns["guard_fraction"]))

    def width(self, columns: Columns) -> Any:
        count = columns["subcarriers"]
        return (count + 2) * self._block_samples(columns) / (OVERSAMPLING * count)

    def span(self, columns: Columns) -> Any:
        return (INTERPOLATING_SPAN + 1) / self._block_samples(columns)

    def entries(self, columns: Columns) -> Any:
        count, spacing = columns["subcarriers"], columns["pilot_spacing"]
        return count - np.where(spacing > 0, np.ceil(count / np.maximum(spacing, 1)), 0)

    def guard_cycles(self, columns: Columns) -> Any:
        return self._padded * (columns["subcarriers"] + 2) * columns["guard_fraction"]

    def send(self, rows: Rows) -> None:
        lengths = self._block_samples(rows.columns).astype(np.int64)
        entries = self.entries(rows.columns).astype(np.int64)
        blocks = rows.symbols_used(rows.symbols.shape[1] // entries)
        samples = np.zeros(np.dot(blocks, lengths), np.complex64)
        order: list[int] = []
        done = 0
        for (count, _, spacing), own in rows.alike(*self.settings).items():
            size, length, each = OVERSAMPLING * int(count), lengths[own[0]], entries[own[0]]
            data = np.concatenate([rows.symbols[row, : blocks[row] * each] for row in own])
            pilots, bins = _subcarriers(int(count), int(spacing))
            spectra = np.tile(pilots, (data.size // each, 1))
            spectra[:, bins] = self._POINTS.take(data).reshape(-1, each)
            useful = scipy.fft.ifft(spectra, norm="forward", overwrite_x=True)
            sent = samples[done : done + len(useful) * length].reshape(-1, length)
            if self._padded:
                np.multiply(useful, math.sqrt(length / size / count), out=sent[:, :size])
            else:
                np.multiply(useful, math.sqrt(1 / count), out=sent[:, -size:])
                sent[:, :-size] = sent[:, size:]
            order, done = order + own, done + sent.size
        interpolate(rows.pick(order), samples, (blocks * lengths)[order], each=lengths[order])


@lru_cache(maxsize=64)
def _subcarriers(count: int, spacing: int) -> tuple[Samples, Integers]:
    """Return a block's spectrum with its pilots alone, and its bins for data from the lowest up."""
    bins = np.r_[-count // 2 : 0, 1 : count // 2 + 1]
    spectrum = np.zeros(OVERSAMPLING * count, np.complex64)
    if spacing:
        code = np.roll(codes.spreading_code(_PILOT_CODE), -_PILOT_START)
        spectrum[bins[::spacing]] = np.resize(code, bins[::spacing].size)
    return spectrum, bins[spectrum[bins] == 0] % spectrum.size
