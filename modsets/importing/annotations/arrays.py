"""Labels that lie beside the frames in a MATLAB or HDF5 file."""

import numpy as np

from modsets.importing.annotations.annotation import NUMBER_COLUMNS, Annotation
from modsets.importing.annotations.headers import meaning_of
from uwasim.io import SampleArray


def read_annotations(array: SampleArray) -> list[Annotation]:
    """Return one for each example, if any array has a value for each."""
    columns = {}
    for written, variable in array.columns.items():
        name = written.rpartition(".")[2]
        name = "label" if meaning_of(name).name == "label" else name.lower()
        if variable.kind in "iuf" or (variable.kind in "US" and name not in NUMBER_COLUMNS):
            values = variable.whole().ravel()
            is_whole = (
                values.dtype.kind == "f"
                and name not in NUMBER_COLUMNS
                and not np.nansum(values % 1)
            )
            # MATLAB keeps the numbers of classes as doubles.
            columns[name] = (
                [f"{value:.0f}" for value in values]
                if is_whole
                else (values.astype(str) if values.dtype.kind == "S" else values).tolist()
            )
    annotations = []
    for row, cells in enumerate(zip(*columns.values(), strict=True)):
        own = {name: cell for name, cell in zip(columns, cells, strict=True) if cell == cell != ""}
        annotations.append(
            Annotation(
                where=f"{array.path}, example {row}",
                row=row,
                label=str(own.pop("label", "")),
                group=str(own.pop("group", "")),
                columns=own,
            )
        )
    return annotations
