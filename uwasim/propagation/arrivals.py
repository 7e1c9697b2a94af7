"""The multipath arrivals of a link, by any propagation model."""

import warnings
from dataclasses import replace

from uwasim.core.checks import require_between
from uwasim.core.paths import Paths
from uwasim.ocean.environment import Environment, Link
from uwasim.propagation.model import PropagationModel, require_solvable
from uwasim.propagation.registry import DEFAULT_MODEL, propagation_model

_LISTED_UNREACHED = 20


class UnreachedWarning(UserWarning):
    """The warning that no ray reaches a receiver, as in a shadow zone."""


def trace(
    environment: Environment,
    link: Link,
    *,
    frequency_hz: float,
    dynamic_range_db: float = 60.0,
    max_launch_deg: float = 90.0,
    model: str | PropagationModel = DEFAULT_MODEL,
) -> Paths:
    """Find the multipath arrivals, or eigenrays, from the source to each receiver.

    Parameters
    ----------
    environment
        The water and its boundaries, range-independent or range-dependent.
    link
        The source and its receivers.
    frequency_hz
        The frequency at which gains are evaluated. `propagate` varies their absorption across a
        signal's band.
    dynamic_range_db
        Paths further than this below a receiver's strongest are left out.
    max_launch_deg
        Paths that leave the source more steeply are left out, as are those outside its fan.
    model
        A `PropagationModel`, or the name of one of `PROPAGATION_MODELS`. The default is "rays".

    Returns
    -------
    Paths
        The arrivals. The ray model gives them in order of receiver and delay.

    Warns
    -----
    UnreachedWarning
        If a receiver has no path. `Paths.unreached` lists them.

    Examples
    --------
    >>> link = Link(range_m=1500, source_depth_m=100, receiver_depth_m=100)
    >>> paths = trace(Environment(depth_m=1000, sound_speed=1500), link, frequency_hz=10e3)
    >>> paths.delay_s[:2].round(6).tolist(), paths.surface_bounces[:2].tolist()
    ([1.0, 1.00885], [0, 1])
    """
    receivers = require_solvable(environment, link, frequency_hz, dynamic_range_db)
    require_between(0, 90, max_launch_deg=max_launch_deg)
    if max_launch_deg < 90:
        link = _narrowed(link, max_launch_deg)
    paths = propagation_model(model).arrivals(
        environment, link, frequency_hz=frequency_hz, dynamic_range_db=dynamic_range_db
    )
    if paths.receivers != receivers:
        raise ValueError(f"the model gave paths to {paths.receivers} of {receivers} receivers")
    if unreached := paths.unreached:
        more = len(unreached) - _LISTED_UNREACHED
        listed = f"{unreached[:_LISTED_UNREACHED]}" + (f" and {more:,} more" if more > 0 else "")
        warnings.warn(f"no ray reaches receivers {listed}", UnreachedWarning, stacklevel=2)
    return paths


def _narrowed(link: Link, max_launch_deg: float) -> Link:
    low, high = link.source.fan_deg
    fan_deg = max(low, -max_launch_deg), min(high, max_launch_deg)
    if fan_deg[0] > fan_deg[1]:
        raise ValueError(f"max_launch_deg leaves none of the source's fan, {low:g} to {high:g}")
    return replace(link, source=replace(link.source, fan_deg=fan_deg))
