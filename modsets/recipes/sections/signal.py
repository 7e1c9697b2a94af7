"""The frame, and the band that is sent in it."""

from typing import ClassVar

from modsets.recipes.draws import Draws
from modsets.recipes.section import Section, key
from modsets.recipes.values import Span
from modsets.store.columns import Labels
from uwasim.core import require_positive

MIN_BINS_IN_BAND = 2


class SignalSection(Section):
    title = "Signal"
    columns: ClassVar = {"center_hz": "Hz", "bandwidth_hz": "Hz", "offset_hz": "Hz"}
    signal_columns = ("offset_hz",)

    samples: int = key(32_768, "A frame has so many samples.", (16, 2**20))
    sample_rate_hz: float = key(
        2000.0, "The complex baseband frames are sampled at this rate.", (1, 1e7)
    )
    carrier_hz: float = key(11_000.0, "Baseband is centred on this frequency.", (1, 1e7))
    offset_hz: Span = key(
        (-200.0, 200.0), "The centre of the sent band lies so far above the carrier."
    )
    bandwidth_hz: Span = key(
        (500.0, 800.0), "All classes draw their bandwidth from here, and the symbol rate follows."
    )

    @property
    def duration_s(self) -> float:
        return self.samples / self.sample_rate_hz

    def check(self) -> None:
        require_positive(bandwidth_hz=self.bandwidth_hz[0])
        if self.bandwidth_hz[0] * self.duration_s < MIN_BINS_IN_BAND:
            raise ValueError(
                f"{self.samples} samples are too few for a band of {self.bandwidth_hz[0]:g} Hz"
            )

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        return self.uniformly(draws, "bandwidth_hz", "offset_hz")
