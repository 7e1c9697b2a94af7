"""Commands that send signals through a channel."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import uwasim
from uwasim.io import PICTURES, require_free, save_figure
from uwasim.noise import NoiseKind, noise_kinds, noise_with, one_noise
from uwasim_cli.output import (
    PATH,
    Command,
    model_option,
    noise_option,
    print_table,
    progress,
    refuse,
    stacked,
    table_options,
)

_OCEAN_NOISE = (
    *("shipping", "rain_mm_per_h", "shrimp_db", "snaps_per_s"),
    *("ship_closest_m", "ship_closest_s"),
)
_SIMULATED = (
    *("closing_speed_mps", "source_track", "receiver_track", "heave_m", "heave_period_s"),
    *("wind_mps", "coherence_time_s", "rice_factor_db", "receiver_depth_m", "model"),
)


def _list_of(kind: Callable[[str], Any], separator: str = ",") -> Callable[..., Any]:
    def parse(context: click.Context, option: click.Parameter, text: str | None) -> Any:
        try:
            return None if text is None else [kind(part) for part in text.split(separator)]
        except ValueError:
            raise click.BadParameter(f"expected {option.metavar}, got {text!r}") from None

    return parse


def _number(flag: str, name: str, metavar: str, about: str) -> Callable[[Command], Command]:
    return click.option(flag, name, type=float, metavar=metavar, help=about)


def _sea_options(command: Command) -> Command:
    options = [
        _number(
            "--closing-speed", "closing_speed_mps", "M/S", "The receiver closes at this speed."
        ),
        *(
            click.option(
                f"--{end}-track",
                type=PATH,
                metavar="CSV",
                help=f"The {end} follows this table of time_s and any of x_m, y_m and depth_m.",
            )
            for end in ("source", "receiver")
        ),
        _number("--heave", "heave_m", "M", "The receiver rises and falls with this amplitude."),
        _number(
            "--heave-period", "heave_period_s", "S", "The heave has this period.  [default: 8]"
        ),
        _number("--wind", "wind_mps", "M/S", "The wind raises waves, and sets the ambient noise."),
        _number("--coherence-time", "coherence_time_s", "S", "Surface paths fade over this time."),
        _number(
            "--rice-factor",
            "rice_factor_db",
            "DB",
            "A surface bounce has this ratio of steady to fading power.  [default: 3]",
        ),
        model_option,
        click.option(
            "--depths",
            "receiver_depth_m",
            callback=_list_of(float),
            metavar="M,M,...",
            help="A vertical array at these depths replaces the scene's hydrophones.",
        ),
        click.option(
            "--hydrophones",
            callback=_list_of(int),
            metavar="N,N,...",
            help="Use only these hydrophones, counted from 0.  [default: all]",
        ),
        click.option(
            "--seed",
            type=int,
            default=0,
            show_default=True,
            help="The seed decides all that is random.",
        ),
        click.option("--overwrite", is_flag=True, help="Replace the output that is there."),
    ]
    return stacked(options)(command)


def _taken(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove some options, and return those that were given."""
    return {name: value for name in names if (value := options.pop(name)) is not None}


def _is_measured(scene: str) -> bool:
    return scene.lower().endswith(".mat")


def _sea_settings(scene: str, options: dict[str, Any]) -> dict[str, Any]:
    if _is_measured(scene):
        typed = (name for name in _SIMULATED if options[name] is not None)
        refuse("can be set for a scene, but not for a measured channel", *typed)
    settings = _taken(
        options, "closing_speed_mps", "receiver_depth_m", "hydrophones", "seed", "model"
    )
    for name, path in _taken(options, "source_track", "receiver_track").items():
        settings[name.removesuffix("_track")] = uwasim.read_track(path)
    if heave := _taken(options, "heave_m", "heave_period_s"):
        if "heave_m" not in heave:
            raise ValueError("--heave-period needs --heave")
        settings["receiver"] = replace(settings.get("receiver", uwasim.Track()), **heave)
    if wind := _taken(options, "wind_mps"):
        settings["waves"] = uwasim.Waves(**wind)
    if fading := _taken(options, "coherence_time_s", "rice_factor_db"):
        if "coherence_time_s" not in fading:
            raise ValueError("--rice-factor needs --coherence-time")
        settings["scattering"] = uwasim.Scattering(**fading)
    return settings


def _noise(options: dict[str, Any]) -> Any:
    name, given = options.pop("noise"), _taken(options, *_OCEAN_NOISE)
    if name is None and not given:
        return None
    choice = one_noise(name or "ocean")
    if noise_kinds(choice) and (settings := NoiseKind(choice).settings) & {"wind_mps", *given}:
        if options["wind_mps"] is not None and "wind_mps" in settings:
            given["wind_mps"] = options["wind_mps"]
        return noise_with(choice, given)
    if given:
        raise ValueError(f"the options for ocean noise do not apply to --noise {name}")
    return choice


