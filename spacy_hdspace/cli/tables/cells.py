"""Cell values and their conversion to text."""

import datetime as dt
import json
import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Self, cast

type Cell = str | float | list[Cell] | dict[str, Cell] | None
type CellValue = float | dt.date | dt.time | dt.timedelta

# Every integer up to this magnitude is exact in a float.
MAX_EXACT_INTEGER = 2**53

_JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?")


class TypedCell(str):
    """A number, date or boolean. The string is the text that the file displays.

    text (str): The displayed text, such as "007".
    value (CellValue): The underlying value, such as 7.
    """

    value: CellValue

    def __new__(cls, text: str, value: CellValue) -> Self:
        cell = super().__new__(cls, text)
        cell.value = value
        return cell


def create_cell(value: object) -> Cell:
    """Convert a value that a workbook or Parquet library returned to a cell.

    value (object): The value.
    RETURNS (Cell): None for a missing value, and a TypedCell for a number, date or boolean.
    """
    match value:
        case str() | None:
            return value or None
        case bool():
            return TypedCell(str(value).upper(), value)
        case float() if math.isnan(value):
            return None
        case float() if value.is_integer() and abs(value) < MAX_EXACT_INTEGER:
            return TypedCell(str(int(value)), int(value))
        case int() | float() | dt.timedelta():
            return TypedCell(str(value), value)
        case Decimal():
            return TypedCell(format(value, "f"), float(value))
        case dt.date() | dt.time():
            return TypedCell(value.isoformat(), value)
        case list() | tuple():
            return list(map(create_cell, value))
        case dict():
            return {str(key): create_cell(item) for key, item in value.items()}
        case bytes():
            return value.decode(errors="backslashreplace")
    return str(value)


def format_cell(cell: Cell) -> str:
    """Return a cell as text, normalized so that strings that look equal are equal.

    cell (Cell): The cell.
    RETURNS (str): The text in Unicode NFC, without surrounding whitespace. No-break spaces and
        NUL padding become spaces, and lone surrogates become "?". A missing value gives "".
    """
    if isinstance(cell, str):
        text = cell.replace("\0", " ").strip()
        if text.isascii():
            return text
        text = text.replace("\xa0", " ").encode(errors="replace").decode()
        return unicodedata.normalize("NFC", text)
    if isinstance(cell, list) and all(isinstance(item, str) for item in cell):
        return "; ".join(map(format_cell, cell))
    return "" if cell is None else format_cell(serialize_json(cell))


def format_cells(cells: Sequence[Cell]) -> list[str]:
    """Apply `format_cell` to a column, without a Python call per cell if the text is clean.

    cells (Sequence[Cell]): The column.
    RETURNS (list[str]): The text of each cell.
    """
    strings = cast(Sequence[str], cells)
    try:
        joined = "|".join(["", *strings, ""])
    except TypeError:
        return list(map(format_cell, cells))
    return list(map(str.strip if format_cell(joined) == joined else format_cell, strings))


def normalize_column_name(name: Cell) -> str:
    """Return the key under which column names match regardless of case and whitespace."""
    return " ".join(format_cell(name).casefold().split())


def to_json_value(cell: Cell) -> Cell:
    """Replace each TypedCell by its number or boolean, or by its text if it is a date."""
    if isinstance(cell, TypedCell):
        return cell.value if isinstance(cell.value, int | float) else str(cell)
    if isinstance(cell, dict):
        return {key: to_json_value(item) for key, item in cell.items()}
    return list(map(to_json_value, cell)) if isinstance(cell, list) else cell


def serialize_json(cell: Cell) -> str:
    """Serialize a cell as JSON, keeping the spelling of numbers.

    cell (Cell): The cell.
    RETURNS (str): JSON text. A number that JSON cannot spell, such as 007, becomes a string.
    """
    if isinstance(cell, TypedCell):
        if isinstance(cell.value, bool):
            return "true" if cell.value else "false"
        if _JSON_NUMBER.fullmatch(cell):
            # A number format may have rounded the displayed text.
            is_exact = str(cell.value) == cell or float(cell) == cell.value
            return str(cell if is_exact else cell.value)
    if isinstance(cell, str):
        return json.encoder.encode_basestring(cell)
    if isinstance(cell, dict):
        members = [f"{serialize_json(key)}: {serialize_json(item)}" for key, item in cell.items()]
        return "{" + ", ".join(members) + "}"
    if isinstance(cell, list):
        return "[" + ", ".join(map(serialize_json, cell)) + "]"
    return "null" if cell is None else json.dumps(cell)
