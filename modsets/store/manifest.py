"""What marks a store as ours and as finished, and the check of its every byte."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from modsets.store.files import Checksum, content_fault, write_file
from modsets.store.places import Place, locate

FORMAT_VERSION = 1
ROOT = "zarr.json"
MANIFEST = "checksums.json"
INCOMPLETE = "uwasim_incomplete"
GENERATOR = "uwasim"

Manifest = dict[str, Checksum]


class StoreError(ValueError):
    """A store is unfinished, damaged or in use, or a path holds something other than a store."""


def read_json(path: Path) -> dict[str, Any]:
    """Return the object in a file, or an empty one if there is none to be read."""
    try:
        content = json.loads(path.read_bytes())
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def is_ours(store: Path) -> bool:
    """Either mark is enough, so that a store with one file damaged can still be replaced."""
    root = read_json(store / ROOT)
    marks = root.get(INCOMPLETE), root.get("attributes"), read_json(store / MANIFEST)
    return any(isinstance(mark, dict) and mark.get("generator") == GENERATOR for mark in marks)


def write_manifest(store: Path, manifest: Manifest) -> None:
    content = {"generator": GENERATOR, "format_version": FORMAT_VERSION, "files": manifest}
    write_file(store / MANIFEST, json.dumps(content, sort_keys=True).encode())


def read_manifest(store: Path) -> Manifest:
    """Return the checksum of each file of a finished store."""
    if not store.exists():
        raise StoreError(f"there is no store at {store}")
    if not is_ours(store):
        raise StoreError(f"{store} is not a uwasim store")
    if INCOMPLETE in read_json(store / ROOT):
        raise StoreError(f"{store} is unfinished; run the same generate command to resume it")
    content = read_json(store / MANIFEST)
    try:
        version = int(content["format_version"])
        if version <= FORMAT_VERSION:
            return {key: Checksum(*content["files"][key]) for key in [ROOT, *content["files"]]}
    except (KeyError, TypeError, ValueError):
        raise StoreError(f"{store} is damaged: {MANIFEST} is missing or unreadable") from None
    raise StoreError(f"{store} has format version {version}, which needs a newer uwasim")


def require_intact(
    store: Path, manifest: Manifest, find_fault: Callable[[Path, Checksum], str | None]
) -> None:
    faults = [
        f"{key} {fault}" for key in manifest if (fault := find_fault(store / key, manifest[key]))
    ]
    if faults:
        more = f"; and {len(faults) - 3} more files" if len(faults) > 3 else ""
        raise StoreError(f"{store} is damaged: {'; '.join(faults[:3])}{more}")


def verify(path: Place) -> int:
    """Check every byte of a store against its checksums.

    Parameters
    ----------
    path
        The store's folder or URL.

    Returns
    -------
    int
        The number of bytes that were checked.

    Raises
    ------
    StoreError
        If the store is unfinished, or files are missing, empty or altered. It names those files.
    """
    store = locate(path)
    manifest = read_manifest(store)
    require_intact(store, manifest, content_fault)
    return sum(checksum.size_bytes for checksum in manifest.values())
