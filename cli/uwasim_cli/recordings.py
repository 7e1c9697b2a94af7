"""Commands that take recordings into stores and out again, and that audit a store."""

from pathlib import Path
from typing import Any

import click

import modsets
from modsets.store import stem_of
from uwasim_cli.output import PATH, given, print_table, progress, resumable, table_options


@click.command("import")
@click.argument("paths", metavar="FILE_OR_FOLDER...", type=PATH, nargs=-1, required=True)
@click.option(
    "--out", metavar="PATH", help="Write the store here.  [default: the first name, with .zarr]"
)
@click.option(
    "--labels",
    metavar="SOURCE",
    help="Take the labels from folder, annotations or none, or from a CSV, Raven or Audacity "
    "table or a folder of them.  [default: annotations, or else subfolders]",
)
@click.option(
    "--label-kind",
    metavar="modulation|emitter",
    help="Say whether the labels name modulations or emitters.",
)
@click.option(
    "--label-column", metavar="NAME", help="Take the labels from this column of the table."
)
@click.option(
    "--group",
    metavar="COLUMN",
    help="Keep frames with one value of this column, or of folder, in one split.  "
    "[default: each recording]",
)
@click.option(
    "--like",
    metavar="STORE_OR_RECIPE",
    help="Take the sample rate, carrier and frame length from this store or recipe.",
)
@click.option("--samples", type=int, help="Give each frame this many samples.  [default: 4096]")
@click.option(
    "--hop", type=int, help="Start each frame this many samples after the last.  [default: a frame]"
)
@click.option(
    "--sample-rate",
    "sample_rate_hz",
    type=float,
    metavar="HZ",
    help="Sample the frames at this rate.",
)
@click.option(
    "--carrier", "carrier_hz", type=float, metavar="HZ", help="Centre the frames on this frequency."
)
@click.option(
    "--input-rate",
    "input_rate_hz",
    type=float,
    metavar="HZ",
    help="Take this as the sample rate of files that do not state it.",
)
@click.option(
    "--datatype",
    metavar="NAME",
    help="Read raw files as this SigMF datatype, such as cu8, ci16_le or cf32_le.",
)
@click.option(
    "--variable", metavar="NAME", help="Take the samples from this array of a .mat or HDF5 file."
)
@click.option("--sample-axis", type=int, help="Take time to run along this axis of an array.")
@click.option(
    "--tune",
    metavar="signal|fixed",
    help="Centre all frames on their signal, or none.  [default: on a labelled band, if need be]",
)
@click.option(
    "--channels",
    metavar="each|first|array|iq",
    help="Make examples of each channel or only of the first, keep them as an array, or take "
    "two as I and Q.",
)
@click.option(
    "--split-shares",
    metavar="A,B,C",
    help="Share the groups among train, validation and test in these proportions.  "
    "[default: 7,1,2]",
)
@click.option(
    "--seed", type=int, help="Deal the groups to the splits with this seed.  [default: 0]"
)
@click.option("--workers", type=int, help="Use this many threads.  [default: one a core, up to 8]")
@click.option("--overwrite", is_flag=True, help="Replace the store that is there.")
def import_(paths: tuple[Path, ...], **options: Any) -> None:
    """Cut WAV, FLAC, SigMF, raw IQ, .npy, .mat or HDF5 recordings into a store.

    Without --carrier and --sample-rate, frames hold the recordings' whole band.
    """
    with resumable(), progress() as on_progress:
        store = modsets.import_recordings(paths, on_progress=on_progress, **given(options))
    click.echo(f"{store} is ready.", err=True)


@click.command()
@click.argument("store")
@click.option(
    "--out",
    type=PATH,
    help="Write this .npy, .mat, .h5 or SigMF file, or this folder of WAV files.",
)
@click.option(
    "--format",
    "form",
    metavar="sigmf|wav|numpy|mat|hdf5",
    help="Write this format.  [default: the one that --out ends in]",
)
@click.option("--split", help="Write only this split: train, validation or test.")
@click.option("--limit", type=int, metavar="N", help="Write only the first N examples.")
@click.option(
    "--clean", is_flag=True, help="Write the frames without noise, if the store kept them."
)
@click.option(
    "--wav-rate",
    "wav_rate_hz",
    type=int,
    metavar="HZ",
    help="Sample WAV files at this rate.  [default: 48000, or more if the band needs it]",
)
@click.option("--overwrite", is_flag=True, help="Replace the files that are there.")
def export(store: str, out: Path | None, **options: Any) -> None:
    """Write a store's frames and labels as SigMF, passband WAV, NumPy, MATLAB or HDF5."""
    with progress() as on_progress:
        paths = modsets.export(store, out or stem_of(store), on_progress=on_progress, **options)
    click.echo(f"Wrote {' and '.join(map(str, paths))}.", err=True)


@click.command()
@click.argument("store")
@table_options
def audit(store: str, form: str | None) -> None:
    """Look for data leakage between splits, and for trivial features that give the label away.

    The exit status is 1 if there is a leak.
    """
    with progress() as on_progress:
        findings = modsets.audit(store, on_progress=on_progress)
    print_table(findings[0]._fields, findings, form)
    if leaks := [finding.check for finding in findings if finding.verdict == "leak"]:
        raise ValueError(f"{store} leaks: {'; '.join(leaks)}")


COMMANDS = (import_, export, audit)
