"""Commands that send signals through a channel."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import uwasim
from uwasim.io import PICTURES, require_free, save_figure
from uwasim_cli.output import PATH, Command, print_table, progress, refuse, table_options

_OCEAN_NOISE = "shipping", "rain_mm_per_h", "shrimp_db", "snaps_per_s", "closest_m", "closest_s"
_SIMULATED = (
    *("closing_speed_mps", "source_track", "receiver_track", "heave_m", "heave_period_s"),
    *("wind_mps", "coherence_time_s", "rice_factor_db", "receiver_depth_m"),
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
        _number("--closing-speed", "closing_speed_mps", "M/S", "Of the receiver."),
        click.option("--source-track", type=PATH, metavar="CSV", help="time_s, x_m, y_m, depth_m."),
        click.option("--receiver-track", type=PATH, metavar="CSV", help="Likewise."),
        _number("--heave", "heave_m", "M", "Amplitude of the receiver's rise and fall."),
        _number("--heave-period", "heave_period_s", "S", "[default: 8]"),
        _number("--wind", "wind_mps", "M/S", "Raises waves, and sets the wind's noise."),
        _number("--coherence-time", "coherence_time_s", "S", "Makes surface paths fade."),
        _number("--rice-factor", "rice_factor_db", "DB", "Of a surface bounce.  [default: 3]"),
        click.option(
            "--depths",
            "receiver_depth_m",
            callback=_list_of(float),
            metavar="M,M,...",
            help="Of a vertical array, in place of the scene's.",
        ),
        click.option(
            "--hydrophones",
            callback=_list_of(int),
            metavar="N,N,...",
            help="Which of them, counted from 0.  [default: all]",
        ),
        click.option(
            "--seed", type=int, default=0, show_default=True, help="Of all that is random."
        ),
        click.option("--overwrite", is_flag=True, help="Replace the output that is there."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _taken(options: dict[str, Any], *names: str) -> dict[str, Any]:
    """Remove some options, and return those that were given."""
    return {name: value for name in names if (value := options.pop(name)) is not None}


def _is_measured(scene: str) -> bool:
    return scene.lower().endswith(".mat")


def _sea_settings(scene: str, options: dict[str, Any]) -> dict[str, Any]:
    if _is_measured(scene):
        typed = (name for name in _SIMULATED if options[name] is not None)
        refuse("can be set for a scene, but not for a measured channel", *typed)
    settings = _taken(options, "closing_speed_mps", "receiver_depth_m", "hydrophones", "seed")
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
    from uwasim.noise import OCEAN_KINDS, ocean_noise_named

    name, wind_mps = options.pop("noise"), options["wind_mps"]
    given = _taken(options, *_OCEAN_NOISE)
    if name is None and not given:
        return None
    wind = {} if wind_mps is None else {"wind_mps": wind_mps}
    if ocean := ocean_noise_named(name or "ocean", **given, **wind):
        return ocean
    if given:
        raise ValueError(f"the options for ocean noise do not apply to --noise {name}")
    if (kind := name.strip().lower()) in ("white", "impulsive", "none"):
        return kind
    if not Path(name).exists():
        known = ", ".join(["white", "impulsive", "none", *OCEAN_KINDS])
        raise ValueError(f"--noise {name} is not one of {known}, nor a file or folder")
    return Path(name)


@click.command()
@click.argument("signal", metavar="IN", type=PATH)
@click.argument("scene")
@click.option(
    "--out", type=PATH, required=True, help="A .wav, .flac, .sigmf-meta, .mat or .h5 file."
)
@click.option(
    "--pcm",
    "pcm_bits",
    type=int,
    metavar="16|24|32",
    help="Write integer samples of so many bits.  [default: float32; 24 in FLAC]",
)
@_number("--input-rate", "sample_rate_hz", "HZ", "Of an array that does not state it.")
@click.option("--variable", metavar="NAME", help="Which array of a .mat or HDF5 file to send.")
@_number("--snr", "snr_db", "DB", "Adds noise at this in-band SNR, while the signal sounds.")
@_number(
    "--source-level",
    "source_level_db",
    "DB",
    "Re 1 µPa at 1 m. Adds ocean noise at its true level.",
)
@click.option(
    "--band",
    "band_hz",
    callback=_list_of(float, ":"),
    metavar="LOW:HIGH",
    help="Of the SNR, in Hz.  [default: 99% of the signal]",
)
@click.option(
    "--noise",
    metavar="KIND_OR_PATH",
    help="white (the default), impulsive, none, recordings, or any of ocean,rain,shrimp,ship.",
)
@_number("--shipping", "shipping", "0..1", "Distant traffic.  [default: 0.5]")
@_number("--rain", "rain_mm_per_h", "MM/H", "Rate of rain.")
@_number("--shrimp", "shrimp_db", "DB", "Level of shrimp at 5 kHz, re 1 µPa²/Hz.")
@_number("--snaps", "snaps_per_s", "PER_S", "Fewer are more impulsive.  [default: 300]")
@_number("--ship", "closest_m", "M", "How near a ship passes.")
@_number("--ship-time", "closest_s", "S", "When it is nearest.  [default: 0]")
@_number("--carrier", "carrier_hz", "HZ", "Of complex samples that do not state it.")
@_number("--start", "start_s", "S", "The channel's time when sending starts.  [default: 0]")
@_sea_options
@table_options
def transmit(signal: Path, scene: str, out: Path, form: str | None, **options: Any) -> None:
    """Send a recording through a sea, and write what each hydrophone hears.

    IN is real passband WAV or FLAC, SigMF, or an array in a .npy, .mat or HDF5 file. SCENE is a
    built-in name, a TOML or Bellhop .env file, or a measured channel (.mat). The table gives the
    delay and the gain that were removed.
    """
    if options["band_hz"] is not None and len(options["band_hz"]) != 2:
        raise ValueError("--band takes two frequencies, LOW:HIGH")
    if options["snr_db"] is None and options["source_level_db"] is None:
        refuse("shapes the noise, which needs --snr or --source-level", *_OCEAN_NOISE, "band_hz")
    noise = _noise(options)
    if _is_measured(scene) and isinstance(noise, uwasim.OceanNoise):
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
    "--out", type=PATH, help="A picture (.png, .pdf, .svg), or a uwa-channels file (.mat)."
)
@_number("--duration", "duration_s", "S", "[default: 20]")
@_number("--frequency", "frequency_hz", "HZ", "The band's centre.  [default: the scene's]")
@_number("--rate", "sample_rate_hz", "HZ", "Of the taps.  [default: half the frequency]")
@_sea_options
@table_options
def channel(
    scene: str, out: Path | None, overwrite: bool, form: str | None, **options: Any
) -> None:
    """Print a channel's spreads and coherence time, and draw or export it.

    SCENE is as for `transmit`. A picture shows the first hydrophone.
    """
    from uwasim.link import choose_channel

    exporting = out is not None and out.suffix.lower() == ".mat"
    if out:
        if not exporting and out.suffix.lower() not in PICTURES:
            raise ValueError(f"{out} must end in .png, .pdf, .svg or .mat")
        require_free(out, overwrite=overwrite)
    sounding = _taken(options, "duration_s", "sample_rate_hz")
    response = choose_channel(scene, **_sea_settings(scene, options), **options)
    is_simulated = isinstance(response, uwasim.Channel)
    if isinstance(response, uwasim.Channel):
        usual: dict[str, Any] = {
            "duration_s": 20,
            "sample_rate_hz": (response.frequency_hz or 0) / 2,
        }
        response = uwasim.sound_channel(response, **usual | sounding)
    else:
        own = "duration_s", "frequency_hz", "sample_rate_hz", "seed"
        refuse("has no effect on a measured channel, which has its own", *own)
    table = response.statistics().drop_dims("lag")
    if out and exporting:
        uwasim.write_channel(out, response, overwrite=overwrite)
    elif out:
        save_figure(out, uwasim.plot_channel(response, taper=is_simulated), overwrite=overwrite)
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
