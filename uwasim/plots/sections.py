"""What all figures of a vertical section share: the boundaries, the ends and the profile."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uwasim.ocean.scene import Scene
from uwasim.ocean.sound_speed import SoundSpeedSection

SEABED_COLOUR, AIR_COLOUR = "#cdb891", "#e6f0f7"
_MAX_MARKED_RECEIVERS = 200
_SECTION_PROFILES = 4


def range_unit(first_m: float, last_m: float) -> tuple[float, str]:
    """Return metres in the unit that suits a span of ranges, and the axis's label."""
    return (1000.0, "Range (km)") if max(last_m, -first_m) >= 3000 else (1.0, "Range (m)")


def new_figure(scene: Scene, what: str, height_in: float = 4.6) -> Figure:
    """Return an empty figure with a title."""
    figure = Figure(figsize=(11, height_in), layout="constrained")
    hz = scene.frequency_hz
    frequency = f"{hz / 1000:g} kHz" if hz >= 1000 else f"{hz:g} Hz"
    frequency = "" if frequency in scene.name else f" at {frequency}"
    title = f"{scene.name}: {what}" if scene.name else what.capitalize()
    figure.suptitle(title + frequency, parse_math=False)
    return figure


def draw_water(
    axes: Axes,
    scene: Scene,
    span_m: tuple[float, float],
    depths_m: tuple[float, float] | None = None,
) -> None:
    """Draw the seabed and the surface over what is there, with the sources, and label the axes."""
    sea, (first_m, last_m) = scene.environment, span_m
    if shows_source := first_m <= 0.02 * last_m:
        first_m = min(first_m, 0.0)
    unit_m, label = range_unit(first_m, last_m)
    corners_m = np.union1d(sea.bathymetry.range_m, sea.altimetry.range_m)
    ranges_m = np.union1d(
        corners_m[(corners_m > first_m) & (corners_m < last_m)], [first_m, last_m]
    )
    bed_m, top_m = sea.bathymetry.at(ranges_m), sea.altimetry.at(ranges_m)
    upper_m, lower_m = depths_m or (top_m.min(), bed_m.max())
    height_m = lower_m - upper_m
    if lower_m > bed_m.max() - 0.03 * height_m:
        lower_m = bed_m.max() + 0.05 * height_m
    if upper_m < top_m.min() + 0.03 * height_m:
        upper_m = top_m.min() - 0.025 * height_m
    for edge_m, beyond_m, colour in (top_m, -1e6, AIR_COLOUR), (bed_m, 1e6, SEABED_COLOUR):
        axes.fill_between(ranges_m / unit_m, edge_m, beyond_m, color=colour, lw=0, zorder=3)
        axes.plot(ranges_m / unit_m, edge_m, color="0.25", lw=0.9, zorder=3)
    if shows_source:
        sources_m = scene.source_depths_m
        mark = {"ms": 13, "mfc": "gold", "mec": "black", "zorder": 5, "clip_on": False}
        axes.plot(0 * sources_m, sources_m, "*", label="source", **mark)  # type: ignore[arg-type]
    axes.set(xlim=(first_m / unit_m, last_m / unit_m), ylim=(lower_m, upper_m), xlabel=label)


def draw_receivers(axes: Axes, scene: Scene, span_m: tuple[float, float]) -> None:
    """Mark the receivers, unless they are a whole grid."""
    _, ranges_m, depths_m = scene.link.positions()
    if ranges_m.size <= _MAX_MARKED_RECEIVERS:
        mark = {"ms": 6, "mfc": "white", "mec": "black", "zorder": 5, "clip_on": False}
        axes.plot(ranges_m / range_unit(*span_m)[0], depths_m, "o", label="receiver", **mark)  # type: ignore[arg-type]


def draw_profile(axes: Axes, scene: Scene, span_m: tuple[float, float]) -> None:
    """Draw sound speed against depth: at a few ranges, if it varies."""
    sea, speed = scene.environment, scene.environment.sound_speed
    nodes_m = sea.profile.depth_m.clip(sea.highest_m, sea.deepest_m)
    depths_m = np.union1d(nodes_m, np.linspace(sea.highest_m, sea.deepest_m, 400))
    if isinstance(speed, SoundSpeedSection):
        for range_m in np.linspace(*span_m, _SECTION_PROFILES):
            speeds_mps = speed.profile_at(range_m).at(depths_m)
            axes.plot(speeds_mps, depths_m, label=f"{range_m / 1000:.3g} km")
        axes.legend(fontsize="x-small")
    else:
        speeds_mps = sea.profile.at(depths_m)
        axes.plot(speeds_mps, depths_m, color="black")
        if np.ptp(speeds_mps) < 1:
            axes.set_xlim(speeds_mps.mean() - 6, speeds_mps.mean() + 6)
    axes.set(xlabel="Sound speed (m/s)", ylabel="Depth (m)")
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(axis="x", nbins=3)
    axes.grid(alpha=0.3)
