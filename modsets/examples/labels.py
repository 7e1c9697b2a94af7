"""Draws each example's settings, which become the store's label columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modsets.examples.splits import SPLITS, split_of
from modsets.examples.streams import Streams
from modsets.recipes.emitters import UNLABELLED
from modsets.recipes.recipe import Recipe
from modsets.recipes.values import NOISE_CLASS, NOISE_KINDS, OCEAN_NOISES
from uwasim.arrays import Floats, Integers
from uwasim.waveforms.modulation import MODULATIONS, bandwidth_per_symbol_rate

Labels = dict[str, NDArray[Any]]

# Frames of noise alone go through every step that the others do, and then lose their signal.
_KEYING = MODULATIONS | {NOISE_CLASS: MODULATIONS["bpsk"]}

# The columns that belong to one kind of noise.
_NOISE_OF = {
    "impulsive_alpha": "impulsive",
    "rain_mm_per_h": "rain",
    "shrimp_db": "shrimp",
    "snaps_per_s": "shrimp",
    "ship_closest_m": "ship",
    "ship_closest_s": "ship",
}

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
    # Of imported recordings.
    "recording": None,
    "group": None,
    "emitter_name": None,
    "start_s": "s",
    "recording_channel": "1",
    "recording_carrier_hz": "Hz",
    "level_db": "dB",
}


def keying_columns(labels: Labels) -> dict[str, NDArray[Any]]:
    """Return the order, family and shape of each example's waveform, as `Modulator` takes them."""
    names, which = np.unique(labels["modulation"], return_inverse=True)
    order, is_fsk = np.array([_KEYING[name] for name in names])[which].T
    shape = np.where(is_fsk, labels["fsk_index"], labels["roll_off"])
    return {"order": order, "is_fsk": is_fsk, "shape": shape}


def draw_labels(recipe: Recipe, streams: Streams, start: int, stop: int) -> Labels:
    """Draw the settings of a run of examples.

    Unlabelled ones come first. Then modulations, SNRs and emitters take turns along the index.
    """

    def uniform(name: str) -> Floats:
        return streams.at(name, start, 1).random(stop - start)

    def between(name: str) -> Floats:
        low, high = getattr(recipe, name)
        return np.asarray(low + (high - low) * uniform(name))

    def choose(name: str, count: int) -> Integers:
        return (uniform(name) * count).astype(np.int64)

    place = np.arange(start, stop) - recipe.unlabelled
    rest, modulation = np.divmod(place, recipe.cells[0])
    rest, snr = np.divmod(rest, recipe.cells[1])
    repeat, emitter = np.divmod(rest, recipe.cells[2])
    snr_db = np.array(recipe.snr_db or [np.nan])[snr]  # A source level leaves it to be measured.
    if recipe.snr_range_db:
        snr_db = between("snr_range_db")
    is_fsk = np.array([_KEYING[name].is_fsk for name in recipe.modulations])[modulation]
    kinds = np.array([noise if noise in NOISE_KINDS else "recorded" for noise in recipe.noise])
    noise_kind = kinds[choose("noise", kinds.size)]
    fsk_index = np.array(recipe.fsk_index)[choose("fsk_index", len(recipe.fsk_index))]
    labels: Labels = {
        "modulation": np.array(recipe.modulations)[modulation],
        "split": np.array(SPLITS)[np.where(place < 0, 0, split_of(recipe, repeat))],
        "snr_db": np.where(noise_kind == "none", np.inf, snr_db),
        "roll_off": np.where(is_fsk, np.nan, between("roll_off")),
        "fsk_index": np.where(is_fsk, fsk_index, np.nan),
        "phase_deg": 360 * uniform("phase_deg"),
        "timing_symbols": uniform("timing_symbols"),
        "payload_seed": choose("payload_seed", 2**53),
        "noise_kind": noise_kind,
    }
    labels |= {name: between(name) for name in ("bandwidth_hz", "offset_hz")}
    labels["symbol_rate_hz"] = labels["bandwidth_hz"] / bandwidth_per_symbol_rate(
        **keying_columns(labels)
    )
    if recipe.emitters:
        labels["emitter"] = np.where(place < 0, UNLABELLED, np.array(recipe.emitters)[emitter])
        labels["drive_db"] = between("drive_db")
    if recipe.source_level_db:
        labels["source_level_db"] = between("source_level_db")
    if recipe.channel == "rays":
        labels |= _draw_sea(recipe, between)
        if recipe.waves or recipe.coherence_time_s or recipe.heaves:
            labels["channel_seed"] = choose("channel_seed", 2**53)
    if set(kinds) & set(OCEAN_NOISES):
        labels |= {name: between(name) for name in ("wind_mps", "shipping")}
    for name, kind in _NOISE_OF.items():
        if kind in kinds:
            values = between(name)
            if name == "snaps_per_s":
                low, high = recipe.snaps_per_s
                values = low * (high / low) ** uniform(name)
            labels[name] = np.where(noise_kind == kind, values, np.nan)
    return labels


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


def without_unsent_signals(labels: Labels) -> Labels:
    """Blank the labels that would describe a signal in frames of noise alone."""
    blanks = dict.fromkeys(
        ["symbol_rate_hz", "roll_off", "phase_deg", "timing_symbols", "offset_hz"], np.nan
    )
    silent = labels["modulation"] == NOISE_CLASS
    return labels | {
        name: np.where(silent, blank, labels[name])
        for name, blank in (blanks | {"snr_db": -np.inf}).items()
    }


def join_labels(parts: list[Labels]) -> Labels:
    """Join the labels of consecutive runs, with the columns in the order of `UNITS`."""
    return {
        name: np.concatenate([part[name] for part in parts]) for name in UNITS if name in parts[0]
    }
