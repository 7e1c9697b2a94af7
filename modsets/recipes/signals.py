"""The settings of waveforms beyond plain PSK and FSK, of users' own, and of bursts."""

from pydantic.dataclasses import dataclass

from modsets.recipes.custom_waveforms import References
from modsets.recipes.fields import CHECKED, setting
from modsets.recipes.surroundings import SurroundingSettings
from modsets.recipes.values import Grid, Numbers, Span
from uwasim.waveforms import DUTY_LIMITS, GAUSSIAN_BT_LIMITS, GUARD_LIMITS


@dataclass(frozen=True, kw_only=True, slots=True, config=CHECKED)
class SignalSettings(SurroundingSettings):
    own_waveforms: References = setting(
        (), 'Classes of your own: "file.py:function" or a folder.', section="Waveforms"
    )
    gaussian_bt: Span = setting((0.3, 0.5), "Of GFSK's filter.", GAUSSIAN_BT_LIMITS)
    chips: Grid = setting((7.0, 15.0, 31.0), "A list to choose DSSS's length of code from.")
    subcarriers: Grid = setting((64.0, 128.0, 256.0), "A list to choose OFDM's from.")
    guard_fraction: Grid = setting((0.125, 0.25), "A list; of OFDM's useful time.", GUARD_LIMITS)
    pilot_spacing: Grid = setting((4.0, 8.0), "A list; in subcarriers, or 0 for no pilots.")
    time_bandwidth: Span = setting(
        (20.0, 200.0), "A chirp's length times its bandwidth; even in its logarithm.", (4, 1e7)
    )
    duty_cycle: Span = setting((0.2, 0.8), "Of a train of chirps or pings.", DUTY_LIMITS)
    taper: Span = setting((0.1, 0.5), "The share of each that rises or falls.", (0, 1))
    drift_hz_per_s: Numbers = setting((0.0,), "A list; of the sender's frequency.", (-1e9, 1e9))

    burst_s: Span | None = setting(
        None, "Set, the signal lasts so long; even in its logarithm.", (1e-6, 1e6), "Bursts"
    )
    burst_start_s: Span | None = setting(None, "Unset, it is anywhere that the burst fits.")
    pause_fraction: Numbers = setting((0.0,), "A list; of each slot, left silent.", (0, 0.9))
    slot_s: Span = setting((0.06, 0.06), "Slots follow each other through a burst.", (1e-6, 1e6))
    trim_s: Span | None = setting(None, "Set, all further from the burst is zero.", (0, 1e6))
