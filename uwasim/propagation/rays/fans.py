"""The tracks of rays: a fan of them, or those that reach the receivers."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Integers, finite_vector
from uwasim.core.checks import require_between
from uwasim.core.paths import Paths
from uwasim.ocean.scene import Scene
from uwasim.propagation.rays.medium import MAX_LEGS, build_launch, build_medium
from uwasim.propagation.rays.shooting import RECORD_FIELDS, follow

if TYPE_CHECKING:
    import xarray

MAX_RAYS = 10_000
DEFAULT_RAYS = 41
_MAX_POINTS = 20_000  # Of one track, after which it is cut short.
_STEPS_ACROSS = 400
_FLOOR = 1e-3  # A ray of a fan ends 60 dB down.


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Rays:
    """The tracks of rays, as chains of points that include every bounce.

    Attributes
    ----------
    scene
        The scene that was traced.
    range_m
        The range of each point, as one array for each ray.
    depth_m
        The depth of each point, as one array for each ray.
    source_depth_m
        The depth at which each ray starts, of shape (ray,).
    launch_deg
        Its angle there, positive downwards, of shape (ray,).
    surface_bounces
        How often it meets the surface, of shape (ray,).
    bottom_bounces
        How often it meets the seabed, of shape (ray,).
    """

    scene: Scene
    range_m: list[Floats]
    depth_m: list[Floats]
    source_depth_m: Floats
    launch_deg: Floats
    surface_bounces: Integers
    bottom_bounces: Integers

    def __len__(self) -> int:
        return self.launch_deg.size

    def to_arrays(self) -> dict[str, Floats | Integers]:
        """Pad the tracks to one length.

        Returns
        -------
        dict
            Each array by its name. Tracks have the shape (ray, point), with NaN after their ends.
        """
        tracks = np.full((2, len(self), max(map(len, self.range_m), default=0)), np.nan)
        for ray, (range_m, depth_m) in enumerate(zip(self.range_m, self.depth_m, strict=True)):
            tracks[:, ray, : range_m.size] = range_m, depth_m
        names = "source_depth_m", "launch_deg", "surface_bounces", "bottom_bounces"
        values = {name: getattr(self, name) for name in names}
        return {"range_m": tracks[0], "depth_m": tracks[1]} | values

    def to_xarray(self) -> "xarray.Dataset":
        """Label the arrays of `to_arrays`.

        Returns
        -------
        xarray.Dataset
            The arrays, with the dimensions `ray` and `point` and with their units.
        """
        import xarray

        units = {"m": "m", "deg": "degree", "bounces": "1"}
        variables = {
            name: (("ray", "point")[: values.ndim], values, {"units": units[name.split("_")[-1]]})
            for name, values in self.to_arrays().items()
        }
        return xarray.Dataset(variables, attrs={"frequency_hz": self.scene.frequency_hz})


def fan_deg(
    scene: Scene, *, launch_deg: ArrayLike | None = None, count: int | None = None
) -> Floats:
    """Return the angles at which `trace_rays` launches its rays."""
    given = scene.launch_deg if launch_deg is None else launch_deg
    angles = (
        _telling_fan(scene) if given is None else finite_vector("launch_deg", given, np.float64)
    )
    rays = scene.source_depths_m.size * (angles.size if count is None else count)
    require_between(1, MAX_RAYS, **{"the number of rays": rays})
    return angles if count is None else np.linspace(angles.min(), angles.max(), count)


def trace_rays(
    scene: Scene, *, launch_deg: ArrayLike | None = None, count: int | None = None
) -> Rays:
    """Trace a fan of rays from each source, for a ray diagram. In a tank they ignore the walls.

    Parameters
    ----------
    scene
        The environment and its sources.
    launch_deg
        The rays' angles. By default they are the scene's, or else cover those that carry far.
    count
        How many rays to spread evenly from the lowest of those angles to the highest.

    Returns
    -------
    Rays
        The track of each ray, until it leaves the scene or has lost 60 dB.

    Examples
    --------
    >>> import uwasim as uw
    >>> rays = trace_rays(uw.load_scene("munk"), launch_deg=[0, 20])
    >>> rays.bottom_bounces.tolist()
    [0, 3]
    """
    angles, sources_m = fan_deg(scene, launch_deg=launch_deg, count=count), scene.source_depths_m
    return _tracks(scene, np.repeat(sources_m, angles.size), np.tile(angles, sources_m.size), None)


def trace_eigenrays(scene: Scene, paths: Paths) -> Rays:
    """Trace the tracks of the rays that reach a scene's receivers.

    Parameters
    ----------
    scene
        The scene in which the paths were found.
    paths
        Some or all of what `trace` returned. Those that meet a tank's walls are left out.

    Returns
    -------
    Rays
        The track of each path, from the source to its receiver.
    """
    if paths.wall_bounces is not None:
        paths = paths[paths.wall_bounces == 0]
    if paths.launch_deg is None or paths.length_m is None:
        raise ValueError("only traced paths have tracks")
    require_between(0, MAX_RAYS, **{"the number of eigenrays": len(paths)})
    sources_m = scene.link.positions()[0][paths.receiver]
    return _tracks(scene, sources_m, paths.launch_deg, paths.length_m)


def _extent_m(scene: Scene) -> tuple[float, float]:
    first_m, last_m = scene.span_m
    box_m = scene.link.source.max_range_m
    if box_m is not None and scene.launch_deg is not None:  # As Bellhop draws a fan.
        return -box_m, box_m
    return first_m, last_m or box_m or 0.0


def _telling_fan(scene: Scene) -> Floats:
    """Return angles out to a little beyond those that the water alone turns back."""
    sea, (first_m, last_m) = scene.environment, _extent_m(scene)
    speeds = sea.profile.at(np.linspace(sea.highest_m, sea.deepest_m, 200))
    turned = math.acos(min(sea.profile.at(scene.source_depths_m).min() / speeds.max(), 1))
    crossing = math.atan2(sea.deepest_m - sea.highest_m, max(last_m, -first_m))
    widest_deg = min(math.degrees(max(1.15 * turned, 2.5 * crossing)), 85)
    low, high = scene.link.source.fan_deg
    if low < 0 < high:
        low, high = max(low, -widest_deg), min(high, widest_deg)
    return np.linspace(low, high, DEFAULT_RAYS)


def _tracks(scene: Scene, sources_m: Floats, angles_deg: Floats, lengths_m: Floats | None) -> Rays:
    sea, source, frequency_hz = scene.environment, scene.link.source, float(scene.frequency_hz)
    first_m, last_m = _extent_m(scene)
    medium = build_medium(sea, source, frequency_hz, np.array([first_m, last_m]))
    # A key that no ray reaches keeps each one going.
    keys, records = np.array([1 << 40]), np.empty((1, RECORD_FIELDS))
    track, tracks, launches = np.empty((_MAX_POINTS, 5)), [], {}
    for source_m in np.unique(sources_m):
        launch = build_launch(
            sea, source, medium, frequency_hz=frequency_hz, depth_m=source_m, floor=0.0
        )._replace(legs=MAX_LEGS, max_stride_m=max(last_m, -first_m, 1e-3) / _STEPS_ACROSS)
        if lengths_m is None:
            nearest_m = launch.min_range_m if first_m < 0 else 0.0
            launch = launch._replace(
                floor=_FLOOR, least_duct_m=0.0, min_range_m=nearest_m, max_range_m=last_m
            )
        launches[source_m] = launch
    for ray, (source_m, angle) in enumerate(zip(sources_m, np.radians(angles_deg), strict=True)):
        points = track[: follow(medium, launches[source_m], angle, keys, records, track)]
        points = points[np.append(True, np.diff(points, axis=0).any(axis=1))]
        if lengths_m is not None:
            before = points[points[:, 2] < lengths_m[ray]]
            end = [np.interp(lengths_m[ray], points[:, 2], column) for column in points.T[:3]]
            points = np.vstack([before, [*end, *before[-1, 3:]]])
        tracks.append(points)
    bounces = np.array([points[-1, 3:] for points in tracks], np.int64).reshape(-1, 2)
    return Rays(
        scene=scene,
        range_m=[points[:, 0] for points in tracks],
        depth_m=[points[:, 1] for points in tracks],
        source_depth_m=sources_m,
        launch_deg=angles_deg,
        surface_bounces=bounces[:, 0],
        bottom_bounces=bounces[:, 1],
    )
