"""From cells to flags, numbers and context values. An ambiguous value is an error."""

import datetime as dt
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from ...features.doc_data.context import parse_iso_time
from ...validation import check_coordinates, check_weight
from ..tables.cells import Cell, TypedCell, format_cell, to_json_value

type ContextValue = str | float | list[str] | dict[str, float] | dt.date | dt.time | None

_CONTEXT_OPTION = re.compile(r"(.+?):(category|list|number|decimal-comma|place|time|[^:]*%.*)")
_FLAG_VALUES = frozendict(
    dict.fromkeys(("1", "1.0", "x", "y", "yes", "true"), True)
    | dict.fromkeys(("0", "0.0", "n", "no", "false"), False)
)
# The second alternative has digit groups; groups of two are the Indian style, as in 1,23,456.
_POINT_NUMBER = re.compile(
    r"(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[1-9]\d{0,2}(,\d\d)*([,'’\s]\d{3})+(\.\d*)?"
)
_COMMA_NUMBER = re.compile(r"(\d+|[1-9]\d{0,2}([.'’\s]\d{3})+)(,\d+)?")
_SIGNED_AMOUNT = re.compile(
    r"(?P<outer_sign>[+-]?)\s*(?P<prefix>[^\d.,+-]*?)\s*(?P<inner_sign>[+-]?)"
    r"(?P<digits>\.?\d(?:.*\d)?\.?)\s*(?P<suffix>\D*)"
)
_CURRENCY_CODE = re.compile(r"USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR|BRL|MXN|SEK|NOK|DKK|PLN|kr\.?|zł")
# What a spreadsheet exports to a text file for an error cell.
_ERROR_VALUE = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE|SPILL|CALC)!)")
# How pandas, R and databases write a missing value. As a category or label, "NA" is a name.
_MISSING_VALUE = re.compile(r"n/?a|<na>|na[nt]|null|none|\\N|-", re.IGNORECASE)
_NUMBER_CHARACTERS = str.maketrans("−－０１２３４５６７８９．，％", "--0123456789.,%")
_MAX_NUMBER_LENGTH = 100
_MAX_MAGNITUDE = 1e300
_QUANTITY = re.compile(r"\W{0,2}\d")


def parse_context_option(option: str) -> tuple[str, str | None]:
    """Split the value of `--context NAME[:KIND]` into the name and the kind, or None."""
    match = _CONTEXT_OPTION.fullmatch(option)
    return (match[1], match[2]) if match else (option, None)


def check_category_values(name: str, values: Sequence[str]) -> None:
    """Raise ValueError if most values of the undeclared context column `name` start with a digit.

    Digits may be a postcode, an amount or a date, and each of these is encoded differently.
    """
    quantities = [value for value in values if _QUANTITY.match(value)]
    if 2 * len(quantities) > len(values):
        raise ValueError(
            f"The column {name!r} has values such as {quantities[0]!r:.40}. Declare their kind: "
            f"--context {name}:number, :time, :place or :category."
        )


def is_error_value(cell: Cell) -> bool:
    """Return whether `cell` is the text of a spreadsheet error, such as "#N/A"."""
    return isinstance(cell, str) and bool(_ERROR_VALUE.fullmatch(cell.strip()))


def parse_flag(cell: Cell) -> bool | None:
    """Parse a boolean cell. Returns None if it is blank, and raises ValueError if it is invalid."""
    text = format_cell(cell).lower()
    if text and text not in _FLAG_VALUES:
        raise ValueError("Expected 1, x, yes or true if the label applies, and else 0, no or false")
    return _FLAG_VALUES.get(text)


def parse_number(cell: Cell, *, decimal_comma: bool = False) -> float:
    """Parse a number, with any digit groups, currency, percent sign or accounting parentheses.

    cell (Cell): The cell. One that its file stores as a number is used as it is.
    decimal_comma (bool): Whether the decimal separator is a comma instead of a point.
    RETURNS (float): The value. "5%" is 0.05, and "($5)" is -5.
    RAISES (ValueError): If the cell is not a finite number with that decimal separator.
    """
    value = to_json_value(cell)
    if isinstance(value, str):
        value = _parse_number_text(format_cell(value), decimal_comma=decimal_comma)
    if isinstance(value, int | float) and type(value) is not bool and abs(value) < _MAX_MAGNITUDE:
        return float(value)
    if decimal_comma:
        raise ValueError("Expected a number such as 1234,5 or 1.234,50 €")
    raise ValueError(
        "Expected a number such as 1234.5 or $1,234.50. For 1.234,5, use the kind decimal-comma"
    )


