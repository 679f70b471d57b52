"""`hdspace train`."""

import copy
from argparse import Namespace
from collections.abc import Mapping
from typing import cast

from spacy.language import Language

from ...features.doc_data.word_vector_cache import has_floret_vectors, has_word_vectors
from ...pipeline.classifier.component import Classifier
from ...pipeline.export import check_destination, save
from ..accuracy_estimate import AccuracyEstimate, estimate_accuracy, has_enough_unlabelled_rows
from ..arguments import TUNING_TIMEOUT
from ..console import print_status
from ..dataset.column_schema import META_KEY, ColumnSchema
from ..dataset.descriptions import read_descriptions
from ..dataset.labelled_rows import TrainingRows, read_labelled_rows, read_training_rows
from ..output_paths import check_writable
from ..pipelines import (
    LoadedPipeline,
    create_blank_pipeline,
    get_row_inputs,
    learn_rows,
    load_pipeline,
)
from ..reports.evaluation import (
    ReportOptions,
    cross_validate_rows,
    report_cross_validation,
    report_test_scores,
)
from ..reports.html import check_report_path
from ..training import learn_unlabelled_rows, tune_on_rows
from .options import build_data_source, build_training_schema

_CLASSIFIER_NAME = "hdspace_textcat"


def run_command(args: Namespace) -> None:
    """Train a new model, save it and evaluate it."""
    _check_outputs(args)
    nlp = _load_base_pipeline(args)
    learns_unlabelled = bool(args.learn_unlabelled or args.teacher)
    schema = copy.replace(
        build_training_schema(args),
        id_column=args.id_column,
        weight_column=args.weight_column,
        group_column=args.group_column,
    )
    source = build_data_source(args, args.files, schema, nlp)
    descriptions = read_descriptions(args.descriptions, source) if args.descriptions else {}
    rows = read_training_rows(
        source,
        descriptions,
        require_label_columns=not (learns_unlabelled or descriptions),
        require_labelled_rows=not descriptions,
    )
    _check_rows(args, rows, descriptions)
    nlp.meta[META_KEY] = source.schema.to_dict()
    schema = ColumnSchema.from_meta(nlp.meta, multi_label=schema.multi_label)
    test_rows = []
    if args.test:
        test_source = build_data_source(args, [args.test], schema.drop_training_columns(), nlp)
        test_rows = read_labelled_rows(test_source, rows.collect_labels().union(descriptions))

    classifier = _train_classifier(args, nlp, rows, multi_label=schema.multi_label)
    if descriptions:
        classifier.learn_descriptions(descriptions)
    estimate = None
    if not (args.test or args.no_evaluate):
        # Inferred labels would inflate the confidence on the unlabelled rows, so this comes first.
        estimate = _estimate_row_accuracy(classifier, rows, args.folds)
    if learns_unlabelled:
        learn_unlabelled_rows(classifier, rows, args.teacher)
    save(classifier.nlp, args.output, predict_only=args.predict_only)
    print_status(f"Saved the model in {args.output}")

    pipeline = LoadedPipeline(str(args.output), classifier.nlp, classifier, schema)
    options = ReportOptions(
        data_name=", ".join(path.name for path in ([args.test] if args.test else args.files)),
        html_path=args.html,
        as_json=args.json,
        estimate=estimate,
    )
    if args.test:
        report_test_scores(pipeline, test_rows, options)
    elif not args.no_evaluate:
        try:
            report_cross_validation(pipeline, rows.labelled, options, fold_count=args.folds)
        except ValueError as error:
            # The model is saved, so too few rows is a failure only if a report was requested.
            if args.html or args.json:
                raise
            print_status(f"Could not cross-validate. {error}")


def _train_classifier(
    args: Namespace, nlp: Language, rows: TrainingRows, *, multi_label: bool
) -> Classifier:
    """Add the components to `nlp`. With `--tune`, the result belongs to a copy of `nlp`."""
    settings = {
        "method": args.method,
        "multi_label": multi_label,
        "class_balance": args.class_balance,
        "reject": args.reject,
    }
    config = {name: value for name, value in settings.items() if value is not None}
    nlp.add_pipe("hdspace", config={"sentence_model": args.sentence_model})
    classifier = cast(Classifier, nlp.add_pipe(_CLASSIFIER_NAME, config=config))
    if args.tune or args.tune_timeout:
        tuned = tune_on_rows(classifier, rows.labelled, args.tune_timeout or TUNING_TIMEOUT)
        return cast(Classifier, tuned.get_pipe(_CLASSIFIER_NAME))
    learn_rows(classifier, rows.labelled)
    return classifier


def _estimate_row_accuracy(
    classifier: Classifier, rows: TrainingRows, fold_count: int
) -> AccuracyEstimate | None:
    if not has_enough_unlabelled_rows(len(rows.labelled), len(rows.unlabelled)):
        return None
    try:
        evaluation = cross_validate_rows(classifier, rows.labelled, fold_count)
    except ValueError:
        # The evaluation of the saved model reports the cause.
        return None
    return estimate_accuracy(classifier, evaluation, get_row_inputs(rows.unlabelled))


def _check_rows(args: Namespace, rows: TrainingRows, descriptions: Mapping[str, object]) -> None:
    if (args.learn_unlabelled or args.teacher) and not rows.unlabelled:
        option = "--teacher" if args.teacher else "--learn-unlabelled"
        raise ValueError(f"{option} needs unlabelled rows. Add a file of them, or omit {option}.")
    labels = rows.collect_labels()
    if labels and (described_only := sorted(descriptions.keys() - labels)):
        print_status(f"These labels have a description but no row: {described_only!r:.500}")


def _check_outputs(args: Namespace) -> None:
    output_directory = args.output.resolve()
    check_destination(output_directory, predict_only=args.predict_only)
    check_writable(output_directory)
    for path in filter(None, (*args.files, args.test, args.html, args.descriptions)):
        if path.resolve().is_relative_to(output_directory):
            raise ValueError(f"{path} is inside {args.output}, which training replaces. Move it.")
    if args.no_evaluate and (args.html or args.json):
        raise ValueError("--no-evaluate cannot be combined with --html or --json.")
    check_report_path(args.html)


def _load_base_pipeline(args: Namespace) -> Language:
    name = args.model or args.vectors
    if not name:
        return create_blank_pipeline(args.lang)
    nlp = load_pipeline(name)
    if args.lang not in (None, nlp.lang):
        raise ValueError(f"{name} is for {nlp.lang!r}, not {args.lang!r}. Remove --lang.")
    if any(nlp.get_pipe_meta(x).factory.startswith("hdspace") for x in nlp.component_names):
        raise ValueError(
            f"{name} already has an hdspace component. Pass a base pipeline such as "
            "en_core_web_sm, or add examples with `hdspace learn`."
        )
    if args.vectors:
        if not (has_word_vectors(nlp.vocab) or has_floret_vectors(nlp.vocab)):
            raise ValueError(f"{name} has no word vectors. Pass a pipeline such as en_core_web_lg.")
        # The tokenizer stays, since in Chinese or Japanese the vectors are keyed by its words.
        for component_name in nlp.component_names:
            nlp.remove_pipe(component_name)
    return nlp
