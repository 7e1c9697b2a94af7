"""The group, the split and the sources of each cut of an import."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from modsets.importing.annotations.annotation import split_name
from modsets.importing.cuts import Cut
from modsets.importing.overlaps import overlapping_rows
from modsets.importing.settings import USUAL_SHARES, ImportSettings
from modsets.recipes.sections.dataset import UNLABELLED
from modsets.store.columns import Labels
from modsets.store.provenance.group_splits import SPLITS, deal
from modsets.store.provenance.pieces import listed, piece

Originals = dict[int, tuple[int, float]]


def split_labels(
    cuts: list[Cut],
    labels: Labels,
    originals: Originals,
    settings: ImportSettings,
    notes: list[str],
) -> Labels:
    given = _given_splits(cuts)
    if all(given) and (settings.seed or settings.split_shares != USUAL_SHARES):
        option = "seed" if settings.seed else "split_shares"
        raise ValueError(f"`{option}` deals recordings to splits, and these have theirs already")
    keys, names = _groups(cuts, originals, settings.group or "group", may_join=not any(given))
    splits = given if all(given) else _dealt(cuts, labels, keys, given, settings)
    _require_apart(cuts, splits, originals)
    found = {"group": np.array(names), "split": np.array(splits)}
    if not all(given):
        notes += _gaps(labels | found, settings)
    return found | {"sources": np.array(_sources(cuts, keys, splits))}


def _given_splits(cuts: list[Cut]) -> list[str]:
    """Return the splits that a table or the folders give, or nothing."""
    written = [str(cut.segment.annotation.columns.get("split", "")) for cut in cuts]
    is_listed = any(written)
    splits = []
    for cut, name in zip(cuts, written, strict=True):
        annotation = cut.segment.annotation
        split = split_name(name) or cut.segment.split
        if is_listed and not split and annotation.where == str(cut.recording.file.path):
            split = "train"  # The table leaves this recording out.
        if is_listed and split not in SPLITS:
            raise ValueError(f"{annotation.where}: split must be {', '.join(SPLITS)}, got {name!r}")
        splits.append(split)
    return splits


def _sound(cut: Cut) -> int:
    """Return the number of a cut's recording. Each row of an array counts as one."""
    prescan = cut.recording.prescan
    return (
        int(prescan.row_ids[cut.segment.annotation.row or 0])
        if prescan.row_ids.size
        else prescan.id
    )


def _groups(
    cuts: list[Cut], originals: Originals, column: str, *, may_join: bool
) -> tuple[list[str], list[str]]:
    """Return what each cut is dealt by, which no other recording changes, and a name for it."""
    keys = []
    names: dict[str, tuple[str, bool]] = {}  # With whether it is that of the original.
    homes: dict[Hashable, dict[Hashable, set[str]]] = defaultdict(lambda: defaultdict(set))
    for cut in cuts:
        file, annotation, sound = cut.recording.file, cut.segment.annotation, _sound(cut)
        given = annotation.group if column == "group" else str(annotation.columns.get(column, ""))
        given = re.sub(r"^(\d+)\.0$", r"\1", given)  # As a spreadsheet may write a number.
        if not given and column in ("folder", "file"):
            given = file.name if column == "file" else file.name.rpartition("/")[0] or "."
        elif not given and column != "group" and annotation.where != str(file.path):
            raise ValueError(f"{annotation.where} has no {column}, which decides its split")
        original = originals.get(sound, (sound, 0))[0]
        keys.append(key := f"group {given.casefold()}" if given else piece(original))
        if key not in names or (sound == original and not given and not names[key][1]):
            own = f"{file.name}#{annotation.row or 0}" if cut.recording.row_samples else file.name
            names[key] = given or own, sound == original
        homes[original][file, annotation.row].add(key)
    if may_join:
        # Copies under two groups join them, and so do windows that share samples.
        pairs = [
            (min(places[0]), min(other))
            for places in map(list, (home.values() for home in homes.values()))
            for other in places[1:]
            if len(places[0]) == len(other) == 1
        ]
        pairs += [
            (keys[one], keys[other])
            for one, other in overlapping_rows(cuts)
            if not keys[one].startswith("group")
        ]
        firsts = _firsts(pairs)
        keys = [firsts.get(key, key) for key in keys]
    return keys, [names[key][0] for key in keys]


