"""`hdspace forget`."""

from argparse import Namespace
from collections.abc import Collection

from ...pipeline.classifier.component import Classifier
from ..console import format_count, print_status
from ..dataset.selected_rows import iter_selected_rows
from ..pipelines import LoadedPipeline, get_row_inputs, update_saved_pipeline
from .options import build_data_source


def run_command(args: Namespace) -> None:
    """Remove examples from a saved model, by id or by the rows of a file."""
    if bool(args.ids) == bool(args.file) or (args.row and not args.file):
        raise ValueError("Pass either ids, or --file with any --row.")
    with update_saved_pipeline(args.model) as pipeline:
        classifier = pipeline.classifier
        if not classifier.has_examples:
            raise ValueError(f"{args.model} has no examples.")
        stored_ids = _get_stored_ids(classifier)
        if unknown_ids := [example_id for example_id in args.ids if example_id not in stored_ids]:
            hint = f" Its ids have the form {next(iter(stored_ids))!r}." if stored_ids else ""
            raise ValueError(
                f"{args.model} has no example with the ids {unknown_ids!r:.200}, so none was "
                f"removed.{hint} To select rows by their content, pass --file and --row."
            )
        ids = list(dict.fromkeys(args.ids or _find_example_ids(pipeline, args)))
        classifier.forget(ids)
    print_status(
        f"{args.model}: {format_count(len(ids), 'example')} removed, "
        f"{len(_get_stored_ids(classifier)):,} left"
    )


def _get_stored_ids(classifier: Classifier) -> Collection[str]:
    return classifier.example_labels | classifier.inferred_labels


def _find_example_ids(pipeline: LoadedPipeline, args: Namespace) -> list[str]:
    """Find every example with the text and context of a selected row."""
    schema = pipeline.schema.drop_training_columns()
    source = build_data_source(args, [args.file], schema, pipeline.nlp)
    rows = list(iter_selected_rows(source, args.row or ()))
    matches = pipeline.classifier.find_examples(get_row_inputs(rows))
    missing = [row.location for row, example_ids in zip(rows, matches) if not example_ids]
    if len(missing) == len(rows) or (missing and args.row):
        raise ValueError(
            f"{args.model} has no example for the rows {missing!r:.200}, so none was removed. If "
            "a text was edited after it was learned, pass its id."
        )
    if missing:
        print_status(f"{format_count(len(missing), 'row')} had no example: {missing!r:.200}")
    return [*example_ids for example_ids in matches]
