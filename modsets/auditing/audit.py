"""The audit of a store, for leakage between its splits and for shortcuts to its labels."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import xarray
from numpy.typing import NDArray

from modsets.auditing import shortcuts
from modsets.store.places import Place
from modsets.store.provenance import copies, fingerprints
from modsets.store.provenance.contents import Provenance
from modsets.store.provenance.group_splits import SPLITS
from modsets.store.provenance.pieces import overlapping
from modsets.store.reader import CheckedFiles, Frames, open_dataset
from uwasim.core import Floats, Integers, Progress, default_workers, no_progress, run_tasks

OK, WARNING, LEAK, UNTESTABLE = "ok", "warning", "leak", "not testable"
_BLOCK_BYTES = 1 << 22
_MAX_IMBALANCE = 1.5
# Together these tell one traced channel from another.
_CHANNEL = (
    "range_m",
    "source_depth_m",
    "receiver_depth_m",
    "delay_spread_s",
    "transmission_loss_db",
)


class Finding(NamedTuple):
    """The outcome of one check of an audit.

    Attributes
    ----------
    check
        What was looked for, such as "duplicate frames".
    verdict
        One of "ok", "warning", "leak" and "not testable".
    detail
        What was found, or why the check could not be made.
    """

    check: str
    verdict: str
    detail: str


def audit(store: Place, *, on_progress: Progress = no_progress) -> list[Finding]:
    """Look for data leakage between a store's splits, class imbalance, and shortcuts to its labels.

    The splits may share no frames, payloads, channels, groups or sources. A shortcut is a trivial
    feature, such as power or bandwidth, that predicts the label. Every frame is read once.

    Parameters
    ----------
    store
        The store's folder or URL.
    on_progress
        A function that is called with "examples", the number read, and the number in the store.

    Returns
    -------
    list of Finding
        A named tuple for each check, with its name as `check`, its `verdict`, and a `detail` in
        words. A verdict is "ok", "warning", "leak" or "not testable".

    Raises
    ------
    StoreError
        If the store is unfinished or damaged.
    """
    files = CheckedFiles(store)
    dataset, frames = open_dataset(files), Frames(files)
    marks, measured = _read_all(frames, on_progress)
    split = np.select([dataset.split.values == name for name in SPLITS], range(len(SPLITS)))
    findings = [*_copies(copies.find_copies(frames, marks, split), split), *_shared(dataset, split)]
    if "sources" in dataset:
        findings.append(_shared_sources(Provenance(files), split))
    if np.ptp(split) == 0:
        reason = f"every frame is in {SPLITS[split[0]]}"
        findings = [
            Finding(check, UNTESTABLE, reason)
            if check.startswith("shared")
            else Finding(check, *rest)
            for check, *rest in findings
        ]
    for column in "modulation", "emitter":
        if column in dataset:
            values = dataset.get(f"{column}_name", dataset[column]).values
            rows = np.flatnonzero(values != ("" if values.dtype.kind == "U" else -1))
            names, labels = _numbered(values[rows])
            if len(names) > 1:
                findings.append(_balance(column, names, labels, split[rows]))
                findings += _shortcuts(dataset, measured, column, rows, labels, names)
    return findings


def _numbered(values: NDArray[Any]) -> tuple[list[Any], Integers]:
    numbers: dict[Any, int] = {}
    codes = [numbers.setdefault(value, len(numbers)) for value in values.tolist()]
    return list(numbers), np.array(codes, np.int64)


def _read_all(frames: Frames, on_progress: Progress) -> tuple[copies.Landmarks, Floats]:
    step = max(_BLOCK_BYTES // (8 * int(np.prod(frames.frame_shape))), 1)
    parts = {}

    def read(first: int, advance: Callable[[int], None]) -> None:
        block = frames.read(np.arange(first, min(first + step, frames.size)))
        block = block.reshape(len(block), -1, frames.frame_shape[-1])[:, 0]
        parts[first] = *copies.landmarks(block), shortcuts.measure(block)
        advance(len(block))

    firsts = range(0, frames.size, step)
    run_tasks(
        read,
        firsts,
        workers=default_workers(),
        on_progress=lambda done: on_progress("examples", done, frames.size),
    )
    keys, places, measured = map(np.concatenate, zip(*map(parts.pop, firsts), strict=True))
    return copies.Landmarks(keys, places), measured


def _copies(found: copies.Copies, split: Integers) -> Iterator[Finding]:
    for check, pairs in (
        ("duplicate frames", found.whole),
        ("overlapping frames", found.overlapping),
    ):
        apart = [pair for pair in pairs if split[pair[0]] != split[pair[1]]]
        if shown := apart or pairs:
            one, other = (f"{row} ({SPLITS[split[row]]})" for row in shown[0])
            where = "across splits" if apart else "within splits"
            detail = (
                f"at least {len(set(shown)):,} pairs {where}, such as examples {one} and {other}"
            )
            yield Finding(check, LEAK if apart else WARNING, detail)
        else:
            yield Finding(check, OK, "none")


def _shared(dataset: xarray.Dataset, split: Integers) -> Iterator[Finding]:
    def check(name: str, rows: Integers, values: NDArray[Any], verdict: str = LEAK) -> Finding:
        if values.dtype.kind in "if":
            codes = np.unique(values, axis=0, return_inverse=True)[1].ravel()
        else:
            codes = _numbered(values)[1]
        seen = np.zeros((codes.max(initial=0) + 1, len(SPLITS)), bool)
        seen[codes, split[rows]] = True
        shared = np.flatnonzero(seen.sum(axis=1) > 1)
        if not shared.size:
            return Finding(f"shared {name}", OK, "none")
        own = codes == shared[0]
        one, other = rows[own][np.unique(split[rows][own], return_index=True)[1][:2]]
        what = f"{values[own][0]}, in " if values.dtype.kind not in "if" else "that of "
        detail = f"{shared.size:,} in two splits or more, such as {what}examples {one} and {other}"
        return Finding(f"shared {name}", verdict, detail)

    everyone = np.arange(split.size)
    if "payload_seed" in dataset:
        yield check("payloads", everyone, dataset.payload_seed.values)
    if all(name in dataset for name in _CHANNEL):
        yield check("channels", everyone, np.column_stack([dataset[name] for name in _CHANNEL]))
    is_traced = "source_count" in dataset.attrs  # Its files are then compared by their sound.
    if "noise_recording" in dataset and not is_traced:
        uses = [
            (row, name)
            for row, names in enumerate(dataset.noise_recording.values.tolist())
            for name in filter(None, names.split(";"))
        ]
        rows, names = (
            np.array([row for row, _ in uses], np.int64),
            np.array([name for _, name in uses]),
        )
        # With fewer recordings than splits, each split has its own part of them.
        yield check(
            "noise recordings", rows, names, LEAK if "imported" in dataset.attrs else WARNING
        )
    if "waveform_file" in dataset:
        rows = np.flatnonzero(dataset.waveform_file.values != "")
        files = dataset.modulation.values[rows] + "/" + dataset.waveform_file.values[rows]
        yield check("waveform files", rows, files, WARNING if is_traced else LEAK)
    if "group" in dataset:
        yield check("groups", everyone, dataset.group.values)
        by_file = dataset.imported["group"] and "#" not in dataset.group.values[0]
        if by_file:  # They were split by something else, on purpose.
            yield check("recordings", everyone, dataset.recording.values, WARNING)


def _shared_sources(provenance: Provenance, split: Integers) -> Finding:
    owners, pieces = provenance.pieces(np.arange(split.size))
    matches = fingerprints.matches(provenance.prints, provenance.prints)
    for number, name in enumerate(SPLITS[:-1]):
        later = split[owners] > number
        shared = overlapping(pieces[later], pieces[split[owners] == number], matches)
        if (rows := np.unique(owners[later][shared])).size:
            first = f"example {rows[0]} ({SPLITS[split[rows[0]]]})"
            return Finding(
                "shared sources",
                LEAK,
                f"{rows.size:,} frames have sound of {name}, such as {first}",
            )
    return Finding("shared sources", OK, "none")


def _balance(column: str, names: list[Any], labels: Integers, split: Integers) -> Finding:
    counts = np.zeros((len(SPLITS), len(names)), np.int64)
    np.add.at(counts, (split, labels), 1)
    used = [(name, row) for name, row in zip(SPLITS, counts, strict=True) if row.any()]
    where, worst = min(used, key=lambda pair: pair[1].min() / pair[1].max())
    verdict = WARNING if worst.max() > _MAX_IMBALANCE * worst.min() else OK
    detail = (
        f"{where} has from {worst.min():,} of {names[worst.argmin()]} to "
        f"{worst.max():,} of {names[worst.argmax()]}"
    )
    return Finding(f"balance of {column}", verdict, "even" if np.ptp(worst) == 0 else detail)


def _shortcuts(
    dataset: xarray.Dataset,
    measured: Floats,
    column: str,
    rows: Integers,
    labels: Integers,
    names: list[Any],
) -> Iterator[Finding]:
    def known(name: str, otherwise: Floats | None) -> Floats | None:
        """Prefer what a store says: a measured band differs between waveforms of one bandwidth."""
        values = dataset[name].values[rows] if name in dataset else np.array(np.nan)
        return values if np.isfinite(values).all() else otherwise

    power, center, width = measured[rows].T
    level = known("level_db", power)
    features = {
        "power": None if level is None else level.round(1),
        "bandwidth": known("bandwidth_hz", width),
        "carrier offset": known("center_hz", center),
        "SNR": known("snr_db", None),
    }
    single = {name: values[:, None] for name, values in features.items() if values is not None}
    groups = (
        _numbered(dataset.group.values[rows])[1] if "group" in dataset else np.arange(rows.size)
    )
    independent = shortcuts.groups_of_each_class(labels, groups)
    reason = f"all frames of {names[independent.argmin()]} are of one recording or group"
    # Classes with a single group cannot be held out, but the others can still be compared.
    if np.count_nonzero(independent > 1) > 1 and independent.min() < 2:
        yield Finding(f"{column} from trivial features", UNTESTABLE, reason)
        kept = independent[labels] > 1
        single = {name: values[kept] for name, values in single.items()}
        labels, groups = np.unique(labels[kept], return_inverse=True)[1], groups[kept]
        independent = independent[independent > 1]
    for name, values in (single | {"all of those": np.hstack(list(single.values()))}).items():
        if independent.min() < 2:
            yield Finding(f"{column} from {name}", UNTESTABLE, reason)
            continue
        score = shortcuts.score(values, labels, groups)
        detail = f"{score.accuracy:.1%} right, where chance is {score.chance:.1%}"
        verdict = LEAK if score.beats_chance(standard_errors=4) else OK
        if verdict == OK and score.beats_chance(standard_errors=0 if "group" in dataset else 2):
            verdict, detail = WARNING, f"{detail}; too few independent examples to be sure"
        yield Finding(f"{column} from {name}", verdict, detail)
