import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from unmix.files import FileError, read_table, select

VALUES = np.array([[10, 71], [25, 32], [13, 54], [47, 18], [36, 99], [82, 60]])


@pytest.fixture
def saved(tmp_path):
    def save(array):
        path = tmp_path / "data.NPY"
        with path.open("wb") as file:
            np.save(file, array)
        return path

    return save


@pytest.mark.parametrize(
    ("stored", "read"), [("f8", "f8"), ("f4", "f4"), (">f4", "f4"), ("f2", "f4"), ("u1", "f8")]
)
@pytest.mark.parametrize("order", "CF")
def test_values_and_precision_are_kept(saved, stored, read, order):
    data = select(read_table(saved(VALUES.astype(stored, order=order)))).data
    assert_array_equal(data, VALUES.astype(read), strict=True)


def test_a_vector_is_one_column_and_nan_is_missing(saved):
    table = read_table(saved(np.array([0.1, np.nan, 2.5], dtype=np.float32)))
    selection = select(table)
    assert_array_equal(selection.data, np.float32([[0.1], [2.5]]))
    assert (table.unit, selection.left_out_rows.places.tolist()) == ("row", [2])
    assert list(table.cells()) == [["0.1"], ["nan"], ["2.5"]]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((2, 3, 4)), "3-D array of shape (2, 3, 4)"),
        (np.float64(1), "0-D array"),
        (np.zeros((0, 3)), "holds no data"),
        (np.ones(3, complex), "complex128"),
        (np.array(["a", "b"]), "type <U1"),
        (np.array([1.5, None]), "Python objects"),
        (np.array([[1.5, 2.5], [3.5, np.inf]]), "row 2, column 2: inf is not a finite number"),
    ],
)
def test_other_arrays_are_refused(saved, array, message):
    with pytest.raises(FileError, match=re.escape(message)):
        select(read_table(saved(array)))


@pytest.mark.parametrize("length", [3, 40, -8])
def test_a_truncated_file_is_refused(saved, length):
    path = saved(VALUES)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(FileError, match=r"is not a \.npy file of numbers"):
        read_table(path)
