"""The import of recordings, whose labelled segments become a store's examples."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from modsets.importing.columns import cut_labels
from modsets.importing.cuts import Cut, choose_form, plan_cuts
from modsets.importing.files import find_files
from modsets.importing.segments import read_recordings
from modsets.importing.settings import USUAL_SHARES, ImportSettings
from modsets.importing.splits import split_labels
from modsets.recipes.files import load_recipe
from modsets.recipes.recipe import UNITS, Recipe
from modsets.store.columns import Labels
from modsets.store.job import on_threads, write_store
from modsets.store.places import Place, locate, stem_of
from modsets.store.provenance import fingerprints
from modsets.store.reader import open_dataset
from uwasim.core import Integers, Progress, Samples, Stream, no_progress, resample, run_starts
from uwasim.io import guarding_inputs
from uwasim.noise import mean_power, scale_rows

_UNIT_POWER = 1e-5  # Frames this near it are kept to the bit.


@guarding_inputs()
def import_recordings(
    paths: Place | Sequence[Place],
    out: Place | None = None,
    *,
    labels: Place = "auto",
    label_kind: str = "modulation",
    label_column: str | None = None,
    group: str | None = None,
    like: Place | None = None,
    samples: int | None = None,
    hop: int | None = None,
    sample_rate_hz: float | None = None,
    carrier_hz: float | None = None,
    input_rate_hz: float | None = None,
    datatype: str | None = None,
    variable: str | None = None,
    sample_axis: int | None = None,
    tune: str | None = None,
    channels: str | None = None,
    split_shares: str | Sequence[float] = USUAL_SHARES,
    seed: int = 0,
    workers: int | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
) -> Path:
    """Cut recordings into complex baseband frames of unit power, and write them as a store.

    Every sample is read before anything is written. The same call resumes an unfinished store.

    Parameters
    ----------
    paths
        WAV, FLAC, SigMF, raw IQ, NumPy, MATLAB or HDF5 files, and folders of them.
    out
        The store's folder or URL. By default it is the first path's name with `.zarr`, in the
        current folder.
    labels
        Where the labels are: "folder", "annotations" for those in the files, "none", or the path
        of a CSV, Raven or Audacity table or of a folder of them. "auto" takes a file's own
        annotations if it has any, and otherwise the name of its subfolder.
    label_kind
        Whether each label names a "modulation" or an "emitter".
    label_column
        The column of the table that holds the labels.
    group
        A column of the table, or "folder". Frames that have one value in it stay in one split. By
        default each recording does, or each value of a column named `group`.
    like
        A store or a recipe whose sample rate, carrier and frame length to take where they are not
        given, so that the two can be trained on together.
    samples
        The length of a frame. By default it is the length that all labelled segments share, or
        else 4096.
    hop
        The step from one frame to the next, in the frames' samples. By default it is one frame.
    sample_rate_hz
        The sample rate of the frames. By default they hold the slowest recording's whole band.
    carrier_hz
        The frequency that the frames are centred on. By default it is a complex recording's own
        carrier, or half of the frames' sample rate for a real one.
    input_rate_hz
        The sample rate of files that do not state it.
    datatype
        The type of the samples in raw files, by SigMF's names, such as "cu8" or "ci16_le".
    variable
        The array of a MATLAB or HDF5 file that holds the samples.
    sample_axis
        The axis of an array along which time runs.
    tune
        Whether to centre all frames on their "signal", or to keep them "fixed" on the carrier. By
        default they move only to a labelled band, and a labelled signal that lies outside them is
        refused.
    channels
        Whether to make examples of "each" channel or only of the "first", to keep them together
        as an "array", or to take two as "iq".
    split_shares
        The proportions of the train, validation and test splits, by default 7 : 1 : 2.
    seed
        The seed that deals the groups to the splits.
    workers
        The number of threads. By default there is one for each core, up to 8.
    overwrite
        Whether to replace a store that is there. Nothing else is ever deleted.
    on_progress
        A function that is called with "examples", the number written, and the number to write.

    Returns
    -------
    pathlib.Path
        The store.

    Raises
    ------
    ValueError
        If a recording or a table is damaged or unclear, or a setting does not suit them.
    StoreError
        If something else is at `out`, or its disk has too little room.
    """
    given = [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
    if not given:
        raise ValueError("no recordings were given")
    if like is not None:
        like_rate_hz, like_carrier_hz, like_samples = _frames_of(like)
        sample_rate_hz = like_rate_hz if sample_rate_hz is None else sample_rate_hz
        carrier_hz = like_carrier_hz if carrier_hz is None else carrier_hz
        samples = like_samples if samples is None else samples
    engine = on_threads(workers)
    store = locate(f"{stem_of(given[0])}.zarr" if out is None else out)
    settings = ImportSettings(
        labels=fspath(labels),
        label_kind=label_kind,
        label_column=label_column,
        group=group,
        samples=samples,
        hop=hop,
        sample_rate_hz=sample_rate_hz,
        carrier_hz=carrier_hz,
        input_rate_hz=input_rate_hz,
        datatype=datatype,
        variable=variable,
        sample_axis=sample_axis,
        tune=tune,
        channels=channels,
        split_shares=Recipe(split_shares=split_shares).dataset.split_shares,
        seed=seed,
    )
    source = Importer(given, settings)
    write_store(
        store, source, keep_clean=False, overwrite=overwrite, engine=engine, on_progress=on_progress
    )
    return store


def _frames_of(like: Place) -> tuple[float, float, int]:
    """Return the sample rate, the carrier and the frame length of a store or a recipe."""
    if "://" in str(like) or Path(like).is_dir():
        dataset = open_dataset(like)
        return dataset.sample_rate_hz, dataset.carrier_hz, dataset.sizes["sample"]
    signal = load_recipe(like).signal
    return signal.sample_rate_hz, signal.carrier_hz, signal.samples


class Importer:
    """Some recordings as the supplier of a store's examples."""

    def __init__(self, paths: list[Path], settings: ImportSettings) -> None:
        self.notes: list[str] = []
        self.units = UNITS
        self.defaults: dict[str, Any] = {}
        self._name, self._settings = stem_of(paths[0]), settings
        files = find_files(
            paths, self.notes, raw=bool(settings.datatype), arrays=bool(settings.variable)
        )
        self._recordings = read_recordings(files, settings, self.notes)
        form = self.form = choose_form(self._recordings, settings)
        widest_hz = max(np.ptp(recording.stream.limits_hz) for recording in self._recordings)
        if (
            not settings.sample_rate_hz
            and form.sample_rate_hz < 0.999 * widest_hz
            and not self._recordings[0].segments[0].annotation.is_exported
        ):
            self.notes.append("The recordings differ in rate, and the slowest sets the band.")
        # An export's frames are known by what they were made from, which its table carries.
        self._prints = fingerprints.joined(
            recording.prescan.prints
            for recording in self._recordings
            if not recording.segments[0].annotation.is_exported
        )
        originals = fingerprints.originals(self._prints)
        self.cuts = plan_cuts(self._recordings, originals, form, settings, self.notes)
        self.cut_labels = cut_labels(self.cuts, self.notes)
        self.cut_labels |= split_labels(self.cuts, self.cut_labels, originals, settings, self.notes)
        self.first_rows = run_starts(np.array([cut.starts.size for cut in self.cuts]))
        self.frame_shape: tuple[int, ...] = (form.hydrophones, form.samples)[
            form.hydrophones == 1 :
        ]
        self.notes = [self._summary(), *dict.fromkeys(self.notes)]

    @property
    def examples(self) -> int:
        return int(self.first_rows[-1])

    def files(self) -> dict[str, bytes]:
        return {fingerprints.FILE: self._prints.to_bytes()}

    def attributes(self) -> dict[str, Any]:
        sounds = sorted({recording.prescan.digest for recording in self._recordings})
        cuts = hashlib.sha256(
            json.dumps({k: v.tolist() for k, v in self.cut_labels.items()}, sort_keys=True).encode()
        )
        for cut in self.cuts:
            cuts.update(cut.recording.prescan.digest.encode() + cut.starts.tobytes())
        classes = [name for name in dict.fromkeys(self.cut_labels["modulation"].tolist()) if name]
        places = {
            (cut.recording.prescan.digest, cut.segment.start, split)
            for cut, split in zip(self.cuts, self.cut_labels["split"].tolist(), strict=True)
        }
        names = set(self.cut_labels.get("emitter_name", np.array([])).tolist()) - {""}
        shaping: tuple[str, ...] = (
            "group",
            "hop",
            "input_rate_hz",
            "datatype",
            "channels",
            "split_shares",
        )
        shaping += tuple(
            name
            for name in ("variable", "sample_axis", "tune")
            if getattr(self._settings, name) is not None
        )
        return {
            "sample_rate_hz": self.form.sample_rate_hz,
            "carrier_hz": self.form.carrier_hz,
            "seed": self._settings.seed,
            "recipe": {
                "name": self._name,
                "modulations": sorted(classes),
                "samples": self.form.samples,
            },
            "imported": {name: getattr(self._settings, name) for name in shaping}
            | {
                "recordings_sha256": hashlib.sha256("".join(sounds).encode()).hexdigest(),
                "splits_sha256": hashlib.sha256(repr(sorted(places)).encode()).hexdigest(),
                "emitter_names": sorted(names, key=str.casefold),
                "labels_sha256": cuts.hexdigest(),
            },
        }

    def batch(self, start: int, stop: int) -> "_Batch":
        return _Batch(self, np.arange(start, stop))

    def _summary(self) -> str:
        form, labels = self.form, self.cut_labels
        parts = [f"Frames hold {form.sample_rate_hz:g} Hz around {form.carrier_hz:.9g} Hz."]
        emitters = labels.get("emitter_name", labels.get("emitter", np.array([])))
        for kind, column in ("Classes", labels["modulation"]), ("Emitters", emitters):
            if names := [str(name) for name in np.unique(column).tolist() if name not in ("", -1)]:
                more = f" and {len(names) - 12:,} more" if names[12:] else ""
                parts.append(f"{kind}: {', '.join(names[:12])}{more}.")
        return " ".join(parts if parts[1:] else [*parts, "They have no labels."])


