"""Reading CSV and TSV. The delimiter is the one under which a row names the expected columns."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple
lazy from _csv import Reader

from .cells import format_cell
from .header import create_missing_header_error, find_header
from .limits import MAX_LINE_LENGTH
from .table import ReadOptions, RowBatch, Table, is_blank_row
from .text_input import LineReader

_DELIMITERS = ",;\t|"
_MAX_SAMPLE_LINE_LENGTH = 100_000


class _ParsedRows(NamedTuple):
    row_numbers: range
    rows: list[list[str]]
    raw_rows: list[str]


def has_delimited_header(lines: Sequence[str], options: ReadOptions) -> bool:
    """Return whether lines start with a header, as opposed to containing the word "text"."""
    for delimiter in _DELIMITERS:
        rows = [row for row in _parse_sample_rows(lines, delimiter, options) if any(row)]
        match = find_header(rows, options)
        if match.matched_column_count > 1 or match.row_number == 1:
            return True
    return False


def read_delimited_table(line_reader: LineReader, file_format: str, options: ReadOptions) -> Table:
    """Open a CSV or TSV input.

    line_reader (LineReader): The input, at its first line.
    file_format (str): "csv" or "tsv". It decides only when several delimiters fit equally well.
    options (ReadOptions): The options.
    RETURNS (Table): The table, whose format is "tsv" if the delimiter is a tab.
    RAISES (ValueError): If there is no header row.
    """
    lines = line_reader.peek_lines()
    delimiters = "\t" + _DELIMITERS if file_format == "tsv" else _DELIMITERS
    samples = {delimiter: _parse_sample_rows(lines, delimiter, options) for delimiter in delimiters}
    delimiter = max(samples, key=lambda candidate: _score_sample(samples[candidate], options))
    parser = _RowParser(line_reader, delimiter, options.use_quotes)
    leading: list[_ParsedRows] = []
    if options.column_names:
        header = list(options.column_names)
    else:
        header_row_number = find_header(samples[delimiter], options).row_number
        if not header_row_number:
            first_rows = [_truncate_after_first_row(rows) for rows in samples.values()]
            raise create_missing_header_error(line_reader.file_name, first_rows, options)
        leading = [parser.parse_rows(1) for _ in range(header_row_number)]
        header = [format_cell(cell) for row in leading[-1].rows for cell in row]
    return Table(
        path=line_reader.path,
        format="tsv" if delimiter == "\t" else "csv",
        header=header,
        read_batches=parser.iter_batches,
        leading_rows=[*parsed.rows for parsed in leading],
        raw_leading_rows=[*parsed.raw_rows for parsed in leading],
        delimiter=delimiter,
        uses_quotes=options.use_quotes,
    )


def _parse_sample_rows(
    lines: Sequence[str], delimiter: str, options: ReadOptions
) -> list[list[str]]:
    """Parse leniently, because the delimiter may be wrong and the last row incomplete."""
    prefixes = (line[:_MAX_SAMPLE_LINE_LENGTH] for line in lines)
    return list(_create_csv_reader(prefixes, delimiter, options.use_quotes, strict=False))


def _score_sample(rows: list[list[str]], options: ReadOptions) -> tuple[int, int]:
    """Return a sort key that is highest for the rows parsed with the correct delimiter."""
    if options.column_names:
        return sum(len(row) == len(options.column_names) for row in rows), 0
    match = find_header(rows, options)
    return match.matched_column_count, len(rows[match.row_number - 1]) if match.row_number else 0


def _truncate_after_first_row(rows: list[list[str]]) -> list[list[str]]:
    return rows[: next((end for end, row in enumerate(rows, 1) if not is_blank_row(row)), 0)]


def _create_csv_reader(
    lines: Iterable[str], delimiter: str, use_quotes: bool, *, strict: bool
) -> Reader:
    csv.field_size_limit(MAX_LINE_LENGTH)
    return csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if use_quotes else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )


class _RowParser:
    """Parses batches of lines into rows, and keeps the source text of each row."""

    def __init__(self, line_reader: LineReader, delimiter: str, use_quotes: bool) -> None:
        self._line_reader = line_reader
        self._delimiter = delimiter
        self._use_quotes = use_quotes
        self._row_count = 0

    def iter_batches(self, table: Table, max_rows: int) -> Iterator[RowBatch]:
        column_count = len(table.header)
        while (parsed := self.parse_rows(max_rows)).rows:
            errors = {}
            if max(map(len, parsed.rows)) > column_count:
                errors = {
                    position: f"it has {len(row)} cells for {column_count} columns. Enclose a "
                    f"text that contains {self._delimiter!r} in quotation marks"
                    for position, row in enumerate(parsed.rows)
                    if len(row) > column_count and not is_blank_row(row)
                }
            yield RowBatch(
                table=table,
                row_numbers=parsed.row_numbers,
                rows=parsed.rows,
                raw_rows=parsed.raw_rows,
                errors=errors,
            )

    def parse_rows(self, max_rows: int) -> _ParsedRows:
        raw_rows = self._line_reader.read_lines(max_rows)
        rows = []
        with suppress(csv.Error):
            rows = list(self._create_reader(raw_rows))
        if len(rows) != len(raw_rows):
            rows, raw_rows = self._parse_multiline_rows(raw_rows)
        first_number = self._row_count + 1
        self._row_count += len(rows)
        return _ParsedRows(range(first_number, self._row_count + 1), rows, raw_rows)

    def _parse_multiline_rows(self, lines: list[str]) -> tuple[list[list[str]], list[str]]:
        """Return rows and their source text, reading on until the last row is complete."""
        initial_line_count = len(lines)

        def iter_lines() -> Iterator[str]:
            yield from lines[:initial_line_count]
            for (line,) in self._line_reader.iter_batches(1):
                lines.append(line)
                yield line

        reader = self._create_reader(iter_lines())
        rows: list[list[str]] = []
        raw_rows = []
        start = 0
        try:
            while start < initial_line_count:
                rows.append(next(reader))
                raw_rows.append("".join(lines[start : reader.line_num]))
                start = reader.line_num
        except csv.Error as error:
            raise ValueError(
                f"Row {self._row_count + len(rows) + 1} of {self._line_reader.file_name} cannot "
                f'be parsed ({error}): {lines[start]!r:.80}. A cell that starts with " must end '
                'with ", and write each " inside it twice. If no cells are quoted, pass '
                "--no-quotes."
            ) from None
        return rows, raw_rows

    def _create_reader(self, lines: Iterable[str]) -> Reader:
        # A lenient reader would merge all rows after an unmatched quotation mark into one cell.
        return _create_csv_reader(lines, self._delimiter, self._use_quotes, strict=True)
