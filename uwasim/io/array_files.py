"""Named arrays in NumPy, MATLAB and HDF5 files."""

import warnings
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uwasim.io.outputs import note_inputs, release_pages

NUMPY, MATLAB, HDF5 = ".npy", ".mat", (".h5", ".hdf5")
ARRAY_SUFFIXES = (NUMPY, MATLAB, *HDF5)
MAX_MATLAB_BYTES = 2**31 - 2**16  # Of one array, in the version that every program reads.
_PAIRS = ({"real", "imag"}, {"r", "i"}, {"re", "im"}, {"i", "q"})
_DAMAGED = (IndexError, KeyError, NotImplementedError, OSError, TypeError, ValueError, zlib.error)


class Variable(NamedTuple):
    """An array that is read a part at a time, with its axes as the program that saved it shows."""

    shape: tuple[int, ...]
    kind: str  # As NumPy has them, with "U" for any text.
    read: Callable[[tuple[slice, ...]], np.ndarray]

    def whole(self) -> np.ndarray:
        return self.read((slice(None),) * len(self.shape))


def variables_in(path: Path) -> dict[str, Variable]:
    """Return a file's arrays and attributes. A field of a struct or a group is "outer.inner"."""
    note_inputs(path)
    if path.suffix.lower() == NUMPY:
        array = _mapped(path)
        # Mapped anew for each read, so that its pages are let go.
        return {"": Variable(array.shape, array.dtype.kind, lambda part: _mapped(path)[part])}
    import h5py

    with _refusing_damage(path):
        if h5py.is_hdf5(path):
            with h5py.File(path) as file:
                return _hdf5_variables(path, file)
        status = path.stat()
        load = partial(_loaded, path.absolute(), status.st_mtime_ns, status.st_size)
        return {
            name: Variable(array.shape, array.dtype.kind, partial(_part_of, load, name))
            for name, array in load().items()
        }


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    from scipy.io.matlab import MatReadError

    try:
        yield
    except (*_DAMAGED, MatReadError) as error:
        raise ValueError(f"{path} is truncated or is not a MATLAB or HDF5 file: {error}") from None


def _mapped(path: Path) -> np.ndarray:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except ValueError:
        raise ValueError(f"{path} is not a whole .npy file of numbers") from None


def _part_of(load: Callable[[], Mapping[str, Any]], name: str, part: tuple[slice, ...]) -> Any:
    return load()[name][part]


@lru_cache(maxsize=8)  # An old MATLAB file is read whole, and an import may have thousands.
def _loaded(path: Path, *version: int) -> dict[str, np.ndarray]:
    from scipy.io import loadmat

    with warnings.catch_warnings(action="ignore"):  # Of the objects that we pass over.
        pending = [*loadmat(path, appendmat=False).items()]
    arrays = {}
    while pending:
        name, value = pending.pop(0)
        if not isinstance(value, np.ndarray) or name.startswith("__"):
            continue
        if value.dtype.names and value.size == 1:
            pending += [(f"{name}.{field}", value[field].flat[0]) for field in value.dtype.names]
        elif value.dtype.kind == "O":
            if all(isinstance(cell, np.ndarray) and cell.dtype.kind == "U" for cell in value.flat):
                arrays[name] = np.array(["".join(cell.flat) for cell in value.flat], str)
        else:
            arrays[name] = np.strings.rstrip(value) if value.dtype.kind == "U" else value
    return arrays


