"""Writes a recipe's dataset to a store, or resumes doing so."""

import errno
import hashlib
import json
import logging
import shutil
from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from modsets.examples.source import Source
from modsets.examples.synthesis import Batch
from modsets.recipes.builtin import RECIPES
from modsets.recipes.files import RecipeSource, load_recipe
from modsets.recipes.recipe import Recipe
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
from modsets.store.receipts import is_done, receipt_key
from modsets.store.writing import write_shard
from modsets.workers import default_workers, run_tasks
from uwasim.arrays import require_between

MAX_WORKERS = 256
_LIBRARIES = ("uwasim", "numba", "numpy", "scipy", "zarr")

logger = logging.getLogger(__name__)


def generate(
    recipe: RecipeSource = "harbour",
    out: str | PathLike[str] | None = None,
    *,
    seed: int = 0,
    workers: int | None = None,
    keep_clean: bool = False,
    overwrite: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
    **settings: Any,
) -> Path:
    """Write a dataset and return its path. The same call resumes a store that was left unfinished.

    Parameters
    ----------
    recipe
        A built-in name, a TOML file or a `Recipe`.
    out
        By default the recipe's name with `.zarr`, in the current folder.
    workers
        Threads; by default one for each core, up to 8. The bytes do not depend on it.
    keep_clean
        Also store each frame without its noise.
    overwrite
        Replace a store that is there. Nothing else is ever deleted.
    on_progress
        Called with the examples made and the examples to make in this run.
    **settings
        Changes to the recipe, such as ``snr_db="-9:9:2"`` or ``per_class=10``.
    """
    if workers is None:
        workers = default_workers()
    require_between(1, MAX_WORKERS, workers=workers)
    source = Source(load_recipe(recipe, **settings), seed)
    store = Path(out) if out is not None else Path(f"{_default_stem(recipe)}.zarr")
    job = _Job(store, source, keep_clean=keep_clean, overwrite=overwrite)

    # Whatever can be refused is refused before the first byte is written.
    if not job.is_finished():
        job.require_room()
        Batch(source, 0, min(job.layout.examples, 64)).frames(0, 1, keep_clean=False)
    try:
        with folder.locked(store):
            if job.is_finished():  # Asked again, as another run may have ended meanwhile.
                job.confirm()
            else:
                job.write(workers, on_progress or (lambda done, total: None))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        advice = "make room, and the same command resumes"
        raise OSError(error.errno, f"{error.strerror} while writing {store}; {advice}") from None
    return store


def _default_stem(recipe: RecipeSource) -> str:
    if isinstance(recipe, Recipe):
        return Path(recipe.name).name
    return str(recipe).lower() if str(recipe).lower() in RECIPES else Path(recipe).stem


class _Job:
    """A dataset and the folder that it is meant for."""

    def __init__(self, store: Path, source: Source, *, keep_clean: bool, overwrite: bool) -> None:
        self.store, self.source, self.overwrite = store, source, overwrite
        recipe = source.recipe
        self.layout = Layout(
            examples=recipe.examples, frame_shape=source.frame_shape, keep_clean=keep_clean
        )
        text = json.dumps(
            {"generator": GENERATOR, "format_version": FORMAT_VERSION}
            | source.attributes()
            | {"keep_clean": keep_clean, "versions": {name: version(name) for name in _LIBRARIES}}
        )
        self.attributes: dict[str, Any] = json.loads(text)
        self.digest = hashlib.sha256(text.encode()).hexdigest()

    def is_finished(self) -> bool:
        """Tell whether the dataset is there already. Refuse a folder that holds something else."""
        existing = folder.existing_job(self.store)
        if existing is None or self.overwrite:
            return False
        attributes, finished = existing
        # A setting that came after a store was written has its default there.
        defaults = json.loads(json.dumps(asdict(Recipe())))
        theirs, ours = defaults | _flatten(attributes), defaults | _flatten(self.attributes)
        for key in ours | theirs:
            if ours.get(key) != theirs.get(key) and not (finished and key.endswith(" version")):
                raise StoreError(
                    f"{self.store} already holds a dataset with another {key}; "
                    "use --overwrite to replace it, or --out for another path"
                )
        return finished

    def require_room(self) -> None:
        held_bytes = 0
        if existing := folder.existing_job(self.store):
            held_bytes = folder.held_bytes(
                self.store, replacing=existing != (self.attributes, False)
            )
        nearest = next(
            path for path in [self.store, *self.store.absolute().parents] if path.exists()
        )
        free_bytes = shutil.disk_usage(nearest).free + held_bytes
        needed_bytes = self.layout.size_bytes(self.layout.examples) + self.layout.spare_bytes
        if needed_bytes > free_bytes:
            raise StoreError(
                f"{self.store} needs {format_size(needed_bytes)}, but its disk has room for "
                f"{format_size(free_bytes)}"
            )

    def confirm(self) -> None:
        try:
            verify(self.store)
        except StoreError as error:
            raise StoreError(f"{error}; use --overwrite to make it again") from None
        self._tidy()
        logger.info("%s already holds this dataset, complete.", self.store)

    def write(self, workers: int, on_progress: Callable[[int, int], None]) -> None:
        store, layout = self.store, self.layout
        resuming = folder.existing_job(store) == (self.attributes, False)
        folder.mark_unfinished(store, self.attributes)
        done = {
            shard
            for shard in range(layout.shards)
            if resuming and is_done(store, shard, self.digest)
        }
        kept = {key for shard in done for key in [*layout.keys(shard), receipt_key(shard)]}
        folder.remove_all_but(store, kept | {ROOT})

        remaining = layout.examples - sum(len(layout.rows(shard)) for shard in done)
        for note in self.source.notes:
            logger.warning(note)
        logger.info(
            "Writing %s examples of %s samples to %s (%s)%s.",
            f"{layout.examples:,}",
            " x ".join(f"{size:,}" for size in layout.frame_shape),
            store,
            format_size(layout.size_bytes(layout.examples)),
            f", resuming after {layout.examples - remaining:,}" if resuming else "",
        )
        run_tasks(
            lambda shard, advance: write_shard(
                store, shard, source=self.source, layout=layout, job=self.digest, on_chunk=advance
            ),
            (shard for shard in range(layout.shards) if shard not in done),
            workers=workers,
            on_progress=lambda made: on_progress(made, remaining),
        )
        from modsets.store.finishing import finish

        finish(store, layout, self.attributes)
        self._tidy()

    def _tidy(self) -> None:
        folder.remove_all_but(self.store, read_manifest(self.store).keys() | {MANIFEST})


def _flatten(attributes: dict[str, Any]) -> dict[str, Any]:
    """Name each thing that decides a store as a user would."""
    flat = {key: value for key, value in attributes.items() if key not in ("recipe", "versions")}
    versions = {f"{name} version": value for name, value in attributes.get("versions", {}).items()}
    return {**attributes.get("recipe", {}), **flat, **versions}
