"""Paths that rough boundaries split into micro-paths, which fade."""

import math

import numpy as np

from uwasim.core.arrays import Floats, Gains, Integers
from uwasim.core.constants import NOMINAL_SOUND_SPEED_MPS
from uwasim.core.hash_rng import STEP, Keys, scramble, uniform
from uwasim.core.jit import inline, kernel
from uwasim.ocean.sea_state import (
    Scattering,
)

# A fade is white noise smoothed by a Gaussian whose deviation is one of its samples.
_SAMPLES_PER_COHERENCE = 2 * math.sqrt(math.log(2))
_REACH = 5
_scramble = inline(scramble)


class MicroPaths:
    """Some paths split into rows: `path` says whose each is, and `lag_s` how much later.

    Parameters
    ----------
    sea
        For each path, which of the values of `scattering` it takes, if there are several.
    keys
        Paths with the same key fade together, as one ray does across an array.
    below_m
        How far each path's hydrophone is below the first of its array.
    """

    def __init__(
        self,
        scattering: Scattering,
        *,
        sea: Integers,
        keys: Keys,
        surface_bounces: Integers,
        bottom_bounces: Integers,
        below_m: Floats,
    ) -> None:
        def each(name: str) -> Floats:
            values = np.ravel(getattr(scattering, name)).astype(np.float64)
            return values[sea] if values.size > 1 else np.full(sea.size, values[0])

        steady, rough_bounces = np.ones(sea.size), np.zeros(sea.size)
        for name, count in (
            ("rice_factor_db", surface_bounces),
            ("seabed_rice_factor_db", bottom_bounces),
        ):
            kept = 1 / (1 + 10 ** (-np.clip(each(name), -300, 300) / 10))
            steady *= kept**count
            rough_bounces += count * (kept < 1)
        counts = np.where(steady < 1, scattering.micro_paths, 1)
        path = self.path = np.repeat(np.arange(sea.size), counts)
        index = np.arange(path.size) - (np.cumsum(counts) - counts)[path]

        wait, radius, turn = uniform(keys[path], index, np.arange(3)[:, None])
        late_s = -np.log(wait) * (each("delay_spread_s") * np.sqrt(rough_bounces))[path]
        tilt = np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * turn)
        tilt_s = (
            tilt * (np.radians(each("angle_spread_deg")) * below_m / NOMINAL_SOUND_SPEED_MPS)[path]
        )
        self.lag_s: Floats = np.where(index > 0, late_s + tilt_s, 0.0)
        self._steady = np.where(index == 0, np.sqrt(steady)[path], 0.0)
        self._scattered = np.sqrt((1 - steady) / counts)[path]
        self._keys = scramble(keys[path] ^ scramble(index.astype(np.uint64) + STEP))
        self._rates_hz = (_SAMPLES_PER_COHERENCE / each("coherence_time_s"))[path]

    @property
    def power(self) -> Floats:
        """Each row's mean share of its path's power."""
        return np.asarray(self._steady**2 + self._scattered**2)

    def gains(self, time_s: Floats, rows: slice = slice(None)) -> Gains:
        """Return (row, time) of gains relative to each row's path, at increasing times."""
        out = np.empty((self.path[rows].size, time_s.size), np.complex128)
        keys, rates_hz = self._keys[rows], self._rates_hz[rows]
        white = np.empty(2 * _REACH, np.complex128)
        _fade(
            keys, rates_hz, self._steady[rows], self._scattered[rows], np.array(time_s), white, out
        )
        return out


@inline
def _white(key: np.uint64, index: int) -> complex:
    bits = _scramble(key + np.uint64(index) * STEP)
    radius = math.sqrt(-math.log(((bits >> np.uint64(32)) + 0.5) * 2.0**-32))
    angle = (bits & np.uint64(0xFFFFFFFF)) * (2 * math.pi * 2.0**-32)
    return complex(radius * math.cos(angle), radius * math.sin(angle))


@kernel
def _fade(
    keys: Keys,
    rates_hz: Floats,
    steady: Floats,
    scattered: Floats,
    time_s: Floats,
    white: Gains,
    out: Gains,
) -> None:
    for row in range(out.shape[0]):
        newest = -(1 << 62)
        for knot in range(out.shape[1]):
            real = imag = 0.0
            if scattered[row] > 0:
                position = time_s[knot] * rates_hz[row]
                first = math.floor(position) - _REACH + 1
                for index in range(max(newest + 1, first), first + 2 * _REACH):
                    white[index % (2 * _REACH)], newest = _white(keys[row], index), index
                distance = position - first
                weight, ratio = math.exp(-0.5 * distance * distance), math.exp(distance - 0.5)
                slot = first % (2 * _REACH)
                for _ in range(2 * _REACH):
                    real += weight * white[slot].real
                    imag += weight * white[slot].imag
                    weight, ratio = weight * ratio, ratio * (1 / math.e)
                    slot = slot + 1 if slot < 2 * _REACH - 1 else 0
            scale = scattered[row] * math.pi**-0.25
            out[row, knot] = complex(steady[row] + scale * real, scale * imag)