def _parse_number_text(text: str, *, decimal_comma: bool) -> float | None:
    text = text.translate(_NUMBER_CHARACTERS)
    if text.endswith("-"):
        text = f"-{text[:-1]}"
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    match = len(text) <= _MAX_NUMBER_LENGTH and _SIGNED_AMOUNT.fullmatch(text)
    if not match or (match["outer_sign"] and match["inner_sign"]):
        return None
    unit = match["prefix"] + match["suffix"]
    if unit and match["suffix"] != "%" and not _is_currency(unit):
        return None
    if not (_COMMA_NUMBER if decimal_comma else _POINT_NUMBER).fullmatch(match["digits"]):
        return None
    digits = re.sub(r"[.'’\s]" if decimal_comma else r"[,'’\s]", "", match["digits"])
    value = float(match["outer_sign"] + match["inner_sign"] + digits.replace(",", "."))
    return value / 100 if match["suffix"] == "%" else value


def _is_currency(unit: str) -> bool:
    """Whether `unit` is a currency code, or a symbol after at most two letters, as in US$."""
    return bool(_CURRENCY_CODE.fullmatch(unit)) or (
        unicodedata.category(unit[-1]) == "Sc" and unit[:-1] in ("", "US", "A", "C", "R", "HK")
    )


def parse_weight(cell: Cell) -> float:
    """Parse an example weight. A blank cell is 1. Raises ValueError if it is out of range."""
    weight = parse_number(cell) if format_cell(cell) else 1.0
    check_weight("The weight", weight)
    return weight


def parse_context_value(cell: Cell, kind: str) -> ContextValue:
    """Parse a cell of a context column.

    cell (Cell): The cell.
    kind (str): "category", "list", "number", "decimal-comma", "place", "time" or a format for
        `strptime`.
    RETURNS (ContextValue): A value for `doc._.hd_context`, or None for a missing value.
    RAISES (ValueError): If the cell is not of that kind.
    """
    text = format_cell(cell)
    is_name = kind in ("category", "list")
    if not text or is_error_value(text) or (not is_name and _MISSING_VALUE.fullmatch(text)):
        return None
    match kind:
        case "category":
            return _escape_category(text)
        case "list":
            items = cell if isinstance(cell, list) else re.split("[,;|]", text)
            return list(dict.fromkeys(filter(None, map(format_cell, items))))
        case "place":
            return _parse_coordinates(cell)
        case "number" | "decimal-comma":
            return parse_number(cell, decimal_comma=kind == "decimal-comma")
    is_date_cell = isinstance(cell, TypedCell) and not isinstance(cell.value, int | float)
    return _check_iso_time(text) if kind == "time" or is_date_cell else _parse_time(text, kind)


def _escape_category(text: str) -> str:
    """Add brackets to a category that the encoder would parse as an ISO 8601 time."""
    try:
        return f"[{text}]" if parse_iso_time(text) else text
    except ValueError:
        return f"[{text}]"


def _parse_coordinates(cell: Cell) -> dict[str, float]:
    if isinstance(cell, dict):
        cell = [cell.get("lat"), cell.get("lon")]
    parts = cell if isinstance(cell, list) else re.split(r"\s*[,;]\s*|\s+", format_cell(cell))
    with suppress(ValueError):
        latitude, longitude = map(parse_number, parts)
        check_coordinates(latitude, longitude)
        return {"lat": latitude, "lon": longitude}
    raise ValueError("Expected a latitude and a longitude, such as 52.52, 13.40")


def _check_iso_time(text: str) -> str:
    with suppress(ValueError):
        if parse_iso_time(text):
            return text
    raise ValueError(
        "Expected a time such as 2024-01-31, 09:30 or 2024-01-31 09:30. For another format, use "
        "it as the column's kind, such as %d/%m/%Y"
    )


def _parse_time(text: str, time_format: str) -> dt.date | dt.time:
    has_year = re.search("%[YyGFDcx]", time_format)
    try:
        if has_year:
            moment = dt.datetime.strptime(text, time_format)
        else:
            # strptime needs a year to parse a day, and a leap year to accept February 29.
            moment = dt.datetime.strptime(f"{text} 2000", f"{time_format} %Y")
    except ValueError, re.error:
        raise ValueError(f"Expected a time in the format {time_format}") from None
    if not has_year:
        # Saved models encode such dates in strptime's default year, which is not a leap year.
        day = min(moment.day, 28) if moment.month == 2 else moment.day
        moment = moment.replace(year=1900, day=day)
    if not re.search("%[HI]", time_format):
        return moment.date()
    return moment if re.search("%[dj]", time_format) else moment.time()
