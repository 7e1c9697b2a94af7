"""Classifies candidates with the detector and classifier networks."""

from dataclasses import replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from uwasim.core import Floats, Samples, Singles
from uwasim_ssl.features.segments import Segment
from uwasim_ssl.features.views import view_of
from uwasim_ssl.scanning.candidates import Candidate
from uwasim_ssl.scanning.downconvert import Cuts, zoomed
from uwasim_ssl.tasks.detector import SIGNAL_CLASS
from uwasim_ssl.tasks.labels import UNKNOWN
from uwasim_ssl.tasks.run_loader import load_run
from uwasim_ssl.training.runs import Run

FINDER, DETECTOR, CLASSIFIER = RUNS = "finder", "detector", "classifier"  # The folders' names.
SHIPPED = Path(__file__).parent / "weights"

# Each label, with its family, the classes that it stands for, and how common it is taken to be.
_LABELS = {
    "bpsk": ("psk", ["bpsk"], 1.0),
    "qpsk": ("psk", ["qpsk"], 1.0),
    "8psk": ("psk", ["8psk"], 0.8),
    "oqpsk": ("psk", ["oqpsk"], 0.3),
    "16qam": ("psk", ["16qam"], 0.3),
    "2fsk": ("fsk", ["2fsk", "msk", "gfsk"], 0.5),
    "4fsk": ("fsk", ["4fsk", "narrow_4fsk"], 0.7),
    "8fsk": ("fsk", ["8fsk"], 1.0),
    "fh-fsk": ("fsk", ["fh-fsk"], 0.7),
    "ofdm": ("ofdm", ["ofdm", "zp-ofdm"], 0.7),
    "chirp": ("chirp", ["linear-chirp", "hyperbolic-chirp"], 0.5),
    "ping": ("ping", ["tone"], 1.0),
    UNKNOWN: (UNKNOWN, [UNKNOWN, "ook"], 0.4),
}
FAMILIES = {label: family for label, (family, _, _) in _LABELS.items()}

_BAND_SHARE = 0.35  # Of a frame's sample rate.
_STATED_WIDTH = 1.4  # A recipe's bandwidth over the width of 97% of the power, about.
_HOPELESS = -3.0  # Log odds of a first frame, after which no more are tried.
_SURE_OF_FAMILY = (0.5, 0.75)
_KEYED, _SURE_UNAIDED = ("psk", "fsk", "ofdm"), 0.85
_LEAST_SWEEP_BINS = (5, 20)  # Of a burst and of a hump: the lines of ships look like less.
_LEAST_KEYED_CYCLES = 20  # Of its band: fewer hold too few symbols to be named.
_LINE_BINS = 8  # The wandering tones of machinery are narrower.
_LEAST_ODDS = 0.8
CLEAR_OUTLINE, _PROOF_ODDS = 2.0, 2.2  # Without such an outline, the odds must be higher.


class Verdict(NamedTuple):
    candidate: Candidate
    label: str
    family: str
    probability: float
    sureness: float  # The probability of its family.


@cache
def _shipped(name: str) -> Run:
    return load_run(SHIPPED / name, device="cpu")


