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
from uwasim_ssl.reports.figures import Report, figures_of, snr_text


def write_report(
    report: Report, out: str | PathLike[str], *, overwrite: bool = False
) -> list[Path]:
    """Write `out`.html and `out`.json, or report.* if `out` is a folder, and return their paths."""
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
    environment.filters |= {"snr": snr_text, "percent": lambda rate: f"{rate:.2%}"}
    figures = [(heading, _as_text(figure)) for heading, figure in figures_of(report)]
    return environment.get_template("page.html").render(report, figures=figures)


def _as_text(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150)
    return base64.b64encode(image.getvalue()).decode()
