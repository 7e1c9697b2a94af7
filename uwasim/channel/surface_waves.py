"""A wind-driven surface, and the delay that it adds to each path that meets it."""

import math
from functools import cache

import numpy as np

from uwasim.core.arrays import Floats, Integers, Singles
from uwasim.core.constants import GRAVITY_MPS2, PIERSON_MOSKOWITZ_BETA
from uwasim.core.hash_rng import Keys, uniform
from uwasim.core.jit import kernel
from uwasim.core.lane_trigonometry import phasor
from uwasim.core.lanes import WIDTH, load, splat, store
from uwasim.core.paths import Paths
from uwasim.ocean.sea_state import Waves

_COMPONENTS = 64

# Rows that say where a path meets the surface. Shares are of the way from the source.
FIRST_SHARE, STEP_SHARE, DELAY_PER_M = range(3)


def bounce_geometry(
    paths: Paths, *, depths_m: tuple[Floats, Floats, Floats], slowness: Floats, surface_mps: Floats
) -> Floats:
    """Return (path, 3) of where traced paths meet the surface, and how much it moves them.

    `depths_m` are each path's source, receiver and water, and `slowness` its horizontal one. The
    places are those of straight rays over a flat seabed.
    """
    assert paths.launch_deg is not None
    assert paths.arrival_deg is not None
    assert paths.surface_bounces is not None
    source_m, receiver_m, water_m = depths_m
    count = np.maximum(paths.surface_bounces, 1)
    free = paths.bottom_bounces == 0
    before = np.where(free | (paths.launch_deg < 0), source_m, 2 * water_m - source_m)
    after = np.where(free | (paths.arrival_deg > 0), receiver_m, 2 * water_m - receiver_m)
    between = np.where(free, source_m + receiver_m, 2 * water_m)
    total = np.maximum(np.abs(before + after + (count - 1) * between), 1e-9)
    delay_per_m = 2 * np.sqrt(np.maximum(surface_mps**-2.0 - slowness**2, 0))
    return np.stack([before / total, between / total, delay_per_m], axis=1)


@cache
def _bands() -> tuple[Floats, Floats]:
    """Cut the spectrum into bands of equal energy, and the directions into equal shares.

    Each band's frequency, in units of g / wind, is its root mean square, so the variances of both
    height and vertical speed are exact.
    """
    edges = np.arange(1, _COMPONENTS) / _COMPONENTS
    moment = [0, *(math.erfc(math.sqrt(-math.log(share))) for share in edges), 1]
    omega = np.sqrt(_COMPONENTS * math.sqrt(math.pi * PIERSON_MOSKOWITZ_BETA) * np.diff(moment))
    angle = np.linspace(-np.pi / 2, np.pi / 2, _COMPONENTS)
    return omega, np.stack([0.5 + (angle + np.sin(2 * angle) / 2) / np.pi, angle])


class WaveField:
    """The waves of one or more seas, each a sum of sinusoids drawn from its own seed."""

    def __init__(self, waves: Waves, seeds: Keys) -> None:
        omega, (share, angle) = _bands()
        wind_mps = np.maximum(np.broadcast_to(waves.wind_mps, seeds.shape), 0.1)[:, None]
        omega = omega * GRAVITY_MPS2 / wind_mps
        draws = uniform(seeds[:, None, None], np.arange(2)[:, None], np.arange(_COMPONENTS))
        heading = np.interp(draws[:, 0], share, angle)
        heading += np.radians(np.broadcast_to(waves.direction_deg, seeds.shape))[:, None]
        wavenumber = omega**2 / GRAVITY_MPS2
        per_unit = omega, -wavenumber * np.cos(heading), -wavenumber * np.sin(heading)
        self._cycles = np.stack([draws[:, 1], *(rate / (2 * np.pi) for rate in per_unit)], axis=1)
        self.rms_height_m = np.broadcast_to(waves.significant_height_m / 4, seeds.shape)

    def slack_s(self, sea: Integers, bounces: Integers, geometry: Floats) -> Floats:
        """Return how far the waves move each path's delay: six deviations."""
        return np.asarray(6 * np.sqrt(bounces) * self.rms_height_m[sea] * geometry[:, DELAY_PER_M])

    def delays_s(
        self, sea: Integers, bounces: Integers, geometry: Floats, sent: Floats, heard: Floats
    ) -> Floats:
        """Return (path, knot) of added delay.

        `geometry` is (path, knot, 3) of `bounce_geometry`. `sent` and `heard` are (path, knot, 3)
        of the time, x and y of each end.
        """
        shape = np.broadcast_shapes(geometry.shape, sent.shape, heard.shape)
        out = np.empty(shape[:2])
        _sum_heights(
            self._cycles,
            np.array(sea, np.int64),
            np.array(bounces, np.int64),
            _spread(geometry, shape),
            _spread(sent, shape),
            _spread(heard, shape),
            np.empty(_COMPONENTS, np.float32),
            out,
        )
        return np.asarray(out * (math.sqrt(2 / _COMPONENTS) * self.rms_height_m[sea])[:, None])


def _spread(values: Floats, shape: tuple[int, ...]) -> Floats:
    """Return one type of array, so that the kernel compiles once."""
    return np.broadcast_to(values, shape).copy()


@kernel
def _sum_heights(
    cycles: Floats,
    sea: Integers,
    bounces: Integers,
    geometry: Floats,
    sent: Floats,
    heard: Floats,
    turns: Singles,
    out: Floats,
) -> None:
    for path in range(out.shape[0]):
        waves = cycles[sea[path]]
        for knot in range(out.shape[1]):
            place, start, end = geometry[path, knot], sent[path, knot], heard[path, knot]
            heights = splat(0.0)
            for bounce in range(bounces[path]):
                share = place[FIRST_SHARE] + bounce * place[STEP_SHARE]
                t = start[0] + share * (end[0] - start[0])
                x = start[1] + share * (end[1] - start[1])
                y = start[2] + share * (end[2] - start[2])
                for n in range(turns.size):
                    turn = waves[0, n] + waves[1, n] * t + waves[2, n] * x + waves[3, n] * y
                    turns[n] = turn - np.rint(turn)
                for n in range(0, _COMPONENTS, WIDTH):
                    heights += phasor(load(turns, n))[0]
            store(turns, 0, heights)
            total = 0.0
            for n in range(WIDTH):
                total += turns[n]
            out[path, knot] = total * place[DELAY_PER_M]
