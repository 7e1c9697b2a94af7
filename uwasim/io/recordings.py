"""Recordings of any length, as streams: WAV, FLAC, SigMF, and arrays of samples."""

import math
import tarfile
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from uwasim.core.stream import Block, Stream
from uwasim.io import array_files, audio, sigmf_files
from uwasim.io.outputs import new_files, require_free
from uwasim.io.sample_arrays import open_samples, write_samples

SUFFIXES = (*audio.SUFFIXES, *sigmf_files.SIGMF_SUFFIXES, *array_files.ARRAY_SUFFIXES)
_PCM_BITS = {".wav": (16, 24, 32), ".flac": (16, 24)} | dict.fromkeys(
    sigmf_files.SIGMF_SUFFIXES, (16, 32)
)


def open_recording(
    path: str | PathLike[str], *, sample_rate_hz: float | None = None, variable: str | None = None
) -> Stream:
    """Return a recording's samples, with full scale at 1, to be read a block at a time.

    An empty or truncated file is refused, and so is any block that holds NaN or infinity.

    Parameters
    ----------
    sample_rate_hz
        Of a file that does not state it. One that states another is refused.
    variable
        Which array of a MATLAB or HDF5 file to read, if it has several.
    """
    file = Path(path)
    if not file.is_file():
        raise ValueError(f"there is no file {file}")
    if file.suffix.lower() in array_files.ARRAY_SUFFIXES:
        array = open_samples(file, variable=variable, channels="array")
        if "example" in array.axes:
            raise ValueError(f"{file} holds {array.size('example')} frames, and not one recording")
        stream = array.stream(sample_rate_hz)
    elif variable is not None:
        raise ValueError(f"{file} is not a MATLAB or HDF5 file, so it takes no variable")
    else:
        is_sigmf = sigmf_files.is_sigmf(file)
        stream = sigmf_files.open_sigmf(file) if is_sigmf else audio.open_audio(file)
    require_rate(stream, file, sample_rate_hz)
    if stream.samples == 0:
        raise ValueError(f"{file} is empty: it holds no samples")
    return checked(stream, file)


def require_rate(stream: Stream, path: Path, given_hz: float | None) -> None:
    if given_hz is not None and not math.isclose(given_hz, stream.sample_rate_hz, rel_tol=1e-6):
        raise ValueError(
            f"{path} states a sample rate of {stream.sample_rate_hz:.9g} Hz, and not the "
            f"{given_hz:.9g} Hz that was given"
        )


def checked(stream: Stream, path: Path) -> Stream:
    """Return a stream that refuses, in a file's name, a stretch that is cut or not finite."""

    def fetch(start: int, count: int) -> Block:
        block = stream.fetch(start, count)
        if block.shape[1] < count:
            raise ValueError(f"{path} is truncated: it ends after {start + block.shape[1]} samples")
        audio.require_finite(block, start, path)
        return block

    return replace(stream, fetch=fetch)


def check_output(
    path: Path, like: Stream, *, overwrite: bool, pcm_bits: int | None = None
) -> list[Path]:
    """Return the files that `write_recording` would make, or raise what it would raise."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"{path} must end in one of {', '.join(SUFFIXES)}")
    if suffix in audio.SUFFIXES:
        audio.require_writable(path, like)
    if pcm_bits not in (None, *(sizes := _PCM_BITS.get(suffix, ()))):
        held = f"integers of {' or '.join(map(str, sizes))} bits" if sizes else "no PCM"
        raise ValueError(f"{path} holds {held}, and PCM of {pcm_bits} bits was asked for")
    paths = [path]
    if suffix in (sigmf_files.SIGMF_META, sigmf_files.SIGMF_DATA):
        paths = [path.with_suffix(sigmf_files.SIGMF_DATA), path.with_suffix(sigmf_files.SIGMF_META)]
    require_free(*paths, overwrite=overwrite)
    return paths


def write_recording(
    path: str | PathLike[str],
    stream: Stream,
    *,
    overwrite: bool = False,
    metadata: Mapping[str, Any] | None = None,
    pcm_bits: int | None = None,
) -> None:
    """Write a stream, whole or not at all, in the format that the name ends in.

    Samples are float32, or in FLAC 24 bits, unless `pcm_bits` is given. Audio that would clip is
    refused.

    Parameters
    ----------
    metadata
        For SigMF: more keys under "global", and "captures" or "annotations".
    """
    file = Path(path)
    finite = checked(stream, file)
    paths = check_output(file, stream, overwrite=overwrite, pcm_bits=pcm_bits)
    with new_files(*paths, overwrite=overwrite) as (draft, *_):
        if file.suffix.lower() in array_files.ARRAY_SUFFIXES:
            write_samples(draft, finite)
            return
        if file.suffix.lower() in audio.SUFFIXES:
            audio.write_audio(draft, finite, pcm_bits)
            return
        pair = [
            draft.with_suffix(suffix) for suffix in (sigmf_files.SIGMF_META, sigmf_files.SIGMF_DATA)
        ]
        sigmf_files.write_sigmf(pair[0], pair[1], finite, metadata or {}, pcm_bits)
        if file.suffix.lower() == sigmf_files.SIGMF_ARCHIVE:
            with tarfile.open(draft, "w") as archive:
                for part in pair:
                    archive.add(part, f"{file.stem}/{part.name}")
