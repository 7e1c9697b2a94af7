"""Paths in a tank: straight lines from the source's images in its six sides."""

import math

from uwasim.core.arrays import Floats, Integers
from uwasim.core.jit import inline, kernel, subroutine
from uwasim.propagation.rays import arrival
from uwasim.propagation.rays.arrival import TraceSettings, keep_stronger
from uwasim.propagation.rays.reflection import interpolate, reflect

# Columns of a table of links. The first three of each kind are along x, y and depth.
SIZE, SOURCE, RECEIVER, SPEED = 0, 3, 6, 9
LINK_FIELDS = 10
SURFACE, FLOOR, WALLS = range(3)  # Each link's rows of materials.
BOUND_POINTS = 96
_MARGIN_NEPERS = 0.7  # For peaks of a reflection coefficient between the points of its bound.


@inline
def _offset_m(link: Floats, axis: int, image: int) -> float:
    """Return how far the receiver lies beyond an image, which has bounced abs(image) times."""
    size_m, source_m = link[SIZE + axis], link[SOURCE + axis]
    image_m = image * size_m + (size_m - source_m if image & 1 else source_m)
    return float(link[RECEIVER + axis] - image_m)


@inline
def _fill_bounds(materials: Floats, tables: Floats, slowness: float, bounds: Floats) -> None:
    """Tabulate the least loss in nepers at each side, against the sine of the grazing angle."""
    for side in range(3):
        last = 0.0
        for point in range(BOUND_POINTS + 1):
            sine = max(point / BOUND_POINTS, 1e-9)
            along = math.sqrt(1 - sine * sine) * slowness
            echo = reflect(materials[side], tables, along, sine * slowness)
            nepers = -0.5 * math.log(echo.real * echo.real + echo.imag * echo.imag + 1e-300)
            bounds[side, point] = nepers
            if point > 0:
                bounds[side, point - 1] = min(last, nepers)
            last = nepers


@inline
def _echoes(material: Floats, tables: Floats, sine: float, slowness: float, times: int) -> complex:
    total = 1 + 0j
    if times > 0:
        along = math.sqrt(max(1 - sine * sine, 0.0)) * slowness
        echo = reflect(material, tables, along, max(abs(sine), 1e-9) * slowness)
        while times > 0:
            total *= echo if times & 1 else 1 + 0j
            echo *= echo
            times >>= 1
    return total


@subroutine
def _write_image(
    link: Floats,
    materials: Floats,
    tables: Floats,
    pattern: Floats,
    settings: TraceSettings,
    image: tuple[int, int, int],
    row: Floats,
) -> float:
    """Fill a row for an image and return its power, without absorption over the range."""
    (i, j, k), slowness = image, 1 / link[SPEED]
    x, y, z = _offset_m(link, 0, i), _offset_m(link, 1, j), _offset_m(link, 2, k)
    length_m = math.sqrt(x * x + y * y + z * z)
    x, y, z = x / length_m, y / length_m, z / length_m
    angle = math.asin(z)
    launch = -angle if k & 1 else angle
    if not settings.fan_deg[0] <= math.degrees(launch) <= settings.fan_deg[1]:
        return 0.0
    floor_bounces = (abs(k) + (k > 0)) // 2
    gain = _echoes(materials[WALLS], tables, x, slowness, abs(i))
    gain *= _echoes(materials[WALLS], tables, y, slowness, abs(j))
    gain *= _echoes(materials[FLOOR], tables, z, slowness, floor_bounces)
    gain *= _echoes(materials[SURFACE], tables, z, slowness, abs(k) - floor_bounces)
    if pattern.shape[0] > 0:
        gain *= interpolate(pattern, 0, pattern.shape[0] - 1, launch)[0]
    range_m = math.sqrt(_offset_m(link, 0, 0) ** 2 + _offset_m(link, 1, 0) ** 2)
    gain *= math.exp(-_spreading_nepers(settings, length_m, range_m))

    row[arrival.DELAY], row[arrival.LENGTH] = length_m * slowness, length_m
    row[arrival.GAIN_REAL], row[arrival.GAIN_IMAG] = gain.real, gain.imag
    row[arrival.SLOWNESS] = (x * _offset_m(link, 0, 0) + y * _offset_m(link, 1, 0)) / range_m
    row[arrival.SLOWNESS] *= slowness
    row[arrival.LAUNCH], row[arrival.ARRIVAL] = math.degrees(launch), math.degrees(angle)
    row[arrival.SURFACE], row[arrival.BOTTOM] = abs(k) - floor_bounces, floor_bounces
    row[arrival.WALLS] = abs(i) + abs(j)
    return gain.real * gain.real + gain.imag * gain.imag


