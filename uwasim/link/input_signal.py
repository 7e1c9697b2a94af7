"""Opens whatever a user sends as one stream."""

import logging
from dataclasses import replace
from os import PathLike
from typing import Any

from uwasim.core.checks import require_positive
from uwasim.core.signal import Signal
from uwasim.core.stream import Stream
from uwasim.io.recordings import open_recording

logger = logging.getLogger(__name__)


def open_signal(
    signal: Any, sample_rate_hz: float | None, carrier_hz: float | None, variable: str | None
) -> Stream:
    if variable is not None and not isinstance(signal, str | PathLike):
        raise ValueError("variable names an array in a MATLAB or HDF5 file, and no file was given")
    if isinstance(signal, Signal):
        sent = signal.to_stream()
    elif isinstance(signal, str | PathLike):
        sent = open_recording(signal, sample_rate_hz=sample_rate_hz, variable=variable)
    elif isinstance(signal, Stream):
        sent = signal
    elif sample_rate_hz is None:
        raise ValueError("an array of samples needs sample_rate_hz")
    else:
        sent = Stream.of(signal, sample_rate_hz=sample_rate_hz, carrier_hz=carrier_hz)
    if sample_rate_hz not in (None, sent.sample_rate_hz):
        raise ValueError(
            f"the signal is sampled at {sent.sample_rate_hz:g} Hz, not {sample_rate_hz:g}"
        )
    if sent.channels > 1:
        if sent.channels > 64 or any((block != block[:1]).any() for block in sent.blocks()):
            raise ValueError(
                f"one signal is sent at a time, and this has {sent.channels} different channels"
            )
        copies = sent
        sent = replace(copies, channels=1, fetch=lambda *run: copies.fetch(*run)[:1])
    if carrier_hz is not None:
        require_positive(carrier_hz=carrier_hz)
        if sent.carrier_hz is None:
            raise ValueError("the signal is real passband, so it takes no carrier")
        if sent.carrier_hz not in (0, carrier_hz) and isinstance(signal, str | PathLike):
            logger.info("The carrier is moved from %g to %g Hz.", sent.carrier_hz, carrier_hz)
        sent = replace(sent, carrier_hz=carrier_hz)
    if sent.carrier_hz == 0:
        raise ValueError("the signal is complex and does not state its carrier; give one")
    return sent
