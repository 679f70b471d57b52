"""Cell references, rows and cells in the XML of a worksheet."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import cache
from html import escape
from string import ascii_uppercase, digits
from typing import NamedTuple, Self

from ..cells import Cell, TypedCell
from ..output_columns import to_output_text
from .package import Element

MAX_ROW_COUNT = 2**20
MAX_COLUMN_COUNT = 2**14
MAX_CELL_LENGTH = 2**15 - 1

# Excel keeps 15 significant digits.
_MAX_EXACT_NUMBER = 10**15 - 1
_MIN_COLUMN_WIDTH = 10
_MAX_COLUMN_WIDTH = 60
_RANGE = re.compile(r"\$?([A-Z]{1,3})\$?([0-9]+)(?::\$?([A-Z]{1,3})\$?([0-9]+))?")
# The characters that XML cannot hold or preserve, and an underscore that would start an escape.
_ESCAPED_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


class CellRange(NamedTuple):
    """A rectangle with inclusive bounds. Rows are numbered from 1, and columns indexed from 0."""

    first_row: int
    last_row: int
    first_column: int
    last_column: int

    @classmethod
    def from_reference(cls, reference: str | None) -> Self | None:
        """Parse a reference such as "A1:C5" or "B2". Any other text gives None."""
        if not (match := _RANGE.fullmatch(reference or "")):
            return None
        return cls(
            first_row=int(match[2]),
            last_row=int(match[4] or match[2]),
            first_column=parse_column_letters(match[1]),
            last_column=parse_column_letters(match[3] or match[1]),
        )

    def to_reference(self, marker: str = "") -> str:
        """Return a reference such as "A1:C5". The marker "$" makes it absolute."""
        return (
            f"{marker}{format_column_index(self.first_column)}{marker}{self.first_row}:"
            f"{marker}{format_column_index(self.last_column)}{marker}{self.last_row}"
        )

    @property
    def column_indices(self) -> range:
        """The indices of the columns in the range."""
        return range(self.first_column, self.last_column + 1)


@cache
def parse_column_letters(letters: str) -> int:
    """Return the index of a column: 0 for "A", 26 for "AA"."""
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


@cache
def format_column_index(index: int) -> str:
    """Return the letters of a column: "A" for 0, "AA" for 26."""
    quotient, remainder = divmod(index, 26)
    return (format_column_index(quotient - 1) if quotient else "") + ascii_uppercase[remainder]


def iter_sheet_rows(rows: Iterable[Element]) -> Iterator[tuple[int, Element]]:
    """Yield each row element with its number. A row without a number follows the previous one."""
    row_number = 0
    for row in rows:
        row_number = int(row.get("r") or row_number + 1)
        yield row_number, row


def iter_cells(row: Element) -> Iterator[tuple[int, Element]]:
    """Yield each cell element of a row with its column index."""
    index = -1
    for cell in row.iterchildren("{*}c"):
        reference = cell.get("r")
        index = parse_column_letters(reference.rstrip(digits)) if reference else index + 1
        yield index, cell


def check_sheet_size(*, row_count: int, column_count: int) -> None:
    """Raise a ValueError if a sheet would have more rows or columns than Excel can open."""
    if row_count > MAX_ROW_COUNT or column_count > MAX_COLUMN_COUNT:
        raise ValueError(
            f"An Excel sheet holds at most {MAX_ROW_COUNT:,} rows and {MAX_COLUMN_COUNT:,} "
            f"columns, got {row_count:,} and {column_count:,}. Write .csv instead."
        )


def escape_excel_text(text: str) -> str:
    """Apply Excel's _xHHHH_ escapes, so that any string is valid XML and is read back unchanged."""
    return _ESCAPED_CHARACTER.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def serialize_cell(
    cell: Cell, row_number: int, column_index: int, *, style: str = "0", list_separator: str = "; "
) -> str:
    """Return the XML of a cell. A string is always stored as text, never as a formula.

    cell (Cell): The value. A number is stored as text if Excel would change how it reads, as for
        007 or an integer of more than 15 digits.
    row_number (int): The row.
    column_index (int): The column.
    style (str): The index of the cell style.
    list_separator (str): Joins the items of a list.
    RETURNS (str): A `c` element without a namespace prefix.
    RAISES (ValueError): If the text is longer than an Excel cell.
    """
    reference = f"{format_column_index(column_index)}{row_number}"
    start_tag = f'<c r="{reference}" s="{style}"'
    value: object = cell
    if isinstance(cell, TypedCell) and (isinstance(cell.value, bool) or str(cell.value) == cell):
        value = cell.value
    if isinstance(value, bool):
        return f'{start_tag} t="b"><v>{value:d}</v></c>'
    if isinstance(value, int) and abs(value) <= _MAX_EXACT_NUMBER:
        return f"{start_tag}><v>{value}</v></c>"
    if isinstance(value, float) and math.isfinite(value):
        return f"{start_tag}><v>{value}</v></c>"
    if not (text := to_output_text(cell, list_separator)):
        return f"{start_tag}/>"
    if (length := len(text.encode("utf-16-le")) // 2) > MAX_CELL_LENGTH:
        raise ValueError(
            f"An Excel cell holds at most {MAX_CELL_LENGTH:,} characters, got {length:,} for "
            f"{reference}. Write .csv instead."
        )
    content = escape(escape_excel_text(text), quote=False)
    return f'{start_tag} t="inlineStr"><is><t xml:space="preserve">{content}</t></is></c>'


def compute_column_width(cells: Iterable[Cell]) -> int:
    """Return a width in characters that shows the cells and a filter button, within limits."""
    max_length = max(map(len, map(to_output_text, cells)), default=0)
    return min(max(max_length + 4, _MIN_COLUMN_WIDTH), _MAX_COLUMN_WIDTH)
