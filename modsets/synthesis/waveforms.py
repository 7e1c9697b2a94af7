"""What a run of examples sends: each one's waveform, from the start of its burst to the end."""

import numpy as np

from modsets.store.columns import Labels
from modsets.synthesis.materials import Materials
from modsets.synthesis.rng import payload_bytes
from modsets.synthesis.transmitters import Transmitters
from uwasim.channel import ChannelFilter
from uwasim.core import Integers, Samples, require_between
from uwasim.waveforms import Modulator

MAX_SENT_SAMPLES = 1 << 22  # A frame and its echoes; also what is modulated at once.
_RAMP_CYCLES = 2  # Of the bandwidth: how long a burst takes to rise, so that it makes no click.


class Senders:
    """Turns labels into runs of samples for a channel.

    Attributes
    ----------
    tuning_hz
        Each sent band's offset from the carrier.
    rows_at_once
        The most that `send` should be asked for.
    """

    def __init__(
        self,
        materials: Materials,
        start: int,
        labels: Labels,
        channel: ChannelFilter,
    ) -> None:
        recipe = self._recipe = materials.recipe
        self._labels, sent_samples, sent_at = labels, channel.sent_samples, channel.sent_at
        # What an emitter sends as it turns on first arrives just after the frame's start.
        self._sent_start_s = channel.lead_samples / -recipe.signal.sample_rate_hz
        self.tuning_hz, phase_cycles, lead = labels["offset_hz"], labels["phase_deg"] / 360, 0
        offset_cycles = self.tuning_hz / recipe.signal.sample_rate_hz
        self._transmitters = (
            Transmitters(materials, start, labels) if recipe.dataset.emitters else None
        )
        if self._transmitters:
            sent_samples = self._transmitters.samples_needed(sent_samples)
            self.tuning_hz = self.tuning_hz + self._transmitters.carrier_error_hz
            offset_cycles = phase_cycles = np.zeros(1)  # The emitter's oscillator gives both.
            lead = self._transmitters.lead
        longest = int(sent_samples.max())
        require_between(1, MAX_SENT_SAMPLES, **{"a frame with its echoes, in samples,": longest})
        self.rows_at_once = MAX_SENT_SAMPLES // longest

        step = labels["symbol_rate_hz"] / recipe.signal.sample_rate_hz
        start_symbols, begun = labels["timing_symbols"], np.zeros(step.size, bool)
        self._pulsed = np.isfinite(labels["duty_cycle"]) if "duty_cycle" in labels else begun
        if self._pulsed.any():
            # Their timing is that at the frame's start, and earlier pulses give the echoes.
            before = (sent_at(np.zeros(step.size)) + lead) * step
            start_symbols = start_symbols + self._pulsed * (np.ceil(before) - before)
        if recipe.bursts.burst_s:
            first_s, last_s = labels["burst_start_s"], labels["burst_end_s"]
            begun = first_s >= 0
            self._gates = np.column_stack([sent_at(first_s), sent_at(last_s)])
            start_symbols = np.where(begun, -(self._gates[:, 0] + lead) * step, start_symbols)
        if "drift_hz_per_s" in labels:
            self._middles = sent_at(np.full(step.size, recipe.duration_s / 2))
        self._modulator = Modulator(
            labels | {"center_hz": self.tuning_hz},
            sample_rate_hz=recipe.signal.sample_rate_hz,
            carrier_hz=recipe.signal.carrier_hz,
            start_symbols=start_symbols,
            offset_cycles=offset_cycles,
            phase_cycles=phase_cycles,
            samples=sent_samples,
            risen=~begun,
            known=materials.families,
        )

    def send(self, first: int, stop: int) -> tuple[Samples, Integers]:
        """Return some examples' samples end to end, and a row for each with its start and stop."""
        needed = int(self._modulator.symbols_needed[first:stop].max())
        symbols = payload_bytes(self._labels["payload_seed"][first:stop], needed)
        symbols[self._pulsed[first:stop]] = 1
        samples, runs = self._modulator.apply(symbols, first=first)
        if self._transmitters:
            samples, runs = self._transmitters.apply(
                samples, runs, first=first, start_s=self._sent_start_s
            )
        if "drift_hz_per_s" in self._labels:
            for row, run in enumerate(runs, start=first):
                self._drift(row, samples[slice(*run)])
        if self._recipe.bursts.burst_s:
            for row, run in enumerate(runs, start=first):
                self._gate(row, samples[slice(*run)])
        return samples, runs

    def _drift(self, row: int, samples: Samples) -> None:
        from uwasim.core import phasors

        if rate := self._labels["drift_hz_per_s"][row] / self._recipe.signal.sample_rate_hz**2:
            samples *= phasors(rate / 2 * (np.arange(samples.size) - self._middles[row]) ** 2)

    def _gate(self, row: int, samples: Samples) -> None:
        begin, end = self._gates[row]
        samples[: max(int(begin), 0)] = samples[max(int(end) + 1, 0) :] = 0
        if self._pulsed[row]:
            return
        cycle = self._recipe.signal.sample_rate_hz / self._labels["bandwidth_hz"][row]
        ramp = min(_RAMP_CYCLES * cycle, (end - begin) / 2)
        if "slot_s" in self._labels and (pause := self._labels["pause_fraction"][row]):
            slot = self._labels["slot_s"][row] * self._recipe.signal.sample_rate_hz
            into = (np.arange(samples.size) - begin) % slot
            inside = np.clip(np.minimum(into, (1 - pause) * slot - into) / ramp, 0, 1)
            samples *= np.sin(np.pi / 2 * inside.astype(np.float32)) ** 2
        for edge, low, high in (begin, begin, begin + ramp), (end, end - ramp, end):
            n = np.arange(max(int(low), 0), min(int(high) + 1, samples.size))
            samples[n] *= np.sin(np.pi / 2 * np.minimum(np.abs(n - edge) / ramp, 1)) ** 2
