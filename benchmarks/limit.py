"""How well any receiver could tell QPSK from 8PSK in a harbour frame.

This one is given the symbols' timing and a channel with no echoes, and applies the likelihood
ratio of the fourth harmonic of their phase, the first in which the two differ.
"""

import numpy as np
from scipy.special import i0e, ive, logsumexp


def pair_accuracy(snr_db: float, *, frequency_known: bool, trials: int = 4000) -> float:
    rng = np.random.default_rng(0)
    energy = 2 * 10 ** (snr_db / 10)  # At a roll-off of 1 the band is twice the symbol rate.
    radii = np.linspace(0, 8, 2000)
    harmonic = 2 * ive(4, 2 * energy**0.5 * radii) / i0e(2 * energy**0.5 * radii)
    right = 0
    for order in [4, 8] * (trials // 2):
        count = int(rng.uniform(250, 400) * 16.384)
        turns = rng.integers(order, size=count) / order + rng.random()
        turns += 0 if frequency_known else rng.random() * np.arange(count)
        noise = rng.normal(size=2 * count).view(complex) / 2**0.5
        heard = energy**0.5 * np.exp(2j * np.pi * turns) + noise
        scores = np.interp(abs(heard), radii, harmonic) * np.exp(4j * np.angle(heard))
        line = abs(scores.sum(keepdims=True) if frequency_known else np.fft.fft(scores, 32_768))
        log_ratio = (
            logsumexp(line + np.log(i0e(line))) - np.log(line.size) - np.sum(abs(scores) ** 2) / 4
        )
        right += (log_ratio > 0) == (order == 4)
    return right / trials
