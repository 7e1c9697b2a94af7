"""WAV and FLAC recordings."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from uwasim.arrays import Singles
from uwasim.formats.outputs import note_inputs
from uwasim.streaming.stream import Block, Stream

SUFFIXES = (".wav", ".flac")
_BLOCK_SAMPLES = 1 << 16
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


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Return the files of some kinds anywhere under a folder, but for hidden ones, in order."""
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in suffixes
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    note_inputs(path)
    try:
        with soundfile.SoundFile(path) as file:
            yield file
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path} cannot be read as audio: {error.error_string}") from None


def rate_and_length(path: Path) -> tuple[int, int]:
    """Return a recording's sample rate in Hz and its number of samples."""
    with _opened(path) as file:
        return file.samplerate, file.frames


def read_first_channel(path: Path, start: int, count: int) -> Singles:
    """Return up to `count` samples from `start`, with full scale at 1."""
    with _opened(path) as file:
        file.seek(start)
        blocks = file.blocks(_BLOCK_SAMPLES, frames=count, dtype="float32", always_2d=True)
        samples: Singles = np.concatenate(
            [np.empty(0, np.float32), *(b[:, 0].copy() for b in blocks)]
        )
    require_finite(samples[None], start, path)
    return samples


def require_finite(block: Block, start: int, path: Path) -> None:
    """Say where a block that begins at sample `start` of a file is NaN or infinite."""
    if not np.isfinite(block).all():
        sample, channel = np.argwhere(~np.isfinite(block.T))[0]
        where = f"sample {start + sample}" + (f" of channel {channel}" if len(block) > 1 else "")
        raise ValueError(f"{path}: {where} is {block[channel, sample]}, not a finite number")


def open_audio(path: Path) -> Stream:
    """Return every channel of a recording whose header matches its length."""
    if path.stat().st_size == 0:
        raise ValueError(f"{path} is empty")
    with _opened(path) as file:
        rate_hz, channels, samples, log = (
            file.samplerate,
            file.channels,
            file.frames,
            file.extra_info,
        )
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


def write_audio(path: Path, stream: Stream) -> None:
    """Write float32 WAV or 24-bit FLAC."""
    is_flac = path.suffix.lower() == ".flac"
    wav = "WAV" if 4 * stream.channels * stream.samples < _MAX_WAV_BYTES else "RF64"
    form, subtype = ("FLAC", "PCM_24") if is_flac else (wav, "FLOAT")
    rate_hz = round(stream.sample_rate_hz)
    try:
        with soundfile.SoundFile(path, "w", rate_hz, stream.channels, subtype, format=form) as file:
            for block in stream.blocks():
                if is_flac and (peak := np.abs(block).max()) > 1:
                    raise ValueError(f"{path.name} would clip: a sample is {peak:g} of full scale")
                file.write(block.T)
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path.name} cannot be written: {error.error_string}") from None
