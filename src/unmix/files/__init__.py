"""Tables in files: read one, choose its numbers, and write it back with results."""

from unmix.files.reading import read_table
from unmix.files.selection import LeftOutColumn, LeftOutRows, Selection, select
from unmix.files.table import Column, FileError, Table
from unmix.files.writing import check_table_target, write_table

__all__ = [
    "Column",
    "FileError",
    "LeftOutColumn",
    "LeftOutRows",
    "Selection",
    "Table",
    "check_table_target",
    "read_table",
    "select",
    "write_table",
]
