"""Read a NumPy array as a table."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unmix.files.table import Column, FileError, Table, column_names

_BLOCK_ROWS = 4096


def read_npy(path: Path) -> Table:
    """Read a real array of shape (n,) or (n, d). Single precision stays single."""
    array = _open(path)
    single = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    by_column = np.array(array.T, dtype=np.float32 if single else np.float64, order="C")
    names = column_names([None] * len(by_column))

    def cells() -> Iterator[list[str]]:
        for start in range(0, len(array), _BLOCK_ROWS):
            yield from array[start : start + _BLOCK_ROWS].astype(str).tolist()

    columns = tuple(map(_column, names, by_column))
    return Table(path, columns, np.arange(1, len(array) + 1), "row", cells)


def _open(path: Path) -> NDArray[Any]:
    """Map the file as a matrix. Unlike `np.load`, this has no path that unpickles."""
    try:
        array = np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except ValueError as error:
        raise FileError(
            f"{path} is not a .npy file of numbers ({str(error).rstrip('.')}). "
            "Save it with numpy.save(path, array.astype(float))."
        ) from error
    if array.dtype.kind not in "biuf":
        raise FileError(f"{path} holds values of type {array.dtype}. Save real numbers instead.")
    if array.ndim not in (1, 2):
        raise FileError(
            f"{path} holds a {array.ndim}-D array of shape {array.shape}. "
            "Reshape it to (rows, columns)."
        )
    if array.size == 0:
        raise FileError(f"{path} holds no data: its shape is {array.shape}.")
    return array.reshape(len(array), -1)


def _column(name: str, values: NDArray[np.floating]) -> Column:
    infinite = np.flatnonzero(np.isinf(values))
    if not infinite.size:
        return Column(name, None, values)
    row = infinite[0]
    fault = (
        f"row {row + 1}, {name}: {values[row]} is not a finite number. "
        "Correct it, or make it NaN if the value is missing."
    )
    return Column(name, None, values, fault)
