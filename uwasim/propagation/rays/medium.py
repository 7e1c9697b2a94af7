"""A sea as the tables that rays are shot through."""

import math

import numpy as np

from uwasim.core.arrays import Floats
from uwasim.core.attenuation import NEPERS_PER_DB, nepers_per_m
from uwasim.ocean.boundaries import Material, Relief
from uwasim.ocean.environment import Environment
from uwasim.ocean.sound_speed import SoundSpeedSection
from uwasim.ocean.source import Source
from uwasim.propagation.rays import ray_step, shooting
from uwasim.propagation.rays.ray_step import FAR_M
from uwasim.propagation.rays.reflection import material_rows
from uwasim.propagation.rays.shooting import Launch, Medium

INSET_M = 1e-6  # An end on a boundary is moved this far into the water.
MAX_LEGS = 8
MAX_RANGE_IN_DEPTHS = 20_000
MAX_LAYER_CROSSINGS = 2_000_000
_RUGGED_POINTS = 12
_ZONE_CONTRAST = 0.5
_STRIDE_SHARE = 0.08  # Of the distance in which a curved cell focuses rays.


def layer_cells(depth_m: Floats, speed_mps: Floats, cubics: Floats | None = None) -> Floats:
    """Return cells as [..., layer, field], with a layer of constant speed added at each end."""
    cells = np.zeros((*depth_m.shape[:-1], depth_m.shape[-1] + 1, ray_step.CELL_FIELDS))
    cells[..., ray_step.TOP] = cells[..., ray_step.LEFT] = -FAR_M
    cells[..., ray_step.BOTTOM] = cells[..., ray_step.RIGHT] = FAR_M
    cells[..., ray_step.MAX_STRIDE] = FAR_M
    cells[..., 1:, ray_step.TOP] = cells[..., 1:, ray_step.ORIGIN_DEPTH] = depth_m
    cells[..., :-1, ray_step.BOTTOM] = depth_m
    cells[..., 0, ray_step.SPEED], cells[..., 1:, ray_step.SPEED] = speed_mps[..., 0], speed_mps
    thickness_m = depth_m[..., 1:] - depth_m[..., :-1]
    if cubics is None:
        change_mps = speed_mps[..., 1:] - speed_mps[..., :-1]
        np.divide(change_mps, thickness_m, cells[..., 1:-1, ray_step.DOWN], where=thickness_m > 0)
    else:
        cells[..., 1:-1, ray_step.SPEED : ray_step.DOWN_3 + 1] = cubics
        top, bottom = 2 * cubics[:, 2], 2 * cubics[:, 2] + 6 * cubics[:, 3] * thickness_m
        _limit_strides(cells[..., 1:-1, :], np.maximum(abs(top), abs(bottom)))
    cells[..., 1:, ray_step.ZONE] = _new_zones(cells).cumsum(axis=-1)
    return cells


def _new_zones(cells: Floats) -> Floats:
    above, below = cells[..., :-1, ray_step.DOWN], cells[..., 1:, ray_step.DOWN]
    return np.asarray(abs(above - below) > _ZONE_CONTRAST * np.maximum(abs(above), abs(below)))


def _limit_strides(cells: Floats, curvature: Floats) -> None:
    focus_m = np.sqrt(cells[..., ray_step.SPEED] / (curvature + 1e-300))
    cells[..., ray_step.MAX_STRIDE] = np.minimum(_STRIDE_SHARE * focus_m, FAR_M)


def _section_cells(section: SoundSpeedSection) -> Floats:
    speeds = section.speed_mps.T[[0, *range(section.range_m.size)]]
    cells = layer_cells(np.broadcast_to(section.depth_m, speeds.shape), speeds)
    cells[:-1, :, ray_step.RIGHT] = cells[1:, :, ray_step.LEFT] = section.range_m[:, None]
    cells[1:, :, ray_step.ORIGIN_RANGE] = section.range_m[:, None]
    for rate, value in (ray_step.ACROSS, ray_step.SPEED), (ray_step.TWIST, ray_step.DOWN):
        cells[1:-1, :, rate] = np.diff(cells[1:, :, value].T).T / np.diff(section.range_m)[:, None]
    cells[:, 1:, ray_step.ZONE] = _new_zones(cells).any(axis=0).cumsum()
    _limit_strides(cells, abs(cells[..., ray_step.TWIST]))
    return cells


