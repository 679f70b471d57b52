"""`hdspace evaluate`."""

from argparse import Namespace

from ..dataset.labelled_rows import read_labelled_rows
from ..pipelines import load_classifier
from ..reports.evaluation import ReportOptions, report_cross_validation, report_test_scores
from ..reports.html import check_report_path
from .options import build_data_source


def run_command(args: Namespace) -> None:
    """Evaluate a model on labelled files, or without any by cross-validation."""
    check_report_path(args.html)
    pipeline = load_classifier(args.model)
    options = ReportOptions(
        data_name=", ".join(path.name for path in args.files) or "the model's stored examples",
        html_path=args.html,
        as_json=args.json,
    )
    if args.files:
        schema = pipeline.schema.drop_training_columns()
        source = build_data_source(args, args.files, schema, pipeline.nlp)
        rows = read_labelled_rows(source, pipeline.classifier.labels)
        report_test_scores(pipeline, rows, options)
    else:
        report_cross_validation(pipeline, [], options, fold_count=args.folds)
