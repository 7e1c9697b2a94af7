"""The commands for scenes, arrivals, rays, transmission loss and sound-speed profiles."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import uwasim
from uwasim.io import PICTURES
from uwasim.propagation import DEFAULT_MODEL
from uwasim_cli.output import (
    PATH,
    Command,
    model_option,
    print_table,
    refuse,
    stacked,
    table_options,
)

_TEXT_FORMATS = {"delay_s": ".7f", "amplitude": ".4e", "phase_deg": ".1f", "tl_db": ".2f"}


class _Steps(click.ParamType):  # type: ignore[type-arg]
    """A list of numbers, or evenly spaced ones."""

    name = "FIRST:LAST:COUNT"

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        import numpy as np

        try:
            if ":" not in value:
                return np.array(value.split(","), float)
            first, last, count = value.split(":")
            if not 1 <= int(count) <= 25_000_000:
                self.fail(f"the count must be from 1 to 25,000,000, got {count}", param, ctx)
            return np.linspace(float(first), float(last), int(count))
        except ValueError:
            self.fail(f"{value!r} is neither FIRST:LAST:COUNT nor a list with commas", param, ctx)


def _scene_options(command: Command) -> Command:
    options = [
        click.argument("scene"),
        click.option(
            "--frequency",
            type=float,
            metavar="HZ",
            help="Use this frequency instead of the scene's.",
        ),
        click.option(
            "--profile",
            "cast",
            type=PATH,
            help="Take the sound-speed profile from this CTD cast instead of from the scene.",
        ),
        click.option(
            "--out",
            type=PATH,
            help="Write the result to this file, in the form that its suffix names.",
        ),
        click.option("--overwrite", is_flag=True, help="Replace the file that is there."),
    ]
    return table_options(stacked(options)(command))


def _load(name: str, frequency: float | None, cast: Path | None) -> "uwasim.Scene":
    scene = uwasim.load_scene(name)
    if cast is not None:
        water = replace(scene.environment, sound_speed=uwasim.read_cast(cast))
        scene = replace(scene, environment=water)
    return scene if frequency is None else replace(scene, frequency_hz=frequency)


def _only_writes_scene(scene: "uwasim.Scene", run: str, out: Path | None, overwrite: bool) -> bool:
    """Check the output early. If it is an `.env` file, write it and return True."""
    from uwasim.io import require_output

    if out is None:
        return False
    require_output(out, "rays" if run == "eigenrays" else run, overwrite=overwrite)
    if out.suffix.lower() == ".env":
        traced = "dynamic_range", "receiver", "tolerance", "form", "model"
        refuse("has no effect on a .env file, which holds the scene and no result", *traced)
        uwasim.write_env(out, scene, run=run, overwrite=overwrite)
        _wrote(out)
    return out.suffix.lower() == ".env"


def _wrote(out: Path) -> None:
    click.echo(f"Wrote {out}.", err=True)


def _picture_name(scene: str, result: str) -> Path:
    return Path(f"{Path(scene).stem}-{result}.png")


def _print(columns: dict[str, Any], form: str | None) -> None:
    lists = {name: values.tolist() for name, values in columns.items()}
    if form is None:
        for name, values in lists.items():
            pattern = _TEXT_FORMATS.get(name, ".3f" if name.endswith("deg") else ".10g")
            lists[name] = [format(value, pattern) for value in values]
    print_table(list(lists), list(zip(*lists.values(), strict=True)), form)


def _trace(
    scene: "uwasim.Scene", dynamic_range_db: float, model: str = DEFAULT_MODEL
) -> "uwasim.Paths":
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", uwasim.UnreachedWarning)
        paths = uwasim.trace(
            scene.environment,
            scene.link,
            frequency_hz=scene.frequency_hz,
            dynamic_range_db=dynamic_range_db,
            model=model,
        )
    for warning in caught:
        click.echo(f"Note: {warning.message}.", err=True)
    return paths


def _dynamic_range(default: float) -> Callable[[Command], Command]:
    about = "Leave out the paths that are this far below a receiver's strongest."
    return click.option(
        "--dynamic-range", default=default, metavar="DB", show_default=True, help=about
    )


@click.command()
@_scene_options
@_dynamic_range(60.0)
@click.option("--receiver", type=int, help="Keep only the paths to this receiver, counted from 0.")
@model_option
def arrivals(
    scene: str,
    frequency: float | None,
    cast: Path | None,
    out: Path | None,
    overwrite: bool,
    form: str | None,
    dynamic_range: float,
    receiver: int | None,
    model: str | None,
) -> None:
    """Print the multipath arrivals from the source to each receiver.

    SCENE is a built-in name, a TOML file or a Bellhop .env file. --out takes .png, .svg, .pdf,
    .csv, .npz, .mat, .h5, or Bellhop's .arr or .env.
    """
    from uwasim.io import arrival_columns

    loaded = _load(scene, frequency, cast)
    if _only_writes_scene(loaded, "arrivals", out, overwrite):
        return
    paths = _trace(loaded, dynamic_range, model or DEFAULT_MODEL)
    if receiver is not None:
        paths.for_receiver(receiver)  # Refuses one that is not there.
        paths = paths[paths.receiver == receiver]
    if out is None or form:
        _print(arrival_columns(loaded, paths), form)
    if out is not None:
        uwasim.save_arrivals(out, loaded, paths, receiver=receiver, overwrite=overwrite)
        _wrote(out)


@click.command()
@_scene_options
@click.option(
    "--angles",
    type=_Steps(),
    help="Launch the rays at these angles, in degrees and positive downwards.",
)
@click.option("--count", type=int, help="Spread this many rays over the source's fan.")
@click.option(
    "--eigenrays", is_flag=True, help="Draw only the eigenrays, which reach the receivers."
)
@_dynamic_range(30.0)
def rays(
    scene: str,
    frequency: float | None,
    cast: Path | None,
    out: Path | None,
    overwrite: bool,
    form: str | None,
    angles: Any,
    count: int | None,
    eigenrays: bool,
    dynamic_range: float,
) -> None:
    """Draw a fan of rays beside the sound-speed profile.

    SCENE is a built-in name, a TOML file or a Bellhop .env file. --out takes .png (by default
    SCENE-rays.png), .svg, .pdf, .csv, .npz, .mat, .h5, or Bellhop's .ray or .env.
    """
    from uwasim.io import ray_columns
    from uwasim.propagation import fan_deg

    if eigenrays and (angles is not None or count is not None):
        raise ValueError("--eigenrays finds its own angles; leave out --angles and --count")
    loaded = _load(scene, frequency, cast)
    if not eigenrays:
        refuse("chooses among eigenrays, so it needs --eigenrays", "dynamic_range")
    if angles is not None or count is not None:
        angles = fan_deg(loaded, launch_deg=angles, count=count)
        loaded = replace(loaded, launch_deg=angles, beam_width_deg=None)
    out = out or (None if form else _picture_name(scene, "rays"))
    if _only_writes_scene(loaded, "eigenrays" if eigenrays else "rays", out, overwrite):
        return
    if eigenrays:
        tracks = uwasim.trace_eigenrays(loaded, _trace(loaded, dynamic_range))
    else:
        tracks = uwasim.trace_rays(loaded)
    if form:
        _print(ray_columns(tracks), form)
    if out is not None:
        uwasim.save_rays(out, tracks, overwrite=overwrite)
        _wrote(out)


@click.command()
@_scene_options
@click.option(
    "--mode",
    type=click.Choice(["coherent", "semicoherent", "semi-coherent", "incoherent"], False),
    help="Add the paths as pressures or as powers.  [default: the scene's, or coherent]",
)
@click.option(
    "--beams",
    type=click.Choice(["hat", "gaussian"], False),
    help="Use beams of this shape. Gaussian ones soften caustics and shadows.  "
    "[default: the scene's, or hat]",
)
@click.option(
    "--ranges", type=_Steps(), help="Use these ranges, in metres, instead of the scene's."
)
@click.option(
    "--depths", type=_Steps(), help="Use these depths, in metres, instead of the scene's."
)
@click.option(
    "--tolerance",
    default=0.1,
    metavar="DB",
    show_default=True,
    help="Allow this much error in each path's share of a cell.",
)
@click.option(
    "--limits",
    type=(float, float),
    metavar="DB DB",
    help="Colour the picture from the first loss to the second.",
)
@click.option(
    "--float64-shd",
    is_flag=True,
    help="Write a .shd file as the Acoustics Toolbox reads it from 2023 on.",
)
@model_option
def field(
    scene: str,
    frequency: float | None,
    cast: Path | None,
    out: Path | None,
    overwrite: bool,
    form: str | None,
    mode: str | None,
    beams: str | None,
    ranges: Any,
    depths: Any,
    tolerance: float,
    limits: tuple[float, float] | None,
    float64_shd: bool,
    model: str | None,
) -> None:
    """Draw or save transmission loss over range and depth.

    SCENE is a built-in name, a TOML file or a Bellhop .env file. --out takes .png (by default
    SCENE-field.png), .svg, .pdf, .csv, .npz, .mat, .h5, or Bellhop's .shd or .env.
    """
    from uwasim.io import field_columns

    loaded = _load(scene, frequency, cast)
    out = out or (None if form else _picture_name(scene, "field"))
    suffix = out.suffix.lower() if out else ""
    if suffix not in PICTURES:
        refuse("is for a picture, and none is drawn", "limits")
    if suffix != ".shd":
        refuse("needs an --out that ends in .shd", "float64_shd")
    grid = loaded.grid or loaded.covering_grid()
    is_drawn = suffix in PICTURES and not form
    if is_drawn and grid.range_m.size == 1:  # The receivers of an arrivals run make no picture.
        grid = loaded.covering_grid()
    grid = uwasim.Grid(
        range_m=grid.range_m if ranges is None else ranges,
        depth_m=grid.depth_m if depths is None else depths,
    )
    mode = (mode or loaded.mode).replace("-", "")
    loaded = replace(loaded, grid=grid, mode=mode, beams=beams or loaded.beams)
    if _only_writes_scene(loaded, "field", out, overwrite):
        return
    loss = uwasim.trace_field(loaded, tolerance_db=tolerance, model=model or DEFAULT_MODEL)
    if form:
        _print(field_columns(loss), form)
    if out is not None:
        uwasim.save_field(out, loss, limits_db=limits, float64_shd=float64_shd, overwrite=overwrite)
        _wrote(out)


@click.command()
@click.argument("name", required=False)
@table_options
def scenes(name: str | None, form: str | None) -> None:
    """List the built-in scenes, or print one as TOML to edit."""
    from uwasim.io import SCENES, built_in

    if name is None:
        rows = [(key, path.read_text().partition("\n")[0][2:]) for key, path in SCENES.items()]
        print_table(["name", "summary"], rows, form)
    elif path := built_in(name):
        refuse("is for the list of scenes; one scene is printed as TOML", "form")
        click.echo(path.read_text(), nl=False)
    else:
        raise ValueError(f"unknown scene {name!r}; choose from {', '.join(SCENES)}")


@click.command()
@click.argument("cast", type=PATH)
@click.option(
    "--tolerance",
    default=0.05,
    metavar="M/S",
    show_default=True,
    help="Let the thinned profile differ from the cast by this much.",
)
@click.option(
    "--cast", "number", type=int, help="Read this one of the file's casts, counted from 0."
)
@table_options
def profile(cast: Path, tolerance: float, number: int | None, form: str | None) -> None:
    """Print the cleaned sound-speed profile of a CTD cast.

    CAST is from Sea-Bird, CastAway, RBR, AML, Valeport, an XBT or Argo, an .asvp file, or a table.
    """
    speed = uwasim.read_cast(cast, tolerance_mps=tolerance, cast=number)
    rows = zip(speed.depth_m.round(6).tolist(), speed.speed_mps.round(3).tolist(), strict=True)
    print_table(["depth_m", "speed_mps"], list(rows), form)


COMMANDS = (scenes, arrivals, rays, field, profile)