@click.command()
@click.argument("signal", metavar="IN", type=PATH)
@click.argument("scene")
@click.option(
    "--out", type=PATH, required=True, help="Write this .wav, .flac, .sigmf-meta, .mat or .h5 file."
)
@click.option(
    "--pcm",
    "pcm_bits",
    type=int,
    metavar="16|24|32",
    help="Write integer samples of so many bits.  [default: float32; 24 in FLAC]",
)
@_number(
    "--input-rate", "sample_rate_hz", "HZ", "An array that does not state its rate has this one."
)
@click.option("--variable", metavar="NAME", help="Send this array of a .mat or HDF5 file.")
@_number("--snr", "snr_db", "DB", "Add noise at this in-band SNR, while the signal sounds.")
@_number(
    "--source-level",
    "source_level_db",
    "DB",
    "Send at this level re 1 µPa at 1 m, and add ambient noise at its true level.",
)
@click.option(
    "--band",
    "band_hz",
    callback=_list_of(float, ":"),
    metavar="LOW:HIGH",
    help="The SNR holds in this band, in Hz.  [default: 99% of the signal]",
)
@noise_option(" [default: white; ocean for a source level]")
@_number("--shipping", "shipping", "0..1", "Distant traffic is this heavy.  [default: 0.5]")
@_number("--rain", "rain_mm_per_h", "MM/H", "Add rain that falls at this rate.")
@_number("--shrimp", "shrimp_db", "DB", "Add shrimp at this level at 5 kHz, re 1 µPa²/Hz.")
@_number("--snaps", "snaps_per_s", "PER_S", "Shrimp snap at this rate.  [default: 300]")
@_number("--ship", "ship_closest_m", "M", "Add a ship that passes this near.")
@_number("--ship-time", "ship_closest_s", "S", "The ship is nearest at this time.  [default: 0]")
@_number("--carrier", "carrier_hz", "HZ", "Complex samples that state no carrier have this one.")
@_number("--start", "start_s", "S", "Start sending at this time of the channel.  [default: 0]")
@_sea_options
@table_options
def transmit(signal: Path, scene: str, out: Path, form: str | None, **options: Any) -> None:
    """Send a recording through a multipath channel, and write what each hydrophone hears.

    IN is real passband WAV or FLAC, SigMF, or an array in a .npy, .mat or HDF5 file. SCENE is a
    built-in name, a TOML or Bellhop .env file, a measured channel (.mat), or "none". The table
    gives the delay and the gain that were removed.
    """
    if options["band_hz"] is not None and len(options["band_hz"]) != 2:
        raise ValueError("--band takes two frequencies, LOW:HIGH")
    if options["snr_db"] is None and options["source_level_db"] is None:
        refuse("shapes the noise, which needs --snr or --source-level", *_OCEAN_NOISE, "band_hz")
    noise = _noise(options)
    if _is_measured(scene) and isinstance(noise, uwasim.NoiseModel):
        options["wind_mps"] = None  # A measured channel has its own waves.
    settings = _sea_settings(scene, options)
    with progress() as on_progress:
        heard = uwasim.transmit(
            signal, scene, out, noise=noise, on_progress=on_progress, **settings, **options
        )
    row = {
        "hydrophones": heard.hydrophones,
        "duration_s": round(heard.duration_s, 6),
        "delay_s": round(heard.delay_s, 12),
        "gain_db": round(heard.gain_db, 5),
    }
    if heard.snr_db < math.inf:
        low_hz, high_hz = (round(edge_hz, 1) for edge_hz in heard.band_hz)
        row |= {"snr_db": round(heard.snr_db, 2), "low_hz": low_hz, "high_hz": high_hz}
    if heard.full_scale_db is not None:
        row["full_scale_db"] = round(heard.full_scale_db, 3)
    print_table(list(row), [list(row.values())], form)


@click.command()
@click.argument("scene")
@click.option(
    "--out", type=PATH, help="Write a picture (.png, .pdf, .svg) or a uwa-channels file (.mat)."
)
@_number("--duration", "duration_s", "S", "Sound the channel for this long.  [default: 20]")
@_number("--frequency", "frequency_hz", "HZ", "The band is centred here.  [default: the scene's]")
@_number(
    "--rate", "sample_rate_hz", "HZ", "The taps have this rate.  [default: half the frequency]"
)
@_sea_options
@table_options
def channel(
    scene: str, out: Path | None, overwrite: bool, form: str | None, **options: Any
) -> None:
    """Print a time-varying channel's spreads and coherence time, and draw or export it.

    SCENE is as for `transmit`. A picture shows the first hydrophone.
    """
    from uwasim.link import choose_channel

    exporting = out is not None and out.suffix.lower() == ".mat"
    if out:
        if not exporting and out.suffix.lower() not in PICTURES:
            raise ValueError(f"{out} must end in .png, .pdf, .svg or .mat")
        require_free(out, overwrite=overwrite)
    sounding = _taken(options, "duration_s", "sample_rate_hz")
    if _is_measured(scene):
        own = "duration_s", "frequency_hz", "sample_rate_hz", "seed"
        refuse("has no effect on a measured channel, which has its own", *own)
    chosen = choose_channel(scene, **_sea_settings(scene, options), **options)
    response = chosen.impulse_response(**sounding)
    table = response.statistics().drop_dims("lag")
    if out and exporting:
        uwasim.write_channel(out, response, overwrite=overwrite)
    elif out:
        save_figure(
            out, uwasim.plot_channel(response, taper=not chosen.measured), overwrite=overwrite
        )
    rows = [
        [
            index,
            *(
                float(f"{value:.4g}") if value < math.inf or form != "json" else None
                for value in values
            ),
        ]
        for index, values in enumerate(table.to_dataarray().values.T)
    ]
    print_table(["hydrophone", *map(str, table)], rows, form)


COMMANDS = (transmit, channel)
