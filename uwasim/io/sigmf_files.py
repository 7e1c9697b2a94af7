"""SigMF recordings: a pair of files or an archive, in any of the standard's datatypes."""

import hashlib
import json
import lzma
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from uwasim.core.stream import Block, Stream
from uwasim.io.outputs import note_inputs, release_pages

SIGMF_META, SIGMF_DATA, SIGMF_ARCHIVE = SIGMF_SUFFIXES = (".sigmf-meta", ".sigmf-data", ".sigmf")
SIGMF_PACKED = (".sigmf.gz", ".sigmf.xz", ".sigmf.bz2", ".sigmf.zip")
_RELEASED_BYTES = 1 << 24
_MISSHAPEN = TypeError, AttributeError, OverflowError, RecursionError
_DATATYPE = re.compile(r"([rc])(f64|f32|[iu]32|[iu]16|[iu]8)(?:_([lb])e)?")


def is_sigmf(path: Path) -> bool:
    return path.name.lower().endswith((*SIGMF_SUFFIXES, *SIGMF_PACKED))


def read_sigmf_metadata(path: Path) -> dict[str, Any]:
    """Return a recording's `global`, `captures` and `annotations`."""
    return _locate(path)[0]


def _locate(path: Path) -> tuple[dict[str, Any], Path, int, int]:
    """Return the metadata, and the file, offset and number of the bytes that it describes."""
    try:
        if path.name.lower().endswith(SIGMF_PACKED):
            text, samples = _unpacked(path)
            return json.loads(text), path, 0, samples.size
        if path.suffix.lower() == SIGMF_ARCHIVE:
            return _locate_in_archive(path)
        meta_path = path if path.suffix.lower() == SIGMF_META else path.with_suffix(SIGMF_META)
        meta = json.loads(meta_path.read_bytes())
        named = meta["global"].get("core:dataset")
        data = path.with_name(Path(named).name) if named else path.with_suffix(SIGMF_DATA)
    except (json.JSONDecodeError, UnicodeError, KeyError, *_MISSHAPEN) as error:
        raise ValueError(f"{path} has no valid SigMF metadata: {error!r}") from None
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"{path} is truncated or is not a SigMF archive: {error}") from None
    return meta, data, 0, data.stat().st_size


def _locate_in_archive(path: Path) -> tuple[dict[str, Any], Path, int, int]:
    with tarfile.open(path, "r:") as archive:
        members = {member.name: member for member in archive if member.isfile()}
        meta, data = (members[name] for name in _pair_among(members, path))
        about = json.load(archive.extractfile(meta))  # type: ignore[arg-type]
    return about, path, data.offset_data, data.size


