"""Choose the reader for a file."""

from os import PathLike
from pathlib import Path

from unmix.files.delimited import read_delimited
from unmix.files.npy import read_npy
from unmix.files.table import OTHER_FORMATS, FileError, Table


def read_table(path: str | PathLike[str]) -> Table:
    """Read the table in a delimited text file or a .npy file.

    Parameters
    ----------
    path : path-like
        Read as text unless it ends in .npy, in any letter case.

    Returns
    -------
    Table
        Every data row and column. A fault in one column is left for `select` to raise,
        because it matters only if that column is used.

    Raises
    ------
    FileError
        If the file holds no table, or a row does not belong in it.
    OSError
        If the file cannot be opened.
    """
    path = Path(path)
    if str(path) == "-":
        raise FileError("standard input cannot be read. Give the path of a CSV or .npy file.")
    suffix = path.suffix.lower()
    size = path.stat().st_size
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "a pipe or a device"
        raise FileError(f"{path} is {kind}. Give the path of a CSV or .npy file.")
    if size == 0:
        raise FileError(f"{path} is empty.")
    if suffix in OTHER_FORMATS:
        raise FileError(f"{path} is {OTHER_FORMATS[suffix]}. Save the table as CSV or .npy.")
    return read_npy(path) if suffix == ".npy" else read_delimited(path)
