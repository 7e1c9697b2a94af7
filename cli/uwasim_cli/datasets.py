"""Commands that make and inspect datasets."""

import json
import time
from pathlib import Path
from typing import Any

import click

import modsets
from modsets.store import format_size, stem_of
from uwasim.io import require_picture, save_figure
from uwasim_cli.output import (
    PATH,
    given,
    noise_option,
    print_table,
    progress,
    resumable,
    table_options,
)


@click.command()
@click.argument("recipe", default="harbour")
@click.option(
    "--snr",
    "snr_db",
    metavar="START:STOP:STEP",
    help="Make examples at these in-band SNRs, in dB. "
    "STOP is included, and a list with commas works too.",
)
@click.option("--per-class", type=int, help="Make this many examples of each class at each SNR.")
@click.option(
    "--modulations",
    metavar="A,B,...",
    help="Use these classes, such as bpsk, 4fsk, 16qam, ofdm, janus, lfm, ping or noise. "
    "A waveform of your own is FILE.py:FUNCTION or a folder.",
)
@click.option("--unlabelled", type=int, help="Add this many captures whose emitters are not named.")
@click.option("--samples", type=int, help="Give each frame this many samples.")
@noise_option("Each example draws one from a list with commas.")
@click.option(
    "--profile",
    metavar="CAST",
    help="Take the sound-speed profile from this CTD cast, which also bounds the water's depth.",
)
@click.option(
    "--set",
    "changes",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change any key of the recipe. This option may be repeated.",
)
@click.option("--keep-clean", is_flag=True, help="Also store each frame without noise.")
@click.option(
    "--seed", type=int, default=0, show_default=True, help="Draw everything random from this seed."
)
@click.option(
    "--out",
    metavar="PATH",
    help="Write the store to this folder or s3:// URL.  [default: RECIPE.zarr]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option("--workers", type=int, help="Use this many threads.  [default: one a core, up to 8]")
@click.option("--overwrite", is_flag=True, help="Replace the store that is there.")
def generate(
    recipe: str,
    changes: tuple[str, ...],
    keep_clean: bool,
    seed: int,
    out: str | None,
    scheduler: str | None,
    workers: int | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Simulate a labelled dataset. Running the same command again resumes it.

    RECIPE is a built-in name (harbour by default) or a TOML file; see `uwasim recipes`.
    """
    from modsets.recipes import check_settings, parse_setting

    started_s = time.monotonic()
    settings = check_settings([*given(options).items(), *map(parse_setting, changes)])
    with resumable(), progress() as on_progress:
        store = modsets.generate(
            recipe,
            out,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
            keep_clean=keep_clean,
            overwrite=overwrite,
            on_progress=on_progress,
            **settings,
        )
    click.echo(f"{store} is ready after {time.monotonic() - started_s:.1f} s.", err=True)


@click.command()
@click.argument("name", required=False)
@table_options
def recipes(name: str | None, form: str | None) -> None:
    """List the built-in recipes, or print one as TOML to edit."""
    if name is None:
        rows = [
            (key, recipe.examples, recipe.signal.samples, recipe.signal.sample_rate_hz, summary)
            for key, (summary, recipe) in modsets.RECIPES.items()
        ]
        print_table(["name", "examples", "samples", "sample_rate_hz", "summary"], rows, form)
    elif form is None:
        click.echo(modsets.recipe_toml(modsets.load_recipe(name)), nl=False)
    else:
        print_table(["key", "value"], list(modsets.load_recipe(name).to_dict().items()), form)


@click.command()
@click.argument("store")
@table_options
def info(store: str, form: str | None) -> None:
    """Show a store's size, its counts by class, and the range of each label."""
    about = modsets.describe(store)
    if form == "json":
        click.echo(json.dumps(about, indent=2))
        return
    rows = [("recipe", about["recipe"]["name"]), ("size", format_size(about["size_bytes"]))]
    facts = (
        "examples",
        "samples",
        "hydrophones",
        "sample_rate_hz",
        "carrier_hz",
        "seed",
        "keep_clean",
        "format_version",
    )
    rows += [(key, about[key]) for key in facts]
    for name, counts in about["counts"].items():
        rows.append((name, ", ".join(f"{value} ({count})" for value, count in counts.items())))
    for name, column in about["columns"].items():
        ends = dict.fromkeys(f"{column[end]:.5g}" for end in ("min", "max"))
        rows.append((name, " to ".join(ends)))
    print_table(["key", "value"], rows, form)


@click.command()
@click.argument("store")
def verify(store: str) -> None:
    """Check every byte of a store against its checksums."""
    click.echo(f"{store} is intact: {format_size(modsets.verify(store))} checked.")


@click.command()
@click.argument("store")
@click.option(
    "--out",
    type=PATH,
    help="Write the figure to this .png, .pdf or .svg file.  [default: STORE.png]",
)
@click.option(
    "--example",
    type=int,
    default=0,
    show_default=True,
    help="Draw the impulse response of this example.",
)
@click.option("--overwrite", is_flag=True, help="Replace the picture that is there.")
def plot(store: str, out: Path | None, example: int, overwrite: bool) -> None:
    """Draw spectrograms by class and SNR, and an impulse response."""
    out = out or Path(f"{stem_of(store)}.png")
    out = out if out.suffix else out.with_suffix(".png")
    require_picture(out, overwrite=overwrite)
    save_figure(out, modsets.plot(store, example=example), overwrite=overwrite)
    click.echo(f"Drew {out}.", err=True)
