"""Extending filter ranges, so that sorting moves the added cells with their rows."""

from .package import Element
from .worksheet import CellRange


def extend_reference(element: Element, last_column: int) -> None:
    """Widen the `ref` attribute of an element and of its sort state to reach a column."""
    for target in (element, *element.iterfind("{*}sortState")):
        cell_range = CellRange.from_reference(target.get("ref"))
        if cell_range and cell_range.last_column < last_column:
            target.set("ref", cell_range._replace(last_column=last_column).to_reference())


def extend_filter_name(workbook: Element, sheet_name: str, last_column: int) -> None:
    """Widen the hidden defined name in which a workbook repeats the range of a sheet's filter."""
    sheet_names = [sheet.get("name") for sheet in workbook.iterfind("{*}sheets/{*}sheet")]
    path = (
        "{*}definedNames/{*}definedName[@name='_xlnm._FilterDatabase']"
        f"[@localSheetId='{sheet_names.index(sheet_name)}']"
    )
    for defined_name in workbook.iterfind(path):
        sheet_prefix, _, reference = (defined_name.text or "").rpartition("!")
        cell_range = CellRange.from_reference(reference)
        if cell_range and cell_range.last_column < last_column:
            reference = cell_range._replace(last_column=last_column).to_reference("$")
            defined_name.text = f"{sheet_prefix}!{reference}"
