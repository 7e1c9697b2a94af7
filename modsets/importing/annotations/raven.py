"""Raven's selection tables."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from modsets.importing.annotations.annotation import Annotation, plain_name
from modsets.importing.annotations.headers import meaning_of
from uwasim.io import Table, inert

_LABELS = ("annotation", "species", "tags", "call_type", "common_name")  # In order of preference.
_HEADINGS = {"snr_db": "SNR (dB)", "probability": "Probability"}
_ITS_OWN = ("selection", "view", "delta_time_s", "begin_path", "end_path", "file_offset_s")


def is_selections(table: Table) -> bool:
    names = set(map(plain_name, table.header))
    return "begin_time_s" in names and bool(
        names & {"selection", "view", "low_freq_hz", "begin_file"}
    )


def as_ours(table: Table, named: set[str]) -> Table:
    """Return a table whose times count from the start of each file, with one column of labels."""
    names = list(map(plain_name, table.header))
    header = [
        "" if name in _ITS_OWN else written
        for name, written in zip(names, table.header, strict=True)
    ]
    if not any(meaning_of(name).name == "label" for name in names):
        for label in [name for name in _LABELS if name in names and name not in named][:1]:
            header[names.index(label)] = "label"
    # A whole path tells apart files of one name.
    if "begin_path" in names:
        header = [
            "" if name == "begin_file" else written
            for name, written in zip(names, header, strict=True)
        ]
        header[names.index("begin_path")] = "file"
    file = next((names.index(name) for name in ("begin_path", "begin_file") if name in names), None)
    if "file_offset_s" not in names:
        if file is not None and len(set(table.texts(file))) > 1:
            raise ValueError(
                f"{table.path} is of several files, and Raven counts Begin Time through them all; "
                "add the measurement File Offset (s)"
            )
        return table._replace(header=header)
    if file is None or "end_time_s" not in names:
        raise ValueError(f"{table.path} has File Offset (s), and needs Begin File and End Time (s)")
    columns = [names.index(name) for name in ("begin_time_s", "end_time_s", "file_offset_s")]
    # Any selection of a sequence may run on into the next file.
    header = [
        *("" if name == "end_file" else own for name, own in zip(names, header, strict=True)),
        "End File",
    ]
    rows = {
        line: [*(cells + [""] * len(names))[: len(names)], "next"]
        for line, cells in table.rows.items()
    }
    for cells, (begin, end, offset) in zip(rows.values(), table.numbers(columns).T, strict=True):
        mark = "," if "," in "".join(cells[column] for column in columns) else "."
        cells[columns[0]], cells[columns[1]] = (
            f"{time_s:.9f}".replace(".", mark) for time_s in (offset, offset + end - begin)
        )
    return Table(table.path, header, rows)


def without_views(annotations: list[Annotation]) -> list[Annotation]:
    """Keep one of the rows that Raven writes for each view of a selection."""
    return list(
        {
            (one.file, one.channel, one.start_s, one.stop_s, one.band_hz, one.label): one
            for one in annotations
        }.values()
    )


def write_selections(
    path: Path, annotations: Sequence[Annotation], starts_s: Mapping[str, float]
) -> None:
    """Write a table for some recordings, given when each starts if they are opened in a row."""
    extra = list(dict.fromkeys(name for one in annotations for name in one.columns))
    header = ["Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)"]
    header += [
        "High Freq (Hz)",
        "Begin File",
        *["Begin Path", "File Offset (s)"] * (len(starts_s) > 1),
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow([*header, *(_HEADINGS.get(name, name) for name in extra), "Annotation"])
        for number, one in enumerate(annotations, 1):
            name, (low_hz, high_hz) = one.file or "", one.band_hz or (0, 0)
            times = (f"{starts_s[name] + time_s:.6f}" for time_s in (one.start_s, one.stop_s or 0))
            place = [str(Path(name).absolute()), f"{one.start_s:.6f}"] * (len(starts_s) > 1)
            cells = [number, "Spectrogram 1", (one.channel or 0) + 1, *times]
            cells += [round(low_hz, 1), round(high_hz, 1), Path(name).name, *place]
            writer.writerow(map(inert, [*cells, *map(one.columns.get, extra), one.label]))
