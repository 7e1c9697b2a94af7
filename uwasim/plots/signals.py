"""Spectrograms and impulse responses."""

import numpy as np
from matplotlib import mlab
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from uwasim.core.paths import Paths
from uwasim.core.signal import Signal

_MAX_COLUMNS = 256


def draw_spectrogram(
    axes: Axes, signal: Signal, *, limits_db: tuple[float, float] = (-15, 15)
) -> AxesImage:
    """Draw power against time (s) and frequency (kHz), in dB re white noise of unit power."""
    size = signal.samples.size
    window = int(np.clip(2 ** np.ceil(np.log2(size) / 2), 4, 256))
    spectra, _, _ = mlab.specgram(
        signal.samples, NFFT=window, Fs=1, noverlap=window // 2, sides="twosided"
    )
    power = np.asarray(spectra)
    merged = -(-power.shape[1] // _MAX_COLUMNS)
    power = power[:, : power.shape[1] // merged * merged].reshape(window, -1, merged).mean(axis=2)
    low_hz = signal.carrier_hz - signal.sample_rate_hz * (0.5 + 0.5 / window)
    end_s = signal.start_s + size / signal.sample_rate_hz
    return axes.imshow(
        10 * np.log10(power + 1e-30),
        origin="lower",
        aspect="auto",
        extent=(signal.start_s, end_s, low_hz / 1000, (low_hz + signal.sample_rate_hz) / 1000),
        vmin=limits_db[0],
        vmax=limits_db[1],
        cmap="magma",
    )


def draw_impulse_response(axes: Axes, paths: Paths) -> None:
    """Draw each path's level against its delay, coloured by the boundaries that it met."""
    level_db = 20 * np.log10(np.abs(paths.gain))
    delay_ms = 1000 * paths.delay_s
    floor_db = level_db.min() - 5
    surface, bottom = (
        np.zeros(len(paths), bool) if bounces is None else bounces > 0
        for bounces in (paths.surface_bounces, paths.bottom_bounces)
    )
    for kind, name in enumerate(["no bounce", "surface", "seabed", "surface and seabed"]):
        chosen = surface + 2 * bottom == kind
        if chosen.any():
            axes.vlines(delay_ms[chosen], floor_db, level_db[chosen], color=f"C{kind}", linewidth=1)
            axes.plot(
                delay_ms[chosen], level_db[chosen], "o", color=f"C{kind}", markersize=4, label=name
            )
    axes.set(xlabel="Delay (ms)", ylabel="Gain (dB re 1 m)", ylim=(floor_db, None))
    if paths.surface_bounces is not None and paths.bottom_bounces is not None:
        axes.legend(loc="upper right", fontsize="small", ncols=4)
