"""Commands that take recordings into stores and out again, and that audit a store."""

from functools import partial
from pathlib import Path
from typing import Any

import click

import modsets
from uwasim_cli.output import PATH, given, print_table, progress, resumable, table_options


@click.command("import")
@click.argument("paths", metavar="FILE_OR_FOLDER...", type=PATH, nargs=-1, required=True)
@click.option("--out", metavar="PATH", help="The store.  [default: the first name, with .zarr]")
@click.option(
    "--labels",
    metavar="SOURCE",
    help="folder, annotations or none; or a CSV, Raven or Audacity table, or a folder of them.  "
    "[default: annotations, or else subfolders]",
)
@click.option("--label-kind", metavar="modulation|emitter", help="What those labels are.")
@click.option("--label-column", metavar="NAME", help="The table's column that holds them.")
@click.option("--group", metavar="COLUMN", help="Split by this, or by folder, not by recording.")
@click.option("--like", metavar="STORE_OR_RECIPE", help="Take its rate, carrier and frame length.")
@click.option("--samples", type=int, help="Length of a frame.  [default: 4096]")
@click.option("--hop", type=int, help="Samples from one frame to the next.  [default: a frame]")
@click.option("--sample-rate", "sample_rate_hz", type=float, metavar="HZ", help="Of the frames.")
@click.option("--carrier", "carrier_hz", type=float, metavar="HZ", help="The middle of their band.")
@click.option(
    "--input-rate", "input_rate_hz", type=float, metavar="HZ", help="Of files that do not state it."
)
@click.option("--datatype", metavar="NAME", help="Of raw files, such as cu8, ci16_le or cf32_le.")
@click.option(
    "--variable", metavar="NAME", help="Which array of a .mat or HDF5 file holds the samples."
)
@click.option("--sample-axis", type=int, help="The axis of an array along which time runs.")
@click.option(
    "--tune",
    metavar="signal|fixed",
    help="Centre all frames on their signal, or none.  [default: on a labelled band, if need be]",
)
@click.option("--channels", metavar="each|first|array|iq", help="What to make of several.")
@click.option("--split-shares", metavar="A,B,C", help="Train, validation, test.  [default: 7,1,2]")
@click.option("--seed", type=int, help="Of the split.  [default: 0]")
@click.option("--workers", type=int, help="Threads.  [default: one a core, up to 8]")
@click.option("--overwrite", is_flag=True, help="Replace the store that is there.")
def import_(paths: tuple[Path, ...], **options: Any) -> None:
    """Cut WAV, FLAC, SigMF, raw IQ, .npy, .mat or HDF5 recordings into a store.

    Without --carrier and --sample-rate, frames hold the recordings' whole band.
    """
    with resumable(), progress() as on_progress:
        store = modsets.import_recordings(
            paths, on_progress=partial(on_progress, "examples"), **given(options)
        )
    click.echo(f"{store} is ready.", err=True)


@click.command()
@click.argument("store")
@click.option("--out", type=PATH, help="A .npy, .mat, .h5 or SigMF file, or a folder for WAVs.")
@click.option(
    "--format", "form", metavar="sigmf|wav|numpy|mat|hdf5", help="By default, as --out ends."
)
@click.option("--split", help="Only train, validation or test.")
@click.option("--limit", type=int, metavar="N", help="Only the first N examples.")
@click.option("--clean", is_flag=True, help="The frames without noise, if the store kept them.")
@click.option("--wav-rate", "wav_rate_hz", type=int, metavar="HZ", help="[default: 48000, or more]")
@click.option("--overwrite", is_flag=True, help="Replace the files that are there.")
def export(store: str, out: Path | None, **options: Any) -> None:
    """Write a store's frames and labels as SigMF, passband WAV, NumPy, MATLAB or HDF5."""
    from modsets.store import stem_of

    with progress() as on_progress:
        paths = modsets.export(
            store, out or stem_of(store), on_progress=partial(on_progress, "examples"), **options
        )
    click.echo(f"Wrote {' and '.join(map(str, paths))}.", err=True)


@click.command()
@click.argument("store")
@table_options
def audit(store: str, form: str | None) -> None:
    """Look for leaks between splits, and for trivial features that give the label away.

    The exit status is 1 if there is a leak.
    """
    with progress() as on_progress:
        findings = modsets.audit(store, on_progress=partial(on_progress, "examples"))
    print_table(findings[0]._fields, findings, form)
    if leaks := [finding.check for finding in findings if finding.verdict == "leak"]:
        raise ValueError(f"{store} leaks: {'; '.join(leaks)}")


COMMANDS = (import_, export, audit)
