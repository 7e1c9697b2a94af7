"""A few numbers that stand for some samples, and are alike only for copies of them.

A copy may have another gain, phase or bit depth. Two recordings of one tone are no copies however
clean they are, since their noise differs, so each sketch has a tolerance well under its own noise.
Runs keep sketches, so the weights here are part of their format.
"""

from functools import cache

import numpy as np
import scipy.fft

from uwasim.core import Integers, Samples, Singles, uniform

WIDTH = 4096  # Longer rows are folded to this.
SIZE = 8
_WINDOW, _WINDOWS = 256, 4
_SHARE_OF_NOISE = 0.05
_TIGHTEST, _LOOSEST, _LOOSEST_ROUNDED = 1e-11, 1e-3, 1e-2  # Of a sketch's power.


@cache
def _weights() -> Samples:
    """Return random ones that pass over the edges of the band, which conversions lose."""
    turns = np.exp(2j * np.pi * uniform(np.arange(WIDTH + 4)[:, None], np.arange(SIZE)))
    for _ in range(4):
        turns = turns[1:] + turns[:-1]
    return np.asarray(turns / np.sqrt(70), np.complex64)


@cache
def _window(size: int) -> Singles:
    return np.kaiser(size, 14).astype(np.float32)


def fold(rows: np.ndarray, first: int = 0) -> np.ndarray:
    """Sum each row's blocks of `WIDTH`, which count from `first`, with random weights."""
    if rows.shape[1] <= WIDTH and not first:
        return rows
    if spare := -rows.shape[1] % WIDTH:
        rows = np.pad(rows, [(0, 0), (0, spare)])
    numbers = first + np.arange(rows.shape[1] // WIDTH)
    weights = np.where(numbers, np.sqrt(2) * np.cos(2 * np.pi * uniform(numbers)), 1)
    parts = np.ascontiguousarray(rows).view(np.float32).reshape(len(rows), numbers.size, -1)
    return np.asarray(weights.astype(np.float32) @ parts).view(rows.dtype)


def sketch(folded: np.ndarray) -> Samples:
    return np.asarray(folded.astype(np.complex64, copy=False) @ _weights()[: folded.shape[1]])


def tolerance(folded: np.ndarray, sketches: Samples, rounding: float = 0.0) -> Singles:
    """Return how much of each sketch's power a copy may get wrong.

    `rounding` is the square of the step between the samples' values, if they are integers.
    """
    length = folded.shape[1]
    size = min(_WINDOW, length)
    starts = np.linspace(0, length - size, _WINDOWS).astype(int)
    window = _window(size)
    spectra = scipy.fft.fft(folded[:, starts[:, None] + np.arange(size)] * window)
    quartile = np.partition(np.abs(spectra), size // 4, axis=2)[..., size // 4].min(axis=1)
    noise = quartile.astype(float) ** 2 / (np.log(4 / 3) * (window @ window))
    per_power = SIZE * length / (np.square(np.abs(sketches).astype(float)).sum(axis=1) + 1e-300)
    allowed = np.clip(_SHARE_OF_NOISE * noise * per_power, _TIGHTEST, _LOOSEST)
    return np.asarray(
        np.maximum(allowed, np.minimum(rounding * per_power, _LOOSEST_ROUNDED)), np.float32
    )


def alike(
    ours: Samples,
    allowed: Singles,
    theirs: Samples,
    they_allow: Singles | None = None,
    most: int = 1,
) -> tuple[Integers, Integers]:
    """Return the pairs of sketches that are of copies, with up to `most` for each of ours."""
    from scipy.spatial import KDTree

    if not (len(ours) and len(theirs)):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    a, b = _unit(ours), _unit(theirs)
    loosest = max(allowed.max(), 0 if they_allow is None else they_allow.max())
    found = KDTree(_without_phase(b), balanced_tree=False).query(
        _without_phase(a), range(1, most + 1), eps=1, distance_upper_bound=2 * loosest**0.5
    )[1]
    rows, rank = np.nonzero(np.asarray(found) < len(b))
    others = np.asarray(found)[rows, rank]
    wrong = 1 - np.abs((a[rows] * b[others].conj()).sum(axis=1)) ** 2
    limit = allowed[rows] if they_allow is None else np.maximum(allowed[rows], they_allow[others])
    return rows[wrong <= limit], others[wrong <= limit]


def _unit(sketches: Samples) -> np.ndarray:
    precise = sketches.astype(np.complex128)
    return np.asarray(precise / (np.linalg.norm(precise, axis=1, keepdims=True) + 1e-300))


def _without_phase(units: np.ndarray) -> np.ndarray:
    return np.asarray((units * np.roll(units, 1, axis=1).conj()).view(np.float64))
