"""Reading the sheets of xlsx, xlsm, xls, xlsb and ods workbooks with python-calamine."""

import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import cast

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    SheetMetadata,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ..console import print_status
from .cells import MAX_EXACT_INTEGER, TypedCell, create_cell, format_cell, normalize_column_name
from .display_text import DisplayTexts, read_ods_display_texts, read_xlsx_display_texts
from .header import (
    MAX_HEADER_ROW_NUMBER,
    create_missing_header_error,
    find_header,
    find_text_column,
)
from .limits import check_expanded_size
from .table import ReadOptions, Row, Table, is_blank_row, iter_row_batches
from .xlsx.excel_tables import find_data_table, find_excel_tables
from .xlsx.package import XlsxPackage, translate_workbook_errors

_ODS_CONTENT_PART = "content.xml"
_ZIP_SIGNATURE = b"PK"


def read_workbook_tables(path: Path, options: ReadOptions) -> list[Table]:
    """Read a workbook.

    path (Path): The file. Its content, not its suffix, decides the format.
    options (ReadOptions): The options.
    RETURNS (list[Table]): The sheets in `options.sheet_names`, or by default every visible sheet
        that has the text column.
    RAISES (ValueError): If the file is corrupt or exceeds a limit, or if there is no such sheet.
    """
    with path.open("rb") as file, translate_workbook_errors(path):
        file_format = _inspect_container(path)
        workbook = CalamineWorkbook.from_filelike(file)
        tables = []
        samples = {}
        for metadata in _select_sheets(workbook, path, options):
            sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
            sample = list(islice(_iter_rows(sheet, {}), MAX_HEADER_ROW_NUMBER))
            header_row_number = 0
            if not options.column_names:
                header_row_number = find_header(sample, options).row_number
            if header_row_number or (options.column_names and sheet.start):
                leading_rows = sample[:header_row_number]
                table = _create_sheet_table(path, file_format, sheet, leading_rows, options)
                table.is_hidden = metadata.visible != SheetVisibleEnum.Visible
                tables.append(table)
            elif options.sheet_names:
                raise create_missing_header_error(f"{path.name}[{sheet.name}]", [sample], options)
            else:
                samples[sheet.name] = sample
    if not tables:
        raise create_missing_header_error(path.name, samples.values(), options)
    for sheet_name, sample in samples.items():
        if not all(map(is_blank_row, sample)):
            print_status(f"Skipping sheet {sheet_name!r} of {path.name}: it has no text column.")
    if not options.sheet_names:
        tables = _exclude_hidden_sheets(tables)
    if len(tables) > 1:
        for table in tables:
            table.name = f"{path.name}[{table.sheet_name}]"
    return tables


def _inspect_container(path: Path) -> str:
    """Check the decompressed size of a workbook and return its format."""
    with path.open("rb") as file:
        signature = file.read(len(_ZIP_SIGNATURE))
    if signature != _ZIP_SIGNATURE:
        return "xls"
    with zipfile.ZipFile(path) as archive:
        expanded_size = sum(member.file_size for member in archive.infolist())
        check_size = partial(check_expanded_size, path.name, file_size=path.stat().st_size)
        check_size(expanded_size=expanded_size)
        if _ODS_CONTENT_PART in archive.namelist():
            return "ods"
        package = XlsxPackage(archive)
        # Calamine copies a shared string into every cell that refers to it.
        check_size(expanded_size=package.measure_shared_string_cells())
        return package.detect_format()


def _select_sheets(
    workbook: CalamineWorkbook, path: Path, options: ReadOptions
) -> list[SheetMetadata]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if not options.sheet_names:
        return sheets
    sheet_keys = [normalize_column_name(sheet.name) for sheet in sheets]
    for name in options.sheet_names:
        if normalize_column_name(name) not in sheet_keys:
            raise ValueError(
                f"{path.name} has no sheet {name!r}. Pass --sheet with one of "
                f"{[sheet.name for sheet in sheets]}."
            )
    requested_keys = set(map(normalize_column_name, options.sheet_names))
    return [sheet for sheet, key in zip(sheets, sheet_keys) if key in requested_keys]


def _exclude_hidden_sheets(tables: list[Table]) -> list[Table]:
    selected_tables = [table for table in tables if not table.is_hidden] or tables
    for table in tables:
        if table not in selected_tables:
            print_status(
                f"Skipping hidden sheet {table.sheet_name!r} of {table.file_name}. To read it, "
                "pass --sheet."
            )
    return selected_tables


def _create_sheet_table(
    path: Path,
    file_format: str,
    sheet: CalamineSheet,
    leading_rows: list[Row],
    options: ReadOptions,
) -> Table:
    header = list(options.column_names or map(format_cell, leading_rows[-1]))
    header += [""] * ((sheet.end[1] + 1 if sheet.end else 0) - len(header))
    text_column_index = find_text_column(header, options)

    def iter_data_rows() -> Iterator[Row]:
        with translate_workbook_errors(path):
            rows = _iter_rows(sheet, _read_display_texts(path, file_format, sheet))
            totals_rows = _find_totals_rows(table)
            for row_number, row in islice(enumerate(rows, 1), len(leading_rows), None):
                yield () if row_number in totals_rows else row

    table = Table(
        path=path,
        format=file_format,
        header=header,
        read_batches=partial(iter_row_batches, iter_data_rows()),
        sheet_name=sheet.name,
        text_column_index=text_column_index,
        leading_rows=leading_rows,
    )
    return table


def _find_totals_rows(table: Table) -> range:
    """Return the summary rows of the Excel table, which would otherwise be read as data."""
    if table.path is None or table.format not in ("xlsx", "xlsm"):
        return range(0)
    with zipfile.ZipFile(table.path) as archive:
        excel_tables = find_excel_tables(XlsxPackage(archive), table.sheet_name)
    excel_table = find_data_table(excel_tables, table)
    return excel_table.totals_rows if excel_table else range(0)


def _read_display_texts(path: Path, file_format: str, sheet: CalamineSheet) -> DisplayTexts:
    """Read what calamine omits: number formats, and the digits that a float cannot hold."""
    if file_format in ("xls", "xlsb"):
        return {}
    numbers = (value for row in sheet.iter_rows() for value in row if type(value) in (int, float))
    max_magnitude = max(map(abs, cast(Iterator[float], numbers)), default=None)
    if max_magnitude is None:
        return {}
    with zipfile.ZipFile(path) as archive:
        if file_format == "ods":
            with archive.open(_ODS_CONTENT_PART) as content:
                return read_ods_display_texts(content, sheet.name)
        has_long_integers = max_magnitude >= MAX_EXACT_INTEGER
        return read_xlsx_display_texts(XlsxPackage(archive), sheet.name, has_long_integers)


def _iter_rows(sheet: CalamineSheet, display_texts: DisplayTexts) -> Iterator[Row]:
    """Yield the rows from cell A1. Calamine returns an error cell as an empty string."""
    # iter_rows starts at the first row, but at the first column that has a value.
    padding = [None] * (sheet.start[1] if sheet.start else 0)
    for row_number, values in enumerate(sheet.iter_rows(), 1):
        row = [*padding, *map(create_cell, values)]
        for column_index, cell in display_texts.get(row_number, ()):
            if column_index < len(row) and isinstance(row[column_index], TypedCell):
                row[column_index] = cell
        yield row
