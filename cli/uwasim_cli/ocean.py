"""Commands about the sea."""

from pathlib import Path

import click

import uwasim
from uwasim_cli.output import print_table, table_options


@click.command()
@click.argument("cast", type=click.Path(path_type=Path))
@click.option(
    "--tolerance",
    "tolerance_mps",
    type=float,
    metavar="M/S",
    help="How far the profile may stray from the cast.  [default: 0.05]",
)
@table_options
def profile(cast: Path, tolerance_mps: float | None, form: str | None) -> None:
    """Print the cleaned sound-speed profile of a CTD cast."""
    options = {} if tolerance_mps is None else {"tolerance_mps": tolerance_mps}
    speed = uwasim.read_cast(cast, **options)
    rows = zip(speed.depth_m.round(6).tolist(), speed.speed_mps.round(3).tolist(), strict=True)
    print_table(["depth_m", "speed_mps"], list(rows), form)


COMMANDS = (profile,)
