"""Opening input files as tables, with the reader that each file's format requires."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .delimited import has_delimited_header, read_delimited_table
from .formats import BINARY_FORMATS, get_suffix_format, is_gzip_path
from .json_formats import parse_json_object, read_json_table
from .line_formats import FASTTEXT_LABEL, TREC_LABEL, read_line_table
from .table import ReadOptions, Table, get_file_name
from .text_input import open_line_reader
lazy from .docbin import read_docbin_table
lazy from .parquet import open_parquet_table
lazy from .workbook import read_workbook_tables

_UNSUPPORTED_SUFFIXES = (".numbers", ".zip", ".bz2", ".xz", ".zst", ".7z")
_JSON_ARRAY_START = re.compile(r'\[\s*(\{\s*("|$)|$)')


@contextmanager
def open_tables(paths: Sequence[Path | None], options: ReadOptions) -> Iterator[list[Table]]:
    """Open input files.

    paths (Sequence[Path | None]): The files. None stands for standard input.
    options (ReadOptions): How to read them.
    YIELDS (list[Table]): One table for each file, or for each sheet of a workbook that has the
        text column, in order.
    RAISES (ValueError): If a file is corrupt, has an unsupported format or has no header row.
    """
    with ExitStack() as stack:
        yield [*_open_file(path, options, stack) for path in paths]


def _open_file(path: Path | None, options: ReadOptions, stack: ExitStack) -> list[Table]:
    file_format = options.format or (get_suffix_format(path) if path else None)
    if path and not file_format and path.suffix.lower() in _UNSUPPORTED_SUFFIXES:
        raise ValueError(f"Cannot read {path.suffix} files. Save {path.name} as .xlsx or .csv.")
    if file_format not in BINARY_FORMATS:
        return [_open_text_table(path, file_format, options, stack)]
    if path is None or is_gzip_path(path):
        raise ValueError(
            f"The format {file_format} requires an uncompressed file, got {get_file_name(path)}."
        )
    if file_format == "spacy":
        return [read_docbin_table(path)]
    if file_format == "parquet":
        return [stack.enter_context(open_parquet_table(path))]
    return read_workbook_tables(path, options)


def _open_text_table(
    path: Path | None, file_format: str | None, options: ReadOptions, stack: ExitStack
) -> Table:
    line_reader = stack.enter_context(open_line_reader(path, options.encoding))
    file_format = file_format or _detect_text_format(line_reader.peek_lines(), options)
    if file_format in ("csv", "tsv"):
        return read_delimited_table(line_reader, file_format, options)
    if file_format in ("json", "jsonl"):
        return read_json_table(line_reader)
    return read_line_table(line_reader, file_format, options)


def _detect_text_format(lines: list[str], options: ReadOptions) -> str:
    first_line = next(filter(None, map(str.strip, lines)), "")
    if options.column_names:
        return "csv"
    if parse_json_object(first_line) or _JSON_ARRAY_START.match(first_line):
        return "json"
    if FASTTEXT_LABEL.search(first_line):
        return "fasttext"
    if TREC_LABEL.match(first_line):
        return "trec"
    return "csv" if has_delimited_header(lines, options) else "lines"
