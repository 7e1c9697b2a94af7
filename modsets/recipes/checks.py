"""The checks on settings that concern several at once."""

import math
from itertools import zip_longest
from typing import TYPE_CHECKING

from modsets.recipes.custom_waveforms import class_name
from modsets.recipes.values import NOISE_CLASS, NOISE_KINDS, OCEAN_NOISES
from uwasim.core import SLOWEST_SOUND_MPS, require_band_fits, require_between, require_positive
from uwasim.ocean import MACKENZIE_LIMITS, MAX_CLOSING_SPEED_MPS
from uwasim.waveforms import WAVEFORMS, require_counts

if TYPE_CHECKING:
    from modsets.recipes.recipe import Recipe

_USABLE_BAND = 0.4  # Of the sample rate, each side of the carrier: where the channel is exact.
_MIN_BINS_IN_BAND = 2
_MAX_FRAME_VALUES = 2**23


def check_recipe(recipe: "Recipe") -> None:
    _check_classes(recipe)
    _check_band(recipe)
    _check_signals(recipe)
    if recipe.channel == "rays":
        _check_depths(recipe)
        _check_water(recipe)
        _check_surroundings(recipe)
    elif recipe.channel == "none" and recipe.hydrophones > 1:
        raise ValueError('an array needs a channel, and channel is "none"')
    if recipe.samples * recipe.hydrophones > _MAX_FRAME_VALUES:
        raise ValueError(f"samples times hydrophones may be at most {_MAX_FRAME_VALUES:,}")


def _check_classes(recipe: "Recipe") -> None:
    known = [*WAVEFORMS, NOISE_CLASS, *map(class_name, recipe.own_waveforms)]
    for name in recipe.modulations:
        if name not in known:
            raise ValueError(
                f"modulations: unknown modulation {name!r}; choose from {', '.join(known)}, "
                "or give your own as file.py:function or folder/"
            )
    if (
        sum(x is not None for x in (recipe.snr_db, recipe.snr_range_db, recipe.source_level_db))
        != 1
    ):
        raise ValueError("give one of snr_db, snr_range_db and source_level_db")
    if recipe.source_level_db and not (
        recipe.channel == "rays" and set(recipe.noise) <= set(OCEAN_NOISES)
    ):
        raise ValueError(
            f"source_level_db needs rays, and noise at its true level: {', '.join(OCEAN_NOISES)}"
        )
    if recipe.unlabelled and not recipe.emitters:
        raise ValueError("unlabelled examples are of emitters, and this recipe has none")
    if recipe.emitters and NOISE_CLASS in recipe.modulations:
        raise ValueError('the class "noise" has no emitter; leave out one or the other')
    if len(recipe.split_shares) != 3 or not any(recipe.split_shares):
        raise ValueError("split_shares needs three numbers, not all zero: train, validation, test")
    if sum(noise not in NOISE_KINDS for noise in recipe.noise) > 1:
        raise ValueError("noise may name only one path; put the recordings under one folder")
    if NOISE_CLASS in recipe.modulations and "none" in recipe.noise:
        raise ValueError('the class "noise" would be empty frames with noise = "none"')


def _check_band(recipe: "Recipe") -> None:
    require_positive(bandwidth_hz=recipe.bandwidth_hz[0])
    duration_s = recipe.duration_s
    slowest, fastest = (
        speed + extreme(0, acceleration * duration_s)
        for speed, acceleration, extreme in zip(
            recipe.closing_speed_mps, recipe.closing_acceleration_mps2, (min, max), strict=True
        )
    )
    for speed in slowest, fastest:
        require_between(
            -MAX_CLOSING_SPEED_MPS,
            MAX_CLOSING_SPEED_MPS,
            **{"closing_speed_mps, all through a frame,": speed},
        )
    low_hz, high_hz = recipe.sent_band_hz
    if recipe.carrier_hz + low_hz <= 0:
        raise ValueError(
            f"the band reaches down to {recipe.carrier_hz + low_hz:g} Hz; raise carrier_hz"
        )
    require_band_fits(
        low_hz + (recipe.carrier_hz + low_hz) * min(slowest, 0) / SLOWEST_SOUND_MPS,
        high_hz + (recipe.carrier_hz + high_hz) * max(fastest, 0) / SLOWEST_SOUND_MPS,
        sample_rate_hz=recipe.sample_rate_hz,
    )
    if max(-low_hz, high_hz) > _USABLE_BAND * recipe.sample_rate_hz:
        raise ValueError(
            f"the band from {low_hz:+g} to {high_hz:+g} Hz is too near aliasing to be exact; "
            f"raise sample_rate_hz to {max(-low_hz, high_hz) / _USABLE_BAND:g}"
        )
    if recipe.bandwidth_hz[0] * duration_s < _MIN_BINS_IN_BAND:
        raise ValueError(
            f"{recipe.samples} samples are too few for a band of {recipe.bandwidth_hz[0]:g} Hz"
        )


