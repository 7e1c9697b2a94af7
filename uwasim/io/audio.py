"""WAV and FLAC recordings."""

import io
import logging
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile

from uwasim.core.arrays import Singles
from uwasim.core.stream import Block, Stream
from uwasim.io.outputs import note_inputs

SUFFIXES = (".wav", ".flac")
_SAMPLE_BYTES = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4}
_SAMPLE_BYTES |= {"FLOAT": 4, "DOUBLE": 8}
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
_MAX_WAV_BYTES = 2**32 - 2**16  # Longer files are written as RF64.
_MAX_FLAC_CHANNELS, _MAX_FLAC_RATE_HZ = 8, 655_350
# libsndfile reads a cut file as a shorter one, and says so only in its log.
_CUT_CHUNK = re.compile(r"^\s*(?:data|SSND|Riff size|riff)\s*: (\d+) \(should be (\d+)\)", re.M)
# What programs that write to a pipe put in place of a length.
_UNKNOWN_BYTES = (range(0x7FFF0000, 0x80000001), range(0xFFFF0000, 0x100000000))


def find_recordings(path: Path) -> list[Path]:
    """Return a file itself, or the recordings anywhere under a folder, in a fixed order."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise ValueError(f"there is no file or folder {path}")
    if not (found := files_under(path, SUFFIXES)):
        raise ValueError(f"{path} holds no WAV or FLAC file")
    return found


def name_under(given: Path, file: Path) -> str:
    """Return what a file is called, which was given itself or found in a folder that was."""
    return file.name if file == given else file.relative_to(given).as_posix()


def files_under(folder: Path, suffixes: Collection[str] | None = None) -> list[Path]:
    """Return the files of some kinds anywhere under a folder, but for hidden ones, in order.

    Links are followed, unless they lead back up.
    """

    def walk(inner: Path, above: frozenset[Path]) -> Iterator[Path]:
        if (real := inner.resolve()) in above:
            return
        for path in sorted(inner.iterdir()):
            if path.name.startswith(".") or path.name == "__MACOSX":
                continue
            if path.is_dir():
                yield from walk(path, above | {real})
            elif not path.exists() and not path.suffix:
                raise ValueError(f"{path} is a link to {path.readlink()}, which is not there")
            elif suffixes is None or path.suffix.lower() in suffixes:
                yield path

    return list(walk(folder, frozenset(folder.resolve().parents)))


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    note_inputs(path)
    try:
        with soundfile.SoundFile(path) as file:
            if file.format.startswith("MAT"):  # libsndfile would take its first array for sound.
                raise ValueError(f"{path} is a MATLAB file, so its name must end in .mat")
            yield file
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path} cannot be read as audio: {error.error_string}") from None


def read_first_channel(stream: Stream, path: Path, start: int, count: int) -> Singles:
    """Return up to `count` samples of a file's stream from `start`."""
    stop, step = min(start + count, stream.samples), stream.block_size
    blocks = (stream.fetch(at, min(step, stop - at))[0].copy() for at in range(start, stop, step))
    samples: Singles = np.concatenate([np.empty(0, np.float32), *blocks])
    require_finite(samples[None], start, path)
    return samples


def require_finite(block: Block, start: int, path: Path) -> None:
    """Say where a block that begins at sample `start` of a file is NaN or infinite."""
    if not np.isfinite(block).all():
        sample, channel = np.argwhere(~np.isfinite(block.T))[0]
        where = f"sample {start + sample}" + (f" of channel {channel}" if len(block) > 1 else "")
        raise ValueError(f"{path}: {where} is {block[channel, sample]}, not a finite number")


def open_audio(path: Path) -> Stream:
    """Return every channel of a recording that is whole, even if its header miscounts it."""
    if path.stat().st_size == 0:
        raise ValueError(f"{path} is empty")
    with _opened(path) as file:
        rate_hz, channels, samples = file.samplerate, file.channels, file.frames
        log, subtype = file.extra_info, file.subtype
    if sound := _miscounted_sound(path, subtype):
        return _raw_wav(path, sound, rate_hz=rate_hz, channels=channels, subtype=subtype)
    for promised, found in (map(int, sizes) for sizes in _CUT_CHUNK.findall(log)):
        if promised > found + 1 and not any(promised in run for run in _UNKNOWN_BYTES):
            raise ValueError(
                f"{path} is truncated: it has {found} of its {promised} bytes of sound"
            )
    if samples >= 2**62:
        raise ValueError(f"{path} does not state its length; encode it to a file, not to a pipe")

    def fetch(start: int, count: int) -> Block:
        with _opened(path) as file:
            try:
                file.seek(start)
                block: Block = file.read(count, dtype="float32", always_2d=True).T
            except soundfile.LibsndfileError:
                raise ValueError(
                    f"{path} is truncated or damaged before sample {start + count}"
                ) from None
        return block

    return Stream(
        sample_rate_hz=rate_hz, carrier_hz=None, channels=channels, samples=samples, fetch=fetch
    )


