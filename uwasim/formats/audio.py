"""WAV and FLAC recordings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from uwasim.arrays import Singles

SUFFIXES = (".wav", ".flac")
_BLOCK_SAMPLES = 1 << 16


def find_recordings(path: Path) -> list[Path]:
    """Return a file itself, or the recordings anywhere under a folder, in a fixed order."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise ValueError(f"there is no file or folder {path}")
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise ValueError(f"{path} holds no WAV or FLAC file")
    return found


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    try:
        with soundfile.SoundFile(path) as file:
            yield file
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path} cannot be read as audio: {error.error_string}") from None


def rate_and_length(path: Path) -> tuple[int, int]:
    """Return a recording's sample rate in Hz and its number of samples."""
    with _opened(path) as file:
        return file.samplerate, file.frames


def read_first_channel(path: Path, start: int, count: int) -> Singles:
    """Return up to `count` samples from `start`, with full scale at 1."""
    with _opened(path) as file:
        file.seek(start)
        blocks = file.blocks(_BLOCK_SAMPLES, frames=count, dtype="float32", always_2d=True)
        samples: Singles = np.concatenate(
            [np.empty(0, np.float32), *(b[:, 0].copy() for b in blocks)]
        )
    wrong = np.flatnonzero(~np.isfinite(samples))
    if wrong.size:
        raise ValueError(
            f"{path}: sample {start + wrong[0]} is {samples[wrong[0]]}, not a finite number"
        )
    return samples
