"""The label columns of an import, with one value for each cut."""

import re
from collections import defaultdict
from typing import Any
from unicodedata import normalize

import numpy as np

from modsets.examples.labels import UNITS, Labels
from modsets.examples.splits import SPLITS
from modsets.importing.dealing import deal
from modsets.importing.label_table import Row
from modsets.importing.options import Options
from modsets.importing.planning import Cut
from modsets.recipes.emitters import UNLABELLED

_ALWAYS = ("snr_db", "center_hz", "bandwidth_hz")
_WORKED_OUT = ("modulation", "emitter", "split", "group", "start_s", "level_db")
_WHOLE = ("payload_seed", "channel_seed", "channel_hydrophone", "path_count", "recording_channel")
_SPLIT_NAMES = {"training": "train", "val": "validation", "valid": "validation", "testing": "test"}


def cut_labels(cuts: list[Cut], options: Options, notes: list[str]) -> Labels:
    rows = [cut.segment.row for cut in cuts]
    present = {name for row in rows for name in row}
    listed = ", ".join(sorted(present - {"line"})) or "none"
    label = options.label_column or "label"
    for name in options.label_column, options.group:
        if name and name not in present | {"folder"}:
            raise ValueError(f"no column {name} has values; there are {listed}")
    has_table = any("line" in row and ", line " in row["line"] for row in rows)
    if has_table and not present & {
        label,
        "modulation",
        "emitter",
        "split",
        "group",
        options.group,
    }:
        raise ValueError(
            "the table has no column label, modulation or emitter; name one of "
            f"{listed} with --label-column"
        )
    columns = {"modulation": "modulation", "emitter": "emitter"}
    if label in present:
        columns[options.label_kind] = label
    elif options.label_kind == "emitter" and "emitter" not in present:
        raise ValueError("there are no labels to take as emitters")

    for column in columns.values():
        _require_one_spelling(_texts(rows, column))
    labels: Labels = {"modulation": np.array(_texts(rows, columns["modulation"]))}
    labels["modulation"] = np.strings.lower(labels["modulation"])
    if columns["emitter"] in present:
        labels |= _emitters(_texts(rows, columns["emitter"]))
    own: dict[str, list[Any]] = {
        "recording": [cut.recording.file.name for cut in cuts],
        "recording_channel": [cut.channel or 0 for cut in cuts],
        "recording_carrier_hz": [cut.carrier_hz or np.nan for cut in cuts],
    }
    for name in UNITS.keys() - _WORKED_OUT & (present | {*_ALWAYS, *own}):
        labels.setdefault(name, _carried(rows, name, own.get(name)))
    labels["group"] = np.array(_groups(cuts, options.group or "group"))
    labels["split"] = np.array(_splits(cuts, labels, options))
    _require_apart(cuts, labels)
    if "split" not in present:
        notes += _gaps(labels, options)
    return labels


def _gaps(labels: Labels, options: Options) -> list[str]:
    """Say which splits lack a class, since groups are never divided to fill them."""
    column = labels.get("emitter_name", labels.get("emitter", labels["modulation"]))
    classes, gaps = set(column.tolist()) - {"", UNLABELLED}, []
    for split, share in zip(SPLITS, options.split_shares, strict=True):
        own = set(column[labels["split"] == split].tolist())
        absent = [str(name) for name in sorted(classes - own)]
        if share and (absent or not own):
            more = f" or {len(absent) - 3} more" if absent[3:] else ""
            gaps.append(f"{split} has no {', '.join(absent[:3]) + more if own else 'frames'}")
    return [f"There are too few groups to fill every split: {'; '.join(gaps)}."] if gaps else []


def _texts(rows: list[Row], name: str) -> list[str]:
    # A spreadsheet may write the number 3 as 3.0.
    cells = (normalize("NFKC", str(row.get(name, ""))) for row in rows)
    return [" ".join(cell.split()).removesuffix(".0") for cell in cells]


def _require_one_spelling(names: list[str]) -> None:
    """Refuse labels that differ only in their punctuation, which would divide a class."""
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(name.casefold() for name in names):
        key = re.sub(r"(?<=\D)[ ._-](?=\w)|(?<=\w)[ ._-](?=\D)|\.$", "", name)
        if spellings.setdefault(key, name) != name:
            raise ValueError(
                f"the labels {spellings[key]!r} and {name!r} look like one; spell them alike"
            )


