"""A store as an xarray dataset that NumPy, scikit-learn and NetCDF take as it is."""

import json
from typing import Any

import numpy as np
import xarray
from xarray.backends import BackendArray
from xarray.core import indexing


class Dataset(xarray.Dataset):  # type: ignore[no-untyped-call]
    __slots__ = ()

    def to_netcdf(self, *arguments: Any, **options: Any) -> Any:
        """Write NetCDF-4, which has complex numbers. Attributes that it cannot hold become JSON."""
        plain = xarray.Dataset(self.data_vars, self.coords).drop_encoding()
        plain.attrs = {
            key: json.dumps(value) if isinstance(value, dict | bool) else value
            for key, value in self.attrs.items()
        }
        options.setdefault("engine", "h5netcdf")
        return plain.to_netcdf(*arguments, **options)


class _Text(BackendArray):
    """Reads Zarr's strings of any length as NumPy's of one length, when they are asked for."""

    def __init__(self, column: xarray.Variable) -> None:
        self._column, self.shape, self.dtype = column, column.shape, np.dtype(str)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> np.ndarray:
        values = np.asarray(self._column[key].values, np.dtypes.StringDType())
        return values.astype(f"U{np.max(np.strings.str_len(values), initial=1)}")


def usable(opened: xarray.Dataset) -> Dataset:
    variables = {
        name: xarray.Variable(
            column.dims,
            indexing.LazilyIndexedArray(_Text(column)),
            column.attrs,
        )
        if column.dtype.kind in "TO"
        else column
        for name, column in opened.variables.items()
    }
    return Dataset(variables, attrs=opened.attrs)
