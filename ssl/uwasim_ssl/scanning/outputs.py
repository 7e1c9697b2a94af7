"""A scan's results as SigMF annotations, Raven and Audacity labels, and a picture."""

import json
from collections.abc import Mapping, Sequence
from itertools import accumulate
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from modsets.importing import SIGMF_EXTENSION, Annotation, as_sigmf, write_labels, write_selections
from uwasim.core import Stream
from uwasim.io import (
    SIGMF_ARCHIVE,
    SIGMF_DATA,
    SIGMF_META,
    amending,
    guarding_inputs,
    is_sigmf,
    new_files,
    open_recording,
    read_sigmf_metadata,
    write_recording,
)
from uwasim_ssl.features.segments import spectrogram, window_samples
from uwasim_ssl.features.spectra import pool_mean
from uwasim_ssl.scanning.scanner import Detection

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GENERATOR = "uwasim scan"
_PIXELS = (1600, 512)
_MOST_WINDOWS_A_PIXEL = 16
_MAX_CAPTIONS = 40


def _annotation(one: Detection, file: str | None = None, *, has_channel: bool = True) -> Annotation:
    return Annotation(
        where=_GENERATOR,
        file=file,
        channel=one.channel if has_channel else None,
        start_s=one.start_s,
        stop_s=one.end_s,
        band_hz=one.band_hz,
        label=one.label,
        columns={"snr_db": round(one.snr_db, 1), "probability": round(one.probability, 3)},
    )


def write_audacity_labels(
    path: str | PathLike[str],
    detections: Sequence[Detection],
    *,
    with_channels: bool = True,
    overwrite: bool = False,
) -> None:
    """Write a file for Audacity's File > Import > Labels, with each signal's times and band.

    The probability follows each label in brackets.

    Parameters
    ----------
    path
        The text file to write.
    detections
        The signals that `scan` found.
    with_channels
        Whether the brackets also name the channel.
    overwrite
        Whether to replace a file that is there.
    """
    annotations = [_annotation(one, has_channel=with_channels) for one in detections]
    with new_files(Path(path), overwrite=overwrite) as (draft,):
        write_labels(draft, annotations)


@guarding_inputs()
def write_raven_selections(
    path: str | PathLike[str],
    detections: Mapping[Any, Sequence[Detection]],
    *,
    overwrite: bool = False,
) -> None:
    """Write a selection table for Raven.

    Parameters
    ----------
    path
        The text file to write.
    detections
        The signals of each recording, by its path. Several recordings make one sequence of files,
        in the order given.
    overwrite
        Whether to replace a file that is there.
    """
    files = list(map(str, detections))
    starts_s = accumulate((open_recording(file).duration_s for file in files), initial=0.0)
    annotations = [_annotation(one, str(file)) for file in detections for one in detections[file]]
    with new_files(Path(path), overwrite=overwrite) as (draft,):
        write_selections(draft, annotations, dict(zip(files, starts_s, strict=False)))


def annotates_in_place(path: Path, recording: Path) -> bool:
    """Tell whether metadata at a path can describe the samples of a recording where they lie."""
    if path.suffix.lower() not in (SIGMF_META, SIGMF_ARCHIVE):
        raise ValueError(f"{path} must end in {SIGMF_META} or {SIGMF_ARCHIVE}")
    return (
        path.suffix.lower() == SIGMF_META
        and recording.suffix.lower() in (SIGMF_META, SIGMF_DATA)
        and path.resolve().parent == recording.resolve().parent
    )


@guarding_inputs()
def write_sigmf_annotations(
    path: str | PathLike[str],
    detections: Sequence[Detection],
    recording: str | PathLike[str],
    *,
    overwrite: bool = False,
) -> None:
    """Write a SigMF recording whose annotations are the signals, beside any that it had.

    Beside a SigMF pair only metadata is written, which refers to the same samples. Otherwise the
    samples are copied. Annotations from an earlier scan are replaced.

    Parameters
    ----------
    path
        The `.sigmf-meta` or `.sigmf` file to write.
    detections
        The signals that `scan` found.
    recording
        The file that was scanned.
    overwrite
        Whether to replace a file that is there.
    """
    out, source = Path(path), Path(recording)
    stream = open_recording(source)
    meta = read_sigmf_metadata(source) if is_sigmf(source) else {}
    in_place = annotates_in_place(out, source)
    offset = int(meta.get("global", {}).get("core:offset", 0))
    ours = [
        as_sigmf(_annotation(one), sample_rate_hz=stream.sample_rate_hz, offset=offset)
        | {"core:generator": _GENERATOR, "core:comment": "Model-labelled"}
        for one in detections
    ]
    extensions = meta.setdefault("global", {}).setdefault("core:extensions", [])
    extensions += [SIGMF_EXTENSION] * (SIGMF_EXTENSION not in extensions)
    theirs = [one for one in meta.get("annotations", []) if one.get("core:generator") != _GENERATOR]
    meta["annotations"] = sorted(theirs + ours, key=lambda one: one.get("core:sample_start", 0))
    if not in_place:
        about = meta.get("global", {})
        meta["global"] = {key: about[key] for key in about if key not in _OF_THE_BYTES}
        for capture in meta.get("captures", []):
            capture.pop("core:header_bytes", None)
        write_recording(out, stream, overwrite=overwrite, metadata=meta)
        return
    if out.stem != source.stem:
        meta["global"].setdefault("core:dataset", source.with_suffix(SIGMF_DATA).name)
    with amending(), new_files(out, overwrite=overwrite) as (draft,):
        draft.write_text(json.dumps(meta, indent=2), encoding="utf-8")


