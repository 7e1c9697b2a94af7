"""A figure of a store's spectrograms and of one impulse response."""

import numpy as np
import xarray
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from modsets.auditing.description import example_paths, has_paths
from modsets.recipes.sections.dataset import UNLABELLED
from modsets.recipes.values import NOISE_CLASS
from modsets.store.places import Place
from modsets.store.reader import open_dataset
from uwasim.core import Floats, Integers, Signal
from uwasim.plots import draw_impulse_response, draw_spectrogram
from uwasim.propagation import PROPAGATION_MODELS

_MAX_ROWS = 5
_MAX_COLUMNS = 10
_SEARCHED_ROWS = 1 << 18  # Classes and SNRs take turns, so all of them occur early.

Panels = dict[str, dict[str, int | None]]  # The example at each row and column.


def plot(path: Place, *, example: int = 0) -> Figure:
    """Draw a spectrogram for each class at up to five SNRs, and one example's impulse response.

    Parameters
    ----------
    path
        The store's folder or URL.
    example
        The index of the example whose impulse response is drawn, if the channel was simulated.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, which is neither shown nor saved.

    Raises
    ------
    StoreError
        If the store is unfinished or damaged.
    """
    dataset = open_dataset(path)
    is_traceable = has_paths(dataset) and dataset.recipe["channel"] in PROPAGATION_MODELS
    paths = example_paths(dataset, example) if is_traceable or example else None
    dataset = dataset.isel(hydrophone=0, missing_dims="ignore")
    blocks = _panels(dataset)
    columns = max(len(next(iter(block.values()))) for block in blocks)
    heights = [1.5 * len(block) + 1 for block in blocks] + [2.6] * (paths is not None)
    figure = Figure(figsize=(max(2 * columns + 1.5, 8), sum(heights)), layout="constrained")
    parts = list(figure.subfigures(len(heights), height_ratios=heights, squeeze=False).flat)
    for part, block in zip(parts, blocks, strict=False):
        _draw_block(part, dataset, block)
    figure.suptitle(
        f"{dataset.recipe['name']}: {dataset.sizes['example']:,} examples", parse_math=False
    )
    if paths is not None:
        response = parts[-1].subplots()
        draw_impulse_response(response, paths.for_receiver(0))
        _name_scene(response, dataset.isel(example=example), example)
    return figure


def _panels(dataset: xarray.Dataset) -> list[Panels]:
    """Choose the examples to show, in blocks that each fit the page's width."""
    first = dataset.recipe.get("unlabelled", 0)
    rows = dataset.isel(example=slice(first, first + _SEARCHED_ROWS))
    names = np.array([name or "unlabelled" for name in rows.modulation.values.tolist()])
    if "emitter" in rows:
        emitter = rows.emitter.values
        names = np.where(
            emitter == UNLABELLED,
            "unlabelled",
            rows.emitter_name.values
            if "emitter_name" in rows
            else "emitter " + emitter.astype(str),
        )
    classes = list(dict.fromkeys(names.tolist()))[: 4 * _MAX_COLUMNS]
    groups = np.array_split(classes, -(-len(classes) // _MAX_COLUMNS))
    is_imported = "imported" in dataset.attrs
    levels = _levels(rows.snr_db.values, most=-(-_MAX_ROWS // len(groups)), is_imported=is_imported)

    def choose(name: str, among: Integers, turn: int) -> int | None:
        own = (
            np.flatnonzero(names == name)[turn:]
            if name == NOISE_CLASS
            else among[names[among] == name]
        )
        return first + int(own[0]) if own.size else None

    return [
        {
            title: {name: choose(name, among, turn) for name in group.tolist()}
            for turn, (title, among) in enumerate(levels.items())
        }
        for group in groups
    ]


def _levels(snr_db: Floats, *, most: int, is_imported: bool) -> dict[str, Integers]:
    """Return some SNRs from the highest down, each with the examples that have it."""
    snrs = np.unique(snr_db[snr_db > -np.inf])
    if not snrs.size:
        return {"First": np.arange(snr_db.size), "Last": np.arange(snr_db.size)[::-1]}
    if snrs.size > 1 and (is_imported or snrs.size > snr_db.size / 2):  # Classes share no SNRs.
        order = np.argsort(-snr_db)
        return {"Highest SNR": order, "Lowest SNR": order[::-1]}
    shown = snrs[np.linspace(snrs.size - 1, 0, min(snrs.size, most)).round().astype(int)]
    return {
        "No noise" if snr == np.inf else f"SNR {snr:g} dB": np.flatnonzero(snr_db == snr)
        for snr in shown
    }


def _draw_block(part: SubFigure, dataset: xarray.Dataset, block: Panels) -> None:
    names = list(next(iter(block.values())))
    is_tuned = "recording_carrier_hz" in dataset and np.ptp(dataset.recording_carrier_hz.values) > 0
    carrier_hz = 0 if is_tuned else dataset.carrier_hz
    grid = part.subplots(len(block), len(names), squeeze=False)
    for row, (title, examples) in zip(grid, block.items(), strict=True):
        row[0].set_ylabel(title)
        for axes, index in zip(row, examples.values(), strict=True):
            if index is not None:
                frame = Signal(dataset.iq[index].values, dataset.sample_rate_hz, carrier_hz)
                image = draw_spectrogram(axes, frame)
    # Sharing the axes would do this too, but takes most of the time of drawing.
    for axes in grid[:-1].flat:
        axes.set_xticks([])
    for axes in grid[:, 1:].flat:
        axes.set_yticks([])
    for axes in grid.flat:
        axes.locator_params(axis="x", nbins=4)
        axes.set(xlim=image.get_extent()[:2], ylim=image.get_extent()[2:])
    for axes, name in zip(grid[0], names, strict=True):
        axes.set_title(name, parse_math=False)
    part.colorbar(image, ax=grid, label="Power (dB re the frame's mean)", aspect=40, pad=0.01)
    part.supxlabel("Time (s)", fontsize="medium")
    part.supylabel(
        "From the frame's centre (kHz)" if is_tuned else "Frequency (kHz)", fontsize="medium"
    )


def _name_scene(axes: Axes, row: xarray.Dataset, example: int) -> None:
    axes.set_title(
        f"Example {example}: source at {float(row.source_depth_m):.1f} m, receiver at "
        f"{float(row.receiver_depth_m):.1f} m, {float(row.range_m):.0f} m apart "
        f"in {float(row.water_depth_m):.1f} m of water",
        fontsize="medium",
    )
