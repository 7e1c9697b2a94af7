"""The `train` commands: one for each registered task."""

import inspect
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

import uwasim_ssl
from modsets.store import stem_of
from uwasim_cli.flags import naming_flags
from uwasim_cli.output import (
    PATH,
    Command,
    PartOption,
    given,
    is_speaker,
    progress,
    resumable,
    stacked,
)

device_option = click.option(
    "--device", metavar="cpu|cuda", help="Run on this device.  [default: CUDA if it is there]"
)
_start_option = click.option(
    "--from", "start_from", type=PATH, metavar="RUN", help="Fine-tune this run's model."
)
_labels_option = click.option(
    "--labels-per-class",
    type=int,
    metavar="N",
    help="Use this many labelled frames of each class.  [default: all]",
)
_steps_option = click.option("--steps", type=int, help="End each stage after this many steps.")


def _training_options(task: str, *, encoder: str, method: str) -> Callable[[Command], Command]:
    """Give a command the options of every task. `encoder` and `method` describe its defaults."""
    options = [
        click.argument("stores", metavar="STORE...", nargs=-1, required=True),
        click.option(
            "--out", type=PATH, help="Write the run to this folder.  [default: STORE-TASK.run]"
        ),
        click.option(
            "--encoder",
            cls=PartOption,
            metavar="NAME",
            names=partial(uwasim_ssl.ENCODERS.names_for, task),
            help=f"Train this network. The default is {encoder}. Choose from {{names}}.",
        ),
        click.option(
            "--method",
            cls=PartOption,
            metavar="NAME",
            names=partial(uwasim_ssl.METHODS.names_for, task),
            help=f"Use this training method. The default is {method}. Choose from {{names}}.",
        ),
        click.option(
            "--temperature",
            type=float,
            help="Set the temperature of a contrastive loss.  [default: 0.07]",
        ),
        click.option("--seed", type=int, help="Seed the weights and the batches.  [default: 0]"),
        click.option("--epochs", type=int, help="Make this many passes over the training split."),
        click.option("--minutes", type=float, help="Fit the schedule to this time instead."),
        click.option("--batch-size", type=int, help="Take this many examples in a step."),
        click.option("--learning-rate", type=float, help="Set the peak learning rate."),
        click.option(
            "--shuffle-labels",
            is_flag=True,
            help="Shuffle the labels, as a control that must score at chance.",
        ),
        device_option,
        click.option("--overwrite", is_flag=True, help="Replace the run that is there."),
    ]
    return stacked(options)


def _train(task: str, stores: tuple[str, ...], out: Path | None, **options: Any) -> None:
    started_s = time.monotonic()
    out = out or Path(f"{stem_of(stores[0])}-{task}.run")
    with resumable(), progress() as on_progress:
        run = uwasim_ssl.train(task, stores, out, on_progress=on_progress, **given(options))
    if is_speaker():
        accuracy = run.record["metrics"].get("validation_accuracy")
        score = "" if accuracy is None else f", with {accuracy:.1%} right in validation"
        click.echo(f"{out} is ready after {time.monotonic() - started_s:.0f} s{score}.", err=True)


class _Tasks(click.Group):
    """Adds a general command for each registered task that has none of its own."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted({*self.commands, *uwasim_ssl.TASKS})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands or cmd_name not in uwasim_ssl.TASKS:
            return self.commands.get(cmd_name)
        # Looking at a built-in task would import torch, for which help must not wait.
        about = (
            None if uwasim_ssl.TASKS.is_built_in(cmd_name) else uwasim_ssl.TASKS[cmd_name].__doc__
        )
        about = inspect.cleandoc(about or f"Train a model for the {cmd_name} task.")

        @click.command(cmd_name, help=about.partition("\n")[0])
        @_training_options(cmd_name, encoder="the task's", method="the encoder's, or the task's")
        @_start_option
        @_labels_option
        @_steps_option
        @naming_flags()
        def command(**options: Any) -> None:
            _train(cmd_name, **options)

        return command


@click.group(cls=_Tasks)
def train() -> None:
    """Train a model on one store or several. Running the same command again resumes it."""


@train.command()
@_training_options("detector", encoder="two-conv", method="cross-entropy")
@_start_option
def detector(**options: Any) -> None:
    """Tell signals from noise. STORE needs both, as in the detection recipe."""
    _train("detector", **options)


@train.command()
@_training_options("modulation", encoder="blind", method="the encoder's, which is supcon for blind")
@_start_option
def modulation(**options: Any) -> None:
    """Name the modulation of a frame."""
    _train("modulation", **options)


@train.command()
@_training_options("emitter", encoder="whichever suits the frames", method="byol")
@click.option(
    "--pretrained", "start_from", type=PATH, metavar="RUN", help="Reuse this run's pretraining."
)
@_labels_option
@_steps_option
def emitter(**options: Any) -> None:
    """Name the emitter of a frame.

    By default self-supervised pretraining comes first, and then fine-tuning on a few labels.
    """
    _train("emitter", **options)
