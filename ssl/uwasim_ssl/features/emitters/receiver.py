"""A blind PSK receiver, which ends with the symbols and the frame at two samples a symbol.

The blind equaliser gives first decisions. Each round then fits the channel to them, corrects the
carrier and the clock from what is left, and decides again with the echoes taken away.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from uwasim.core import Floats, Samples, Singles
from uwasim_ssl.features import symbol_kernels as kernels
from uwasim_ssl.features.band import find_band
from uwasim_ssl.features.cyclostationary import find_rate
from uwasim_ssl.features.equaliser import Equaliser
from uwasim_ssl.features.spectra import power

ORDERS = (2, 4, 8)
EARLY, LATE = 10, 21  # The channel's reach on each side of its strongest part, in symbols.
TAPS = EARLY + 1 + LATE
MIN_SYMBOLS = 8 * TAPS
_FINE_SAMPLES_PER_SYMBOL = 6  # Enough for cubic interpolation.
_PHASE_SYMBOLS = 65  # The phase is averaged over this many, twice.
_MAX_ROUNDS = 8
_SETTLED = 2e-3  # Share of decisions that a last round may change.
_DOUBT = 0.1  # The variance that is allowed for in the decisions that cancel echoes.


class Fit(NamedTuple):
    """A channel fitted to decisions, on the symbols whose echoes are all known."""

    history: Samples  # (symbol, tap): the decisions that reach each symbol, earliest first.
    inverse_gram: Samples
    taps: Samples  # (tap, half): in the order of `history`.
    model: Samples  # (symbol, half)
    residual: Samples


class Demodulated(NamedTuple):
    order: int
    symbols: Samples
    fit: Fit
    phase_rad: Singles  # What was taken out of each fitted symbol, but for a steady rotation.
    noise_share: float  # Of the power at two samples a symbol, judging by the quiet bins.


def receive(frames: Samples) -> Iterator[Demodulated | None]:
    """Yield each frame demodulated, or None if it has too few symbols."""
    band = find_band(frames)
    rate_cycles = find_rate(band, band.filtered()).cycles
    equaliser = Equaliser(band, rate_cycles)
    equalised = equaliser.equalise(1).symbols[:, 0]
    spectra = scipy.fft.fft(frames, norm="forward")
    for row, count in enumerate(equaliser.symbols):
        if count < MIN_SYMBOLS:
            yield None
            continue
        order, turn_cycles, phase_rad = _find_carrier(equalised[row, :count])
        clock = _Clock(spectra[row], band.center_bin[row], rate_cycles[row], count)
        steady = _phasor(-2 * np.pi * turn_cycles / 2 * np.arange(2 * count)).reshape(-1, 2)
        symbols = _decide(equalised[row, :count] * steady[:, 0] * _phasor(-phase_rad), order)
        noise = 2 * rate_cycles[row]
        noise_share = noise / (noise + band.snr[row])
        yield Demodulated(order, *_refine(clock, steady, phase_rad, symbols, order), noise_share)


def channel_response(taps: Samples, bins: int) -> Samples:
    """Return the response of (..., tap, half) at multiples of 2 / bins symbol rates."""
    impulse = np.zeros((*taps.shape[:-2], bins), np.complex64)
    impulse[..., np.arange(-2 * EARLY, 2 * LATE + 2)] = taps[..., ::-1, :].reshape(
        *taps.shape[:-2], -1
    )
    return np.asarray(scipy.fft.fft(impulse, overwrite_x=True))


def _phasor(angle_rad: Floats | Singles) -> Samples:
    if angle_rad.dtype == np.float64:
        angle_rad = (angle_rad - 2 * np.pi * np.rint(angle_rad / (2 * np.pi))).astype(np.float32)
    out = np.empty(angle_rad.shape, np.complex64)
    out.real, out.imag = np.cos(angle_rad), np.sin(angle_rad)
    return out


def _decide(soft: Samples, order: int) -> Samples:
    points = np.exp(2j * np.pi * np.arange(order) / order).round(8).astype(np.complex64)
    nearest = np.rint(np.angle(soft) * np.float32(order / (2 * np.pi))).astype(np.int64)
    return np.asarray(points[nearest & (order - 1)])


def _smooth(values: Singles) -> Singles:
    for _ in range(2):
        values = uniform_filter1d(values, _PHASE_SYMBOLS, axis=0)
    return values


def _find_carrier(soft: Samples) -> tuple[int, float, Singles]:
    """Return the constellation's order, its rotation in cycles a symbol, and its other phase."""
    powers = np.empty((len(ORDERS), soft.size), np.complex64)
    raised = soft / (np.abs(soft) + np.float32(1e-9))
    for row in powers:
        row[:] = raised = raised * raised
    # A line in one power is also in the next, nearly as high if there is little noise.
    powers *= np.minimum(np.abs(soft), 1) * np.array([[1], [0.7], [0.49]], np.float32)
    heights = power(scipy.fft.fft(powers, scipy.fft.next_fast_len(3 * soft.size)))
    which, peak = divmod(int(heights.argmax()), heights.shape[1])
    cycles = (peak / heights.shape[1] + 0.5) % 1 - 0.5
    still = powers[which] * _phasor(-2 * np.pi * cycles * np.arange(soft.size))
    real, imag = _smooth(still.view(np.float32).reshape(-1, 2)).T
    order = ORDERS[which]
    return order, cycles / order, (np.unwrap(np.arctan2(imag, real)) / order).astype(np.float32)