def _emitters(names: list[str]) -> Labels:
    """Keep emitters that are numbers, and number any others in the order of their names."""
    blank = {"", str(UNLABELLED)}
    if all(name in blank or (name.isdecimal() and len(name) < 10) for name in names):
        return {"emitter": np.array([UNLABELLED if name in blank else int(name) for name in names])}
    spellings = {name.casefold(): name for name in sorted(set(names) - blank, reverse=True)}
    numbers = {key: number for number, key in enumerate(sorted(spellings))}
    return {
        "emitter": np.array([numbers.get(name.casefold(), UNLABELLED) for name in names]),
        "emitter_name": np.array([spellings.get(name.casefold(), "") for name in names]),
    }


def _carried(rows: list[Row], name: str, usual: list[Any] | None) -> np.ndarray:
    """Return a column of ours as the table gives it."""
    blank = "" if UNITS[name] is None else np.nan
    values = [row.get(name, usual[n] if usual else blank) for n, row in enumerate(rows)]
    column = np.array(values, str if UNITS[name] is None else np.float64)
    return column.astype(np.int64) if name in _WHOLE and np.isfinite(column).all() else column


def _groups(cuts: list[Cut], column: str) -> list[str]:
    """Name what must stay together. Copies of a recording go by the name of the first."""
    originals: dict[str, str] = {}
    groups = []
    for cut, given in zip(cuts, _texts([cut.segment.row for cut in cuts], column), strict=True):
        file, row = cut.recording.file, cut.segment.row
        name = originals.setdefault(cut.recording.survey.digest, file.name)
        if column == "folder" and not given:
            given = file.name.rpartition("/")[0] or "."
        elif column != "group" and not given:
            raise ValueError(f"{row['line']} has no {column}, which decides its split")
        groups.append(given or (f"{name}#{row['row']:.0f}" if cut.recording.has_rows else name))
    return groups


def _splits(cuts: list[Cut], labels: Labels, options: Options) -> list[str]:
    rows = [cut.segment.row for cut in cuts]
    given = [_SPLIT_NAMES.get(name.lower(), name.lower()) for name in _texts(rows, "split")]
    if any(given):
        # A recording that the table leaves out has only the name of its file.
        given = [
            "train" if row.keys() == {"line"} else name
            for row, name in zip(rows, given, strict=True)
        ]
        for row, name in zip(rows, given, strict=True):
            if name not in SPLITS:
                raise ValueError(f"{row['line']}: split must be {', '.join(SPLITS)}, got {name!r}")
        return given
    emitters = labels.get("emitter", np.full(len(cuts), UNLABELLED))
    named = (labels["modulation"] != "") | (emitters != UNLABELLED)
    # Unlabelled frames beside labelled ones serve only for pretraining, unless their group is held.
    dealt = np.flatnonzero(named | ~named.any())
    groups = np.strings.lower(labels["group"])
    splits = deal(
        groups[dealt].tolist(),
        list(zip(labels["modulation"][dealt].tolist(), emitters[dealt].tolist(), strict=True)),
        [cuts[index].starts.size for index in dealt],
        shares=options.split_shares,
        seed=options.seed,
    )
    split_of = dict(zip(groups[dealt].tolist(), splits, strict=True))
    return [split_of.get(group, "train") for group in groups.tolist()]


def _require_apart(cuts: list[Cut], labels: Labels) -> None:
    """Refuse a table that puts the same sound in two splits, in one file or in copies of it."""
    by_sound = defaultdict(list)
    for cut, split in zip(cuts, labels["split"].tolist(), strict=True):
        by_sound[cut.recording.survey.digest].append((cut.segment, split))
    for segments in by_sound.values():
        latest: dict[str, Any] = {}
        for segment, split in sorted(segments, key=lambda pair: pair[0].start):
            for other, earlier in latest.items():
                if other != split and earlier.stop > segment.start:
                    raise ValueError(
                        f"the same sound would be in {other} ({earlier.row['line']}) and in "
                        f"{split} ({segment.row['line']})"
                    )
            if split not in latest or segment.stop > latest[split].stop:
                latest[split] = segment
