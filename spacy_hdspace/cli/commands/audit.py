"""`hdspace audit`."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..console import format_count, print_json, print_status, show_progress
from ..dataset.columns import has_label_columns
from ..dataset.data_source import DataSource
from ..dataset.labelled_rows import get_unique_name
from ..dataset.row_parser import ParsedRow
from ..example_matching import get_example_label_sets, match_examples
from ..pipelines import LoadedPipeline, load_classifier
from ..reports.audit import AUDIT_COLUMN_NAMES, build_audit_cells, print_audit, serialize_audit
from ..table_output import TableOutput
from ..tables.table import RowBatch, Table
from .options import build_data_source, get_input_paths


class _MatchedBatch(NamedTuple):
    """`example_ids` has the id of each row's stored example, or None."""

    batch: RowBatch
    example_ids: list[str | None]


def run_command(args: Namespace) -> None:
    """List likely labelling errors, and optionally write them into a copy of the training file."""
    if args.output and not args.files:
        raise ValueError("--output writes a copy of the training file. Pass that file too.")
    output = TableOutput(args.output, get_input_paths(args.files), force=args.force)
    pipeline = load_classifier(args.model)
    with show_progress("Auditing", show_count=False):
        audit = pipeline.classifier.audit()
    example_rows: Mapping[str, ParsedRow] = {}
    if args.files:
        schema = pipeline.schema.drop_training_columns()
        source = build_data_source(args, args.files, schema, pipeline.nlp)
        with source.open_tables() as tables:
            batches, example_rows = _match_tables(pipeline, source, tables)
            if args.output:
                cells = build_audit_cells(audit, example_rows)
                blank = (None,) * len(AUDIT_COLUMN_NAMES)
                with output.open_writer(
                    tables, AUDIT_COLUMN_NAMES, schema.label_separator
                ) as writer:
                    for batch, example_ids in batches:
                        rows = [cells.get(example_id or "", blank) for example_id in example_ids]
                        writer.write_batch(batch, [list(column) for column in zip(*rows)])
                print_status(f"Wrote the findings to {args.output}")
    if args.json:
        print_json(serialize_audit(audit, example_rows))
    else:
        print_audit(audit, example_rows, max_findings=args.limit)


def _match_tables(
    pipeline: LoadedPipeline, source: DataSource, tables: Sequence[Table]
) -> tuple[list[_MatchedBatch], dict[str, ParsedRow]]:
    """Read all tables. Returns their batches, and the row of each example that they contain."""
    batches = []
    rows = []
    slots = []
    for table in tables:
        parser = source.create_parser(table)
        table_name = get_unique_name(table, tables)
        for parsed in parser.iter_batches():
            batches.append(_MatchedBatch(parsed.batch, [None] * len(parsed.batch)))
            for index, row in parser.split_batch(parsed, table_name).items():
                if row.labels is not None or row.negated_labels:
                    rows.append(row)
                    slots.append((batches[-1], index))
    if not any(has_label_columns(table, source.schema) for table in tables):
        raise ValueError(f"{tables[0].name} has no label column. Name it with --label-column.")
    label_sets = get_example_label_sets(pipeline.classifier)
    example_rows = {}
    matches = match_examples(pipeline.classifier, rows)
    for row, (batch, index), example_id in zip(rows, slots, matches):
        # A finding about the learned label does not apply to a row that has been relabelled.
        if example_id and label_sets[example_id] == frozenset(row.labels or ()):
            batch.example_ids[index] = example_id
            example_rows[example_id] = row
    if missing_count := len(label_sets) - len(example_rows):
        print_status(
            f"The input has changed or is not the training data: it lacks "
            f"{format_count(missing_count, 'example')}. Update the model with `hdspace learn` or "
            "`hdspace train` to audit the current rows."
        )
    return batches, example_rows