def _firsts(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the least of the keys that each is joined to, however indirectly."""
    parents: dict[str, str] = {}

    def first(key: str) -> str:
        while parents.setdefault(key, key) != key:
            parents[key] = parents[parents[key]]
            key = parents[key]
        return key

    for pair in pairs:
        least, other = sorted(map(first, pair))
        parents[other] = least
    return {key: first(key) for key in list(parents)}


def _dealt(
    cuts: list[Cut], labels: Labels, keys: list[str], given: list[str], settings: ImportSettings
) -> list[str]:
    emitters = labels.get("emitter", np.full(len(cuts), UNLABELLED))
    named = (labels["modulation"] != "") | (emitters != UNLABELLED)
    held = {key: split for key, split in zip(keys, given, strict=True) if split}
    groups: dict[str, dict[Hashable, int]] = defaultdict(dict)
    # Unlabelled frames beside labelled ones serve only for pretraining, unless their group is held.
    for index in np.flatnonzero(named | ~named.any()).tolist():
        if keys[index] not in held:
            groups[keys[index]][labels["modulation"][index], emitters[index]] = 1
    dealt = held | deal(groups, shares=settings.split_shares, seed=settings.seed)
    return [split or dealt.get(key, "train") for key, split in zip(keys, given, strict=True)]


def _require_apart(cuts: list[Cut], splits: list[str], originals: Originals) -> None:
    """Refuse to put the same sound in two splits, in one file or in copies of it."""
    by_sound = defaultdict(list)
    for cut, split in zip(cuts, splits, strict=True):
        number, rate_hz = cut.recording.prescan.id, cut.recording.stream.sample_rate_hz
        original, lag_s = originals.get(number, (number, 0.0))
        start_s, stop_s = (
            sample / rate_hz + lag_s for sample in (cut.segment.start, cut.segment.stop)
        )
        by_sound[original].append((start_s, stop_s, split, cut.segment.annotation.where))
    for segments in by_sound.values():
        latest: dict[str, Any] = {}
        for start_s, stop_s, split, where in sorted(segments):
            for other, (until_s, earlier) in latest.items():
                if other != split and until_s > start_s + 1e-9:
                    raise ValueError(
                        f"the same sound would be in {other} ({earlier}) and in {split} ({where})"
                    )
            latest[split] = max(latest.get(split, (stop_s, where)), (stop_s, where))


def _sources(cuts: list[Cut], keys: list[str], splits: list[str]) -> list[str]:
    """Name each cut's whole recording, unless the user has divided that among groups or splits."""
    sounds = list(map(_sound, cuts))
    parts = Counter(sound for sound, *_ in set(zip(sounds, keys, splits, strict=True)))
    sources = []
    for cut, sound in zip(cuts, sounds, strict=True):
        annotation, rate_hz = cut.segment.annotation, cut.recording.stream.sample_rate_hz
        origin = (annotation.row or 0) * (cut.recording.row_samples or 0)
        times_s = [(sample - origin) / rate_hz for sample in (cut.segment.start, cut.segment.stop)]
        own = piece(sound, *times_s * (parts[sound] > 1))
        carried = str(annotation.columns.get("sources", ""))
        sources.append(carried if annotation.is_exported else listed([carried, own]))
    return sources


def _gaps(labels: Labels, settings: ImportSettings) -> list[str]:
    """Say which splits lack a class, since groups are never divided to fill them."""
    column = labels.get("emitter_name", labels.get("emitter", labels["modulation"]))
    classes, gaps = set(column.tolist()) - {"", UNLABELLED}, []
    for split, share in zip(SPLITS, settings.split_shares, strict=True):
        own = set(column[labels["split"] == split].tolist())
        absent = [str(name) for name in sorted(classes - own)]
        if share and (absent or not own):
            more = f" or {len(absent) - 3} more" if absent[3:] else ""
            gaps.append(f"{split} has no {', '.join(absent[:3]) + more if own else 'frames'}")
    if not gaps:
        return []
    return [f"There are too few groups to fill every split: {'; '.join(gaps)}. Try another seed."]
