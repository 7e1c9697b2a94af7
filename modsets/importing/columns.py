"""The label columns of an import, with one value for each cut."""

import re
from collections import Counter
from typing import Any
from unicodedata import normalize

import numpy as np

from modsets.importing.cuts import Cut
from modsets.recipes.recipe import UNITS
from modsets.recipes.sections.dataset import UNLABELLED
from modsets.store.columns import Labels

_ALWAYS = ("snr_db", "center_hz", "bandwidth_hz")
_WORKED_OUT = {
    "modulation",
    "emitter",
    "emitter_name",
    "split",
    "group",
    "sources",
    "start_s",
    "level_db",
}
_WHOLE = ("payload_seed", "channel_seed", "channel_hydrophone", "path_count", "recording_channel")
_NUMBER = re.compile(r"(0|[1-9]\d{0,8})")


def cut_labels(cuts: list[Cut], notes: list[str]) -> Labels:
    """Return all but the columns about splits."""
    given = [cut.segment.annotation.columns for cut in cuts]
    labels: Labels = {
        "modulation": np.array(_one_spelling([cut.segment.modulation for cut in cuts], notes))
    }
    present = {name for columns in given for name in columns}
    if any(names := [cut.segment.emitter for cut in cuts]) or "emitter" in present:
        labels |= _emitters(
            _one_spelling(names, notes), [columns.get("emitter") for columns in given]
        )
    bands_hz = [cut.band_hz or (np.nan, np.nan) for cut in cuts]
    own: dict[str, list[Any]] = {
        "recording": [cut.recording.file.name for cut in cuts],
        "recording_channel": [cut.channel or 0 for cut in cuts],
        "recording_carrier_hz": [cut.carrier_hz or np.nan for cut in cuts],
        "center_hz": [
            sum(band) / 2 - cut.carrier_hz for cut, band in zip(cuts, bands_hz, strict=True)
        ],
        "bandwidth_hz": [high - low for low, high in bands_hz],
    }
    for name in UNITS.keys() - _WORKED_OUT & (present | {*_ALWAYS, *own}):
        usual = own.get(name) or ["" if UNITS[name] is None else np.nan] * len(cuts)
        values = [columns.get(name, value) for columns, value in zip(given, usual, strict=True)]
        column = np.array(values, str if UNITS[name] is None else np.float64)
        labels[name] = (
            column.astype(np.int64) if name in _WHOLE and np.isfinite(column).all() else column
        )
    return labels


def _one_spelling(names: list[str], notes: list[str]) -> list[str]:
    """Join names that differ only in letter case. Refuse those that differ only in punctuation."""
    usual: dict[str, str] = {}
    spellings: dict[str, str] = {}
    chosen = {}
    for name, _ in sorted(Counter(names).items(), key=lambda pair: (-pair[1], pair[0].swapcase())):
        folded = normalize("NFC", name).casefold()
        chosen[name] = usual.setdefault(folded, name)
        if chosen[name] != name:
            notes.append(f"The labels {name!r} and {chosen[name]!r} are taken as one.")
        key = re.sub(r"(?<=\D)[ ._-](?=\w)|(?<=\w)[ ._-](?=\D)|\.$", "", folded)
        if spellings.setdefault(key, chosen[name]) != chosen[name]:
            raise ValueError(
                f"the labels {spellings[key]!r} and {name!r} look like one; spell them alike"
            )
    return [chosen[name] for name in names]


def _emitters(names: list[str], numbers: list[Any]) -> Labels:
    """Keep emitters that are numbers, and number any others in the order of their names."""
    distinct = set(names) - {""}
    # A column of numbers with gaps is saved as 1.0, 2.0 and so on.
    for suffix in "", ".0":
        if all(
            name.endswith(suffix) and _NUMBER.fullmatch(name.removesuffix(suffix))
            for name in distinct
        ):
            return {"emitter": np.array([int(float(name or UNLABELLED)) for name in names])}
    # An export has both, and keeps its numbers.
    pairs = {(name, str(number)) for name, number in zip(names, numbers, strict=True) if name}
    known = {name: int(number) for name, number in pairs if _NUMBER.fullmatch(number)}
    if not len(pairs) == len(distinct) == len(set(known.values())):
        known = {name: number for number, name in enumerate(sorted(distinct, key=str.casefold))}
    return {
        "emitter": np.array([known.get(name, UNLABELLED) for name in names]),
        "emitter_name": np.array(names),
    }
