"""Writing JSON Lines and JSON arrays."""

import re
from collections.abc import Sequence
from typing import IO

import numpy as np

from .cells import Cell, serialize_json
from .json_formats import parse_json_object
from .output_columns import AddedColumn, OutputLayout, make_names_unique, to_cells
from .table import RowBatch


class JsonWriter:
    """Writes one object for each row. The objects of a JSON input keep their source text.

    layout (OutputLayout): The output columns.
    file (IO[bytes]): The output.
    is_array (bool): Whether to write one array instead of JSON Lines.
    """

    def __init__(self, layout: OutputLayout, file: IO[bytes], *, is_array: bool) -> None:
        self._layout = layout
        self._file = file
        self._is_array = is_array
        self._has_rows = False
        self._keys = make_names_unique(layout.header)
        self._added_keys = [self._keys[index] for index in layout.added_indices]
        self._added_key_pattern = re.compile(
            "|".join(re.escape(serialize_json(key)) for key in self._added_keys)
        )

    def write_batch(self, batch: RowBatch, columns: Sequence[AddedColumn]) -> None:
        """Write the rows of a batch with one value from each added column."""
        if batch.table.format in ("json", "jsonl"):
            lines = self._copy_objects(batch, columns)
        else:
            lines = _serialize_objects(self._keys, self._layout.arrange_columns(batch, columns))
        if not self._is_array:
            text = "\n".join([*lines, ""])
        elif lines := list(filter(None, lines)):
            text = (",\n" if self._has_rows else "[\n") + ",\n".join(lines)
            self._has_rows = True
        else:
            return
        # The error handler writes a lone surrogate as its JSON escape sequence.
        self._file.write(text.encode(errors="backslashreplace"))

    def _copy_objects(self, batch: RowBatch, columns: Sequence[AddedColumn]) -> list[str]:
        added_columns = [column for _, column in self._layout.iter_added_columns(batch, columns)]
        additions = _serialize_objects(self._added_keys, added_columns)
        has_added_key = not set(self._added_keys).isdisjoint(batch.table.header)
        lines = []
        for position, (raw_row, addition) in enumerate(zip(batch.raw_rows, additions)):
            line = raw_row.rstrip()
            if position in batch.errors and self._is_array and batch.table.format == "jsonl":
                lines.append(serialize_json(line))
            elif position in batch.errors or batch.is_blank(position):
                lines.append(line)
            # On a pipe, the header has only the keys of the first object.
            elif has_added_key or self._added_key_pattern.search(line):
                merged = (parse_json_object(line) or {}) | (parse_json_object(addition) or {})
                lines.append(serialize_json(merged))
            else:
                lines.append(f"{line[:-1]}, {addition[1:]}")
        return lines

    def finish(self) -> None:
        """Close the array."""
        if self._is_array:
            self._file.write(b"\n]\n" if self._has_rows else b"[]\n")


def _serialize_objects(
    keys: Sequence[str], columns: Sequence[AddedColumn | Sequence[Cell]]
) -> list[str]:
    members = [serialize_json(key).replace("%", "%%") + ": %s" for key in keys]
    template = "{" + ", ".join(members) + "}"
    return list(map(template.__mod__, zip(*map(_serialize_column, columns))))


def _serialize_column(column: AddedColumn | Sequence[Cell]) -> list[str]:
    cells = to_cells(column)
    if isinstance(column, np.ndarray):
        return ["null" if cell is None else repr(cell) for cell in cells]
    return list(map(serialize_json, cells))
