"""Figures of rates against SNR."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import PercentFormatter

from uwasim_ssl.tasks.scores.values import Report, snr_text

_MAX_PANELS = 4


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


def name_legend(legend: Legend, names: list[str]) -> None:
    """Show names as they were typed, whatever dollars or underscores they have."""
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)


def a_few(rows: list[Any]) -> list[Any]:
    """Return as many evenly spaced rows as a figure has room for."""
    return [
        rows[index]
        for index in np.linspace(0, len(rows) - 1, min(len(rows), _MAX_PANELS)).round().astype(int)
    ]


def accuracy_figure(report: Report) -> Figure:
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
    name_legend(each.legend(each.containers, [""] * len(names), ncols=2), names)
    return figure


def detection_figure(report: Report) -> Figure:
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    rates, roc = figure.subplots(1, 2)
    by_snr = report["by_snr"]
    draw_rates(rates, by_snr, [row["detection"] for row in by_snr], color="black")
    rates.set_title(f"Signals found, at {report['false_alarm']['rate']:.2%} false alarms")
    for row in a_few(by_snr):
        roc.plot(row["roc"]["false_alarm"], row["roc"]["detection"], label=snr_text(row["snr_db"]))
    roc.set_xscale("symlog", linthresh=1e-3, linscale=0.5)
    lowest = min(row["detection"]["low"] for row in by_snr)
    roc.set(xlabel="False alarm rate", ylabel="Detection rate", title="ROC", xlim=(-5e-5, 1))
    roc.set_ylim(max(1 - 4 * (1 - lowest), 0), 1 + 0.2 * (1 - lowest))
    roc.grid(visible=True, alpha=0.3)
    roc.legend(loc="lower right")
    return figure
