"""The eigenrays of a batch of scenes, found in one call of a kernel."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Gains, Integers
from uwasim.ocean.boundaries import VACUUM
from uwasim.ocean.environment import WATER_DENSITY_KG_M3
from uwasim.ocean.scene_batch import SceneBatch, TankBatch
from uwasim.propagation.rays import arrival, eigenray_search, images, ray_step, shooting
from uwasim.propagation.rays.arrival import MAX_PATHS_PER_RECEIVER, TraceSettings
from uwasim.propagation.rays.medium import (
    INSET_M,
    first_angles,
    layer_cells,
    least_duct_m,
    level_facets,
    source_speed_mps,
)
from uwasim.propagation.rays.range_dependent import (
    FLOOR_MARGIN,
    Found,
    joined,
    keep_within_range,
    sweep,
)
from uwasim.propagation.rays.range_independent import eigenrays
from uwasim.propagation.rays.range_independent.roots import MAX_HALVINGS, MAX_ROOTS
from uwasim.propagation.rays.reflection import complex_slowness_squared, fluid_rows, material_rows
from uwasim.propagation.rays.tubes import make_work

_SLOPE_STEP_DEG = 3.0  # Two planes hide no branches between first rays, so these can be few.


def find_batch(scenes: SceneBatch, settings: TraceSettings) -> tuple[Found, int]:
    """Return the arrivals of every scene, and how many scenes there are."""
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
    slopes = np.asarray(scenes.seabed_slope_deg, np.float64)
    walls = scenes.tanks.columns if scenes.tanks else ()
    count = np.broadcast(*columns.values(), bed, depths[:, 0], slopes, *walls).size
    links = np.empty((count, len(columns)))
    for column, values in columns.items():
        links[:, column] = values
    beds = np.full(count, bed)
    is_sloping = np.count_nonzero(slopes) > 0
    if scenes.tanks:
        if is_sloping or np.ptp(speeds, axis=1).any():
            raise ValueError("a tank needs a level floor and one sound speed")
        sides = VACUUM, scenes.tanks.floor or VACUUM, scenes.tanks.walls
        rows, tables = material_rows(sides, settings.frequency_hz, scenes.water_density_kg_m3)
        materials = np.tile(rows, (count, 1, 1))
        if scenes.tanks.floor is None:
            materials[:, images.FLOOR] = fluid_rows(beds, links[:, eigenrays.DENSITY_RATIO])
        boxes = tank_links(scenes.tanks, links, speeds[:, 0])
        return find_in_tanks(boxes, materials, tables, np.zeros((0, 3)), settings), count
    if not is_sloping:
        return _find_level(links, beds, depths, speeds, settings), count

    slopes, parts = np.broadcast_to(slopes, count), []
    depths, speeds = (np.broadcast_to(x, (count, x.shape[1])) for x in (depths, speeds))
    for is_level in True, False:
        if (chosen := np.flatnonzero((slopes == 0) == is_level)).size:
            seas = links[chosen], beds[chosen], depths[chosen], speeds[chosen], settings
            table, index = _find_level(*seas) if is_level else _find_sloping(*seas, slopes[chosen])
            parts.append((table, chosen[index]))
    return joined(parts), count


def _fill_tables(count: int, room: int, run: Callable[[int, Floats, Integers], int]) -> Found:
    """Run a kernel from some link on, with more room each time that it fills its table."""
    counts = np.empty(count, np.int64)
    tables, done, room = [], 0, min(room, MAX_PATHS_PER_RECEIVER)
    while done < count:
        table = np.empty((room, arrival.FIELDS))
        traced = run(done, table, counts[done:])
        if traced == 0 and room == MAX_PATHS_PER_RECEIVER:
            raise arrival.too_many_paths()
        tables.append(table[: counts[done : done + traced].sum()])
        done, room = done + traced, min(4 * room, MAX_PATHS_PER_RECEIVER)
    return np.concatenate(tables), np.repeat(np.arange(count), counts)


def _find_level(
    links: Floats, beds: Gains, depths: Floats, speeds: Floats, settings: TraceSettings
) -> Found:
    scratch = (
        np.empty((depths.shape[1] + 4, 3)),
        np.empty((MAX_HALVINGS, 5)),
        np.empty((MAX_ROOTS, 2)),
    )

    def run(done: int, table: Floats, counts: Integers) -> int:
        rows = slice(done if len(depths) > 1 else 0, None)
        return eigenrays.find_eigenrays(
            links[done:], beds[done:], depths[rows], speeds[rows], settings, scratch, table, counts
        )

    return _fill_tables(len(links), 512 + 64 * len(links), run)


def _find_sloping(
    links: Floats,
    beds: Gains,
    depths: Floats,
    speeds: Floats,
    settings: TraceSettings,
    slopes: Floats,
) -> Found:
    range_m, source_m, receiver_m, water_m, density_ratio = links.T
    tilts = np.radians(slopes)
    far_water_m = water_m + range_m * np.tan(tilts)
    if (dry := (receiver_m > far_water_m) | (far_water_m <= 0)).any():
        raise ValueError(
            f"the receiver at {receiver_m[dry][0]:g} m is under the sloping seabed at "
            f"{far_water_m[dry][0]:g} m"
        )
    cells = layer_cells(depths, speeds)
    facets = np.stack([level_facets(0 * water_m, 0), level_facets(water_m, 1)], axis=1)
    facets[:, 1, shooting.ALONG], facets[:, 1, shooting.DROP] = np.cos(tilts), np.sin(tilts)
    surface, tables = material_rows([VACUUM], settings.frequency_hz, WATER_DENSITY_KG_M3)
    materials = np.tile(surface, (len(links), 2, 1))
    materials[:, 1] = fluid_rows(beds, density_ratio)
    stations = np.stack([range_m, 0 * range_m, far_water_m], axis=1)
    source_m = source_m.clip(INSET_M, water_m - INSET_M)
    receiver_m = receiver_m.clip(INSET_M, far_water_m - INSET_M)
    layers = (depths <= source_m[:, None]).sum(axis=1)
    fastest_mps, refracts = speeds.max(axis=1), np.ptp(speeds, axis=1) > 0

    work, starts, parts = make_work(1, eigenray_search.LEVELS), np.arange(2), []
    angles = first_angles(settings.fan_deg, _SLOPE_STEP_DEG, tables)
    for index in range(len(links)):
        one = slice(index, index + 1)
        medium = shooting.Medium(
            cells[one], facets[index], materials[index], tables, tables, stations[one]
        )
        launch = shooting.Launch(
            depth_m=source_m[index],
            column=0,
            layer=layers[index],
            top_facet=0,
            bed_facet=1,
            legs=1,
            lowest_top_m=0.0,
            highest_bed_m=min(water_m[index], far_water_m[index]),
            min_range_m=-INSET_M,
            max_range_m=range_m[index] + INSET_M,
            max_depth_m=2 * ray_step.FAR_M,
            furthest_m=math.hypot(range_m[index], water_m[index]),
            floor=FLOOR_MARGIN * math.sqrt(settings.power_ratio),
            nepers_per_m=settings.nepers_per_m,
            spreading_exponent=settings.spreading_exponent,
            is_line=False,
            least_duct_m=least_duct_m(speeds[index, 0], settings.frequency_hz),
            mirror_radians=0.0,
            max_stride_m=ray_step.FAR_M,
        )
        targets = eigenray_search.Targets(
            receiver_m[one],
            starts,
            settings.frequency_hz,
            source_speed_mps(medium, launch),
            fastest_mps[index],
            refracts[index],
        )
        table, receiver = sweep(medium, launch, work, targets, angles)
        parts.append((table, receiver + index))
    return keep_within_range(*joined(parts), len(links), settings.power_ratio)[0]


def tank_links(tanks: TankBatch, links: Floats, speed_mps: ArrayLike) -> Floats:
    """Return the table that `find_in_tanks` takes, from that of level seas."""
    length_m, width_m, x_m, y_m, bearing_deg = tanks.columns
    bearing, range_m = np.radians(bearing_deg), links[:, eigenrays.RANGE]
    columns = (
        *(length_m, width_m, links[:, eigenrays.WATER_DEPTH]),
        *(x_m, y_m, links[:, eigenrays.SOURCE_DEPTH]),
        np.add(x_m, range_m * np.cos(bearing)),
        np.add(y_m, range_m * np.sin(bearing)),
        links[:, eigenrays.RECEIVER_DEPTH],
        speed_mps,
    )
    boxes = np.empty((len(links), images.LINK_FIELDS))
    for column, values in enumerate(columns):
        boxes[:, column] = values
    for end, first in ("source", images.SOURCE), ("receiver", images.RECEIVER):
        place_m, size_m = boxes[:, first : first + 2], boxes[:, :2]
        if (outside := ((place_m < -1e-9) | (place_m > size_m + 1e-9)).any(axis=1)).any():
            (x, y), (length, width) = place_m[outside][0], size_m[outside][0]
            raise ValueError(
                f"the {end} at ({x:g}, {y:g}) m is outside the tank of {length:g} by {width:g} m"
            )
    return boxes


def find_in_tanks(
    boxes: Floats, materials: Floats, tables: Floats, pattern: Floats, settings: TraceSettings
) -> Found:
    """Return the arrivals in some tanks."""
    bounds = np.empty((3, images.BOUND_POINTS + 1))

    def run(done: int, table: Floats, counts: Integers) -> int:
        return images.find_images(
            boxes[done:], materials[done:], tables, pattern, settings, bounds, table, counts
        )

    return _fill_tables(len(boxes), MAX_PATHS_PER_RECEIVER, run)
