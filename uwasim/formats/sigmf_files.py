"""SigMF recordings: a pair of files or an archive, in any of the standard's datatypes."""

import hashlib
import json
import re
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from uwasim.formats.outputs import note_inputs, release_pages
from uwasim.streaming.stream import Block, Stream

META, DATA, ARCHIVE = SUFFIXES = (".sigmf-meta", ".sigmf-data", ".sigmf")
_RELEASED_BYTES = 1 << 24
_MISSHAPEN = TypeError, AttributeError, OverflowError, RecursionError
_DATATYPE = re.compile(r"([rc])(f64|f32|[iu]32|[iu]16|[iu]8)(?:_([lb])e)?")


def read_metadata(path: Path) -> dict[str, Any]:
    """Return a recording's `global`, `captures` and `annotations`."""
    return _locate(path)[0]


def _locate(path: Path) -> tuple[dict[str, Any], Path, int, int]:
    """Return the metadata, and the file, offset and number of the bytes that it describes."""
    try:
        if path.suffix.lower() == ARCHIVE:
            return _locate_in_archive(path)
        meta_path = path if path.suffix.lower() == META else path.with_suffix(META)
        meta = json.loads(meta_path.read_bytes())
        named = meta["global"].get("core:dataset")
        data = path.with_name(Path(named).name) if named else path.with_suffix(DATA)
    except (json.JSONDecodeError, UnicodeError, KeyError, *_MISSHAPEN) as error:
        raise ValueError(f"{path} has no valid SigMF metadata: {error!r}") from None
    except tarfile.TarError as error:
        raise ValueError(f"{path} is truncated or is not a SigMF archive: {error}") from None
    return meta, data, 0, data.stat().st_size


def _locate_in_archive(path: Path) -> tuple[dict[str, Any], Path, int, int]:
    with tarfile.open(path, "r:") as archive:
        metas, datas = (
            [member for member in archive if member.isfile() and member.name.endswith(suffix)]
            for suffix in (META, DATA)
        )
        if len(metas) != 1 or len(datas) != 1:
            raise ValueError(f"{path} must hold one recording, and it holds {len(datas)}")
        meta = json.load(archive.extractfile(metas[0]))  # type: ignore[arg-type]
    return meta, path, datas[0].offset_data, datas[0].size


def open_sigmf(path: Path) -> Stream:
    """Return the samples, with full scale at 1. Without `core:frequency` the carrier is zero."""
    meta, data, offset, size = _locate(path)
    note_inputs(path, path.with_suffix(META), data)
    try:
        about, captures = meta["global"], meta.get("captures") or [{}]
        datatype = str(about["core:datatype"])
        rate_hz = float(about["core:sample_rate"])
        channels = int(about.get("core:num_channels", 1))
        carriers_hz = {float(c["core:frequency"]) for c in captures if "core:frequency" in c}
        header, *later_headers = (int(c.get("core:header_bytes", 0)) for c in captures)
        payload = size - header - int(about.get("core:trailing_bytes", 0))
        described = max(
            int(part.get("core:sample_start", 0)) + int(part.get("core:sample_count", 0))
            for part in [*captures, *meta.get("annotations", [])]
        ) - int(about.get("core:offset", 0))
    except KeyError as error:
        raise ValueError(f"{path} does not give {error.args[0]}") from None
    except (ValueError, *_MISSHAPEN) as error:
        raise ValueError(f"{path} has no valid SigMF metadata: {error}") from None
    if len(carriers_hz) > 1 or any(later_headers):
        raise ValueError(f"{path} is retuned or has headers between captures; split it first")
    stream = open_raw(
        data,
        datatype=datatype,
        sample_rate_hz=rate_hz,
        carrier_hz=max(carriers_hz, default=0.0),
        channels=channels,
        byte_run=range(offset + header, offset + header + payload),
    )
    if 0 < stream.samples < described:
        raise ValueError(f"{data} is truncated: it ends after {stream.samples} samples")
    if stream.samples and "core:sha512" in about:
        _require_checksum(data, offset, size, str(about["core:sha512"]))
    return stream


def open_raw(
    path: Path,
    *,
    datatype: str,
    sample_rate_hz: float,
    carrier_hz: float = 0.0,
    channels: int = 1,
    byte_run: range | None = None,
) -> Stream:
    """Return the samples that fill a file, or a run of its bytes, in one of SigMF's datatypes."""
    form = _DATATYPE.fullmatch(datatype.lower())
    if form is None or not (form[3] or form[2].endswith("8")):
        raise ValueError(f"{path}: {datatype!r} is not a SigMF datatype, such as cf32_le or cu8")
    if channels < 1:
        raise ValueError(f"{path}: the number of channels must be at least 1, got {channels}")
    run = range(path.stat().st_size) if byte_run is None else byte_run
    parts, bits = (2 if form[1] == "c" else 1), int(form[2][1:])
    stored = np.dtype(f"{'>' if form[3] == 'b' else '<'}{form[2][0]}{bits // 8}")
    frame_bytes = channels * parts * stored.itemsize
    samples, left_over = divmod(len(run), frame_bytes)
    if left_over:
        raise ValueError(f"{path} is truncated: it ends within sample {samples}")

    def fetch(start: int, count: int) -> Block:
        at = run.start + start * frame_bytes
        raw = np.fromfile(path, stored, count * channels * parts, offset=at)
        with np.errstate(over="ignore"):  # The caller reports what is not finite.
            values = raw.astype(np.float32, copy=False)
        if stored.kind != "f":
            values *= 2.0 ** (1 - bits)
            values -= stored.kind == "u"
        return values.view(np.complex64 if parts == 2 else np.float32).reshape(-1, channels).T

    return Stream(
        sample_rate_hz=sample_rate_hz,
        carrier_hz=carrier_hz if parts == 2 else None,
        channels=channels,
        samples=samples,
        fetch=fetch,
    )


def _require_checksum(data: Path, offset: int, size: int, expected: str) -> None:
    digest = hashlib.sha512()
    with data.open("rb") as file:
        file.seek(offset)
        for done in range(0, size, 1 << 20):
            digest.update(file.read(min(1 << 20, size - done)))
    if digest.hexdigest() != expected.lower():
        raise ValueError(f"{data} is truncated or altered: it does not match its core:sha512")


def write_sigmf(meta: Path, data: Path, stream: Stream, extra: Mapping[str, Any]) -> None:
    """Write float32 samples. `extra` adds to `global`, and may give the other sections."""
    with data.open("wb") as file:
        released = 0
        for block in stream.blocks():
            file.write(np.ascontiguousarray(block.T, stream.dtype.newbyteorder("<")).data)
            if file.tell() > released + _RELEASED_BYTES:
                release_pages(data)
                released = file.tell()
    tuning = {} if stream.carrier_hz is None else {"core:frequency": stream.carrier_hz}
    about = {
        "core:datatype": "rf32_le" if stream.carrier_hz is None else "cf32_le",
        "core:version": "1.2.0",
        "core:sample_rate": stream.sample_rate_hz,
        "core:num_channels": stream.channels,
        "core:recorder": "uwasim",
    }
    sections = {"captures": [{"core:sample_start": 0, **tuning}], "annotations": [], **extra}
    sections["global"] = about | dict(extra.get("global", {}))
    meta.write_text(json.dumps(sections, indent=2, sort_keys=True) + "\n")
