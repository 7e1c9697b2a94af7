"""Draws each example's settings, which become the store's label columns."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from modsets.recipes.draws import Draws
from modsets.recipes.recipe import SECTIONS, draw_sections
from modsets.recipes.values import NOISE_CLASS
from modsets.store.columns import Labels
from modsets.synthesis.materials import Materials

_OF_SIGNALS = [name for section in SECTIONS.values() for name in section.signal_columns]


def draw_labels(materials: Materials, start: int, stop: int) -> Labels:
    """Draw the settings of a run of examples."""
    draws = Draws(
        index=np.arange(start, stop),
        uniform=partial(materials.streams.uniform, start=start, count=stop - start),
        families=materials.families,
        waveform_files=materials.own.files if materials.own else {},
    )
    return draw_sections(materials.recipe, draws)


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
