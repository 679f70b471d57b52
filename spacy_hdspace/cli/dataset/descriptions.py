"""Reading the file of `train --descriptions`."""

from collections import defaultdict
from pathlib import Path

from ...defaults import LABEL_COLUMN_NAMES, TEXT_COLUMN_NAMES
from ..tables.table import ReadOptions
from .column_schema import ColumnSchema
from .data_source import DataSource


def read_descriptions(path: Path, training_source: DataSource) -> dict[str, list[str]]:
    """Read a table with a label and a description in each row.

    path (Path): The file.
    training_source (DataSource): The training data, for its label column and text length limit.
    RETURNS (dict[str, list[str]]): The descriptions of each label.
    RAISES (ValueError): If the file is empty, or a row lacks a description or exactly one label.
    """
    training_schema = training_source.schema
    label_column_names = dict.fromkeys([*training_schema.label_column_names, *LABEL_COLUMN_NAMES])
    source = DataSource(
        paths=[path],
        schema=ColumnSchema(
            text_column_names=("description", *TEXT_COLUMN_NAMES),
            label_column_names=tuple(label_column_names),
            literal_labels=True,
            none_label=training_schema.none_label,
        ),
        read_options=ReadOptions(expected_columns=()),
        max_text_length=training_source.max_text_length,
        # A skipped row could be the only one of its label.
        strict=True,
    )
    try:
        with source.open_tables() as tables:
            parsers = [source.create_parser(table, require_labels=True) for table in tables]
            rows = [*parser.iter_rows() for parser in parsers]
    except ValueError as error:
        raise ValueError(
            f"--descriptions needs a table with the columns label and description. {error}"
        ) from error
    descriptions = defaultdict(list)
    for row in rows:
        if not row.labels:
            raise ValueError(f"{row.location} has a description, but no label. Add its label.")
        descriptions[row.labels[0]].append(row.text)
    if not descriptions:
        raise ValueError(f"{path} has no descriptions. Add a row for each label.")
    return dict(descriptions)
