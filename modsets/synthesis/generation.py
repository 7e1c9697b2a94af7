"""Writes a recipe's dataset to a store."""

from functools import partial
from pathlib import Path
from typing import Any

from modsets.recipes.builtin import RECIPES
from modsets.recipes.files import RecipeSource, load_recipe
from modsets.recipes.recipe import Recipe
from modsets.store.job import Progress, on_threads, write_store
from modsets.store.places import Place, locate
from modsets.synthesis.source import Synthesizer


def generate(
    recipe: RecipeSource = "harbour",
    out: Place | None = None,
    *,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    keep_clean: bool = False,
    overwrite: bool = False,
    on_progress: Progress | None = None,
    **settings: Any,
) -> Path:
    """Write a dataset and return its path. The same call resumes a store that was left unfinished.

    Parameters
    ----------
    recipe
        A built-in name, a TOML file or a `Recipe`.
    out
        A folder or a URL; by default the recipe's name with `.zarr`, in the current folder.
    workers
        Threads; by default one for each core, up to 8. The bytes do not depend on it.
    scheduler
        The address of a Dask scheduler, whose workers then make the same bytes.
    keep_clean
        Also store each frame without its noise.
    overwrite
        Replace a store that is there. Nothing else is ever deleted.
    on_progress
        Called with the examples made and the examples to make in this run.
    **settings
        Changes to the recipe, such as ``snr_db="-9:9:2"`` or ``per_class=10``.
    """
    if scheduler and workers:
        raise ValueError("a scheduler has its own workers, so leave out one or the other")
    source = Synthesizer(load_recipe(recipe, **settings), seed)
    store = locate(f"{_default_stem(recipe)}.zarr" if out is None else out)
    write = partial(
        write_store,
        store,
        source,
        keep_clean=keep_clean,
        overwrite=overwrite,
        on_progress=on_progress,
    )
    if scheduler:
        from modsets.store import cluster

        with cluster.connect(scheduler) as client:
            write(engine=partial(cluster.write_shards, client))
    else:
        write(engine=on_threads(workers))
    return store


def _default_stem(recipe: RecipeSource) -> str:
    if isinstance(recipe, Recipe):
        return Path(recipe.dataset.name).name
    return str(recipe).lower() if str(recipe).lower() in RECIPES else Path(recipe).stem
