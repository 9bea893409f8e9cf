"""Choose the columns and rows of a table to fit, and account for the rest."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from unmix.files.table import Column, FileError, Table
from unmix.files.wording import count, quote, some

_MOST_LEVELS = 5

_TEXT = "text"
_EMPTY = "empty"
_ROW_NUMBERS = "row numbers"
_FEW_LEVELS = f"whole numbers with at most {_MOST_LEVELS} levels"
_NOT_LISTED = "not listed in --columns"


@dataclass(frozen=True)
class LeftOutColumn:
    """A column that is not fitted, by name, and why."""

    name: str
    reason: str


@dataclass(frozen=True)
class LeftOutRows:
    """Rows that are not fitted, by their places in the file, and why."""

    places: NDArray[np.int64]
    reason: str


@dataclass(frozen=True)
class Selection:
    """The part of a table to fit.

    Attributes
    ----------
    data : ndarray of shape (m, d)
        Finite numbers, in the precision of the file.
    columns : tuple of d str
    kept : ndarray of shape (n,)
        True for the m rows of the table that are in `data`.
    left_out_columns : tuple of LeftOutColumn
    left_out_rows : LeftOutRows or None
    """

    data: NDArray[np.floating]
    columns: tuple[str, ...]
    kept: NDArray[np.bool_]
    left_out_columns: tuple[LeftOutColumn, ...]
    left_out_rows: LeftOutRows | None


def select(table: Table, columns: Sequence[str] = ()) -> Selection:
    """Take the complete rows of the listed columns, or of those that hold measurements.

    Parameters
    ----------
    table : Table
    columns : sequence of str
        Names in any letter case, or positions from 1. An entry may hold several, separated by
        commas. By default, all columns but those that are text, empty, row numbers, or whole
        numbers with at most five levels. The last two kinds are used if nothing else remains.

    Returns
    -------
    Selection

    Raises
    ------
    FileError
        If a name is unknown, a chosen column holds anything but numbers, or nothing is left.
    """
    if columns:
        chosen = _listed(table, columns)
        reasons = [_NOT_LISTED] * len(table.columns)
    else:
        reasons = [_objection(column, j == 0) for j, column in enumerate(table.columns)]
        chosen = _least_objectionable(table, reasons)
    values = {column.name: _numbers(column, listed=bool(columns)) for column in chosen}

    kept = np.ones(len(table.places), dtype=bool)
    gaps = {}
    for name, column_values in values.items():
        missing = np.isnan(column_values)
        kept &= ~missing
        if missing.any():
            gaps[name] = int(missing.sum())
    if not kept.any():
        worst = max(gaps, key=gaps.__getitem__)
        raise FileError(
            f"every row has a missing value; {worst} lacks {gaps[worst]:,} of {len(kept):,}. "
            "Choose fuller columns with --columns."
        )

    data = np.stack(list(values.values()), axis=1)
    return Selection(
        data[kept] if gaps else data,
        tuple(values),
        kept,
        tuple(
            LeftOutColumn(column.name, reason)
            for column, reason in zip(table.columns, reasons, strict=True)
            if column.name not in values
        ),
        LeftOutRows(table.places[~kept], f"no value in {some(list(gaps))}") if gaps else None,
    )


def _objection(column: Column, is_first: bool) -> str:
    """Say why a column holds no measurements, or return "" if it does."""
    if column.values is None:
        return f"mostly text ({column.fault})" if column.has_numbers else _TEXT
    if column.fault:
        return ""  # Chosen, so that the fault is reported.
    values = column.values[~np.isnan(column.values)]
    if not values.size:
        return _EMPTY
    if (values != np.rint(values)).any():
        return ""
    levels = np.unique(values).size
    counts_up = values[0] in (0, 1) and (np.diff(values) == 1).all()
    # pandas and R write their index first and unnamed, and filtering leaves gaps in it.
    is_index = is_first and column.heading in ("", "Unnamed: 0") and levels == values.size
    if values.size > 2 and (counts_up or is_index):
        return _ROW_NUMBERS
    return _FEW_LEVELS if levels <= _MOST_LEVELS else ""


def _least_objectionable(table: Table, reasons: Sequence[str]) -> list[Column]:
    for accepted in ("", _FEW_LEVELS, _ROW_NUMBERS):
        if accepted in reasons:
            return [c for c, why in zip(table.columns, reasons, strict=True) if why == accepted]
    text = next((column for column in table.columns if column.fault), None)
    found = f"in {text.name}, {text.fault}" if text else "every value is missing"
    raise FileError(f"{table.path} has no column of numbers: {found}.")


def _numbers(column: Column, listed: bool) -> NDArray[np.floating]:
    if column.values is None:
        raise FileError(f"{column.name} holds text: {column.fault}. Take it out of --columns.")
    if column.fault:
        way_out = "" if listed else " To do without the column, list the others in --columns."
        raise FileError(column.fault + way_out)
    return column.values


def _listed(table: Table, entries: Sequence[str]) -> list[Column]:
    """Look up the entries of --columns. An entry that is a name as a whole is not split."""
    exact = {column.name: column for column in table.columns}
    loose: dict[str, list[Column]] = {}
    for column in table.columns:
        loose.setdefault(_fold(column.name), []).append(column)

    def find(name: str) -> Column:
        matches = [exact[name]] if name in exact else loose.get(_fold(name), [])
        if len(matches) > 1:
            names = " or ".join(quote(column.name) for column in matches)
            raise FileError(f"{quote(name)} in --columns could be {names}. Give it exactly.")
        if matches:
            return matches[0]
        if name.isdecimal() and 1 <= int(name) <= len(table.columns):
            return table.columns[int(name) - 1]
        close = [] if name.isdecimal() else get_close_matches(_fold(name), loose, n=1)
        hint = f" Did you mean {quote(loose[close[0]][0].name)}?" if close else ""
        raise FileError(
            f"{table.path} has no column {quote(name)}.{hint} "
            f"It has {count(len(exact), 'column')}, counted from 1: {some(list(exact))}."
        )

    names = [
        name.strip()
        for entry in entries
        for name in ([entry] if _fold(entry) in loose else entry.split(","))
    ]
    chosen = {column.name: column for column in map(find, filter(None, names))}
    if not chosen:
        raise FileError("--columns is empty. Give names or positions, separated by commas.")
    return list(chosen.values())


def _fold(name: str) -> str:
    """Drop the differences that people do not mean: case, spacing and the form of accents."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()
