"""Gives each example's signal the hardware impairments of its emitter."""

import math
from functools import partial
from itertools import groupby

import numpy as np
from scipy.special import ndtri

from modsets.recipes.draws import as_seeds
from modsets.recipes.sections.dataset import UNLABELLED
from modsets.store.columns import Labels
from modsets.synthesis.materials import Materials
from uwasim.core import Floats, Integers, Samples
from uwasim.hardware import GUARD_SAMPLES, Captures, impair

_LENGTH_STEP = 128  # Rows of one rounded length are sent together.
_MAX_CLOCK_ERROR = 0.01


class Transmitters:
    """The emitters of a run of examples. The true one of an unlabelled example is kept here."""

    def __init__(self, materials: Materials, start: int, labels: Labels) -> None:
        self._materials, self._labels = materials, labels
        named = labels["emitter"]
        uniform = partial(materials.streams.uniform, start=start, count=named.size)
        numbers = np.array(materials.recipe.dataset.emitters)
        anyone = numbers[(uniform("emitter") * numbers.size).astype(np.int64)]
        self._device = np.where(named == UNLABELLED, anyone, named)
        self._seeds = as_seeds(uniform("phase_noise"))
        carrier, clock = (ndtri(uniform(name) + 2**-54) for name in ("carrier", "clock"))
        self.carrier_error_hz, self.clock_error_ppm = np.empty((2, named.size))
        for number in np.unique(self._device):
            own = self._device == number
            self.carrier_error_hz[own], self.clock_error_ppm[own] = materials.fleet[number].drifted(
                carrier[own], clock[own]
            )
        memory_s = max(device.memory_s for device in materials.fleet.values())
        self.lead = math.ceil(memory_s * materials.recipe.signal.sample_rate_hz) + GUARD_SAMPLES

    def samples_needed(self, sent_samples: Integers) -> Integers:
        """Return how much to modulate, so that the ends, which are not steady, can be dropped."""
        reclocked = 1 + _MAX_CLOCK_ERROR * (self.clock_error_ppm != 0)
        needed = (self.lead + sent_samples + GUARD_SAMPLES) * reclocked
        return np.asarray(np.ceil(needed / _LENGTH_STEP) * _LENGTH_STEP, np.int64)

    def apply(
        self, samples: Samples, runs: Integers, *, first: int, start_s: Floats
    ) -> tuple[Samples, Integers]:
        """Impair runs of samples in place, and return them with their steady parts.

        `start_s` is when each steady part begins, counted from turn-on.
        """
        recipe, labels = self._materials.recipe, self._labels

        def kind(index: int) -> tuple[int, int]:
            return self._device[first + index], runs[index, 1] - runs[index, 0]

        for (number, _), group in groupby(sorted(range(len(runs)), key=kind), kind):
            indices = np.array(list(group))
            rows, parts = first + indices, [samples[slice(*run)] for run in runs[indices]]
            driven = np.stack(parts)
            driven *= 10 ** (labels["drive_db"][rows, None].astype(np.float32) / 20)
            captures = Captures(
                start_s=start_s[rows] - self.lead / recipe.signal.sample_rate_hz,
                # The oscillator tunes the band, so leakage and images stay at its centre.
                carrier_offset_hz=labels["offset_hz"][rows] + self.carrier_error_hz[rows],
                phase_cycles=labels["phase_deg"][rows] / 360,
                clock_offset_ppm=self.clock_error_ppm[rows],
                rngs=[np.random.default_rng(seed) for seed in self._seeds[rows]],
            )
            sent = impair(
                self._materials.fleet[number],
                driven,
                captures,
                sample_rate_hz=recipe.signal.sample_rate_hz,
                carrier_hz=recipe.signal.carrier_hz,
            )
            for part, row in zip(parts, sent, strict=True):
                part[:] = row
        return samples, runs + np.array([self.lead, 0])
