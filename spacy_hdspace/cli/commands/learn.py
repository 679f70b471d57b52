"""`hdspace learn`."""

import copy
from argparse import Namespace
from collections.abc import Container, Sequence
from itertools import count

from ...pipeline.classifier.component import Classifier
from ..console import format_count, print_status
from ..dataset.labelled_rows import read_labelled_rows
from ..dataset.row_parser import ParsedRow
from ..example_matching import get_example_label_sets, match_examples
from ..pipelines import get_row_inputs, learn_rows, update_saved_pipeline
from .options import build_data_source


def run_command(args: Namespace) -> None:
    """Add labelled rows to a saved model, replacing the examples that it has for them."""
    with update_saved_pipeline(args.model) as pipeline:
        classifier = pipeline.classifier
        schema = copy.replace(
            pipeline.schema,
            id_column=args.id_column or pipeline.schema.id_column,
            weight_column=args.weight_column or pipeline.schema.weight_column,
            require_weights=bool(args.weight_column),
        )
        source = build_data_source(args, args.files, schema, pipeline.nlp)
        rows = read_labelled_rows(source, classifier.labels)
        old_labels = set(classifier.labels)
        label_sets = get_example_label_sets(classifier)
        if schema.id_column:
            matches = [row.id if row.id in label_sets else None for row in rows]
            same_content = _find_same_content(classifier, rows) if label_sets else set()
        else:
            matches = match_examples(classifier, rows)
            same_content = set(matches)
            rows = _assign_ids(rows, matches, label_sets)
        changed_rows = [
            row
            for row in rows
            if args.weight_column
            or row.id not in same_content
            or label_sets[row.id] != frozenset(row.labels or ())
        ]
        learn_rows(classifier, changed_rows)
    added_count = matches.count(None)
    print_status(
        f"{args.model}: {format_count(added_count, 'example')} added, "
        f"{len(changed_rows) - added_count:,} replaced, {len(rows) - len(changed_rows):,} unchanged"
    )
    if new_labels := sorted(set(classifier.labels) - old_labels):
        print_status(f"New labels: {new_labels!r:.500}")
    if changed_rows and classifier.inferred_labels:
        print_status(
            "The model's inferred labels predate these rows and can outweigh them. Run `hdspace "
            "train` on all sheets to infer them again."
        )


def _find_same_content(classifier: Classifier, rows: Sequence[ParsedRow]) -> set[str | None]:
    """Return the ids of the rows whose stored example has the same text and context."""
    candidates = classifier.find_examples(get_row_inputs(rows))
    return {row.id for row, example_ids in zip(rows, candidates) if row.id in example_ids}


def _assign_ids(
    rows: Sequence[ParsedRow], matches: Sequence[str | None], used_ids: Container[str]
) -> list[ParsedRow]:
    """Give each row its example's id, or else an unused one.

    A later file may reuse a name such as "inbox.csv", and its rows must not replace the old ones.
    """

    def find_unused_id(base_id: str) -> str:
        candidates = (f"{base_id}+{number}" if number else base_id for number in count())
        return next(candidate for candidate in candidates if candidate not in used_ids)

    return [row._replace(id=match or find_unused_id(row.id)) for row, match in zip(rows, matches)]
