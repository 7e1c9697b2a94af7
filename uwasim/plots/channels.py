"""Pictures of a time-varying impulse response."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from uwasim.core.arrays import Floats
from uwasim.core.impulse_response import ImpulseResponse

_MAX_CELLS = 500  # Along each axis of an image.


def plot_channel(
    response: ImpulseResponse,
    *,
    hydrophone: int = 0,
    dynamic_range_db: float = 40.0,
    taper: bool = False,
) -> Figure:
    """Draw the taps, scattering function, power-delay profile and correlation of one hydrophone.

    Parameters
    ----------
    response
        A time-varying impulse response, as `sound_channel` or `read_channel` returns it.
    hydrophone
        The hydrophone to draw, counted from 0.
    dynamic_range_db
        How far below the peak the colours and the power-delay profile reach.
    taper
        Whether to draw paths without their sidelobes. The statistics in the titles do not change.

    Returns
    -------
    Figure
        A Matplotlib figure, which pyplot does not manage. Save it with its `savefig`.
    """
    one = response.select([hydrophone])
    numbers = one.statistics().isel(hydrophone=0)
    one = one.tapered() if taper else one
    profile = one.power_delay_profile()[0]
    scattering = one.scattering_function()[0]
    level_db = _level_db(profile.values)
    seen = np.flatnonzero(level_db > 5 - dynamic_range_db)
    spare = 4 + np.ptp(seen) // 20
    shown = slice(max(seen[0] - spare, 0), seen[-1] + spare)
    delay_ms = 1000 * (profile.delay.values - profile.delay.values[level_db > -10][0])[shown]

    figure = Figure(figsize=(11, 7.5), layout="constrained")
    (taps, spread), (mean, correlation) = figure.subplots(2, 2, height_ratios=[3, 2])
    time_s = np.arange(one.taps.shape[1], dtype=float) / one.time_rate_hz
    _image(taps, np.abs(one.taps[0, :, shown]) ** 2, delay_ms, time_s, dynamic_range_db)
    taps.set(title="Impulse response", ylabel="Time (s)")

    doppler_hz = scattering.doppler.values
    reach_hz = 5 * float(numbers.doppler_spread_hz) + 8 * one.time_rate_hz / time_s.size
    middle_hz = np.average(doppler_hz, weights=scattering.values.sum(axis=1))
    near = np.abs(doppler_hz - middle_hz) <= reach_hz
    # A path that fades shares its power among many shifts, so this needs more range.
    _image(
        spread, scattering.values[near, shown], delay_ms, doppler_hz[near], dynamic_range_db + 15
    )
    spread.set_title(f"Scattering function: Doppler spread {numbers.doppler_spread_hz:.3g} Hz")
    spread.set_ylabel("Doppler shift (Hz)")

    mean.plot(delay_ms, level_db[shown], linewidth=1)
    mean.set_title(f"Power-delay profile: delay spread {1000 * numbers.delay_spread_s:.3g} ms")
    mean.set(xlabel="Delay (ms)", ylabel="Power (dB re the peak)", ylim=(-dynamic_range_db, 2))
    mean.sharex(taps)

    coherence_s = float(numbers.coherence_time_s)
    correlation.plot(numbers.lag, numbers.correlation, linewidth=1)
    correlation.axhline(0.5, color="grey", linestyle=":", linewidth=1)
    said = f"{coherence_s:.3g} s" if coherence_s < math.inf else "not reached"
    if numbers.fading_time_s < coherence_s / 1.2:
        said += f"; fading time {numbers.fading_time_s:.2g} s"
    correlation.set(title=f"Coherence time {said}", xlabel="Lag (s)", ylabel="Correlation")
    correlation.set_ylim(0, 1.05)
    correlation.set_xlim(0, min(10 * coherence_s, float(numbers.lag[-1])) or 1)
    return figure


def _level_db(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power / power.max() + 1e-30))


def _image(axes: Axes, power: Floats, x: Floats, y: Floats, range_db: float) -> None:
    """Cells that share a pixel show their greatest, so that no thin path is lost."""
    for axis, size in enumerate(power.shape):
        power = np.maximum.reduceat(power, np.arange(0, size, -(-size // _MAX_CELLS)), axis=axis)
    x_half, y_half = (np.ptp(v) / (2 * v.size - 2) if v.size > 1 else 0.5 for v in (x, y))
    axes.set_xlabel("Delay (ms)")
    image = axes.imshow(
        _level_db(power),
        origin="lower",
        aspect="auto",
        interpolation="antialiased",
        extent=(x[0] - x_half, x[-1] + x_half, y[0] - y_half, y[-1] + y_half),
        vmin=-range_db,
        vmax=0,
        cmap="magma",
    )
    axes.figure.colorbar(image, ax=axes, label="Power (dB re the peak)")
