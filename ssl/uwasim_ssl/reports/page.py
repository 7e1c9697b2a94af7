"""Writes a report as JSON and as one HTML page that needs no other file."""

import base64
import io
import json
from os import PathLike
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from modsets.store import read_json
from uwasim.io import new_files
from uwasim_ssl.reports.embeddings import embeddings_figure
from uwasim_ssl.tasks.registry import TASKS
from uwasim_ssl.tasks.scores.values import Report, ReportSection


def write_report(
    report: Report, out: str | PathLike[str], *, overwrite: bool = False
) -> list[Path]:
    """Write a report as one HTML page that needs no other file, and as JSON.

    Parameters
    ----------
    report
        What `evaluate` returned.
    out
        The name of the two files, with or without a suffix. In a folder, they are called "report".
    overwrite
        Whether to replace files that hold another report.

    Returns
    -------
    list of Path
        The page, and then the JSON file.
    """
    paths = report_paths(out)
    contents = _page(report).encode(), json.dumps(report, allow_nan=False).encode()
    changed = {
        path: content
        for path, content in zip(paths, contents, strict=True)
        if not (path.is_file() and path.read_bytes() == content)
    }
    if changed:
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        with new_files(*changed, overwrite=overwrite) as drafts:
            for draft, content in zip(drafts, changed.values(), strict=True):
                draft.write_bytes(content)
    return paths


def report_paths(out: str | PathLike[str]) -> list[Path]:
    """Return a report's two files. Refuse a JSON file that belongs to a run or a store."""
    stem = Path(out) / "report" if Path(out).is_dir() else Path(out)
    if stem.suffix.lower() in (".html", ".json"):
        stem = stem.with_suffix("")
    numbers = Path(f"{stem}.json")
    if read_json(numbers).keys() & {"generator", "zarr_format"}:
        raise ValueError(f"{numbers} is part of a run or a store; give the report another name")
    return [Path(f"{stem}.html"), numbers]


def _page(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("uwasim_ssl.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["png"] = _as_text
    task = TASKS.needed_by("the report", report["task"])()
    embeddings = ReportSection(
        heading="Embeddings on their three principal axes",
        figure=embeddings_figure(report, noise_everywhere=task.signal_class is not None),
    )
    sections = sorted([*task.sections(report), embeddings], key=lambda one: one.figure is None)
    return environment.get_template("page.html").render(
        report, headline=task.summary(report).headline, sections=sections
    )


def _as_text(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150)
    return base64.b64encode(image.getvalue()).decode()
