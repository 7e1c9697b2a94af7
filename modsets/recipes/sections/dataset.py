"""The classes, SNRs and emitters of a dataset, its size, and its splits."""

import math
from typing import ClassVar

import numpy as np

from modsets.recipes.custom_waveforms import References, class_name
from modsets.recipes.draws import Draws
from modsets.recipes.section import Need, Section, key
from modsets.recipes.splits import split_of
from modsets.recipes.values import NOISE_CLASS, Devices, Grid, Modulations, Numbers, Span
from modsets.store.columns import Labels
from modsets.store.provenance.group_splits import SPLITS
from uwasim.core import Integers
from uwasim.hardware import MAX_DEVICES
from uwasim.noise import SNR_LIMITS_DB
from uwasim.waveforms import WAVEFORM_FAMILIES

MAX_EXAMPLES = 10**9
UNLABELLED = -1


class DatasetSection(Section):
    """Unlabelled examples come first. Then classes, SNRs and emitters take turns along a store."""

    title = "Dataset"
    columns: ClassVar = {
        "modulation": None,
        "emitter": "1",
        "split": None,
        "snr_db": "dB",
        "source_level_db": "dB",
    }
    rivals = (("snr_db", "snr_range_db", "source_level_db"),)

    name: str = key("harbour", "The store records this name.")
    modulations: Modulations = key(
        ("bpsk", "qpsk", "8psk", "2fsk", "4fsk", "8fsk"),
        'These waveforms are the classes. The class "noise" is frames with no signal.',
    )
    own_waveforms: References = key(
        (), 'Each waveform of your own is a class, given as "file.py:function" or as a folder.'
    )
    snr_db: Grid | None = key(
        tuple(map(float, range(-9, 10, 2))),
        'Each class is made at each of these in-band SNRs, given as a list or "START:STOP:STEP".',
        SNR_LIMITS_DB,
    )
    snr_range_db: Span | None = key(
        None,
        "Each example draws its SNR from this range, in place of snr_db. It counts as one SNR.",
        SNR_LIMITS_DB,
    )
    source_level_db: Span | None = key(
        None,
        "In place of snr_db, the sonar equation gives the SNR from this source level, re 1 uPa "
        "at 1 m, and the ambient noise.",
        (0, 300),
    )
    per_class: int = key(
        100, "Each class has so many examples at each SNR, from each emitter.", (1, MAX_EXAMPLES)
    )
    noise_turns: int = key(
        1,
        'The class "noise" has so many times as many examples as each other class.',
        (1, 1000),
        needs=Need('the class "noise"', lambda dataset: NOISE_CLASS in dataset.modulations),
    )
    split_shares: Numbers = key(
        (7.0, 1.0, 2.0),
        "The train, validation and test splits share the examples in these proportions.",
        (0, math.inf),
    )
    emitters: Devices = key(
        (),
        "The emitters are given as a count, or as a list of their numbers. With none, the "
        "transmitter has no hardware impairments.",
        (0, MAX_DEVICES - 1),
    )
    unlabelled: int = key(
        0, "The train split has so many more examples, whose emitters are not named.", (0, math.inf)
    )

    @property
    def turns(self) -> tuple[str, ...]:
        """The classes in the order in which they take turns."""
        more = (self.noise_turns - 1) * (NOISE_CLASS in self.modulations)
        return self.modulations + (NOISE_CLASS,) * more

    @property
    def cells(self) -> tuple[int, int, int]:
        """How many classes, SNRs and emitters take turns."""
        return len(self.turns), len(self.snr_db or [0]), len(self.emitters or [0])

    @property
    def examples(self) -> int:
        return self.unlabelled + math.prod(self.cells) * self.per_class

    def turn_of(self, index: Integers) -> Integers:
        """Return the place in `turns` of each example's class."""
        return (index - self.unlabelled) % self.cells[0]

    def check(self) -> None:
        if self.examples > MAX_EXAMPLES:
            raise ValueError(
                f"{self.examples:,} examples are more than the limit of {MAX_EXAMPLES:,}"
            )
        known = [*WAVEFORM_FAMILIES, NOISE_CLASS, *map(class_name, self.own_waveforms)]
        for name in self.modulations:
            if name not in known:
                raise ValueError(
                    f"modulations: unknown modulation {name!r}; choose from {', '.join(known)}, "
                    "or give your own as file.py:function or folder/"
                )
        if [self.snr_db, self.snr_range_db, self.source_level_db].count(None) != 2:
            raise ValueError("give one of snr_db, snr_range_db and source_level_db")
        if self.unlabelled and not self.emitters:
            raise ValueError("unlabelled examples are of emitters, and this recipe has none")
        if self.emitters and NOISE_CLASS in self.modulations:
            raise ValueError('the class "noise" has no emitter; leave out one or the other')
        if len(self.split_shares) != 3 or not any(self.split_shares):
            raise ValueError(
                "split_shares needs three numbers, not all zero: train, validation, test"
            )

    def draw(self, draws: Draws, labels: Labels) -> Labels:
        place = draws.index - self.unlabelled
        rest, snr = np.divmod(place // self.cells[0], self.cells[1])
        repeat, emitter = np.divmod(rest, self.cells[2])
        drawn: Labels = {
            "modulation": np.array(self.turns)[self.turn_of(draws.index)],
            "split": np.array(SPLITS)[np.where(place < 0, 0, split_of(self.split_shares, repeat))],
            "snr_db": np.array(self.snr_db or [np.nan])[snr],  # A source level's is measured later.
        }
        if self.snr_range_db:
            drawn["snr_db"] = draws.between("snr_range_db", self.snr_range_db)
        if self.source_level_db:
            drawn |= self.uniformly(draws, "source_level_db")
        if self.emitters:
            drawn["emitter"] = np.where(place < 0, UNLABELLED, np.array(self.emitters)[emitter])
        return drawn
