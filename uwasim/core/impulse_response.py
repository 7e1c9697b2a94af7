"""A time-varying impulse response, measured or simulated, and its statistics."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Samples, finite_array
from uwasim.core.checks import require_between, require_positive

if TYPE_CHECKING:
    import xarray

_STEADY_SHARE = 1e-6  # Of the power. Less change than this is rounding.
_UNITS = {"time": "s", "delay": "s", "doppler": "Hz", "lag": "s"}


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class ImpulseResponse:
    """A time-varying impulse response, which `propagate` and `transmit` replay.

    Parameters
    ----------
    taps
        The complex baseband taps, of shape (hydrophone, time, delay). A single time is a channel
        that never changes.
    delay_rate_hz, time_rate_hz
        The rates at which the taps are sampled along delay and along time.
    carrier_hz
        The frequency on which the baseband is centred.
    first_delay_s
        The delay of the first tap.
    phase_rad
        The common motion that was taken out of the taps, as (hydrophone, sample) at the delay rate.
    phase_is_delay
        Whether that phase also advances the signal, by phase / (2 pi carrier).
    stretch
        A last, steady scaling of time. The output lasts this many times longer.
    cubic
        Whether taps follow a cubic spline in time, or straight lines.
    bandwidth_hz
        The band that was measured, if it is less than the delay rate.
    fading_time_s
        The fading time of each hydrophone, if the paths are known. Taps alone cannot tell fading
        from motion.

    Examples
    --------
    >>> rates = dict(delay_rate_hz=100, time_rate_hz=1, carrier_hz=9000)
    >>> echo = ImpulseResponse(taps=[[[1, 0, 1]]], **rates)
    >>> float(echo.statistics().delay_spread_s[0])
    0.01
    """

    taps: Samples
    delay_rate_hz: float
    time_rate_hz: float
    carrier_hz: float
    first_delay_s: float = 0.0
    phase_rad: Floats | None = None
    phase_is_delay: bool = True
    stretch: float = 1.0
    cubic: bool = True
    bandwidth_hz: float | None = None
    fading_time_s: Floats | None = None

    def __post_init__(self) -> None:
        taps = finite_array("taps", self.taps, np.complex64)
        if taps.ndim != 3 or taps.size == 0:
            raise ValueError(f"taps must be (hydrophone, time, delay), got shape {taps.shape}")
        object.__setattr__(self, "taps", taps)
        require_positive(
            delay_rate_hz=self.delay_rate_hz,
            time_rate_hz=self.time_rate_hz,
            carrier_hz=self.carrier_hz,
        )
        require_between(0.9, 1.1, stretch=self.stretch)
        if self.phase_rad is not None:
            phase = finite_array("phase_rad", self.phase_rad, np.float64)
            if phase.ndim != 2 or len(phase) != len(taps) or phase.size == 0:
                raise ValueError(f"the phase has shape {phase.shape} for {len(taps)} hydrophones")
            object.__setattr__(self, "phase_rad", phase)

    @property
    def hydrophones(self) -> int:
        """How many hydrophones there are."""
        return len(self.taps)

    @property
    def duration_s(self) -> float:
        """How long the channel is known for."""
        times = self.taps.shape[1]
        duration_s = (times - 1) / self.time_rate_hz if times > 1 else math.inf
        if self.phase_rad is None:
            return duration_s
        return min(duration_s, self.phase_rad.shape[1] / self.delay_rate_hz)

    @property
    def band_hz(self) -> tuple[float, float]:
        """The lowest and the highest frequency at which the channel is known."""
        half_hz = min(self.bandwidth_hz or math.inf, self.delay_rate_hz) / 2
        return self.carrier_hz - half_hz, self.carrier_hz + half_hz

    def select(self, hydrophones: ArrayLike) -> "ImpulseResponse":
        """Select the channel to some hydrophones.

        Parameters
        ----------
        hydrophones
            Their numbers, counted from zero.

        Returns
        -------
        ImpulseResponse
            The response of those hydrophones, in that order.
        """
        rows = chosen_hydrophones(hydrophones, self.hydrophones)
        phase = None if self.phase_rad is None else self.phase_rad[rows]
        fading_s = None if self.fading_time_s is None else self.fading_time_s[rows]
        return replace(self, taps=self.taps[rows], phase_rad=phase, fading_time_s=fading_s)

    def tapered(self) -> "ImpulseResponse":
        """Weigh the band by a Hann window, so that paths show without sidelobes.

        Returns
        -------
        ImpulseResponse
            The tapered response, which is for pictures and not for replay.
        """
        taps = np.pad(self.taps, [(0, 0), (0, 0), (1, 1)])
        smooth = (taps[..., :-2] + 2 * self.taps + taps[..., 2:]) / np.float32(math.sqrt(6))
        return replace(self, taps=smooth.astype(np.complex64))

    def to_xarray(self) -> "xarray.DataArray":
        """Label the taps, from which any common motion has been taken out.

        Returns
        -------
        xarray.DataArray
            The taps against hydrophone, time and delay, in seconds.
        """
        time_s = np.arange(self.taps.shape[1]) / self.time_rate_hz
        return self._labelled("impulse_response", self.taps, time=time_s, delay=self._delay_s)

    def power_delay_profile(self) -> "xarray.DataArray":
        """Average the power of each tap over time.

        Returns
        -------
        xarray.DataArray
            The power against hydrophone and delay.
        """
        power = np.stack([_power(taps).mean(axis=0, dtype=np.float64) for taps in self.taps])
        return self._labelled("power_delay_profile", power, delay=self._delay_s)

    def scattering_function(self) -> "xarray.DataArray":
        """Work out the delay-Doppler scattering function, which sums to the power-delay profile.

        It is one periodogram with a Hann window, so it weighs the middle of the record most.

        Returns
        -------
        xarray.DataArray
            The power against hydrophone, Doppler shift in Hz, and delay.
        """
        power = np.stack([_doppler_spectra(taps) for taps in self.taps])
        return self._labelled(
            "scattering_function", power, doppler=self._doppler_hz, delay=self._delay_s
        )

    def statistics(self, *, dynamic_range_db: float = 30.0) -> "xarray.Dataset":
        """Measure each hydrophone's gain, spreads, time correlation and coherence time.

        Spreads are root-mean-square widths. The coherence time is the lag at which the correlation
        first falls to a half, and is infinite if it does not within half the record. The fading
        time is the same once each tap's mean is taken out.

        Parameters
        ----------
        dynamic_range_db
            Taps more than this below the strongest are taken as noise, and are left out.

        Returns
        -------
        xarray.Dataset
            `gain_db`, `delay_spread_s`, `doppler_spread_hz`, `coherence_time_s` and `fading_time_s`
            for each hydrophone, and `correlation` against lag.
        """
        import xarray

        require_positive(dynamic_range_db=dynamic_range_db)
        times = self.taps.shape[1]
        lag_s = np.arange(times // 2 + 1) / self.time_rate_hz
        window_hz2 = _variance(self._doppler_hz, _doppler_spectra(np.ones((times, 1)))[:, 0])
        rows: list[list[float]] = []
        correlations = []
        for taps, profile in zip(self.taps, self.power_delay_profile().values, strict=True):
            if not profile.any():
                raise ValueError(f"hydrophone {len(rows)} hears nothing, so it has no statistics")
            kept = profile >= profile.max() * 10 ** (-dynamic_range_db / 10)
            spectrum = _doppler_spectra(taps[:, kept]).sum(axis=1, dtype=np.float64)
            correlations.append(np.abs(_correlation(taps[:, kept], lag_s.size)))
            varying = taps[:, kept] - taps[:, kept].mean(axis=0, dtype=np.complex128)
            varies = _power(varying).sum() > _STEADY_SHARE * times * profile.sum()
            fading_s = math.nan if self.fading_time_s is None else self.fading_time_s[len(rows)]
            if math.isnan(fading_s):
                fading_s = fading_time_s(varying, self.time_rate_hz) if varies else math.inf
            rows.append(
                [
                    10 * np.log10(profile.sum()),
                    math.sqrt(_variance(self._delay_s[kept], profile[kept])),
                    math.sqrt(max(_variance(self._doppler_hz, spectrum) - window_hz2, 0)),
                    _first_half(lag_s, correlations[-1]),
                    fading_s,
                ]
            )
        units = {
            "gain_db": "dB",
            "delay_spread_s": "s",
            "doppler_spread_hz": "Hz",
            "coherence_time_s": "s",
            "fading_time_s": "s",
        }
        columns = {
            name: ("hydrophone", column, {"units": unit})
            for (name, unit), column in zip(units.items(), np.transpose(rows), strict=True)
        }
        correlation = self._labelled("correlation", np.stack(correlations), lag=lag_s)
        return xarray.Dataset({**columns, "correlation": correlation}, attrs=correlation.attrs)

    @property
    def _delay_s(self) -> Floats:
        return self.first_delay_s + np.arange(self.taps.shape[2], dtype=float) / self.delay_rate_hz

    @property
    def _doppler_hz(self) -> Floats:
        shifts_hz = np.fft.fftfreq(self.taps.shape[1], 1 / self.time_rate_hz)
        return np.asarray(np.fft.fftshift(shifts_hz), np.float64)

    def _labelled(self, name: str, values: ArrayLike, **axes: ArrayLike) -> "xarray.DataArray":
        import xarray

        coords = {axis: (axis, ticks, {"units": _UNITS[axis]}) for axis, ticks in axes.items()}
        return xarray.DataArray(
            values,
            coords={"hydrophone": np.arange(self.hydrophones), **coords},
            dims=["hydrophone", *axes],
            name=name,
            attrs={"carrier_hz": self.carrier_hz},
        )


def chosen_hydrophones(hydrophones: ArrayLike, count: int) -> list[int]:
    """Check a choice among `count` hydrophones."""
    rows = np.ravel(hydrophones).tolist()
    if not rows or any(row not in range(count) for row in rows):
        raise ValueError(f"hydrophones count from 0 to {count - 1}, got {rows}")
    return [int(row) for row in rows]


def _power(values: np.ndarray) -> np.ndarray:
    return np.asarray(values.real**2 + values.imag**2)


def _doppler_spectra(taps: np.ndarray) -> np.ndarray:
    window = np.sin(np.pi * (np.arange(len(taps)) + 0.5) / len(taps)) ** 2
    window = (window / math.sqrt(len(taps) * (window**2).sum())).astype(np.float32)
    return np.fft.fftshift(_power(scipy.fft.fft(taps * window[:, None], axis=0)), axes=0)


def _variance(axis: Floats, weights: Floats) -> float:
    return float(np.average((axis - np.average(axis, weights=weights)) ** 2, weights=weights))


def fading_time_s(varying: np.ndarray, rate_hz: float) -> float:
    """Return the lag at which the correlation of (time, part), with no mean, falls to a half."""
    lag_s = np.arange(len(varying) // 2 + 1) / rate_hz
    correlation = _correlation(varying, lag_s.size)
    half_s = _first_half(lag_s, abs(correlation))
    # One part that turns steadily keeps the size of its correlation, but it does change.
    return half_s if half_s < math.inf else _first_half(lag_s, correlation.real)


def _correlation(taps: np.ndarray, lags: int) -> np.ndarray:
    """Return the correlation over all taps, each lag scaled by its own overlap."""
    size = scipy.fft.next_fast_len(len(taps) + lags)
    spectrum = _power(scipy.fft.fft(taps, size, axis=0)).sum(axis=1, dtype=np.float64)
    energy = _power(taps).sum(axis=1, dtype=np.float64)
    early, late = (np.cumsum(run)[::-1][:lags] for run in (energy, energy[::-1]))
    return np.asarray(scipy.fft.ifft(spectrum)[:lags] / np.sqrt(early * late + 1e-300))


def _first_half(lag_s: Floats, correlation: Floats) -> float:
    below = np.flatnonzero(correlation < 0.5)
    if below.size == 0:
        return math.inf
    pair = [below[0], below[0] - 1]
    return float(np.interp(0.5, correlation[pair], lag_s[pair]))
