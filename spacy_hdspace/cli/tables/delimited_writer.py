"""Writing CSV and TSV a column at a time, so that a typical row costs no Python call."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import repeat
from typing import IO, cast

import numpy as np
from numpy.typing import NDArray

from .cells import Cell
from .output_columns import DECIMAL_PLACES, AddedColumn, OutputLayout, to_output_text
from .table import RowBatch

# A spreadsheet evaluates a cell that starts like this, unless an apostrophe precedes it.
_FORMULA_START = re.compile(r"\s*[=+\-@]")
_FORMULA_START_IN_COLUMN = re.compile(r"\0\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")
# The lookup table covers [0, 2], the range of probabilities and review priorities.
_SCALE = 10**DECIMAL_PLACES
_MAX_TABLE_INDEX = 2 * _SCALE


class _CellFormatter:
    """Formats cells as fields: quoted where necessary, and never evaluated as formulas."""

    def __init__(self, delimiter: str, list_separator: str) -> None:
        self._delimiter = delimiter
        self._list_separator = list_separator
        # Spreadsheets delimit with semicolons in the locales that have a decimal comma.
        self._decimal_separator = "," if delimiter == ";" else "."

    def format_row(self, cells: Sequence[Cell]) -> str:
        return self._delimiter.join(map(self._format_cell, cells))

    def format_column(self, column: AddedColumn | Sequence[Cell]) -> Sequence[str]:
        if isinstance(column, np.ndarray):
            return self._format_floats(column)
        cells = cast(Sequence[Cell], column)
        try:
            return self._format_strings(cast(Sequence[str], cells))
        except TypeError:
            pass
        if set(map(type, cells)) <= {str, int, type(None)}:
            fields = {cell: self._format_cell(cell) for cell in set(cells)}
            return list(map(fields.__getitem__, cells))
        return list(map(self._format_cell, cells))

    def _format_strings(self, texts: Sequence[str]) -> Sequence[str]:
        """Format a column of strings. Any other cell raises a TypeError."""
        joined = "\0" + "\0".join(texts)
        has_operator = any(operator in joined for operator in "=+-@")
        has_formula = has_operator and _FORMULA_START_IN_COLUMN.search(joined)
        if has_formula or joined.count("\0") != len(texts):
            texts = list(map(_escape_formula, texts))
        if not any(character in joined for character in ('"', "\r", "\n", self._delimiter)):
            return texts
        delimiter = self._delimiter
        return [
            '"' + text.replace('"', '""') + '"'
            if delimiter in text or '"' in text or "\n" in text or "\r" in text
            else text
            for text in texts
        ]

    def _format_cell(self, cell: Cell) -> str:
        return self._format_strings([to_output_text(cell, self._list_separator)])[0]

    def _format_floats(self, values: NDArray[np.floating]) -> list[str]:
        scaled = np.rint(values.astype(np.float64) * _SCALE)
        is_in_table = (scaled >= 0) & (scaled <= _MAX_TABLE_INDEX)
        indices = np.where(is_in_table, scaled, -1).astype(np.intp)
        fields = _build_float_table(self._decimal_separator)[indices].tolist()
        for position in np.flatnonzero(~is_in_table & np.isfinite(values)):
            fields[position] = _format_float(values[position], self._decimal_separator)
        return fields


def _escape_formula(text: str) -> str:
    text = text.replace("\0", " ")
    return f"'{text}" if _FORMULA_START.match(text) and not _NUMBER.fullmatch(text) else text


def _format_float(value: float, decimal_separator: str) -> str:
    return f"{value:.{DECIMAL_PLACES}f}".replace(".", decimal_separator)


@cache
def _build_float_table(decimal_separator: str) -> NDArray[np.object_]:
    """Return the field of each scaled value. The last entry is the blank field."""
    indices = range(_MAX_TABLE_INDEX + 1)
    fields = [_format_float(index / _SCALE, decimal_separator) for index in indices]
    return np.array([*fields, ""], dtype=object)


def _write_lines(file: IO[bytes], lines: Iterable[str], line_ending: str) -> None:
    file.write(line_ending.join([*lines, ""]).encode(errors="replace"))


class DelimitedWriter:
    """Writes the cells of any tables as CSV or TSV."""

    def __init__(self, layout: OutputLayout, file: IO[bytes], delimiter: str) -> None:
        self._layout = layout
        self._file = file
        self._delimiter = delimiter
        self._formatter = _CellFormatter(delimiter, layout.list_separator)
        rows = [*layout.title_rows, layout.header]
        _write_lines(file, map(self._formatter.format_row, rows), "\n")

    def write_batch(self, batch: RowBatch, columns: Sequence[AddedColumn]) -> None:
        """Write the rows of a batch with one value from each added column."""
        fields = map(self._formatter.format_column, self._layout.arrange_columns(batch, columns))
        _write_lines(self._file, map(self._delimiter.join, zip(*fields)), "\n")

    def finish(self) -> None:
        """Do nothing: the format has no trailer."""


class DelimitedCopyWriter:
    """Copies the lines of one CSV or TSV table, keeping the source text of its cells."""

    def __init__(self, layout: OutputLayout, file: IO[bytes]) -> None:
        (table,) = layout.tables
        self._file = file
        self._delimiter = table.delimiter
        self._formatter = _CellFormatter(table.delimiter, layout.list_separator)
        self._input_width = len(table.header)
        self._added_indices = layout.added_indices
        self._new_column_count = len(layout.header) - len(table.header)
        quoted_field = ' *"(?:[^"]|"")*+"|' if table.uses_quotes else ""
        self._field = re.compile(f"[{table.delimiter}]({quoted_field}[^{table.delimiter}]*)")
        self._line_ending = "\n"
        if table.raw_leading_rows:
            *title_lines, raw_header = table.raw_leading_rows
            header_line = raw_header.rstrip("\r\n")
            self._line_ending = raw_header[len(header_line) :] or "\n"
            if new_names := layout.header[self._input_width :]:
                header_line += self._delimiter + self._formatter.format_row(new_names)
            _write_lines(file, ["".join(title_lines) + header_line], self._line_ending)

    def write_batch(self, batch: RowBatch, columns: Sequence[AddedColumn]) -> None:
        """Write the rows of a batch with one value from each added column."""
        lines = list(map(str.rstrip, batch.raw_rows, repeat("\r\n")))
        added_fields = list(map(self._formatter.format_column, columns))
        output_lines = list(map(self._delimiter.join, zip(lines, *added_fields)))
        positions: Sequence[int] = ()
        if self._new_column_count < len(columns):
            positions = range(len(batch))
        elif set(map(len, batch.rows)) != {self._input_width}:
            positions = [i for i, row in enumerate(batch.rows) if len(row) != self._input_width]
        for position in positions:
            row_fields = [fields[position] for fields in added_fields]
            output_lines[position] = self._insert_fields(lines[position], row_fields)
        _write_lines(self._file, output_lines, self._line_ending)

    def _insert_fields(self, line: str, added_fields: list[str]) -> str:
        """Return a line that is too short or too long, or has columns to replace, with fields."""
        if not line.strip() and not any(added_fields):
            return line
        fields = self._field.findall(self._delimiter + line)
        surplus_fields = fields[self._input_width :]
        del fields[self._input_width :]
        fields += [""] * (self._input_width + self._new_column_count - len(fields))
        for index, field in zip(self._added_indices, added_fields):
            # In a row with surplus cells, the cell under an added name may belong to the user.
            if index >= self._input_width or not surplus_fields:
                fields[index] = field
        return self._delimiter.join(fields + surplus_fields)

    def finish(self) -> None:
        """Do nothing: the format has no trailer."""
