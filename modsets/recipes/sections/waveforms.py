"""The settings of the waveform families, and the symbol rates that follow from them."""

from itertools import zip_longest
from typing import ClassVar

import numpy as np

from modsets.recipes.draws import Draws
from modsets.recipes.section import Need, Section, key
from modsets.recipes.sections.dataset import DatasetSection
from modsets.recipes.sections.signal import SignalSection
from modsets.recipes.values import Grid, Numbers, Span
from modsets.store.columns import Labels
from uwasim.core import Floats
from uwasim.waveforms import (
    DUTY_LIMITS,
    FSK_INDEX_LIMITS,
    GAUSSIAN_BT_LIMITS,
    GUARD_LIMITS,
    ROLL_OFF_LIMITS,
    WAVEFORM_FAMILIES,
    by_family,
    require_settings,
)

_LISTS = "fsk_index", "chips", "subcarriers", "guard_fraction", "pilot_spacing"
_RANGES = "roll_off", "gaussian_bt", "duty_cycle", "taper"
_IN_EVERY_STORE = "roll_off", "fsk_index"


def _class_with(setting: str) -> Need:
    def is_met(section: "WaveformSection") -> bool:
        names = section.dataset.modulations
        return any(
            setting in WAVEFORM_FAMILIES[name].settings
            for name in names
            if name in WAVEFORM_FAMILIES
        )

    first = next(name for name, family in WAVEFORM_FAMILIES.items() if setting in family.settings)
    return Need(f"a class such as {first}", is_met)


class WaveformSection(Section):
    """A setting has a column if some class uses it, which is NaN for the other classes."""

    title = "Waveforms"
    columns: ClassVar = {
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
    }
    signal_columns = ("roll_off", "drift_hz_per_s")

    dataset: DatasetSection
    signal: SignalSection

    roll_off: Span = key(
        (1.0, 1.0),
        "The root-raised-cosine pulse of PSK and QAM has this roll-off.",
        ROLL_OFF_LIMITS,
        needs=_class_with("roll_off"),
    )
    fsk_index: Grid = key(
        (1.0, 2.0),
        "FSK chooses its modulation index h from this list.",
        FSK_INDEX_LIMITS,
        needs=_class_with("fsk_index"),
    )
    gaussian_bt: Span = key(
        (0.3, 0.5),
        "The Gaussian filter of GFSK has this product of bandwidth and symbol time.",
        GAUSSIAN_BT_LIMITS,
        needs=_class_with("gaussian_bt"),
    )
    chips: Grid = key(
        (7.0, 15.0, 31.0),
        "DSSS chooses the length of its spreading code from this list.",
        needs=_class_with("chips"),
    )
    subcarriers: Grid = key(
        (64.0, 128.0, 256.0),
        "OFDM chooses its number of subcarriers from this list.",
        needs=_class_with("subcarriers"),
    )
    guard_fraction: Grid = key(
        (0.125, 0.25),
        "OFDM chooses its guard interval from this list, as a fraction of the useful symbol time.",
        GUARD_LIMITS,
        needs=_class_with("guard_fraction"),
    )
    pilot_spacing: Grid = key(
        (4.0, 8.0),
        "OFDM chooses the spacing of its pilots from this list, in subcarriers; 0 is no pilots.",
        needs=_class_with("pilot_spacing"),
    )
    time_bandwidth: Span = key(
        (20.0, 200.0),
        "A chirp has this time-bandwidth product, which is drawn log-uniformly.",
        (4, 1e7),
        needs=_class_with("sweep_hz"),
    )
    duty_cycle: Span = key(
        (0.2, 0.8),
        "A train of chirps or pings sounds for this fraction of the time.",
        DUTY_LIMITS,
        needs=_class_with("duty_cycle"),
    )
    taper: Span = key(
        (0.1, 0.5),
        "A chirp or a ping spends this fraction of its length rising or falling.",
        (0, 1),
        needs=_class_with("taper"),
    )
    drift_hz_per_s: Numbers = key(
        (0.0,), "The sent frequency drifts at a rate that is chosen from this list.", (-1e9, 1e9)
    )

    def check(self) -> None:
        for chips, subcarriers, pilot_spacing in zip_longest(
            self.chips, self.subcarriers, self.pilot_spacing
        ):
            require_settings(
                chips=self.chips[0] if chips is None else chips,
                subcarriers=self.subcarriers[0] if subcarriers is None else subcarriers,
                pilot_spacing=pilot_spacing or 0,
            )

    def longest_guards(self) -> dict[str, float]:
        """Return the longest silent guard of each class, in cycles of its bandwidth."""
        most = {name: np.array([max(getattr(self, name))]) for name in (*_LISTS, *_RANGES)}
        return {
            name: float(np.max(WAVEFORM_FAMILIES[name].guard_cycles(most)))
            for name in self.dataset.modulations
            if name in WAVEFORM_FAMILIES
        }

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        drawn: Labels = {}
        families = [draws.families[name] for name in self.dataset.turns]
        turn, bandwidth_hz = self.dataset.turn_of(draws.index), labels["bandwidth_hz"]
        for name in *_LISTS, *_RANGES, "sweep_hz":
            used = np.array([name in family.settings for family in families])
            if used.any() or name in _IN_EVERY_STORE:
                drawn[name] = np.where(used[turn], self._values(draws, name, bandwidth_hz), np.nan)
        if draws.waveform_files:
            files = np.full(turn.size, "", object)
            for name, splits in draws.waveform_files.items():
                for split, names in splits.items():
                    rows = (labels["modulation"] == name) & (labels["split"] == split)
                    if rows.any():
                        files[rows] = draws.chosen("waveform_file", names)[rows]
            drawn["waveform_file"] = files.astype(str)
        rate_hz = bandwidth_hz - np.abs(np.nan_to_num(drawn.get("sweep_hz", 0.0)))
        for family, rows, own in by_family(labels | drawn, draws.families):
            rate_hz[rows] /= family.width(own)
        if any(self.drift_hz_per_s):
            drawn["drift_hz_per_s"] = draws.chosen("drift_hz_per_s", self.drift_hz_per_s)
        return drawn | {"symbol_rate_hz": rate_hz}

    def _values(self, draws: Draws, name: str, bandwidth_hz: Floats) -> Floats:
        if name in _LISTS:
            return draws.chosen(name, getattr(self, name))
        if name in _RANGES:
            return draws.between(name, getattr(self, name))
        # The rest of the band is what a pulse of that length adds to its sweep.
        product = draws.log_between("time_bandwidth", self.time_bandwidth)
        return np.asarray(bandwidth_hz * (1 - 2 / product) * draws.chosen(name, [-1, 1]))
