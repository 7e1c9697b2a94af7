"""The built-in recipes."""

from typing import Any, NamedTuple

from modsets.recipes.recipe import Recipe
from modsets.recipes.values import NOISE_CLASS


class BuiltIn(NamedTuple):
    """A built-in recipe, and a line that says what it holds."""

    summary: str
    recipe: Recipe


def _changed(base: Recipe, **keys: Any) -> Recipe:
    return Recipe(**base.to_dict() | keys)


# The classes are written out, so that a new waveform changes no recipe by itself.
_PSK_AND_FSK = ("bpsk", "qpsk", "8psk", "2fsk", "4fsk", "8fsk")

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

_SURVEY = _changed(
    _SHALLOW_SEA,
    name="survey",
    modulations=(
        *_PSK_AND_FSK,
        *("oqpsk", "16qam", "ook", "msk", "gfsk", "ofdm", "zp-ofdm", "fh-fsk"),
        *("linear-chirp", "hyperbolic-chirp", "narrow_4fsk", "tone", "unknown", NOISE_CLASS),
    ),
    own_waveforms=tuple(
        f"modsets.recipes.strangers:{name}" for name in ("narrow_4fsk", "tone", "unknown")
    ),
    snr_db=(-4, -3, -2, -1, 0, 1, 2, 3, 5, 7, 10, 14, 19, 25),
    per_class=720,
    noise_turns=8,
    split_shares=(22, 1, 1),
    offset_hz=(-120, 120),
    bandwidth_hz=(1150, 2850),
    roll_off=(0.1, 1),
    fsk_index=(0.3, 0.5, 0.7, 1, 1.2, 1.5, 2, 4),
    gaussian_bt=(0.25, 1),
    subcarriers=(16, 32, 48, 64, 128, 256, 512, 1024),
    guard_fraction=(0.0625, 0.125, 0.2, 0.25, 0.5),
    pilot_spacing=(0, 4, 8, 32),
    time_bandwidth=(15, 3000),
    duty_cycle=(0.1, 1),
    taper=(0, 0.7),
    drift_hz_per_s=(-100, -25, -5, -1, 0, 0, 0, 0, 1, 5, 25, 100),
    burst_s=(0.07, 8),
    pause_fraction=(0,) * 15 + (0.2, 0.5, 0.6),
    slot_s=(0.04, 0.4),
    trim_s=(0, 0.1),
    water_depth_m=(5, 80),
    range_m=(20, 1500),
    profile="constant",
    closing_acceleration_mps2=(-0.1, 0.1),
    dynamic_range_db=20,
    echo_loss_db=(0, 0, 6, 15, 40),
    noise=("clutter",),
)

RECIPES = {
    entry.recipe.dataset.name: entry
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
            _changed(
                _SHALLOW_SEA,
                name="open-sea",
                waves=True,
                coherence_time_s=(0.2, 3),
                receiver_heave_m=(0, 0.5),
                noise=("ocean", "rain", "shrimp", "ship"),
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
                modulations=(*_PSK_AND_FSK, NOISE_CLASS),
                noise=("white", "impulsive"),
            ),
        ),
        BuiltIn(
            "All 19 waveforms in the harbour",
            Recipe(
                name="all-waveforms",
                modulations=(
                    *_PSK_AND_FSK,
                    *("oqpsk", "16qam", "64qam", "ook", "msk", "gfsk", "ofdm", "zp-ofdm", "dsss"),
                    *("fh-fsk", "linear-chirp", "hyperbolic-chirp", "ping"),
                ),
                snr_db=(-6, 0, 6, 12, 18),
                samples=16_384,
                roll_off=(0.25, 1),
            ),
        ),
        BuiltIn(
            "JANUS's own band and chips, and noise alone, in the shallow sea",
            _changed(
                _SHALLOW_SEA,
                name="janus",
                modulations=("fh-fsk", NOISE_CLASS),
                samples=8192,
                sample_rate_hz=6400,
                carrier_hz=11_520,
                offset_hz=(0, 0),
                bandwidth_hz=(4160, 4160),
                burst_s=(1.1, 1.1),
            ),
        ),
        BuiltIn("Bursts of all kinds among clutter, cut out as `uwasim scan` does", _SURVEY),
        BuiltIn("Eight transmitters of one model sending QPSK, with no channel", _EMITTERS),
        BuiltIn(
            "The same transmitters without their filters' ripple",
            _changed(_EMITTERS, name="emitters-subtle", ripple_spread=0),
        ),
        BuiltIn(
            "The same transmitters, through a new harbour channel in each capture",
            _changed(_EMITTERS, name="emitters-underwater", channel="rays"),
        ),
    ]
}
"""The built-in recipes by name, each as a pair of its `summary` and its `recipe`."""