def _unpacked(path: Path) -> tuple[bytes, np.ndarray]:
    return _unpacked_version(path.absolute(), path.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _unpacked_version(path: Path, version: int) -> tuple[bytes, np.ndarray]:
    """Return a compressed archive's metadata, and its samples' bytes in a file that has no name."""
    with ExitStack() as stack:
        members: dict[str, tuple[int, Callable[[], Any]]]
        if path.suffix.lower() == ".zip":
            zipped = stack.enter_context(zipfile.ZipFile(path))
            members = {
                m.filename: (m.file_size, partial(zipped.open, m)) for m in zipped.infolist()
            }
        else:
            tar = stack.enter_context(tarfile.open(path))
            members = {m.name: (m.size, partial(tar.extractfile, m)) for m in tar if m.isfile()}
        meta, data = (members[name] for name in _pair_among(members, path))
        if meta[0] + data[0] > shutil.disk_usage(tempfile.gettempdir()).free / 2:
            raise ValueError(f"{path} is too large for the temporary folder; unpack it first")
        file = stack.enter_context(tempfile.TemporaryFile())
        shutil.copyfileobj(stack.enter_context(data[1]()), file)
        file.flush()
        samples = np.memmap(file, np.uint8, "r") if file.tell() else np.empty(0, np.uint8)
        return stack.enter_context(meta[1]()).read(), samples


def _pair_among(names: Collection[str], path: Path) -> list[str]:
    visible = [name for name in names if not PurePosixPath(name).name.startswith("._")]
    metas, datas = (
        [name for name in visible if name.endswith(end)] for end in (SIGMF_META, SIGMF_DATA)
    )
    if len(metas) != 1 or len(datas) != 1:
        raise ValueError(f"{path} must hold one recording, and it holds {len(datas)}")
    return metas + datas


def _read_bytes(path: Path, offset: int, count: int) -> np.ndarray:
    if path.name.lower().endswith(SIGMF_PACKED):
        return np.array(_unpacked(path)[1][offset : offset + count])
    return np.fromfile(path, np.uint8, count, offset=offset)


def open_sigmf(path: Path) -> Stream:
    """Return the samples, with full scale at 1. Without `core:frequency` the carrier is zero."""
    meta, data, offset, size = _locate(path)
    note_inputs(path, path.with_suffix(SIGMF_META), data)
    try:
        about, captures = meta["global"], meta.get("captures") or [{}]
        datatype = str(about["core:datatype"])
        rate_hz = float(about["core:sample_rate"])
        channels = int(about.get("core:num_channels", 1))
        payload = size - int(about.get("core:trailing_bytes", 0))
        first = int(about.get("core:offset", 0))
        # The specification has a capture that starts past the data ignored.
        stop = first + 8 * payload // max(channels, 1) // _sample_bits(datatype)
        starts = [int(capture.get("core:sample_start", 0)) for capture in captures]
        captures = [c for c, at in zip(captures, starts, strict=True) if at < stop] or captures[:1]
        carriers_hz = {float(c["core:frequency"]) for c in captures if "core:frequency" in c}
        header, *later_headers = (int(c.get("core:header_bytes", 0)) for c in captures)
        payload -= header
        ends = (
            int(note.get("core:sample_start", 0)) + int(note.get("core:sample_count", 0))
            for note in meta.get("annotations", [])
        )
        described = max(ends, default=0) - first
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


def _sample_bits(datatype: str) -> int:
    form = _DATATYPE.fullmatch(datatype.lower())
    return int(form[2][1:]) * (1 + (form[1] == "c")) if form else 8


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
        raw = _read_bytes(path, at, count * frame_bytes)
        raw = raw[: raw.size // frame_bytes * frame_bytes].view(stored)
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
    for done in range(0, size, 1 << 20):
        digest.update(_read_bytes(data, offset + done, min(1 << 20, size - done)).data)
    if digest.hexdigest() != expected.lower():
        raise ValueError(f"{data} is truncated or altered: it does not match its core:sha512")


def write_sigmf(
    meta: Path, data: Path, stream: Stream, extra: Mapping[str, Any], pcm_bits: int | None = None
) -> None:
    """Write float32 or integers. `extra` adds to `global`, and may give the other sections."""
    with data.open("wb") as file:
        released = 0
        for block in stream.blocks():
            values = np.ascontiguousarray(block.T, stream.dtype.newbyteorder("<"))
            if pcm_bits:
                top = 2 ** (pcm_bits - 1)
                values = np.rint(values.view("<f4") * np.float64(top)).clip(-top, top - 1)
                values = values.astype(f"<i{pcm_bits // 8}")
            file.write(values.data)
            if file.tell() > released + _RELEASED_BYTES:
                release_pages(data)
                released = file.tell()
    tuning = {} if stream.carrier_hz is None else {"core:frequency": stream.carrier_hz}
    about = {
        "core:datatype": "rc"[stream.carrier_hz is not None]
        + (f"i{pcm_bits}_le" if pcm_bits else "f32_le"),
        "core:version": "1.2.0",
        "core:sample_rate": stream.sample_rate_hz,
        "core:num_channels": stream.channels,
        "core:recorder": "uwasim",
    }
    sections = {"captures": [{"core:sample_start": 0, **tuning}], "annotations": [], **extra}
    sections["global"] = about | dict(extra.get("global", {}))
    meta.write_text(json.dumps(sections, indent=2, sort_keys=True) + "\n")
