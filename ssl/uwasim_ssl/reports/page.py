"""Writes a report as JSON and as one HTML page that needs no other file."""

import base64
import io
import json
from os import PathLike
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from modsets.store.files import write_file
from uwasim_ssl.reports.figures import Report, figures_of, snr_text


def write_report(
    report: Report, out: str | PathLike[str], *, overwrite: bool = False
) -> list[Path]:
    """Write `out`.html and `out`.json, or report.* if `out` is a folder, and return their paths."""
    stem = Path(out) / "report" if Path(out).is_dir() else Path(out)
    if stem.suffix.lower() in (".html", ".json"):
        stem = stem.with_suffix("")
    contents = {
        Path(f"{stem}.html"): _page(report).encode(),
        Path(f"{stem}.json"): json.dumps(report, allow_nan=False).encode(),
    }
    for path, content in contents.items():
        if path.exists() and not overwrite and path.read_bytes() != content:
            raise ValueError(f"{path} exists; use --overwrite to replace it")
    for path, content in contents.items():
        write_file(path, content)
    return list(contents)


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
