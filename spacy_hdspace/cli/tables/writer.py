"""Writing tables with added columns, with the writer that the output format requires."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Protocol, cast
lazy import gzip

from ..console import print_status
from .delimited_writer import DelimitedCopyWriter, DelimitedWriter
from .formats import STDOUT_FORMATS, WORKBOOK_FORMATS, is_gzip_path
from .json_writer import JsonWriter
from .output_columns import AddedColumn, OutputLayout
from .table import RowBatch, Table
lazy from .parquet import ParquetWriter
lazy from .xlsx.copy_writer import WorkbookCopyWriter
lazy from .xlsx.new_writer import NewWorkbookWriter


class _FormatWriter(Protocol):
    def write_batch(self, batch: RowBatch, columns: Sequence[AddedColumn]) -> None: ...

    def finish(self) -> None: ...


class TableWriter:
    """Writes batches of rows with added columns. `open_table_writer` creates it."""

    def __init__(self, format_writer: _FormatWriter, file: IO[bytes], column_count: int) -> None:
        self._format_writer = format_writer
        self._file = file
        self._column_count = column_count

    def write_batch(self, batch: RowBatch, columns: Sequence[AddedColumn]) -> None:
        """Write a batch and flush the file. Pass every batch of every table, in order.

        batch (RowBatch): The input rows.
        columns (Sequence[AddedColumn]): The values of each added column, one for each row: a
            float array with NaN for a blank cell, or a list of str, int, list[str] and None.
        RAISES (ValueError): If the shape of columns is wrong or a value does not fit the format.
        """
        lengths = list(map(len, columns))
        if lengths != [len(batch)] * self._column_count:
            raise ValueError(
                f"columns must be {self._column_count} sequences of length {len(batch)}, got the "
                f"lengths {lengths}."
            )
        self._format_writer.write_batch(batch, columns)
        self._file.flush()


def get_default_output_format(tables: Sequence[Table]) -> str:
    """Return the format for standard output: the first input's if possible, otherwise TSV."""
    return tables[0].format if tables[0].format in STDOUT_FORMATS else "tsv"


@contextmanager
def open_table_writer(
    tables: Sequence[Table],
    file: IO[bytes],
    *,
    output_format: str,
    column_names: Sequence[str],
    output_path: Path | None = None,
    list_separator: str = "; ",
) -> Iterator[TableWriter]:
    """Start a copy of tables that adds or replaces columns.

    tables (Sequence[Table]): The input tables. The sheets of one workbook stay sheets in a copy
        in the same format. Otherwise the tables are concatenated.
    file (IO[bytes]): The output. It is complete when the context exits without an error.
    output_format (str): "csv", "tsv", "jsonl", "json", "xlsx", "xlsm" or "parquet".
    column_names (Sequence[str]): The added columns. One that a table already has is replaced.
    output_path (Path | None): The name that the file will have, or None for standard output.
    list_separator (str): Joins a list in the formats that have no lists.
    YIELDS (TableWriter): The writer.
    RAISES (ValueError): If the tables cannot be written in output_format.
    """
    layout = OutputLayout(tables, column_names, list_separator)
    with ExitStack() as stack:
        if is_gzip_path(output_path):
            # An empty name keeps the name of the temporary file out of the gzip header.
            gzip_file = gzip.GzipFile("", "wb", compresslevel=6, fileobj=file)
            file = cast(IO[bytes], stack.enter_context(gzip_file))
        format_writer: _FormatWriter
        if output_format in ("xlsx", "xlsm"):
            format_writer = _create_workbook_writer(
                layout, file, output_format, column_names, stack
            )
        elif output_format == "parquet":
            format_writer = ParquetWriter(layout, file)
        elif output_format in ("json", "jsonl"):
            format_writer = JsonWriter(layout, file, is_array=output_format == "json")
        else:
            if output_path:
                # Without a byte order mark, Excel decodes UTF-8 with the system's code page.
                file.write("\ufeff".encode())
            format_writer = _create_delimited_writer(layout, file, output_format)
        yield TableWriter(format_writer, file, len(column_names))
        format_writer.finish()


def _create_delimited_writer(
    layout: OutputLayout, file: IO[bytes], output_format: str
) -> _FormatWriter:
    first_table = layout.tables[0]
    if first_table.format != output_format:
        return DelimitedWriter(layout, file, "\t" if output_format == "tsv" else ",")
    if len(layout.tables) > 1:
        return DelimitedWriter(layout, file, first_table.delimiter)
    return DelimitedCopyWriter(layout, file)


def _create_workbook_writer(
    layout: OutputLayout,
    file: IO[bytes],
    output_format: str,
    column_names: Sequence[str],
    stack: ExitStack,
) -> _FormatWriter:
    tables = layout.tables
    path = tables[0].path
    is_one_workbook = all(table.path == path and table.format == output_format for table in tables)
    if path and is_one_workbook:
        return WorkbookCopyWriter(path, tables, file, column_names, layout.list_separator)
    if output_format == "xlsm":
        raise ValueError("An .xlsm output requires one .xlsm input. Write .xlsx instead.")
    if any(table.format in WORKBOOK_FORMATS for table in tables):
        print_status(
            "The output has cell values only. Formatting, formulas and other sheets are kept "
            "when one .xlsx file is copied to .xlsx, or one .xlsm file to .xlsm."
        )
    return stack.enter_context(closing(NewWorkbookWriter(layout, file)))
