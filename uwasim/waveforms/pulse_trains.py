"""Trains of pings, and of linear or hyperbolic chirps (LFM and HFM)."""

import math
from functools import partial
from typing import Any, ClassVar

import numpy as np

from uwasim.core.checks import require_between
from uwasim.waveforms import sweeps
from uwasim.waveforms.family import Columns, Rows, SettingChecks, WaveformFamily

DUTY_LIMITS = (1e-4, 1.0)
_PING_WIDTH = 4  # Its bandwidth times its length: the main lobe of a fully tapered one.


class Pings(WaveformFamily):
    """A tapered tone for a 1, and silence for a 0."""

    settings: ClassVar[SettingChecks] = {
        "duty_cycle": partial(require_between, *DUTY_LIMITS),
        "taper": partial(require_between, 0, 1),
    }

    def width(self, columns: Columns) -> Any:
        return _PING_WIDTH / columns["duty_cycle"]

    def send(self, rows: Rows) -> None:
        _send_pulses(rows, sweep_hz=0.0, middle_hz=0.0)


class LinearChirps(WaveformFamily):
    """A sweep by `sweep_hz` for a 1, and the opposite sweep for a 0."""

    settings: ClassVar[SettingChecks] = {
        "sweep_hz": partial(require_between, -math.inf, math.inf),
        **Pings.settings,
    }

    def width(self, columns: Columns) -> Any:
        return 2 / columns["duty_cycle"]

    def send(self, rows: Rows) -> None:
        _send_pulses(rows, sweep_hz=rows.columns["sweep_hz"], middle_hz=0.0)


class HyperbolicChirps(LinearChirps):
    """Sweeps whose period in the water, and not whose frequency, is linear in time."""

    def check_carrier(self, columns: Columns, center_hz: float) -> None:
        if not (lowest_hz := center_hz - np.abs(columns["sweep_hz"]).max() / 2) > 0:
            raise ValueError(f"a hyperbolic chirp cannot reach {lowest_hz:g} Hz; raise carrier_hz")

    def send(self, rows: Rows) -> None:
        middle_hz = rows.carrier_hz + rows.columns["center_hz"]
        _send_pulses(rows, sweep_hz=rows.columns["sweep_hz"], middle_hz=middle_hz)


def _send_pulses(rows: Rows, *, sweep_hz: Any, middle_hz: Any) -> None:
    """Send trains of pulses. A sweep is hyperbolic about `middle_hz`, or linear if that is zero."""
    pulses = np.empty((len(rows.table), 4))
    pulses[:, sweeps.DUTY] = rows.columns["duty_cycle"]
    pulses[:, sweeps.TAPER] = rows.columns["taper"]
    pulses[:, sweeps.SWEEP] = sweep_hz / rows.sample_rate_hz
    pulses[:, sweeps.MIDDLE] = middle_hz / rows.sample_rate_hz
    scratch = np.empty((2, int(np.diff(rows.runs).max())), np.float32)
    sweeps.sweep(rows.table, pulses, rows.symbols, rows.runs, scratch, rows.out)
