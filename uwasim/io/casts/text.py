"""Casts saved as text: by Sea-Bird, AML, RBR, CastAway or Kongsberg, or as any other table."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from uwasim.io.casts.columns import SPEED_LIMITS_MPS, Readings, names_a_cast
from uwasim.io.table import Table, find_table, find_unnamed_table, read_lines

_HEAD_LINES = 2000
_CNV_WIDTH = 11
_CNV_QUANTITY = re.compile(
    r"(depth|pressure|sound velocity|temperature|salinity|conductivity)\s*(,[^\[]*)?\[([^\]]*)\]",
    re.IGNORECASE,
)
# Ruskin's newer exports name no maker, and no units.
_RBR = r"(\bRBR|ruskin|^Channel\[1\]|^\W?Time\W+Conductivity\W+Temperature\W+Pressure\b(?! ?[(\[]))"
_AML_SENSORS = {
    "sv": ["SV"],
    "c": ["Conductivity (mS/cm)"],
    "ct": ["Conductivity (mS/cm)", "Temperature"],
    "t": ["Temperature"],
    "p": ["Pressure"],
}


def read_text_cast(path: Path) -> Readings:
    """Return the columns of a cast, telling its maker from how the file begins."""
    lines = read_lines(path)
    head = "\n".join(lines[:_HEAD_LINES])
    if re.search(r"^# name 0 =", head, re.MULTILINE):
        return _sea_bird(path, lines, head)
    if re.match(r"\s*\(\s*SoundVelocity", head, re.IGNORECASE):
        start = next((index for index, line in enumerate(lines) if ")" in line), 0)
        rows = [" ".join(line.split()[:2]) for line in lines[start + 1 :]]
        return _table(path, [""] * start + ["depth speed", *rows], is_log=None)
    if _find(r"^(\[measurementdata\])", head):
        return _aml_log(path, lines, head)
    if _find(r"^(\[cast header\])", head):
        return _sea_cast(path, lines, head)
    if _find(r"^% Sample type\W+(invalid)", head):
        raise ValueError(f"{path}: the CastAway marked this cast as invalid")
    if _find(_RBR, head):
        return _rbr(path, lines)
    table = find_table(path, lines, names_a_cast) or _unnamed(path, lines, head)
    readings = _from_table(path, table, is_log=None)
    # Valeport's older loggers put each unit after a semicolon, and one column too early.
    if sum(";" in name for name in readings.names) > 1:
        readings = replace(readings, names=_with_true_units(readings.names))
    return replace(readings, latitude_deg=_latitude_deg(head))


def _latitude_deg(head: str) -> float | None:
    degrees = _find(r"^\W*(?:nmea |start )?latitude\s*[:=,]\s*[-+]?(\d{1,2})\b", head)
    return None if degrees is None else min(int(degrees) + 0.5, 90)


def _unnamed(path: Path, lines: list[str], head: str) -> Table | None:
    """Name two bare columns by their values, or those of a logger that states its pressure unit."""
    if (table := find_unnamed_table(path, lines)) is None:
        return None
    unit = _find(r"^pressure units:\s*(\w+)", head)
    if len(table.header) > (3 if unit else 2):
        return None
    columns = table.numbers(list(range(len(table.header))))
    low, high = SPEED_LIMITS_MPS
    is_speed = np.mean((columns > low) & (columns < high), axis=1)
    if unit:
        last = "speed" if is_speed[-1] > 0.2 else "conductivity (mS/cm)"
        first = f"{'depth' if unit.lower() in ('m', 'ft') else 'pressure'} ({unit})"
        return table._replace(header=[first, *["temperature"] * (len(columns) - 2), last])
    if not is_speed.max() > max(is_speed.min(), 0.5):
        return None
    depth, speed = columns[is_speed.argmin()], columns[is_speed.argmax()]
    if np.nanmax(depth, initial=0) <= 11 and np.ptp(speed[speed > low]) > 20:
        raise ValueError(f"{path} may give depth in km; name its columns, as in depth_km,speed")
    return table._replace(header=["depth", "speed"][:: 1 if is_speed.argmax() else -1])


def _with_true_units(names: list[str]) -> list[str]:
    return [
        name.partition(";")[0] + " (mS/cm)" * name.lower().startswith("cond")
        if not re.match(r"pressure;(m|ft)$", name, re.IGNORECASE)
        else f"depth ({name.partition(';')[2]})"
        for name in names
    ]


def _find(pattern: str, text: str) -> str | None:
    match = re.search(pattern, text, re.IGNORECASE | re.MULTILINE)
    return match[1] if match else None


def _index(lines: list[str], start: str, path: Path) -> int:
    for index, line in enumerate(lines):
        if line.strip().lower().startswith(start.lower()):
            return index
    raise ValueError(f"{path} has no line {start}, which should come before its data")


def _from_table(path: Path, table: Table | None, *, is_log: bool | None) -> Readings:
    if table is None:
        raise ValueError(
            f"{path} has no table of UTF-8 text with columns named depth (or pressure) and "
            "sound speed (or temperature, and salinity or conductivity)"
        )
    numbers = list(table.rows)
    return Readings(
        path=table.path,
        names=table.header,
        numbers=table.numbers,
        texts=table.texts,
        rows=lambda row: f"line {numbers[row]}",
        is_log=is_log,
        has_spares=bool(is_log),
    )


def _table(path: Path, lines: list[str], *, is_log: bool | None) -> Readings:
    return _from_table(path, find_table(path, lines, names_a_cast), is_log=is_log)


def _sea_bird(path: Path, lines: list[str], head: str) -> Readings:
    end = _index(lines, "*END*", path)
    described = re.findall(r"^# name \d+ = *([^:\n]*):?(.*)", head, re.MULTILINE)
    names = []
    for short, description in described:
        match = _CNV_QUANTITY.match(description.strip())
        if match is None or "nmea" in description.lower():
            names.append(f"({short})")
        else:  # Only a temperature's scale matters of what comes before the unit.
            scale = _find(r"(ip?ts-68)", description) or ""
            names.append(f"{match[1]} [{scale} {match[3].rpartition(',')[2]}]")
    is_second = [bool(re.search(r", 2\b", description)) for _, description in described]
    order = np.argsort(is_second, kind="stable")

    if _find(r"^# file_type = (binary)", head):
        data = re.split(rb"\*END\*\r?\n", path.read_bytes(), maxsplit=1)[-1]
        count = len(data) // (4 * len(names))
        values = np.frombuffer(data, "<f4", count * len(names)).reshape(count, -1).astype(float)
        numbers = list(range(end + 2, end + 2 + count))
    else:
        rows = {n: _cnv_cells(line, len(names)) for n, line in enumerate(lines[end + 1 :], end + 2)}
        numbers = [number for number, cells in rows.items() if cells]
        if numbers and len(rows[numbers[-1]]) < len(names):  # The log stopped in mid-line.
            numbers.pop()
        values = np.empty((len(numbers), len(names)))
        for row, number in zip(values, numbers, strict=True):
            try:
                row[:] = np.array(rows[number], float).reshape(len(names))
            except ValueError:
                raise ValueError(f"{path}, line {number} is not {len(names)} numbers") from None
    bad = np.isclose(
        values,
        float(_find(r"^# bad_flag = *([-+]?\d+\.?\d*(?:e[-+]?\d+)?)", head) or "nan"),
        1e-3,
        0,
    )
    flags = [short.strip() == "flag" for short, _ in described]
    values[bad | bad[:, flags].any(axis=1, keepdims=True)] = np.nan
    return Readings(
        path=path,
        names=[names[column] for column in order],
        numbers=lambda columns: values[:, order[columns]].T,
        rows=lambda row: f"line {numbers[row]}",
        is_log=True,
        has_spares=True,
        latitude_deg=_latitude_deg(head),
    )


def _cnv_cells(line: str, count: int) -> list[str]:
    """Split a line. Numbers that fill their columns touch."""
    line = line.rstrip(" \x1a")
    cells = line.split()
    if len(cells) == count or len(line) != count * _CNV_WIDTH:
        return cells
    return [line[start : start + _CNV_WIDTH] for start in range(0, len(line), _CNV_WIDTH)]


def _under(path: Path, lines: list[str], marker: int, names: list[str]) -> Readings:
    """Read the rows after a line, as if it held their names."""
    return _table(path, [""] * marker + [",".join(names), *lines[marker + 1 :]], is_log=True)


def _aml_log(path: Path, lines: list[str], head: str) -> Readings:
    described = re.split(r"\[measurementmetadata\]", head, flags=re.IGNORECASE)[-1]
    names = (_find(r"^columns=(.*)", described) or "").split(",")
    units = (_find(r"^units=(.*)", described) or "").split(",")
    if len(names) != len(units):
        raise ValueError(f"{path} has {len(names)} columns but {len(units)} units")
    header = [f"{name} ({unit})" for name, unit in zip(names, units, strict=True)]
    return _under(path, lines, _index(lines, "[MeasurementData]", path), header)


def _sea_cast(path: Path, lines: list[str], head: str) -> Readings:
    marker = _index(lines, "[data]", path)
    first = next((line for line in lines[marker + 1 :] if line.strip()), "")
    if not first.strip()[:1].isdigit():
        return _table(path, [""] * (marker + 1) + lines[marker + 1 :], is_log=True)
    # Without names, the columns follow the sensors in their slots.
    names = [name for name in ("Date", "Time") if _find(rf"^display{name}=(yes)", head)]
    slots = " ".join(re.findall(r"^sensorname=\S+(.*)", head.lower(), re.MULTILINE))
    for sensor in re.findall(r"(\w+)\.x2?\b", slots):
        if sensor not in _AML_SENSORS:
            break
        names += _AML_SENSORS[sensor]
    if _find(r"^depthinmeters=(yes)", head):
        names = ["Depth" if name == "Pressure" else name for name in names]
    return _under(path, lines, marker, names + ["other"] * (first.count(",") + 1 - len(names)))


def _rbr(path: Path, lines: list[str]) -> Readings:
    # Spaces split a time stamp in two. The oldest exports give it no name at all.
    lines = lines.copy()
    for index, line in enumerate(lines[: min(_HEAD_LINES, len(lines) - 1)]):
        words = line.replace("Date & Time", "").split()
        if (
            "," not in line
            and names_a_cast(words)
            and len(lines[index + 1].split()) == len(words) + 2
        ):
            lines[index] = " ".join(["Date", "Time", *words])
    readings = _table(path, lines, is_log=True)
    bare = ("conductivity", "cond")
    names = [f"{name} (mS/cm)" if name.lower() in bare else name for name in readings.names]
    return replace(readings, names=names, may_include_air=True)
