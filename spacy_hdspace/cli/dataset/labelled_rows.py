"""Reading the labelled rows of several tables as one data set, with the checks that span rows."""

import copy
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..console import format_count, print_status
from ..tables.cells import normalize_column_name
from ..tables.table import Table
from .cell_parsers import check_category_values
from .column_schema import ColumnSchema
from .columns import has_label_columns
from .data_source import DataSource
from .label_parser import check_label_set
from .row_parser import ParsedRow, RowParser


class TrainingRows(NamedTuple):
    """The rows whose `labels` are not None, and the others."""

    labelled: list[ParsedRow]
    unlabelled: list[ParsedRow]

    def collect_labels(self) -> set[str]:
        """Return the distinct labels of the rows."""
        return {*(row.labels or ()) for row in self.labelled}


def read_labelled_rows(source: DataSource, known_labels: Collection[str] = ()) -> list[ParsedRow]:
    """Return the labelled rows of `read_training_rows`, which describes the parameters."""
    return read_training_rows(source, known_labels).labelled


def read_training_rows(
    source: DataSource,
    known_labels: Collection[str] = (),
    *,
    require_label_columns: bool = True,
    require_labelled_rows: bool = True,
) -> TrainingRows:
    """Read the rows for training or evaluation, and print a summary of each table.

    source (DataSource): The input files.
    known_labels (Collection[str]): The labels of an existing model, or of descriptions.
    require_label_columns (bool): If false, a table without a label column has unlabelled rows.
    require_labelled_rows (bool): Whether at least one row must have a label.
    RETURNS (TrainingRows): The rows.
    RAISES (ValueError): If a requirement is not met, an id is repeated, or a label, weight or
        context value could be misread.
    """
    schema = source.schema
    with source.open_tables() as all_tables:
        tables = select_labelled_tables(all_tables, schema) if require_label_columns else all_tables
        # If no table has the column, its name is wrong, and the parser's error says so.
        is_any_labelled = any(has_label_columns(table, schema) for table in tables)
        is_required = require_label_columns or (require_labelled_rows and not is_any_labelled)
        parsers = [_create_parser(source, table, require_labels=is_required) for table in tables]
        table_rows = [list(x.iter_rows(get_unique_name(x.table, tables))) for x in parsers]
    all_labels = {
        *known_labels,
        *(x for rows in table_rows for row in rows for x in row.labels or ()),
    }
    labelled_rows = []
    unlabelled_rows = []
    for parser, rows in zip(parsers, table_rows):
        rows = [_resolve_negated_labels(row, all_labels) for row in rows]
        _print_summary(parser.table.name, rows, parser.skipped_rows.row_count)
        unlabelled_rows += [row for row in rows if row.labels is None]
        rows = [row for row in rows if row.labels is not None]
        if schema.multi_label and "answer" in parser.columns.verdicts:
            rows = _merge_binary_annotations(rows)
        labelled_rows.extend(rows)
    if require_labelled_rows and not (labelled_rows and all_labels):
        names = ", ".join(table.name for table in tables)
        raise ValueError(f"There are no labelled rows in {names}. Label some, and try again.")
    _check_unique_ids(labelled_rows)
    locations: dict[tuple[str, ...], str] = {}
    for row in labelled_rows:
        locations.setdefault(row.labels or (), row.location)
    check_label_set(locations, schema, known_labels)
    for name, kind in schema.context_kinds.items():
        if kind is None:
            values = (row.context[name] for row in labelled_rows if row.context)
            check_category_values(name, [str(value) for value in values if value])
    _report_similar_labels(all_labels)
    return TrainingRows(labelled_rows, unlabelled_rows)


def _create_parser(source: DataSource, table: Table, *, require_labels: bool) -> RowParser:
    if require_labels or has_label_columns(table, source.schema):
        return source.create_parser(table, require_labels=True)
    return copy.replace(source, schema=source.schema.drop_training_columns()).create_parser(table)


def select_labelled_tables(tables: Sequence[Table], schema: ColumnSchema) -> list[Table]:
    """Omit, with a message, each sheet without labels in a workbook that has labelled sheets."""
    labelled_paths = {table.path for table in tables if has_label_columns(table, schema)}
    selected = []
    for table in tables:
        if table.path in labelled_paths and not has_label_columns(table, schema):
            print_status(f"{table.name}: not used, because it has no label column")
        else:
            selected.append(table)
    return selected


def get_unique_name(table: Table, tables: Sequence[Table]) -> str:
    """Return the table's name, with its directory if another input has the same file name."""
    if any(other.file_name == table.file_name and other.path != table.path for other in tables):
        return table.name.replace(table.file_name, str(table.path), 1)
    return table.name


def _resolve_negated_labels(row: ParsedRow, all_labels: set[str]) -> ParsedRow:
    """A row that rules out every label is "none of these". One that rules out some is unknown."""
    if row.negated_labels and all_labels.issubset(row.negated_labels):
        return row._replace(labels=())
    return row


def _merge_binary_annotations(rows: Sequence[ParsedRow]) -> list[ParsedRow]:
    """Merge the rows of each text: a tool that asks about one label at a time writes several."""
    merged: dict[tuple[str, str], ParsedRow] = {}
    for row in rows:
        key = (row.text, repr(row.context))
        first = merged.get(key, row)
        labels = dict.fromkeys([*(first.labels or ()), *(row.labels or ())])
        merged[key] = first._replace(labels=tuple(labels))
    return list(merged.values())


def _print_summary(table_name: str, rows: Sequence[ParsedRow], skipped_count: int) -> None:
    labelled_count = sum(row.labels is not None for row in rows)
    negated_count = sum(row.labels is None and bool(row.negated_labels) for row in rows)
    label_count = len({label for row in rows for label in row.labels or ()})
    negated = f" ({negated_count:,} of them only rule out a label)" if negated_count else ""
    print_status(
        f"{table_name}: {format_count(labelled_count, 'labelled row')} with "
        f"{format_count(label_count, 'label')}, {len(rows) - labelled_count:,} unlabelled"
        f"{negated}, {skipped_count:,} skipped"
    )


def _check_unique_ids(rows: Sequence[ParsedRow]) -> None:
    first_rows: dict[str, ParsedRow] = {}
    for row in rows:
        first = first_rows.setdefault(row.id, row)
        if first is row:
            continue
        if first.location == row.location:
            raise ValueError(f"{row.location} was read twice. Pass each file once.")
        raise ValueError(
            f"{first.location} and {row.location} have the same id, {row.id!r:.60}. Give each "
            "row a unique id."
        )


def _report_similar_labels(labels: Collection[str]) -> None:
    spellings = defaultdict(list)
    for label in sorted(labels):
        key = normalize_column_name(unicodedata.normalize("NFKC", label)).rstrip(".")
        spellings[key].append(label)
    for variants in spellings.values():
        if len(variants) > 1:
            print_status(f"{variants} are different labels. If they mean one, use one spelling.")
