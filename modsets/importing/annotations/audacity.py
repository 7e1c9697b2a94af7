"""Audacity's label tracks. A label has only its text, so that is where a channel goes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from modsets.importing.annotations.annotation import Annotation

_NUMBER = r"\s*(-?\d+(?:[.,]\d*)?(?:e[-+]?\d+)?) *"
_LABEL = re.compile(rf"{_NUMBER}\t{_NUMBER}(?:\t(.*))?", re.IGNORECASE)
_BAND = re.compile(rf"\\\t{_NUMBER}\t{_NUMBER}\s*", re.IGNORECASE)
_REMARKS = re.compile(r"\s*\((?=p=|channel )(?:p=[\d.]+)?(?:, )?(?:channel (\d+))?\)$")
# Text of this form would otherwise make a class of each probability.
_SCORED = re.compile(r"(\w*(?:psk|qam|fsk|ofdm|chirp|ping)|fh-fsk|unknown) [01]\.\d\d")


def are_labels(lines: list[str]) -> bool:
    return bool(_LABEL.fullmatch(next((line for line in lines if line.strip()), "")))


def read_labels(path: Path, lines: list[str]) -> list[Annotation]:
    annotations: list[Annotation] = []
    for number, line in enumerate(lines, 1):
        if match := _LABEL.fullmatch(line):
            text = (match[3] or "").strip()
            remarks, scored = _REMARKS.search(text), _SCORED.fullmatch(text)
            annotations.append(
                Annotation(
                    where=f"{path}, line {number}",
                    start_s=_number(match[1]),
                    stop_s=_number(match[2]),
                    channel=int(remarks[1]) if remarks and remarks[1] else None,
                    label=scored[1] if scored else _REMARKS.sub("", text),
                )
            )
        elif annotations and (match := _BAND.fullmatch(line)):
            low_hz, high_hz = map(_number, match.groups())
            if high_hz >= 0:  # An edge that was not set is -1.
                annotations[-1] = replace(annotations[-1], band_hz=(max(low_hz, 0), high_hz))
        elif line.strip():
            raise ValueError(
                f"{path}, line {number} is not a start, an end and a label between tabs"
            )
    return annotations


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def write_labels(path: Path, annotations: Sequence[Annotation]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for one in annotations:
            remarks = (
                [f"p={one.columns['probability']:.2f}"] if "probability" in one.columns else []
            )
            remarks += [] if one.channel is None else [f"channel {one.channel}"]
            text = " ".join(one.label.split()) + f" ({', '.join(remarks)})" * bool(remarks)
            print(f"{one.start_s:.6f}", f"{one.stop_s:.6f}", text, sep="\t", file=file)
            if one.band_hz:
                print("\\", *(f"{max(edge, 0):.6f}" for edge in one.band_hz), sep="\t", file=file)
