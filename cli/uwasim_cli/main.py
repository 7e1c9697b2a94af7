"""The command's entry point. Commands import the libraries that they need, so help is instant."""

import atexit
import gc
import logging
import sys
from pathlib import Path
from typing import Any, cast

import click

from uwasim.core import run_user_code
from uwasim.io import guarding_inputs
from uwasim_cli import channel, datasets, learning, ocean, recordings, scanning
from uwasim_cli.flags import naming_flags

_EXTRAS = {
    "train": ("jinja2", "safetensors", "sklearn", "threadpoolctl", "torch"),
    "dask": ("dask", "distributed"),
    "s3": ("fsspec", "s3fs", "upath"),
}


class _OneLineErrors(click.Group):
    """Reports a user's mistake as one line, without usage text or a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with guarding_inputs():
                return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            message = error.format_message()
            if message.startswith("No such command") and error.ctx and error.ctx.parent:
                names = cast(click.Group, error.ctx.command).list_commands(error.ctx)
                message += f" Choose from {', '.join(names)}."
            raise _failure(message, error.exit_code) from None
        except ImportError as error:
            missing = error.__cause__ if isinstance(error.__cause__, ImportError) else error
            package = (missing.name or "").partition(".")[0]
            for extra in (extra for extra, packages in _EXTRAS.items() if package in packages):
                advice = f"pip install 'uwasim[{extra}]'"
                raise _failure(f"this command needs {package}: {advice}") from None
            raise
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise _failure(f"{where}{error.strerror or error}") from None
        except ValueError as error:
            raise _failure(str(error)) from None


# CPython keeps frames in chunks of 16 kB, and maps and unmaps one at every call that crosses the
# edge. Where that falls in SciPy's imports it costs 0.15 s. A frame this large starts a chunk of
# 256 kB, whose other half then holds every call below it.
_invoke = _OneLineErrors.invoke
_invoke.__code__ = _invoke.__code__.replace(co_stacksize=17_000)


def _failure(message: str, exit_code: int = 1) -> click.ClickException:
    failure = click.ClickException(" ".join(message.splitlines()))
    failure.exit_code = exit_code  # type: ignore[misc]
    return failure


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar redirects the stream while it is drawn.
        print(record.getMessage(), file=sys.stderr)


_MESSAGES = _Messages()


@click.group(cls=_OneLineErrors, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="uwasim")
@click.option(
    "--extension",
    "extensions",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE.py",
    help="Run a Python file that registers parts of your own, such as a noise. It may be repeated.",
)
def main(extensions: tuple[Path, ...]) -> None:
    """Simulate underwater acoustic channels, generate datasets and train on them."""
    # The libraries make many objects that live to the end. Sweeping them costs a third of start-up.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for package in "uwasim", "modsets", "uwasim_ssl":
        logging.getLogger(package).addHandler(_MESSAGES)
        logging.getLogger(package).setLevel(logging.INFO)
    for path in extensions:
        run_user_code(path.read_bytes(), str(path))


for command in (
    datasets.generate,
    datasets.recipes,
    datasets.info,
    datasets.verify,
    datasets.plot,
    *ocean.COMMANDS,
    *channel.COMMANDS,
    *recordings.COMMANDS,
    *learning.COMMANDS,
    *scanning.COMMANDS,
):
    main.add_command(command)
    for leaf in getattr(command, "commands", {"": command}).values():
        leaf.callback = naming_flags()(leaf.callback)
