"""From a sea and its links to paths."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uwasim.arrays import Floats, Integers, require_between, require_positive
from uwasim.channel.paths import Paths
from uwasim.ocean.absorption import Absorption, nepers_per_m, thorp_db_per_km
from uwasim.ocean.environment import WATER_DENSITY_KG_M3, Environment, Link
from uwasim.ocean.seabed import Seabed
from uwasim.rays import arrival, eigenrays
from uwasim.rays.reflection import complex_slowness_squared
from uwasim.rays.roots import MAX_HALVINGS, MAX_ROOTS

MAX_PATHS_PER_RECEIVER = 65_536
MAX_DYNAMIC_RANGE_DB = 200


class UnreachedWarning(UserWarning):
    """No ray reaches a receiver."""


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Scenes:
    """Many seas with one link each, as columns. A number, or one profile, serves for all.

    The fields are those of `Environment` and `Link`, which check them; this class does not.
    """

    range_m: ArrayLike
    source_depth_m: ArrayLike
    receiver_depth_m: ArrayLike
    water_depth_m: ArrayLike
    profile_depth_m: Floats
    profile_speed_mps: Floats
    seabed_speed_mps: ArrayLike
    seabed_density_kg_m3: ArrayLike
    seabed_attenuation_db_per_wavelength: ArrayLike
    closing_speed_mps: ArrayLike = 0.0
    closing_acceleration_mps2: ArrayLike = 0.0
    absorption: Absorption | None = thorp_db_per_km
    spreading_exponent: float | None = None
    water_density_kg_m3: float = WATER_DENSITY_KG_M3


def trace(
    environment: Environment,
    link: Link,
    *,
    frequency_hz: float,
    dynamic_range_db: float = 60.0,
    max_launch_deg: float = 90.0,
) -> Paths:
    """Return every eigenray from the source to each receiver, in order of receiver and delay.

    Parameters
    ----------
    frequency_hz
        Where gains are evaluated. `propagate` varies their absorption across a signal's band.
    dynamic_range_db
        Paths further than this below a receiver's strongest are left out.
    max_launch_deg
        Paths that leave the source more steeply are left out.

    Warns
    -----
    UnreachedWarning
        If a receiver has no path. `Paths.unreached` lists them.

    Examples
    --------
    >>> link = Link(range_m=1500, source_depth_m=100, receiver_depth_m=100)
    >>> paths = trace(Environment(depth_m=1000, sound_speed=1500), link, frequency_hz=10e3)
    >>> paths.delay_s[:2].round(6).tolist(), paths.surface_bounces[:2].tolist()
    ([1.0, 1.00885], [0, 1])
    """
    environment.require_in_water("source", 0.0, link.source_depth_m)
    environment.require_in_water("receiver", link.range_m, link.receiver_depth_m)
    profile, seabed = environment.profile, environment.seabed
    if not environment.is_level or environment.tank or not isinstance(seabed, Seabed):
        raise ValueError("only a level, fluid seabed can be traced")
    scenes = Scenes(
        range_m=link.range_m,
        source_depth_m=link.source_depth_m,
        receiver_depth_m=link.receiver_depth_m,
        water_depth_m=environment.deepest_m,
        profile_depth_m=profile.depth_m,
        profile_speed_mps=profile.speed_mps,
        seabed_speed_mps=seabed.speed_mps,
        seabed_density_kg_m3=seabed.density_kg_m3,
        seabed_attenuation_db_per_wavelength=seabed.attenuation_db_per_wavelength,
        closing_speed_mps=link.closing_speed_mps,
        closing_acceleration_mps2=link.closing_acceleration_mps2,
        absorption=environment.absorption,
        spreading_exponent=environment.spreading_exponent,
        water_density_kg_m3=environment.water_density_kg_m3,
    )
    paths = trace_scenes(
        scenes,
        frequency_hz=frequency_hz,
        dynamic_range_db=dynamic_range_db,
        max_launch_deg=max_launch_deg,
    )
    if unreached := paths.unreached:
        warnings.warn(f"no ray reaches receivers {unreached}", UnreachedWarning, stacklevel=2)
    return paths


def trace_scenes(
    scenes: Scenes, *, frequency_hz: float, dynamic_range_db: float, max_launch_deg: float = 90.0
) -> Paths:
    """Trace many scenes in one call, as `trace` does one. Each is a receiver of the result."""
    require_positive(frequency_hz=frequency_hz, dynamic_range_db=dynamic_range_db)
    require_between(0, MAX_DYNAMIC_RANGE_DB, dynamic_range_db=dynamic_range_db)
    require_between(0, 90, max_launch_deg=max_launch_deg)
    loss = float(nepers_per_m(scenes.absorption, frequency_hz))
    exponent = -1.0 if scenes.spreading_exponent is None else float(scenes.spreading_exponent)
    power_ratio = 10 ** (-dynamic_range_db / 10)
    table, counts = _search(
        scenes, (float(frequency_hz), loss, exponent, float(max_launch_deg), power_ratio)
    )

    receiver = np.repeat(np.arange(counts.size), counts)
    found = table[np.lexsort((table[:, arrival.DELAY], receiver))].T

    def for_each_path(value: ArrayLike) -> Floats:
        values = np.asarray(value, dtype=np.float64)
        return values if values.size == 1 else values[receiver]

    gain = found[arrival.GAIN_REAL] + 1j * found[arrival.GAIN_IMAG]
    return Paths(
        delay_s=found[arrival.DELAY],
        gain=gain * np.exp(-loss * for_each_path(scenes.range_m)),
        doppler=found[arrival.SLOWNESS] * for_each_path(scenes.closing_speed_mps),
        doppler_rate_per_s=found[arrival.SLOWNESS]
        * for_each_path(scenes.closing_acceleration_mps2),
        receiver=receiver,
        receivers=counts.size,
        frequency_hz=frequency_hz,
        absorption=scenes.absorption,
        length_m=found[arrival.LENGTH],
        launch_deg=found[arrival.LAUNCH],
        arrival_deg=found[arrival.ARRIVAL],
        surface_bounces=found[arrival.SURFACE],
        bottom_bounces=found[arrival.BOTTOM],
        caustics=found[arrival.CAUSTICS],
    )


def _search(
    scenes: Scenes, settings: tuple[float, float, float, float, float]
) -> tuple[Floats, Integers]:
    """Run the kernel, with more room each time that it fills its table."""
    bed = complex_slowness_squared(
        scenes.seabed_speed_mps, scenes.seabed_attenuation_db_per_wavelength
    )
    depths = np.array(scenes.profile_depth_m, dtype=np.float64, ndmin=2, order="C")
    speeds = np.array(scenes.profile_speed_mps, dtype=np.float64, ndmin=2, order="C")
    if depths.shape != speeds.shape or depths.ndim != 2 or depths.size == 0:
        raise ValueError(f"profile depths {depths.shape} and speeds {speeds.shape} do not match")
    columns = {
        eigenrays.RANGE: scenes.range_m,
        eigenrays.SOURCE_DEPTH: scenes.source_depth_m,
        eigenrays.RECEIVER_DEPTH: scenes.receiver_depth_m,
        eigenrays.WATER_DEPTH: scenes.water_depth_m,
        eigenrays.DENSITY_RATIO: np.divide(scenes.seabed_density_kg_m3, scenes.water_density_kg_m3),
    }
    count = np.broadcast(*columns.values(), bed, depths[:, 0]).size
    links = np.empty((count, len(columns)))
    for column, values in columns.items():
        links[:, column] = values
    beds = np.full(count, bed)

    scratch = (
        np.empty((depths.shape[1] + 4, 3)),
        np.empty((MAX_HALVINGS, 5)),
        np.empty((MAX_ROOTS, 2)),
    )
    counts = np.empty(count, np.int64)
    tables, done, room = [], 0, min(512 + 64 * count, MAX_PATHS_PER_RECEIVER)
    while done < count:
        table = np.empty((room, arrival.FIELDS))
        profiles = slice(done if len(depths) > 1 else 0, None)
        traced = eigenrays.find_eigenrays(
            links[done:],
            beds[done:],
            depths[profiles],
            speeds[profiles],
            settings,
            scratch,
            table,
            counts[done:],
        )
        if traced == 0 and room == MAX_PATHS_PER_RECEIVER:
            raise ValueError(
                f"more than {room:,} paths reach a receiver at {links[done, eigenrays.RANGE]:g} m; "
                "lower dynamic_range_db, the launch angle or the range"
            )
        tables.append(table[: counts[done : done + traced].sum()])
        done, room = done + traced, min(4 * room, MAX_PATHS_PER_RECEIVER)
    return np.concatenate(tables), counts
