"""Adds noise at an exact in-band SNR."""

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Samples, finite_array
from uwasim.core.checks import require_between
from uwasim.core.signal import Signal
from uwasim.noise.model import NoiseModel
from uwasim.noise.snr import in_band_snr

SNR_LIMITS_DB = (-100, 100)  # Beyond these, float32 loses the weaker of the two.


def add_noise(
    signal: Signal,
    noise: ArrayLike | NoiseModel,
    *,
    snr_db: float,
    bandwidth_hz: float,
    center_hz: float = 0.0,
    rng: np.random.Generator | None = None,
) -> Signal:
    """Add noise to a baseband signal, scaled so that `in_band_snr_db` is exactly `snr_db`.

    The signal's power is its mean over all samples, silences included. Each row is set on its own.

    Parameters
    ----------
    signal
        The signal, with one row or several.
    noise
        Samples of the signal's shape, or a `NoiseModel` to draw them from, such as a
        `RecordedNoise` or an `OceanNoise`.
    snr_db
        The in-band SNR, from -100 to 100.
    bandwidth_hz, center_hz
        The width of the band in which the SNR holds, and its offset from the carrier.
    rng
        The generator for a draw from a `NoiseModel`. By default it is a new one each time.

    Returns
    -------
    Signal
        The signal plus the noise.

    Examples
    --------
    >>> from uwasim import white_noise
    >>> tone = Signal(samples=np.ones(4096), sample_rate_hz=4000, carrier_hz=12e3)
    >>> noise = white_noise(np.random.default_rng(0), 4096)
    >>> noisy = add_noise(tone, noise, snr_db=10, bandwidth_hz=4000)
    >>> round(float(np.mean(abs(noisy.samples - 1) ** 2)), 4)
    0.1
    """
    require_between(*SNR_LIMITS_DB, snr_db=snr_db)
    if isinstance(noise, NoiseModel):
        noise = _drawn(noise, signal, rng or np.random.default_rng())
    elif rng is not None:
        raise ValueError("rng is for drawing noise, and this noise is samples already")
    noises = finite_array("noise", noise, np.complex64)
    if noises.shape != signal.samples.shape:
        raise ValueError(f"the noise has shape {noises.shape}, the signal {signal.samples.shape}")
    clean, noisy = np.atleast_2d(signal.samples), np.array(noises, ndmin=2)
    scale_noise(
        noisy,
        clean,
        snr_db=np.full(len(clean), snr_db, np.float64),
        sample_rate_hz=signal.sample_rate_hz,
        center_hz=np.full(len(clean), center_hz, np.float64),
        bandwidth_hz=np.full(len(clean), bandwidth_hz, np.float64),
    )
    return Signal(
        noisy.reshape(noises.shape) + signal.samples,
        signal.sample_rate_hz,
        signal.carrier_hz,
        start_s=signal.start_s,
    )


def _drawn(noise: NoiseModel, signal: Signal, rng: np.random.Generator) -> Samples:
    like, seed = signal.to_stream(), int(rng.integers(2**63))
    drawn = noise.stream(like, band_hz=like.limits_hz, seed=seed, start_s=signal.start_s)
    return drawn.read().reshape(signal.samples.shape)


def scale_noise(
    noise: Samples,
    signal: Samples,
    *,
    snr_db: Floats,
    sample_rate_hz: float,
    center_hz: Floats,
    bandwidth_hz: Floats,
) -> None:
    """Scale rows of noise in place, to their SNRs against the signals. Infinity is no noise."""
    snr = in_band_snr(
        signal, noise, sample_rate_hz=sample_rate_hz, center_hz=center_hz, bandwidth_hz=bandwidth_hz
    )
    if not (snr > 0).all():
        raise ValueError("the signal has no power, so it has no SNR")
    if not np.isfinite(snr).all():
        raise ValueError("the noise has no power in the signal's band, so no SNR can be set")
    scale_rows(noise, np.sqrt(snr * 10 ** (-snr_db / 10)))


def scale_rows(samples: Samples, factors: Floats) -> None:
    """Multiply each row by a real factor, in place."""
    parts = samples.view(np.float32)
    parts *= factors.astype(np.float32)[:, None]
