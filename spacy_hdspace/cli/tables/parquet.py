"""Reading and writing Parquet. Importing this module requires the `parquet` extra."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from .cells import create_cell
from .limits import check_expanded_size
from .output_columns import AddedColumn, OutputLayout, make_names_unique, to_cells, to_output_text
from .table import Row, RowBatch, Table, iter_row_batches

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ModuleNotFoundError:
    raise ValueError(
        "Parquet files require pyarrow. Install it with: pip install 'spacy_hdspace[parquet]'"
    ) from None

_READ_BATCH_SIZE = 1000


@contextmanager
def open_parquet_table(path: Path) -> Iterator[Table]:
    """Open a Parquet file.

    path (Path): The file.
    YIELDS (Table): The table. Its first row has the number 1.
    RAISES (ValueError): If the file is corrupt or decompresses beyond the limit.
    """
    with path.open("rb") as file:
        with _translate_errors(path):
            parquet_file = pq.ParquetFile(file)
            header = parquet_file.schema_arrow.names
            metadata = parquet_file.metadata
            row_groups = map(metadata.row_group, range(metadata.num_row_groups))
            byte_count = sum(row_group.total_byte_size for row_group in row_groups)
        # Run-length encoding stores any number of equal values in a few bytes.
        expanded_size = max(byte_count, metadata.num_rows * metadata.num_columns)
        check_expanded_size(path.name, file_size=path.stat().st_size, expanded_size=expanded_size)
        yield Table(
            path=path,
            format="parquet",
            header=header,
            read_batches=partial(iter_row_batches, _iter_rows(parquet_file, path)),
        )


def _iter_rows(parquet_file: pq.ParquetFile, path: Path) -> Iterator[Row]:
    with _translate_errors(path):
        for batch in parquet_file.iter_batches(_READ_BATCH_SIZE):
            yield from zip(*[map(create_cell, column.to_pylist()) for column in batch.columns])


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, OverflowError) as error:
        raise ValueError(f"{path.name} is corrupt or is not a Parquet file: {error}") from error


class ParquetWriter:
    """Writes Parquet. Columns of Parquet inputs keep their types; other cells become strings.

    The output is held in memory, because the type of an added column is known only at the end.
    """

    def __init__(self, layout: OutputLayout, file: IO[bytes]) -> None:
        self._layout = layout
        self._file = file
        self._names = make_names_unique(layout.header)
        self._parts: list[pa.Table] = []
        self._keeps_types = all(table.format == "parquet" for table in layout.tables)
        self._inputs = {
            table: pq.ParquetFile(table.path).read() for table in layout.tables if self._keeps_types
        }

    def write_batch(self, batch: RowBatch, columns: Sequence[AddedColumn]) -> None:
        """Append the rows of a batch with one value from each added column."""
        arrays = [pa.nulls(len(batch))] * len(self._names)
        input_indices = self._layout.input_indices[batch.table]
        if self._keeps_types:
            input_rows = self._inputs[batch.table].slice(batch.row_numbers[0] - 1, len(batch))
            for index, array in zip(input_indices, input_rows.columns):
                arrays[index] = array
        else:
            for index, cells in zip(input_indices, self._layout.get_input_columns(batch)):
                texts = [None if cell is None else to_output_text(cell) for cell in cells]
                arrays[index] = pa.array(texts, pa.string())
        for index, column in self._layout.iter_added_columns(batch, columns):
            is_numeric = isinstance(column, np.ndarray)
            arrays[index] = pa.array(to_cells(column), pa.float64() if is_numeric else None)
        self._parts.append(pa.table(arrays, names=self._names))

    def finish(self) -> None:
        """Write the file."""
        empty_part = pa.table([pa.nulls(0)] * len(self._names), names=self._names)
        try:
            output = pa.concat_tables([empty_part, *self._parts], promote_options="permissive")
        except pa.ArrowException as error:
            raise ValueError(f"The input files have incompatible column types: {error}") from error
        if len(self._inputs) == 1:
            # The metadata holds, for example, the index of a pandas DataFrame.
            (input_table,) = self._inputs.values()
            output = output.replace_schema_metadata(input_table.schema.metadata)
        pq.write_table(output, self._file)
