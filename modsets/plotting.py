"""A picture of a store."""

from os import PathLike

import numpy as np
from matplotlib.figure import Figure

from modsets.inspection import example_paths
from modsets.recipes.values import NOISE_CLASS
from modsets.store.reading import open_dataset
from uwasim.baseband import Signal
from uwasim.plots.signals import draw_impulse_response, draw_spectrogram

_MAX_SNRS = 5
_SEARCHED_ROWS = 1 << 18  # Classes and SNRs take turns, so all of them occur early.


def plot(path: str | PathLike[str], *, example: int = 0) -> Figure:
    """Draw a spectrogram for each class at up to five SNRs, and one example's impulse response."""
    dataset = open_dataset(path)
    paths = example_paths(dataset, example)
    modulation, snr_db = (
        dataset[name][:_SEARCHED_ROWS].values for name in ("modulation", "snr_db")
    )
    classes, snrs = list(dict.fromkeys(modulation)), np.unique(snr_db[snr_db > -np.inf])
    snrs = snrs if snrs.size else snr_db[:1]
    snrs = snrs[np.linspace(0, snrs.size - 1, min(snrs.size, _MAX_SNRS)).round().astype(int)]

    heights = [1.5 * snrs.size + 1, 2.6]
    figure = Figure(figsize=(max(2 * len(classes) + 1.5, 8), sum(heights)), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=heights, squeeze=False).flat
    grid = top.subplots(snrs.size, len(classes), sharex=True, sharey=True, squeeze=False)
    for turn, (row, snr) in enumerate(zip(grid, snrs[::-1], strict=True)):
        row[0].set_ylabel("No noise" if snr == np.inf else f"SNR {snr:g} dB")
        for axes, name in zip(row, classes, strict=True):
            matching = np.flatnonzero((modulation == name) & np.isin(snr_db, [snr, -np.inf]))
            for index in matching[turn if name == NOISE_CLASS else 0 :][:1]:
                frame = Signal(dataset.iq[index].values, dataset.sample_rate_hz, dataset.carrier_hz)
                image = draw_spectrogram(axes, frame)
    for axes, name in zip(grid[0], classes, strict=True):
        axes.set_title(name)
    top.colorbar(image, ax=grid, label="Power (dB re the frame's mean)", aspect=40, pad=0.01)
    top.suptitle(
        f"{dataset.recipe['name']}: {dataset.sizes['example']:,} examples", parse_math=False
    )
    top.supxlabel("Time (s)", fontsize="medium")
    top.supylabel("Frequency (kHz)", fontsize="medium")

    response = bottom.subplots()
    draw_impulse_response(response, paths)
    row = dataset.isel(example=example)
    response.set_title(
        f"Example {example}: source at {float(row.source_depth_m):.1f} m, receiver at "
        f"{float(row.receiver_depth_m):.1f} m, {float(row.range_m):.0f} m apart "
        f"in {float(row.water_depth_m):.1f} m of water",
        fontsize="medium",
    )
    return figure
