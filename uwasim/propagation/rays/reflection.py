"""Reflection coefficients of boundaries. Slownesses are in s/m."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Gains
from uwasim.core.attenuation import NEPERS_PER_DB
from uwasim.core.jit import inline, subroutine
from uwasim.ocean.boundaries import Ideal, Material, ReflectionTable, RoughSurface

# Columns of a material's row. The first and second hold a half-space's slowness squared, a
# mirror's sign and roughness, or a table's first and last rows.
_KIND, _FIRST, _SECOND, _DENSITY, _SHEAR = range(5)
MATERIAL_FIELDS = 6
_MIRROR, _FLUID, _ELASTIC, _TABLE = range(4)


def complex_slowness_squared(
    speed_mps: ArrayLike, attenuation_db_per_wavelength: ArrayLike
) -> Gains:
    """Return 1 / c**2 of a lossy medium, for time dependence exp(+i w t)."""
    loss: Floats = np.multiply(attenuation_db_per_wavelength, NEPERS_PER_DB / (2 * math.pi))
    return np.asarray(np.multiply(speed_mps, 1 + 1j * loss) ** -2, dtype=np.complex128)


@inline
def _slowness_down(slowness_squared: complex, slowness_along: float) -> complex:
    """Return the square root that decays into a half-space, taken without cancellation."""
    real = slowness_squared.real - slowness_along * slowness_along
    imag = slowness_squared.imag
    larger = math.sqrt(0.5 * (math.sqrt(real * real + imag * imag) + abs(real)))
    smaller = 0.5 * abs(imag) / larger if larger > 0 else 0.0
    return complex(larger, -smaller) if real > 0 else complex(smaller, -larger)


@inline
def _contrast(water: complex, bed: complex) -> complex:
    below, above = water + bed, water - bed
    return above * below.conjugate() * (1 / (below.real * below.real + below.imag * below.imag))


@inline
def rayleigh(
    slowness_along: float,
    slowness_down: float,
    bed_slowness_squared: complex,
    density_ratio: float,
) -> complex:
    """Return a fluid's reflection coefficient for a ray with these slownesses in the water."""
    bed_down = _slowness_down(bed_slowness_squared, slowness_along)
    return _contrast(density_ratio * slowness_down, bed_down)


@inline
def unscattered(roughness_mps: float, slowness_down: float) -> float:
    """Return the share of pressure that a rough surface sends in the mirror direction."""
    return math.exp(-2 * (roughness_mps * slowness_down) ** 2) if roughness_mps > 0 else 1.0


@inline
def interpolate(table: Floats, first: int, last: int, x: float) -> tuple[float, float]:
    """Return the second and third columns of some rows, where the first column equals x."""
    while last - first > 1:
        middle = (first + last) // 2
        first, last = (middle, last) if table[middle, 0] <= x else (first, middle)
    share = min(max((x - table[first, 0]) / (table[last, 0] - table[first, 0]), 0.0), 1.0)
    return (
        table[first, 1] + share * (table[last, 1] - table[first, 1]),
        table[first, 2] + share * (table[last, 2] - table[first, 2]),
    )


@subroutine
def reflect(material: Floats, tables: Floats, along: float, down: float) -> complex:
    """Return any material's reflection coefficient for a ray with these slownesses in the water."""
    kind, pressure = material[_KIND], complex(material[_FIRST], material[_SECOND])
    if kind == _MIRROR:
        return complex(material[_FIRST] * unscattered(material[_SECOND], down))
    if kind == _FLUID:
        return rayleigh(along, down, pressure, material[_DENSITY])
    if kind == _ELASTIC:
        shear = complex(material[_SHEAR], material[_SHEAR + 1])
        pressure_down, shear_down = _slowness_down(pressure, along), _slowness_down(shear, along)
        shear_speed_squared = shear.conjugate() * (1 / (shear.real**2 + shear.imag**2))
        tilt = 2 * along * along * shear_speed_squared
        stiffness = (1 - tilt) * (1 - tilt)
        stiffness += 2 * tilt * shear_speed_squared * pressure_down * shear_down
        return _contrast(material[_DENSITY] * down * stiffness, pressure_down)
    first, last = int(material[_FIRST]), int(material[_SECOND])
    grazing = math.atan2(down, abs(along))
    if not tables[first, 0] <= grazing <= tables[last, 0]:
        return 0j
    size, phase = interpolate(tables, first, last, grazing)
    return complex(size * math.cos(phase), size * math.sin(phase))


def fluid_rows(slowness_squared: Gains, density_ratio: ArrayLike) -> Floats:
    """Return the rows of many fluids, for `reflect`."""
    rows = np.zeros((*slowness_squared.shape, MATERIAL_FIELDS))
    rows[..., _KIND], rows[..., _DENSITY] = _FLUID, density_ratio
    rows[..., _FIRST], rows[..., _SECOND] = slowness_squared.real, slowness_squared.imag
    return rows


def material_rows(
    materials: Sequence[Material], frequency_hz: float, water_density_kg_m3: float
) -> tuple[Floats, Floats]:
    """Return a row for each material, and the tables that some of them point into."""
    rows, tables = np.zeros((len(materials), MATERIAL_FIELDS)), np.zeros((0, 3))
    for row, material in zip(rows, materials, strict=True):
        if isinstance(material, Ideal):
            row[_FIRST] = material.value
        elif isinstance(material, RoughSurface):
            row[_FIRST], row[_SECOND] = -1, roughness_mps(material, frequency_hz)
        elif isinstance(material, ReflectionTable):
            angles, phases = np.radians([material.grazing_deg, material.phase_deg])
            row[:3] = _TABLE, len(tables), len(tables) + angles.size - 1
            tables = np.vstack([tables, np.stack([angles, material.magnitude, phases], axis=1)])
        else:
            pressure = complex_slowness_squared(
                material.speed_mps, material.attenuation_db_per_wavelength
            )
            row[:] = fluid_rows(pressure, material.density_kg_m3 / water_density_kg_m3)
            if material.shear_speed_mps > 0:
                shear = complex_slowness_squared(
                    material.shear_speed_mps, material.shear_attenuation_db_per_wavelength
                )
                row[_KIND], row[_SHEAR], row[_SHEAR + 1] = _ELASTIC, shear.real, shear.imag
    return rows, tables


def roughness_mps(surface: object, frequency_hz: float) -> float:
    """Return the argument of `unscattered` for a surface."""
    height_m = surface.rms_height_m if isinstance(surface, RoughSurface) else 0.0
    return 2 * math.pi * frequency_hz * height_m
