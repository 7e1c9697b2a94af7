"""Writes a store's frames and labels for other programs, in forms that `import` reads back."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.fft

from modsets.importing.annotations.annotation import Annotation
from modsets.importing.annotations.sigmf import SIGMF_EXTENSION, as_sigmf
from modsets.recipes.recipe import UNITS
from modsets.store.places import Place
from modsets.store.provenance.group_splits import SPLITS
from modsets.store.reader import CheckedFiles, Frames, open_dataset
from uwasim.core import Progress, Samples, Stream, default_workers, no_progress, resample
from uwasim.io import (
    SIGMF_ARCHIVE,
    SIGMF_SUFFIXES,
    Growing,
    guarding_inputs,
    inert,
    new_files,
    write_arrays,
    write_audio,
    write_recording,
)

FORMS = ("sigmf", "wav", "numpy", "mat", "hdf5")
MAX_LISTED_EXAMPLES = 200_000  # For SigMF, whose metadata is one JSON file, and for WAV.
_SUFFIX_FORMS = {".npy": "numpy", ".mat": "mat", ".h5": "hdf5", ".hdf5": "hdf5"}
_SUFFIX_FORMS |= dict.fromkeys(SIGMF_SUFFIXES, "sigmf")
_AUDIO_RATES_HZ = (48_000, 96_000, 192_000, 384_000, 768_000)
_BLOCK_BYTES = 1 << 24
_WAV_PEAK = 0.9
_FILTER_SAMPLES = 1 << 17  # The most that the sharpest filter needs, however short a frame is.
_TABLE = "labels.csv"

Row = dict[str, Any]


@guarding_inputs()
def export(
    store: Place,
    out: Place,
    *,
    form: str | None = None,
    split: str | None = None,
    limit: int | None = None,
    clean: bool = False,
    wav_rate_hz: int | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
) -> list[Path]:
    """Write a store's frames and labels as SigMF, passband WAV, NumPy, MATLAB or HDF5.

    The files appear whole or not at all, and `import_recordings` reads them back.

    Parameters
    ----------
    store
        The store's folder or URL.
    out
        The file to write, or the folder for WAV files.
    form
        The format, which by default is the one that `out` ends in. "sigmf" is one recording, with
        an annotation for each frame. "numpy" is an array with a table beside it. "wav" is a
        passband file for each frame, and a table. "mat" and "hdf5" are one file with `iq` and
        each column.
    split
        The only split to write: "train", "validation" or "test". By default all are written.
    limit
        The most examples to write, counted from the first.
    clean
        Whether to write the frames without noise, `iq_clean`, in place of `iq`.
    wav_rate_hz
        The sample rate of WAV files. By default it is 48,000, doubled until it holds the band.
    overwrite
        Whether to replace files that are there.
    on_progress
        A function that is called with "examples", the number written, and the number to write.

    Returns
    -------
    list of pathlib.Path
        The files that were made. For WAV these are the folder and its table.

    Raises
    ------
    StoreError
        If the store is unfinished or damaged.
    ValueError
        If no example is selected, or the format cannot hold the examples.
    """
    path = Path(out)
    form = form.lower() if form else _SUFFIX_FORMS.get(path.suffix.lower())
    if form not in FORMS:
        raise ValueError(
            f"give `form` as one of {', '.join(FORMS)}, or end `out` in .npy or .sigmf"
        )
    if wav_rate_hz is not None and form != "wav":
        raise ValueError(f"`wav_rate_hz` has no effect on the format {form}")
    if _SUFFIX_FORMS.get(path.suffix.lower(), form) != form:
        raise ValueError(f"`form={form!r}` contradicts the name {path}")
    selection = _Selection(store, split=split, limit=limit, clean=clean, on_progress=on_progress)
    if form in ("sigmf", "wav") and selection.rows.size > MAX_LISTED_EXAMPLES:
        raise ValueError(
            f"{selection.rows.size:,} examples are more than the {MAX_LISTED_EXAMPLES:,} that "
            f"{form} can list; use `split` or `limit`, or numpy"
        )
    if form == "wav":
        return _write_wavs(selection, path, wav_rate_hz, overwrite)
    if path.suffix.lower() not in _SUFFIX_FORMS:
        path = Path(f"{path}{next(end for end, its in _SUFFIX_FORMS.items() if its == form)}")
    writers = {
        "numpy": _write_array,
        "sigmf": _write_sigmf,
        "mat": _write_variables,
        "hdf5": _write_variables,
    }
    return writers[form](selection, path, overwrite)


class _Selection:
    def __init__(
        self,
        store: Place,
        *,
        split: str | None,
        limit: int | None,
        clean: bool,
        on_progress: Progress,
    ) -> None:
        files = CheckedFiles(store)
        self.dataset, self.frames = (
            open_dataset(files),
            Frames(files, "iq_clean" if clean else "iq"),
        )
        self.rate_hz, self.carrier_hz = self.dataset.sample_rate_hz, self.dataset.carrier_hz
        self.hydrophones, self.samples = (1, *self.frames.frame_shape)[-2:]
        self.rows, self.on_progress = np.arange(self.frames.size), on_progress
        if split:
            if split.lower() not in SPLITS:
                raise ValueError(f"unknown split {split!r}; choose from {', '.join(SPLITS)}")
            self.rows = np.flatnonzero(self.dataset.split.values == split.lower())
        self.rows = self.rows[: None if limit is None else max(limit, 0)]
        if not self.rows.size:
            raise ValueError(f"no example of {store} is selected")

    def blocks(self, *, growth: float = 1) -> Iterator[Samples]:
        step = max(int(_BLOCK_BYTES / (8 * growth * self.hydrophones * self.samples)), 1)
        for first in range(0, self.rows.size, step):
            yield self.frames.read(self.rows[first : first + step])
            self.on_progress("examples", min(first + step, self.rows.size), self.rows.size)

    def growing(self) -> Growing:
        return Growing((self.rows.size, *self.frames.frame_shape), "<c8", self.blocks())

    def labels(self) -> Iterator[Row]:
        """Yield each example's columns, with None for those that do not apply to it."""
        names, step = [name for name in UNITS if name in self.dataset], 1 << 14
        for first in range(0, self.rows.size, step):
            rows = self.rows[first : first + step]
            span = self.dataset[names].isel(example=slice(rows[0], rows[-1] + 1))
            columns = [span[name].values[rows - rows[0]].tolist() for name in names]
            for example, *values in zip(rows.tolist(), *columns, strict=True):
                row = {
                    n: None if v != v or v == "" else v for n, v in zip(names, values, strict=True)
                }
                yield (
                    {"example": example, "group": example} | row | {"hydrophones": self.hydrophones}
                )


