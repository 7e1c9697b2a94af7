"""How a recipe's settings are declared."""

from dataclasses import field
from typing import Any

from pydantic import ConfigDict

# The base classes are never made, so they need no validator built.
CHECKED = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

# The order of the headings in a recipe's file.
SECTIONS = (
    "Dataset",
    "Signal",
    "Waveforms",
    "Bursts",
    "Geometry",
    "Water",
    "Seabed",
    "Slope, tank and array",
    "Channel",
    "Waves and fading",
    "Noise",
    "Ocean noise",
    "Emitters",
)


def setting(
    default: Any, about: str, limits: tuple[float, float] | None = None, section: str = ""
) -> Any:
    """Declare a field. Its text becomes the comment in TOML, where a section starts a heading."""
    return field(default=default, metadata={"about": about, "limits": limits, "section": section})
