"""From the column names in a schema to column indices in a table."""

from collections.abc import Sequence
from typing import NamedTuple

from ...defaults import LABEL_COLUMN_NAMES
from ..tables.cells import normalize_column_name
from ..tables.table import Table
from .column_schema import ColumnSchema

# The columns in which Prodigy, Argilla and Label Studio record that an annotation is not valid.
_VERDICT_COLUMN_NAMES = ("answer", "status", "was_cancelled")


class ColumnIndices(NamedTuple):
    """The index of each column that is parsed. None marks a column that is absent."""

    text: tuple[int, ...]
    label: int | None
    flags: dict[str, int]
    context: dict[str, int]
    verdicts: dict[str, int]
    id: int | None
    weight: int | None
    group: int | None


def resolve_columns(table: Table, schema: ColumnSchema, *, require_labels: bool) -> ColumnIndices:
    """Find the schema's columns in a table's header.

    table (Table): The table.
    schema (ColumnSchema): The column names.
    require_labels (bool): Whether the table must have a label column or all flag columns.
    RETURNS (ColumnIndices): The indices.
    RAISES (ValueError): If a required column is missing or repeated, or if a label column is also
        an input of the model.
    """
    text = _resolve_text_columns(table, schema)
    flags = _find_each_column(table, schema.flag_columns)
    label = None if flags else find_column(table, _get_label_names(table, schema))
    if require_labels and label is None:
        if table.format == "lines":
            raise ValueError(
                f"{table.name} is empty, or has plain lines with no labels. Add a header such as "
                "text,label, or name its format with --format."
            )
        for name in schema.flag_columns:
            _require_column(table, [name], "Correct --flag-columns")
        if not flags:
            _require_column(table, schema.label_column_names, "Name it with --label-column")
    context = {
        name: _require_column(table, [name], "The model reads it as context, so add it")
        for name in schema.context_kinds
    }
    label_indices = {*flags.values()} if label is None else {label}
    input_indices = {*text, *context.values()}
    for index in label_indices & input_indices:
        raise ValueError(
            f"The column {table.header[index]!r} holds the labels, so the model cannot also read "
            "it as text or context. Name another column."
        )

    def resolve_option(name: str | None, option: str) -> int | None:
        return _require_column(table, [name], f"Name it with {option}") if name else None

    weight_column = schema.weight_column
    if weight_column and not schema.require_weights and find_column(table, [weight_column]) is None:
        weight_column = None
    header = list(map(normalize_column_name, table.header))
    return ColumnIndices(
        text=text,
        label=label,
        flags=flags,
        context=context,
        verdicts={
            name: index
            for index, name in enumerate(header)
            if name in _VERDICT_COLUMN_NAMES and index not in label_indices | input_indices
        },
        id=resolve_option(schema.id_column, "--id-column"),
        weight=resolve_option(weight_column, "--weight-column"),
        group=resolve_option(schema.group_column, "--group-column"),
    )


def has_label_columns(table: Table, schema: ColumnSchema) -> bool:
    """Return whether `table` has the schema's label column or any of its flag columns."""
    return find_column(table, [*schema.flag_columns, *_get_label_names(table, schema)]) is not None


def find_column(table: Table, names: Sequence[str]) -> int | None:
    """Return the index of the first of `names` in the header, or None. A repeat is a ValueError."""
    header = list(map(normalize_column_name, table.header))
    for name in map(normalize_column_name, names):
        if header.count(name) > 1 and not table.has_fixed_header:
            raise ValueError(f"{table.name} has two columns named {name!r}. Rename one.")
        if name in header:
            return header.index(name)
    return None


def _find_each_column(table: Table, names: Sequence[str]) -> dict[str, int]:
    return {name: index for name in names if (index := find_column(table, [name])) is not None}


def _require_column(table: Table, names: Sequence[str], hint: str) -> int:
    index = find_column(table, names)
    if index is None:
        raise ValueError(
            f"{table.name} has no column {' or '.join(map(repr, names))}, only "
            f"{list(table.header)!r:.300}. {hint}."
        )
    return index


def _resolve_text_columns(table: Table, schema: ColumnSchema) -> tuple[int, ...]:
    hint = "Name the text columns with --text-column"
    if table.has_fixed_header:
        return (_require_column(table, ["text"], hint),)
    names = [schema.text_column_names[0], *schema.extra_text_columns]
    # A file with none of the model's text columns may have the whole text in a default column.
    if schema.extra_text_columns and _find_each_column(table, names):
        return tuple(_require_column(table, [name], hint) for name in names)
    return (_require_column(table, schema.text_column_names, hint),)


def _get_label_names(table: Table, schema: ColumnSchema) -> Sequence[str]:
    if table.has_fixed_header:
        return ["label"]
    is_choice_export = {"accept", "answer"} <= set(table.header)
    if is_choice_export and set(schema.label_column_names) == set(LABEL_COLUMN_NAMES):
        # Prodigy lists the selected options in "accept". Any "label" is then only a heading.
        return ["accept"]
    return schema.label_column_names
