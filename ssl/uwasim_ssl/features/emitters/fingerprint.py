"""Hardware impairments, fitted to the difference between a frame and its remodulation.

A frame gives a row for each of its blocks. The rows' mean is the least-squares estimate from the
whole frame, and they scatter as independent estimates from each block would.
"""

import numpy as np
import scipy.fft

from uwasim.core import Floats, Samples, Singles
from uwasim_ssl.features.emitters.receiver import (
    EARLY,
    LATE,
    Demodulated,
    channel_response,
    receive,
)
from uwasim_ssl.features.spectra import power

BLOCKS = 16
_ECHO_SYMBOLS = np.array([-4, -3, -2, -1, 1, 2, 3, 4])

# Columns of a row. The first ones are real and imaginary parts. The cubic term has two: one without
# memory, and one a sample later.
LEAKAGE, IMAGE, CUBIC = slice(0, 2), slice(2, 4), slice(4, 8)
ECHOES = slice(8, 8 + 2 * _ECHO_SYMBOLS.size)
PHASE_NOISE, ORDER, MISFIT = range(ECHOES.stop, ECHOES.stop + 3)
COLUMNS = MISFIT + 1

_BINS = 256
_RATES = np.fft.fftfreq(_BINS, 0.5).astype(np.float64)  # In symbol rates.
_ROLL_OFFS = np.linspace(0.05, 1, 96)
_DELAY_STEPS = 64  # In half a symbol.
# Impairments are small, which settles those that a frame cannot show.
_PRIOR_DEVIATIONS = np.array([0.02, 0.03, 0.1, 0.03])
_PULSE_FLOOR = 0.01


def _pulse(rates: Floats, roll_off: Floats | float) -> Singles:
    """Return the spectrum of a root raised cosine."""
    through = np.clip((np.abs(rates) - 0.5) / roll_off + 0.5, 0, 1).astype(np.float32)
    return np.asarray(np.cos(np.float32(np.pi / 2) * through))


_PULSES = _pulse(_RATES, _ROLL_OFFS[:, None])


def fingerprint_view(frames: Samples) -> Singles:
    """Return (frame, block, column). A frame that cannot be demodulated has a misfit of one."""
    rows = np.zeros((len(frames), BLOCKS, COLUMNS), np.float32)
    rows[..., ORDER], rows[..., MISFIT] = 2, 1
    for out, demodulated in zip(rows, receive(frames), strict=True):
        if demodulated:
            _measure(demodulated, out)
    return rows


def _measure(demodulated: Demodulated, out: Singles) -> None:
    fit = demodulated.fit
    pulse = _Pulse(channel_response(fit.taps, _BINS))
    adjoint = fit.history.conj().T
    shapes = _impairment_shapes(demodulated, pulse)
    # Whatever a linear channel could also have done is no evidence.
    flat = shapes.reshape(len(shapes), -1)
    flat -= fit.history @ (fit.inverse_gram @ (adjoint @ flat))
    shapes, residual = flat.reshape(-1, shapes.shape[2]), fit.residual.ravel()
    ridge = (power(residual).mean() + 1e-5 * power(fit.model).mean() + 1e-20) / _PRIOR_DEVIATIONS**2
    inverse = np.linalg.inv(shapes.conj().T @ shapes + np.diag(ridge)).astype(np.complex64)
    impairments = inverse @ (residual @ shapes.conj())
    left = (residual - shapes @ impairments).reshape(-1, 2)

    each = len(left) // BLOCKS
    blocks = left[: each * BLOCKS].reshape(BLOCKS, each, 2)
    by_block = shapes[: 2 * each * BLOCKS].reshape(BLOCKS, 2 * each, -1).conj()
    pulls = (blocks.reshape(BLOCKS, 1, -1) @ by_block)[:, 0] @ inverse.T
    out[:, : ECHOES.start] = (impairments + BLOCKS * (pulls - pulls.mean(axis=0))).view(np.float32)
    tugs = adjoint[:, : each * BLOCKS].reshape(-1, BLOCKS, each).transpose(1, 0, 2) @ blocks
    taps = fit.taps + BLOCKS * (fit.inverse_gram @ (tugs - tugs.mean(axis=0)))
    out[:, ECHOES] = pulse.echoes(channel_response(taps, _BINS)).view(np.float32)
    out[:, PHASE_NOISE] = _phase_noise(demodulated, left)
    out[:, ORDER] = demodulated.order
    unexplained = power(left).mean() / (power(fit.model + fit.residual).mean() + 1e-20)
    out[:, MISFIT] = unexplained - demodulated.noise_share


