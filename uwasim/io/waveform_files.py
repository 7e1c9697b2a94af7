"""Recordings of users' own waveforms, read as baseband clips."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import scipy.fft

from uwasim.core.arrays import Samples
from uwasim.core.resampling import resample_clip
from uwasim.core.signal import Signal, occupied_band_hz
from uwasim.core.stream import Stream
from uwasim.io import array_files, sigmf_files
from uwasim.io.audio import files_under, name_under
from uwasim.io.recordings import SUFFIXES, checked, open_recording
from uwasim.io.sample_arrays import open_samples

MAX_FILE_SAMPLES = 1 << 25
_QUIET = 1e-3  # Of the peak: what is trimmed from the ends of a file.
_PADDING = 64  # Samples of silence around a file, for the ringing of its resampling.


def read_waveforms(path: Path) -> tuple[dict[str, Samples], list[float]]:
    """Return each recording at or under a path, centred and sampled at twice its bandwidth.

    That is the band of 99% of its power, and is returned too for files that have a sample rate.
    Copies are left out.
    """
    if not path.exists():
        raise ValueError(f"there is no file or folder {path}")
    found = files_under(path, SUFFIXES) if path.is_dir() else [path]
    files = {
        name_under(path, file): file
        for file in found
        if file.suffix.lower() in SUFFIXES
        and not (file.suffix.lower() == sigmf_files.SIGMF_DATA and file != path)
    }
    if not files:
        raise ValueError(f"{path} holds no WAV, FLAC, SigMF, .npy, .mat or HDF5 file")
    clips: dict[bytes, tuple[str, Samples]] = {}
    bands_hz, total = [], 0
    for name, file in files.items():
        samples, rate_hz = _read(file)
        clip, band_cycles = _centred(samples, file)
        clips.setdefault(hashlib.sha256(clip.data).digest(), (name, clip))
        bands_hz += [band_cycles * rate_hz] if rate_hz else []
        if (total := total + clip.size) > MAX_FILE_SAMPLES:
            raise ValueError(f"{path} holds more than {MAX_FILE_SAMPLES:,} samples at baseband")
    return dict(clips.values()), bands_hz


def _read(file: Path) -> tuple[Any, float | None]:
    stream, rate_hz = open_waveform(file)
    if stream.samples > MAX_FILE_SAMPLES:
        raise ValueError(f"{file} is longer than {MAX_FILE_SAMPLES:,} samples")
    return np.concatenate([block[0] for block in stream.blocks()]), rate_hz


def open_waveform(file: Path) -> tuple[Stream, float | None]:
    """Return a waveform's file, and its sample rate if it states one."""
    if file.suffix.lower() not in array_files.ARRAY_SUFFIXES:
        return (stream := open_recording(file)), stream.sample_rate_hz
    array = open_samples(file, channels="each")
    if array.size("example") * array.size("channel") > 1:
        raise ValueError(f"{file} must be one row of up to {MAX_FILE_SAMPLES:,} numbers")
    return checked(array.stream(1.0), file), array.sample_rate_hz


def _centred(samples: Any, file: Path) -> tuple[Samples, float]:
    loud = np.flatnonzero(np.abs(samples) > _QUIET * np.abs(samples).max(initial=0))
    if not loud.size:
        raise ValueError(f"{file} is silent")
    samples = samples[loud[0] : loud[-1] + 1]
    is_real = np.isrealobj(samples)
    size = scipy.fft.next_fast_len(samples.size + _PADDING)
    spectrum = scipy.fft.fft(samples - samples.mean() if is_real else samples, size)
    if is_real:
        spectrum[size // 2 :] = 0
    if not spectrum.any():
        raise ValueError(f"{file} is silent")
    low, high = occupied_band_hz(Signal(scipy.fft.ifft(spectrum), size, 0))
    width = round(high - low) + 1
    held = -(size // 2), size // 2
    clip = resample_clip(spectrum, middle_bin=round((low + high) / 2), bins=2 * width, held=held)
    return np.asarray(clip / np.sqrt(np.mean(np.abs(clip) ** 2)), np.complex64), width / size
