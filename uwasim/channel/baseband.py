"""Sends a baseband signal through any channel."""

from uwasim.channel.model import ChannelModel
from uwasim.channel.static import StaticChannel
from uwasim.core.impulse_response import ImpulseResponse
from uwasim.core.paths import Paths
from uwasim.core.signal import Signal


def as_channel(channel: Paths | ImpulseResponse | ChannelModel) -> ChannelModel:
    """Return the model of a channel that may be given as a plain value."""
    if isinstance(channel, ChannelModel):
        return channel
    if isinstance(channel, Paths):
        return StaticChannel(channel)
    if isinstance(channel, ImpulseResponse):
        from uwasim.channel.replayed import ReplayedChannel

        return ReplayedChannel(channel)
    raise TypeError(
        f"expected a Channel, Paths or a measured channel, got {type(channel).__name__}"
    )


def propagate(
    signal: Signal,
    paths: Paths | ImpulseResponse | ChannelModel,
    *,
    start_s: float | None = None,
    samples: int | None = None,
) -> Signal:
    """Send a baseband signal through a multipath channel, with its true delay and loss.

    What is heard is y(t) = sum gain exp(2j pi carrier (u - t)) x(u), where
    u = (1 + doppler) t + doppler_rate t**2 / 2 - delay is when it was sent. Traced paths are also
    absorbed by frequency and length. The error is below -60 dB at speeds up to 10 m/s. A signal
    that reaches the outer tenths of its band is worked on at twice the rate.

    Parameters
    ----------
    signal
        One row of samples.
    paths
        The channel: `Paths`, a time-varying `Channel` or any other `ChannelModel`, or an
        `ImpulseResponse` to replay from the signal's `start_s` or from zero, whichever is later.
    start_s, samples
        The time of the first sample to return, and how many. By default the output holds every
        arrival and keeps to the input's clock.

    Returns
    -------
    Signal
        What is heard, with a row for each receiver if there are several.

    See Also
    --------
    transmit : It takes files and passband samples, and adds noise.

    Examples
    --------
    >>> sent = Signal(samples=[1] * 100, sample_rate_hz=1000, carrier_hz=8000)
    >>> heard = propagate(sent, Paths(delay_s=[0.25, 0.25], gain=[1, 0.5]))
    >>> heard.start_s, round(float(heard.samples[50].real), 3)
    (0.25, 1.5)
    """
    if signal.samples.ndim != 1:
        raise ValueError(f"one signal is sent at a time, got shape {signal.samples.shape}")
    return as_channel(paths).send_signal(signal, start_s, samples)
