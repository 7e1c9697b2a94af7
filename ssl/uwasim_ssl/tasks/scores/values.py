"""What a task scores, and the pieces of a report that it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from uwasim.core import Floats, Integers, Singles
from uwasim_ssl.training.store_reader import StoreReader

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Report = dict[str, Any]


@dataclass(frozen=True, kw_only=True, slots=True)
class Outcomes:
    """A model's answers for the frames that are scored, beside the truth.

    Attributes
    ----------
    store
        The store that is scored.
    rows
        The number of each frame in the store.
    classes
        The classes that the model knows.
    new_classes
        The store's other classes. Only a model that measures novelty is scored on any.
    labels
        Each frame's true class, as its place in `classes` followed by `new_classes`.
    probabilities
        The model's answers, of shape (frame, class).
    novelty
        Each frame's novelty, or zeros if there are no new classes.
    snr_db
        Each frame's in-band SNR in dB, or the middle of its bin. It is infinite where none exists.
    """

    store: StoreReader
    rows: Integers
    classes: list[str]
    new_classes: list[str]
    labels: Integers
    probabilities: Singles
    novelty: Singles
    snr_db: Floats


@dataclass(frozen=True, kw_only=True, slots=True)
class ReportSummary:
    """The main results of a report.

    Attributes
    ----------
    headline
        The sentence at the top of the page.
    rates
        The rows of the table that the command prints. Each has the name of a measure; an SNR in
        dB, None or "all"; and a score with the keys "rate", "low", "high" and "examples".
    notes
        Sentences that the command prints beside the table.
    """

    headline: str
    rates: Sequence[tuple[str, float | str | None, dict[str, Any]]] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True, slots=True)
class ReportTable:
    """A table on the page of a report. The first cell of each row is its heading.

    Attributes
    ----------
    header
        The heading of each column.
    rows
        The cells, which are shown as text.
    caption
        The text above the table.
    quiet
        The numbers of the columns to show in grey.
    shaded
        Whether the cells are counts, to be shaded by their share of the row.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    quiet: Sequence[int] = ()
    shaded: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class ReportSection:
    """A part of the page of a report. Those with a figure come first.

    Attributes
    ----------
    heading
        The section's title.
    text
        A paragraph of plain text.
    figure
        A matplotlib figure, or None.
    tables
        Tables, which stand side by side.
    """

    heading: str
    text: str = ""
    figure: "Figure | None" = None
    tables: Sequence[ReportTable] = ()


def snr_text(snr_db: float | None) -> str:
    return "no SNR" if snr_db is None else f"{snr_db:g} dB".replace("-", "\N{MINUS SIGN}")


def rates_by_snr(
    report: Report, measure: str
) -> list[tuple[str, float | str | None, dict[str, Any]]]:
    """Return a measure at each SNR, if the frames have any, and then over all frames."""
    rows = report["by_snr"] if [row["snr_db"] for row in report["by_snr"]] != [None] else []
    each = [(measure, row["snr_db"], row[measure]) for row in rows]
    return [*each, (measure, "all", report[measure])]
