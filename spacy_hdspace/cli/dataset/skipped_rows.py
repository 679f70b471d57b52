"""Reporting the rows that cannot be used, so that none is omitted silently."""

from ..console import print_status

_MAX_DETAILED_ROWS = 10
_MAX_RANGES = 1000


def format_row_error(table_name: str, row_number: int, message: str) -> str:
    """Format an error `message` with the location of its row."""
    return f"Row {row_number} of {table_name}: {message.removesuffix('.')}."


class SkippedRowLog:
    """Prints the cause for the first skipped rows of a table, and row numbers for the others.

    table_name (str): The table's name in messages.
    strict (bool): Whether a skipped row raises ValueError instead.
    """

    def __init__(self, table_name: str, *, strict: bool) -> None:
        self._table_name = table_name
        self._strict = strict
        self._unreported_ranges: list[range] = []
        self.row_count = 0

    def add_row(self, row_number: int, message: str) -> None:
        """Record that a row is skipped because of `message`. Raises ValueError if strict."""
        error = format_row_error(self._table_name, row_number, message)
        if self._strict:
            raise ValueError(error)
        self.row_count += 1
        ranges = self._unreported_ranges
        if self.row_count <= _MAX_DETAILED_ROWS:
            print_status(f"Skipped. {error}")
        elif ranges and ranges[-1].stop == row_number:
            ranges[-1] = range(ranges[-1].start, row_number + 1)
        else:
            if len(ranges) == _MAX_RANGES:
                self.flush_ranges()
            ranges.append(range(row_number, row_number + 1))

    def flush_ranges(self) -> None:
        """Print the numbers of the skipped rows that have not been reported."""
        if self._unreported_ranges:
            numbers = ", ".join(
                f"{rows[0]}-{rows[-1]}" if len(rows) > 1 else str(rows[0])
                for rows in self._unreported_ranges
            )
            print_status(f"Also skipped rows {numbers} of {self._table_name}.")
            self._unreported_ranges.clear()
