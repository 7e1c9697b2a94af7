"""Tables on standard output, and progress on standard error."""

import csv
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

_LOG_EVERY_S = 10


def table_options(command: Command) -> Command:
    """Give a command `--csv` and `--json`, which arrive as `form`."""
    as_csv = click.option("--csv", "form", flag_value="csv", help="Print CSV.")
    as_json = click.option("--json", "form", flag_value="json", help="Print JSON.")
    return as_csv(as_json(command))


def print_table(header: Sequence[str], rows: Sequence[Sequence[Any]], form: str | None) -> None:
    if form == "json":
        click.echo(json.dumps([dict(zip(header, row, strict=True)) for row in rows], indent=2))
    elif form == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows([header, *([_inert(cell) for cell in row] for row in rows)])
    else:
        lines = [[str(cell) for cell in row] for row in [header, *rows]]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def _inert(cell: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    return (
        f"'{cell}"
        if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
        else cell
    )


@contextmanager
def progress() -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that draws a bar, or prints a line now and then."""
    if not sys.stderr.isatty():
        yield _ProgressLog()
        return

    from rich import progress as bars
    from rich.console import Console

    columns = bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn(), "left"
    bar = bars.Progress(*columns, console=Console(stderr=True), transient=True)

    def update(done: int, total: int) -> None:
        if not bar.tasks:
            bar.add_task("")
            bar.start()
        bar.update(bar.task_ids[0], completed=done, total=total)

    try:
        yield update
    finally:
        if bar.tasks:
            bar.stop()


class _ProgressLog:
    def __init__(self) -> None:
        self._started_s = self._due_s = 0.0

    def __call__(self, done: int, total: int) -> None:
        now_s = time.monotonic()
        if done == 0:
            self._started_s, self._due_s = now_s, now_s + 0.5
        elif now_s >= self._due_s or done == total:
            self._due_s = now_s + _LOG_EVERY_S
            left = timedelta(seconds=round((now_s - self._started_s) * (total - done) / done))
            click.echo(f"{done:,} of {total:,} ({done / total:.0%}), {left} left", err=True)
