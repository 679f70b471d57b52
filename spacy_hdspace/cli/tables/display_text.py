"""The displayed text of workbook numbers, such as the label 007, which calamine does not report."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, NamedTuple

from lxml import etree

from .cells import MAX_EXACT_INTEGER, TypedCell
from .xlsx.package import ElementStream, XlsxPackage
from .xlsx.worksheet import MAX_COLUMN_COUNT, MAX_ROW_COUNT, iter_cells, iter_sheet_rows


class DisplayedCell(NamedTuple):
    """A cell that replaces the one that calamine read."""

    column_index: int
    cell: TypedCell


# The cells by row number.
type DisplayTexts = Mapping[int, Sequence[DisplayedCell]]

_FIXED_DIGITS_FORMAT = re.compile(r"0+(\.0+)?")
_BUILTIN_NUMBER_FORMATS = frozendict({"1": "0", "2": "0.00"})
_LONG_INTEGER = re.compile(r"-?[0-9]{16,300}")
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,300}(\.[0-9]+)?")
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"


def read_xlsx_display_texts(
    package: XlsxPackage, sheet_name: str, has_long_integers: bool
) -> DisplayTexts:
    """Read the numbers that have a format such as 000 or 0.0, and the long integers.

    package (XlsxPackage): The workbook.
    sheet_name (str): The sheet.
    has_long_integers (bool): Whether a number in the sheet may be inexact as a float.
    RETURNS (DisplayTexts): The cells.
    """
    format_specs = _read_format_specs(package)
    display_texts = defaultdict(list)
    if not format_specs and not has_long_integers:
        return {}
    with package.open_part(package.find_sheet_part(sheet_name)) as part:
        for row_number, row in iter_sheet_rows(package.stream_rows(part)):
            for column_index, element in iter_cells(row):
                if element.get("t", "n") == "n" and (text := element.findtext("{*}v")):
                    cell = _format_number(text, format_specs.get(element.get("s", "0")))
                    if cell:
                        display_texts[row_number].append(DisplayedCell(column_index, cell))
    return display_texts


def _read_format_specs(package: XlsxPackage) -> dict[str, str]:
    """Return a Python format specification for each cell style with a fixed number of digits."""
    if (styles := package.parse_styles()) is None:
        return {}
    codes = dict(_BUILTIN_NUMBER_FORMATS)
    for number_format in styles.iterfind("{*}numFmts/{*}numFmt"):
        codes[number_format.get("numFmtId")] = number_format.get("formatCode", "")
    format_specs = {}
    for style_index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
        code = codes.get(style.get("numFmtId", ""), "")
        if len(code) < 256 and _FIXED_DIGITS_FORMAT.fullmatch(code):
            format_specs[str(style_index)] = f"0{len(code)}.{len(code.partition('.')[2])}f"
    return format_specs


def _format_number(text: str, format_spec: str | None) -> TypedCell | None:
    if _LONG_INTEGER.fullmatch(text) and abs(int(text)) >= MAX_EXACT_INTEGER:
        return TypedCell(text, int(text))
    if not format_spec:
        return None
    try:
        return _create_number_cell(format(float(text), format_spec), float(text))
    except ValueError:
        return None


def _create_number_cell(text: str, value: float) -> TypedCell:
    return TypedCell(text, int(value) if value.is_integer() else value)


def read_ods_display_texts(content: IO[bytes], sheet_name: str) -> DisplayTexts:
    """Read the numbers of an OpenDocument sheet that are displayed as plain digits.

    content (IO[bytes]): The content.xml part, which stores each cell's displayed text.
    sheet_name (str): The sheet.
    RETURNS (DisplayTexts): The cells.
    """
    display_texts: dict[int, Sequence[DisplayedCell]] = {}
    first_number = 1
    for row in ElementStream(content, f"{_ODS_TABLE}table-row"):
        sheet = next(row.iterancestors(f"{_ODS_TABLE}table"), row)
        if sheet.get(f"{_ODS_TABLE}name") == sheet_name:
            end_number = first_number + int(row.get(f"{_ODS_TABLE}number-rows-repeated", 1))
            if cells := list(_iter_ods_numbers(row)):
                row_numbers = range(first_number, min(end_number, MAX_ROW_COUNT + 1))
                display_texts.update(dict.fromkeys(row_numbers, cells))
            first_number = end_number
    return display_texts


def _iter_ods_numbers(row: etree._Element) -> Iterator[DisplayedCell]:
    first_index = 0
    for element in row.iterchildren(etree.Element):
        end_index = first_index + int(element.get(f"{_ODS_TABLE}number-columns-repeated", 1))
        if element.get(f"{_ODS_OFFICE}value-type") == "float":
            text = element.findtext("{*}p", "")
            value = float(element.get(f"{_ODS_OFFICE}value", "nan"))
            # The comparison excludes rounded numbers and a "." that separates thousands.
            if _PLAIN_NUMBER.fullmatch(text) and float(text) == value:
                cell = _create_number_cell(text, value)
                for column_index in range(first_index, min(end_index, MAX_COLUMN_COUNT)):
                    yield DisplayedCell(column_index, cell)
        first_index = end_index
