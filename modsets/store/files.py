"""Files that appear whole or not at all, and their checksums."""

import hashlib
import io
from pathlib import Path
from secrets import token_hex
from types import TracebackType
from typing import BinaryIO, NamedTuple, Self
from zipfile import BadZipFile

import xxhash

from modsets.store.places import is_remote

PARTIAL = r"(\.[0-9a-f]{8})?\.partial"  # What the name of an unfinished file ends in.
# What NumPy raises for an .npz file that is missing, cut or altered.
DAMAGED_NPZ = (BadZipFile, EOFError, KeyError, OSError, RuntimeError, ValueError)


class Checksum(NamedTuple):
    """Not a CRC: chunks end in their own CRCs, which gives every valid shard the same one."""

    size_bytes: int
    xxh3_64: str


class NewFile:
    """Writes under a temporary name, and takes the real one only if no error is raised."""

    def __init__(self, path: Path) -> None:
        # A cluster may run one task twice at once, so each writer has a name of its own.
        self._path, self._partial = path, path.with_name(f"{path.name}.{token_hex(4)}.partial")
        if is_remote(path):  # An object appears whole when it is put.
            self._file: BinaryIO = io.BytesIO()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._partial.open("wb")
        self._hash = xxhash.xxh3_64()
        self.size_bytes = 0

    def write(self, data: bytes | memoryview) -> None:
        self._hash.update(data)
        self.size_bytes += self._file.write(data)

    @property
    def checksum(self) -> Checksum:
        return Checksum(self.size_bytes, self._hash.hexdigest())

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if isinstance(self._file, io.BytesIO):
            if error is None:
                self._path.write_bytes(self._file.getvalue())
            return
        try:
            self._file.close()
            if error is None:
                self._partial.replace(self._path)
        finally:
            self._partial.unlink(missing_ok=True)


def write_file(path: Path, data: bytes) -> Checksum:
    with NewFile(path) as file:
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
