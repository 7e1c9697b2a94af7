"""Scans a recording segment by segment, and joins the pieces of each signal."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from os import PathLike

import numpy as np

from uwasim.core import Block, Progress, Stream, default_workers, no_progress, run_tasks
from uwasim.io import open_recording
from uwasim_ssl.features.segments import Segment, window_samples
from uwasim_ssl.features.views import one_blas_thread
from uwasim_ssl.scanning.classify import ScanNetworks, Verdict
from uwasim_ssl.scanning.suppression import signals_in, snr_of
from uwasim_ssl.tasks.labels import UNKNOWN
from uwasim_ssl.training.runs import Run

_SEGMENT_COLUMNS, _MAX_SEGMENT_SAMPLES = 2048, 1 << 22
_OVERLAP = 1 / 16
_READ_VALUES = 1 << 23  # Channels beyond this are read in another pass.
_MAX_WORKERS = 4  # Each holds a segment.
_MOST_SNR_DB = 100.0


@dataclass(frozen=True, kw_only=True, slots=True)
class Detection:
    """A signal in a recording.

    Attributes
    ----------
    start_s
        When it begins, in seconds from the start of the recording.
    end_s
        When it ends, in seconds from the start of the recording.
    center_hz
        The middle of the band that holds 97% of its power, in Hz. A SigMF carrier is included.
    bandwidth_hz
        The width of that band, in Hz.
    snr_db
        Its power over that of the noise in this band, in dB.
    label
        Its class, such as "bpsk" or "chirp", or "unknown".
    probability
        The probability that it is a signal with this label; for "unknown", that it is a signal.
    channel
        The channel on which it is strongest, counted from zero.
    """

    start_s: float
    end_s: float
    center_hz: float
    bandwidth_hz: float
    snr_db: float
    label: str
    probability: float
    channel: int = 0

    @property
    def band_hz(self) -> tuple[float, float]:
        """The lower and upper edges of its band, in Hz."""
        return self.center_hz - self.bandwidth_hz / 2, self.center_hz + self.bandwidth_hz / 2

    @property
    def duration_s(self) -> float:
        """How long it lasts, in seconds."""
        return self.end_s - self.start_s


def scan(
    recording: Stream | str | PathLike[str],
    *,
    model: Run | str | PathLike[str] | None = None,
    channel: int | None = None,
    workers: int | None = None,
    on_progress: Progress = no_progress,
) -> list[Detection]:
    """Find and name the signals in a recording.

    Parameters
    ----------
    recording
        A WAV, FLAC or SigMF file, or a stream of samples.
    model
        A modulation run whose classes are to be used, or a folder from `train_scanner`. The default
        is the networks that come with the package.
    channel
        The one channel to scan, counted from zero. By default all are scanned, and a signal that
        several hear is reported once.
    workers
        The number of threads; by default one for each core, up to 4. It does not affect the result.
    on_progress
        Is called with the name of a step, how much of it is done, and its total.

    Returns
    -------
    list of Detection
        The signals, in the order of their starts.

    Raises
    ------
    ValueError
        If the file is truncated, or holds a sample that is not finite.
    """
    with one_blas_thread():
        return scan_with(
            ScanNetworks(model), recording, channel, worker_count(workers), on_progress
        )


def worker_count(workers: int | None) -> int:
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be at least 1, got {workers}")
    return workers or min(default_workers(), _MAX_WORKERS)


def scan_with(
    networks: ScanNetworks,
    recording: Stream | str | PathLike[str],
    channel: int | None,
    workers: int,
    on_progress: Progress,
) -> list[Detection]:
    stream = recording if isinstance(recording, Stream) else open_recording(recording)
    if channel is not None and not 0 <= channel < stream.channels:
        raise ValueError(f"channel must be from 0 to {stream.channels - 1}, got {channel}")
    channels = range(stream.channels) if channel is None else range(channel, channel + 1)
    window = window_samples(stream.sample_rate_hz)
    size = min(_SEGMENT_COLUMNS * window // 2, _MAX_SEGMENT_SAMPLES, stream.samples)
    count = int(np.ceil((stream.samples - size) / (size * (1 - _OVERLAP)))) + 1
    starts = np.linspace(0, stream.samples - size, count).astype(np.int64).tolist()
    found: list[list[Detection]] = [[] for _ in starts]

    def task(index: int, advance: Callable[[int], None]) -> None:
        for number, samples in _read(stream, starts[index], size, channels, reading):
            if samples.size >= window and np.ptp(samples.real) + np.ptp(samples.imag) > 0:
                segment = Segment(samples, window)
                verdicts = signals_in(segment, networks)
                for verdict in verdicts:
                    snr = snr_of(segment, verdict, verdicts)
                    one = _described(stream, starts[index], segment, verdict, snr)
                    found[index].append(replace(one, channel=number))
        advance(1)

    reading = threading.Lock()
    run_tasks(
        task,
        range(count),
        workers=workers,
        on_progress=lambda done: on_progress("scanning", done, count),
    )
    return _joined([one for part in found for one in part])


def _read(
    stream: Stream, start: int, size: int, channels: range, reading: threading.Lock
) -> Iterator[tuple[int, Block]]:
    step = max(_READ_VALUES // size, 1)
    for first in range(channels.start, channels.stop, step):
        rows = range(first, min(first + step, channels.stop))
        samples = np.empty((len(rows), size), stream.dtype)
        for done in range(0, size, stream.block_size):
            with reading:
                block = stream.read(start + done, min(stream.block_size, size - done))
            samples[:, done : done + stream.block_size] = block[rows.start : rows.stop]
        yield from zip(rows, samples, strict=True)


def _described(
    stream: Stream, start: int, segment: Segment, verdict: Verdict, snr: float
) -> Detection:
    candidate, box = verdict.candidate, verdict.candidate.box
    rate_hz, bin_hz = stream.sample_rate_hz, stream.sample_rate_hz / segment.window
    return Detection(
        start_s=(start + box.first * segment.hop) / rate_hz,
        end_s=(start + min(box.stop * segment.hop, segment.samples.size)) / rate_hz,
        center_hz=(stream.carrier_hz or 0) + (candidate.center - segment.zero_bin) * bin_hz,
        bandwidth_hz=candidate.width * bin_hz,
        snr_db=min(10 * math.log10(snr), _MOST_SNR_DB),
        label=verdict.label,
        probability=verdict.probability,
    )


def _joined(pieces: list[Detection]) -> list[Detection]:
    """Join the pieces of a signal that several segments or channels hold."""
    done: list[list[Detection]] = []
    open_groups: list[list[Detection]] = []
    for piece in sorted(pieces, key=lambda piece: (piece.start_s, piece.center_hz)):
        done += [group for group in open_groups if group[-1].end_s <= piece.start_s]
        open_groups = [group for group in open_groups if group[-1].end_s > piece.start_s]
        for group in open_groups:
            (low, high), (other_low, other_high) = piece.band_hz, group[-1].band_hz
            shared_hz = min(high, other_high) - max(low, other_low)
            if shared_hz > 0.5 * (max(high, other_high) - min(low, other_low)):
                group.insert(len(group) - (piece.end_s < group[-1].end_s), piece)
                break
        else:
            open_groups.append([piece])
    return sorted(map(_whole, done + open_groups), key=lambda one: (one.start_s, one.center_hz))


def _whole(pieces: list[Detection]) -> Detection:
    """Describe a signal by the label that most of it has, on the channel that hears it best."""
    if len(pieces) == 1:
        return pieces[0]
    votes: dict[str, float] = defaultdict(float)
    for piece in pieces:
        votes[piece.label] += (
            piece.duration_s * piece.probability * (0.1 if piece.label == UNKNOWN else 1)
        )
    label = max(votes, key=votes.__getitem__)
    agreeing = [piece for piece in pieces if piece.label == label]
    channel = max(agreeing, key=lambda piece: piece.snr_db).channel
    best = [piece for piece in agreeing if piece.channel == channel]
    means = {
        name: float(
            np.average([getattr(p, name) for p in best], weights=[p.duration_s for p in best])
        )
        for name in ("center_hz", "bandwidth_hz", "snr_db", "probability")
    }
    return Detection(
        start_s=min(piece.start_s for piece in pieces),
        end_s=max(piece.end_s for piece in pieces),
        label=label,
        channel=channel,
        **means,
    )
