"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path

from ..defaults import LABEL_COLUMN_NAMES, TEXT_COLUMN_NAMES
from .tables.formats import INPUT_FORMATS


def create_range_parser[T: (int, float)](
    number_type: type[T], minimum: float, maximum: float
) -> Callable[[str], T]:
    """Create an argparse `type` for a number of `number_type` in [minimum, maximum]."""

    def parse_number(text: str) -> T:
        try:
            if minimum <= (value := number_type(text)) <= maximum:
                return value
        except ValueError:
            pass
        kind = "an integer" if number_type is int else "a number"
        raise ArgumentTypeError(f"expected {kind} in [{minimum}, {maximum}], got {text}")

    return parse_number


def _split_names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def add_model_argument(parser: ArgumentParser) -> None:
    """Add the positional MODEL."""
    parser.add_argument("model", metavar="MODEL", help="a directory written by `hdspace train`")


def add_files_argument(parser: ArgumentParser, *, default: str | None = None) -> None:
    """Add the positional FILEs. They are optional if `default` says what happens without any."""
    parser.add_argument(
        "files",
        metavar="FILE",
        type=Path,
        nargs="*" if default else "+",
        help="spreadsheets, CSV, JSON or other data files" + (f"; {default}" if default else ""),
    )


def add_input_options(parser: ArgumentParser) -> None:
    """Add the options for reading a file, which every command has."""
    add = parser.add_argument_group("reading files").add_argument
    add(
        "--text-column",
        action="append",
        metavar="NAME",
        help=f"repeat it to join columns; default: {', '.join(TEXT_COLUMN_NAMES)}",
    )
    add("--label-column", metavar="NAME", help=f"default: {', '.join(LABEL_COLUMN_NAMES)}")
    add("--columns", type=_split_names, metavar="A,B", help="column names, if there is no header")
    add(
        "--sheet",
        action="append",
        metavar="NAME",
        help="repeatable; default: all with a text column",
    )
    add("--format", choices=INPUT_FORMATS, help="default: by the file's suffix or first line")
    add("--encoding", metavar="NAME", help="the text encoding, such as cp1252")
    add("--no-quotes", action="store_true", help='read " in CSV and TSV as any other character')
    add("--strict", action="store_true", help="stop at a row that cannot be used")


def add_schema_options(parser: ArgumentParser) -> None:
    """Add the options that define the labels and the context columns of a new data set."""
    add = parser.add_argument_group("labels and context").add_argument
    add("--multi-label", action="store_true", help="a row may have several labels")
    add("--label-separator", metavar="TEXT", help="between a cell's labels; default: any of , ; |")
    add("--literal-labels", action="store_true", help='a label such as "a, b" is one label')
    add(
        "--flag-columns",
        type=_split_names,
        metavar="A,B",
        help="multi-label with a column for each label, marked 1, x, yes or true",
    )
    add("--none-label", metavar="LABEL", help='the label of rows that are "none of these"')
    add("--trec-labels", choices=("coarse", "fine"), help="for TREC lines; default: coarse")
    add(
        "--context",
        action="append",
        metavar="NAME[:KIND]",
        help="learn from this column too (repeatable). KIND: category (default), list, number, "
        "decimal-comma, place, time (ISO 8601), or a date format such as %%d/%%m/%%Y",
    )


def add_example_options(parser: ArgumentParser) -> None:
    """Add `--id-column` and `--weight-column`."""
    parser.add_argument("--id-column", metavar="NAME", help="each example's id; default: FILE:ROW")
    parser.add_argument("--weight-column", metavar="NAME", help="each example's weight; default: 1")


def add_copy_options(parser: ArgumentParser, contents: str) -> None:
    """Add `--output` and `--force` for a copy of the input that also has `contents`."""
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help=f"write a copy with {contents}, as .csv, .tsv, .xlsx, .jsonl, .json or .parquet",
    )
    add_force_option(parser)


def add_force_option(parser: ArgumentParser) -> None:
    """Add `--force`."""
    parser.add_argument("--force", action="store_true", help="replace an existing output file")


def add_row_options(parser: ArgumentParser, verb: str) -> None:
    """Add `--file` and `--row`, which select the rows to `verb`."""
    add = parser.add_argument
    add("--file", type=Path, metavar="FILE", help=f"{verb} the rows of a file instead")
    add("--row", type=int, action="append", metavar="N", help="only this row (repeatable)")


def add_reject_option(parser: ArgumentParser, default: object) -> None:
    """Add `--reject`. `default` is only displayed in the help."""
    parser.add_argument(
        "--reject",
        type=create_range_parser(float, 0, 0.9),
        metavar="SHARE",
        help=f"the share of in-domain texts that get no label; default: {default}",
    )


def add_json_option(parser: ArgumentParser) -> None:
    """Add `--json`."""
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_report_options(parser: ArgumentParser) -> None:
    """Add `--html`, `--folds` and `--json`."""
    add = parser.add_argument
    add("--html", type=Path, metavar="FILE", help="also write a report to open in a browser")
    add("--folds", type=create_range_parser(int, 2, 100), default=5, metavar="N", help="default: 5")
    add_json_option(parser)
