"""Commands that find the signals in a recording, and retrain the networks that do so."""

import time
from pathlib import Path
from typing import Any

import click

import uwasim_ssl
from uwasim.io import amending, require_free, require_picture, save_figure
from uwasim_cli.output import PATH, given, print_table, progress, resumable, table_options
from uwasim_cli.training import device_option, train

_DIGITS = {
    "start_s": 3,
    "end_s": 3,
    "center_hz": 1,
    "bandwidth_hz": 1,
    "snr_db": 1,
    "probability": 3,
}
_COLUMNS = (
    "start_s",
    "end_s",
    "center_hz",
    "bandwidth_hz",
    "snr_db",
    "label",
    "probability",
    "channel",
)


@click.command()
@click.argument("files", type=PATH, nargs=-1, required=True, metavar="FILE...")
@click.option("--model", type=PATH, metavar="RUN", help="Use the classes of your modulation run.")
@click.option("--channel", type=int, help="Scan only this channel, counted from 0.  [default: all]")
@click.option("--sigmf", type=PATH, metavar="OUT.sigmf-meta", help="Write SigMF annotations.")
@click.option("--audacity", type=PATH, metavar="OUT.txt", help="Write Audacity labels.")
@click.option("--raven", type=PATH, metavar="OUT.txt", help="Write a Raven selection table.")
@click.option("--plot", type=PATH, metavar="OUT.png", help="Draw a spectrogram with boxes.")
@click.option("--workers", type=int, help="Use this many threads.  [default: one a core, up to 4]")
@click.option("--overwrite", is_flag=True, help="Replace outputs that are there.")
@table_options
def scan(
    files: tuple[Path, ...],
    sigmf: Path | None,
    audacity: Path | None,
    raven: Path | None,
    plot: Path | None,
    overwrite: bool,
    form: str | None,
    **options: Any,
) -> None:
    """Find and name the signals in WAV, FLAC or SigMF recordings.

    With several files or a folder, the table begins with a column for the file.
    """
    if files[1:] or files[0].is_dir():
        if sigmf or audacity or plot:
            raise ValueError("--sigmf, --audacity and --plot are for one file at a time")
        require_free(*filter(None, [raven]), overwrite=overwrite)
        _scan_many(files, form, raven, overwrite, options)
        return

    from uwasim.io import check_output, open_recording
    from uwasim_ssl.scanning import annotates_in_place

    stream = open_recording(file := files[0])
    outputs = [path.resolve() for path in (sigmf, audacity, raven, plot) if path]
    if len(set(outputs)) < len(outputs):
        raise ValueError("each output needs a name of its own")
    require_free(*filter(None, [audacity, raven]), overwrite=overwrite)
    if plot:
        require_picture(plot, overwrite=overwrite)
    if sigmf and annotates_in_place(sigmf, file):
        with amending():
            require_free(sigmf, overwrite=overwrite)
    elif sigmf:
        check_output(sigmf, stream, overwrite=overwrite)

    with progress() as on_progress:
        found = uwasim_ssl.scan(stream, on_progress=on_progress, **options)
    print_table(_COLUMNS, list(map(_row, found)), form)
    if not found:
        click.echo(f"No signal was found in {stream.duration_s:.4g} s.", err=True)
    if sigmf:
        uwasim_ssl.write_sigmf_annotations(sigmf, found, file, overwrite=overwrite)
    if audacity:
        uwasim_ssl.write_audacity_labels(
            audacity, found, with_channels=stream.channels > 1, overwrite=overwrite
        )
    if raven:
        uwasim_ssl.write_raven_selections(raven, {file: found}, overwrite=overwrite)
    if plot:
        figure = uwasim_ssl.plot_scan(file, found, channel=options["channel"])
        save_figure(plot, figure, overwrite=overwrite)


def _row(one: "uwasim_ssl.Detection") -> list[Any]:
    return [
        round(getattr(one, name), _DIGITS[name]) if name in _DIGITS else getattr(one, name)
        for name in _COLUMNS
    ]


def _scan_many(
    files: tuple[Path, ...],
    form: str | None,
    raven: Path | None,
    overwrite: bool,
    options: dict[str, Any],
) -> None:
    with progress() as on_progress:
        results = uwasim_ssl.scan_files(files, on_progress=on_progress, **options)
    rows = [[str(path), *_row(one)] for path, found, _ in results for one in found]
    print_table(("file", *_COLUMNS), rows, form)
    if raven:
        whole = {path: found for path, found, fault in results if not fault}
        uwasim_ssl.write_raven_selections(raven, whole, overwrite=overwrite)
    faults = [f"Not scanned: {result.fault}" for result in results if result.fault]
    heard = sum(bool(result.detections) for result in results)
    click.echo("\n".join([*faults, f"Signals in {heard} of {len(results)} files."]), err=True)
    if faults:
        raise click.exceptions.Exit(1)


@train.command()
@click.argument("recipe", default="survey")
@click.option(
    "--out",
    type=PATH,
    default="scanner",
    show_default=True,
    help="Keep the stores and runs in this folder.",
)
@click.option(
    "--per-class", type=int, help="Generate this many examples of each class at each SNR."
)
@click.option(
    "--epochs", type=int, help="Train the finder and the classifier for this many passes."
)
@click.option(
    "--seed", type=int, help="Seed the examples, the weights and the batches.  [default: 0]"
)
@device_option
@click.option("--overwrite", is_flag=True, help="Replace the stores and runs that are there.")
def scanner(out: Path, **options: Any) -> None:
    """Generate RECIPE, and train the three networks of `scan` on it."""
    started_s = time.monotonic()
    with resumable(), progress() as on_progress:
        uwasim_ssl.train_scanner(out, on_progress=on_progress, **given(options))
    seconds = time.monotonic() - started_s
    click.echo(f"{out} is ready after {seconds:.0f} s; use it with scan --model {out}.", err=True)


COMMANDS = (scan,)