def _miscounted_sound(path: Path, subtype: str) -> range | None:
    """Return the bytes of a WAV's sound, if they are all there but its header has them wrong.

    A recorder that loses power leaves too small a count, and some writers count the header too.
    """
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(12)
        if (head[:4], head[8:]) != (b"RIFF", b"WAVE") or subtype not in _SAMPLE_BYTES:
            return None
        while (chunk := file.read(8))[:4] not in (b"data", b""):
            file.seek(-(-int.from_bytes(chunk[4:], "little") // 2) * 2, 1)
        start, promised = file.tell(), int.from_bytes(chunk[4:], "little")
        file.seek(min(start + promised, size))
        after = file.read(4096)
    surplus = size - start - promised
    if surplus > 0:
        # Chunks and tags may follow the sound, perhaps after a byte of padding.
        name, length = (rest := after[promised % 2 and after[0] == 0 :])[:4], rest[4:8]
        is_chunk = _CHUNK_NAME.fullmatch(name) and int.from_bytes(length, "little") <= surplus
        is_padding = surplus == len(after) and (surplus < 16 or not any(after))
        is_miscounted = not (is_chunk or is_padding or name.startswith((b"ID3", b"TAG", b"APE")))
    else:
        is_whole = int.from_bytes(head[4:8], "little") in (size, size - 8)
        is_miscounted = surplus < -1 and (is_whole or -surplus in (start - 8, start, 36, 44))
    if is_miscounted:
        _say_once(
            f"{path} has {size - start} bytes of sound, not its header's {promised}; all are read."
        )
    return range(start, size) if is_miscounted else None


@lru_cache(maxsize=1024)
def _say_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def _raw_wav(path: Path, sound: range, *, rate_hz: int, channels: int, subtype: str) -> Stream:
    width = channels * _SAMPLE_BYTES[subtype]

    def fetch(start: int, count: int) -> Block:
        raw = io.BytesIO(
            np.fromfile(path, np.uint8, count * width, offset=sound[0] + start * width).data
        )
        form = {"format": "RAW", "subtype": subtype, "endian": "LITTLE", "samplerate": rate_hz}
        block: Block = soundfile.read(
            raw, dtype="float32", always_2d=True, channels=channels, **form
        )[0]
        return block.T

    samples = len(sound) // width
    return Stream(
        sample_rate_hz=rate_hz, carrier_hz=None, channels=channels, samples=samples, fetch=fetch
    )


def require_writable(path: Path, like: Stream) -> None:
    """Refuse samples that the format of this name cannot hold."""
    if like.carrier_hz is not None:
        raise ValueError(f"{path} cannot hold complex samples; use .sigmf-meta")
    if like.sample_rate_hz != round(like.sample_rate_hz):
        raise ValueError(f"{path} needs a whole sample rate, not {like.sample_rate_hz} Hz")
    too_much = like.channels > _MAX_FLAC_CHANNELS or like.sample_rate_hz > _MAX_FLAC_RATE_HZ
    if too_much and path.suffix.lower() == ".flac":
        raise ValueError(
            f"FLAC holds up to {_MAX_FLAC_CHANNELS} channels at {_MAX_FLAC_RATE_HZ} Hz, not "
            f"{like.channels} at {like.sample_rate_hz:g} Hz; use .wav"
        )


def write_audio(path: Path, stream: Stream, pcm_bits: int | None = None) -> None:
    """Write integers of some size, or by default float32 WAV or 24-bit FLAC."""
    is_flac = path.suffix.lower() == ".flac"
    wav = "WAV" if 4 * stream.channels * stream.samples < _MAX_WAV_BYTES else "RF64"
    form, subtype = ("FLAC", "PCM_24") if is_flac else (wav, "FLOAT")
    subtype = f"PCM_{pcm_bits}" if pcm_bits else subtype
    rate_hz = round(stream.sample_rate_hz)
    try:
        with soundfile.SoundFile(path, "w", rate_hz, stream.channels, subtype, format=form) as file:
            for block in stream.blocks():
                if subtype != "FLOAT" and (peak := np.abs(block).max()) > 1:
                    raise ValueError(f"{path.name} would clip: a sample is {peak:g} of full scale")
                file.write(block.T)
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path.name} cannot be written: {error.error_string}") from None
