"""From parsed command-line options to the objects that the rest of the package takes."""

import copy
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from spacy.language import Language

from ..dataset.cell_parsers import parse_context_option
from ..dataset.column_schema import ColumnSchema
from ..dataset.data_source import DataSource
from ..tables.table import ReadOptions


def build_training_schema(args: Namespace) -> ColumnSchema:
    """Build the schema that the label and context options of `train` or `convert` describe."""
    return ColumnSchema(
        multi_label=bool(args.multi_label or args.flag_columns or args.label_separator),
        label_separator=args.label_separator,
        literal_labels=args.literal_labels,
        flag_columns=tuple(args.flag_columns or ()),
        none_label=args.none_label,
        fine_labels=args.trec_labels == "fine",
        context_kinds=dict(map(parse_context_option, args.context or ())),
    )


def get_input_paths(paths: Sequence[Path]) -> list[Path | None]:
    """Replace "-", or an empty list, with None, which is standard input."""
    return [None if path == Path("-") else path for path in paths] or [None]


def build_data_source(
    args: Namespace, paths: Sequence[Path], schema: ColumnSchema, nlp: Language
) -> DataSource:
    """Combine input files with the options that every command has for reading them.

    args (Namespace): The parsed options.
    paths (Sequence[Path]): The input files. "-", or an empty list, is standard input.
    schema (ColumnSchema): The schema, which `--text-column` and `--label-column` override.
    nlp (Language): The pipeline, whose `max_length` limits each text.
    RETURNS (DataSource): The source.
    """
    if args.text_column:
        first, *others = dict.fromkeys(args.text_column)
        schema = copy.replace(schema, text_column_names=(first,), extra_text_columns=tuple(others))
    if args.label_column:
        schema = copy.replace(schema, label_column_names=(args.label_column,), flag_columns=())
    return DataSource(
        paths=get_input_paths(paths),
        schema=schema,
        read_options=ReadOptions(
            expected_columns=(),
            format=args.format,
            encoding=args.encoding,
            sheet_names=args.sheet or (),
            column_names=args.columns,
            use_quotes=not args.no_quotes,
        ),
        max_text_length=nlp.max_length,
        strict=args.strict,
    )