def _cells(sea: Environment, frequency_hz: float) -> Floats:
    if isinstance(sea.sound_speed, SoundSpeedSection):
        cells = _section_cells(sea.sound_speed)
    else:
        profile = sea.profile
        cells = layer_cells(profile.depth_m, profile.speed_mps, profile.cubics())[None]
    # With an edge just clear of a rugged boundary, rays beyond it need not stop at each facet.
    clear_m = (sea.altimetry.depth_m.max() + INSET_M, sea.bathymetry.depth_m.min() - INSET_M)
    sides = zip(clear_m, (sea.altimetry, sea.bathymetry), strict=True)
    more_m = [edge_m for edge_m, relief in sides if relief.range_m.size > _RUGGED_POINTS]
    more_m += sea.loss_profile.depth_m.tolist() if sea.loss_profile else []
    if more_m:
        edges_m = np.union1d(cells[0, 1:, ray_step.TOP], more_m)
        tops_m = np.append(-FAR_M, edges_m)
        cells = cells[:, np.searchsorted(cells[0, :, ray_step.TOP], tops_m, "right") - 1].copy()
        cells[..., ray_step.TOP], cells[:, :-1, ray_step.BOTTOM] = tops_m, edges_m
    if sea.loss_profile:
        loss = sea.loss_profile.at(tops_m, frequency_hz) * NEPERS_PER_DB / 1000
        rate = cells[..., ray_step.LOSS_DOWN] = np.append(np.diff(loss) / np.diff(tops_m), 0)
        cells[..., ray_step.LOSS] = loss + rate * (cells[..., ray_step.ORIGIN_DEPTH] - tops_m)
    # Edges outside the water need not be looked for.
    cells[:, cells[0, :, ray_step.TOP] <= sea.highest_m, ray_step.TOP] = -FAR_M
    cells[:, cells[0, :, ray_step.BOTTOM] >= sea.deepest_m, ray_step.BOTTOM] = FAR_M
    return cells


def level_facets(depth_m: Floats | float, material: int) -> Floats:
    """Return endless level facets as [..., field], each named for its material."""
    facets = np.zeros((*np.shape(depth_m), shooting.FACET_FIELDS))
    facets[..., : shooting.DROP] = -FAR_M, FAR_M, 0, 0, 1
    facets[..., shooting.ORIGIN_DEPTH] = depth_m
    facets[..., shooting.MATERIAL :] = material
    return facets


def _facets(relief: Relief, materials: int, first_material: int, first_name: float) -> Floats:
    ranges_m, depths_m = relief.range_m, relief.depth_m
    facets = level_facets(np.append(depths_m[0], depths_m), first_material)
    if ranges_m.size == 1:
        facets[0, shooting.NAME] = first_name
        return facets[:1]
    facets[:-1, shooting.RIGHT] = ranges_m
    facets[1:, shooting.LEFT] = facets[1:, shooting.ORIGIN_RANGE] = ranges_m
    runs_m = ranges_m[1:] - ranges_m[:-1]
    tilts = facets[:, shooting.TILT]
    tilts[1:-1] = np.arctan2(depths_m[1:] - depths_m[:-1], runs_m)
    facets[:, shooting.ALONG], facets[:, shooting.DROP] = np.cos(tilts), np.sin(tilts)
    breaks = abs(tilts[1:] - tilts[:-1]) > 1e-12
    if relief.smooth:
        at_points = 0.5 * (tilts[1:] + tilts[:-1])
        # Never quite zero, which marks a facet that mirrors about itself.
        facets[1:-1, shooting.TILT_PER_M] = np.diff(at_points) / runs_m + 1e-300
        tilts[1:-1], breaks[1:-1] = at_points[:-1], False
    if materials > 1:
        facets[1:, shooting.MATERIAL] += np.arange(materials)
        breaks[1:] = True
    facets[0, shooting.NAME], facets[1:, shooting.NAME] = first_name, first_name + breaks.cumsum()
    return facets


def pattern_rows(source: Source) -> tuple[Floats, float]:
    """Return a beam pattern scaled to a peak of one, and that peak."""
    if source.pattern is None:
        return np.zeros((0, 3)), 1.0
    angles_deg = np.append(source.pattern.angle_deg, source.pattern.angle_deg[-1] + 1)
    pressure = source.pattern.at(angles_deg)
    peak = float(pressure.max()) or 1.0
    return np.stack([np.radians(angles_deg), pressure / peak, 0 * pressure], axis=1), peak


def _each(made_of: Material | tuple[Material, ...]) -> tuple[Material, ...]:
    return made_of if isinstance(made_of, tuple) else (made_of,)


def build_medium(sea: Environment, source: Source, frequency_hz: float, range_m: Floats) -> Medium:
    """Return the tables for a sea, with stations at some sorted ranges."""
    depths = max(-range_m[0], range_m[-1]) / (sea.deepest_m - sea.highest_m)
    if depths > MAX_RANGE_IN_DEPTHS or depths * sea.profile.depth_m.size > MAX_LAYER_CROSSINGS:
        raise ValueError(
            f"the range is {depths:,.0f} water depths; the limit is {MAX_RANGE_IN_DEPTHS:,}, "
            f"or {MAX_LAYER_CROSSINGS:,} over the number of profile points"
        )
    above, below = _each(sea.surface), _each(sea.seabed)
    top = _facets(sea.altimetry, len(above), 0, 0)
    bed = _facets(sea.bathymetry, len(below), len(above), top[-1, shooting.NAME] + 1)
    materials, tables = material_rows(above + below, frequency_hz, sea.water_density_kg_m3)
    stations = np.empty((range_m.size, 3))
    stations.T[:] = range_m, sea.altimetry.at(range_m), sea.bathymetry.at(range_m)
    cells, facets = _cells(sea, frequency_hz), np.concatenate([top, bed])
    return Medium(cells, facets, materials, tables, pattern_rows(source)[0], stations)


