"""Commands that train, score and apply models."""

import json
import re
import time
from pathlib import Path
from typing import Any

import click

import uwasim_ssl
from modsets.store import stem_of
from uwasim_cli.output import (
    PATH,
    Command,
    given,
    is_speaker,
    print_table,
    progress,
    resumable,
    table_options,
)

device_option = click.option("--device", metavar="cpu|cuda", help="By default CUDA if it is there.")
_start_option = click.option(
    "--from", "start_from", type=PATH, metavar="RUN", help="Fine-tune this run's model."
)


def _training_options(command: Command) -> Command:
    for option in reversed(
        [
            click.argument("stores", metavar="STORE...", nargs=-1, required=True),
            click.option("--out", type=PATH, help="The run's folder.  [default: STORE-TASK.run]"),
            click.option("--seed", type=int, help="Of weights and batches.  [default: 0]"),
            click.option("--epochs", type=int, help="Passes over the training split."),
            click.option("--minutes", type=float, help="Fit the schedule to this time instead."),
            click.option("--batch-size", type=int, help="Examples in a step."),
            click.option("--learning-rate", type=float, help="At its peak."),
            click.option(
                "--shuffle-labels", is_flag=True, help="A control that must score at chance."
            ),
            device_option,
            click.option("--overwrite", is_flag=True, help="Replace the run that is there."),
        ]
    ):
        command = option(command)
    return command


def _train(task: str, stores: tuple[str, ...], out: Path | None, **options: Any) -> None:
    started_s = time.monotonic()
    out = out or Path(f"{stem_of(stores[0])}-{task}.run")
    with resumable(), progress() as on_progress:
        run = getattr(uwasim_ssl, f"train_{task}")(
            stores, out, on_progress=on_progress, **given(options)
        )
    if not is_speaker():
        return
    accuracy, seconds = run.record["metrics"]["validation_accuracy"], time.monotonic() - started_s
    click.echo(
        f"{out} is ready after {seconds:.0f} s, with {accuracy:.1%} right in validation.", err=True
    )


@click.group()
def train() -> None:
    """Train a model on one store or several. Running the same command again resumes it."""


@train.command()
@_start_option
@_training_options
def detector(**options: Any) -> None:
    """Tell signals from noise. STORE needs both, as in the detection recipe."""
    _train("detector", **options)


@train.command()
@click.option(
    "--encoder",
    metavar="NAME",
    help="blind (the default), survey, resnet50 (the paper's), iq-resnet, "
    "constellation-resnet50, alexnet, vgg or senet.",
)
@click.option(
    "--method", metavar="supcon|cross-entropy", help="By default supcon for blind and resnet50."
)
@click.option("--temperature", type=float, help="Of the SupCon loss.  [default: 0.07]")
@_start_option
@_training_options
def modulation(**options: Any) -> None:
    """Name the modulation of a frame."""
    _train("modulation", **options)


@train.command()
@click.option("--labels-per-class", type=int, metavar="N", help="Of each emitter.  [default: all]")
@click.option(
    "--encoder",
    metavar="NAME",
    help="residual, residual-multipath or general, by default whichever suits the frames; "
    "resnet18 (the paper's) or small-resnet.",
)
@click.option(
    "--method",
    metavar="NAME",
    help="byol (the default) or moco; or, with no pretraining, augmented, plain, untrained "
    "or classical.",
)
@click.option("--pretrained", type=PATH, metavar="RUN", help="Reuse this run's pretraining.")
@click.option("--temperature", type=float, help="Of MoCo's loss.  [default: 0.07]")
@click.option("--steps", type=int, help="The most that pretraining and fine-tuning each take.")
@_training_options
def emitter(**options: Any) -> None:
    """Name the emitter of a frame: pretrain without labels, then fine-tune on a few."""
    _train("emitter", **options)


@click.command()
@click.argument("run", type=PATH)
@click.argument("store")
@click.option(
    "--out", type=PATH, help="The page; its JSON goes beside it.  [default: RUN-on-STORE.html]"
)
@click.option("--split", default="test", show_default=True, help="Or train, validation or all.")
@click.option(
    "--keep-seen", is_flag=True, help="Also score frames that share a source with training."
)
@device_option
@click.option("--overwrite", is_flag=True, help="Replace the report that is there.")
@table_options
def evaluate(
    run: Path,
    store: str,
    out: Path | None,
    split: str,
    keep_seen: bool,
    device: str | None,
    overwrite: bool,
    form: str | None,
) -> None:
    """Score a run, and write a report as HTML and JSON.

    Frames that share a source with those that it trained on are left out, and counted.
    """
    with progress() as on_progress:
        report = uwasim_ssl.evaluate(
            run, store, split=split, keep_seen=keep_seen, device=device, on_progress=on_progress
        )
    out = out or Path(f"{run.resolve().stem}-on-{stem_of(store)}.html")
    page, numbers = uwasim_ssl.write_report(report, out, overwrite=overwrite)
    if form == "json":
        click.echo(json.dumps({key: value for key, value in report.items() if key != "pca"}))
    else:
        measure = "detection" if "false_alarm" in report else "accuracy"
        scores = [(measure, row["snr_db"], row[measure]) for row in report["by_snr"]]
        scores = [] if [snr_db for _, snr_db, _ in scores] == [None] else scores
        scores += [
            (name, "all", report[name]) for name in (measure, "false_alarm") if name in report
        ]
        if new := report.get("unknown"):
            scores += [(f"unknown_{name}", "all", new[name]) for name in ("found", "false_alarm")]
            click.echo(f"New emitters have an ROC area of {new['area_under_roc']:.4f}.", err=True)
        rows = [
            (name, snr_db, *(round(score[key], 4) for key in ("rate", "low", "high", "examples")))
            for name, snr_db, score in scores
        ]
        print_table(["measure", "snr_db", "rate", "low", "high", "examples"], rows, form)
    click.echo(f"Wrote {page} and {numbers}.", err=True)