def _check_signals(recipe: "Recipe") -> None:
    for chips, subcarriers, pilot_spacing in zip_longest(
        recipe.chips, recipe.subcarriers, recipe.pilot_spacing
    ):
        require_counts(
            chips=recipe.chips[0] if chips is None else chips,
            subcarriers=recipe.subcarriers[0] if subcarriers is None else subcarriers,
            pilot_spacing=pilot_spacing or 0,
        )
    heard_s = recipe.duration_s
    if recipe.burst_s and recipe.burst_start_s and recipe.burst_start_s[0] < 0:
        heard_s = min(heard_s, recipe.burst_s[0] + recipe.burst_start_s[0])
    if "zp-ofdm" in recipe.modulations:
        silence_s = (
            (max(recipe.subcarriers) + 2) * max(recipe.guard_fraction) / recipe.bandwidth_hz[0]
        )
        if silence_s > 0.9 * heard_s > 0:
            raise ValueError(
                f"zp-ofdm's guard of up to {silence_s:.3g} s could leave a frame silent; "
                "raise samples or lower subcarriers"
            )
    if not recipe.burst_s:
        if recipe.burst_start_s or recipe.trim_s or any(recipe.pause_fraction):
            raise ValueError("burst_start_s, pause_fraction and trim_s need burst_s")
        return
    if max(recipe.pause_fraction, default=0) * recipe.slot_s[1] > 0.9 * heard_s > 0:
        raise ValueError("a pause could leave a frame silent; lower slot_s")
    least_s = _MIN_BINS_IN_BAND / recipe.bandwidth_hz[0]
    if recipe.burst_s[0] < least_s:
        raise ValueError(
            f"a burst in a band of {recipe.bandwidth_hz[0]:g} Hz lasts {least_s:.3g} s or more, "
            f"and burst_s is {recipe.burst_s[0]:g}"
        )
    for start_s in recipe.burst_start_s or ():
        if not least_s - recipe.burst_s[0] <= start_s <= recipe.duration_s - least_s:
            raise ValueError(
                f"a burst of {recipe.burst_s[0]:g} s from {start_s:g} s would miss the frame, "
                f"which lasts {recipe.duration_s:g} s"
            )


def _check_depths(recipe: "Recipe") -> None:
    rise_m = recipe.range_m[1] * math.tan(math.radians(min(recipe.seabed_slope_deg[0], 0)))
    if recipe.water_depth_m[0] + rise_m <= 0:
        raise ValueError(
            f"a slope of {recipe.seabed_slope_deg[0]:g} degrees leaves no water at "
            f"{recipe.range_m[1]:g} m"
        )
    for end, floor_m, below_m, heave_m in (
        ("source", recipe.water_depth_m[0], 0.0, recipe.source_heave_m[1]),
        (
            "receiver",
            recipe.water_depth_m[0] + rise_m,
            recipe.array_length_m,
            recipe.receiver_heave_m[1],
        ),
    ):
        depth_m, fraction = (getattr(recipe, f"{end}_depth_{unit}") for unit in ("m", "fraction"))
        if (depth_m is None) == (fraction is None):
            raise ValueError(f"give one of {end}_depth_m and {end}_depth_fraction")
        top_m, bottom_m = depth_m or [part * floor_m for part in fraction]
        if bottom_m + below_m + heave_m > floor_m:
            raise ValueError(
                f"the {end} at {bottom_m + below_m + heave_m:g} m would be under the seabed "
                f"at {floor_m:g} m"
            )
        if heave_m > top_m:
            raise ValueError(f"a heave of {heave_m:g} m would lift the {end} out of the water")


def _check_water(recipe: "Recipe") -> None:
    if recipe.profile != "thermocline":
        return
    if recipe.thermocline_top_fraction[1] + recipe.thermocline_thickness_fraction[1] > 1:
        raise ValueError("the thermocline's top and thickness fractions add up to more than 1")
    for surface_c, drop_c in zip(
        recipe.temperature_c, recipe.thermocline_drop_c[::-1], strict=True
    ):
        require_between(
            *MACKENZIE_LIMITS["temperature_c"],
            **{"temperature_c less thermocline_drop_c": surface_c - drop_c},
        )


def _check_surroundings(recipe: "Recipe") -> None:
    if recipe.tank_length_m:
        if recipe.slopes or recipe.waves or recipe.profile != "constant":
            raise ValueError('a tank has no slope and no waves, and its profile is "constant"')
        for size, far_m, room_m in (
            ("length", recipe.tank_source_x_m[1] + recipe.range_m[1], recipe.tank_length_m[0]),
            ("width", recipe.tank_source_y_m[1], recipe.tank_width_m[0]),
        ):
            if far_m > room_m:
                raise ValueError(f"an end at {far_m:g} m is beyond the tank's {size}, {room_m:g} m")
    if recipe.waves:
        from uwasim.ocean import Waves

        height_m = Waves(wind_mps=recipe.wind_mps[1]).significant_height_m[0]
        if recipe.slopes:
            raise ValueError("waves need a level seabed")
        if height_m > recipe.water_depth_m[0] / 2:
            raise ValueError(
                f"a wind of {recipe.wind_mps[1]:g} m/s raises waves of {height_m:.2g} m, too high "
                f"for {recipe.water_depth_m[0]:g} m of water"
            )