class _Batch:
    def __init__(self, source: Importer, rows: Integers) -> None:
        self._source = source
        self._cut = np.searchsorted(source.first_rows, rows, "right") - 1
        places = zip(self._cut, rows - source.first_rows[self._cut], strict=True)
        self._starts = np.array([source.cuts[cut].starts[place] for cut, place in places])
        self._level_db = np.empty(rows.size)

    def labels(self) -> Labels:
        source = self._source
        rows = [source.cuts[cut].segment.annotation for cut in self._cut]
        own = {"start_s": self._starts / source.form.sample_rate_hz, "level_db": self._level_db}
        for name, values in own.items():  # What we exported keeps the figures that it had.
            values[:] = [
                row.columns.get(name, value) if row.is_exported else value
                for row, value in zip(rows, values, strict=True)
            ]
        return {name: values[self._cut] for name, values in source.cut_labels.items()} | own

    def frames(self, first: int, stop: int, *, keep_clean: bool) -> list[Samples]:
        form, parts = self._source.form, []
        for index, group in groupby(range(first, stop), self._cut.__getitem__):
            cut, starts = self._source.cuts[index], self._starts[list(group)]
            stream, origin = self._baseband(cut)
            # Frames far apart are read one at a time, which bounds memory.
            runs = np.split(starts, np.flatnonzero(np.diff(starts) > 4 * form.samples) + 1)
            for run in runs:
                span = stream.read(int(run[0]) - origin, int(run[-1] - run[0]) + form.samples)
                windows = sliding_window_view(span, form.samples, axis=1)[:, run - run[0]]
                parts.append(windows.swapaxes(0, 1).reshape(run.size, -1))
        frames = np.concatenate(parts, dtype=np.complex64)
        power = mean_power(frames)
        for row in np.flatnonzero(~((power > 1e-70) & (power < 1e70)))[:1]:
            file = self._source.cuts[self._cut[first + row]].recording.file
            at_s = self._starts[first + row] / form.sample_rate_hz
            raise ValueError(
                f"{file.path} has a power of {power[row]:g} in the frame at {at_s:g} s"
            )
        self._level_db[first:stop] = 10 * np.log10(power)
        scale_rows(frames, np.where(abs(power - 1) < _UNIT_POWER, 1, power**-0.5))
        return [frames.reshape(-1, *self._source.frame_shape)]

    def _baseband(self, cut: Cut) -> tuple[Stream, int]:
        """Return a cut's segment at the store's rate, and where it begins in the recording.

        Filters see nothing outside the segment, which may be another split's.
        """
        whole, (start, stop, annotation, *_) = cut.recording.stream, cut.segment
        rate_hz = self._source.form.sample_rate_hz
        channels = slice(None) if cut.channel is None else slice(cut.channel, cut.channel + 1)
        lift_hz = whole.sample_rate_hz * (whole.carrier_hz == 0)  # A carrier cannot be negative.
        segment = replace(
            whole,
            carrier_hz=lift_hz or whole.carrier_hz,
            channels=whole.channels if cut.channel is None else 1,
            samples=stop - start,
            fetch=lambda first, count: whole.fetch(start + first, count)[channels],
        )
        center_hz = cut.carrier_hz + lift_hz
        # Our own frames fill their band, so they get the sharpest filter.
        band_hz = (
            (center_hz - rate_hz / 2, center_hz + rate_hz / 2) if annotation.is_exported else None
        )
        stream = resample(segment, sample_rate_hz=rate_hz, carrier_hz=center_hz, band_hz=band_hz)
        if cut.passed_hz:
            stream = _band_passed(stream, [edge_hz + lift_hz for edge_hz in cut.passed_hz])
        return stream, round(start * rate_hz / whole.sample_rate_hz)


def _band_passed(stream: Stream, band_hz: list[float]) -> Stream:
    """Return a baseband stream without what lies outside a band, by way of a narrower one."""
    low_hz, high_hz = np.clip(band_hz, max(stream.limits_hz[0], 0), stream.limits_hz[1]).tolist()
    middle_hz = (low_hz + high_hz) / 2
    narrow = resample(stream, sample_rate_hz=high_hz - low_hz, carrier_hz=middle_hz, rings=True)
    return resample(narrow, sample_rate_hz=stream.sample_rate_hz, carrier_hz=stream.carrier_hz)
