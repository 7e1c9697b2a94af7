"""Many time-varying links at once, each with its own surface waves, fading and heave."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from uwasim.channel.fading import MicroPaths
from uwasim.channel.model import USUAL_WINDOW
from uwasim.channel.multipath import MultipathFilter
from uwasim.channel.perturbations import (
    KNOT_STEP_S,
    KNOTS_PER_COHERENCE,
    MIN_KNOT_SAMPLES,
    Perturbations,
)
from uwasim.channel.snapshots import ray_keys, require_geometry
from uwasim.channel.static import StaticChannel
from uwasim.channel.surface_waves import WaveField, bounce_geometry
from uwasim.channel.window import ChannelWindow
from uwasim.core.arrays import Floats, Integers, Samples, run_starts
from uwasim.core.hash_rng import keys_of, uniform
from uwasim.core.paths import Paths
from uwasim.ocean.sea_state import Scattering, Waves

_KNOTS_AT_ONCE = 1 << 16  # Of all paths together, which keeps the changes in the cache.


class Sites(NamedTuple):
    """Where each example's paths were traced: one value each, or one for all."""

    range_m: ArrayLike
    source_depth_m: ArrayLike
    receiver_depth_m: ArrayLike  # With an array, (example, hydrophone).
    water_depth_m: ArrayLike
    surface_speed_mps: ArrayLike
    source_speed_mps: ArrayLike


class Heave(NamedTuple):
    """Amplitudes and a period for each example. The phases are drawn from its seed."""

    source_m: ArrayLike = 0.0
    receiver_m: ArrayLike = 0.0
    period_s: ArrayLike = 8.0


