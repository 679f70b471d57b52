"""Reading rows by their numbers."""

from collections.abc import Collection, Iterator

from .data_source import DataSource
from .row_parser import ParsedRow


def iter_selected_rows(source: DataSource, row_numbers: Collection[int]) -> Iterator[ParsedRow]:
    """Read rows, whether they are labelled or not.

    source (DataSource): The input file.
    row_numbers (Collection[int]): Row numbers as a spreadsheet shows them. Empty selects all.
    YIELDS (ParsedRow): The rows, in the file's order.
    RAISES (ValueError): If a selected row has no text, or several sheets have that row number.
    """
    missing = set(row_numbers)
    with source.open_tables() as tables:
        if row_numbers and len(tables) > 1:
            sheet_names = [table.sheet_name for table in tables]
            raise ValueError(f"--row needs one sheet. Pass --sheet with one of {sheet_names}.")
        for table in tables:
            for row in source.create_parser(table).iter_rows():
                if not row_numbers or row.row_number in missing:
                    yield row
                missing.discard(row.row_number)
                if row_numbers and not missing:
                    return
    if missing:
        raise ValueError(
            f"{tables[0].name} has no text in row {min(missing)}. Rows are numbered as in a "
            "spreadsheet, including the header."
        )
