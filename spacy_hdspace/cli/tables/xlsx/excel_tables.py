"""Excel tables: ranges with a header, a filter and a style, each defined in its own part."""

from collections.abc import Sequence
from dataclasses import dataclass

from lxml import etree

from ..output_columns import to_output_text
from ..table import Table
from .filters import extend_reference
from .package import Element, XlsxPackage, create_sibling_tag
from .worksheet import CellRange, escape_excel_text


@dataclass(frozen=True, kw_only=True)
class ExcelTable:
    """An Excel table: the name and root element of its part, and its range."""

    part_name: str
    root: Element
    cell_range: CellRange

    @property
    def totals_rows(self) -> range:
        """The numbers of the summary rows at the end of the table."""
        end = self.cell_range.last_row + 1
        return range(end - int(self.root.get("totalsRowCount", 0)), end)


def find_excel_tables(package: XlsxPackage, sheet_name: str) -> list[ExcelTable]:
    """Return the Excel tables of a worksheet."""
    excel_tables = []
    sheet_part = package.find_sheet_part(sheet_name)
    for part_name in package.find_related_parts(sheet_part, "table").values():
        root = package.parse_part(part_name)
        if cell_range := CellRange.from_reference(root.get("ref")):
            excel_tables.append(ExcelTable(part_name=part_name, root=root, cell_range=cell_range))
    return excel_tables


def find_data_table(excel_tables: Sequence[ExcelTable], table: Table) -> ExcelTable | None:
    """Return the Excel table that starts at the header row and contains the text column."""
    for excel_table in excel_tables:
        cell_range = excel_table.cell_range
        starts_at_header = cell_range.first_row == len(table.leading_rows)
        if starts_at_header and table.text_column_index in cell_range.column_indices:
            return excel_table
    return None


def extend_excel_table(excel_table: ExcelTable, new_columns: range, names: Sequence[str]) -> bool:
    """Append columns to an Excel table, if the result is a valid table.

    excel_table (ExcelTable): The table, whose XML is modified.
    new_columns (range): The indices of the columns.
    names (Sequence[str]): Their names, as in the header cells.
    RETURNS (bool): Whether the table was extended. The columns must be adjacent, the names must
        be unique ignoring case, and the table must not be the result of a query.
    """
    root = excel_table.root
    columns = root.find("{*}tableColumns")
    escaped_names = [
        escape_excel_text(to_output_text(name)).replace("\n", "_x000a_").replace("\t", "_x0009_")
        for name in names
    ]
    all_names = [*(column.get("name", "") for column in columns), *escaped_names]
    if (
        new_columns.start != excel_table.cell_range.last_column + 1
        or len(set(map(str.casefold, all_names))) < len(all_names)
        or root.get("tableType", "worksheet") != "worksheet"
        or root.get("headerRowCount") == "0"
    ):
        return False
    first_id = max(int(column.get("id", 0)) for column in columns) + 1
    tag = create_sibling_tag(root, "tableColumn")
    for column_id, name in enumerate(escaped_names, first_id):
        etree.SubElement(columns, tag, id=str(column_id), name=name)
    columns.set("count", str(len(all_names)))
    for element in (root, *root.iterfind("{*}autoFilter")):
        extend_reference(element, new_columns[-1])
    return True
