"""A receipt says that a shard is done. It holds the shard's checksums and labels until the end."""

import io
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from modsets.store.columns import Labels
from modsets.store.files import DAMAGED_NPZ, Checksum, content_fault, write_file

FOLDER = "receipts"


class Receipt(NamedTuple):
    job: str  # Digest of all that decides the store's bytes.
    checksums: dict[str, Checksum]
    labels: Labels


def receipt_key(shard: int) -> str:
    return f"{FOLDER}/{shard}.npz"


def write_receipt(store: Path, shard: int, receipt: Receipt) -> None:
    kinds = np.dtype([(name, values.dtype) for name, values in receipt.labels.items()])
    labels = np.rec.fromarrays(list(receipt.labels.values()), dtype=kinds)
    buffer = io.BytesIO()
    np.savez(buffer, header=json.dumps([receipt.job, receipt.checksums]), labels=labels)
    write_file(store / receipt_key(shard), buffer.getvalue())


def read_receipt(store: Path, shard: int) -> Receipt:
    with (store / receipt_key(shard)).open("rb") as file, np.load(file) as archive:
        job, checksums = json.loads(str(archive["header"]))
        labels = archive["labels"]
    return Receipt(
        job,
        {key: Checksum(*checksum) for key, checksum in checksums.items()},
        {name: labels[name] for name in labels.dtype.names},
    )


def is_done(store: Path, shard: int, job: str) -> bool:
    """Tell whether a shard was written by this job and is still intact, even after a power cut."""
    try:
        receipt = read_receipt(store, shard)
    except DAMAGED_NPZ:
        return False
    faults = (content_fault(store / key, checksum) for key, checksum in receipt.checksums.items())
    return receipt.job == job and not any(faults)
