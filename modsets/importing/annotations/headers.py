"""What the columns of a table of labels mean, and in what unit."""

import re
from pathlib import Path
from typing import NamedTuple

from modsets.importing.annotations.annotation import NUMBER_COLUMNS, plain_name
from modsets.recipes.recipe import UNITS

_TEXTS = {
    "file": r"file_?(name|path)?|path|wav(_?file)?|(audio|sound)_?files?|in_file|begin_file",
    "label": r"labels?|class(_name)?|category",
}
_COUNTS = {"row": r"row", "channel": r"channel(_(index|number|no))?|chan|ch"}
_TIMES = {
    "start": r"(t_?)?(start|begin|beg|onset)(_?time)?|time_(start|begin)|from|t0|t_?min|xmin",
    "stop": r"(t_?)?(stop|end|finish)(_?time)?|time_(stop|end)|to|t1|t_?max|xmax",
    "duration": r"duration|dur|length|len|delta_time|count|n|num",
    "offset": r"offset(_time)?",  # The end beside an onset, and the start beside a duration.
    "time": r"time|t|position",
}
_SECONDS = {
    r"s|secs?|seconds?": 1.0,
    r"ms|msecs?|milliseconds?": 1e-3,
    r"[uµμ]s|microseconds?": 1e-6,
}
_SECONDS |= {r"mins?|minutes?": 60.0}
_SAMPLES = r"samples?|samps?|sample_index"
_EDGES = {
    "low": r"(low(er|est)?|min|bottom)(_freq(uency)?)?|f(req(uency)?)?_?(low(er)?|lo|min)(_edge)?",
    "high": r"(high(est)?|upper|max|top)(_freq(uency)?)?|"
    r"f(req(uency)?)?_?(high|hi|upper|max)(_edge)?",
}
_HERTZ = {"hz": 1.0, "khz": 1e3}
# Alone, these may as well be of something else.
_VAGUE = r"from|to|length|len|count|n|num|time|t|position|low(er)?|high|upper|min|max|top|bottom"
_OTHER_UNITS = r"h|hours?|frames?|idx|index|utc|ns|mhz|ticks?|bins?"
_PLACES = {"file", "recording", "row", "start", "stop", "duration"}


class Meaning(NamedTuple):
    name: str
    scale: float = 1.0  # To seconds or hertz. It is zero if the unit is not known.
    in_samples: bool = False


def meaning_of(written: str) -> Meaning:
    """Return what a column holds. One that has no meaning of ours keeps its own name.

    >>> meaning_of("Start (ms)"), meaning_of("sample_count").in_samples, meaning_of("Site").name
    (Meaning(name='start', scale=0.001, in_samples=False), True, 'site')
    """
    name = plain_name(written)
    if name != "start_s" and (name in UNITS or name in NUMBER_COLUMNS):
        return Meaning(name)
    for ours, pattern in (_TEXTS | _COUNTS).items():
        if re.fullmatch(pattern, name):
            return Meaning(ours)
    for ours, pattern in (_TIMES | _EDGES).items():
        for unit, scale in (_HERTZ if ours in _EDGES else _SECONDS).items():
            if re.fullmatch(rf"({pattern})_(in_)?({unit})", name):
                return Meaning(ours, scale)
        if ours in _TIMES and re.fullmatch(
            rf"({pattern})_(in_)?({_SAMPLES})|({_SAMPLES})_({pattern})", name
        ):
            return Meaning(ours, in_samples=True)
        if re.fullmatch(rf"({pattern})(_({_OTHER_UNITS}))?", name) and not re.fullmatch(
            rf"({_VAGUE})(_({_OTHER_UNITS}))?", name
        ):
            return Meaning(ours, 0.0)
    return Meaning(name)


def is_header(cells: list[str]) -> bool:
    return sum(map(bool, cells)) > 1 and any(
        meaning_of(cell[:80]).name in _PLACES for cell in cells
    )


def meanings(path: Path, header: list[str], *, named: set[str]) -> dict[str, tuple[int, Meaning]]:
    """Return each column's number and meaning, by name. Those `named` are taken as they are."""
    found: dict[str, tuple[int, Meaning]] = {}
    is_exported = "hydrophones" in map(plain_name, header)
    for column, written in enumerate(header):
        plain, meaning = plain_name(written), meaning_of(written)
        if (plain in named and meaning.name not in _TEXTS) or (is_exported and plain == "start_s"):
            meaning = Meaning(plain)
        if meaning.scale == 0:
            example = (
                f"{meaning.name}_hz" if meaning.name in _EDGES else f"{plain}_s or {plain}_sample"
            )
            raise ValueError(
                f"{path}: the column {written} has no unit that is known; call it {example}"
            )
        if not plain:
            continue
        if meaning.name in found:
            # One time in two units is no clash, and samples are the more exact.
            if found[meaning.name][1].in_samples == meaning.in_samples:
                raise ValueError(f"{path} has two columns that both mean {meaning.name}")
            if not meaning.in_samples:
                continue
        found[meaning.name] = column, meaning
    for vague in sorted(found.keys() & {"offset", "time"} - named):
        if "start" not in found:
            if not found.keys() & {"stop", "duration"}:
                raise ValueError(
                    f"{path}: {header[found[vague][0]]} needs an end or a duration beside it"
                )
            found["start"] = found.pop(vague)
        elif vague == "offset" and "stop" not in found:
            found["stop"] = found.pop(vague)
    return found
