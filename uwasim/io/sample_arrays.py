"""Samples in an array file: which array holds them, what its axes mean, and their rate."""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uwasim.core.stream import Block, Stream
from uwasim.io import array_files
from uwasim.io.array_files import Growing, Variable, variables_in

_LEAST_SAMPLES = 16
_RATE = re.compile(r"(.*\.)?(f_?s(amp)?|sr|samp(le|ling)?_?(rate|freq(uency)?)|rate)(_?hz)?", re.I)
_CARRIER = re.compile(
    r"(.*\.)?(f_?c|carrier(_?freq(uency)?)?|cent(er|re)_?freq(uency)?)(_?hz)?", re.I
)
_PROBED = 256
_BLOCK_VALUES = 1 << 15


class SampleArray(NamedTuple):
    """Samples as (example, channel, sample), and what the file says of them."""

    path: Path
    variable: Variable
    axes: dict[str, int]  # Of "sample", and any of "example", "channel" and "iq".
    sample_rate_hz: float | None
    carrier_hz: float | None
    columns: dict[str, Variable]  # The other arrays that have a value for each example.

    def size(self, role: str) -> int:
        return self.variable.shape[self.axes[role]] if role in self.axes else 1

    @property
    def is_complex(self) -> bool:
        return self.variable.kind == "c" or "iq" in self.axes

    def read(self, examples: slice, samples: slice = slice(None)) -> np.ndarray:
        part = [slice(None)] * len(self.variable.shape)
        part[self.axes["sample"]] = samples
        if "example" in self.axes:
            part[self.axes["example"]] = examples
        values = self.variable.read(tuple(part))
        order = [
            self.axes[role] for role in ("example", "channel", "sample", "iq") if role in self.axes
        ]
        values = np.moveaxis(values, order, range(len(order)))
        shape = -1, self.size("channel"), values.shape[order.index(self.axes["sample"])]
        with np.errstate(over="ignore"):  # What is not finite is reported later.
            values = np.ascontiguousarray(
                values, np.complex64 if self.variable.kind == "c" else np.float32
            )
        return (values.reshape(-1).view(np.complex64) if self.is_complex else values).reshape(shape)

    def stream(self, sample_rate_hz: float | None) -> Stream:
        """Return the examples laid end to end. The rate serves if the file has none."""
        if (rate_hz := self.sample_rate_hz or sample_rate_hz) is None:
            raise ValueError(f"{self.path} does not state its sample rate; give the input's rate")
        length = self.size("sample")

        # Short rows are read many at a time, since opening the file costs more than one of them.
        rows = max(_BLOCK_VALUES // (length * self.size("channel")), 1)

        def block(index: int) -> Block:
            read = self.read(slice(index * rows, (index + 1) * rows)).swapaxes(0, 1)
            return read.reshape(len(read), -1)

        def part(index: int, run: slice) -> Block:
            return (
                _kept(block, index)[:, run]
                if rows > 1
                else self.read(slice(index, index + 1), run)[0]
            )

        def fetch(start: int, count: int) -> Block:
            size = rows * length
            parts = [
                part(index, slice(max(start - index * size, 0), start + count - index * size))
                for index in range(start // size, -(-(start + count) // size))
            ]
            return np.concatenate(parts, axis=1)

        return Stream(
            sample_rate_hz=rate_hz,
            carrier_hz=(self.carrier_hz or 0.0) if self.is_complex else None,
            channels=self.size("channel"),
            samples=length * self.size("example"),
            fetch=fetch,
        )


@lru_cache(maxsize=32)
def _kept(read: Callable[[int], Block], index: int) -> Block:
    return read(index)


def open_samples(
    path: Path,
    *,
    variable: str | None = None,
    channels: str | None = None,
    sample_axis: int | None = None,
    samples: int | None = None,
) -> SampleArray:
    """Open the samples in a NumPy, MATLAB or HDF5 file, or say what cannot be told about them.

    Parameters
    ----------
    channels
        "iq" if an axis of two real numbers is I and Q, and any other word if it is not.
    sample_axis, samples
        The axis along which time runs, or else the likely length of that axis.
    """
    found = variables_in(path)
    name = _chosen(path, found, variable)
    chosen, is_numpy = found[name], path.suffix.lower() == array_files.NUMPY
    axes = _axes(path, chosen, channels, sample_axis, None if is_numpy else samples)
    array = SampleArray(
        path, chosen, axes, _stated(path, found, _RATE), _stated(path, found, _CARRIER), {}
    )
    if not is_numpy and sample_axis is None and "example" in axes and "hydrophones" not in found:
        _require_time_along_rows(array, samples)
    examples = array.size("example") if "example" in axes else None
    columns = {
        key: other
        for key, other in found.items()
        if key != name and math.prod(other.shape) == max(other.shape, default=1) == examples
    }
    return array._replace(columns=columns)


def _chosen(path: Path, found: dict[str, Variable], wanted: str | None) -> str:
    fit = {
        name: variable
        for name, variable in found.items()
        if variable.kind in "cfi"
        and max(variable.shape, default=0) >= _LEAST_SAMPLES
        and all(variable.shape)
    }
    if "" in found:
        if wanted is not None:
            raise ValueError(f"{path} holds one array, with no name, so it takes no variable")
        if not fit:
            raise ValueError(
                f"{path} must hold numbers as (sample,), (example, sample) or (example, "
                f"hydrophone, sample); it is {found[''].whole().dtype} {found[''].shape}"
            )
        return ""
    listed = ", ".join(f"{name} {variable.shape}" for name, variable in list(fit.items())[:8])
    if wanted is not None:
        if (name := wanted.strip("/").replace("/", ".")) not in fit:
            raise ValueError(f"{path} has no samples named {wanted}; it has {listed or 'none'}")
        return name
    if not fit:
        raise ValueError(f"{path} holds no array of {_LEAST_SAMPLES} numbers or more")
    # Beside the samples lie their labels, which are far fewer, or their times, which are real.
    sizes = {name: math.prod(variable.shape) for name, variable in fit.items()}
    large = [name for name in fit if sizes[name] * _LEAST_SAMPLES > max(sizes.values())]
    large = [name for name in large if name.lower() not in ("t", "time")] or large
    if len(large) > 1 and "iq" not in large:
        raise ValueError(f"{path} holds {listed}; choose one with `variable`")
    return "iq" if "iq" in large else large[0]


def _stated(path: Path, found: dict[str, Variable], names: re.Pattern[str]) -> float | None:
    values = {
        name: float(variable.whole().item())
        for name, variable in found.items()
        if names.fullmatch(name) and math.prod(variable.shape) == 1 and variable.kind in "fiu"
    }
    if len(set(values.values())) > 1:
        raise ValueError(f"{path} gives different values for {' and '.join(values)}")
    return next(iter(values.values()), None)


def _axes(
    path: Path,
    variable: Variable,
    channels: str | None,
    sample_axis: int | None,
    samples: int | None,
) -> dict[str, int]:
    shape = variable.shape
    # MATLAB has no arrays of one axis, and NumPy's users mean a first axis of one.
    is_numpy = path.suffix.lower() == array_files.NUMPY
    free = [axis for axis, size in enumerate(shape) if size > 1 or (is_numpy and axis == 0)]
    axes = {}
    pairs = [axis for axis in free if shape[axis] == 2 and variable.kind != "c"]
    if channels == "iq":
        if not pairs:
            raise ValueError(
                f"{path} has no axis of two real numbers for `channels='iq'`: it is {shape}"
            )
        axes["iq"] = pairs[-1]
        free.remove(pairs[-1])
    elif channels is None and [axis for axis in pairs if axis or len(free) == 2]:
        raise ValueError(
            f"{path} is real with shape {shape}, and its axis of two could be I and Q, or two "
            "hydrophones; give `channels='iq'` or `channels='each'`"
        )
    long = [axis for axis in free if shape[axis] >= _LEAST_SAMPLES]
    if sample_axis is not None:
        if not -len(shape) <= sample_axis < len(shape) or sample_axis % len(shape) not in long:
            raise ValueError(f"{path} has shape {shape}, so time is not along axis {sample_axis}")
        long = [sample_axis % len(shape)]
    axes["sample"] = ([axis for axis in long if shape[axis] == samples] or long)[-1]
    free.remove(axes["sample"])
    if len(free) > 2:
        raise ValueError(f"{path} has shape {shape}: more axes than example, hydrophone and sample")
    if len(free) == 2:
        few, many = sorted(free, key=shape.__getitem__) if axes["sample"] == 0 else free[::-1]
        return axes | {"example": many, "channel": few}
    are_columns = [axis for axis in free if axis > axes["sample"] and shape[axis] < _LEAST_SAMPLES]
    is_channels = channels == "array" or are_columns
    return axes | {"channel" if is_channels else "example": axis for axis in free}


def _require_time_along_rows(array: SampleArray, samples: int | None) -> None:
    """Refuse a matrix whose neighbours are alike down its columns, as MATLAB lays out signals."""
    if array.size("example") < _LEAST_SAMPLES or array.size("sample") == samples:
        return
    corner = array.read(slice(_PROBED), slice(_PROBED))[:, 0].astype(np.complex128)

    def likeness(rows: np.ndarray) -> float:
        sums = abs((rows[:, 1:] * rows[:, :-1].conj()).sum(axis=1)).sum()
        return float(sums / (np.square(abs(rows)).sum() + 1e-300) - rows.shape[1] ** -0.5)

    if likeness(corner.T) > max(likeness(corner), 0) + 0.1:
        raise ValueError(
            f"{array.path} has shape {array.variable.shape}, and its signals seem to run down its "
            "columns; give `sample_axis` 0 if they do, and `sample_axis` -1 if not"
        )


def write_samples(path: Path, stream: Stream) -> None:
    """Write a recording as `samples`, with a column for each channel, and with its rate."""
    shape = (stream.samples, stream.channels)[: 1 + (stream.channels > 1)]
    blocks = (block.T.reshape(-1, *shape[1:]) for block in stream.blocks())
    about: dict[str, Any] = {"sample_rate_hz": float(stream.sample_rate_hz)}
    if stream.carrier_hz is not None:
        about["carrier_hz"] = float(stream.carrier_hz)
    array_files.write_arrays(path, {"samples": Growing(shape, stream.dtype, blocks)} | about)
