"""The input files of a command, with the options for reading them."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..tables.reader import open_tables
from ..tables.table import ReadOptions, Table
from .column_schema import ColumnSchema
from .row_parser import RowParser


@dataclass(frozen=True, kw_only=True)
class DataSource:
    """Input files and their interpretation.

    paths (Sequence[Path | None]): The files. None is standard input.
    schema (ColumnSchema): The meaning of their columns.
    read_options (ReadOptions): The format options. The schema supplies the expected columns.
    max_text_length (int): The length above which a text is skipped.
    strict (bool): Whether a row that would be skipped is an error.
    """

    paths: Sequence[Path | None]
    schema: ColumnSchema
    read_options: ReadOptions
    max_text_length: int
    strict: bool

    @contextmanager
    def open_tables(self) -> Iterator[list[Table]]:
        """Open one table for each file, or for each sheet that has the text column."""
        schema = self.schema
        other_columns = (*schema.extra_text_columns, *schema.flag_columns, *schema.context_kinds)
        options = copy.replace(
            self.read_options,
            expected_columns=[
                schema.text_column_names,
                schema.label_column_names,
                *([name] for name in other_columns),
            ],
            use_fine_labels=schema.fine_labels,
        )
        with open_tables(self.paths, options) as tables:
            yield tables

    def create_parser(self, table: Table, *, require_labels: bool = False) -> RowParser:
        """Create a parser for one of the open tables. See `RowParser` for `require_labels`."""
        return RowParser(
            table,
            self.schema,
            max_text_length=self.max_text_length,
            require_labels=require_labels,
            strict=self.strict,
        )
