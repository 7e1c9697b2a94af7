"""SigMF's annotations, with ours in the `uwasim` extension."""

import bisect
import math
from pathlib import Path
from typing import Any

from modsets.importing.annotations.annotation import NUMBER_COLUMNS, Annotation

OURS = "uwasim:"
SIGMF_EXTENSION = {"name": OURS[:-1], "version": "1.0.0", "optional": True}
_EDGES = ("core:freq_lower_edge", "core:freq_upper_edge")
_NUMBERS = {"core:sample_start", "core:sample_count", *_EDGES, OURS + "channel"}
_NUMBERS |= {OURS + name for name in NUMBER_COLUMNS}
_LARGEST = 2**64


def read_annotations(path: Path, meta: dict[str, Any], samples: int) -> list[Annotation]:
    """Return those that hold a label, or that we wrote."""
    offset = int(meta["global"].get("core:offset", 0))
    starts = (int(one.get("core:sample_start", 0)) - offset for one in meta.get("captures") or [])
    ends = sorted({*(start for start in starts if start < samples), samples})
    annotations = []
    for index, written in enumerate(meta.get("annotations", [])):
        note = {
            key: float(value) if key in _NUMBERS and value in ("inf", "-inf") else value
            for key, value in written.items()
            if value is not None
        }
        columns = {key.removeprefix(OURS): note[key] for key in note if key.startswith(OURS)}
        if not (columns or note.get("core:label")):
            continue
        where = f"{path}, annotation {index}"
        for key in note.keys() & _NUMBERS:
            if not isinstance(note[key], float | int) or _LARGEST < abs(note[key]) < math.inf:
                raise ValueError(f"{where}: {key} must be a number, got {note[key]!r:.40}")
        start, channel = note.get("core:sample_start", 0) - offset, columns.pop("channel", None)
        # Without a length, it runs to the end of its capture.
        stop = ends[min(bisect.bisect(ends, start), len(ends) - 1)]
        is_exported = "hydrophones" in columns
        annotations.append(
            Annotation(
                where=where,
                channel=None if channel is None else int(min(max(channel, -1), _LARGEST)),
                start_sample=start,
                stop_sample=start + note["core:sample_count"]
                if "core:sample_count" in note
                else stop,
                band_hz=(note[_EDGES[0]], note[_EDGES[1]])
                if note.keys() >= set(_EDGES) and not is_exported
                else None,
                label="" if is_exported else str(note.get("core:label", "")),
                group=str(columns.pop("group", "")),
                columns=columns,
            )
        )
    return annotations


def as_sigmf(annotation: Annotation, *, sample_rate_hz: float, offset: int = 0) -> dict[str, Any]:
    start = round(annotation.start_s * sample_rate_hz + annotation.start_sample)
    stop = round((annotation.stop_s or 0) * sample_rate_hz + (annotation.stop_sample or 0))
    note = {"core:sample_start": offset + start, "core:sample_count": stop - start}
    ours = {"channel": annotation.channel, **annotation.columns}
    return (
        note
        | ({"core:label": annotation.label} if annotation.label else {})
        | dict(zip(_EDGES, annotation.band_hz or (), strict=False))
        | {
            OURS + name: str(value) if value in (math.inf, -math.inf) else value
            for name, value in ours.items()
            if value is not None
        }
    )
