"""Files that appear whole or not at all, and their checksums."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple
from zipfile import BadZipFile

import xxhash

from modsets.store.places import is_remote
from uwasim.io import whole_file

# What NumPy raises for an .npz file that is missing, cut or altered.
DAMAGED_NPZ = (BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError)


class Checksum(NamedTuple):
    """Not a CRC: chunks end in their own CRCs, which gives every valid shard the same one."""

    size_bytes: int
    xxh3_64: str


class SummedFile:
    """Sums what is written to a file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._hash = file, xxhash.xxh3_64()
        self.size_bytes = 0

    def write(self, data: bytes | memoryview) -> None:
        self._hash.update(data)
        self.size_bytes += self._file.write(data)

    @property
    def checksum(self) -> Checksum:
        return Checksum(self.size_bytes, self._hash.hexdigest())


@contextmanager
def summed_file(path: Path) -> Iterator[SummedFile]:
    """Yield a file that takes its name, in a folder or under a URL, only if no error is raised."""
    if is_remote(path):  # An object appears whole when it is put.
        yield SummedFile(buffer := io.BytesIO())
        path.write_bytes(buffer.getvalue())
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with whole_file(path) as draft, draft.open("wb") as file:
        yield SummedFile(file)


def write_file(path: Path, data: bytes) -> Checksum:
    with summed_file(path) as file:
        file.write(data)
    return file.checksum


def size_fault(path: Path, expected: Checksum) -> str | None:
    """Say what is wrong with a file, as far as can be told without reading it."""
    if not path.is_file():
        return "is missing"
    size_bytes = path.stat().st_size
    if size_bytes == expected.size_bytes:
        return None
    return f"has {size_bytes} bytes instead of {expected.size_bytes}" if size_bytes else "is empty"


def content_fault(path: Path, expected: Checksum) -> str | None:
    """Say what is wrong with a file."""
    if fault := size_fault(path, expected):
        return fault
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, xxhash.xxh3_64)
    return None if digest.hexdigest() == expected.xxh3_64 else "has been altered"
