"""Writing rows to a new workbook with one sheet."""

import datetime as dt
from collections.abc import Sequence
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from ..cells import Cell, TypedCell
from ..output_columns import AddedColumn, OutputLayout, to_cells
from ..table import Row, RowBatch
from .package import create_row_buffer, write_sheet_part
from .worksheet import CellRange, check_sheet_size, compute_column_width, serialize_cell

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN_NAMESPACE = f"{_SCHEMAS}/spreadsheetml/2006/main"
_RELATIONSHIPS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_STATIC_PARTS = frozendict(
    {
        "[Content_Types].xml": f"""<Types xmlns="{_SCHEMAS}/package/2006/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="xml" ContentType="application/xml"/>
<Override PartName="/xl/workbook.xml" ContentType="{_CONTENT_TYPE}.sheet.main+xml"/>
<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_CONTENT_TYPE}.worksheet+xml"/>
<Override PartName="/xl/styles.xml" ContentType="{_CONTENT_TYPE}.styles+xml"/>
</Types>""",
        "_rels/.rels": f"""<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">
<Relationship Id="rId1" Type="{_RELATIONSHIPS}/officeDocument" Target="xl/workbook.xml"/>
</Relationships>""",
        "xl/workbook.xml": f"""<workbook xmlns="{_MAIN_NAMESPACE}" xmlns:r="{_RELATIONSHIPS}">
<sheets><sheet name="Sheet" sheetId="1" r:id="rId1"/></sheets>
</workbook>""",
        "xl/_rels/workbook.xml.rels": f"""\
<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">
<Relationship Id="rId1" Type="{_RELATIONSHIPS}/worksheet" Target="worksheets/sheet1.xml"/>
<Relationship Id="rId2" Type="{_RELATIONSHIPS}/styles" Target="styles.xml"/>
</Relationships>""",
        "xl/styles.xml": f"""<styleSheet xmlns="{_MAIN_NAMESPACE}">
<fonts count="2">
<font><sz val="11"/><name val="Calibri"/></font>
<font><b/><sz val="11"/><name val="Calibri"/></font>
</fonts>
<fills count="2">
<fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill>
</fills>
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="4">
<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>
<xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" applyFont="1"/>
<xf numFmtId="14" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="22" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>
</cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>
</styleSheet>""",
    }
)
# Indices into cellXfs.
_DEFAULT_STYLE = "0"
_HEADER_STYLE = "1"
_DATE_STYLE = "2"
_DATETIME_STYLE = "3"
# Excel counts days from this epoch, and miscounts those before March 1900.
_EPOCH = dt.datetime(1899, 12, 30)
_MIN_DATE_YEAR = 1901


class NewWorkbookWriter:
    """Writes any tables to one sheet with a filter. Rows are buffered in a temporary file."""

    def __init__(self, layout: OutputLayout, file: IO[bytes]) -> None:
        self._layout = layout
        self._file = file
        self._row_count = 0
        self._first_rows: list[Row] = []
        self._rows_file = create_row_buffer()
        for row in layout.title_rows:
            self._write_row(row, _DEFAULT_STYLE)
        self._write_row(layout.header, _HEADER_STYLE)

    def write_batch(self, batch: RowBatch, columns: Sequence[AddedColumn]) -> None:
        """Write the rows of a batch with one value from each added column."""
        rows = list(zip(*map(to_cells, self._layout.arrange_columns(batch, columns))))
        self._first_rows = self._first_rows or list(rows)
        for row in rows:
            self._write_row(row, _DEFAULT_STYLE)

    def _write_row(self, row: Row, style: str) -> None:
        self._row_count += 1
        check_sheet_size(row_count=self._row_count, column_count=len(row))
        cells = [
            self._serialize_cell(cell, index, style)
            for index, cell in enumerate(row)
            if cell is not None
        ]
        self._rows_file.write(f'<row r="{self._row_count}">{"".join(cells)}</row>'.encode())

    def _serialize_cell(self, cell: Cell, column_index: int, style: str) -> str:
        value = cell.value if isinstance(cell, TypedCell) else None
        if isinstance(value, dt.date) and value.year >= _MIN_DATE_YEAR:
            if not isinstance(value, dt.datetime):
                cell = (value - _EPOCH.date()).days
                style = _DATE_STYLE
            # Excel has no time zones, so a time with an offset stays text.
            elif value.tzinfo is None:
                cell = (value - _EPOCH) / dt.timedelta(days=1)
                style = _DATETIME_STYLE
        return serialize_cell(
            cell,
            self._row_count,
            column_index,
            style=style,
            list_separator=self._layout.list_separator,
        )

    def finish(self) -> None:
        """Write the workbook."""
        header = self._layout.header
        widths = [compute_column_width(cells) for cells in zip(header, *self._first_rows)]
        columns = "".join(
            f'<col min="{number}" max="{number}" width="{width}" customWidth="1"/>'
            for number, width in enumerate(widths, 1)
        )
        filter_range = CellRange(
            first_row=len(self._layout.title_rows) + 1,
            last_row=self._row_count,
            first_column=0,
            last_column=len(header) - 1,
        )
        prefix = f'<worksheet xmlns="{_MAIN_NAMESPACE}"><cols>{columns}</cols><sheetData>'
        suffix = f'</sheetData><autoFilter ref="{filter_range.to_reference()}"/></worksheet>'
        with ZipFile(self._file, "w", ZIP_DEFLATED) as archive:
            for part_name, content in _STATIC_PARTS.items():
                archive.writestr(part_name, content)
            write_sheet_part(
                archive,
                "xl/worksheets/sheet1.xml",
                prefix=prefix.encode(),
                rows_file=self._rows_file,
                suffix=suffix.encode(),
            )

    def close(self) -> None:
        """Delete the temporary file."""
        self._rows_file.close()
