"""The built-in recipes."""

from dataclasses import replace
from typing import NamedTuple

from modsets.recipes.recipe import Recipe
from modsets.recipes.values import NOISE_CLASS, OCEAN_NOISES
from uwasim.waveforms.modulation import MODULATIONS


class BuiltIn(NamedTuple):
    summary: str
    recipe: Recipe


_SHALLOW_SEA = Recipe(
    name="shallow-sea",
    samples=4096,
    sample_rate_hz=4000,
    carrier_hz=12_000,
    bandwidth_hz=(500, 1500),
    roll_off=(0.25, 1),
    water_depth_m=(30, 100),
    source_depth_m=None,
    source_depth_fraction=(0.1, 0.9),
    receiver_depth_m=None,
    receiver_depth_fraction=(0.1, 0.9),
    range_m=(200, 2000),
    profile="thermocline",
    temperature_c=(12, 28),
    closing_speed_mps=(-2, 2),
    doppler="per-path",
)

_EMITTERS = Recipe(
    name="emitters",
    emitters=tuple(range(8)),
    unlabelled=8000,
    modulations=("qpsk",),
    snr_db=None,
    snr_range_db=(20, 30),
    per_class=900,
    split_shares=(4, 1, 4),
    samples=8192,
    offset_hz=(0, 0),
    bandwidth_hz=(675, 675),
    roll_off=(0.35, 0.35),
    channel="none",
)

RECIPES = {
    entry.recipe.name: entry
    for entry in [
        BuiltIn("Short range in 10 m of water; one Doppler scale; white noise", Recipe()),
        BuiltIn(
            "Harbour with varied pulses, accelerating paths and impulsive noise",
            Recipe(
                name="harbour-rough",
                roll_off=(0.25, 1),
                doppler="per-path",
                closing_acceleration_mps2=(-0.01, 0.01),
                noise=("white", "impulsive"),
            ),
        ),
        BuiltIn(
            "Up to 2 km through a thermocline in 30 to 100 m of water",
            _SHALLOW_SEA,
        ),
        BuiltIn(
            "The shallow sea with waves, fading, heave, and wind, rain, shrimp or ship noise",
            replace(
                _SHALLOW_SEA,
                name="open-sea",
                waves=True,
                coherence_time_s=(0.2, 3),
                receiver_heave_m=(0, 0.5),
                noise=OCEAN_NOISES,
            ),
        ),
        BuiltIn(
            "3 to 12 m in a concrete pool of 25 by 5 m, with echoes from its walls",
            Recipe(
                name="pool",
                tank_length_m=(25, 25),
                water_depth_m=(1.4, 2),
                source_depth_m=(1, 1),
                receiver_depth_m=(1, 1),
                range_m=(3, 12),
                temperature_c=(15, 28),
                salinity_ppt=(0, 0),
                absorption="francois-garrison",
                closing_speed_mps=(0, 0),
            ),
        ),
        BuiltIn(
            "Harbour's signals and frames of noise alone, white or impulsive",
            Recipe(
                name="detection",
                modulations=(*MODULATIONS, NOISE_CLASS),
                noise=("white", "impulsive"),
            ),
        ),
        BuiltIn("Eight transmitters of one model sending QPSK, with no channel", _EMITTERS),
        BuiltIn(
            "The same transmitters without their filters' ripple",
            replace(_EMITTERS, name="emitters-subtle", ripple_spread=0),
        ),
        BuiltIn(
            "The same transmitters, through a new harbour channel in each capture",
            replace(_EMITTERS, name="emitters-underwater", channel="rays"),
        ),
    ]
}
