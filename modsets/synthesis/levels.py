"""Sets each example's noise to its in-band SNR."""

import numpy as np
from numpy.typing import NDArray

from modsets.recipes.recipe import Recipe
from modsets.store.columns import Labels
from uwasim.core import Floats, Integers, Samples
from uwasim.noise import in_band_snr, mean_power, scale_noise, scale_rows


def set_levels(
    recipe: Recipe, labels: Labels, examples: Integers, clean: Samples, noise: Samples
) -> None:
    """Scale noise in place beside its signals. With a source level, note the SNRs in `labels`."""
    noisy = labels["snr_db"][examples] != np.inf
    if noisy.all():
        _scale(recipe, labels, examples, clean, noise)
    elif noisy.any():
        rows = noisy.repeat(recipe.geometry.hydrophones)
        _scale(recipe, labels, examples[noisy], clean[rows], some := noise[rows])
        noise[rows] = some


def _scale(
    recipe: Recipe, labels: Labels, examples: Integers, clean: Samples, noise: Samples
) -> None:
    each, rate_hz = recipe.geometry.hydrophones, recipe.signal.sample_rate_hz
    band = {name: labels[name][examples].repeat(each) for name in ("center_hz", "bandwidth_hz")}
    snr_db: Floats = labels["snr_db"][examples]
    heard = noise
    if recipe.bursts.burst_s:
        during = during_bursts(recipe, labels, examples)
        clean, heard = clean * during, noise * during
    if each > 1 or recipe.dataset.source_level_db:
        # An array's SNR is that of its summed powers, and one factor scales all of its noise.
        own = in_band_snr(clean, heard, sample_rate_hz=rate_hz, **band)
        own, power = own.reshape(-1, each), mean_power(clean).reshape(-1, each)
        whole = power.sum(axis=1) / (power / own).sum(axis=1)
        if recipe.dataset.source_level_db:
            # Baseband of unit power stands for half a unit of mean square pressure.
            snr_db = labels["source_level_db"][examples] + 10 * np.log10(2 * whole)
            labels["snr_db"][examples] = snr_db
        snr_db = (snr_db[:, None] + 10 * np.log10(own / whole[:, None])).ravel()
    before = mean_power(heard) if recipe.bursts.burst_s else None
    scale_noise(heard, clean, snr_db=snr_db, sample_rate_hz=rate_hz, **band)
    if before is not None:
        scale_rows(noise, np.sqrt(mean_power(heard) / before))


def during_bursts(
    recipe: Recipe, labels: Labels, examples: Integers, margin_s: Floats | float = 0.0
) -> NDArray[np.bool_]:
    """Tell, for each hydrophone of some examples, which samples lie in or near the burst."""
    begin, end = (
        np.ceil((labels[name][examples] + margin) * recipe.signal.sample_rate_hz)
        .astype(np.int32)
        .repeat(recipe.geometry.hydrophones)[:, None]
        for name, margin in [("burst_start_s", -margin_s), ("burst_end_s", margin_s)]
    )
    sample = np.arange(recipe.signal.samples, dtype=np.int32)
    return np.asarray((sample >= begin) & (sample < end))
