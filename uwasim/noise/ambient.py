"""Ambient noise at its true level: wind, shipping, rain, shrimp and a passing ship."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Samples, Singles, finite_array
from uwasim.core.attenuation import nepers_per_m
from uwasim.core.checks import require_between, require_positive
from uwasim.core.constants import NOMINAL_SOUND_SPEED_MPS
from uwasim.core.gaussian import white_noise
from uwasim.core.phase import phasors
from uwasim.noise import spectra
from uwasim.noise.model import NoiseModel, NoiseWindow
from uwasim.ocean.absorption import thorp_db_per_km

LOWEST_HZ = 1.0  # The fitted spectra grow without limit below it.
LIMITS = {
    "wind_mps": (0.0, 50.0),
    "shipping": (0.0, 1.0),
    "rain_mm_per_h": (0.0, 300.0),
    "snaps_per_s": (0.1, 1e6),
}
_SNAP_SPREAD = 1.0  # Deviation of the logarithm of a snap's amplitude: 8.7 dB.
_SHRIMP_BEDS = 4  # Directions, from below, that an array hears snaps from in one draw.
_THROB = 0.5  # Depth of the blades' modulation of a ship's noise.
_LINES, _LINE_DB = 8, 12.0


@dataclass(frozen=True, kw_only=True, slots=True)
class Ship:
    """A merchant ship sailing along x, heard by spherical spreading and Thorp's absorption.

    Its noise throbs at the blade rate, and has lines at the first harmonics of that.

    Parameters
    ----------
    closest_m, closest_s
        The range and the time of its closest point of approach.
    speed_mps
        Its speed through the water.
    blade_rate_hz
        How often a blade of its propeller passes.
    louder_db
        Its source level above that of the average merchant ship.

    References
    ----------
    The source spectrum is the mean of Wales and Heitmeyer (2002).
    """

    closest_m: float = 500.0
    closest_s: float = 0.0
    speed_mps: float = 7.0
    blade_rate_hz: float = 8.0
    louder_db: float = 0.0

    def __post_init__(self) -> None:
        require_between(1, 1e5, closest_m=self.closest_m)
        require_between(-math.inf, math.inf, closest_s=self.closest_s)
        require_between(0, 50, speed_mps=self.speed_mps)
        require_between(1, 500, blade_rate_hz=self.blade_rate_hz)
        require_between(-100, 60, louder_db=self.louder_db)

    def distance_m(self, time_s: Floats | float) -> Floats:
        """Work out how far away the ship is.

        Parameters
        ----------
        time_s
            A time, or an array of times.

        Returns
        -------
        ndarray
            Its distance at each.
        """
        return np.sqrt(self.closest_m**2 + (self.speed_mps * (time_s - self.closest_s)) ** 2)


class _Shapes(NamedTuple):
    """The parts of the spectra that depend on frequency alone."""

    frequency_hz: Floats
    nepers_per_m: Floats
    floor: Floats
    shipping: Floats
    wind: Floats
    large_drops: Floats
    small_drops: Floats
    snaps: Floats
    ship: Floats


def _shapes(frequency_hz: Floats) -> _Shapes:
    f = np.maximum(frequency_hz, LOWEST_HZ)
    parts = np.array(
        [
            spectra.turbulence(f) + spectra.thermal(f),
            spectra.shipping(f),
            spectra.wind(f),
            spectra.large_drops(f),
            spectra.small_drops(f),
            spectra.snaps(f),
            spectra.merchant_ship(f),
        ]
    )
    return _Shapes(f, nepers_per_m(thorp_db_per_km, f), *parts * (frequency_hz >= LOWEST_HZ))


@lru_cache(maxsize=4)
def _bin_shapes(samples: int, sample_rate_hz: float, carrier_hz: float) -> _Shapes:
    return _shapes(carrier_hz + np.fft.fftfreq(samples, 1 / sample_rate_hz))


@dataclass(frozen=True, kw_only=True, slots=True)
class OceanNoise(NoiseModel):
    """Ambient noise at its true level, with rain, snapping shrimp and a passing ship if given.

    Turbulence, distant shipping, wind and thermal noise are always there.

    Parameters
    ----------
    wind_mps
        The wind speed.
    shipping
        Distant traffic, from 0 (light) to 1 (heavy).
    rain_mm_per_h
        The rate of rain.
    shrimp_db
        The mean level of snapping shrimp at 5 kHz, in dB re 1 µPa**2 / Hz. Reefs have 60 to 80.
    snaps_per_s
        The snaps share that power, so fewer are more impulsive. They come at random times, with
        log-normal amplitudes.
    ship
        A ship that passes nearby.

    References
    ----------
    The spectra are the curves of Wenz (1962), as Coates (1989) fitted them. The level of rain is
    that of Ma and Nystuen (2005).

    Examples
    --------
    >>> print(f"{OceanNoise(wind_mps=10).level_db(10e3):.1f}")
    53.0
    """

    absolute_level = trusted = True
    rng_name = "ocean"

    wind_mps: float = 5.0
    shipping: float = 0.5
    rain_mm_per_h: float = 0.0
    shrimp_db: float | None = None
    snaps_per_s: float = 300.0
    ship: Ship | None = None

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            require_between(low, high, **{name: getattr(self, name)})
        if self.shrimp_db is not None:
            require_between(0, 150, shrimp_db=self.shrimp_db)

    def level_db(self, frequency_hz: ArrayLike, *, time_s: float = 0.0) -> Floats:
        """Work out the mean spectrum level.

        Parameters
        ----------
        frequency_hz
            Frequencies of 1 Hz or more, in any shape.
        time_s
            The time, which places the ship.

        Returns
        -------
        ndarray
            The level at each frequency, in dB re 1 µPa**2 / Hz.
        """
        frequencies = finite_array("frequency_hz", frequency_hz, np.float64)
        require_between(LOWEST_HZ, math.inf, frequency_hz=frequencies.min())
        shapes = _shapes(frequencies)
        density = self._steady(shapes) + self._shrimp(shapes)
        if self.ship:
            density += _ship(self.ship, shapes, time_s) / self.ship.distance_m(time_s) ** 2
        return np.asarray(10 * np.log10(density)).reshape(np.shape(frequency_hz))

    def draw(
        self,
        rng: np.random.Generator,
        samples: int,
        *,
        sample_rate_hz: float,
        carrier_hz: float,
        start_s: float = 0.0,
        array_m: Floats | None = None,
    ) -> Samples:
        """Draw complex baseband noise.

        Parameters
        ----------
        rng
            The generator to draw from.
        samples, sample_rate_hz, carrier_hz
            The length, the rate and the centre of the baseband.
        start_s
            The time of the first sample, which places the ship.
        array_m
            Each hydrophone's x and depth, as (hydrophone, 2). Snaps and the ship then arrive as
            plane waves, and the rest is independent between hydrophones.

        Returns
        -------
        ndarray, shape (sample,) or (hydrophone, sample)
            complex64 x, for the pressure Re(x exp(2j pi carrier_hz t)) in µPa.
        """
        require_positive(samples=samples, sample_rate_hz=sample_rate_hz)
        require_between(0, math.inf, carrier_hz=carrier_hz)
        shapes = _bin_shapes(samples, sample_rate_hz, carrier_hz)
        places_m = (
            np.zeros((1, 2)) if array_m is None else finite_array("array_m", array_m, np.float64)
        )
        if places_m.shape[1:] != (2,):
            raise ValueError(f"array_m must be rows of x and depth, got shape {places_m.shape}")

        def coloured(spectrum: Samples, density: Floats) -> Samples:
            spectrum *= np.sqrt((density * (2 * sample_rate_hz)).astype(np.float32))
            return spectrum

        def arriving(spectrum: Samples, heading: ArrayLike) -> Samples:
            if len(places_m) == 1:
                return spectrum
            lag_s = (places_m - places_m[0]) @ np.asarray(heading) / NOMINAL_SOUND_SPEED_MPS
            return spectrum * phasors(np.outer(-lag_s, shapes.frequency_hz))

        spectrum = coloured(white_noise(rng, (len(places_m), samples)), self._steady(shapes))
        if self.shrimp_db is not None:
            beds = 1 if len(places_m) == 1 else _SHRIMP_BEDS
            density = self._shrimp(shapes) / beds
            for bearing, rise in rng.random((beds, 2)):
                train = _snaps(rng, samples, self.snaps_per_s / sample_rate_hz / beds)
                heading = math.cos(2 * math.pi * bearing) * math.sqrt(1 - rise**2), -rise
                spectrum += arriving(coloured(scipy.fft.fft(train, norm="ortho"), density), heading)
        noise: Samples = scipy.fft.ifft(spectrum, norm="ortho", overwrite_x=True)
        if ship := self.ship:
            time_s = start_s + np.arange(samples, dtype=np.float64) / sample_rate_hz
            now_s = time_s[samples // 2]
            from_m = ship.speed_mps * (ship.closest_s - now_s), min(places_m[0, 1], ship.closest_m)
            sound = coloured(white_noise(rng, samples), _ship(ship, shapes, now_s))
            heard = arriving(sound, np.divide(from_m, ship.distance_m(now_s)))
            noise += scipy.fft.ifft(heard, norm="ortho") * _envelope(ship, time_s)
        return noise[0] if array_m is None else noise

    def frames(self, rng: np.random.Generator, window: NoiseWindow) -> Samples:
        draw = partial(
            self.draw,
            rng,
            window.samples,
            sample_rate_hz=window.sample_rate_hz,
            carrier_hz=window.carrier_hz,
            start_s=window.start_s,
        )
        if window.array_m is None:
            return np.stack([draw() for _ in range(window.rows)])
        return draw(array_m=window.array_m)

    def mixed_with(self, other: NoiseModel) -> NoiseModel:
        if not isinstance(other, OceanNoise):
            return NoiseModel.mixed_with(self, other)
        # The two have one wind and one traffic, which must not be counted twice.
        shrimp = self if other.shrimp_db is None else other
        return replace(
            self,
            rain_mm_per_h=other.rain_mm_per_h or self.rain_mm_per_h,
            shrimp_db=shrimp.shrimp_db,
            snaps_per_s=shrimp.snaps_per_s,
            ship=other.ship or self.ship,
        )

    def _steady(self, shapes: _Shapes) -> Floats:
        density = shapes.floor + shapes.shipping * spectra.shipping_gain(self.shipping)
        density += shapes.wind * spectra.wind_gain(self.wind_mps)
        if self.rain_mm_per_h:
            large, small = spectra.rain_gains(self.rain_mm_per_h, self.wind_mps)
            density += shapes.large_drops * large + shapes.small_drops * small
        return density

    def _shrimp(self, shapes: _Shapes) -> Floats:
        return shapes.snaps * (0 if self.shrimp_db is None else 10 ** (self.shrimp_db / 10))


_USUAL, _USUAL_SHIP = OceanNoise(), Ship()


def ocean_noise(
    *, wind_mps: float = _USUAL.wind_mps, shipping: float = _USUAL.shipping
) -> OceanNoise:
    return OceanNoise(wind_mps=wind_mps, shipping=shipping)


def rain_noise(
    *,
    wind_mps: float = _USUAL.wind_mps,
    shipping: float = _USUAL.shipping,
    rain_mm_per_h: float = 10.0,
) -> OceanNoise:
    return OceanNoise(wind_mps=wind_mps, shipping=shipping, rain_mm_per_h=rain_mm_per_h)


def shrimp_noise(
    *,
    wind_mps: float = _USUAL.wind_mps,
    shipping: float = _USUAL.shipping,
    shrimp_db: float = 70.0,
    snaps_per_s: float = _USUAL.snaps_per_s,
) -> OceanNoise:
    return OceanNoise(
        wind_mps=wind_mps, shipping=shipping, shrimp_db=shrimp_db, snaps_per_s=snaps_per_s
    )


def ship_noise(
    *,
    wind_mps: float = _USUAL.wind_mps,
    shipping: float = _USUAL.shipping,
    ship_closest_m: float = _USUAL_SHIP.closest_m,
    ship_closest_s: float = 0.0,
) -> OceanNoise:
    passing = Ship(closest_m=ship_closest_m, closest_s=ship_closest_s)
    return OceanNoise(wind_mps=wind_mps, shipping=shipping, ship=passing)


def _snaps(rng: np.random.Generator, samples: int, per_sample: float) -> Samples:
    """Return a Poisson train of impulses whose mean power is one."""
    count = rng.poisson(per_sample * samples)
    size = np.exp(_SNAP_SPREAD * (rng.standard_normal(count) - _SNAP_SPREAD)) / per_sample**0.5
    angle, at = 2 * np.pi * rng.random(count), rng.integers(samples, size=count)
    train = np.empty(samples, np.complex64)
    train.real = np.bincount(at, size * np.cos(angle), samples)
    train.imag = np.bincount(at, size * np.sin(angle), samples)
    return train


def _ship(ship: Ship, shapes: _Shapes, time_s: float) -> Floats:
    """Return a ship's spectrum after absorption, but before spreading."""
    absorbed = np.exp(-2 * ship.distance_m(time_s) * shapes.nepers_per_m)
    density: Floats = shapes.ship * absorbed * 10 ** (ship.louder_db / 10)
    low = shapes.frequency_hz < (_LINES + 0.5) * ship.blade_rate_hz
    harmonic = shapes.frequency_hz[low] / ship.blade_rate_hz
    off_line = harmonic - np.maximum(np.rint(harmonic), 1)
    density[low] *= 1 + 10 ** (_LINE_DB / 10) * np.exp(-((off_line / 0.05) ** 2))
    return density


def _envelope(ship: Ship, time_s: Floats) -> Singles:
    turns = ship.blade_rate_hz * (time_s - ship.closest_s)
    throb = 1 + _THROB * np.cos((2 * np.pi * (turns - np.rint(turns))).astype(np.float32))
    return (throb / (ship.distance_m(time_s) * math.sqrt(1 + _THROB**2 / 2))).astype(np.float32)
