"""Reading the formats with one text on each line: plain lines, fastText and TREC."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import repeat

from .table import ReadOptions, Row, RowBatch, Table
from .text_input import LineReader

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
TREC_LABEL = re.compile(r"(?P<fine>(?P<coarse>ABBR|DESC|ENTY|HUM|LOC|NUM):[a-z]+)(?:\s+|$)")


def read_line_table(line_reader: LineReader, file_format: str, options: ReadOptions) -> Table:
    """Open an input with one text on each line.

    line_reader (LineReader): The input, at its first line.
    file_format (str): "lines", "fasttext" or "trec".
    options (ReadOptions): The options.
    RETURNS (Table): A table with the column "text" and, except for plain lines, "label".
    """
    return Table(
        path=line_reader.path,
        format=file_format,
        header=["text"] if file_format == "lines" else ["text", "label"],
        read_batches=partial(_iter_batches, line_reader, options),
        has_fixed_header=True,
    )


def _iter_batches(
    line_reader: LineReader, options: ReadOptions, table: Table, max_rows: int
) -> Iterator[RowBatch]:
    first_number = 1
    for raw_lines in line_reader.iter_batches(max_rows):
        lines = map(str.rstrip, raw_lines, repeat("\r\n"))
        rows: list[Row]
        errors = {}
        if table.format == "lines":
            rows = list(zip(lines))
        elif table.format == "fasttext":
            rows = list(map(_parse_fasttext_line, lines))
        else:
            rows = [_parse_trec_line(line.lstrip(), options.use_fine_labels) for line in lines]
            errors = {
                position: "it does not start with a label such as NUM:date"
                for position, (text, label) in enumerate(rows)
                if text and not label
            }
        row_numbers = range(first_number, first_number + len(rows))
        yield RowBatch(table=table, row_numbers=row_numbers, rows=rows, errors=errors)
        first_number += len(rows)


def _parse_fasttext_line(line: str) -> Row:
    return FASTTEXT_LABEL.sub("", line).strip(), FASTTEXT_LABEL.findall(line) or None


def _parse_trec_line(line: str, use_fine_labels: bool) -> Row:
    if match := TREC_LABEL.match(line):
        return line[match.end() :], match["fine" if use_fine_labels else "coarse"]
    return line, None
