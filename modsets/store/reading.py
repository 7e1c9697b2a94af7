"""Opens a store so that damage is an error and never a fill value."""

import asyncio
from os import PathLike
from pathlib import Path

import xarray
from zarr.abc.store import ByteRequest
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import LocalStore

from modsets.store.files import content_fault, size_fault
from modsets.store.manifest import StoreError, read_manifest, require_intact


class _CheckedStore(LocalStore):
    """Checks a file's checksum when it is first read, and again if it has changed since."""

    def __init__(self, root: Path | str, *, read_only: bool = True) -> None:
        super().__init__(root, read_only=read_only)
        self.manifest = read_manifest(self.root)
        self._checked: dict[str, tuple[int, int]] = {}

    async def get(
        self,
        key: str,
        prototype: BufferPrototype | None = None,
        byte_range: ByteRequest | None = None,
    ) -> Buffer | None:
        if key in self.manifest:
            await asyncio.to_thread(self._check, key)
        elif "/c/" in key:
            raise StoreError(f"{self.root} is damaged: {key} has no checksum")
        return await super().get(key, prototype, byte_range)

    def _check(self, key: str) -> None:
        entry = {key: self.manifest[key]}
        require_intact(self.root, entry, size_fault)
        status = (self.root / key).stat()
        stamp = status.st_ino, status.st_mtime_ns
        if self._checked.get(key) != stamp:
            require_intact(self.root, entry, content_fault)
            self._checked[key] = stamp


def open_dataset(path: str | PathLike[str]) -> xarray.Dataset:
    """Open a store lazily.

    Raises
    ------
    StoreError
        At once if the store is unfinished or a file is missing or has the wrong size, and on
        reading from a file whose bytes have changed.
    """
    store = _CheckedStore(Path(path).absolute())
    require_intact(store.root, store.manifest, size_fault)
    dataset: xarray.Dataset = xarray.open_zarr(store, chunks=None, consolidated=True, zarr_format=3)
    return dataset
