"""The columns of an output file: those of the input tables, followed by the added ones."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import cast

import numpy as np
from numpy.typing import NDArray

from .cells import Cell, format_cell, normalize_column_name
from .table import RowBatch, Table

# A float array, with NaN for a blank cell, or a list of cells.
type AddedColumn = NDArray[np.floating] | Sequence[str | int | Sequence[str] | None]

DECIMAL_PLACES = 4
SOURCE_COLUMN_NAME = "hd_source"


class OutputLayout:
    """Assigns each input column and each added column its index in the output.

    tables (Sequence[Table]): The input tables. Columns with equal names share an output column.
        If there are several tables, the column "hd_source" names the table of each row.
    added_names (Sequence[str]): The added columns. One that an input already has is replaced.
    list_separator (str): Joins a list in the formats that have no lists.
    """

    def __init__(
        self, tables: Sequence[Table], added_names: Sequence[str], list_separator: str
    ) -> None:
        self.tables = tables
        self.list_separator = list_separator
        self.header: list[str] = []
        self.input_indices = {table: self._add_columns(table.header) for table in tables}
        source_names = [SOURCE_COLUMN_NAME] if len(tables) > 1 else []
        self.added_indices = self._add_columns([*added_names, *source_names])
        # Copying the title rows keeps each row at its number.
        self.title_rows = tables[0].leading_rows[:-1] if len(tables) == 1 else ()

    def _add_columns(self, names: Sequence[str]) -> list[int]:
        indices = match_column_names(self.header, names)
        for name, index in zip(names, indices):
            if index >= len(self.header):
                self.header.append(name)
        return indices

    def get_input_columns(self, batch: RowBatch) -> list[list[Cell]]:
        """Return the input columns of a batch, including the content of malformed rows.

        Cells beyond the header are appended to the last column, and a line that could not be
        parsed is put in the first.
        """
        table = batch.table
        columns = [batch.get_column(index) for index in range(len(table.header))]
        for position in batch.errors if columns else ():
            row = batch.rows[position]
            if not row:
                columns[0][position] = batch.raw_rows[position].strip()
            elif len(row) > len(columns):
                cells = map(to_output_text, row[len(columns) - 1 :])
                columns[-1][position] = table.delimiter.join(cells)
        return columns

    def iter_added_columns(
        self, batch: RowBatch, columns: Sequence[AddedColumn]
    ) -> Iterator[tuple[int, AddedColumn]]:
        """Yield the output index and the values of each added column, including the source."""
        return zip(self.added_indices, [*columns, [batch.table.name] * len(batch)])

    def arrange_columns(self, batch: RowBatch, columns: Sequence[AddedColumn]) -> list[Sequence]:
        """Return all output columns of a batch, in the order of the header."""
        arranged: list = [[None] * len(batch)] * len(self.header)
        for index, cells in zip(self.input_indices[batch.table], self.get_input_columns(batch)):
            arranged[index] = cells
        for index, column in self.iter_added_columns(batch, columns):
            arranged[index] = column
        return arranged


def match_column_names(header: Sequence[str], names: Sequence[str]) -> list[int]:
    """Find the column of each name, preferring an exact match to one that ignores case.

    header (Sequence[str]): The existing column names.
    names (Sequence[str]): The names to find. No two of them get the same index.
    RETURNS (list[int]): The indices. Unmatched names are numbered consecutively from len(header).
    """
    indices: dict[int, int] = {}
    for get_key in (str, normalize_column_name):
        matched_indices = set(indices.values())
        free_indices: dict[str, list[int]] = {}
        for index, name in enumerate(header):
            if index not in matched_indices:
                free_indices.setdefault(get_key(name), []).append(index)
        for position, name in enumerate(names):
            if position not in indices and (candidates := free_indices.get(get_key(name))):
                indices[position] = candidates.pop(0)
    new_indices = count(len(header))
    return [
        indices[position] if position in indices else next(new_indices)
        for position in range(len(names))
    ]


def make_names_unique(header: Sequence[str]) -> list[str]:
    """Append the column number to blank and repeated names, for formats that key by name."""
    reserved_names = set(header)
    unique_names: dict[str, None] = {}
    for column_number, name in enumerate(header, 1):
        if not name or name in unique_names:
            while not name or name in reserved_names:
                name = f"{name}_{column_number}"
            reserved_names.add(name)
        unique_names[name] = None
    return list(unique_names)


def to_output_text(cell: Cell | Sequence[str], list_separator: str = "; ") -> str:
    """Return the text to write for a cell. Unlike in `format_cell`, a string stays unchanged."""
    if isinstance(cell, str):
        return cell.encode(errors="replace").decode()
    if isinstance(cell, list) and all(isinstance(item, str) for item in cell):
        return to_output_text(list_separator.join(cast(list[str], cell)))
    return format_cell(cast(Cell, cell))


def to_cells(column: AddedColumn | Sequence[Cell]) -> Sequence[Cell]:
    """Return a column as Python values. Floats are rounded, and NaN becomes None."""
    if isinstance(column, np.ndarray):
        values = column.astype(np.float64).round(DECIMAL_PLACES).astype(object)
        values[~np.isfinite(column)] = None
        return values.tolist()
    return cast(Sequence[Cell], column)
