"""Evaluating a model and presenting the result, for `train` and `evaluate`."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...inspection.evaluation import Evaluation
from ...pipeline.classifier.component import Classifier
from ..accuracy_estimate import AccuracyEstimate
from ..console import print_json, print_result, print_status, show_progress
from ..dataset.row_parser import ParsedRow
from ..pipelines import LoadedPipeline, get_row_groups, get_row_inputs, get_row_labels
from .html import write_report


class ReportOptions(NamedTuple):
    """How to present an evaluation. `data_name` names the evaluated data in the HTML report."""

    data_name: str
    html_path: Path | None
    as_json: bool
    estimate: AccuracyEstimate | None = None


def cross_validate_rows(
    classifier: Classifier, rows: Sequence[ParsedRow], fold_count: int
) -> Evaluation:
    """Cross-validate on the stored examples, with the groups of `rows` if they have any."""
    with show_progress("Cross-validating", show_count=False):
        return classifier.evaluate(folds=fold_count, groups=get_row_groups(rows))


def report_cross_validation(
    pipeline: LoadedPipeline, rows: Sequence[ParsedRow], options: ReportOptions, *, fold_count: int
) -> None:
    """Cross-validate on the stored examples and present the result.

    pipeline (LoadedPipeline): The model.
    rows (Sequence[ParsedRow]): The training rows, if available, for their texts and groups.
    options (ReportOptions): The outputs.
    fold_count (int): The number of folds.
    RAISES (ValueError): If there are too few distinct examples or groups.
    """
    evaluation = cross_validate_rows(pipeline.classifier, rows, fold_count)
    _present_evaluation(pipeline, evaluation, rows, options)


def report_test_scores(
    pipeline: LoadedPipeline, rows: Sequence[ParsedRow], options: ReportOptions
) -> None:
    """Evaluate on test rows and present the result.

    pipeline (LoadedPipeline): The model.
    rows (Sequence[ParsedRow]): The labelled test rows.
    options (ReportOptions): The outputs.
    RAISES (ValueError): If the model has learned every row.
    """
    classifier = pipeline.classifier
    if unknown_labels := {*(row.labels or ()) for row in rows}.difference(classifier.labels):
        print_status(
            f"The model lacks the labels {sorted(unknown_labels)!r:.200}, so their rows count as "
            "errors."
        )
    with show_progress("Evaluating", len(rows)) as add_progress:
        evaluation = classifier.evaluate(
            get_row_inputs(rows), get_row_labels(classifier, rows), progress=add_progress
        )
    results = [result | {"id": rows[int(result["id"])].id} for result in evaluation.rows]
    _present_evaluation(pipeline, copy.replace(evaluation, rows=results), rows, options)


def _present_evaluation(
    pipeline: LoadedPipeline,
    evaluation: Evaluation,
    rows: Sequence[ParsedRow],
    options: ReportOptions,
) -> None:
    estimate = options.estimate
    summary = _format_estimate(estimate, pipeline.classifier) if estimate else ""
    if options.html_path:
        rows_by_id = {row.id: row for row in rows}
        write_report(
            options.html_path, pipeline, evaluation, rows_by_id, options.data_name, summary
        )
        print_status(f"Wrote the report to {options.html_path}")
    none_results = [result for result in evaluation.rows if not result["gold"]]
    none_counts = None
    if none_results and not pipeline.classifier.multi_label:
        rejected_count = sum(not result["predicted"] for result in none_results)
        none_counts = {"rows": len(none_results), "rejected": rejected_count}
    if options.as_json:
        extras = {"none": none_counts, "estimate": estimate.to_dict() if estimate else None}
        print_json(evaluation.to_dict() | extras)
        return
    if summary:
        print_result(f"{summary}\n")
    print_result(str(evaluation))
    if none_counts:
        print_result(
            '\nGave no label to {rejected:,} of {rows:,} "none" rows'.format(**none_counts)
        )


def _format_estimate(estimate: AccuracyEstimate, classifier: Classifier) -> str:
    row_count = estimate.labelled_count + estimate.unlabelled_count
    stage = ", before learning from the unlabelled ones" if classifier.inferred_labels else ""
    return (
        f"Estimated accuracy {estimate.accuracy:.0%} on all {row_count:,} rows{stage}.\n"
        f"The figures below cover only the {estimate.labelled_count:,} labelled rows, so they are "
        "too low if review selected hard ones."
    )