_OF_THE_BYTES = ("core:datatype", "core:sha512", "core:dataset", "core:trailing_bytes")


def plot_scan(
    recording: Stream | str | PathLike[str],
    detections: Sequence[Detection],
    *,
    channel: int | None = None,
) -> "Figure":
    """Draw a recording's spectrogram, with a labelled box around each signal.

    Parameters
    ----------
    recording
        The file or the stream that was scanned.
    detections
        The signals that `scan` found.
    channel
        The channel to draw, counted from zero. The default is the mean power of all.

    Returns
    -------
    Figure
        A matplotlib figure.
    """
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle

    stream = recording if isinstance(recording, Stream) else open_recording(recording)
    level_db = 10 * np.log10(_overview(stream, channel).T + 1e-20)
    # A radio carrier would leave no digits for the band.
    far = (stream.carrier_hz or 0) > 100 * stream.sample_rate_hz
    origin_hz = stream.carrier_hz or 0 if far else 0
    low_khz, high_khz = ((hz - origin_hz) / 1000 for hz in stream.limits_hz)
    figure = Figure(figsize=(12, 5), layout="constrained")
    axes = figure.subplots()
    top_db = np.quantile(level_db, 0.999)
    image = axes.imshow(
        level_db,
        origin="lower",
        aspect="auto",
        extent=(0, stream.duration_s, low_khz, high_khz),
        vmin=np.clip(np.quantile(level_db, 0.1), top_db - 70, top_db - 15),
        vmax=top_db,
        cmap="magma",
    )
    captioned = sorted(detections, key=lambda one: -one.duration_s)[:_MAX_CAPTIONS]
    taken: list[tuple[float, float]] = []
    for one in detections:
        bottom, top = ((hz - origin_hz) / 1000 for hz in one.band_hz)
        box = (one.start_s, bottom), one.duration_s, top - bottom
        axes.add_patch(Rectangle(*box, fill=False, edgecolor="cyan", linewidth=1.2))
        if one in captioned:
            is_late = one.start_s > 0.92 * stream.duration_s
            corner = one.end_s if is_late else one.start_s, top
            # As shares of the axes. A caption moves up, or round from the foot, until it is clear.
            x, y = corner[0] / stream.duration_s, min((top - low_khz) / (high_khz - low_khz), 0.94)
            for _ in range(20):
                if all(abs(x - near) > 0.09 or abs(y - level) > 0.04 for near, level in taken):
                    break
                y = (y + 0.045) % 0.95
            taken.append((x, y))
            axes.annotate(
                f"{one.label} {one.probability:.2f}",
                corner,
                (x, y + 0.015),
                textcoords="axes fraction",
                arrowprops={"arrowstyle": "-", "color": "cyan", "linewidth": 0.5},
                ha="right" if is_late else "left",
                color="cyan",
                fontsize="small",
                bbox={"facecolor": "black", "alpha": 0.6, "linewidth": 0, "pad": 1},
                parse_math=False,
            )
    about = f" from {origin_hz / 1e6:.9g} MHz" if far else ""
    axes.set(xlabel="Time (s)", ylabel=f"Frequency (kHz{about})")
    if not isinstance(recording, Stream):
        axes.set_title(Path(recording).name, parse_math=False)
    figure.colorbar(image, label="Power (dB re full scale)", pad=0.01)
    return figure


def _overview(stream: Stream, channel: int | None) -> Any:
    """Return power as (time, frequency). Each pixel of a long recording is from an excerpt."""
    window = window_samples(stream.sample_rate_hz)
    pixels = min(_PIXELS[0], max(2 * stream.samples // window, 1))
    count = min(stream.samples // pixels, _MOST_WINDOWS_A_PIXEL * window // 2) + window // 2
    rows = []
    for start in np.arange(pixels) * stream.samples // pixels:
        block = stream.read(int(start) - window // 4, count)
        heard = block if channel is None else block[channel : channel + 1]
        spectra = [spectrogram(samples, window)[1:] for samples in heard]
        whole = max(count // (window // 2) - 1, 1)
        rows.append(np.mean([part[:whole] for part in spectra], axis=(0, 1)))
    return pool_mean(np.array(rows), min(_PIXELS[1], rows[0].size)) * (4 / window**2)
