"""The types of a recipe's values, and the ways in which users may write them."""

from collections.abc import Collection, Iterable
from decimal import Decimal, InvalidOperation
from os import PathLike, fspath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from uwasim.core import require_between
from uwasim.waveforms import known_name

MAX_GRID_POINTS = 10_000
NOISE_CLASS = "noise"


def listed(value: Any) -> list[Any]:
    """Read a list, one value, or text with commas."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return list(value) if isinstance(value, Iterable) else [value]


def _two_ends(value: Any) -> list[Any]:
    # Commas are not accepted here: "1,500" could be one number or two.
    ends = value.split(":") if isinstance(value, str) else listed(value)
    if len(ends) not in (1, 2):
        raise ValueError(f"expected one number or [low, high], got {value!r}")
    return [ends[0], ends[-1]]


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError(f"the low end {ends[0]:g} is above the high end {ends[1]:g}")
    return ends


def _grid(value: Any) -> list[Any]:
    """Read START:STOP:STEP, with the stop included, or a list."""
    if not isinstance(value, str):
        return listed(value)
    text = value.replace("\N{MINUS SIGN}", "-")
    if ":" not in text:
        return listed(text)
    try:
        start, stop, step = (Decimal(part) for part in text.split(":"))
    except (InvalidOperation, ValueError):
        raise ValueError(f"expected START:STOP:STEP or a list with commas, got {value!r}") from None
    if not all(part.is_finite() and abs(part.adjusted()) < 12 for part in (start, stop, step)):
        raise ValueError(f"{value} holds a number that is too large, too small or not finite")
    if step == 0:
        raise ValueError(f"the step of {value} is zero")
    steps = (stop - start) / step
    if steps < 0:
        raise ValueError(f"{value} is empty: a step of {step} never leads from {start} to {stop}")
    if steps >= MAX_GRID_POINTS:
        raise ValueError(f"{value} has more than {MAX_GRID_POINTS:,} values")
    if steps % 1 and stop and (step - start) / stop > steps and (step - start) % stop == 0:
        raise ValueError(
            f"{value} misses its stop; the step comes last, as in {start}:{step}:{stop}"
        )
    return [float(start + count * step) for count in range(int(steps) + 1)]


def distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise ValueError("the list is empty")
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"{value!r} is listed twice")
        seen.add(value)
    return values


def lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def kind_or_path(value: Any, kinds: Collection[str]) -> Any:
    if isinstance(value, PathLike):
        return f"./{value}" if lower_case(fspath(value)) in kinds else fspath(value)
    if value == "":
        raise ValueError(f"expected a path or one of {', '.join(kinds)}")
    return lower_case(value) if lower_case(value) in kinds else value


def _modulation_names(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(known_name(name) or lower_case(name) for name in names)


def _devices(value: Any) -> list[Any]:
    """Read a count of devices, or a list of their numbers."""
    numbers = listed(value)
    if isinstance(value, int) or (isinstance(value, str) and value.strip().isdigit()):
        require_between(0, MAX_GRID_POINTS, **{"the count": int(value)})
        return list(range(int(value)))
    return numbers


Span = Annotated[tuple[float, float], BeforeValidator(_two_ends), AfterValidator(_ordered)]
"""Each example draws uniformly between the ends."""

Numbers = Annotated[tuple[float, ...], BeforeValidator(listed)]
Grid = Annotated[tuple[float, ...], BeforeValidator(_grid), AfterValidator(distinct)]
Modulations = Annotated[
    tuple[str, ...],
    BeforeValidator(listed),
    AfterValidator(_modulation_names),
    AfterValidator(distinct),
]
Devices = Annotated[
    tuple[int, ...],
    BeforeValidator(_devices),
    AfterValidator(lambda numbers: numbers and distinct(numbers)),
]