def build_launch(
    sea: Environment,
    source: Source,
    medium: Medium,
    *,
    frequency_hz: float,
    depth_m: float,
    floor: float,
) -> Launch:
    """Return where the rays of a source at some depth start, and when they end."""
    top_m, bed_m = float(sea.altimetry.at(0.0)), float(sea.bathymetry.at(0.0))
    depth_m = min(max(depth_m, top_m + INSET_M), bed_m - INSET_M)
    first_m, last_m = medium.stations[[0, -1], shooting.STATION_RANGE].tolist()
    min_range_m, max_range_m = min(first_m, 0.0), max(last_m, 0.0)
    if not sea.is_range_independent:  # Rays can come back from wherever the sea still changes.
        for changing in sea.altimetry, sea.bathymetry, sea.sound_speed:
            if isinstance(changing, Relief | SoundSpeedSection):
                min_range_m = min(min_range_m, float(changing.range_m[0]))
                max_range_m = max(max_range_m, float(changing.range_m[-1]))
    # A receiver on the limit is inside it.
    box_m = math.inf if source.max_range_m is None else source.max_range_m * (1 + 1e-9)
    floor_m = source.max_depth_m
    is_boxed = floor_m is not None and floor_m < max(sea.deepest_m, -sea.highest_m)
    top_facets = 1 if sea.altimetry.range_m.size == 1 else sea.altimetry.range_m.size + 1
    rights_m = medium.facets[:, shooting.RIGHT]
    return Launch(
        depth_m=float(depth_m),
        column=int(medium.cells[:, 0, ray_step.RIGHT].searchsorted(0.0, "right")),
        layer=int(medium.cells[0, :, ray_step.BOTTOM].searchsorted(depth_m, "right")),
        top_facet=int(rights_m[:top_facets].searchsorted(0.0, "right")),
        bed_facet=int(rights_m[top_facets:].searchsorted(0.0, "right")) + top_facets,
        legs=MAX_LEGS if not sea.is_range_independent else 2 if first_m < 0 else 1,
        lowest_top_m=float(sea.altimetry.depth_m.max()),
        highest_bed_m=float(sea.bathymetry.depth_m.min()),
        min_range_m=max(min_range_m - INSET_M, -box_m),
        max_range_m=min(max_range_m + INSET_M, box_m),
        max_depth_m=float(floor_m) if floor_m and is_boxed else 2 * FAR_M,
        furthest_m=math.hypot(max(-first_m, last_m), sea.deepest_m - sea.highest_m),
        floor=floor,
        nepers_per_m=float(nepers_per_m(sea.absorption, frequency_hz)),
        spreading_exponent=spreading_setting(sea.spreading_exponent),
        is_line=bool(source.line),
        least_duct_m=least_duct_m(float(sea.profile.speed_mps[0]), frequency_hz),
        mirror_radians=0.0,
        max_stride_m=FAR_M,
    )


def least_duct_m(speed_mps: float, frequency_hz: float) -> float:
    """Return a quarter of a wavelength: no wave is caught in a thinner duct."""
    return speed_mps / frequency_hz / 4


def spreading_setting(exponent: float | None) -> float:
    """Return a spreading exponent as kernels take it."""
    return -1.0 if exponent is None else float(exponent)


def source_speed_mps(medium: Medium, launch: Launch) -> float:
    """Return the speed of sound at a source."""
    cell = medium.cells[launch.column, launch.layer]
    return float(ray_step.water_at.py_func(cell, 0.0, launch.depth_m).speed_mps)  # type: ignore[attr-defined]


def first_step_deg(medium: Medium) -> float:
    """Return how far apart the first rays of a sweep are: closer if the boundaries are uneven."""
    return 0.5 if len(medium.facets) < _RUGGED_POINTS else 0.25


def first_angles(fan_deg: tuple[float, float], step_deg: float, pattern: Floats) -> Floats:
    """Return the launch angles, in radians, that a sweep starts from.

    They are closer near the horizontal, where thin ducts trap narrow fans, and they include each
    corner of the beam pattern.
    """
    low, high = fan_deg
    if high - low == 360:  # The seam must not run through receivers level with the source.
        low, high = low + 1e-4, high + 1e-4
    steps = np.arange(math.ceil(low / step_deg), math.floor(high / step_deg) + 1.0)
    # Off round numbers, where rays would run exactly along a node or into a corner.
    angles = np.radians((np.append(steps, np.arange(-15, 16) / 4) + 0.0123) * step_deg)
    angles = np.append(angles, pattern[:, 0])
    low, high = math.radians(low), math.radians(high)
    return np.unique(np.append(angles[(angles > low) & (angles < high)], [low, high]))
