"""`hdspace explain`."""

from argparse import Namespace
from collections.abc import Iterator, Sequence

from ..console import print_json, print_result, truncate_text
from ..dataset.row_parser import ParsedRow, RowParser
from ..dataset.selected_rows import iter_selected_rows
from ..pipelines import LoadedPipeline, create_doc, load_classifier
from ..tables.cells import normalize_column_name
from ..tables.table import create_table
from .options import build_data_source


def run_command(args: Namespace) -> None:
    """Explain the label of each text argument, or of the rows of a file."""
    if bool(args.texts) == bool(args.file) or (args.set if args.file else args.row):
        raise ValueError("Pass either texts with any --set, or --file with any --row.")
    pipeline = load_classifier(args.model)
    nlp = pipeline.nlp
    if args.file:
        source = build_data_source(args, [args.file], pipeline.schema.drop_training_columns(), nlp)
        rows = iter_selected_rows(source, args.row or ())
    else:
        rows = _parse_text_arguments(pipeline, args.texts, args.set or ())
    for row in rows:
        explanation = pipeline.classifier.explain(nlp(create_doc(nlp, row)), args.label)
        if args.json:
            print_json({"row": row.row_number, "text": row.text, **explanation.to_dict()})
        else:
            prefix = f"Row {row.row_number}: " if args.file else ""
            print_result(f"{prefix}{truncate_text(row.text, 200)}\n{explanation}\n")


def _parse_text_arguments(
    pipeline: LoadedPipeline, texts: Sequence[str], assignments: Sequence[str]
) -> Iterator[ParsedRow]:
    expected_names = list(pipeline.schema.context_kinds)
    pairs = [assignment.split("=", 1) for assignment in assignments]
    context = {normalize_column_name(pair[0]): pair[-1] for pair in pairs}
    if set(context) != set(map(normalize_column_name, expected_names)) or 1 in map(len, pairs):
        raise ValueError(
            f"The model reads the context {expected_names}. Pass each as --set NAME=VALUE, or as "
            "--set NAME= if it is unknown."
            if expected_names
            else "The model reads no context. Remove --set."
        )
    table = create_table(
        "the arguments", ["text", *context], [[text, *context.values()] for text in texts]
    )
    return RowParser(
        table,
        pipeline.schema.drop_training_columns(),
        max_text_length=pipeline.nlp.max_length,
        require_labels=False,
        strict=True,
    ).iter_rows()
