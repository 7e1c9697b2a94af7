"""What a store holds, and the channel behind any of its examples."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray

from modsets.store.places import Place
from modsets.store.reader import CheckedFiles, open_dataset

if TYPE_CHECKING:
    from uwasim import Paths

_BLOCK_ROWS = 1 << 20
_COUNTED = ("modulation", "emitter", "split", "snr_db", "noise_kind")


def describe(path: Place) -> dict[str, Any]:
    """Summarise a store, without reading its frames.

    Parameters
    ----------
    path
        The store's folder or URL.

    Returns
    -------
    dict
        The store's attributes, with its `examples`, `samples`, `hydrophones` and `size_bytes`.
        `counts` has the number of examples of each class, emitter, split, SNR and kind of noise.
        `columns` has the `min`, `max` and `units` of each other numeric column.

    Raises
    ------
    StoreError
        If the store is unfinished or damaged.
    """
    files = CheckedFiles(path)
    dataset = open_dataset(files)
    examples = dataset.sizes["example"]
    counts: dict[str, dict[str, int]] = {}
    columns: dict[str, dict[str, Any]] = {}
    for name in sorted(map(str, dataset.data_vars)):
        column = dataset.get(f"{name}_name", dataset[name])  # Emitters go by their names.
        blocks = (
            column[start : start + _BLOCK_ROWS].values for start in range(0, examples, _BLOCK_ROWS)
        )
        if name in _COUNTED and (name != "snr_db" or dataset.recipe.get("snr_db")):
            tally: Counter[Any] = Counter()
            for block in blocks:
                tally.update(block.tolist())
            counts[name] = {
                (f"{value:.15g}" if isinstance(value, float) else str(value)) or "unlabelled": count
                for value, count in tally.items()
            }
        elif "units" in column.attrs:
            ends = np.array([[np.fmin.reduce(block), np.fmax.reduce(block)] for block in blocks])
            low, high = np.fmin.reduce(ends[:, 0]).item(), np.fmax.reduce(ends[:, 1]).item()
            if np.isfinite(low):
                columns[name] = {"min": low, "max": high, "units": column.attrs["units"]}
    return {
        "examples": examples,
        "samples": dataset.sizes["sample"],
        "hydrophones": dataset.sizes.get("hydrophone", 1),
        "size_bytes": sum(checksum.size_bytes for checksum in files.manifest.values()),
        "counts": counts,
        "columns": columns,
        **dataset.attrs,
    }


def has_paths(dataset: xarray.Dataset) -> bool:
    return "path_count" in dataset and "imported" not in dataset.attrs


def example_paths(dataset: xarray.Dataset, example: int) -> "Paths":
    """Trace again, from its labels, the multipath channel of one example.

    Parameters
    ----------
    dataset
        A generated store, from `open_dataset`.
    example
        The example's index, counted from 0.

    Returns
    -------
    uwasim.Paths
        The paths to each hydrophone, before any surface waves, fading or heave.

    Raises
    ------
    ValueError
        If there is no such example, or the store's examples passed through no simulated channel.
    """
    from modsets.recipes.recipe import Recipe
    from modsets.synthesis.environments import trace_examples
    from uwasim import SoundSpeed

    if not 0 <= example < dataset.sizes["example"]:
        raise ValueError(f"example must be from 0 to {dataset.sizes['example'] - 1}, got {example}")
    if not has_paths(dataset):
        raise ValueError("this store's examples passed through no simulated channel")
    row = dataset.isel(example=[example])
    labels = {str(name): column.values for name, column in row.items() if column.ndim == 1}
    cast = SoundSpeed(**dataset.attrs["cast"]) if "cast" in dataset.attrs else None
    # Paths do not depend on the classes or the noise, which may come from an extension.
    keys = dataset.attrs["recipe"] | {"modulations": ["bpsk"], "noise": ["ocean"]}
    return trace_examples(Recipe(**keys), cast, labels)