def _write_table(path: Path, rows: Iterator[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for index, row in enumerate(rows):
            writer.writerows([*([row] if index == 0 else []), map(inert, row.values())])


def _write_array(selection: _Selection, path: Path, overwrite: bool) -> list[Path]:
    paths = [path, path.with_suffix(".csv")]
    form = {"sample_rate_hz": selection.rate_hz, "carrier_hz": selection.carrier_hz}
    with new_files(*paths, overwrite=overwrite) as (array, table):
        write_arrays(array, {"iq": selection.growing()})
        place = {"sample_start": 0}
        rows = enumerate(selection.labels())
        _write_table(table, ({"row": n} | place | row | form for n, row in rows))
    return paths


def _write_variables(selection: _Selection, path: Path, overwrite: bool) -> list[Path]:
    dataset, rows = selection.dataset, selection.rows
    columns = {name: dataset[name].values[rows] for name in UNITS if name in dataset}
    about = {
        "example": rows,
        "group": rows,
        "hydrophones": np.full(rows.size, selection.hydrophones),
    }
    form = {"sample_rate_hz": selection.rate_hz, "carrier_hz": selection.carrier_hz}
    with new_files(path, overwrite=overwrite) as (draft,):
        write_arrays(draft, {"iq": selection.growing()} | about | columns | form)
    return [path]


def _write_sigmf(selection: _Selection, path: Path, overwrite: bool) -> list[Path]:
    samples, carrier_hz = selection.samples, selection.carrier_hz

    def fetch(start: int, count: int) -> Samples:
        first, stop = start // samples, -(-(start + count) // samples)
        frames = selection.frames.read(selection.rows[first:stop]).reshape(
            stop - first, -1, samples
        )
        selection.on_progress("examples", stop, selection.rows.size)
        return np.concatenate(frames, axis=1)[:, start - first * samples :][:, :count]

    def annotation(index: int, row: Row) -> Row:
        band_hz = None
        if None not in (row["center_hz"], row["bandwidth_hz"]):
            center_hz, half_hz = carrier_hz + row["center_hz"], row["bandwidth_hz"] / 2
            band_hz = center_hz - half_hz, center_hz + half_hz
        frame = Annotation(
            where=str(path),
            start_sample=index * samples,
            stop_sample=(index + 1) * samples,
            band_hz=band_hz,
            label=row.get("emitter_name") or row["modulation"] or "",
            columns=row,
        )
        return as_sigmf(frame, sample_rate_hz=selection.rate_hz)

    starts = range(0, selection.rows.size * samples, samples)
    metadata = {
        "global": {
            "core:description": f"Frames of {selection.dataset.recipe['name']}, one a capture",
            "core:extensions": [SIGMF_EXTENSION],
        },
        "captures": [{"core:sample_start": at, "core:frequency": carrier_hz} for at in starts],
        "annotations": [annotation(*pair) for pair in enumerate(selection.labels())],
    }
    stream = Stream(
        sample_rate_hz=selection.rate_hz,
        carrier_hz=carrier_hz,
        channels=selection.hydrophones,
        samples=starts.stop,
        fetch=fetch,
    )
    write_recording(path, stream, overwrite=overwrite, metadata=metadata)
    is_archive = path.suffix.lower() == SIGMF_ARCHIVE
    return [path] if is_archive else [path.with_suffix(end) for end in SIGMF_SUFFIXES[:2]]


def _write_wavs(
    selection: _Selection, folder: Path, rate_hz: int | None, overwrite: bool
) -> list[Path]:
    form = {"sample_rate_hz": selection.rate_hz, "carrier_hz": selection.carrier_hz}
    band_hz = tuple(selection.carrier_hz + side * selection.rate_hz for side in (-0.5, 0.5))
    rate_hz = rate_hz or next(
        (r for r in _AUDIO_RATES_HZ if r >= 2 * band_hz[1]), _AUDIO_RATES_HZ[-1]
    )
    if band_hz[0] < 0 or band_hz[1] > rate_hz / 2:
        raise ValueError(
            f"the frames hold {band_hz[0]:.9g} to {band_hz[1]:.9g} Hz, and a WAV at {rate_hz} Hz "
            f"holds 0 to {rate_hz / 2:g} Hz"
        )
    names = [f"{row:0{len(str(selection.frames.size - 1))}}.wav" for row in selection.rows]
    if folder.is_file():
        raise ValueError(f"{folder} is a file, and WAVs need a folder")
    if others := sorted({path.name for path in folder.glob("*.wav")} - set(names)):
        raise ValueError(
            f"{folder} holds {others[0]}, which is not of this export; choose another folder"
        )
    folder.mkdir(parents=True, exist_ok=True)
    with (
        new_files(*(folder / name for name in [*names, _TABLE]), overwrite=overwrite) as drafts,
        scipy.fft.set_workers(default_workers()),
    ):
        # Frames go through one filter together, as its channels.
        growth = rate_hz / selection.rate_hz
        passbands = (
            resample(
                Stream.of(block.reshape(-1, selection.samples), **form),
                sample_rate_hz=rate_hz,
                carrier_hz=None,
                band_hz=band_hz,
            ).read()
            for block in selection.blocks(growth=max(growth, _FILTER_SAMPLES / selection.samples))
        )
        hydrophones = selection.hydrophones
        sounds = (
            sound for rows in passbands for sound in rows.reshape(-1, hydrophones, rows.shape[1])
        )
        for sound, draft in zip(sounds, drafts, strict=False):
            scaled = sound * (_WAV_PEAK / max(abs(sound).max(), 1e-30))
            write_audio(draft, Stream.of(scaled, sample_rate_hz=rate_hz))
        place = {"sample_start": 0, "input_rate_hz": rate_hz}
        rows = zip(names, selection.labels(), strict=True)
        _write_table(drafts[-1], ({"file": name} | place | row | form for name, row in rows))
    return [folder, folder / _TABLE]
