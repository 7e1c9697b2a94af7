"""Draws each example's settings, which become the store's label columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from modsets.examples.splits import SPLITS, split_of
from modsets.examples.streams import Streams
from modsets.recipes.emitters import UNLABELLED
from modsets.recipes.recipe import Recipe
from modsets.recipes.values import NOISE_CLASS, NOISE_KINDS
from uwasim.arrays import Floats, Integers
from uwasim.waveforms.modulation import MODULATIONS, bandwidth_per_symbol_rate

Labels = dict[str, NDArray[Any]]

# Frames of noise alone go through every step that the others do, and then lose their signal.
_KEYING = MODULATIONS | {NOISE_CLASS: MODULATIONS["bpsk"]}

# Every column that a store may have, with its units. Text has none.
UNITS = {
    "modulation": None,
    "emitter": "1",
    "split": None,
    "snr_db": "dB",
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
    "closing_speed_mps": "m/s",
    "closing_acceleration_mps2": "m/s2",
    "doppler": "1",
    "path_count": "1",
    "delay_spread_s": "s",
    "transmission_loss_db": "dB",
    "noise_kind": None,
    "impulsive_alpha": "1",
    "noise_recording": None,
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
    snr_db = np.array(recipe.snr_db)[snr] if recipe.snr_db else between("snr_range_db")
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
    if recipe.channel != "none":
        labels |= _draw_sea(recipe, between)
    if "impulsive" in kinds:
        labels["impulsive_alpha"] = np.where(
            noise_kind == "impulsive", between("impulsive_alpha"), np.nan
        )
    return labels


def _draw_sea(recipe: Recipe, between: Callable[[str], Floats]) -> Labels:
    drawn = ["water_depth_m", "range_m"]
    drawn += [name for name in UNITS if name.startswith(("seabed_", "closing_"))]
    if recipe.cast_path is None:
        drawn += ["temperature_c", "salinity_ppt"]
    if recipe.profile == "thermocline":
        drawn += [name for name in UNITS if name.startswith("thermocline_")]
    labels: Labels = {name: between(name) for name in drawn}
    for end in "source", "receiver":
        if getattr(recipe, f"{end}_depth_m") is None:
            labels[f"{end}_depth_m"] = between(f"{end}_depth_fraction") * labels["water_depth_m"]
        else:
            labels[f"{end}_depth_m"] = between(f"{end}_depth_m")
    return labels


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
