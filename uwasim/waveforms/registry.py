"""The families of waveforms by name, and the other spellings of those names."""

import math
import re
from typing import NamedTuple

import numpy as np

from uwasim.core.registry import Registry
from uwasim.waveforms import codes, dsss, fsk, janus, ofdm, psk, pulse_trains
from uwasim.waveforms.family import WaveformFamily


class Modulation(NamedTuple):
    order: int
    is_fsk: bool


MODULATIONS = {
    "bpsk": Modulation(2, False),
    "qpsk": Modulation(4, False),
    "8psk": Modulation(8, False),
    "2fsk": Modulation(2, True),
    "4fsk": Modulation(4, True),
    "8fsk": Modulation(8, True),
}
"""Plain PSK and FSK, each with its `order` and `is_fsk`. They are a recipe's default classes."""

_BUILT_IN: dict[str, WaveformFamily] = {
    name: (fsk.Fsk if is_fsk else psk.Psk)(order) for name, (order, is_fsk) in MODULATIONS.items()
} | {
    "oqpsk": psk.OffsetQpsk(),
    "16qam": psk.Constellation(codes.square(16)),
    "64qam": psk.Constellation(codes.square(64)),
    "ook": psk.Constellation(np.array([0, math.sqrt(2)], np.complex64)),
    "msk": fsk.Msk(),
    "gfsk": fsk.Gfsk(),
    "ofdm": ofdm.Ofdm(padded=False),
    "zp-ofdm": ofdm.Ofdm(padded=True),
    "dsss": dsss.Dsss(),
    "fh-fsk": janus.HoppedFsk(),
    "linear-chirp": pulse_trains.LinearChirps(),
    "hyperbolic-chirp": pulse_trains.HyperbolicChirps(),
    "ping": pulse_trains.Pings(),
}

WAVEFORMS = tuple(_BUILT_IN)
"""The names of the built-in waveforms. `WAVEFORM_FAMILIES` also has those that users add."""

SETTING_CHECKS = {
    name: check
    for family in _BUILT_IN.values()
    for name, check in family.settings.items()
    if check is not None
}

_SYNONYMS = {
    "qam16": "16qam",
    "qam64": "64qam",
    "cpofdm": "ofdm",
    "ofdmcp": "ofdm",
    "ofdmzp": "zp-ofdm",
    "janus": "fh-fsk",
    "lfm": "linear-chirp",
    "hfm": "hyperbolic-chirp",
}


def _plain(name: str) -> str:
    return re.sub(r"[-_\s]", "", name.lower())


_SPELLINGS = {_plain(name): name for name in WAVEFORMS} | _SYNONYMS


class _Families(Registry[WaveformFamily]):
    def register(self, name: str, part: WaveformFamily) -> None:
        if not isinstance(part, WaveformFamily):
            raise TypeError(f"register an instance of a WaveformFamily, not {part!r}")
        if known_name(name) not in (None, name):
            raise ValueError(f"{name} already means {known_name(name)}; give yours another name")
        if unknown := [setting for setting in part.settings if setting not in SETTING_CHECKS]:
            raise ValueError(
                f"{unknown[0]} is not a setting of Waveform; pass it to the family's constructor"
            )
        super().register(name, part)


WAVEFORM_FAMILIES: Registry[WaveformFamily] = _Families("waveform", _BUILT_IN)
"""Each waveform's `WaveformFamily` by name. Register one to use it in `Waveform` and in recipes."""


def known_name(name: str) -> str | None:
    """Return the waveform that a name means, in any letter case and with any hyphens."""
    plain = _plain(name)
    registered = (own for own in WAVEFORM_FAMILIES if _plain(own) == plain)
    return _SPELLINGS.get(plain) or next(registered, None)


def modulation_name(name: str) -> str:
    """Like `known_name`, but refuse a name that is not known."""
    if not (key := known_name(name)):
        raise ValueError(f"unknown modulation {name!r}; choose from {', '.join(WAVEFORM_FAMILIES)}")
    return key


def require_settings(**values: float) -> None:
    """Refuse any value that the family which owns that setting would."""
    for name, value in values.items():
        SETTING_CHECKS[name](**{name: value})
