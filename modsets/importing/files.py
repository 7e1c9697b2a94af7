"""The files of an import, of every kind, each opened as a stream."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from modsets.importing.annotations import sigmf
from modsets.importing.annotations.annotation import Annotation
from modsets.importing.annotations.arrays import read_annotations
from modsets.importing.settings import ImportSettings
from uwasim.core import Block, Stream, require_between
from uwasim.io import (
    ARRAY_SUFFIXES,
    HDF5,
    MATLAB,
    NUMPY,
    SIGMF_ARCHIVE,
    SIGMF_DATA,
    SIGMF_META,
    SIGMF_PACKED,
    checked,
    files_under,
    is_sigmf,
    open_raw,
    open_recording,
    open_samples,
    read_sigmf_metadata,
    require_rate,
)

LOSSY = (".ogg", ".mp3", ".opus")
_AUDIO = (".wav", ".flac", ".aif", ".aiff", ".w64", ".rf64", *LOSSY)
# Headerless files, with the SigMF datatype that the suffix stands for, if any.
_RAW = {
    ".cf32": "cf32_le",
    ".fc32": "cf32_le",
    ".cfile": "cf32_le",
    ".cs16": "ci16_le",
    ".sc16": "ci16_le",
    ".cs8": "ci8",
    ".cu8": "cu8",
}
_UNTYPED = (".bin", ".iq", ".raw", ".dat")
_CONTAINERS = (MATLAB, *HDF5)
_RECORDINGS = (
    *_AUDIO,
    NUMPY,
    SIGMF_META,
    SIGMF_ARCHIVE,
    *SIGMF_PACKED,
    *_RAW,
)
_UNREAD_SOUND = (*_UNTYPED, *_CONTAINERS, ".m4a", ".aac", ".wma", ".mp4", ".sud", ".npz", ".pkl")
MAX_FILES = 1_000_000


class File(NamedTuple):
    path: Path
    name: str  # From the folder that was given, or from the one that holds all that were.


class Opened(NamedTuple):
    stream: Stream
    row_samples: int | None = None  # Of an array of examples, whose rows are laid end to end.
    annotations: Sequence[Annotation] = ()


def find_files(paths: Sequence[Path], notes: list[str], *, raw: bool, arrays: bool) -> list[File]:
    """Return the files given, and the recordings under the folders given, in a fixed order.

    Under a folder, files whose suffix does not tell their type count only with `raw`. MATLAB and
    HDF5 files, which may hold anything, count with `arrays` or if there is nothing else.
    """
    found: dict[Path, Path] = {}
    passed: Counter[str] = Counter()
    wanted = (*_RECORDINGS, *_UNTYPED * raw, *_CONTAINERS * arrays)
    for path in paths:
        if not path.exists():
            raise ValueError(f"there is no file or folder {path}")
        files = [path]
        if path.is_dir():
            every = files_under(path)
            files = _ending(every, wanted) or _ending(every, _CONTAINERS)
            passed.update(file.suffix for file in set(_ending(every, _UNREAD_SOUND)) - set(files))
        if not files:
            raise ValueError(
                f"{path} holds no WAV, FLAC, SigMF, NumPy, MATLAB or HDF5 recording; raw files "
                "need `datatype`"
            )
        for file in files:
            is_data = file.suffix.lower() == SIGMF_DATA
            file = file.with_suffix(SIGMF_META) if is_data else file
            found.setdefault(Path(os.path.abspath(file)), file)  # noqa: PTH100 - links keep their names
    notes += [f"Passed over {count:,} {suffix} files." for suffix, count in sorted(passed.items())]
    require_between(1, MAX_FILES, **{"the number of recordings": len(found)})
    folders = [os.path.abspath(path if path.is_dir() else path.parent) for path in paths]  # noqa: PTH100
    root = os.path.commonpath(folders)
    return [File(file, full.relative_to(root).as_posix()) for full, file in found.items()]


def _ending(files: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    return [file for file in files if file.name.lower().endswith(suffixes)]


def is_self_describing(path: Path) -> bool:
    """Tell whether a file is of a kind that states its own sample rate."""
    return path.suffix.lower() in _AUDIO or is_sigmf(path)


def is_array(path: Path) -> bool:
    return path.suffix.lower() in ARRAY_SUFFIXES


def is_raw(path: Path, datatype: str | None) -> bool:
    is_named_so = path.suffix.lower() in (*_RAW, *_UNTYPED)
    return is_named_so or not (datatype is None or is_array(path) or is_self_describing(path))


def open_file(path: Path, settings: ImportSettings, *, listed_rate_hz: float | None) -> Opened:
    """Open a recording. The rate that a table lists serves if nothing else gives one."""
    rate_hz = settings.input_rate_hz or listed_rate_hz
    if is_array(path):
        array = open_samples(
            path,
            variable=None if path.suffix.lower() == NUMPY else settings.variable,
            channels=settings.channels,
            sample_axis=settings.sample_axis,
            samples=settings.samples,
        )
        stream = checked(array.stream(rate_hz), path)
        require_rate(stream, path, settings.input_rate_hz)
        rows = array.size("sample") if "example" in array.axes else None
        return Opened(stream, rows, read_annotations(array))
    annotations: list[Annotation] = []
    if not is_raw(path, settings.datatype):
        stream = open_recording(path, sample_rate_hz=settings.input_rate_hz)
        if is_sigmf(path):
            meta = read_sigmf_metadata(path)
            annotations = sigmf.read_annotations(path, meta, stream.samples)
    elif rate_hz is None:
        raise ValueError(f"{path} does not state its sample rate; give `input_rate_hz`")
    elif datatype := settings.datatype or _RAW.get(path.suffix.lower()):
        stream = checked(open_raw(path, datatype=datatype, sample_rate_hz=rate_hz), path)
    else:
        raise ValueError(
            f"{path} does not state its type of sample; give `datatype`, such as cu8 or ci16_le"
        )
    return Opened(
        _as_complex(stream, path) if settings.channels == "iq" else stream, None, annotations
    )


def _as_complex(stream: Stream, path: Path) -> Stream:
    """Return a stereo recording's two channels as I and Q."""
    if stream.channels != 2 or stream.carrier_hz is not None:
        raise ValueError(f"{path} is not two real channels, so they are not I and Q")

    def fetch(start: int, count: int) -> Block:
        return np.ascontiguousarray(stream.fetch(start, count).T).view(np.complex64).T

    return replace(stream, carrier_hz=0.0, channels=1, fetch=fetch)
