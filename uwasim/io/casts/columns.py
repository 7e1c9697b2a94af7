"""Which columns of a cast hold which quantity, and in what unit."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uwasim.core.arrays import Floats

_NAMES = {
    "depth": r"(water )?depth|z|dep[sf]m",
    "sea pressure": r"sea ?pres(sure)?",
    "pressure": r"(sea water )?pressure|press?|prd?m|ctdprs|p",
    "speed": r"sound ?(speed|sp|velocity|vel)|speed of sound|speed|velocity|ssp|svel|sv([cdw]m)?|c",
    "temperature": r"((sea )?water )?temperature|temp(ct|svt)?|t|t(0|v2)90c|ctdtmp",
    "salinity": r"(sea water )?(practical )?salinity|psal|sal(00|in)?|s|ctdsal",
    "conductivity": r"conductivity|cond|c0?(?= [mu]?s c?m$)",
}
_DECIBARS: dict[str, tuple[float, float]] = {
    r"|db|dbars?|decibars?": (1, 0),
    r"bars?": (10, 0),
    r"kpa": (0.1, 0),
    r"psig?": (0.6894757, 0),
}
# For each spelling of a unit, the scale and offset that lead to ours.
_UNITS: dict[str, dict[str, tuple[float, float]]] = {
    "depth": {r"|m|met(er|re)s?": (1, 0), r"ft|feet|foot": (0.3048, 0), r"km": (1000, 0)},
    "sea pressure": _DECIBARS,
    "pressure": _DECIBARS,
    "speed": {
        r"|mps|m s( ?1)?|ms 1|m sec|met(er|re)s? per second": (1, 0),
        r"fps|ft s|ft sec|feet per second": (0.3048, 0),
    },
    "temperature": {
        r"(its ?90 ?)?(deg(rees?)? ?)?(c|celsius)?": (1, 0),
        r"ip?ts ?68( deg c)?": (1 / 1.00024, 0),
        r"(ip?ts (90|68) )?(deg(rees?)? ?)?(f|fahrenheit)": (5 / 9, -160 / 9),
    },
    "salinity": {r"|psu|ppt|pss( ?78)?|practical salinity scale|1|1e 0?3|0 001": (1, 0)},
    "conductivity": {
        r"ms cm( 1)?|mmho cm|millisiemens per centimet(er|re)": (1, 0),
        r"s m( 1)?|siemens per met(er|re)": (10, 0),
        r"us cm( 1)?|microsiemens per centimet(er|re)": (0.001, 0),
        r"ms m( 1)?": (0.01, 0),
    },
}
# The sets of quantities that give a depth, and a speed, from best to worst.
_DEPTH_ROUTES: list[tuple[str, ...]] = [("depth",), ("sea pressure",), ("pressure",)]
_SPEED_ROUTES = [("speed",), ("temperature", "salinity"), ("temperature", "conductivity")]
SPEED_LIMITS_MPS = (1350, 1800)  # Of water.
_FLAG = re.compile(r"(?<![a-z(])(flags?(_[wi])?|q[cfv](:.*)?|quality)(?![a-z])", re.IGNORECASE)
_SEA_BIRD_FILL = -9.99e-29  # It is so near zero that it would pass for a reading.

Column = tuple[int, float, float]  # Its number, and the scale and offset that lead to our unit.


@dataclass(frozen=True, kw_only=True)
class Readings:
    """The named columns of a cast, whichever file they came from.

    Parameters
    ----------
    numbers
        Returns some columns as [column, row], with NaN where a value is missing.
    texts
        Returns a column as it was written.
    rows
        How to name a row in a message, from its index.
    is_log
        Whether the rows are in the order that an instrument took them, if that is known.
    has_spares
        Whether the first of several columns of one quantity is known to be the main one.
    may_include_air
        Whether the pressure may be absolute.
    """

    path: Path
    names: list[str]
    numbers: Callable[[list[int]], Floats]
    rows: Callable[[int], str]
    texts: Callable[[int], list[str]] | None = None
    is_log: bool | None = None
    has_spares: bool = False
    may_include_air: bool = False
    latitude_deg: float | None = None


def is_flag(name: str) -> bool:
    return bool(_FLAG.search(name))


def flagged_name(name: str) -> str:
    """Return what is left of a flag's name without the word that makes it one."""
    return _FLAG.sub("", name)


