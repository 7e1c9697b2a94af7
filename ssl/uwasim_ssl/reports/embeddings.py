"""The figure of a run's embeddings on their three principal axes."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from uwasim_ssl.tasks.scores.figures import a_few, name_legend
from uwasim_ssl.tasks.scores.values import Report, snr_text


def embeddings_figure(report: Report, *, noise_everywhere: bool) -> Figure:
    """Draw a panel for each of a few SNRs. `noise_everywhere` adds the frames with none to all."""
    pca = report["pca"]
    points, labels, snr_db = (
        np.array(pca["points"]),
        np.array(pca["labels"]),
        np.array(pca["snr_db"], float),
    )
    panels = a_few(
        report.get("by_snr") or [{"snr_db": snr} for snr in dict.fromkeys(pca["snr_db"])]
    )
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    limits = np.column_stack([points.min(axis=0) - 1e-3, points.max(axis=0) + 1e-3])
    for place, row in enumerate(panels, start=1):
        axes: Any = figure.add_subplot(1, len(panels), place, projection="3d")
        shown = (snr_db == row["snr_db"]) | (
            np.isnan(snr_db) & (row["snr_db"] is None or noise_everywhere)
        )
        for index in range(len(report["classes"])):
            axes.scatter(
                *points[shown & (labels == index)].T,
                s=7,
                color=f"C{index}",
                depthshade=False,
                alpha=0.7,
            )
        axes.set(title=snr_text(row["snr_db"]), xlim=limits[0], ylim=limits[1], zlim=limits[2])
        axes.set(xticklabels=[], yticklabels=[], zticklabels=[])
        axes.set_box_aspect(None, zoom=0.9)
        for axis, share in zip(
            (axes.xaxis, axes.yaxis, axes.zaxis), pca["explained_variance"], strict=True
        ):
            axis.set_label_text(f"{share:.0%}")
            axis.labelpad = -12
    blank = [""] * len(report["classes"])
    legend = figure.legend(
        axes.collections, blank, loc="outside lower center", ncols=8, markerscale=2
    )
    name_legend(legend, report["classes"])
    return figure
