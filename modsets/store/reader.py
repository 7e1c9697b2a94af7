"""Readers of a store, for which damage is an error and never a fill value."""

import asyncio
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from zarr.abc.store import ByteRequest, Store
from zarr.core.buffer import Buffer, BufferPrototype
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from modsets.store.files import content_fault, size_fault
from modsets.store.layout import shard_key
from modsets.store.manifest import MANIFEST, ROOT, StoreError, read_manifest, require_intact
from modsets.store.places import Place, is_remote, locate, read_into, remote_sizes, version_of
from modsets.store.shards import CRC_BYTES
from uwasim.core import Integers, Samples
from uwasim.io import note_inputs

if TYPE_CHECKING:
    import xarray


class CheckedFiles:
    """Checks a file's checksum when it is first read, and again if it has changed since."""

    def __init__(self, place: Place) -> None:
        root = locate(place)
        self.root = root if is_remote(root) else root.absolute()
        self.manifest = read_manifest(root)
        note_inputs(root, root / ROOT, root / MANIFEST)
        self._checked: dict[str, Any] = {}
        sizes = remote_sizes(root) if is_remote(root) else {}
        doubtful = {key: it for key, it in self.manifest.items() if sizes.get(key) != it.size_bytes}
        require_intact(self.root, doubtful, size_fault)

    def check(self, key: str) -> Path:
        if key not in self.manifest:
            raise StoreError(f"{self.root} is damaged: {key} has no checksum")
        path = self.root / key
        try:
            version = version_of(path)
        except FileNotFoundError:
            version = None
        if version is None or self._checked.get(key) != version:
            require_intact(self.root, {key: self.manifest[key]}, content_fault)
            self._checked[key] = version
        return path


class _CheckedStore(WrapperStore[Store]):
    def __init__(self, files: CheckedFiles) -> None:
        root, self._files = files.root, files
        if is_remote(root):
            options = dict(cast(Any, root).storage_options)
            super().__init__(FsspecStore.from_url(str(root), options, read_only=True))
        else:
            super().__init__(LocalStore(root, read_only=True))

    async def get(
        self,
        key: str,
        prototype: BufferPrototype,
        byte_range: ByteRequest | None = None,
    ) -> Buffer | None:
        if key in self._files.manifest or "/c/" in key:
            await asyncio.to_thread(self._files.check, key)
        return await super().get(key, prototype, byte_range)


def open_dataset(path: Place | CheckedFiles) -> "xarray.Dataset":
    """Open a store lazily, and check each file when it is first read.

    Parameters
    ----------
    path
        The store's folder or URL.

    Returns
    -------
    xarray.Dataset
        The complex64 frames as `iq`, of shape (example, sample) or (example, hydrophone, sample),
        and a variable for each label column. The attributes hold `sample_rate_hz`, `carrier_hz`,
        the `seed` and the `recipe`.

    Raises
    ------
    StoreError
        At once if the store is unfinished or a file is missing or has the wrong size, and on
        reading from a file whose bytes have changed.
    """
    import xarray

    from modsets.store.dataset import usable

    store = _CheckedStore(path if isinstance(path, CheckedFiles) else CheckedFiles(path))
    return usable(xarray.open_zarr(store, chunks=None, consolidated=True, zarr_format=3))


class Frames:
    """Reads any rows of `iq` or `iq_clean` for the cost of those rows, in any process.

    Zarr reads a whole chunk for one row. Ours are uncompressed and in order, so a row's place is
    known, and the checksum of its shard stands in for that of its chunk.
    """

    def __init__(self, files: CheckedFiles, array: str = "iq") -> None:
        self._files, self._array = files, array
        if f"{array}/zarr.json" not in files.manifest:
            raise StoreError(f"{files.root} has no {array}; generate it with its clean frames kept")
        about = json.loads(files.check(f"{array}/zarr.json").read_bytes())
        self.size, *shape = about["shape"]
        self.frame_shape: tuple[int, ...] = tuple(shape)
        self._shard_rows = about["chunk_grid"]["configuration"]["chunk_shape"][0]
        self._chunk_rows = about["codecs"][0]["configuration"]["chunk_shape"][0]

    def read(self, rows: Integers) -> Samples:
        if rows.size and not 0 <= rows.min() <= rows.max() < self.size:
            raise IndexError(f"{self._files.root} has examples 0 to {self.size - 1}")
        out = np.empty((rows.size, *self.frame_shape), "<c8")
        row_bytes = math.prod(self.frame_shape) * out.itemsize
        shard, place = np.divmod(rows, self._shard_rows)
        offsets = (place * row_bytes + place // self._chunk_rows * CRC_BYTES).tolist()
        follows = (np.diff(rows, prepend=-2) == 1) & (place % self._chunk_rows > 0)
        starts = np.flatnonzero(~follows).tolist()
        paths = {
            index: self._files.check(shard_key(self._array, index, self.frame_shape))
            for index in np.unique(shard).tolist()
        }
        for start, stop in zip(starts, [*starts[1:], rows.size], strict=False):
            read_into(
                paths[shard[start]], offsets[start], out[start:stop].view(np.uint8).ravel().data
            )
        return out
