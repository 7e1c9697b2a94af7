"""WAV, FLAC and SigMF recordings of any length, as streams."""

import tarfile
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from uwasim.formats import audio, sigmf_files
from uwasim.formats.outputs import new_files, require_free
from uwasim.streaming.stream import Block, Stream

SUFFIXES = (*audio.SUFFIXES, *sigmf_files.SUFFIXES)


def open_recording(path: str | PathLike[str]) -> Stream:
    """Return a recording's samples, with full scale at 1, to be read a stretch at a time.

    An empty or truncated file is refused, and so is any stretch that holds NaN or infinity.
    """
    file = Path(path)
    if not file.is_file():
        raise ValueError(f"there is no file {file}")
    is_sigmf = file.suffix.lower() in sigmf_files.SUFFIXES
    stream = sigmf_files.open_sigmf(file) if is_sigmf else audio.open_audio(file)
    if stream.samples == 0:
        raise ValueError(f"{file} is empty: it holds no samples")
    return checked(stream, file)


def checked(stream: Stream, path: Path) -> Stream:
    """Return a stream that refuses, in a file's name, a stretch that is cut or not finite."""

    def fetch(start: int, count: int) -> Block:
        block = stream.fetch(start, count)
        if block.shape[1] < count:
            raise ValueError(f"{path} is truncated: it ends after {start + block.shape[1]} samples")
        audio.require_finite(block, start, path)
        return block

    return replace(stream, fetch=fetch)


def check_output(path: Path, like: Stream, *, overwrite: bool) -> list[Path]:
    """Return the files that `write_recording` would make, or raise what it would raise."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"{path} must end in one of {', '.join(SUFFIXES)}")
    if suffix in audio.SUFFIXES:
        audio.require_writable(path, like)
    paths = [path]
    if suffix in (sigmf_files.META, sigmf_files.DATA):
        paths = [path.with_suffix(sigmf_files.DATA), path.with_suffix(sigmf_files.META)]
    require_free(*paths, overwrite=overwrite)
    return paths


def write_recording(
    path: str | PathLike[str],
    stream: Stream,
    *,
    overwrite: bool = False,
    metadata: Mapping[str, Any] | None = None,
) -> None:
    """Write a stream, whole or not at all, in the format that the name ends in.

    WAV and SigMF hold float32. FLAC holds 24 bits, and samples past full scale are refused.

    Parameters
    ----------
    metadata
        For SigMF: more keys under "global", and "captures" or "annotations".
    """
    file = Path(path)
    finite = checked(stream, file)
    with new_files(*check_output(file, stream, overwrite=overwrite), overwrite=overwrite) as drafts:
        draft = drafts[0]
        if file.suffix.lower() in audio.SUFFIXES:
            audio.write_audio(draft, finite)
            return
        pair = [draft.with_suffix(suffix) for suffix in (sigmf_files.META, sigmf_files.DATA)]
        sigmf_files.write_sigmf(pair[0], pair[1], finite, metadata or {})
        if file.suffix.lower() == sigmf_files.ARCHIVE:
            with tarfile.open(draft, "w") as archive:
                for part in pair:
                    archive.add(part, f"{file.stem}/{part.name}")
