"""Read a delimited text file as a table."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from unmix.files import cells as cell_values
from unmix.files.columns import ColumnReader, finish_columns
from unmix.files.layout import Layout, find_layout
from unmix.files.table import FileError, Table, column_names
from unmix.files.text import Row, TextFile
from unmix.files.totals import refuse_labelled_totals, refuse_sums
from unmix.files.wording import places, quote

# Only this many rows are held as text, which also keeps the garbage collector's work small.
_BLOCK_ROWS = 256


def read_delimited(path: Path) -> Table:
    """Read a CSV file, or one like it with another delimiter, in one pass."""
    file = TextFile.detect(path)
    layout = find_layout(file.rows(), file.delimiter)
    headings: list[str | None] = [*layout.header[1]] if layout.header else [None] * layout.width
    readers = list(map(ColumnReader, column_names(headings), headings))

    skipped: list[Row] = []
    line_blocks = []
    body = layout.body(file.rows(), skipped)
    while block := list(islice(body, _BLOCK_ROWS)):
        block_lines, rows = zip(*block, strict=True)
        line_blocks.append(np.array(block_lines, dtype=np.int64))
        for reader, column in zip(readers, zip(*rows, strict=True), strict=True):
            reader.add(block_lines, column)
    if not line_blocks:
        raise FileError(f"{path} has a header but no data rows.")

    lines = np.concatenate(line_blocks)
    columns, mark = finish_columns(readers, file.delimiter)
    for reader in readers:
        refuse_labelled_totals(reader.labels, lines)
    refuse_sums(columns, lines)

    def cells() -> Iterator[list[str]]:
        return (row for _, row in layout.body(file.rows(), []))

    notes = tuple(_notes(layout, skipped, mark))
    return Table(path, tuple(columns), lines, "line", cells, notes, file.delimiter, mark)


def _notes(layout: Layout, skipped: list[Row], decimal_mark: str) -> Iterator[str]:
    if skipped:
        where = places("line", [line for line, _ in skipped])
        first = quote(layout.delimiter.join(skipped[0][1]).strip(layout.delimiter))
        yield f"Skipped {where} as a title or comment: {first}."
    if layout.header is None:
        yield f"Found no header: line {layout.start} is read as data, and columns go by position."
    elif np.isfinite(cell_values.values(layout.header[1])).any():
        line, cells = layout.header
        yield (
            f"Took line {line} for the header: {quote(layout.delimiter.join(cells))}. "
            "If it is data, put a line of names above it."
        )
    if decimal_mark == ",":
        yield "Read commas in numbers as decimal marks."
