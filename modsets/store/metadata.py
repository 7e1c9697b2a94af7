"""The label columns, Zarr metadata and checksums that turn finished shards into a store."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
import zarr
from zarr.codecs import BytesCodec, Crc32cCodec, ZstdCodec
from zarr.errors import ZarrUserWarning
from zarr.storage import MemoryStore

from modsets.store.columns import Labels, Units, join_labels
from modsets.store.files import Checksum, write_file
from modsets.store.layout import Layout
from modsets.store.manifest import ROOT, write_manifest
from modsets.store.receipts import read_receipt
from modsets.store.shards import FILL


def finish(
    store: Path, layout: Layout, units: Units, attributes: dict[str, Any], files: dict[str, bytes]
) -> None:
    """Write labels, metadata and checksums. The root comes last: it makes the store readable.

    Zarr encodes into memory, and each file goes to disk through our writer, which sums it.
    """
    encoded: dict[str, Any] = {}
    group = zarr.create_group(MemoryStore(encoded), attributes=attributes)
    _create_frames(group, layout)
    columns = _create_columns(group, layout, read_receipt(store, 0).labels, units)
    with warnings.catch_warnings():
        # Consolidated metadata is an extension of the format, and xarray warns without it.
        warnings.filterwarnings("ignore", "Consolidated metadata", ZarrUserWarning)
        zarr.consolidate_metadata(group.store)
    root = encoded.pop(ROOT).to_bytes()

    manifest = {ROOT: Checksum(len(root), xxhash.xxh3_64_hexdigest(root))}
    manifest |= {key: write_file(store / key, content) for key, content in files.items()}
    for first in range(0, layout.shards, layout.shards_per_label_chunk):
        shards = range(first, min(first + layout.shards_per_label_chunk, layout.shards))
        receipts = [read_receipt(store, shard) for shard in shards]
        rows = slice(layout.rows(shards[0]).start, layout.rows(shards[-1]).stop)
        for name, values in join_labels([receipt.labels for receipt in receipts], units).items():
            columns[name][rows] = values
        for receipt in receipts:
            manifest |= receipt.checksums
        while encoded:
            key, content = encoded.popitem()
            manifest[key] = write_file(store / key, content.to_bytes())
    write_manifest(store, manifest)
    write_file(store / ROOT, root)


def _create_frames(group: zarr.Group, layout: Layout) -> None:
    for name in layout.arrays:
        group.create_array(
            name,
            shape=(layout.examples, *layout.frame_shape),
            dtype=np.complex64,
            chunks=(layout.chunk_rows, *layout.frame_shape),
            shards=(layout.shard_rows, *layout.frame_shape),
            serializer=BytesCodec(endian="little"),
            compressors=Crc32cCodec(),
            fill_value=FILL,
            dimension_names=layout.dimensions,
        )


def _create_columns(
    group: zarr.Group, layout: Layout, labels: Labels, units: Units
) -> dict[str, Any]:
    return {
        name: group.create_array(
            name,
            shape=(layout.examples,),
            dtype=str if units[name] is None else values.dtype,
            chunks=(min(layout.shards_per_label_chunk * layout.shard_rows, layout.examples),),
            compressors=[ZstdCodec(level=1), Crc32cCodec()],
            fill_value={"f": np.nan, "i": -1, "U": ""}[values.dtype.kind],
            dimension_names=("example",),
            attributes={} if units[name] is None else {"units": units[name]},
            config={"write_empty_chunks": True},
        )
        for name, values in labels.items()
    }
