"""Decides whether a folder may be written, and removes nothing from it but our own files."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout

from modsets.store import receipts
from modsets.store.files import write_file
from modsets.store.manifest import INCOMPLETE, MANIFEST, ROOT, StoreError, is_ours, read_json
from modsets.store.places import is_remote, remote_sizes
from uwasim.io import PARTIAL

NEXT = ".next"  # Holds the shards of a store that is to replace a finished one.
_LOCK = ".lock"
_IGNORED = (_LOCK, ".DS_Store", "Thumbs.db", "desktop.ini")
_NEXT = f"({re.escape(NEXT)}/)?"


class _Ours:
    """The patterns of the files and folders that a store with some label columns may hold."""

    def __init__(self, columns: Iterable[str]) -> None:
        arrays = "|".join(map(re.escape, ["iq", "iq_clean", *columns]))
        self.file = re.compile(
            rf"{_NEXT}({ROOT}|{MANIFEST}|fingerprints\.npz|{receipts.FOLDER}/\d+\.npz"
            rf"|({arrays})/({ROOT}|c(/\d+)+))({PARTIAL})?"
        )
        self.folder = re.compile(
            rf"{re.escape(NEXT)}|{_NEXT}({receipts.FOLDER}|({arrays})(/c(/\d+)*)?)"
        )


def _files(store: Path, ours: _Ours) -> dict[str, int]:
    """Return each file's size, without what file managers leave in a folder."""
    if is_remote(store):
        return remote_sizes(store)
    sizes = {}
    for path in store.rglob("*"):
        key = path.relative_to(store).as_posix()
        if path.name in _IGNORED or (
            ours.folder.fullmatch(key) and path.is_dir() and not path.is_symlink()
        ):
            continue
        with suppress(FileNotFoundError):  # Another run may be at work; the lock will tell.
            is_plain = path.is_file() and not path.is_symlink()
            sizes[key if is_plain else f"{key}/"] = path.lstat().st_size
    return sizes


def is_vacant(folder: Path, *, kind: str, first_file: str) -> bool:
    """Tell whether a path holds nothing but what a run killed at its very start can leave."""
    if not folder.exists():
        return True
    if not folder.is_dir():
        raise StoreError(f"{folder} is a file, not a uwasim {kind}; choose another path")
    left = re.compile(rf"{_LOCK}|{first_file}{PARTIAL}")
    return all(left.fullmatch(path.name) for path in folder.iterdir())


def unfinished_job(store: Path) -> dict[str, Any] | None:
    """Return the attributes of the store that is being written there, if one is."""
    attributes: dict[str, Any] | None = (
        read_json(store / ROOT).get(INCOMPLETE, {}).get("attributes")
    )
    return attributes


def existing_job(store: Path) -> tuple[dict[str, Any], bool] | None:
    """Return the attributes of the store that is there and whether it is finished, if one is."""
    if is_vacant(store, kind="store", first_file=ROOT):
        return None
    if not is_ours(store):
        raise StoreError(f"{store} holds files but is not a uwasim store; choose another path")
    root = read_json(store / ROOT)
    return root.get(INCOMPLETE, root).get("attributes", {}), INCOMPLETE not in root


def held_bytes(store: Path, columns: Iterable[str], *, replacing: bool, under: str = "") -> int:
    """Return the room that our files take. Refuse to replace a store with others' files in it."""
    ours = _Ours(columns)
    sizes = _files(store, ours)
    others = [key for key in sizes if not ours.file.fullmatch(key)]
    if others and replacing:
        raise StoreError(
            f"{store} holds {max(others)}, which uwasim did not write; move it away first"
        )
    return sum(sizes[key] for key in sizes.keys() - others if key.startswith(under))


@contextmanager
def locked(store: Path) -> Iterator[None]:
    """Keep other runs out. The system frees the lock if this process dies. URLs have none."""
    if is_remote(store):
        yield
        return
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


def remove_all_but(store: Path, columns: Iterable[str], keys: Collection[str]) -> None:
    """Delete our other files, and the folders that this leaves empty."""
    ours = _Ours(columns)
    unwanted = {key for key in _files(store, ours) if key not in keys and ours.file.fullmatch(key)}
    if is_remote(store):
        if unwanted:
            cast(Any, store).fs.rm([cast(Any, store / key).path for key in unwanted])
            # A service answers a request to delete many keys with success, whatever it refuses.
            if left := unwanted & _files(store, ours).keys():
                raise StoreError(f"{store} needs the right to delete keys, such as {min(left)}")
        return
    for key in unwanted:
        (store / key).unlink(missing_ok=True)
    for path in sorted(store.rglob("*/"), reverse=True):
        if ours.folder.fullmatch(path.relative_to(store).as_posix()):
            with suppress(OSError):  # Only an empty folder can be removed.
                path.rmdir()
