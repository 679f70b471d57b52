"""Markdown tables and number formats."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

NOT_RUN = "not run"


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Format a table whose first column is left-aligned and whose others are right-aligned."""
    alignment = ["---"] + ["--:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, alignment, *rows])


def format_grid(
    corner: str,
    grid: Mapping[str, Mapping[str, Any]] | None,
    number_format: str | Mapping[str, str] = ".1f",
) -> str:
    """Format `grid[row][column]` as a table, with rows and columns in insertion order.

    `number_format` is one format specification, or one per column with `.1f` as the default.
    A list of numbers is shown as its mean and standard deviation, and a string as it is.
    """
    if not grid:
        return "Not run."
    columns = list(dict.fromkeys(*row for row in grid.values()))

    def format_cell(value: Any, column: str) -> str:
        spec = number_format if isinstance(number_format, str) else number_format.get(column, ".1f")
        if isinstance(value, list):
            return format_summary(value, spec)
        if value is None:
            return NOT_RUN
        return value if isinstance(value, str) else format(value, spec)

    rows = [
        [title, *(format_cell(row.get(column), column) for column in columns)]
        for title, row in grid.items()
    ]
    return format_table([corner, *columns], rows)


def format_number(value: float | None, unit: str = "") -> str:
    """Format with three significant digits, or as an integer from 100."""
    if value is None:
        return NOT_RUN
    return f"{value:,.0f}{unit}" if abs(value) >= 100 else f"{value:.3g}{unit}"


def format_summary(values: Sequence[float], number_format: str = ".1f") -> str:
    """Format the mean and, for several values, their standard deviation and count."""
    if not values:
        return NOT_RUN
    mean = format(statistics.mean(values), number_format)
    if len(values) == 1:
        return mean
    return f"{mean} ±{statistics.stdev(values):{number_format}} ({len(values)})"


def compute_ratio(numerator: float | None, denominator: float | None) -> float | None:
    return None if numerator is None or denominator is None else numerator / denominator


def format_speedup(ratio: float | None) -> str:
    """Format a speed ratio, in bold if it is below 1."""
    return format_number(ratio, "x") if ratio is None or ratio >= 1 else f"**{ratio:.2f}x**"