def _hdf5_variables(path: Path, file: Any) -> dict[str, Variable]:
    import h5py

    found: dict[str, Variable] = {}
    is_matlab = path.suffix.lower() == MATLAB or file.userblock_size > 0  # It reverses the axes.

    def hold(name: str, value: Any) -> None:
        array = np.asarray(value)
        found[name] = Variable(array.shape, array.dtype.kind, array.__getitem__)

    def visit(key: str, item: Any) -> None:
        name = key.replace("/", ".")
        if key.startswith("#") or item.attrs.get("MATLAB_empty"):
            return
        for attribute, value in item.attrs.items():
            hold(f"{name}.{attribute}".lstrip("."), value)
        if not isinstance(item, h5py.Dataset) or item.shape is None:
            return
        if item.attrs.get("MATLAB_class") == b"char":
            hold(name, [_letters(row) for row in np.atleast_2d(item[()].T)])
        elif h5py.check_ref_dtype(item.dtype):
            cells = [file[cell] for cell in item[()].flat]
            if all(cell.attrs.get("MATLAB_class") == b"char" for cell in cells):
                hold(name, ["" if "MATLAB_empty" in c.attrs else _letters(c[()]) for c in cells])
        elif h5py.check_string_dtype(item.dtype):
            hold(name, np.array(item.asstr(errors="replace")[()], str))
        else:
            is_pair = set(map(str.lower, item.dtype.names or ())) in _PAIRS
            found[name] = Variable(
                item.shape[::-1] if is_matlab else item.shape,
                "c" if is_pair else item.dtype.kind,
                partial(_read_hdf5, path, key, is_matlab),
            )

    visit("", file)
    file.visititems(visit)
    return found


def _letters(codes: np.ndarray) -> str:
    return codes.astype("<u2").tobytes().decode("utf-16-le", "replace").rstrip()


def _read_hdf5(path: Path, key: str, is_reversed: bool, part: tuple[slice, ...]) -> np.ndarray:
    import h5py

    with _refusing_damage(path), h5py.File(path) as file:
        values = np.asarray(file[key][part[::-1] if is_reversed else part])
    if names := values.dtype.names:
        is_swapped = names[0].lower() in ("imag", "im", "q") or names[1].lower() == "r"
        real, imaginary = names[::-1] if is_swapped else names
        pairs, values = values, np.empty(values.shape, np.complex64)
        values.real, values.imag = pairs[real], pairs[imaginary]
    return values.T if is_reversed else values


class Growing(NamedTuple):
    """An array to write that comes in blocks along its first axis."""

    shape: tuple[int, ...]
    dtype: Any
    blocks: Iterator[np.ndarray]


def write_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Write arrays, any of which may be `Growing`, as MATLAB or HDF5. NumPy takes the first."""
    parts = {
        name: value
        if isinstance(value, Growing)
        else Growing(np.shape(value), np.asarray(value).dtype, iter([np.asarray(value)]))
        for name, value in arrays.items()
    }
    suffix = path.suffix.lower()
    (dict.fromkeys(HDF5, _write_hdf5) | {MATLAB: _write_matlab}).get(suffix, _write_numpy)(
        path, parts
    )


def _write_numpy(path: Path, arrays: Mapping[str, Growing]) -> None:
    shape, dtype, blocks = next(iter(arrays.values()))
    with path.open("wb") as file:
        header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for block in blocks:
            file.write(np.ascontiguousarray(block, dtype).data)
            release_pages(path)


def _write_matlab(path: Path, arrays: Mapping[str, Growing]) -> None:
    from scipy.io import savemat

    whole = {}
    for name, (shape, dtype, blocks) in arrays.items():
        if np.prod(shape) * np.dtype(dtype).itemsize > MAX_MATLAB_BYTES:
            raise ValueError(f"a .mat file holds arrays of 2 GB, and {name} is larger; use .h5")
        # Text becomes a cell array, since the rows of a matrix of letters are padded.
        is_cells = np.dtype(dtype).kind == "U" and shape
        whole[name] = _filled(np.empty(shape, object if is_cells else dtype, order="F"), blocks)
    savemat(path, whole, appendmat=False, oned_as="column", long_field_names=True)


def _write_hdf5(path: Path, arrays: Mapping[str, Growing]) -> None:
    import h5py

    with h5py.File(path, "w") as file:
        for name, (shape, dtype, blocks) in arrays.items():
            if np.dtype(dtype).kind == "U":
                dtype, blocks = h5py.string_dtype(), (block.astype(object) for block in blocks)
            _filled(file.create_dataset(name, shape, dtype), blocks)


def _filled(target: Any, blocks: Iterator[np.ndarray]) -> Any:
    done = 0
    for block in blocks:
        target[slice(done, done := done + len(block)) if block.ndim else ()] = block
    return target
