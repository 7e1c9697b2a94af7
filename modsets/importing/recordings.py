"""Finds recordings of every kind, and opens each as a stream."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uwasim.arrays import require_between
from uwasim.formats import sigmf_files
from uwasim.formats.audio import files_under
from uwasim.formats.recordings import checked, open_recording
from uwasim.streaming.stream import Block, Stream

_AUDIO = (".wav", ".flac", ".aif", ".aiff", ".ogg", ".mp3", ".w64", ".rf64")
_ARRAY = ".npy"
# Headerless files, with the SigMF datatype that the suffix stands for, if any.
_RAW = {
    ".cf32": "cf32_le",
    ".fc32": "cf32_le",
    ".cfile": "cf32_le",
    ".cs16": "ci16_le",
    ".sc16": "ci16_le",
    ".cs8": "ci8",
    ".cu8": "cu8",
} | dict.fromkeys([".bin", ".iq", ".raw", ".dat"], "")
_SUFFIXES = (*_AUDIO, _ARRAY, sigmf_files.META, sigmf_files.ARCHIVE, *_RAW)
MAX_FILES = 1_000_000


class File(NamedTuple):
    path: Path
    name: str  # From the folder that was given, or from the one that holds all that were.
    folder: str  # The first subfolder that it lies in, or nothing.


class Opened(NamedTuple):
    stream: Stream
    row_samples: int | None  # Of an array of examples, whose rows are laid end to end.
    annotations: list[dict[str, Any]]


def find_files(paths: Sequence[Path], *, raw: bool) -> list[File]:
    """Return the files given, and the recordings under the folders given, in a fixed order.

    Under a folder, files whose suffix does not tell their type count only with `raw`.
    """
    found: dict[Path, Path] = {}
    suffixes = [suffix for suffix in _SUFFIXES if raw or _RAW.get(suffix) != ""]
    for path in paths:
        if not path.exists():
            raise ValueError(f"there is no file or folder {path}")
        files = [path] if path.is_file() else files_under(path, suffixes)
        if not files:
            raise ValueError(
                f"{path} holds no WAV, FLAC, SigMF or .npy recording; raw files need --datatype"
            )
        for file in files:
            is_data = file.suffix.lower() == sigmf_files.DATA
            file = file.with_suffix(sigmf_files.META) if is_data else file
            found.setdefault(Path(os.path.abspath(file)), file)  # noqa: PTH100 - links keep their names
    require_between(1, MAX_FILES, **{"the number of recordings": len(found)})
    folders = [os.path.abspath(path if path.is_dir() else path.parent) for path in paths]  # noqa: PTH100
    root = os.path.commonpath(folders)
    names = {full.relative_to(root): file for full, file in found.items()}
    return [
        File(file, name.as_posix(), name.parts[0] if name.parts[1:] else "")
        for name, file in names.items()
    ]


def is_self_describing(path: Path) -> bool:
    """Tell whether a file is of a kind that states its own sample rate."""
    return path.suffix.lower() in (*_AUDIO, *sigmf_files.SUFFIXES)


def open_file(path: Path, *, sample_rate_hz: float | None, datatype: str | None) -> Opened:
    """Open a recording. The rate and the datatype serve only files that do not state their own."""
    suffix = path.suffix.lower()
    if suffix in sigmf_files.SUFFIXES:
        stream, meta = open_recording(path), sigmf_files.read_metadata(path)
        offset = int(meta["global"].get("core:offset", 0))
        notes = [
            note | {"core:sample_start": int(note.get("core:sample_start", 0)) - offset}
            for note in meta.get("annotations", [])
        ]
        return Opened(stream, None, notes)
    if suffix in _AUDIO or not (datatype or suffix in (_ARRAY, *_RAW)):
        return Opened(open_recording(path), None, [])
    if sample_rate_hz is None:
        raise ValueError(f"{path} does not state its sample rate; give --input-rate")
    if suffix == _ARRAY:
        return _open_array(path, sample_rate_hz)
    if not (datatype := datatype or _RAW[suffix]):
        raise ValueError(
            f"{path} does not state its type of sample; give --datatype, such as cu8 or ci16_le"
        )
    stream = sigmf_files.open_raw(path, datatype=datatype, sample_rate_hz=sample_rate_hz)
    return Opened(checked(stream, path), None, [])


def _open_array(path: Path, sample_rate_hz: float) -> Opened:
    def mapped() -> np.ndarray:
        try:
            return np.lib.format.open_memmap(path, mode="r")
        except ValueError:
            raise ValueError(f"{path} is not a whole .npy file of numbers") from None

    shape, kind = mapped().shape, mapped().dtype.kind
    if kind not in "cfi" or not 1 <= len(shape) <= 3 or 0 in shape or shape[-1] < 16:
        raise ValueError(
            f"{path} must hold numbers as (sample,), (example, sample) or (example, hydrophone, "
            f"sample), with I and Q as complex numbers; it is {mapped().dtype} {shape}"
        )
    length, channels = shape[-1], shape[1] if len(shape) == 3 else 1

    def fetch(start: int, count: int) -> Block:
        rows = mapped().reshape(-1, channels, length)  # Mapped anew, so that its pages are let go.
        parts = [
            rows[row, :, max(start - row * length, 0) : start + count - row * length]
            for row in range(start // length, -(-(start + count) // length))
        ]
        with np.errstate(over="ignore"):  # What is not finite is reported.
            return np.concatenate(parts, axis=1).astype(stream.dtype, copy=False)

    stream = Stream(
        sample_rate_hz=sample_rate_hz,
        carrier_hz=0.0 if kind == "c" else None,
        channels=channels,
        samples=length * (shape[0] if len(shape) > 1 else 1),
        fetch=fetch,
    )
    return Opened(checked(stream, path), length if len(shape) > 1 else None, [])


def as_complex(stream: Stream, path: Path) -> Stream:
    """Return a stereo recording's two channels as I and Q."""
    if stream.channels != 2 or stream.carrier_hz is not None:
        raise ValueError(f"{path} is not two real channels, so they are not I and Q")

    def fetch(start: int, count: int) -> Block:
        return np.ascontiguousarray(stream.fetch(start, count).T).view(np.complex64).T

    return replace(stream, carrier_hz=0.0, channels=1, fetch=fetch)