class _Pulse:
    """The root raised cosine that is most like a response, and its strongest arrival."""

    def __init__(self, response: Samples) -> None:
        own = power(response)
        folded = own + np.roll(own, _BINS // 2) + np.float32(1e-20)
        # Each frequency's share of the power at it and its alias hardly depends on the channel.
        errors = np.square(_PULSES - np.sqrt(own / folded)) @ folded
        self.roll_off = float(_ROLL_OFFS[errors.argmin()])
        self._spectrum = _PULSES[errors.argmin()]
        matched, half = np.zeros(_BINS * _DELAY_STEPS // 8, np.complex64), _BINS // 2
        matched[:half], matched[-half:] = np.split(response * self._spectrum, 2)
        arrivals = scipy.fft.ifft(matched, norm="forward") / half
        peak = int(power(arrivals).argmax())
        self.gain = complex(arrivals[peak]) + 1e-20
        self.delay_symbols = ((peak / arrivals.size + 0.5) % 1 - 0.5) * half
        self.directness = abs(self.gain) ** 2 / (own.sum() / half + 1e-20)

    def arrival(self, rates: Floats) -> Samples:
        angle = (-2 * np.pi * self.delay_symbols * rates).astype(np.float32)
        return np.asarray(np.complex64(self.gain) * (np.cos(angle) + 1j * np.sin(angle)))

    def echoes(self, responses: Samples) -> Samples:
        """Return each response after the matched filter, at whole symbols from its own peak."""
        aligned = responses * (self._spectrum / self.arrival(_RATES))
        omega = 2 * np.pi * _RATES
        value, slope = (scipy.fft.ifft(aligned * factor)[:, ::2] for factor in (1, 1j * omega))
        curvature = np.mean(omega**2 * self._spectrum**2)
        # First-order corrections keep the mean over blocks equal to the whole frame's echoes.
        later = slope[:, :1].real / curvature
        echoes = value[:, _ECHO_SYMBOLS] + later * slope.mean(axis=0)[_ECHO_SYMBOLS]
        return np.ascontiguousarray(2 * echoes, np.complex64)


def _impairment_shapes(demodulated: Demodulated, pulse: _Pulse) -> Samples:
    """Return what a unit of each impairment would add to the frame, as (symbol, half, kind)."""
    fit, count = demodulated.fit, demodulated.symbols.size
    size = scipy.fft.next_fast_len(count)
    rates = np.asarray(np.fft.fftfreq(2 * size, 0.5), np.float64)
    spectrum = _pulse(rates, pulse.roll_off)
    sent = np.zeros(4 * size, np.complex64)
    shaped = np.tile(scipy.fft.fft(demodulated.symbols, size, norm="forward"), 2) * spectrum
    sent[:size], sent[-size:] = shaped[:size], shaped[size:]
    sent = scipy.fft.ifft(sent, norm="forward", overwrite_x=True)
    cubic = scipy.fft.fft(sent * power(sent), norm="forward", overwrite_x=True)

    # Beyond the band the channel is unknown, unless it is one arrival.
    guess = pulse.arrival(rates) * np.float32(_PULSE_FLOOR * min(pulse.directness, 1) ** 8)
    channel = (channel_response(fit.taps, 2 * size) * spectrum + guess) / (
        spectrum**2 + _PULSE_FLOOR
    )
    heard = np.concatenate([cubic[:size], cubic[-size:]]) * (channel / 2)
    late = heard * (-2j * np.pi * rates).astype(np.complex64)
    distortions = scipy.fft.ifft(np.stack([heard, late]), norm="forward", overwrite_x=True)

    shapes = np.empty((len(fit.history), 2, 4), np.complex64)
    shapes[..., 0] = fit.taps.sum() / 2
    shapes[..., 1] = (fit.history @ fit.taps.conj()).conj()
    shapes[..., 2:] = distortions[:, 2 * LATE : 2 * (count - EARLY)].T.reshape(-1, 2, 2)
    return shapes


def _phase_noise(demodulated: Demodulated, left: Samples) -> Singles:
    """Return the variance of the phase's steps in each block, less what noise adds to it."""
    model, parts = demodulated.fit.model, 2 * BLOCKS + 1
    each = len(model) // parts

    def means(values: Singles) -> Singles:
        return np.asarray(values[: parts * each].reshape(parts, -1).mean(axis=1))

    strength = power(model).mean() + np.float32(1e-20)
    phase_rad = means(demodulated.phase_rad) + means((left * model.conj()).imag) / strength
    steps = np.diff(phase_rad)
    noise = power(left).mean() / (2 * each * strength)
    variance = (np.square(steps - steps.mean()) - noise) * 1.5 / each
    return np.asarray(variance.reshape(BLOCKS, 2).mean(axis=1))
