"""A multipath channel as a table of arrivals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from uwasim.core.arrays import Floats, Gains, Integers, finite_vector, run_starts
from uwasim.core.attenuation import Absorption, nepers_per_m
from uwasim.core.checks import require_positive

if TYPE_CHECKING:
    import xarray

# Every field that has a value for each path, with its type and units.
_COLUMNS: dict[str, tuple[Any, str]] = {
    "receiver": (np.int64, "1"),
    "delay_s": (np.float64, "s"),
    "gain": (np.complex128, "1"),
    "doppler": (np.float64, "1"),
    "doppler_rate_per_s": (np.float64, "1/s"),
    "length_m": (np.float64, "m"),
    "launch_deg": (np.float64, "degree"),
    "arrival_deg": (np.float64, "degree"),
    "surface_bounces": (np.int64, "1"),
    "bottom_bounces": (np.int64, "1"),
    "caustics": (np.int64, "1"),
    "wall_bounces": (np.int64, "1"),
}


@dataclass(frozen=True, slots=True, init=False, eq=False)
class Paths:
    """The multipath arrivals from one source at one or more receivers.

    The frequency response is H(f) = sum gain exp(-2j pi f delay). Paths made by hand need only
    delays and gains, and are then flat in frequency. Each array has the shape (path,), and a number
    serves for all paths. Index with a mask, a slice or positions to select some.

    Parameters
    ----------
    delay_s
        The travel time of what arrives at time zero.
    gain
        The complex pressure re 1 at 1 m, without the carrier phase of the delay.
    doppler, doppler_rate_per_s
        The Doppler scale, positive when the path shortens, and its growth. What arrives at time t
        was sent at (1 + doppler) t + doppler_rate t**2 / 2 - delay.
    receiver, receivers
        Which receiver each path reaches, counted from zero, and how many there are.
    frequency_hz, absorption, length_m
        The frequency at which the gains hold, and the absorption model and the lengths that carry
        them to other frequencies.
    launch_deg, arrival_deg
        The angles of a traced path at its two ends, positive downwards, or else None.
    surface_bounces, bottom_bounces, caustics
        How often a traced path meets each boundary and a caustic, or else None.
    wall_bounces
        How often a path meets the walls of a tank, or else None.

    Examples
    --------
    >>> paths = Paths(delay_s=[0.1, 0.103], gain=[1, -0.5j], doppler=[1e-3, 9e-4])
    >>> len(paths[abs(paths.gain) > 0.6])
    1
    """

    delay_s: Floats
    gain: Gains
    doppler: Floats
    doppler_rate_per_s: Floats
    receiver: Integers
    receivers: int
    frequency_hz: float | None
    absorption: Absorption | None
    length_m: Floats | None
    launch_deg: Floats | None
    arrival_deg: Floats | None
    surface_bounces: Integers | None
    bottom_bounces: Integers | None
    caustics: Integers | None
    wall_bounces: Integers | None

    def __init__(
        self,
        delay_s: ArrayLike,
        gain: ArrayLike,
        doppler: ArrayLike = 0.0,
        *,
        doppler_rate_per_s: ArrayLike = 0.0,
        receiver: ArrayLike = 0,
        receivers: int | None = None,
        frequency_hz: float | None = None,
        absorption: Absorption | None = None,
        length_m: ArrayLike | None = None,
        launch_deg: ArrayLike | None = None,
        arrival_deg: ArrayLike | None = None,
        surface_bounces: ArrayLike | None = None,
        bottom_bounces: ArrayLike | None = None,
        caustics: ArrayLike | None = None,
        wall_bounces: ArrayLike | None = None,
    ) -> None:
        values = dict(locals())
        count = np.size(delay_s)
        for name, (dtype, _) in _COLUMNS.items():
            given = values[name]
            if given is not None:
                is_one = not isinstance(given, np.ndarray) and np.isscalar(given) and name != "gain"
                spread = np.full(count, given) if is_one else given
                values[name] = finite_vector(name, spread, dtype)
                if values[name].size != count:
                    raise ValueError(f"{name} has {values[name].size} values for {count} delays")
        needed = int(values["receiver"].max(initial=0)) + 1
        values["receivers"] = needed if receivers is None else receivers
        if values["receiver"].min(initial=0) < 0 or needed > values["receivers"]:
            raise ValueError(f"receiver must count from 0 to {values['receivers'] - 1}")
        if frequency_hz is not None:
            require_positive(frequency_hz=frequency_hz)
        if absorption is not None and (length_m is None or frequency_hz is None):
            raise ValueError("absorption needs length_m and frequency_hz too")
        if length_m is not None and values["length_m"].min(initial=0) < 0:
            raise ValueError("length_m must not be negative")
        for name in self.__slots__:
            object.__setattr__(self, name, values[name])

    def __len__(self) -> int:
        return self.delay_s.size

    def __getitem__(self, selection: Any) -> "Paths":
        return replace(
            self, **{name: values[selection] for name, values in self._columns().items()}
        )

    def _columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COLUMNS if getattr(self, name) is not None}

    @property
    def counts(self) -> Integers:
        """How many paths reach each receiver."""
        return np.bincount(self.receiver, minlength=self.receivers)

    @property
    def unreached(self) -> list[int]:
        """The receivers that no path reaches."""
        return np.flatnonzero(self.counts == 0).tolist()

    def for_receiver(self, receiver: int) -> "Paths":
        """Select the channel to one receiver.

        Parameters
        ----------
        receiver
            The receiver, counted from zero.

        Returns
        -------
        Paths
            Its paths, with it as the only receiver.
        """
        if not 0 <= receiver < self.receivers:
            raise ValueError(f"receiver must be from 0 to {self.receivers - 1}, got {receiver}")
        return replace(self[self.receiver == receiver], receiver=0, receivers=1)  # type: ignore[arg-type]

    def power_weighted_mean(self, values: Floats) -> Floats:
        """Average a quantity over the paths of each receiver, weighted by their power.

        Parameters
        ----------
        values
            One value for each path.

        Returns
        -------
        ndarray, shape (receiver,)
            The means, which are zero for a receiver with no path.
        """
        power = np.abs(self.gain) ** 2
        total = np.bincount(self.receiver, power, self.receivers)
        weighted = np.bincount(self.receiver, power * values, self.receivers)
        return np.asarray(weighted / (total + (total == 0)))

    @property
    def delay_spread_s(self) -> Floats:
        """The root-mean-square delay spread at each receiver."""
        lag_s = self.delay_s - self.power_weighted_mean(self.delay_s)[self.receiver]
        return np.sqrt(self.power_weighted_mean(lag_s**2))

    def frequency_response(self, frequency_hz: ArrayLike) -> Gains:
        """Work out the transfer function H(f) at time zero, with absorption across the band.

        Parameters
        ----------
        frequency_hz
            The frequencies of sound, of shape (frequency,).

        Returns
        -------
        ndarray, shape (frequency,) or (receiver, frequency)
            The complex pressure re 1 at 1 m.
        """
        frequencies = finite_vector("frequency_hz", frequency_hz, np.float64)
        extra_loss = nepers_per_m(self.absorption, frequencies)
        extra_loss -= nepers_per_m(self.absorption, self.frequency_hz or 0.0)
        lengths_m = np.zeros(len(self)) if self.length_m is None else self.length_m
        response = np.zeros((self.receivers, frequencies.size), np.complex128)
        for receiver, gain, delay_s, length_m in zip(
            self.receiver, self.gain, self.delay_s, lengths_m, strict=True
        ):
            response[receiver] += gain * np.exp(
                -2j * np.pi * frequencies * delay_s - extra_loss * length_m
            )
        return response[0] if self.receivers == 1 else response

    def to_xarray(self) -> "xarray.Dataset":
        """Label the table of arrivals.

        Returns
        -------
        xarray.Dataset
            Each column with its units, along the dimension `path`.
        """
        import xarray

        attrs: dict[str, Any] = {"receivers": self.receivers, "unreached": self.unreached}
        if self.frequency_hz is not None:
            attrs["frequency_hz"] = self.frequency_hz
        variables = {
            name: ("path", values, {"units": _COLUMNS[name][1]})
            for name, values in self._columns().items()
        }
        return xarray.Dataset(variables, attrs=attrs)


def joined_paths(parts: Sequence[Paths]) -> Paths:
    """Return the paths of several links as one table, sorted by receiver, with theirs in turn."""
    tables = [part[np.argsort(part.receiver, kind="stable")]._columns() for part in parts]
    firsts = run_starts(np.array([part.receivers for part in parts]))
    columns: dict[str, Any] = {
        name: np.concatenate([table[name] for table in tables]) for name in tables[0]
    }
    columns["receiver"] += firsts[:-1].repeat([len(part) for part in parts])
    return replace(parts[0], **columns, receivers=int(firsts[-1]))