class ScanNetworks:
    """The three networks, and a run of the user's that has the last word on classes.

    `model` is that run, or a folder from `train_scanner` that replaces ours.
    """

    def __init__(self, model: Run | str | PathLike[str] | None) -> None:
        self._own = None
        if model is not None and not isinstance(model, Run) and Path(model, DETECTOR).is_dir():
            runs = [load_run(Path(model, name), device="cpu") for name in RUNS]
        else:
            runs = list(map(_shipped, RUNS))
            self._own = None if model is None else load_run(model)
        self.finder, self._detector, self._classifier = runs
        if self._own and self._own.task != "modulation":
            raise ValueError(f"{self._own.path} is a {self._own.task} run, not a modulation run")
        classes = self._classifier.classes
        known = {name for _, names, _ in _LABELS.values() for name in names}
        labels = _LABELS | {name: (name, [name], 1.0) for name in classes if name not in known}
        self._labels, self._families = list(labels), np.array([one[0] for one in labels.values()])
        self._weights = np.array(
            [[usual * (name in names) for _, names, usual in labels.values()] for name in classes]
        )

    def classify(self, segment: Segment, candidates: list[Candidate]) -> list[Verdict]:
        """Return what those of some candidates are that are not noise."""
        verdicts = [self._as_chirp(segment, one) for one in candidates if one.is_sweep]
        if not (candidates := [one for one in candidates if not one.is_sweep]):
            return verdicts
        samples = self._classifier.record["samples"]
        cuts = [Cuts(segment, zoomed(segment, one), samples, _BAND_SHARE) for one in candidates]
        firsts = self._view([cut.frame(0) for cut in cuts])
        first_odds = self._log_odds(firsts)
        hopeful = [
            n for n, cut in enumerate(cuts) if first_odds[n] + cut.prior + cut.pure > _HOPELESS
        ]
        more = [cuts[n].frame(number) for n in hopeful for number in range(1, cuts[n].count)]
        views = self._view(more) if more else firsts[:0]
        odds = self._log_odds(views) if more else first_odds[:0]
        done = 0
        for n in hopeful:
            own = slice(done, done := done + cuts[n].count - 1)
            every = np.vstack([firsts[n], *views[own]]), np.append(first_odds[n], odds[own])
            verdicts += self._judge(segment, cuts[n], *every)
        return verdicts

    def _as_chirp(self, segment: Segment, candidate: Candidate) -> Verdict:
        label, chance = "chirp", 1.0
        if self._own:
            label, chance = self._own_class(self._own, segment, candidate, "chirp")
        present = float(expit(candidate.evidence))
        return Verdict(candidate, label, "chirp", present * chance, present)

    def _judge(self, segment: Segment, cut: Cuts, views: Singles, each: Floats) -> list[Verdict]:
        """Return a cut's verdict, or none, from its frames' views and log odds."""
        # The better frames count twice: a packet's payload may look like noise.
        upper = np.sort(each)[cut.count // 2 :]
        odds = (each.mean() + upper.mean()) / 2 * _worth(cut.count) + cut.prior
        if odds + cut.pure <= _LEAST_ODDS:
            return []
        # What only its outline or only its frames speak for must be the clearer in its family.
        sure = _SURE_OF_FAMILY[bool(not 0.5 < cut.candidate.evidence <= odds)]
        verdict = self._classify(segment, cut, views, expit(each + cut.prior + cut.pure), sure)
        odds += cut.pure * (verdict.family == "ping")
        present, evidence = float(expit(odds)), cut.candidate.evidence
        is_doubtful = present * verdict.sureness < _SURE_UNAIDED and evidence < 2 * CLEAR_OUTLINE
        if (is_doubtful and verdict.family in _KEYED) or (each.max() < -2 and not cut.pure):
            verdict = Verdict(verdict.candidate, UNKNOWN, UNKNOWN, 1.0, verdict.sureness)
        verdict = verdict._replace(
            probability=present * verdict.probability, sureness=present * verdict.sureness
        )
        return [verdict] if _stands(verdict, odds) else []

    def _view(self, frames: list[Samples], run: Run | None = None) -> Singles:
        view = (run or self._classifier).encoder.view
        return view_of(view, np.stack(frames), np.arange(len(frames)))

    def _log_odds(self, views: Singles) -> Floats:
        logs = np.log(self._detector.infer(views)[1].astype(np.float64) + 1e-6)
        signal = self._detector.classes.index(SIGNAL_CLASS)
        return np.asarray(logs[:, signal] - logs[:, 1 - signal])

    def _classify(
        self, segment: Segment, cut: Cuts, views: Singles, shares: Floats, sure: float
    ) -> Verdict:
        """Say what a cut is, given that it is a signal. Each frame counts by its share."""
        chances = _pooled(self._classifier.infer(views)[1] @ self._weights, shares)
        by_family = np.array([chances[self._families == one].sum() for one in self._families])
        family = str(self._families[by_family.argmax()])
        best = int((chances * (self._families == family)).argmax())
        label, chance, candidate = self._labels[best], chances[best], cut.candidate
        if by_family.max() < sure:
            label, family, chance = UNKNOWN, UNKNOWN, 1.0
        elif family == UNKNOWN:
            chance = 1.0
        if label == "bpsk":
            candidate = replace(candidate, center=cut.carrier_bin())
        if self._own:
            label, chance = self._own_class(self._own, segment, candidate, family)
        return Verdict(candidate, label, family, float(chance), float(by_family.max()))

    def _own_class(
        self, run: Run, segment: Segment, candidate: Candidate, family: str
    ) -> tuple[str, float]:
        """Ask the user's run, unless we are sure of a family that it has never seen."""
        of_class = {name: kind for kind, names, _ in _LABELS.values() for name in names}
        of_class |= {"64qam": "psk", "dsss": "psk", "ping": "ping"}
        kinds = {of_class.get(name.lower()) for name in run.classes}
        if None not in kinds and family not in kinds:
            return UNKNOWN, 1.0
        recipe = run.record["store"].get("recipe") or {}
        share = _BAND_SHARE
        if "bandwidth_hz" in recipe:
            share = np.mean(recipe["bandwidth_hz"]) / run.record["sample_rate_hz"] / _STATED_WIDTH
        cut = Cuts(segment, candidate, run.record["samples"], share)
        frames = [cut.frame(number) for number in range(cut.count)]
        chances = _pooled(run.infer(self._view(frames, run))[1], np.ones(cut.count))
        return run.classes[chances.argmax()], float(chances.max())


def _stands(verdict: Verdict, odds: float) -> bool:
    candidate, family = verdict.candidate, verdict.family
    if candidate.only_as and family not in candidate.only_as:
        return False
    if family == "ping" and candidate.is_outline:  # The finder has seen none.
        return False
    cycles = candidate.box.columns * candidate.width / 2
    if family in _KEYED and cycles < _LEAST_KEYED_CYCLES:
        return False
    is_line = candidate.width < _LINE_BINS and candidate.evidence < CLEAR_OUTLINE
    if family == UNKNOWN and is_line:
        return False
    if family == "chirp" and candidate.width < _LEAST_SWEEP_BINS[candidate.under is not None]:
        return False
    return odds > (_LEAST_ODDS if candidate.evidence >= CLEAR_OUTLINE else _PROOF_ODDS)


def _worth(frames: float) -> float:
    """Frames of one signal share its channel and its noise, so many count as a few."""
    return float(frames**0.3)


def _pooled(chances: Floats | Singles, shares: Floats) -> Floats:
    logs = np.log(chances / chances.sum(axis=1, keepdims=True) + 1e-3)
    return np.asarray(
        softmax(np.average(logs, axis=0, weights=shares) * _worth(max(shares.sum(), 1)))
    )
