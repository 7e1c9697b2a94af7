"""The bits, the phase and the symbol timing of each example, which are always random."""

from typing import ClassVar

import numpy as np

from modsets.recipes.draws import Draws
from modsets.recipes.section import Section
from modsets.recipes.sections.bursts import BurstSection
from modsets.recipes.sections.dataset import DatasetSection
from modsets.recipes.sections.signal import SignalSection
from modsets.store.columns import Labels


class PayloadSection(Section):
    title = "Payload"
    columns: ClassVar = {"phase_deg": "degree", "timing_symbols": "1", "payload_seed": "1"}
    signal_columns = ("phase_deg",)

    dataset: DatasetSection
    signal: SignalSection
    bursts: BurstSection

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        packets = np.array([draws.families[name].packet_symbols for name in self.dataset.turns])
        timing = draws.uniform("timing_symbols") * packets[self.dataset.turn_of(draws.index)]
        heard_s = np.full(timing.size, self.signal.duration_s)
        if self.bursts.burst_s:
            timing = np.where(labels["burst_start_s"] >= 0, 0, timing)
            heard_s = np.minimum(labels["burst_end_s"], heard_s)
        # Where a frame could fall between two pulses, it starts during one.
        duty = labels.get("duty_cycle", np.nan)
        sparse = (1 - duty) / labels["symbol_rate_hz"] > heard_s / 2
        return {
            "phase_deg": 360 * draws.uniform("phase_deg"),
            "timing_symbols": np.where(sparse, 0.8 * duty * timing, timing),
            "payload_seed": draws.seeds("payload_seed"),
        }
