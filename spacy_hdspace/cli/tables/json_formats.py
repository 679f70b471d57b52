"""Reading JSON Lines and JSON arrays. Each object is a row, and its keys name the columns."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

from .cells import Cell, TypedCell, serialize_json
from .table import Row, RowBatch, Table, group_by_size
from .text_input import LineReader

type JsonObject = dict[str, Cell]

# Numbers keep their spelling, so that the labels 1.0 and 1 stay distinct.
_DECODER = json.JSONDecoder(
    parse_int=lambda text: TypedCell(text, int(text)),
    parse_float=lambda text: TypedCell(text, float(text)),
    parse_constant=lambda text: None,
)
_EXAMPLE = '{"text": "Hello", "label": "greeting"}'


def parse_json_object(text: str) -> JsonObject | None:
    """Return the object that a text spells, or None if it spells anything else."""
    try:
        value = _DECODER.decode(text)
    except ValueError, RecursionError:
        return None
    return value if isinstance(value, dict) else None


def read_json_table(line_reader: LineReader) -> Table:
    """Open an input that holds either one JSON object on each line or an array of objects.

    line_reader (LineReader): The input, at its first line.
    RETURNS (Table): A table in the format "jsonl" or "json".
    RAISES (ValueError): If a file holds no object, or an array is not valid JSON.
    """
    if "".join(line_reader.peek_lines()).lstrip().startswith("["):
        return _read_json_array(line_reader)
    lines: Iterable[str] = line_reader.peek_lines()
    if line_reader.is_seekable:
        # A key may first occur on the last line, so a file is read twice.
        lines = chain.from_iterable(line_reader.iter_batches())
    header = _collect_keys(map(parse_json_object, lines))
    if line_reader.is_seekable:
        line_reader.rewind()
    if not header and line_reader.path:
        raise _create_no_objects_error(line_reader.file_name)
    return Table(
        path=line_reader.path,
        format="jsonl",
        header=header,
        read_batches=partial(_iter_batches, line_reader.iter_batches),
    )


def _read_json_array(line_reader: LineReader) -> Table:
    try:
        values = _DECODER.decode(line_reader.read_text())
        raw_rows = list(map(serialize_json, values))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{line_reader.file_name} is not valid JSON: {error}.") from None
    if not (header := _collect_keys(values)):
        raise _create_no_objects_error(line_reader.file_name)
    return Table(
        path=line_reader.path,
        format="json",
        header=header,
        read_batches=partial(_iter_batches, lambda count: group_by_size(raw_rows, count, len)),
    )


def _collect_keys(values: Iterable[Cell]) -> list[str]:
    return list(dict.fromkeys(key for value in values if isinstance(value, dict) for key in value))


def _create_no_objects_error(file_name: str) -> ValueError:
    return ValueError(
        f"{file_name} is empty or holds no JSON objects. Expected an object such as {_EXAMPLE} "
        "on each line, or an array of such objects."
    )


def _iter_batches(
    iter_raw_batches: Callable[[int], Iterator[list[str]]], table: Table, max_rows: int
) -> Iterator[RowBatch]:
    first_number = 1
    for raw_rows in iter_raw_batches(max_rows):
        rows: list[Row] = []
        errors = {}
        for position, raw_row in enumerate(raw_rows):
            record = parse_json_object(raw_row)
            rows.append(() if record is None else list(map(record.get, table.header)))
            if record is None and raw_row.strip():
                errors[position] = f"{raw_row.strip()!r:.60} is not a JSON object"
        row_numbers = range(first_number, first_number + len(rows))
        yield RowBatch(
            table=table, row_numbers=row_numbers, rows=rows, errors=errors, raw_rows=raw_rows
        )
        first_number += len(rows)
