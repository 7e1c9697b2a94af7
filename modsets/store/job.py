"""Writes examples to a store, or resumes doing so."""

import errno
import hashlib
import json
import logging
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from modsets.store import folder
from modsets.store.layout import Layout, format_size
from modsets.store.manifest import (
    FORMAT_VERSION,
    GENERATOR,
    MANIFEST,
    ROOT,
    StoreError,
    read_manifest,
    verify,
)
from modsets.store.places import is_remote
from modsets.store.receipts import is_done, receipt_key
from modsets.store.shard_writer import ExampleSource, ShardWriter, library_versions
from uwasim.core import Progress, default_workers, require_between, run_tasks
from uwasim.io import require_not_input

MAX_WORKERS = 256

Engine = Callable[[ShardWriter, list[int], Callable[[int], None]], None]
"""Has a writer write some shards, and reports the examples made so far."""

logger = logging.getLogger(__name__)


def on_threads(workers: int | None) -> Engine:
    count = default_workers() if workers is None else workers
    require_between(1, MAX_WORKERS, workers=count)
    return lambda writer, shards, report: run_tasks(
        writer.write, shards, workers=count, on_progress=report
    )


def write_store(
    store: Path,
    source: ExampleSource,
    *,
    keep_clean: bool,
    overwrite: bool,
    engine: Engine,
    on_progress: Progress,
) -> None:
    require_not_input(store)
    job = _Job(store, source, keep_clean=keep_clean, overwrite=overwrite)

    # Whatever can be refused is refused before the first byte is written.
    if not job.is_finished():
        job.require_room()
        source.batch(0, min(source.examples, 64)).frames(0, 1, keep_clean=False)
    try:
        with folder.locked(store):
            if job.is_finished():  # Asked again, as another run may have ended meanwhile.
                job.confirm()
            else:
                job.write(engine, on_progress)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        advice = "make room, and the same command resumes"
        raise OSError(error.errno, f"{error.strerror} while writing {store}; {advice}") from None


class _Job:
    """A dataset and the folder that it is meant for."""

    def __init__(
        self, store: Path, source: ExampleSource, *, keep_clean: bool, overwrite: bool
    ) -> None:
        self.store, self.source, self.overwrite = store, source, overwrite
        self.layout = Layout(
            examples=source.examples, frame_shape=source.frame_shape, keep_clean=keep_clean
        )
        text = json.dumps(
            {"generator": GENERATOR, "format_version": FORMAT_VERSION}
            | source.attributes()
            | {"keep_clean": keep_clean, "versions": library_versions()}
        )
        self.attributes: dict[str, Any] = json.loads(text)
        # Receipts hold a digest of this text, whose keys an earlier release ordered otherwise.
        if (begun := folder.unfinished_job(store)) and begun == self.attributes:
            self.attributes, text = begun, json.dumps(begun)
        self.digest = hashlib.sha256(text.encode()).hexdigest()

    def is_finished(self) -> bool:
        """Tell whether the dataset is there already. Refuse a folder that holds something else."""
        existing = folder.existing_job(self.store)
        if existing is None or self.overwrite:
            return False
        attributes, finished = existing
        # A setting that came after a store was written has its default there.
        defaults = json.loads(json.dumps(self.source.defaults))
        theirs, ours = defaults | _flatten(attributes), defaults | _flatten(self.attributes)
        for key in ours | theirs:
            is_incidental = key.endswith(" version") or key == "source_count"
            if ours.get(key) != theirs.get(key) and not (finished and is_incidental):
                raise StoreError(
                    f"{self.store} already holds a dataset with another {key}; "
                    "use `overwrite=True` to replace it, or `out` for another path"
                )
        return finished

    def require_room(self) -> None:
        held_bytes = 0
        if existing := folder.existing_job(self.store):
            held_bytes = folder.held_bytes(
                self.store,
                self.source.units,
                replacing=existing != (self.attributes, False),
                under=folder.NEXT if self._is_staged() else "",
            )
        if is_remote(self.store):
            return
        nearest = next(
            path for path in [self.store, *self.store.absolute().parents] if path.exists()
        )
        free_bytes = shutil.disk_usage(nearest).free + held_bytes
        needed_bytes = self.layout.size_bytes(self.layout.examples) + self.layout.spare_bytes
        if needed_bytes > free_bytes:
            raise StoreError(
                f"{self.store} needs {format_size(needed_bytes)}, but its disk has room for "
                f"{format_size(free_bytes)}"
                + "; the old store stays until the new one is whole"
                * self._is_staged()
            )

    def _is_staged(self) -> bool:
        """Tell whether a finished store is to stay as it is until every new shard is written."""
        existing = folder.existing_job(self.store)
        return bool(existing and existing[1] and not is_remote(self.store))

    def confirm(self) -> None:
        try:
            verify(self.store)
        except StoreError as error:
            raise StoreError(f"{error}; use `overwrite=True` to make it again") from None
        self._tidy()
        logger.info("%s already holds this dataset, complete.", self.store)

    def write(self, engine: Engine, on_progress: Progress) -> None:
        store, layout, staged = self.store, self.layout, self._is_staged()
        columns = self.source.units
        draft = store / folder.NEXT if staged else store
        resuming = staged or folder.existing_job(store) == (self.attributes, False)
        if not staged:
            folder.mark_unfinished(store, self.attributes)
        done = {
            shard
            for shard in range(layout.shards)
            if resuming and is_done(draft, shard, self.digest)
        }
        folder.remove_all_but(draft, columns, {ROOT, *self._keys(done)})

        remaining = layout.examples - sum(len(layout.rows(shard)) for shard in done)
        for note in self.source.notes:
            logger.warning(note)
        logger.info(
            "Writing %s examples of %s samples to %s (%s)%s.",
            f"{layout.examples:,}",
            " x ".join(f"{size:,}" for size in layout.frame_shape),
            store,
            format_size(layout.size_bytes(layout.examples)),
            f", resuming after {layout.examples - remaining:,}" if done else "",
        )
        engine(
            ShardWriter(
                store=draft,
                source=self.source,
                layout=layout,
                attributes=self.attributes,
                job=self.digest,
            ),
            [shard for shard in range(layout.shards) if shard not in done],
            lambda made: on_progress("examples", made, remaining),
        )
        if staged:
            folder.mark_unfinished(store, self.attributes)
            keys = self._keys(range(layout.shards))
            folder.remove_all_but(store, columns, {ROOT, *(f"{folder.NEXT}/{key}" for key in keys)})
            for key in keys:
                (store / key).parent.mkdir(parents=True, exist_ok=True)
                (draft / key).replace(store / key)
        from modsets.store.metadata import finish

        finish(store, layout, columns, self.attributes, self.source.files())
        self._tidy()

    def _keys(self, shards: Iterable[int]) -> list[str]:
        return [key for shard in shards for key in [*self.layout.keys(shard), receipt_key(shard)]]

    def _tidy(self) -> None:
        listed = read_manifest(self.store).keys() | {MANIFEST}
        folder.remove_all_but(self.store, self.source.units, listed)


def _flatten(attributes: dict[str, Any]) -> dict[str, Any]:
    """Name each thing that decides a store as a user would."""
    nested = "recipe", "imported", "versions"
    flat = {key: value for key, value in attributes.items() if key not in nested}
    versions = {f"{name} version": value for name, value in attributes.get("versions", {}).items()}
    return {**attributes.get("recipe", {}), **attributes.get("imported", {}), **flat, **versions}
