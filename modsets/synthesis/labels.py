"""Draws each example's settings, which become the store's label columns."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modsets.recipes.emitters import UNLABELLED
from modsets.recipes.recipe import Recipe
from modsets.recipes.values import NOISE_CLASS, NOISE_KINDS, OCEAN_NOISES
from modsets.store.provenance.group_splits import SPLITS
from modsets.synthesis.source import Source
from modsets.synthesis.splits import split_of
from uwasim.core import Floats, Integers
from uwasim.waveforms import JANUS_PACKET_CHIPS, by_family

Labels = dict[str, NDArray[Any]]

# The columns that belong to one kind of noise.
_NOISE_OF = {
    "impulsive_alpha": "impulsive",
    "rain_mm_per_h": "rain",
    "shrimp_db": "shrimp",
    "snaps_per_s": "shrimp",
    "ship_closest_m": "ship",
    "ship_closest_s": "ship",
}

_WAVEFORM_LISTS = "fsk_index", "chips", "subcarriers", "guard_fraction", "pilot_spacing"
_WAVEFORM_RANGES = "roll_off", "gaussian_bt", "duty_cycle", "taper"
_OF_SIGNALS = (
    "roll_off",
    "phase_deg",
    "offset_hz",
    "drift_hz_per_s",
    "pause_fraction",
    "slot_s",
    "burst_start_s",
    "burst_end_s",
)

# Every column that a store may have, with its units. Text has none.
UNITS = {
    "modulation": None,
    "emitter": "1",
    "split": None,
    "snr_db": "dB",
    "source_level_db": "dB",
    "center_hz": "Hz",
    "bandwidth_hz": "Hz",
    "offset_hz": "Hz",
    "symbol_rate_hz": "Hz",
    "roll_off": "1",
    "fsk_index": "1",
    "gaussian_bt": "1",
    "chips": "1",
    "subcarriers": "1",
    "guard_fraction": "1",
    "pilot_spacing": "1",
    "sweep_hz": "Hz",
    "duty_cycle": "1",
    "taper": "1",
    "waveform_file": None,
    "drift_hz_per_s": "Hz/s",
    "burst_start_s": "s",
    "burst_end_s": "s",
    "pause_fraction": "1",
    "slot_s": "s",
    "trim_s": "s",
    "phase_deg": "degree",
    "timing_symbols": "1",
    "payload_seed": "1",
    "drive_db": "dB",
    "water_depth_m": "m",
    "source_depth_m": "m",
    "receiver_depth_m": "m",
    "range_m": "m",
    "temperature_c": "degC",
    "salinity_ppt": "1e-3",
    "thermocline_drop_c": "K",
    "thermocline_top_fraction": "1",
    "thermocline_thickness_fraction": "1",
    "seabed_speed_mps": "m/s",
    "seabed_density_kg_m3": "kg/m3",
    "seabed_attenuation_db_per_wavelength": "dB",
    "seabed_slope_deg": "degree",
    "tank_length_m": "m",
    "tank_width_m": "m",
    "tank_source_x_m": "m",
    "tank_source_y_m": "m",
    "wind_mps": "m/s",
    "wave_direction_deg": "degree",
    "coherence_time_s": "s",
    "rice_factor_db": "dB",
    "seabed_rice_factor_db": "dB",
    "micro_delay_s": "s",
    "source_heave_m": "m",
    "receiver_heave_m": "m",
    "heave_period_s": "s",
    "channel_seed": "1",
    "channel_start_s": "s",
    "channel_hydrophone": "1",
    "closing_speed_mps": "m/s",
    "closing_acceleration_mps2": "m/s2",
    "echo_loss_db": "dB",
    "doppler": "1",
    "path_count": "1",
    "delay_spread_s": "s",
    "transmission_loss_db": "dB",
    "noise_kind": None,
    "impulsive_alpha": "1",
    "shipping": "1",
    "rain_mm_per_h": "mm/h",
    "shrimp_db": "dB",
    "snaps_per_s": "1/s",
    "ship_closest_m": "m",
    "ship_closest_s": "s",
    "noise_recording": None,
    "sources": None,
    # Of imported recordings.
    "recording": None,
    "group": None,
    "emitter_name": None,
    "start_s": "s",
    "recording_channel": "1",
    "recording_carrier_hz": "Hz",
    "level_db": "dB",
}


def draw_labels(source: Source, start: int, stop: int) -> Labels:
    """Draw the settings of a run of examples.

    Unlabelled ones come first. Then modulations, SNRs and emitters take turns along the index.
    """
    recipe, streams = source.recipe, source.streams

    def uniform(name: str) -> Floats:
        return streams.at(name, start, 1).random(stop - start)

    def between(name: str) -> Floats:
        return _between(getattr(recipe, name), uniform(name))

    def choose(name: str, count: int) -> Integers:
        return (uniform(name) * count).astype(np.int64)

    place = np.arange(start, stop) - recipe.unlabelled
    rest, modulation = np.divmod(place, recipe.cells[0])
    rest, snr = np.divmod(rest, recipe.cells[1])
    repeat, emitter = np.divmod(rest, recipe.cells[2])
    snr_db = np.array(recipe.snr_db or [np.nan])[snr]  # A source level leaves it to be measured.
    if recipe.snr_range_db:
        snr_db = between("snr_range_db")
    kinds = np.array([noise if noise in NOISE_KINDS else "recorded" for noise in recipe.noise])
    noise_kind = kinds[choose("noise", kinds.size)]
    labels: Labels = {
        "modulation": np.array(recipe.turns)[modulation],
        "split": np.array(SPLITS)[np.where(place < 0, 0, split_of(recipe, repeat))],
        "snr_db": np.where(noise_kind == "none", np.inf, snr_db),
        "phase_deg": 360 * uniform("phase_deg"),
        "timing_symbols": uniform("timing_symbols"),
        "payload_seed": choose("payload_seed", 2**53),
        "noise_kind": noise_kind,
    }
    labels |= {name: between(name) for name in ("bandwidth_hz", "offset_hz")}
    labels |= _draw_waveforms(source, labels, modulation, uniform)
    labels |= _draw_times(recipe, labels, uniform)
    if recipe.emitters:
        labels["emitter"] = np.where(place < 0, UNLABELLED, np.array(recipe.emitters)[emitter])
        labels["drive_db"] = between("drive_db")
    if recipe.source_level_db:
        labels["source_level_db"] = between("source_level_db")
    if recipe.channel == "rays":
        labels |= _draw_sea(recipe, between)
        if any(recipe.echo_loss_db):
            labels["echo_loss_db"] = _chosen(recipe.echo_loss_db, uniform("echo_loss_db"))
        if recipe.waves or recipe.coherence_time_s or recipe.heaves:
            labels["channel_seed"] = choose("channel_seed", 2**53)
    if set(kinds) & set(OCEAN_NOISES):
        labels |= {name: between(name) for name in ("wind_mps", "shipping")}
    for name, kind in _NOISE_OF.items():
        if kind in kinds:
            values = between(name)
            if name == "snaps_per_s":
                values = _log_between(recipe.snaps_per_s, uniform(name))
            labels[name] = np.where(noise_kind == kind, values, np.nan)
    return labels


def _between(ends: tuple[float, float], uniform: Floats) -> Floats:
    return ends[0] + (ends[1] - ends[0]) * uniform


def _log_between(ends: tuple[float, float], uniform: Floats) -> Floats:
    return np.asarray(ends[0] * (ends[1] / ends[0]) ** uniform)


def _chosen(values: Sequence[Any], uniform: Floats) -> NDArray[Any]:
    return np.asarray(np.array(values)[(uniform * len(values)).astype(np.int64)])


def _draw_waveforms(
    source: Source, labels: Labels, modulation: Integers, uniform: Callable[[str], Floats]
) -> Labels:
    """Draw the settings that some class uses, as NaN for the others, and find the symbol rates."""
    recipe, bandwidth_hz, drawn = source.recipe, labels["bandwidth_hz"], {}
    families = [source.families[name] for name in recipe.turns]
    for name in *_WAVEFORM_LISTS, *_WAVEFORM_RANGES, "sweep_hz":
        used = np.array([name in family.settings for family in families])
        if name == "sweep_hz" and used.any():
            # The rest of the band is what a pulse of that length adds to its sweep.
            product = _log_between(recipe.time_bandwidth, uniform("time_bandwidth"))
            values = bandwidth_hz * (1 - 2 / product) * _chosen([-1, 1], uniform(name))
        elif used.any() or name in ("roll_off", "fsk_index"):
            draw = _chosen if name in _WAVEFORM_LISTS else _between
            values = draw(getattr(recipe, name), uniform(name))
        else:
            continue
        drawn[name] = np.where(used[modulation], values, np.nan)
    if source.own and source.own.files:
        files = np.full(modulation.size, "", object)
        for name, splits in source.own.files.items():
            for split, names in splits.items():
                rows = (labels["modulation"] == name) & (labels["split"] == split)
                files[rows] = _chosen(names, uniform("waveform_file")[rows])
        drawn["waveform_file"] = files.astype(str)
    rate_hz = bandwidth_hz - np.abs(np.nan_to_num(drawn.get("sweep_hz", 0.0)))
    for family, rows, own in by_family(labels | drawn, source.families):
        rate_hz[rows] /= family.width(own)
    return drawn | {"symbol_rate_hz": rate_hz}


def _draw_times(recipe: Recipe, labels: Labels, uniform: Callable[[str], Floats]) -> Labels:
    """Draw drifts and bursts, and make sure that every frame holds some of its signal."""
    drawn, rate_hz, frame_s = {}, labels["symbol_rate_hz"], recipe.duration_s
    timing = labels["timing_symbols"] * np.where(
        labels["modulation"] == "fh-fsk", JANUS_PACKET_CHIPS, 1
    )
    duty, heard_s = labels.get("duty_cycle", np.nan), np.full(timing.size, frame_s)
    if any(recipe.drift_hz_per_s):
        drawn["drift_hz_per_s"] = _chosen(recipe.drift_hz_per_s, uniform("drift_hz_per_s"))
    if recipe.burst_s:
        length_s, place = _log_between(recipe.burst_s, uniform("burst_s")), uniform("burst_start_s")
        # A train ends with the last pulse that fits, and has at least one.
        whole_s = (np.maximum(np.floor(length_s * rate_hz - duty), 0) + duty) / rate_hz
        ends = recipe.burst_start_s
        fitted_s = np.where(np.isfinite(whole_s) & (length_s < frame_s), whole_s, length_s)
        start_s = _between(ends, place) if ends else (frame_s - fitted_s) * place
        end_s = start_s + np.where(np.isfinite(whole_s) & (start_s >= 0), whole_s, length_s)
        if not ends:
            end_s = np.where(start_s < 0, start_s + fitted_s, end_s)
        drawn |= {"burst_start_s": start_s, "burst_end_s": end_s}
        timing, heard_s = np.where(start_s >= 0, 0, timing), np.minimum(end_s, frame_s)
    if any(recipe.pause_fraction):
        pause = _chosen(recipe.pause_fraction, uniform("pause_fraction"))
        drawn["pause_fraction"] = np.where(np.isfinite(duty), 0, pause)
        drawn["slot_s"] = _between(recipe.slot_s, uniform("slot_s"))
    if recipe.trim_s:
        drawn["trim_s"] = _between(recipe.trim_s, uniform("trim_s"))
    # Where a frame could fall between two pulses, it starts during one.
    sparse = (1 - duty) / rate_hz > heard_s / 2
    return drawn | {"timing_symbols": np.where(sparse, 0.8 * duty * timing, timing)}


def _draw_sea(recipe: Recipe, between: Callable[[str], Floats]) -> Labels:
    drawn = ["water_depth_m", "range_m"]
    drawn += [name for name in UNITS if name.startswith("closing_")]
    if recipe.tank_length_m:
        drawn += [name for name in UNITS if name.startswith("tank_")]
    else:
        drawn += [
            "seabed_speed_mps",
            "seabed_density_kg_m3",
            "seabed_attenuation_db_per_wavelength",
        ]
    if recipe.slopes:
        drawn += ["seabed_slope_deg"]
    if recipe.waves:
        drawn += ["wind_mps", "wave_direction_deg"]
    if recipe.coherence_time_s:
        drawn += ["coherence_time_s", "rice_factor_db", "micro_delay_s"]
        drawn += ["seabed_rice_factor_db"] if recipe.seabed_rice_factor_db else []
    if recipe.heaves:
        drawn += ["source_heave_m", "receiver_heave_m", "heave_period_s"]
    if recipe.cast_path is None:
        drawn += ["temperature_c", "salinity_ppt"]
    if recipe.profile == "thermocline":
        drawn += [name for name in UNITS if name.startswith("thermocline_")]
    labels: Labels = {name: between(name) for name in drawn}
    for end, floor_m in ("source", labels["water_depth_m"]), ("receiver", far_depth_m(labels)):
        if getattr(recipe, f"{end}_depth_m") is None:
            labels[f"{end}_depth_m"] = between(f"{end}_depth_fraction") * floor_m
        else:
            labels[f"{end}_depth_m"] = between(f"{end}_depth_m")
    return labels


def far_depth_m(labels: Labels) -> Floats:
    """Return the water's depth at the receiver."""
    slope = np.tan(np.radians(labels.get("seabed_slope_deg", 0.0)))
    return np.asarray(labels["water_depth_m"] + labels["range_m"] * slope)


def without_unsent_signals(labels: Labels, own: Iterable[str] = ()) -> Labels:
    """Blank the labels that would describe a signal in noise alone, or symbols in own waveforms."""
    silent = labels["modulation"] == NOISE_CLASS
    unkeyed = silent | np.isin(labels["modulation"], list(own))
    blank = dict.fromkeys(_OF_SIGNALS, silent) | {
        "symbol_rate_hz": unkeyed,
        "timing_symbols": unkeyed,
    }
    return (
        labels
        | {name: np.where(blank[name], np.nan, labels[name]) for name in blank if name in labels}
        | {"snr_db": np.where(silent, -np.inf, labels["snr_db"])}
    )


def join_labels(parts: list[Labels]) -> Labels:
    """Join the labels of consecutive runs, with the columns in the order of `UNITS`."""
    return {
        name: np.concatenate([part[name] for part in parts]) for name in UNITS if name in parts[0]
    }
