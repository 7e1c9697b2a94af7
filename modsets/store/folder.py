"""Decides whether a folder may be written, and removes nothing from it but our own files."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from modsets.examples.labels import UNITS
from modsets.store import receipts
from modsets.store.files import PARTIAL, write_file
from modsets.store.manifest import INCOMPLETE, MANIFEST, ROOT, StoreError, is_ours, read_json

_LOCK = ".lock"
_ARRAYS = "|".join(["iq", "iq_clean", *UNITS])
_OUR_FILE = re.compile(
    rf"({ROOT}|{MANIFEST}|{receipts.FOLDER}/\d+\.npz|({_ARRAYS})/({ROOT}|c(/\d+)+))({PARTIAL})?"
)
_OUR_FOLDER = re.compile(rf"{receipts.FOLDER}|({_ARRAYS})(/c(/\d+)*)?")


def _entries(store: Path) -> dict[str, Path]:
    """List what is in a folder, deepest first, without what file managers leave there."""
    paths = sorted(store.rglob("*"), reverse=True)
    ignored = (_LOCK, ".DS_Store", "Thumbs.db", "desktop.ini")
    return {path.relative_to(store).as_posix(): path for path in paths if path.name not in ignored}


def _is_our_entry(key: str, path: Path) -> bool:
    pattern = _OUR_FOLDER if path.is_dir() else _OUR_FILE
    return bool(pattern.fullmatch(key)) and not path.is_symlink()


def is_vacant(folder: Path, *, kind: str, first_file: str) -> bool:
    """Tell whether a path holds nothing but what a run killed at its very start can leave."""
    if not folder.exists():
        return True
    if not folder.is_dir():
        raise StoreError(f"{folder} is a file, not a uwasim {kind}; choose another path")
    return {path.name for path in folder.iterdir()} <= {_LOCK, first_file + PARTIAL}


def existing_job(store: Path) -> tuple[dict[str, Any], bool] | None:
    """Return the attributes of the store that is there and whether it is finished, if one is."""
    if is_vacant(store, kind="store", first_file=ROOT):
        return None
    if not is_ours(store):
        raise StoreError(f"{store} holds files but is not a uwasim store; choose another path")
    root = read_json(store / ROOT)
    return root.get(INCOMPLETE, root).get("attributes", {}), INCOMPLETE not in root


def held_bytes(store: Path, *, replacing: bool) -> int:
    """Return the room that our files take. Refuse to replace a store with others' files in it."""
    size_bytes = 0
    for key, path in _entries(store).items():
        if _is_our_entry(key, path):
            with suppress(FileNotFoundError):  # Another run may be at work; the lock will tell.
                size_bytes += path.stat().st_size
        elif replacing:
            raise StoreError(f"{store} holds {key}, which uwasim did not write; move it away first")
    return size_bytes


@contextmanager
def locked(store: Path) -> Iterator[None]:
    """Keep other runs out. The system frees the lock if this process dies."""
    store.mkdir(parents=True, exist_ok=True)
    lock = FileLock(store / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise StoreError(f"another run is writing {store}") from None
    try:
        yield
    finally:
        lock.release()


def mark_unfinished(store: Path, attributes: dict[str, Any]) -> None:
    """Write a root with a key that every Zarr reader must refuse to skip."""
    mark = {"must_understand": True, "generator": attributes["generator"], "attributes": attributes}
    root = {"zarr_format": 3, "node_type": "group", INCOMPLETE: mark}
    write_file(store / ROOT, json.dumps(root).encode())


def remove_all_but(store: Path, keys: Collection[str]) -> None:
    """Delete our other files, and the folders that this leaves empty."""
    for key, path in _entries(store).items():
        if key in keys or not _is_our_entry(key, path):
            continue
        if not path.is_dir():
            path.unlink()
        elif not any(path.iterdir()):
            path.rmdir()
