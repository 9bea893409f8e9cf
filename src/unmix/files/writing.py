"""Write a table back with columns of results."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from unmix.files import cells as cell_values
from unmix.files.atomic import check_target, replacing
from unmix.files.table import OTHER_FORMATS, FileError, Table


def check_table_target(target: Path, source: Path) -> None:
    """Raise FileError if `write_table` would refuse `target`, so that no fit is wasted."""
    check_target(target, source)
    if target.suffix.lower() in {*OTHER_FORMATS, ".npy"}:
        raise FileError(f"cannot write {target}: the output is text. End its name in .csv or .tsv.")


def write_table(
    target: Path, table: Table, kept: NDArray[np.bool_], results: Mapping[str, NDArray[Any]]
) -> list[str]:
    """Write every row of a table, in order, followed by its results.

    Cells are unchanged, except that text which a spreadsheet would run as a formula gets a
    leading apostrophe. The delimiter is a tab for .tsv, a semicolon if the input has
    semicolons, and otherwise a comma.

    Parameters
    ----------
    target : Path
        Replaced only once the new file is complete.
    table : Table
    kept : ndarray of shape (n,)
        True for the m rows that have results. The others get empty cells.
    results : mapping of str to ndarray of shape (m,)

    Returns
    -------
    list of str
        The headings of the results: "name", or "name_2" and so on if the table has that name.
    """
    check_table_target(target, table.path)
    added = _unused_names(list(results), [column.name for column in table.columns])
    headings = [c.name if c.heading is None else c.heading for c in table.columns] + added
    delimiter = ";" if table.delimiter == ";" else ","
    with replacing(target) as file:
        writer = csv.writer(
            _UnixLines(file), delimiter="\t" if target.suffix.lower() == ".tsv" else delimiter
        )
        writer.writerows(chain([map(_as_text, headings)], _rows(table, kept, results)))
    return added


def _rows(
    table: Table, kept: NDArray[np.bool_], results: Mapping[str, NDArray[Any]]
) -> Iterator[list[str]]:
    worded = [j for j, column in enumerate(table.columns) if column.fault]
    answers = zip(*results.values(), strict=True)
    originals = table.cells()
    written = 0
    for has_answer, cells in zip(kept.tolist(), originals, strict=False):
        for j in worded:
            cells[j] = _as_text(cells[j])
        if has_answer:
            cells += [str(answer).replace(".", table.decimal_mark) for answer in next(answers)]
        else:
            cells += [""] * len(results)
        yield cells
        written += 1
    if written < len(kept) or next(originals, None):
        raise FileError(f"{table.path} changed during the fit. Run the command again.")


def _unused_names(wanted: Sequence[str], taken: Sequence[str]) -> list[str]:
    """Give all the wanted names the first common suffix that frees them."""
    used = {name.casefold() for name in taken}
    names, attempt = list(wanted), 1
    while used.intersection(names):
        attempt += 1
        names = [f"{name}_{attempt}" for name in wanted]
    return names


def _as_text(cell: str) -> str:
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + cell if is_formula and cell_values.value(cell) == cell_values.WORD else cell


class _UnixLines:
    """Ends the csv module's rows in LF.

    Told to do so itself, it would stop quoting cells that hold a carriage return.
    """

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, row: str) -> int:
        return self._file.write(row.removesuffix("\r\n") + "\n")