class _Clock:
    """Samples a frame's band twice a symbol, at a rate that can be corrected."""

    def __init__(self, spectrum: Samples, center_bin: int, rate_cycles: float, count: int) -> None:
        size = scipy.fft.next_fast_len(math.ceil(_FINE_SAMPLES_PER_SYMBOL * (count + 8)))
        reach = int(rate_cycles * spectrum.size)
        bins = np.arange(-reach, reach)
        fine = np.zeros(size, np.complex64)
        fine[bins] = spectrum.take(center_bin + bins, mode="wrap")
        fine = scipy.fft.ifft(fine, norm="forward", overwrite_x=True)
        self._fine = np.concatenate([fine, fine[: size // 32]])[None]
        self._rate_cycles = self._first_cycles = rate_cycles * spectrum.size / size
        self._count = count

    def speed_up(self, share: float) -> None:
        limit = 2 / self._count
        change = np.clip(self._rate_cycles * (1 + share) / self._first_cycles - 1, -limit, limit)
        self._rate_cycles = self._first_cycles * (1 + change)

    def sample(self) -> Samples:
        planes = np.empty((1, 4, kernels.MARGIN + self._count), np.float32)
        kernels.resample(self._fine, np.array([self._rate_cycles]), np.array([self._count]), planes)
        return np.ascontiguousarray(planes[0, :, kernels.MARGIN :].T).view(np.complex64)


def _fit(heard: Samples, symbols: Samples) -> Fit:
    history = np.ascontiguousarray(sliding_window_view(symbols, TAPS))
    adjoint = history.conj().T
    # The floor keeps a payload that repeats itself from making the matrix singular.
    gram = adjoint @ history + np.float32(1e-4 * len(history)) * np.eye(TAPS, dtype=np.float32)
    inverse_gram = np.linalg.inv(gram).astype(np.complex64)
    heard = heard[LATE:-EARLY]
    taps = inverse_gram @ (adjoint @ heard)
    model = history @ taps
    return Fit(history, inverse_gram, taps, model, heard - model)


def _refine(
    clock: _Clock, steady: Samples, phase_rad: Singles, symbols: Samples, order: int
) -> tuple[Samples, Fit, Singles]:
    changed = 1.0
    for turn in range(_MAX_ROUNDS):
        fit = _fit(clock.sample() * steady * _phasor(-phase_rad)[:, None], symbols)
        if changed < _SETTLED or turn == _MAX_ROUNDS - 1:
            break
        model, residual = fit.model.ravel(), fit.residual.ravel()
        across = (residual * model.conj()).imag
        slip_rad = _smooth(across[0::2] + across[1::2]) / (2 * power(model).mean() + 1e-20)
        phase_rad = phase_rad + np.pad(slip_rad, (LATE, EARLY), mode="edge")
        clock.speed_up(_clock_error(model, residual))
        decided = _decide(symbols + _corrections(fit, symbols.size), order)
        changed, symbols = float(np.mean(decided != symbols)), decided
        # A carrier that is off by 1 / order of the symbol rate gives as good a constellation.
        if steps := round(order * _band_center(fit.taps)):
            turning = _phasor(-np.pi * steps / order * np.arange(steady.size)).reshape(-1, 2)
            changed, steady = 1.0, steady * turning
            symbols = _decide(symbols * turning[:, 0], order)
    return symbols, fit, phase_rad[LATE:-EARLY]


def _band_center(taps: Samples) -> float:
    """Return the middle of a response's band, in symbol rates, from where its aliases overlap."""
    lower, upper = np.abs(channel_response(taps, 4 * TAPS)).reshape(2, -1)
    total = lower**2 + upper**2
    overlap = lower * upper / (total + 1e-3 * total.mean() + 1e-20)
    return float(-np.angle(-np.fft.rfft(overlap**2)[1]) / (2 * np.pi))


def _clock_error(model: Samples, residual: Samples) -> float:
    """Return the share by which the symbols come faster than they were sampled."""
    slope = (8 * (model[3:-1] - model[1:-3]) - (model[4:] - model[:-4])) * np.float32(1 / 12)
    growing = slope * (np.arange(slope.size, dtype=np.float32) - slope.size // 2)
    return float(np.vdot(growing, residual[2:-2]).real / (np.vdot(growing, growing).real + 1e-20))


def _corrections(fit: Fit, count: int) -> Samples:
    """Return what to add to each decision to have the best estimate of its symbol."""
    size = scipy.fft.next_fast_len(count)
    padded = np.zeros((size, 2), np.complex64)
    padded[LATE : LATE + len(fit.residual)] = fit.residual
    response = channel_response(fit.taps, 2 * size).reshape(2, size)
    strength = power(response).sum(axis=0) / 2
    weight = 1 / (_DOUBT * strength + power(fit.residual).mean() + np.float32(1e-20))
    matched = (scipy.fft.fft(padded.ravel()).reshape(2, size) * response.conj()).sum(axis=0) / 2
    scale = np.float32(1 / (np.mean(weight * strength) + 1e-20))
    return np.asarray(scipy.fft.ifft(matched * (weight * scale))[:count])
