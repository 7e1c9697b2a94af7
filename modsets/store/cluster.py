"""Writes shards on the workers of a Dask scheduler."""

import ctypes
import logging
import pickle
import platform
import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

from distributed import Client, as_completed

from modsets.store import folder
from modsets.store.manifest import StoreError
from modsets.store.places import is_remote
from modsets.store.shard_writer import ShardWriter, library_versions

_CONNECT_TIMEOUT_S = 10
_MAX_PENDING = 4096  # Tasks that the scheduler holds at once: more than any cluster's threads.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_KEPT_HEAP_BYTES = 32 << 20

logger = logging.getLogger(__name__)


def connect(address: str) -> Any:
    try:
        return Client(address, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError):
        raise ValueError(f"no Dask scheduler answers at {address}") from None


def write_shards(
    client: Any, writer: ShardWriter, shards: list[int], report: Callable[[int], None]
) -> None:
    if not client.nthreads():
        logger.info("Waiting for the scheduler's first worker.")
    if not is_remote(writer.store):
        writer = replace(writer, store=writer.store.absolute())
    with warnings.catch_warnings():
        # As a task's result and not scattered data, it outlives the worker that holds it.
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(pickle.loads, pickle.dumps(writer), pure=False)
    waiting, running, done = iter(shards), as_completed(), 0
    report(done)
    while True:
        if running.count() <= _MAX_PENDING // 2:
            more = list(islice(waiting, _MAX_PENDING // 2))
            running.update(client.map(_write, [shared] * len(more), more, pure=False))
        if running.is_empty():
            return
        try:
            done += next(running).result()
        except (ValueError, OSError):
            raise
        except Exception as error:  # Dask's own, for a lost scheduler or a task that kills workers.
            raise StoreError(f"the cluster failed, and the same command resumes: {error}") from None
        report(done)


def _write(writer: ShardWriter, shard: int) -> int:
    if (theirs := library_versions()) != (ours := writer.attributes["versions"]):
        name = next(name for name in ours if ours[name] != theirs[name])
        raise StoreError(f"a worker has {name} {theirs[name]}, and this machine {ours[name]}")
    if platform.libc_ver()[0] == "glibc":
        # Dask has glibc return freed memory at once, and faulting it in again triples our time.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _KEPT_HEAP_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _KEPT_HEAP_BYTES)
    _require_wanted(writer)
    rows, made = len(writer.layout.rows(shard)), 0

    def on_chunk(count: int) -> None:
        nonlocal made
        made += count
        if made == rows:  # A task can outlive its driver, and must not touch a later store.
            _require_wanted(writer)

    writer.write(shard, on_chunk)
    return rows


def _require_wanted(writer: ShardWriter) -> None:
    if folder.unfinished_job(writer.store) != writer.attributes:
        raise StoreError(
            f"a worker does not see this unfinished store at {writer.store}; "
            "`out` must be on a shared disk or at a URL"
        )
