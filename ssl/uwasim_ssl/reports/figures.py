"""The figures of a report."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import PercentFormatter

Report = dict[str, Any]

_MAX_PANELS = 4


def snr_text(snr_db: float | None) -> str:
    return "no SNR" if snr_db is None else f"{snr_db:g} dB".replace("-", "\N{MINUS SIGN}")


def figures_of(report: Report) -> Iterator[tuple[str, Figure]]:
    """Yield each figure with its heading."""
    if "false_alarm" in report:
        yield "Detection against SNR, and ROC", _detection(report)
    elif any(row["snr_db"] is not None for row in report["by_snr"]):
        yield "Accuracy against SNR", _accuracy(report)
    yield "Embeddings on their three principal axes", _embeddings(report)


def draw_rates(
    axes: Axes, by_snr: list[dict[str, Any]], rates: list[dict[str, float]], **style: Any
) -> None:
    """Draw rates with their intervals. Frames without noise have no place on the axis."""
    rows = [
        (row["snr_db"], *(rate[key] for key in ("rate", "low", "high")))
        for row, rate in zip(by_snr, rates, strict=True)
    ]
    snr_db, rate, low, high = np.array(rows, float).T
    axes.errorbar(
        snr_db,
        rate,
        np.abs([rate - low, high - rate]),
        marker="o",
        markersize=4,
        capsize=2,
        **style,
    )
    axes.set_xlabel("In-band SNR (dB)")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(visible=True, alpha=0.3)


def _name(legend: Legend, names: list[str]) -> None:
    """Show names as they were typed, whatever dollars or underscores they have."""
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)


def _spread(rows: list[Any]) -> list[Any]:
    return [
        rows[index]
        for index in np.linspace(0, len(rows) - 1, min(len(rows), _MAX_PANELS)).round().astype(int)
    ]


def _accuracy(report: Report) -> Figure:
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    overall, each = figure.subplots(1, 2)
    by_snr = report["by_snr"]
    draw_rates(overall, by_snr, [row["accuracy"] for row in by_snr], color="black")
    overall.set_title("All classes, with 95% intervals")
    names = []
    for index, name in enumerate(report["classes"]):
        if rows := [row for row in by_snr if name in row["by_class"]]:
            draw_rates(
                each,
                rows,
                [row["by_class"][name] for row in rows],
                color=f"C{index}",
                elinewidth=0.5,
            )
            names.append(name)
    each.set_title("By class")
    _name(each.legend(each.containers, [""] * len(names), ncols=2), names)
    return figure


def _detection(report: Report) -> Figure:
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    rates, roc = figure.subplots(1, 2)
    by_snr = report["by_snr"]
    draw_rates(rates, by_snr, [row["detection"] for row in by_snr], color="black")
    rates.set_title(f"Signals found, at {report['false_alarm']['rate']:.2%} false alarms")
    for row in _spread(by_snr):
        roc.plot(row["roc"]["false_alarm"], row["roc"]["detection"], label=snr_text(row["snr_db"]))
    roc.set_xscale("symlog", linthresh=1e-3, linscale=0.5)
    lowest = min(row["detection"]["low"] for row in by_snr)
    roc.set(xlabel="False alarm rate", ylabel="Detection rate", title="ROC", xlim=(-5e-5, 1))
    roc.set_ylim(max(1 - 4 * (1 - lowest), 0), 1 + 0.2 * (1 - lowest))
    roc.grid(visible=True, alpha=0.3)
    roc.legend(loc="lower right")
    return figure


def _embeddings(report: Report) -> Figure:
    pca = report["pca"]
    points, labels, snr_db = (
        np.array(pca["points"]),
        np.array(pca["labels"]),
        np.array(pca["snr_db"], float),
    )
    panels = _spread(report["by_snr"])
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    limits = np.column_stack([points.min(axis=0) - 1e-3, points.max(axis=0) + 1e-3])
    for place, row in enumerate(panels, start=1):
        axes: Any = figure.add_subplot(1, len(panels), place, projection="3d")
        shown = (snr_db == row["snr_db"]) | (
            np.isnan(snr_db) & (row["snr_db"] is None or "false_alarm" in report)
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
    _name(legend, report["classes"])
    return figure
