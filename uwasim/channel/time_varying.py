"""A time-varying channel, whose paths move, appear, vanish and fade."""

import math
from dataclasses import replace
from typing import Self

import numpy as np

from uwasim.channel.arrivals import Arrivals
from uwasim.channel.fading import MicroPaths
from uwasim.channel.model import USUAL_WINDOW, ChannelModel
from uwasim.channel.multipath import heard_time_s
from uwasim.channel.perturbations import KNOT_STEP_S, KNOTS_PER_COHERENCE
from uwasim.channel.perturbed_filter import perturbed_filter
from uwasim.channel.ray_interpolation import MovingRays, follow
from uwasim.channel.snapshots import Snapshots, ray_keys, take_snapshot
from uwasim.channel.sounding import sound_channel
from uwasim.channel.static import StaticChannel
from uwasim.channel.surface_waves import WaveField
from uwasim.channel.trajectory import Trajectory
from uwasim.channel.window import ChannelFilter, ChannelWindow
from uwasim.core.arrays import Floats, Gains, Integers, finite_vector
from uwasim.core.checks import require_between
from uwasim.core.constants import FASTEST_SOUND_MPS, MAX_HYDROPHONES, SLOWEST_SOUND_MPS
from uwasim.core.hash_rng import Keys, keys_of
from uwasim.core.impulse_response import ImpulseResponse
from uwasim.core.paths import Paths
from uwasim.ocean.environment import Environment, Link
from uwasim.ocean.scene import Scene
from uwasim.ocean.sea_state import Scattering, Waves
from uwasim.ocean.tracks import MAX_TIME_S, Track
from uwasim.propagation.model import PropagationModel
from uwasim.propagation.registry import DEFAULT_MODEL, propagation_model

_WINDOW_KNOTS = 1 << 16  # Of all paths together.
_LEAST_KNOTS = 16
_SOUNDED_S = 20.0


