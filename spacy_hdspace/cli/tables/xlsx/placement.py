"""Choosing the columns of a sheet that receive the added values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..output_columns import match_column_names
from ..table import Table
from .excel_tables import ExcelTable, find_data_table, find_excel_tables
from .package import Element, XlsxPackage
from .worksheet import CellRange, check_sheet_size, iter_cells, iter_sheet_rows


@dataclass(frozen=True, kw_only=True)
class Placement:
    """Where the added columns go in one sheet.

    header_row_number (int): The row of the column names, or 0 if there is none.
    header_style (str): The cell style of the last column name.
    column_indices (list[int]): The column of each added name, whether it is new or replaced.
    new_columns (range): The indices of the new columns.
    excel_table (ExcelTable | None): The Excel table that holds the data rows, if any.
    """

    header_row_number: int
    header_style: str
    column_indices: list[int]
    new_columns: range
    excel_table: ExcelTable | None


def choose_placement(package: XlsxPackage, table: Table, added_names: Sequence[str]) -> Placement:
    """Place new columns beside the Excel table if there is room, or else after the last used one.

    package (XlsxPackage): The workbook.
    table (Table): The sheet.
    added_names (Sequence[str]): The columns to add or replace.
    RETURNS (Placement): The placement.
    RAISES (ValueError): If the sheet has too few free columns.
    """
    header_row_number = len(table.leading_rows)
    sheet_part = package.find_sheet_part(table.sheet_name)
    excel_tables = find_excel_tables(package, table.sheet_name)
    used_columns = {index for index, name in enumerate(table.header) if name}
    header_style = "0"
    with package.open_part(sheet_part) as part:
        rows = package.stream_rows(part)
        for row_number, row in iter_sheet_rows(rows):
            # A title above the header row does not affect the placement.
            for index, cell in iter_cells(row) if row_number >= header_row_number else ():
                if len(cell):
                    used_columns.add(index)
                    if row_number == header_row_number:
                        header_style = cell.get("s", "0")
    ranges = [*_iter_reserved_ranges(rows.root), *(each.cell_range for each in excel_tables)]
    for cell_range in ranges:
        if cell_range.last_row >= header_row_number:
            used_columns.update(cell_range.column_indices)

    indices = match_column_names(table.header, added_names)
    new_count = sum(index >= len(table.header) for index in indices)
    first_index = max(used_columns, default=-1) + 1
    excel_table = find_data_table(excel_tables, table)
    if excel_table:
        adjacent_index = excel_table.cell_range.last_column + 1
        if used_columns.isdisjoint(range(adjacent_index, adjacent_index + new_count)):
            first_index = adjacent_index
    check_sheet_size(row_count=header_row_number, column_count=first_index + new_count)
    offset = first_index - len(table.header)
    return Placement(
        header_row_number=header_row_number,
        header_style=header_style if header_style.isdecimal() else "0",
        column_indices=[i + offset if i >= len(table.header) else i for i in indices],
        new_columns=range(first_index, first_index + new_count),
        excel_table=excel_table,
    )


def _iter_reserved_ranges(sheet: Element) -> Iterator[CellRange]:
    """Yield the ranges that are in use although their cells may be empty."""
    references = [
        *(merged.get("ref") for merged in sheet.iterfind("{*}mergeCells/{*}mergeCell")),
        *(location.text for location in sheet.iterfind(".//{*}sparkline/{*}sqref")),
    ]
    return filter(None, map(CellRange.from_reference, references))
