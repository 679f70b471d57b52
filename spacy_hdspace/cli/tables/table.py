"""The types that every format is read into."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path

from .cells import Cell, format_cell
from .limits import MAX_BATCH_CHARACTERS

type Row = Sequence[Cell]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read the input files.

    expected_columns (Sequence[Sequence[str]]): The candidate names of each column that marks the
        header row. The first column, the text, is required.
    format (str | None): One of `INPUT_FORMATS`. By default the suffix or the content decides.
    encoding (str | None): The encoding of text files. By default it is detected.
    sheet_names (Sequence[str]): The sheets to read. By default, every visible sheet with text.
    column_names (Sequence[str] | None): The column names of a file that has no header row.
    use_quotes (bool): Whether quotation marks delimit cells in CSV and TSV.
    use_fine_labels (bool): Whether TREC lines give the fine label instead of the coarse one.
    """

    expected_columns: Sequence[Sequence[str]]
    format: str | None = None
    encoding: str | None = None
    sheet_names: Sequence[str] = ()
    column_names: Sequence[str] | None = None
    use_quotes: bool = True
    use_fine_labels: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class RowBatch:
    """Consecutive rows of a table. A position is an index into the batch.

    table (Table): The table that the rows belong to.
    row_numbers (Sequence[int]): The number of each row, as a spreadsheet displays it.
    rows (Sequence[Row]): The cells of each row. A row can be shorter or longer than the header.
    errors (Mapping[int, str]): Why a row is malformed, by position.
    raw_rows (Sequence[str]): The source text of each row of a CSV, TSV or JSON file.
    """

    table: Table
    row_numbers: Sequence[int]
    rows: Sequence[Row]
    errors: Mapping[int, str] = frozendict()
    raw_rows: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def get_column(self, index: int) -> list[Cell]:
        """Return the cells of one column, with None for each row that is too short."""
        try:
            return list(map(itemgetter(index), self.rows))
        except IndexError:
            return [row[index] if index < len(row) else None for row in self.rows]

    def is_blank(self, position: int) -> bool:
        """Return whether the row at a position is well-formed and has only empty cells."""
        return position not in self.errors and is_blank_row(self.rows[position])


@dataclass(kw_only=True, eq=False)
class Table:
    """A file, or one sheet of a workbook.

    path (Path | None): The file, or None for standard input.
    format (str): One of `INPUT_FORMATS`.
    header (list[str]): The column names.
    read_batches (Callable): Takes this table and a maximum row count, and yields the batches.
    name (str): The name to use in messages. It defaults to the file name.
    sheet_name (str): The name of the sheet, or "" if the file is not a workbook.
    is_hidden (bool): Whether the sheet is hidden.
    text_column_index (int): The column by which the header row of a sheet was recognized.
    has_fixed_header (bool): Whether the format, not the file, names "text" and "label".
    leading_rows (Sequence[Row]): The rows before the data. The header row is the last of them.
    raw_leading_rows (Sequence[str]): Their source text, for CSV and TSV.
    delimiter (str): The cell delimiter, for CSV and TSV.
    uses_quotes (bool): Whether quotation marks delimit cells, for CSV and TSV.
    """

    path: Path | None
    format: str
    header: list[str]
    read_batches: Callable[[Table, int], Iterator[RowBatch]] = field(repr=False)
    name: str = ""
    sheet_name: str = ""
    is_hidden: bool = False
    text_column_index: int = 0
    has_fixed_header: bool = False
    leading_rows: Sequence[Row] = ()
    raw_leading_rows: Sequence[str] = ()
    delimiter: str = ""
    uses_quotes: bool = True

    def __post_init__(self) -> None:
        self.name = self.name or self.file_name

    @property
    def file_name(self) -> str:
        """The name of the file, without its directory."""
        return get_file_name(self.path)

    def iter_batches(self, max_rows: int = 1000) -> Iterator[RowBatch]:
        """Read the data rows. A table can be read only once.

        max_rows (int): The maximum number of rows in a batch. A batch also ends after about
            500,000 characters. No row beyond the current batch is awaited from a pipe.
        YIELDS (RowBatch): Non-empty batches, which stay valid after the iterator advances.
        RAISES (ValueError): If the file cannot be decoded or parsed.
        """
        return self.read_batches(self, max_rows)


def get_file_name(path: Path | None) -> str:
    """Return the name of an input for use in messages."""
    return path.name if path else "standard input"


def is_blank_row(row: Row) -> bool:
    """Return whether every cell of a row is empty."""
    return not any(map(format_cell, row))


def iter_row_batches(rows: Iterable[Row], table: Table, max_rows: int) -> Iterator[RowBatch]:
    """Group well-formed rows into batches. With `rows` bound, this is a `Table.read_batches`."""
    first_number = len(table.leading_rows) + 1
    for group in group_by_size(rows, max_rows, _count_characters):
        row_numbers = range(first_number, first_number + len(group))
        yield RowBatch(table=table, row_numbers=row_numbers, rows=group)
        first_number += len(group)


def _count_characters(row: Row) -> int:
    return sum([len(cell) for cell in row if isinstance(cell, str)])


def group_by_size[T](
    items: Iterable[T], max_count: int, get_size: Callable[[T], int]
) -> Iterator[list[T]]:
    """Yield lists of items, each ending at max_count items or at the batch character limit."""
    group: list[T] = []
    total_size = 0
    for item in items:
        group.append(item)
        total_size += get_size(item)
        if len(group) >= max_count or total_size >= MAX_BATCH_CHARACTERS:
            yield group
            group = []
            total_size = 0
    if group:
        yield group


def create_table(name: str, header: Sequence[str], rows: Iterable[Row]) -> Table:
    """Create a table from rows in memory.

    name (str): The name to use in messages.
    header (Sequence[str]): The column names, starting with "text".
    rows (Iterable[Row]): The data rows.
    RETURNS (Table): A table in the format "lines", with a fixed header.
    """
    return Table(
        path=Path(name),
        name=name,
        format="lines",
        header=list(header),
        read_batches=lambda table, max_rows: iter_row_batches(rows, table, max_rows),
        has_fixed_header=True,
    )
