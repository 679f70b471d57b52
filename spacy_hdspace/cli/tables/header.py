"""Locating the header row, which may follow a title or export details."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .cells import format_cell, normalize_column_name
from .table import ReadOptions, Row, is_blank_row

MAX_HEADER_ROW_NUMBER = 50


class HeaderMatch(NamedTuple):
    """The row that names the most expected columns. Both fields are 0 if there is none."""

    matched_column_count: int
    row_number: int


def find_header(rows: Sequence[Row], options: ReadOptions) -> HeaderMatch:
    """Return the first of the rows that name the text column and the most other columns."""
    counts = [_count_expected_columns(row, options) for row in rows]
    best_count = max(counts, default=0)
    return HeaderMatch(best_count, counts.index(best_count) + 1 if best_count else 0)


def find_text_column(header: Sequence[str], options: ReadOptions) -> int:
    """Return the index of the column with the first matching text name, or 0 if there is none."""
    names = list(map(normalize_column_name, header))
    candidates = map(normalize_column_name, options.expected_columns[0])
    return next((names.index(name) for name in candidates if name in names), 0)


def _count_expected_columns(row: Row, options: ReadOptions) -> int:
    names = set(map(normalize_column_name, row))
    matches = [
        not names.isdisjoint(map(normalize_column_name, candidates))
        for candidates in options.expected_columns
    ]
    return sum(matches) if matches[0] else 0


def create_missing_header_error(
    name: str, samples: Iterable[Sequence[Row]], options: ReadOptions
) -> ValueError:
    """Create the error for a file without a text column.

    name (str): The file or sheet to name in the message.
    samples (Iterable[Sequence[Row]]): The first rows of each sheet, or under each delimiter.
    options (ReadOptions): The options with the expected columns.
    RETURNS (ValueError): An error that quotes the row most likely to be the header.
    """
    candidates = [
        (row_number, list(filter(None, map(format_cell, row))))
        for rows in samples
        for row_number, row in enumerate(rows, 1)
        if not is_blank_row(row)
    ]
    if not candidates:
        return ValueError(f"{name} is empty. Expected a header row and data rows.")
    row_number, names = max(candidates, key=lambda candidate: len(candidate[1]))
    return ValueError(
        f"{name} has no text column: expected one of {list(options.expected_columns[0])}, got "
        f"{names!r:.200} in row {row_number}. Name it with --text-column or, if there is no "
        "header row, name every column with --columns."
    )
