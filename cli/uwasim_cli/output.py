"""Tables on standard output, and progress on standard error."""

import csv
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import click

from uwasim.core import Progress, no_progress
from uwasim.io import inert
from uwasim.noise import NOISE_HELP, NOISES
from uwasim.propagation import DEFAULT_MODEL, PROPAGATION_MODELS

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)
_LOG_EVERY_S = 10


def stacked(options: Sequence[Callable[[Command], Command]]) -> Callable[[Command], Command]:
    """Return one decorator that gives a command some options, in their order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def table_options(command: Command) -> Command:
    """Give a command `--csv` and `--json`, which arrive as `form`."""
    as_csv = click.option("--csv", "form", flag_value="csv", help="Print the table as CSV.")
    as_json = click.option("--json", "form", flag_value="json", help="Print the table as JSON.")
    return as_csv(as_json(command))


def print_table(header: Sequence[str], rows: Sequence[Sequence[Any]], form: str | None) -> None:
    if form == "json":
        click.echo(json.dumps([dict(zip(header, row, strict=True)) for row in rows], indent=2))
    elif form == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows([header, *([inert(cell) for cell in row] for row in rows)])
    else:
        lines = [["" if cell is None else str(cell) for cell in row] for row in [header, *rows]]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def is_speaker() -> bool:
    """Return whether this process prints. Under torchrun only the first one does."""
    return os.environ.get("RANK", "0") == "0"


def given(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that were typed, so that the library's defaults hold for the rest."""
    return {key: value for key, value in options.items() if value is not None}


def refuse(reason: str, *names: str) -> None:
    """Refuse any of the command's options that was typed, since it would have no effect."""
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source == click.core.ParameterSource.COMMANDLINE:
            flag = f"--{context.params['form']}" if option.name == "form" else option.opts[0]
            raise ValueError(f"{flag} {reason}")


@contextmanager
def resumable() -> Iterator[None]:
    """Turn Ctrl-C into a message that says how to resume."""
    try:
        yield
    except KeyboardInterrupt:
        click.echo("Stopped. The same command resumes.", err=True)
        raise click.exceptions.Exit(130) from None


@contextmanager
def progress() -> Iterator[Progress]:
    """Yield a function of (step, done, total) that draws a bar, or prints a line now and then."""
    if not is_speaker():
        yield no_progress
        return
    if not sys.stderr.isatty():
        yield _ProgressLog()
        return

    from rich import progress as bars
    from rich.console import Console

    columns = (
        "{task.description}",
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        "left",
    )
    bar = bars.Progress(*columns, console=Console(stderr=True), transient=True)

    def update(step: str, done: int, total: int) -> None:
        if not bar.tasks:
            bar.add_task("")
            bar.start()
        (task,) = bar.tasks
        if task.description != step or done < task.completed:
            bar.reset(task.id, description=step, completed=done, total=total)
        bar.update(task.id, completed=done)

    try:
        yield update
    finally:
        if bar.tasks:
            bar.stop()


class _ProgressLog:
    def __init__(self) -> None:
        self._step, self._first = "", 0
        self._started_s = self._due_s = 0.0

    def __call__(self, step: str, done: int, total: int) -> None:
        now_s = time.monotonic()
        if step != self._step:
            self._step, self._first, self._started_s, self._due_s = step, done, now_s, now_s + 1
        elif done == total and now_s < self._started_s + 1:  # Too brief to speak of.
            self._step = ""
        elif done > self._first and (now_s >= self._due_s or done == total):
            left_s = (now_s - self._started_s) * (total - done) / (done - self._first)
            click.echo(
                f"{step}: {done / total:.0%}, {timedelta(seconds=round(left_s))} left", err=True
            )
            self._due_s, self._step = now_s + _LOG_EVERY_S, step if done < total else ""


class PartOption(click.Option):
    """Names a part. Its help lists, for {names}, those that are registered when it is shown."""

    def __init__(self, *args: Any, names: Callable[[], Iterable[str]], **attributes: Any) -> None:
        super().__init__(*args, **attributes)
        self._names, self._template = names, self.help or ""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        self.help = self._template.format(names=", ".join(self._names()))
        return super().get_help_record(ctx)


model_option = click.option(
    "--model",
    cls=PartOption,
    names=PROPAGATION_MODELS.keys,
    metavar="NAME",
    help=f"Use this propagation model. Choose from {{names}}.  [default: {DEFAULT_MODEL}]",
)


def noise_option(more: str) -> Callable[[Command], Command]:
    about = f"{NOISE_HELP} {more}"
    return click.option(
        "--noise", cls=PartOption, names=NOISES.keys, metavar="KIND_OR_PATH", help=about
    )