class RoughSeaChannel(StaticChannel):
    """Steadily moving paths that waves, fading and heave perturb. No ray is traced again.

    That serves for the seconds that a frame lasts. A link depends on its own paths, parameters and
    seed alone.

    Parameters
    ----------
    paths
        Traced, and sorted by receiver. Each example owns `hydrophones` receivers in a row.
    waves, scattering, heave
        Each of their fields has one value, or one for each example.
    least_coherence_time_s
        The shortest that any batch will hold. It sets how often fading is sampled.
    """

    def __init__(
        self,
        paths: Paths,
        sites: Sites,
        seeds: Integers,
        *,
        hydrophones: int = 1,
        waves: Waves | None = None,
        scattering: Scattering | None = None,
        heave: Heave | None = None,
        least_coherence_time_s: float = KNOTS_PER_COHERENCE * KNOT_STEP_S,
    ) -> None:
        super().__init__(paths, hydrophones=hydrophones)
        paths = self.paths
        require_geometry(paths)
        assert paths.launch_deg is not None
        if self.links != seeds.size:
            raise ValueError(f"there are {seeds.size} seeds for {self.links} links")
        if scattering and np.min(scattering.coherence_time_s) < least_coherence_time_s:
            raise ValueError(f"coherence_time_s must be at least {least_coherence_time_s:g}")
        self.wind_mps = float(np.max(waves.wind_mps)) if waves else None
        sea = self._sea = paths.receiver // hydrophones

        def each(values: ArrayLike) -> Floats:
            return np.broadcast_to(np.asarray(values, np.float64), seeds.shape)[sea]

        depths_m = np.reshape(sites.receiver_depth_m, (-1, hydrophones)) + np.zeros((seeds.size, 1))
        kind = np.column_stack([paths.receiver, paths.surface_bounces, paths.bottom_bounces])  # type: ignore[list-item]
        launch, arrival = np.radians([paths.launch_deg, paths.arrival_deg])  # type: ignore[arg-type]
        source_mps = each(sites.source_speed_mps)
        slack_s = np.zeros(len(paths))

        self._surface = waves and WaveField(waves, keys_of(seeds, 0))
        if self._surface:
            self._bounces = kind[:, 1]
            self._geometry = bounce_geometry(
                paths,
                depths_m=(
                    each(sites.source_depth_m),
                    depths_m.ravel()[paths.receiver],
                    each(sites.water_depth_m),
                ),
                slowness=np.cos(launch) / source_mps,
                surface_mps=each(sites.surface_speed_mps),
            )
            slack_s += self._surface.slack_s(sea, self._bounces, self._geometry)
            self._range_m = each(sites.range_m)

        self._heave = None
        if heave:
            turns = uniform(seeds, 2, [[0], [1]])[:, sea]
            turns[0] -= paths.delay_s / each(heave.period_s)
            # Snell's law gives the speed at the receiver.
            receiver_mps = source_mps * np.cos(arrival) / np.cos(launch)
            source_s = -np.sin(launch) / source_mps * each(heave.source_m)
            receiver_s = np.sin(arrival) / receiver_mps * each(heave.receiver_m)
            swing_s = (np.exp(2j * np.pi * turns) * [source_s, receiver_s]).sum(axis=0)
            self._heave = np.abs(swing_s), np.angle(swing_s), 2 * np.pi / each(heave.period_s)
            slack_s += self._heave[0]

        self._micro, self._path, rows = None, np.arange(len(paths)), paths
        if scattering:
            self._micro = MicroPaths(
                scattering,
                sea=sea,
                keys=keys_of(seeds[sea], 1, ray_keys(kind, paths.launch_deg)),
                surface_bounces=kind[:, 1],
                bottom_bounces=kind[:, 2],
                below_m=(depths_m - depths_m[:, :1]).ravel()[paths.receiver],
            )
            self._path, self._rms = self._micro.path, np.sqrt(self._micro.power)
            rows = paths[self._path]
            rows = replace(
                rows, delay_s=rows.delay_s + self._micro.lag_s, gain=rows.gain * self._rms
            )

        self._rows, self._slack_s = rows, slack_s[self._path]
        self._fading_step_s = least_coherence_time_s / KNOTS_PER_COHERENCE
        self._path_starts = run_starts(np.bincount(sea, minlength=seeds.size))
        self._row_starts = run_starts(rows.counts)[::hydrophones]

    def _longest_window(self, sample_rate_hz: float) -> int:
        return USUAL_WINDOW

    def _apply(
        self,
        multipath: MultipathFilter,
        window: ChannelWindow,
        inputs: Samples,
        runs: Integers,
        first: int,
    ) -> Samples:
        wave_step_s = max(KNOT_STEP_S, MIN_KNOT_SAMPLES / window.sample_rate_hz)
        time_s, each = multipath.knot_times(min(self._fading_step_s, wave_step_s)), self.hydrophones
        out = np.empty((len(runs), each, window.samples), np.complex64)
        at_once = max(_KNOTS_AT_ONCE // (int(np.diff(self._row_starts).max()) * time_s.size), 1)
        for done in range(0, len(runs), at_once):
            some, start = runs[done : done + at_once], first + done
            out[done : done + at_once] = multipath.apply(
                inputs,
                some.repeat(each, axis=0),
                first=start * each,
                changes=self._perturbations(time_s, start, start + len(some)),
            ).reshape(len(some), each, -1)
        return out

    def _perturbations(self, time_s: Floats, first: int, stop: int) -> Perturbations:
        paths, rows = (
            slice(*starts[[first, stop]]) for starts in (self._path_starts, self._row_starts)
        )
        delay_s = np.zeros((paths.stop - paths.start, time_s.size))
        if self._surface:
            sent, heard = np.zeros((2, *delay_s.shape, 3))
            sent[..., 0], heard[..., 0] = time_s - self.paths.delay_s[paths, None], time_s
            heard[..., 1] = self._range_m[paths, None]
            delay_s += self._surface.delays_s(
                self._sea[paths], self._bounces[paths], self._geometry[paths, None], sent, heard
            )
        if self._heave:
            swing_s, phase, omega = (column[paths, None] for column in self._heave)
            delay_s += swing_s * np.sin(phase + omega * time_s)
        if self._micro is None:
            return Perturbations(time_s, delay_s, np.ones(delay_s.shape, np.complex128))
        gain = self._micro.gains(time_s, rows)
        gain *= 1 / self._rms[rows, None]
        return Perturbations(time_s, delay_s[self._path[rows] - paths.start], gain)
