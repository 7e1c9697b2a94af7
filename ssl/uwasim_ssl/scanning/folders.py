"""Scans many recordings."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from modsets.importing import find_files, is_self_describing
from uwasim.core import Progress, no_progress, run_tasks
from uwasim_ssl.features.views import one_blas_thread
from uwasim_ssl.scanning.classify import ScanNetworks
from uwasim_ssl.scanning.scanner import Detection, scan_with, worker_count
from uwasim_ssl.training.runs import Run


class Scanned(NamedTuple):
    """What `scan_files` found in one file.

    Attributes
    ----------
    path
        The file.
    detections
        Its signals, in the order of their starts.
    fault
        Why the file could not be scanned, or None.
    """

    path: Path
    detections: list[Detection]
    fault: str | None


def scan_files(
    paths: Sequence[str | PathLike[str]] | str | PathLike[str],
    *,
    model: Run | str | PathLike[str] | None = None,
    channel: int | None = None,
    workers: int | None = None,
    on_progress: Progress = no_progress,
) -> list[Scanned]:
    """Scan files, and the recordings anywhere under folders. A damaged one does not stop the rest.

    Parameters
    ----------
    paths
        WAV, FLAC or SigMF files, or folders that hold them.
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
    list of Scanned
        One result for each file.
    """
    given = [Path(paths)] if isinstance(paths, str | PathLike) else list(map(Path, paths))
    named = set(given)
    files = [
        file.path
        for file in find_files(given, [], raw=False, arrays=False)
        if is_self_describing(file.path) or file.path in named
    ]
    if not files:
        raise ValueError(f"{given[0]} holds no WAV, FLAC or SigMF recording")
    networks, threads = ScanNetworks(model), worker_count(workers)
    at_once = min(threads, len(files))
    results: dict[int, Scanned] = {}

    def task(index: int, advance: Callable[[int], None]) -> None:
        try:
            found = scan_with(
                networks, files[index], channel, threads // at_once, lambda *progress: advance(0)
            )
            results[index] = Scanned(files[index], found, None)
        except (ValueError, OSError) as error:
            results[index] = Scanned(files[index], [], str(error))
        advance(1)

    with one_blas_thread():
        run_tasks(
            task,
            range(len(files)),
            workers=at_once,
            on_progress=lambda done: on_progress("files", done, len(files)),
        )
    return [results[index] for index in range(len(files))]
