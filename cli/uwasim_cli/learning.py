"""Commands that score and apply trained models."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

import click

import uwasim_ssl
from modsets.store import stem_of
from uwasim_cli.output import (
    PATH,
    PartOption,
    given,
    print_table,
    progress,
    resumable,
    table_options,
)
from uwasim_cli.training import device_option, train


@click.command()
@click.argument("run", type=PATH)
@click.argument("store")
@click.option(
    "--out",
    type=PATH,
    help="Write the page here, and its JSON beside it.  [default: RUN-on-STORE.html]",
)
@click.option(
    "--split",
    default="test",
    show_default=True,
    help="Score this split: test, train, validation or all.",
)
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
        summary = uwasim_ssl.TASKS[report["task"]]().summary(report)
        for note in summary.notes:
            click.echo(note, err=True)
        rows = [
            (name, snr_db, *(round(score[key], 4) for key in ("rate", "low", "high", "examples")))
            for name, snr_db, score in summary.rates
        ]
        print_table(["measure", "snr_db", "rate", "low", "high", "examples"], rows, form)
    click.echo(f"Wrote {page} and {numbers}.", err=True)


@click.command()
@click.argument("run", type=PATH)
@click.argument("frames", metavar="INPUT")
@click.option(
    "--detector",
    type=PATH,
    metavar="RUN",
    help="Label as noise the frames that this detector run rejects.",
)
@click.option("--unknown", is_flag=True, help="Answer unknown for a frame unlike every emitter.")
@device_option
@table_options
def predict(run: Path, frames: str, form: str | None, **options: Any) -> None:
    """Label each frame of a store, or of a complex array (example, sample) in a file."""
    model = uwasim_ssl.load_run(run, device=options["device"])
    with progress() as on_progress:
        label, probability = uwasim_ssl.predict(model, frames, on_progress=on_progress, **options)
    numbered = uwasim_ssl.TASKS[model.task].numbered_classes
    rows = [
        (
            example,
            int(name) if numbered and re.fullmatch("0|[1-9][0-9]*", name) else name,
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
@click.option(
    "--out",
    type=PATH,
    help="Write the embeddings to this .npy, .mat or .h5 file.  [default: RUN-on-INPUT.npy]",
)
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
@click.option(
    "--out",
    type=PATH,
    help="Keep the stores and runs in this folder.  [default: RECIPE-comparison]",
)
@click.option(
    "--runs", type=int, help="Train each model this many times, with other seeds.  [default: 5]"
)
@click.option(
    "--encoder",
    cls=PartOption,
    metavar="NAME",
    names=partial(uwasim_ssl.ENCODERS.names_for, "emitter"),
    help="Use this network in the paper's rows, in place of resnet18. Choose from {names}.",
)
@click.option("--steps", type=int, help="Cut each stage of the paper's rows to this many steps.")
@click.option(
    "--labels",
    metavar="A,B,...",
    help="Try these numbers of labels for each emitter.  [default: 10,15,20,25,200,400]",
)
@click.option(
    "--rows", metavar="A,B,...", help="Compute only these rows, such as classical,default."
)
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
