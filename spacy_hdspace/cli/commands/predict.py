"""`hdspace predict`."""

import sys
from argparse import Namespace
from collections.abc import Sequence

from ..console import format_count, print_status, show_progress
from ..dataset.row_parser import RowParser
from ..held_out import HeldOutPredictor
from ..pipelines import build_inputs, load_classifier
from ..priorities import RankedBatch, rank_batches
from ..reports.prediction_columns import PredictionColumns, expand_column
from ..reports.review_summary import ReviewSummary
from ..table_output import TableOutput
from .options import build_data_source, get_input_paths

_FILE_BATCH_SIZE = 4096
# A pipe's writer may be slow, and its reader gets no output until a batch is complete.
_PIPE_BATCH_SIZE = 1000


def run_command(args: Namespace) -> None:
    """Copy the input with the predicted label and the review columns added to each row."""
    input_paths = get_input_paths(args.files)
    output = TableOutput(args.output, input_paths, force=args.force, output_format=args.to)
    pipeline = load_classifier(args.model)
    classifier = pipeline.classifier
    if args.reject is not None:
        classifier.reject = args.reject
    schema = pipeline.schema.drop_training_columns()
    source = build_data_source(args, args.files, schema, pipeline.nlp)
    batch_size = _PIPE_BATCH_SIZE if None in input_paths else _FILE_BATCH_SIZE
    if None in input_paths and sys.stdin.isatty():
        print_status("Type one text on each line. End with Ctrl-D, or on Windows Ctrl-Z.")
        batch_size = 1
    columns = PredictionColumns(
        classifier.labels,
        multi_label=classifier.multi_label,
        min_confidence=args.review_below,
        add_flags=bool(schema.flag_columns),
        add_probabilities=args.probabilities,
    )
    held_out = HeldOutPredictor(classifier)
    with source.open_tables() as tables:
        parsers = list(map(source.create_parser, tables))
        summaries = {id(table): ReviewSummary() for table in tables}
        batches = (*parser.iter_batches(args.batch_size or batch_size) for parser in parsers)
        # A progress bar would overwrite rows that are printed to the same terminal.
        has_progress = bool(args.output) or not sys.stdout.isatty()
        with (
            output.open_writer(tables, columns.names, schema.label_separator) as writer,
            show_progress("Predicting", enabled=has_progress) as add_progress,
        ):
            # Ranking reads the whole input first, which would stall a pipe.
            is_pipe = not all(path and path.is_file() for path in input_paths)
            ranked = map(RankedBatch, batches) if is_pipe else rank_batches(classifier, batches)
            for parsed, priorities in ranked:
                result = classifier.predict_texts(build_inputs(parsed.texts, parsed.contexts))
                held_out.replace_predictions(parsed, result.labels, result.probabilities)
                review = columns.compute_review(
                    result.labels, result.probabilities, parsed.labels, priorities
                )
                values = columns.build_columns(result.labels, result.probabilities, review)
                row_count = len(parsed.batch)
                writer.write_batch(
                    parsed.batch, [expand_column(x, parsed.indices, row_count) for x in values]
                )
                summaries[id(parsed.batch.table)].add_batch(parsed, review)
                add_progress(row_count)
    if args.output:
        _print_summaries(str(args.output), parsers, list(summaries.values()))
    if held_out.replaced_count:
        print_status(
            f"The model has learned {format_count(held_out.replaced_count, 'labelled row')} of the "
            "input, so their predictions are cross-validated."
        )


def _print_summaries(
    output_name: str, parsers: Sequence[RowParser], summaries: Sequence[ReviewSummary]
) -> None:
    for parser, summary in zip(parsers, summaries):
        origin = f" from {parser.table.name}" if len(parsers) > 1 else ""
        print_status(
            f"{output_name}: {format_count(summary.row_count, 'row')} labelled{origin}, "
            f"{parser.skipped_rows.row_count:,} skipped"
        )
        if advice := summary.format_advice():
            print_status(advice)
