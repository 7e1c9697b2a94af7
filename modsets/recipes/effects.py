"""What each setting needs before it has any effect, so that none is accepted and ignored."""

import re
from collections.abc import Callable
from typing import NamedTuple

from modsets.recipes.recipe import Recipe
from modsets.recipes.values import NOISE_CLASS, OCEAN_NOISES
from uwasim.waveforms import FAMILIES


class _Need(NamedTuple):
    keys: str  # A pattern.
    what: str
    is_met: Callable[[Recipe], object]


def _class_with(setting: str, key: str = "") -> _Need:
    users = [name for name, family in FAMILIES.items() if setting in family.settings]
    return _Need(
        key or setting, f"a class such as {users[0]}", lambda r: set(users) & set(r.modulations)
    )


def _noise(keys: str, *kinds: str) -> _Need:
    return _Need(keys, f"noise = {' or '.join(kinds)}", lambda r: set(kinds) & set(r.noise))


def _blows(recipe: Recipe) -> object:
    return (recipe.waves and recipe.channel == "rays") or set(OCEAN_NOISES) & set(recipe.noise)


_SEA = (
    r"(water|source|receiver)_depth_.*|range_m|profile|temperature_c|salinity_ppt|thermocline_.*|"
    r"seabed_.*|closing_.*|doppler|spreading_exponent|dynamic_range_db|echo_loss_db|tank_.*|"
    r"hydrophone_spacing_m|absorption|waves|wave_.*|coherence_time_s|rice_.*|micro_.*|.*heave_.*"
)
_EMITTER = (
    r"fleet_seed|drive_db|dac_bits|iq_.*|leakage_spread|ripple_.*|amplifier|cubic.*|saturation_.*|"
    r"carrier_(spread|drift)_hz|phase_step_.*|clock_.*|turn_on_.*|transducer_.*|(resonance|quality)_spread"
)
_WAVEFORM = (
    "roll_off fsk_index gaussian_bt chips subcarriers guard_fraction pilot_spacing duty_cycle taper"
)
_NEEDS = [
    _Need(_SEA, 'channel = "rays"', lambda r: r.channel == "rays"),
    _Need(_EMITTER, "emitters", lambda r: r.emitters),
    *map(_class_with, _WAVEFORM.split()),
    _class_with("sweep_hz", "time_bandwidth"),
    _Need("noise_turns", 'the class "noise"', lambda r: NOISE_CLASS in r.modulations),
    _Need("slot_s", "a pause_fraction", lambda r: any(r.pause_fraction)),
    _Need(
        "temperature_c|salinity_ppt",
        "a profile that is no cast, or francois-garrison",
        lambda r: r.cast_path is None or r.absorption != "thorp",
    ),
    _Need("thermocline_.*", 'profile = "thermocline"', lambda r: r.profile == "thermocline"),
    _Need(
        "seabed_(speed|density|attenuation).*",
        "a sea, and not a tank",
        lambda r: not r.tank_length_m,
    ),
    _Need("tank_(width|source).*", "tank_length_m", lambda r: r.tank_length_m),
    _Need("hydrophone_spacing_m", "more hydrophones", lambda r: r.hydrophones > 1),
    _Need("wind_mps", "waves = true, or ocean noise", _blows),
    _Need("wave_direction_deg", "waves = true", lambda r: r.waves),
    _Need("(seabed_)?rice_factor_db|micro_.*", "coherence_time_s", lambda r: r.coherence_time_s),
    _Need("heave_period_s", "a heave", lambda r: r.heaves),
    _noise("impulsive_alpha", "impulsive"),
    _noise("shipping", *OCEAN_NOISES),
    _noise("rain_mm_per_h", "rain"),
    _noise("shrimp_db|snaps_per_s", "shrimp"),
    _noise("ship_.*", "ship"),
    _noise("clutter_crowd", "clutter"),
    _Need("ripple_delay_s", "a ripple_spread", lambda r: r.ripple_spread),
    _Need("cubic.*", 'amplifier = "polynomial"', lambda r: r.amplifier == "polynomial"),
    _Need(
        "saturation_.*", 'amplifier = "rapp" or "saleh"', lambda r: r.amplifier in ("rapp", "saleh")
    ),
    _Need("phase_step_spread", "a phase_step_rad", lambda r: r.phase_step_rad),
    _Need("turn_on_(?!s$).*", "turn_on_s", lambda r: r.turn_on_s),
    _Need("(resonance|quality)_spread", "transducer_quality", lambda r: r.transducer_quality),
]


def require_effect(recipe: Recipe, key: str) -> None:
    """Refuse a setting that would change nothing in a recipe's examples."""
    for need in _NEEDS:
        if re.fullmatch(need.keys, key) and not need.is_met(recipe):
            raise ValueError(f"{key} has no effect in this recipe: it needs {need.what}")