@inline
def _spreading_nepers(settings: TraceSettings, length_m: float, range_m: float) -> float:
    exponent = settings.spreading_exponent if settings.spreading_exponent >= 0 else 2.0
    return 0.5 * exponent * math.log(length_m) + settings.nepers_per_m * (length_m - range_m)


@kernel
def find_images(
    links: Floats,
    materials: Floats,
    tables: Floats,
    pattern: Floats,
    settings: TraceSettings,
    bounds: Floats,
    table: Floats,
    counts: Integers,
) -> int:
    """Fill `table` with the arrivals of each link in turn, and return how many links it held.

    Images are taken in shells of growing distance, until a whole shell is too weak.
    """
    used = 0
    for index in range(links.shape[0]):
        link, sides, rows = links[index], materials[index], table[used:]
        _fill_bounds(sides, tables, 1 / link[SPEED], bounds)
        length_m, width_m, depth_m = link[SIZE], link[SIZE + 1], link[SIZE + 2]
        range_m = math.sqrt(_offset_m(link, 0, 0) ** 2 + _offset_m(link, 1, 0) ** 2)
        count, strongest, inner_m = 0, 1e-30, 0.0
        outer_m = 1.01 * math.sqrt(range_m**2 + _offset_m(link, 2, 0) ** 2) + 2 * depth_m
        quiet_m = outer_m  # No image beyond this has been kept.
        while inner_m < quiet_m + 2 * max(length_m, width_m, depth_m):
            allowed = _MARGIN_NEPERS - 0.5 * math.log(settings.power_ratio * strongest)
            allowed -= _spreading_nepers(settings, max(inner_m, range_m), range_m)
            if allowed < _MARGIN_NEPERS:
                break
            most_i, most_j = int(outer_m / length_m) + 1, int(outer_m / width_m) + 1
            for i in range(-most_i, most_i + 1):
                x = abs(_offset_m(link, 0, i))
                for j in range(-most_j, most_j + 1):
                    y = abs(_offset_m(link, 1, j))
                    level = x * x + y * y
                    if level >= outer_m * outer_m:
                        continue
                    least_k = int(math.sqrt(max(inner_m * inner_m - level, 0.0)) / depth_m)
                    most_k = int(math.sqrt(outer_m * outer_m - level) / depth_m) + 1
                    for turn in range(max(2 * least_k - 1, 0), 2 * most_k + 1):
                        k = (turn + 1) // 2 if turn & 1 else -(turn // 2)
                        z = abs(_offset_m(link, 2, k))
                        if not inner_m * inner_m <= level + z * z < outer_m * outer_m:
                            continue
                        scale, pairs = BOUND_POINTS / math.sqrt(level + z * z), abs(k) // 2
                        nepers = abs(i) * bounds[WALLS, int(x * scale)]
                        nepers += abs(j) * bounds[WALLS, int(y * scale)]
                        nepers += pairs * bounds[FLOOR, int(z * scale)]
                        if nepers + pairs * bounds[SURFACE, int(z * scale)] > allowed:
                            continue
                        if count == rows.shape[0]:
                            return index
                        power = _write_image(
                            link, sides, tables, pattern, settings, (i, j, k), rows[count]
                        )
                        strongest = max(strongest, power)
                        if power >= settings.power_ratio * strongest:
                            count, quiet_m = count + 1, max(quiet_m, rows[count, arrival.LENGTH])
            inner_m, outer_m = outer_m, 1.15 * outer_m + 2 * depth_m
        counts[index] = keep_stronger(rows, count, settings.power_ratio * strongest)
        used += counts[index]
    return len(links)
