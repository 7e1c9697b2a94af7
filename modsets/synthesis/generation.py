"""Writes a recipe's dataset to a store."""

from collections.abc import Iterable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from modsets.recipes.builtin import RECIPES
from modsets.recipes.files import RecipeSource, load_recipe
from modsets.recipes.recipe import Recipe, changing_keys
from modsets.store.job import on_threads, write_store
from modsets.store.places import Place, locate
from modsets.synthesis.synthesizer import Synthesizer
from uwasim.core import Progress, no_progress


@changing_keys
def generate(
    recipe: RecipeSource = "harbour",
    out: Place | None = None,
    *,
    modulations: str | Iterable[Any] | None = None,
    snr_db: str | float | Iterable[float] | None = None,
    per_class: int | None = None,
    samples: int | None = None,
    noise: str | PathLike[str] | Iterable[str | PathLike[str]] | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    keep_clean: bool = False,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
    **settings: Any,
) -> Path:
    """Simulate a recipe's labelled examples, and write them as a store.

    The same call resumes a store that was left unfinished. The keys of the recipe that are changed
    most often are named here, and keep the recipe's values if left out.

    Parameters
    ----------
    recipe
        The name of one of `RECIPES`, the path of a TOML file, or a `Recipe`.
    out
        The store's folder or URL. By default it is the recipe's name with `.zarr`, in the current
        folder.
    modulations
        The classes: names of waveforms, "noise", or waveforms of your own, each as a function,
        "file.py:function" or a folder.
    snr_db
        The in-band SNRs in decibels, as one number, a list or "START:STOP:STEP".
    per_class
        The number of examples of each class at each SNR.
    samples
        The length of a frame.
    noise
        The kinds of noise, or a path of recordings, from which each example draws one.
    seed
        The seed of everything random. An example depends only on the recipe, this and its index.
    workers
        The number of threads. By default there is one for each core, up to 8. The store's bytes
        do not depend on it.
    scheduler
        The address of a Dask scheduler, whose workers then make the same bytes.
    keep_clean
        Whether to store each frame without its noise too, as `iq_clean`.
    overwrite
        Whether to replace a store that is there. Nothing else is ever deleted.
    on_progress
        A function that is called with "examples", the number made, and the number to make in this
        run.
    **settings
        Any other keys of a recipe, such as ``range_m=(500, 1000)``, which `recipe_toml` lists and
        explains. All are checked before anything else is done.

    Returns
    -------
    pathlib.Path
        The store.

    Raises
    ------
    ValueError
        If the recipe, or a file that it names, is not valid.
    StoreError
        If something else is at `out`, another run is writing there, or its disk has too little
        room.
    """
    if scheduler and workers:
        raise ValueError("a scheduler has its own workers, so leave out one or the other")
    changed = load_recipe(
        recipe,
        modulations=modulations,
        snr_db=snr_db,
        per_class=per_class,
        samples=samples,
        noise=noise,
        **settings,
    )
    source = Synthesizer(changed, seed)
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