class Channel(ChannelModel):
    """A time-varying multipath channel between ends that may move, under waves and with fading.

    What is heard at time t is the sum over paths of gain(t) * sent(t - delay(t)). Paths are traced
    as the ends move and are followed with continuous phase. The channel is a fixed function of time
    and of its seed, so any span of it can be used, in any order.

    Parameters
    ----------
    sea
        A `Scene`; or an `Environment`, with `link` and `frequency_hz`; or `Paths`, which can only
        be given scattering.
    link
        The source and its hydrophones, by default the scene's.
    frequency_hz
        Where rays are traced, by default the scene's. Absorption follows the signal's frequencies.
    source, receiver
        The tracks of the two ends. A link's closing speed moves the receiver.
    waves
        The surface waves, which move the delay of every path that meets the surface.
    scattering
        The Rician fading of reflected paths.
    seed
        It decides the waves and the fading.
    dynamic_range_db
        Paths further than this below a hydrophone's strongest are left out.
    model
        A `PropagationModel`, or the name of one of `PROPAGATION_MODELS`. The default is "rays".

    Attributes
    ----------
    path_count
        How many paths there are at time zero.
    fades
        Whether there are waves or scattering.
    is_steady
        Whether nothing changes but by a steady Doppler scale.

    Examples
    --------
    >>> link = Link(range_m=300, source_depth_m=500, receiver_depth_m=500)
    >>> away = Track(drift_mps=(3, 0))
    >>> channel = Channel(Environment(depth_m=1000), link, frequency_hz=9000, receiver=away)
    >>> channel.arrivals([0, 50]).delay_s[0].round(6).tolist()
    [0.2, 0.3]
    """

    def __init__(
        self,
        sea: Scene | Environment | Paths,
        link: Link | None = None,
        *,
        frequency_hz: float | None = None,
        source: Track | None = None,
        receiver: Track | None = None,
        waves: Waves | None = None,
        scattering: Scattering | None = None,
        seed: int = 0,
        dynamic_range_db: float = 60.0,
        model: str | PropagationModel = DEFAULT_MODEL,
    ) -> None:
        require_between(0, 2**63 - 1, seed=seed)
        self.waves, self.scattering, self.seed = waves, scattering, seed
        self.wind_mps = float(np.max(waves.wind_mps)) if waves else None
        self.fades = bool(waves or scattering)
        self._surface = waves and WaveField(waves, keys_of(seed, 0))
        self._course: Trajectory | None = None
        if isinstance(sea, Paths):
            if link or source or receiver or waves or model != DEFAULT_MODEL:
                raise ValueError(
                    "tracks, waves and a model need a scene or an environment, not paths"
                )
            self._static = StaticChannel(sea)
            self.frequency_hz, self.absorption = sea.frequency_hz or frequency_hz, sea.absorption
            self.hydrophones, self.path_count = sea.receivers, len(sea)
            self.is_steady = not self.fades
            return
        if isinstance(sea, Scene):
            link, frequency_hz = link or sea.link, frequency_hz or sea.frequency_hz
            sea = sea.environment
        if link is None or frequency_hz is None:
            raise ValueError("an environment needs a link and frequency_hz")
        self.frequency_hz, self.absorption = frequency_hz, sea.absorption
        self.hydrophones = link.positions()[0].size
        require_between(1, MAX_HYDROPHONES, **{"the number of hydrophones": self.hydrophones})
        if waves and waves.significant_height_m[0] > (sea.deepest_m - sea.highest_m) / 2:
            raise ValueError(
                f"waves of {waves.significant_height_m[0]:.3g} m would break in "
                f"{sea.deepest_m - sea.highest_m:g} m of water; lower the wind"
            )
        self._course = Trajectory(
            sea,
            link,
            source=source,
            receiver=receiver,
            frequency_hz=frequency_hz,
            dynamic_range_db=dynamic_range_db,
            model=propagation_model(model),
        )
        self._course.check(0, 0)
        moves = self._course.source.moves or self._course.receiver.moves
        self.is_steady = not (moves or self.fades)
        if not moves:
            paths = self._course.trace(self._course.placing_at(np.zeros(1))[..., 0])
            if paths.unreached:
                raise ValueError(
                    f"no sound at {frequency_hz:g} Hz reaches hydrophones {paths.unreached}"
                )
            self._static = StaticChannel(replace(paths, doppler=np.zeros(len(paths))))
            self.path_count = len(paths)
        if not self.is_steady:
            self._snapshots = Snapshots(self._course)
            self.path_count = self._snapshots.rays

    def filter(self, window: ChannelWindow) -> ChannelFilter:
        if self.is_steady:
            return self._static.filter(window)
        return perturbed_filter(self, window)

    def _longest_window(self, sample_rate_hz: float) -> int:
        if self.is_steady:
            return USUAL_WINDOW
        knots = max(_WINDOW_KNOTS // max(self.path_count, 1), _LEAST_KNOTS)
        return min(math.ceil(knots * self.step_s * sample_rate_hz), USUAL_WINDOW)

    def impulse_response(
        self, *, duration_s: float | None = None, sample_rate_hz: float | None = None
    ) -> ImpulseResponse:
        half_hz = (self.frequency_hz or 0) / 2
        return sound_channel(
            self,
            duration_s=_SOUNDED_S if duration_s is None else duration_s,
            sample_rate_hz=half_hz if sample_rate_hz is None else sample_rate_hz,
        )

    def reseeded(self, seed: int) -> Self:
        if self.seed not in (0, seed):  # The waves and the fading depend on both seeds.
            seed = int(keys_of(self.seed, seed)[0] >> np.uint64(1))
        other = super().reseeded(seed)
        other._surface = self.waves and WaveField(self.waves, keys_of(other.seed, 0))
        return other

    @property
    def array_m(self) -> Floats | None:
        if self._course is None:
            return None
        x_m, _, depth_m = self._course.hydrophones_at(np.zeros(1))
        return np.hstack([x_m, depth_m])

    @property
    def step_s(self) -> float:
        if self.scattering is None:
            return KNOT_STEP_S
        return min(
            KNOT_STEP_S, float(np.min(self.scattering.coherence_time_s)) / KNOTS_PER_COHERENCE
        )

    def arrivals(self, time_s: Floats, *, calm: bool = False) -> Arrivals:
        """Sample the delay and gain of every path and micro-path.

        Parameters
        ----------
        time_s
            Increasing times of hearing, of shape (time,). Cubics can follow them `step_s` apart.
        calm
            Leave out the waves and the scattering.

        Returns
        -------
        Arrivals
            The paths at those times. One that does not exist at some time has no gain there.
        """
        time_s = finite_vector("time_s", time_s, np.float64)
        if time_s.size == 0 or (np.diff(time_s) < 0).any():
            raise ValueError("time_s must increase")
        require_between(-MAX_TIME_S, MAX_TIME_S, time_s=np.abs(time_s).max())
        rays = self._rays(time_s)
        delay_s, gain, rows = rays.delay_s, rays.gain, np.argsort(rays.kind[:, 0], kind="stable")
        if self._surface and self._course and not calm:
            delay_s = delay_s + self._wave_delays_s(self._surface, self._course, rays, time_s)
        delay_s, gain = delay_s[rows], gain[rows]
        if self.scattering and not calm:
            micro = self._micro_paths(self.scattering, rays.key[rows], rays.kind[rows])
            delay_s = delay_s[micro.path] + micro.lag_s[:, None]
            gain, rows = gain[micro.path] * micro.gains(time_s), rows[micro.path]
        hydrophone, surface, bottom = rays.kind[rows].T
        return Arrivals(hydrophone, surface, bottom, delay_s, gain, rays.length_m[rows])

    def fading(self, time_s: Floats, frequency_hz: float) -> tuple[Integers, Gains]:
        """Sample what waves and scattering add to each gain, without the phase of the ends' motion.

        Parameters
        ----------
        time_s
            Increasing times of hearing, of shape (time,).
        frequency_hz
            The frequency at which the waves' delays become phases.

        Returns
        -------
        tuple of ndarray
            The hydrophone of each path, and the random part of its gain as (path, time).
        """
        rays = self._rays(time_s)
        factor, rows = np.ones(rays.gain.shape, complex), np.arange(len(rays.gain))
        if self._surface and self._course:
            late_s = self._wave_delays_s(self._surface, self._course, rays, time_s)
            factor = np.exp(-2j * np.pi * frequency_hz * late_s)
        if self.scattering:
            micro = self._micro_paths(self.scattering, rays.key, rays.kind)
            factor, rows = factor[micro.path] * micro.gains(time_s), micro.path
        return rays.kind[rows, 0], abs(rays.gain[rows]) * (factor - factor.mean(axis=1)[:, None])

    def doppler_range(self, start_s: float, end_s: float) -> tuple[float, float]:
        require_between(-MAX_TIME_S, MAX_TIME_S, start_s=start_s, end_s=end_s)
        if self._course is None:
            return self._static.doppler_range(start_s, end_s)
        least_mps, most_mps = self._course.check(start_s, end_s)
        return least_mps / SLOWEST_SOUND_MPS, most_mps / SLOWEST_SOUND_MPS

    def heard_between_s(self, first_sent_s: float, last_sent_s: float) -> tuple[float, float]:
        self.doppler_range(first_sent_s, last_sent_s)
        first_s, last_s = self._heard_s(first_sent_s, -1), self._heard_s(last_sent_s, 1)
        self.doppler_range(last_sent_s, last_s)
        return first_s, last_s

    def _heard_s(self, sent_s: float, side: int) -> float:
        course, heard_s = self._course, np.array([sent_s])
        if course is None or self.is_steady:
            paths = self._static.paths
            delay_s = heard_time_s(paths, sent_s) - sent_s
            key, kind, slack_s = *self._names(), np.zeros(len(paths))
        else:
            source = course.source_at(heard_s)
            for _ in range(3 if course.receiver.moves else 1):
                placing = course.placing(source, course.hydrophones_at(heard_s))[..., 0]
                found = take_snapshot(course, sent_s, placing)
                if found.life.size == 0:  # In a shadow, so by the straight line.
                    line_m = np.hypot(placing[1] - placing[0], placing[3] - placing[2])
                    return sent_s + float(
                        line_m.max() / SLOWEST_SOUND_MPS
                        if side > 0
                        else line_m.min() / FASTEST_SOUND_MPS
                    )
                heard_s = sent_s + side * (side * found.delay_s).max(keepdims=True)
            delay_s, key, kind, slack_s = found.delay_s, found.key, found.kind, 0 * found.delay_s
            if self._surface:
                slack_s = self._surface.slack_s(0 * kind[:, 0], kind[:, 1], found.bounce_geometry)
        delay_s = delay_s + side * slack_s
        if self.scattering:
            micro = self._micro_paths(self.scattering, key, kind)
            delay_s = delay_s[micro.path] + micro.lag_s
        return sent_s + side * float((side * delay_s).max())

    def _names(self) -> tuple[Keys, Integers]:
        """Return the keys and kinds of given paths."""
        paths = self._static.paths
        count = len(paths)
        surface = (
            np.ones(count, np.int64) if paths.surface_bounces is None else paths.surface_bounces
        )
        bottom = np.zeros(count, np.int64) if paths.bottom_bounces is None else paths.bottom_bounces
        kind = np.column_stack([paths.receiver, surface, bottom])
        if paths.launch_deg is None:
            return keys_of(np.arange(count)), kind
        return ray_keys(kind, paths.launch_deg), kind

    def _rays(self, time_s: Floats) -> MovingRays:
        if self._course is not None and not self.is_steady:
            return follow(self._course, self._snapshots.spanning(time_s[0], time_s[-1]), time_s)
        paths, t = self._static.paths, time_s[:, None]
        delay_s = (paths.delay_s - t * (paths.doppler + 0.5 * t * paths.doppler_rate_per_s)).T
        length_m = np.zeros(len(paths)) if paths.length_m is None else paths.length_m
        gain = np.broadcast_to(paths.gain[:, None], delay_s.shape)
        length_m = np.broadcast_to(length_m[:, None], delay_s.shape)
        return MovingRays(*self._names(), delay_s, gain, length_m, np.zeros(0))

    def _micro_paths(self, scattering: Scattering, key: Keys, kind: Integers) -> MicroPaths:
        below_m = np.zeros(self.hydrophones) if self._course is None else self._course.below_m
        return MicroPaths(
            scattering,
            sea=np.zeros(len(kind), np.int64),
            keys=keys_of(self.seed, 1, key),
            surface_bounces=kind[:, 1],
            bottom_bounces=kind[:, 2],
            below_m=below_m[kind[:, 0]],
        )

    @staticmethod
    def _wave_delays_s(
        surface: WaveField, course: Trajectory, rays: MovingRays, time_s: Floats
    ) -> Floats:
        sent_s = time_s - rays.delay_s
        sent = np.stack([sent_s, *course.source_at(sent_s, heaving=False)[:2]], axis=-1)
        x_m, y_m, _ = course.hydrophones_at(time_s, heaving=False)
        heard = np.stack(np.broadcast_arrays(time_s, x_m, y_m), axis=-1)[rays.kind[:, 0]]
        sea = np.zeros(len(sent), np.int64)
        return surface.delays_s(sea, rays.kind[:, 1], rays.bounce_geometry, sent, heard)
