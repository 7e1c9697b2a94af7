"""The sections of a report, for classification, detection and novelty."""

from typing import Any

from uwasim_ssl.tasks.scores.figures import accuracy_figure, detection_figure
from uwasim_ssl.tasks.scores.values import Report, ReportSection, ReportTable, snr_text

_INTERVAL = "95% interval", "Frames"
_QUIET = 2, 3


def classifier_sections(report: Report) -> list[ReportSection]:
    by_snr, classes, scored = report["by_snr"], report["classes"], list(report["by_class"])
    accuracies = [
        [
            heading,
            *_cells(row["accuracy"]),
            *(
                f"{row['by_class'][name]['rate']:.2%}" if name in row["by_class"] else ""
                for name in scored
            ),
        ]
        for heading, row in [*((snr_text(row["snr_db"]), row) for row in by_snr), ("All", report)]
    ]
    table = ReportTable(
        header=["SNR", "Accuracy", *_INTERVAL, *scored], rows=accuracies, quiet=_QUIET
    )
    matrices = [
        ReportTable(
            header=["", *classes],
            rows=[[name, *counts] for name, counts in zip(classes, row["confusion"], strict=True)],
            caption=snr_text(row["snr_db"]),
            shaded=True,
        )
        for row in by_snr
    ]
    sections = [
        ReportSection(heading="Accuracy by SNR and class", tables=[table]),
        ReportSection(
            heading="Confusion at each SNR",
            text="Rows are the true class and columns the label given.",
            tables=matrices,
        ),
    ]
    if any(row["snr_db"] is not None for row in by_snr):
        sections += [ReportSection(heading="Accuracy against SNR", figure=accuracy_figure(report))]
    return sections


def detector_sections(report: Report) -> list[ReportSection]:
    found = ReportTable(
        header=["SNR", "Found", *_INTERVAL, "Area under ROC"],
        rows=[
            [snr_text(row["snr_db"]), *_cells(row["detection"]), f"{row['area_under_roc']:.4f}"]
            for row in report["by_snr"]
        ],
        quiet=_QUIET,
    )
    return [
        ReportSection(heading="Detection against SNR, and ROC", figure=detection_figure(report)),
        ReportSection(heading="Signals found", tables=[found]),
        ReportSection(
            heading="False alarms", tables=[_rates("Noise", report["false_alarm_by_noise"])]
        ),
    ]


def novelty_section(unknown: Report) -> ReportSection:
    scores = {"New emitters": unknown["found"], "Known emitters": unknown["false_alarm"]}
    return ReportSection(
        heading=f"New to the run: emitter {', '.join(unknown['emitters'])}",
        text="Novelty tells their frames from the others with an area under the ROC of "
        f"{unknown['area_under_roc']:.4f}. They are in no other figure on this page.",
        tables=[_rates("Called unknown", scores)],
    )


def _rates(heading: str, scores: dict[str, dict[str, Any]]) -> ReportTable:
    rows = [[name, *_cells(score)] for name, score in scores.items()]
    return ReportTable(header=[heading, "Rate", *_INTERVAL], rows=rows, quiet=_QUIET)


def _cells(score: dict[str, Any]) -> list[object]:
    return [f"{score['rate']:.2%}", f"{score['low']:.2%} to {score['high']:.2%}", score["examples"]]