def candidates(names: list[str]) -> dict[str, list[tuple[int, str]]]:
    """Return the columns that are named for each quantity, with what follows the name."""
    found: dict[str, list[tuple[int, str]]] = {}
    for column, name in enumerate(names):
        if is_flag(name):
            continue
        plain = re.sub(r"[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}\ufffd](?=s)", "u", name.lower())
        words = " ".join(re.findall(r"[a-z0-9]+", plain))
        words = re.sub(r"^c0(?=[mu]?s c?m$)", "c0 ", words)
        for quantity, pattern in _NAMES.items():
            if match := re.fullmatch(rf"(?:{pattern})(?: (?P<unit>.*))?", words):
                found.setdefault(quantity, []).append((column, match["unit"] or ""))
    return found


def names_a_cast(names: list[str]) -> bool:
    """Return whether some names promise both a depth and a speed."""
    found = candidates(names).keys()
    return all(
        any(found >= set(route) for route in routes) for routes in (_DEPTH_ROUTES, _SPEED_ROUTES)
    )


def _conversions(quantity: str, columns: list[tuple[int, str]]) -> list[Column]:
    return [
        (column, *conversion)
        for column, unit in columns
        for pattern, conversion in _UNITS[quantity].items()
        if re.fullmatch(rf"({pattern})( ({pattern}))?", unit)  # A row of units may repeat one.
    ]


def choices(readings: Readings) -> list[dict[str, Column]]:
    """Return each set of columns that gives a profile, best first, with their conversions."""
    found = candidates(readings.names)
    known = {quantity: _conversions(quantity, columns) for quantity, columns in found.items()}

    def refuse(fault: str, quantity: str) -> ValueError:
        names = " and ".join(repr(readings.names[column]) for column, _ in found[quantity])
        hint = "; add (mS/cm), (S/m) or (uS/cm)" if quantity == "conductivity" else ""
        return ValueError(f"{readings.path} has {fault} {quantity}: {names}{hint}")

    def usable(routes: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
        named = [route for route in routes if found.keys() >= set(route)]
        if not named:
            raise ValueError(
                f"{readings.path} needs depth or pressure, and sound speed or else temperature "
                f"with salinity or conductivity, but has {', '.join(readings.names)[:200]}"
            )
        read = [route for route in named if all(known[quantity] for quantity in route)]
        if not read:
            raise refuse("an unknown unit of", next(name for name in named[0] if not known[name]))
        for quantity in read[0]:
            if len(known[quantity]) > 1 and not readings.has_spares:
                raise refuse("more than one column of", quantity)
        return read

    depth = usable(_DEPTH_ROUTES)[0]
    return [{name: known[name][0] for name in depth + route} for route in usable(_SPEED_ROUTES)]


def sensors(readings: Readings, number: int) -> dict[str, Column]:
    """Return the first or the second column of each property of the water that has one."""
    return {
        quantity: known[number]
        for quantity, columns in candidates(readings.names).items()
        if (quantity,) not in _DEPTH_ROUTES and (known := _conversions(quantity, columns))[number:]
    }


def values_of(readings: Readings, chosen: dict[str, Column]) -> dict[str, Floats]:
    """Return some columns in our units."""
    numbers = readings.numbers([column for column, _, _ in chosen.values()])
    numbers = np.where(np.isclose(numbers, _SEA_BIRD_FILL, 1e-3, 0), np.nan, numbers)
    return {
        quantity: raw * scale + offset
        for (quantity, (_, scale, offset)), raw in zip(chosen.items(), numbers, strict=True)
    }
