"""Writing added columns into the XML of a worksheet, one row at a time."""

from collections.abc import Mapping, Sequence
from itertools import islice
from uuid import uuid4
from zipfile import ZipFile

from lxml import etree

from ..table import Row
from .filters import extend_reference
from .package import (
    Element,
    XlsxPackage,
    create_row_buffer,
    create_sibling_tag,
    serialize_part,
    write_sheet_part,
)
from .placement import Placement
from .worksheet import compute_column_width, iter_cells, iter_sheet_rows, serialize_cell

_WIDTH_SAMPLE_ROW_COUNT = 1000
_ROW_END_TAG = b"</row>"


class SheetPatch:
    """The added columns of one sheet.

    placement (Placement): Where they go.
    names (Sequence[str]): Their names.
    list_separator (str): Joins a list of labels.
    """

    def __init__(self, placement: Placement, names: Sequence[str], list_separator: str) -> None:
        self.placement = placement
        self.values_by_row: dict[int, Row] = {}
        self._names = names
        self._list_separator = list_separator
        self._totals_rows = placement.excel_table.totals_rows if placement.excel_table else ()

    @property
    def new_names(self) -> list[str]:
        """The names of the columns that the sheet does not have yet."""
        columns = zip(self.placement.column_indices, self._names)
        return [name for index, name in columns if index in self.placement.new_columns]

    def write_part(self, package: XlsxPackage, part_name: str, output: ZipFile) -> None:
        """Copy the worksheet with the added columns to the archive of the output."""
        with package.open_part(part_name) as part, create_row_buffer() as rows_file:
            rows = package.stream_rows(part)
            declarations = None
            for row_number, row in iter_sheet_rows(rows):
                appended_xml = self._patch_row(row, row_number)
                declarations = declarations or _get_namespace_declarations(row.getparent())
                xml = etree.tostring(row, encoding="UTF-8", with_tail=False)
                # lxml repeats the declarations of the ancestors in the start tag of each row.
                for declaration in declarations:
                    xml = xml.replace(declaration, b"", 1)
                if appended_xml:
                    xml = xml.removesuffix(_ROW_END_TAG) + appended_xml + _ROW_END_TAG
                rows_file.write(xml)
            sheet = rows.root
            self._patch_sheet_properties(sheet)
            marker = uuid4().hex
            sheet.find("{*}sheetData").text = marker
            prefix, suffix = serialize_part(sheet).split(marker.encode())
            write_sheet_part(output, part_name, prefix=prefix, rows_file=rows_file, suffix=suffix)

    def _patch_row(self, row: Element, row_number: int) -> bytes:
        """Insert the cells into a row, or return their XML if it can follow the existing cells."""
        placement = self.placement
        is_header = row_number == placement.header_row_number
        values = self._names if is_header else self.values_by_row.get(row_number)
        if values is None or row_number in self._totals_rows:
            return b""
        cells = dict(iter_cells(row))
        fragments = {}
        for index, value in zip(placement.column_indices, values):
            old_cell = cells.get(index)
            if index in placement.new_columns:
                if value is None:
                    continue
                style = placement.header_style if is_header else "0"
            # Removing a formula could invalidate shared formulas and the calculation chain.
            elif is_header or (old_cell is not None and old_cell.find("{*}f") is not None):
                continue
            else:
                style = "0" if old_cell is None else str(int(old_cell.get("s", 0)))
            fragments[index] = serialize_cell(
                value, row_number, index, style=style, list_separator=self._list_separator
            )
        if not fragments:
            return b""
        # The optional column span would now be wrong.
        row.attrib.pop("spans", None)
        if row.prefix is None and 0 < len(cells) == len(row) and min(fragments) > max(cells):
            return "".join([fragments[index] for index in sorted(fragments)]).encode()
        _insert_cells(row, cells, fragments)
        return b""

    def _patch_sheet_properties(self, sheet: Element) -> None:
        new_columns = self.placement.new_columns
        if not new_columns:
            return
        for tag in ("dimension", "autoFilter"):
            for element in sheet.iterfind(f"{{*}}{tag}"):
                extend_reference(element, new_columns[-1])
        columns = sheet.find("{*}cols")
        if columns is None:
            columns = sheet.makeelement(create_sibling_tag(sheet, "cols"))
            sheet.find("{*}sheetData").addprevious(columns)
        sample_rows = islice(self.values_by_row.values(), _WIDTH_SAMPLE_ROW_COUNT)
        samples = zip(self.placement.column_indices, zip(self._names, *sample_rows))
        widths = [compute_column_width(cells) for index, cells in samples if index in new_columns]
        _define_columns(columns, new_columns, widths)


def _get_namespace_declarations(element: Element) -> list[bytes]:
    return [
        f' xmlns{f":{prefix}" if prefix else ""}="{namespace}"'.encode()
        for prefix, namespace in element.nsmap.items()
    ]


def _insert_cells(row: Element, cells: dict[int, Element], fragments: Mapping[int, str]) -> None:
    """Add or replace the cells of a row, which must stay sorted by column."""
    xml = f'<row xmlns="{etree.QName(row).namespace}">{"".join(fragments.values())}</row>'
    all_cells = cells | dict(zip(fragments, etree.fromstring(xml)))
    row[:] = [*(all_cells[index] for index in sorted(all_cells)), *row.findall("{*}extLst")]


def _define_columns(columns: Element, indices: range, widths: Sequence[int]) -> None:
    """Make columns visible with the given widths. Excel rejects definitions that overlap."""
    first_number = indices.start + 1
    last_number = indices.stop
    definitions = []
    for definition in columns.iterchildren("{*}col"):
        minimum = int(definition.get("min"))
        maximum = int(definition.get("max"))
        before = (minimum, min(maximum, first_number - 1))
        after = (max(minimum, last_number + 1), maximum)
        for start, end in (before, after):
            if start <= end:
                attributes = {**definition.attrib, "min": str(start), "max": str(end)}
                definitions.append(attributes)
    for number, width in enumerate(widths, first_number):
        definitions.append(
            {"min": str(number), "max": str(number), "width": str(width), "customWidth": "1"}
        )
    columns.clear()
    for attributes in sorted(definitions, key=lambda attributes: int(attributes["min"])):
        etree.SubElement(columns, create_sibling_tag(columns, "col"), attributes)
