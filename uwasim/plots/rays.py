"""Figures of rays, arrivals and transmission loss."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from uwasim.core.paths import Paths
from uwasim.ocean.scene import Scene
from uwasim.plots.sections import draw_profile, draw_receivers, draw_water, new_figure, range_unit
from uwasim.plots.signals import draw_impulse_response
from uwasim.propagation.field import Field
from uwasim.propagation.rays.fans import Rays, trace_eigenrays

_KINDS = ["no bounce", "surface", "seabed", "surface and seabed"]  # As in an impulse response.
_MAX_EIGENRAYS = 60
_DRAWN_RANGE_DB = 30
_MAX_PANELS = 6
_MAX_CURVES = 4


def _draw_rays(beside: Axes, axes: Axes, rays: Rays) -> None:
    scene = rays.scene
    ends_m = [extreme(track) for track in rays.range_m for extreme in (np.min, np.max)]
    span_m = min([*ends_m, 0.0]), max([*ends_m, scene.span_m[1]])
    unit_m = range_unit(*span_m)[0]
    kinds = (rays.surface_bounces > 0) + 2 * (rays.bottom_bounces > 0)
    weight = float(np.clip(6 / np.sqrt(len(rays) + 1), 0.3, 1.6))
    for kind, name in enumerate(_KINDS):
        tracks = [
            np.column_stack([rays.range_m[ray] / unit_m, rays.depth_m[ray]])
            for ray in np.flatnonzero(kinds == kind)
        ]
        if tracks:
            lines = LineCollection(tracks, color=f"C{kind}", label=name, zorder=2.5 - kind / 10)
            lines.set(linewidth=weight * (0.7 if kind == 3 else 1), alpha=0.6 if kind == 3 else 0.9)
            axes.add_collection(lines)
    draw_profile(beside, scene, span_m)
    draw_water(axes, scene, span_m)
    draw_receivers(axes, scene, span_m)
    axes.tick_params(labelleft=False)
    axes.legend(
        loc="lower center", bbox_to_anchor=(0.5, 1), ncols=6, fontsize="small", frameon=False
    )


def plot_rays(rays: Rays) -> Figure:
    """Draw rays, coloured by the boundaries that they meet, beside the sound-speed profile.

    Parameters
    ----------
    rays
        The rays, as `trace_rays` or `trace_eigenrays` returns them.

    Returns
    -------
    Figure
        A Matplotlib figure, which pyplot does not manage. Save it with its `savefig`.
    """
    figure = new_figure(rays.scene, f"{len(rays)} rays")
    _draw_rays(*figure.subplots(1, 2, sharey=True, width_ratios=[1, 6]), rays)  # type: ignore[call-arg]
    return figure


def plot_arrivals(scene: Scene, paths: Paths, *, receiver: int | None = None) -> Figure:
    """Draw the strongest eigenrays to a receiver, and under them all its multipath arrivals.

    Parameters
    ----------
    scene
        The scene that was traced.
    paths
        Its arrivals, as `trace` returns them.
    receiver
        The receiver to draw, counted from 0. By default it is the one that most paths reach.

    Returns
    -------
    Figure
        A Matplotlib figure, which pyplot does not manage. Save it with its `savefig`.
    """
    receiver = int(paths.counts.argmax()) if receiver is None else receiver
    if receiver not in paths.receiver:
        raise ValueError("no ray reaches the receiver, so there is nothing to draw")
    own = paths[paths.receiver == receiver]
    level = abs(own.gain) * (1 if own.wall_bounces is None else own.wall_bounces == 0)
    strongest = np.argsort(-level)[:_MAX_EIGENRAYS]
    strong = own[strongest[level[strongest] >= level.max() * 10 ** (-_DRAWN_RANGE_DB / 20)]]

    figure = new_figure(scene, "eigenrays and arrivals", 7.5)
    if own.launch_deg is None or own.length_m is None:  # Its model gives no tracks to draw.
        stems, drawn = figure.add_subplot(), ""
    else:
        grid = figure.add_gridspec(2, 2, width_ratios=[1, 6], height_ratios=[3, 2])
        beside, stems = figure.add_subplot(grid[0, 0]), figure.add_subplot(grid[1, :])
        tracks, drawn = trace_eigenrays(scene, strong), f"; drawn above: {len(strong)}"
        _draw_rays(beside, figure.add_subplot(grid[0, 1], sharey=beside), tracks)
    draw_impulse_response(stems, own)
    for line in stems.lines if len(own) > 500 else []:
        line.set_markersize(1.2)
    stems.set_ylim(top=20 * np.log10(abs(own.gain).max()) + 12)
    stems.ticklabel_format(useOffset=False)
    source_m, range_m, depth_m = (column[receiver] for column in scene.link.positions())
    if own.wall_bounces is not None:
        names = [str(line.get_label()).replace(_KINDS[0], "at most walls") for line in stems.lines]
        stems.legend(stems.lines, names, fontsize="small", ncols=4)
    stems.set_title(
        f"From {source_m:g} m deep to {depth_m:g} m deep, {range_m:,g} m away. Paths: "
        f"{len(own):,}{drawn}",
        fontsize="medium",
    )
    return figure


def plot_field(field: Field, *, limits_db: tuple[float, float] | None = None) -> Figure:
    """Draw transmission loss with the seabed, or as curves if there are few depths or ranges.

    Parameters
    ----------
    field
        The field, as `trace_field` returns it. Each of its first six sources has a panel.
    limits_db
        The least and greatest loss on the colour scale. By default they suit the field.

    Returns
    -------
    Figure
        A Matplotlib figure, which pyplot does not manage. Save it with its `savefig`.
    """
    scene, sources_m = field.scene, field.scene.source_depths_m[:_MAX_PANELS]
    planes = field.tl_db.reshape(-1, field.depth_m.size, field.range_m.size)[:_MAX_PANELS]
    if not np.isfinite(planes).any():
        raise ValueError("no ray reaches the grid, so there is nothing to draw")
    if limits_db is None:
        low, middle, high = np.nanpercentile(planes, [1.5, 50, 96])
        least = 5 * np.floor(low / 5)
        limits_db = least, max(5 * np.ceil(min(high, middle + 25) / 5), least + 15)
    figure = new_figure(scene, f"{scene.mode} transmission loss", 1.2 + 3.4 * len(planes))
    span_m = float(field.range_m.min()), float(field.range_m.max())
    unit_m, range_label = range_unit(*span_m)
    label = "Transmission loss (dB re 1 m)"
    rows, columns = np.argsort(field.depth_m), np.argsort(field.range_m)
    ranges, depths_m = field.range_m[columns] / unit_m, field.depth_m[rows]
    for axes, source_m, plane in zip(
        figure.subplots(len(planes), squeeze=False).flat, sources_m, planes, strict=True
    ):
        loss_db = plane[rows[:, None], columns]
        if depths_m.size <= _MAX_CURVES and ranges.size >= depths_m.size:
            for depth_m, curve in zip(depths_m, loss_db, strict=True):
                axes.plot(
                    ranges, curve, ".-" if ranges.size < 30 else "-", label=f"{depth_m:g} m deep"
                )
            axes.set(xlabel=range_label, ylabel=label)
        elif ranges.size <= _MAX_CURVES:
            for distance, curve in zip(ranges, loss_db.T, strict=True):
                axes.plot(curve, depths_m, label=f"{distance * unit_m:g} m away")
            axes.set(xlabel=label, ylabel="Depth (m)")
        else:
            colours = colormaps["turbo_r"].with_extremes(bad=colormaps["turbo_r"](1.0))
            # Cells that a boundary cuts take the value beside them, so that its edge is clean.
            dry = ~scene.environment.holds(field.range_m[columns], depths_m[:, None])
            beside_db = np.fmin(np.roll(loss_db, 1, axis=0), np.roll(loss_db, -1, axis=0))
            loss_db = np.where(dry, beside_db, loss_db)
            mesh = axes.pcolormesh(ranges, depths_m, loss_db, cmap=colours, rasterized=True)
            mesh.set_clim(*limits_db)
            figure.colorbar(mesh, ax=axes, label=label, pad=0.01, extend="both").ax.invert_yaxis()
            draw_water(axes, scene, span_m, (float(depths_m[0]), float(depths_m[-1])))
            axes.set_ylabel("Depth (m)")
        if not axes.collections:
            axes.invert_yaxis()
            axes.grid(alpha=0.3)
            axes.legend()
        if len(planes) > 1:
            axes.set_title(f"Source at {source_m:g} m", fontsize="medium")
    return figure
