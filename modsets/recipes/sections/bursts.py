"""When in a frame the signal sounds."""

from typing import ClassVar

import numpy as np

from modsets.recipes.draws import Draws
from modsets.recipes.section import Need, Section, key
from modsets.recipes.sections.dataset import DatasetSection
from modsets.recipes.sections.signal import MIN_BINS_IN_BAND, SignalSection
from modsets.recipes.sections.waveforms import WaveformSection
from modsets.recipes.values import Numbers, Span
from modsets.store.columns import Labels


class BurstSection(Section):
    title = "Bursts"
    columns: ClassVar = {
        "burst_start_s": "s",
        "burst_end_s": "s",
        "pause_fraction": "1",
        "slot_s": "s",
        "trim_s": "s",
    }
    signal_columns = ("burst_start_s", "burst_end_s", "pause_fraction", "slot_s")

    dataset: DatasetSection
    signal: SignalSection
    waveforms: WaveformSection

    burst_s: Span | None = key(
        None,
        "The signal is a burst of this length, drawn log-uniformly. Unset, it fills the frame.",
        (1e-6, 1e6),
    )
    burst_start_s: Span | None = key(
        None, "A burst starts so long after its frame does. Unset, it is anywhere that it fits."
    )
    pause_fraction: Numbers = key(
        (0.0,), "The fraction of each slot that is left silent is chosen from this list.", (0, 0.9)
    )
    slot_s: Span = key(
        (0.06, 0.06),
        "A burst with pauses is divided into slots of this length.",
        (1e-6, 1e6),
        needs=Need("a pause_fraction", lambda bursts: any(bursts.pause_fraction)),
    )
    trim_s: Span | None = key(
        None, "Samples further than this from the burst are zero. Unset, all are kept.", (0, 1e6)
    )

    def check(self) -> None:
        frame_s, narrowest_hz = self.signal.duration_s, self.signal.bandwidth_hz[0]
        heard_s = frame_s
        if self.burst_s and self.burst_start_s and self.burst_start_s[0] < 0:
            heard_s = min(heard_s, self.burst_s[0] + self.burst_start_s[0])
        for name, cycles in self.waveforms.longest_guards().items():
            silence_s = cycles / narrowest_hz
            if silence_s > 0.9 * heard_s > 0:
                raise ValueError(
                    f"{name}'s guard of up to {silence_s:.3g} s could leave a frame silent; "
                    "raise samples or lower subcarriers"
                )
        if not self.burst_s:
            if self.burst_start_s or self.trim_s or any(self.pause_fraction):
                raise ValueError("burst_start_s, pause_fraction and trim_s need burst_s")
            return
        if max(self.pause_fraction, default=0) * self.slot_s[1] > 0.9 * heard_s > 0:
            raise ValueError("a pause could leave a frame silent; lower slot_s")
        least_s = MIN_BINS_IN_BAND / narrowest_hz
        if self.burst_s[0] < least_s:
            raise ValueError(
                f"a burst in a band of {narrowest_hz:g} Hz lasts {least_s:.3g} s or more, "
                f"and burst_s is {self.burst_s[0]:g}"
            )
        for start_s in self.burst_start_s or ():
            if not least_s - self.burst_s[0] <= start_s <= frame_s - least_s:
                raise ValueError(
                    f"a burst of {self.burst_s[0]:g} s from {start_s:g} s would miss the frame, "
                    f"which lasts {frame_s:g} s"
                )

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        if not self.burst_s:
            return {}
        rate_hz, duty = labels["symbol_rate_hz"], labels.get("duty_cycle", np.nan)
        frame_s, length_s = self.signal.duration_s, draws.log_between("burst_s", self.burst_s)
        # A train ends with the last pulse that fits, and has at least one.
        whole_s = (np.maximum(np.floor(length_s * rate_hz - duty), 0) + duty) / rate_hz
        fitted_s = np.where(np.isfinite(whole_s) & (length_s < frame_s), whole_s, length_s)
        if self.burst_start_s:
            start_s = draws.between("burst_start_s", self.burst_start_s)
        else:
            start_s = (frame_s - fitted_s) * draws.uniform("burst_start_s")
        end_s = start_s + np.where(np.isfinite(whole_s) & (start_s >= 0), whole_s, length_s)
        if not self.burst_start_s:
            end_s = np.where(start_s < 0, start_s + fitted_s, end_s)
        drawn: Labels = {"burst_start_s": start_s, "burst_end_s": end_s}
        if any(self.pause_fraction):
            pause = draws.chosen("pause_fraction", self.pause_fraction)
            drawn["pause_fraction"] = np.where(np.isfinite(duty), 0, pause)
            drawn |= self.uniformly(draws, "slot_s")
        if self.trim_s:
            drawn |= self.uniformly(draws, "trim_s")
        return drawn