@click.command()
@click.argument("run", type=PATH)
@click.argument("frames", metavar="INPUT")
@click.option("--detector", type=PATH, metavar="RUN", help="Label what this run rejects as noise.")
@click.option("--unknown", is_flag=True, help="Answer unknown for a frame unlike every emitter.")
@device_option
@table_options
def predict(run: Path, frames: str, form: str | None, **options: Any) -> None:
    """Label each frame of a store, or of a complex array (example, sample) in a file."""
    model = uwasim_ssl.load_run(run, device=options["device"])
    with progress() as on_progress:
        label, probability = uwasim_ssl.predict(model, frames, on_progress=on_progress, **options)
    rows = [
        (
            example,
            int(name) if model.task == "emitter" and re.fullmatch("0|[1-9][0-9]*", name) else name,
            round(chance, 6) if chance >= 0 else None,
        )
        for example, (name, chance) in enumerate(
            zip(label.tolist(), probability.tolist(), strict=True)
        )
    ]
    print_table(["example", "label", "probability"], rows, form)


@click.command()
@click.argument("run", type=PATH)
@click.argument("frames", metavar="INPUT")
@click.option("--out", type=PATH, help="A .npy, .mat or .h5 file.  [default: RUN-on-INPUT.npy]")
@device_option
@click.option("--overwrite", is_flag=True, help="Replace the file that is there.")
@table_options
def embed(
    run: Path, frames: str, out: Path | None, device: str | None, overwrite: bool, form: str | None
) -> None:
    """Embed frames with an emitter run, and print how far each is from the known emitters."""
    from uwasim.io import new_files, write_arrays

    out = out or Path(f"{run.resolve().stem}-on-{stem_of(frames)}.npy")
    with new_files(out, overwrite=overwrite) as (draft,), progress() as on_progress:
        embedding, novelty = uwasim_ssl.embed(run, frames, device=device, on_progress=on_progress)
        write_arrays(draft, {"embedding": embedding, "novelty": novelty})
    click.echo(f"Wrote {out}.", err=True)
    rows = list(enumerate(novelty.astype(float).round(4).tolist()))
    print_table(["example", "novelty"], rows, form)


@click.command()
@click.argument("recipe", default="emitters")
@click.option("--out", type=PATH, help="For the stores and runs.  [default: RECIPE-comparison]")
@click.option("--runs", type=int, help="Of each model, with other seeds.  [default: 5]")
@click.option("--encoder", metavar="NAME", help="For the paper's rows.  [default: resnet18]")
@click.option("--steps", type=int, help="Cut each stage of the paper's rows to this.")
@click.option(
    "--labels", metavar="A,B,...", help="Of each emitter.  [default: 10,15,20,25,200,400]"
)
@click.option("--rows", metavar="A,B,...", help="Only these, such as classical,default.")
@device_option
@table_options
def compare(recipe: str, out: Path | None, form: str | None, **options: Any) -> None:
    """Score every emitter method against labels and SNR, as the BYOL paper's tables do.

    The paper's rows take days without a GPU: try --encoder small-resnet --steps 200. Running the
    same command again resumes it.
    """
    out = out or Path(f"{Path(recipe).stem}-comparison")
    with resumable(), progress() as on_progress:
        cells = uwasim_ssl.compare_emitter_methods(
            recipe, out, on_progress=on_progress, **given(options)
        )
    if form:
        print_table(cells[0]._fields, cells, form)
        return
    for table in dict.fromkeys(cell.table for cell in cells):
        rows: dict[str, dict[float, str]] = {}
        for cell in (cell for cell in cells if cell.table == table):
            rows.setdefault(cell.method, {})[cell.column] = cell.text
        header = [table, *(f"{column:g}" for column in next(iter(rows.values())))]
        print_table(header, [[name, *row.values()] for name, row in rows.items()], None)
        click.echo()


COMMANDS = (train, evaluate, predict, embed, compare)
