"""Checks that refuse a caller's number or name, and say which parameter it was."""

import math


def require_positive(**values: float) -> None:
    """Refuse any of the named values that is not a finite number above zero."""
    for name, value in values.items():
        if not 0 < value < math.inf:
            raise ValueError(f"{name} must be positive, got {value:g}")


def require_between(low: float, high: float, **values: float) -> None:
    """Refuse any of the named values that is not a finite number from `low` to `high`."""
    for name, value in values.items():
        if (isinstance(value, int) and value.bit_length() > 1000) or not math.isfinite(value):
            raise ValueError(f"{name} must be a finite number, got {value}")
        if not low <= value <= high:
            limits = f"at least {low:.7g}" if high == math.inf else f"from {low:.7g} to {high:.7g}"
            raise ValueError(f"{name} must be {limits}, got {value:.7g}")


def require_choice(choices: tuple[str, ...], **values: str) -> None:
    """Refuse any of the named values that is not one of the choices."""
    for name, value in values.items():
        if value not in choices:
            raise ValueError(f"{name} must be one of {', '.join(choices)}, got {value!r}")
