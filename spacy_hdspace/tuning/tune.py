"""`tune_pipeline`: read the texts once, search, test the choice, and train on all rows."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from spacy.language import Language

from ..pipeline.classifier.component import Classifier
from ..pipeline.classifier.example_builder import ExampleBuilder
from ..pipeline.classifier.inputs import (
    ProgressCallback,
    TrainingInput,
    materialize_iterable,
    validate_training_input,
)
from ..pipeline.texts import Text
from ..prototypes.example_ids import make_unique_ids
from ..validation import check_number
from .candidates import Candidate, build_search_space, convert_examples
from .evaluator import CandidateEvaluator
from .pipeline_copy import PipelineCopy, find_classifier
from .report import META_KEY, TuningReport
from .scores import compute_gain
from .search import CoordinateSearch

_MAX_TIMEOUT = 1e6
# The weight that an optional family is read with. It also sets the family's turn in the search.
_OPTIONAL_FAMILY_WEIGHT = 0.8


def tune_pipeline(
    nlp: Language,
    texts: Iterable[Text],
    labels: Iterable,
    timeout: float = 60,
    *,
    ids: Iterable[str | int] | None = None,
    weights: Iterable[float] | None = None,
    groups: Iterable | None = None,
    name: str | None = None,
    progress: ProgressCallback | None = None,
) -> Language:
    """Choose family weights, `cost` and `rarity` by cross-validation, and train with them.

    The configured settings are retained unless the gain exceeds its noise.

    nlp (Language): A pipeline with an encoder and a classifier. It is not modified, and the
        classifier's examples are not used.
    texts (Iterable[Text]): Strings, Docs or spans. Each is read once.
    labels (Iterable): As for `Classifier.learn`. None marks a text that fits no label.
    timeout (float): Seconds for the search. Reading the texts and up to three trainings add to it.
    ids (Iterable[str | int] | None): As for `Classifier.learn`.
    weights (Iterable[float] | None): As for `Classifier.learn`. They also weight the scores.
    groups (Iterable | None): A group per text, such as its author. A group stays in one fold.
    name (str | None): The classifier to tune, if the pipeline has several.
    progress (ProgressCallback | None): Called with the number of texts just read.
    RETURNS (Language): A new pipeline, trained on all rows. Its config has the chosen settings,
        and `TuningReport.from_pipeline` reads its report.
    RAISES (TypeError): If an argument is not a sequence of rows.
    RAISES (ValueError): If a component is missing, a row is invalid, or there are fewer than 10
        distinct texts or groups.
    """
    check_number("timeout", timeout, 0, _MAX_TIMEOUT)
    classifier = find_classifier(nlp, name)
    rows = _validate_rows(classifier, texts, labels, ids, weights)
    group_list = None if groups is None else materialize_iterable("groups", groups, len(rows.texts))

    pipeline = PipelineCopy(nlp, classifier)
    optional_families = pipeline.list_optional_families()
    pipeline.replace_encoder(dict.fromkeys(optional_families, _OPTIONAL_FAMILY_WEIGHT))
    example_ids = rows.ids or make_unique_ids(rows.compute_content_ids(), {})
    examples = ExampleBuilder(pipeline.encoder, progress).build_examples(rows, example_ids)
    data = pipeline.classifier.training_context.build_training_data(examples)

    space = build_search_space(data, optional_families)
    evaluator = CandidateEvaluator(data, group_list, space.baseline)
    result = CoordinateSearch(space, evaluator.cross_validate, timeout).run_search()
    changes = _list_changes(space.baseline, result.candidate)
    baseline_score = evaluator.score_test_rows(space.baseline).metric
    score = evaluator.score_test_rows(result.candidate).metric
    report = TuningReport(
        metric="micro_f1" if classifier.multi_label else "accuracy",
        changes=changes,
        baseline_score=baseline_score.value,
        score=score.value,
        standard_error=compute_gain(score, baseline_score).standard_error,
        test_row_count=len(evaluator.test_rows),
        candidate_count=result.candidate_count,
        timed_out=result.timed_out,
    )

    settings = dict(changes)
    pipeline.replace_encoder(settings.pop("weights", {}))
    pipeline.replace_classifier(settings)
    final_examples = convert_examples(examples, data.space, pipeline.encoder.space)
    pipeline.classifier.learn_examples(final_examples)
    pipeline.nlp.meta[META_KEY] = report.to_dict()
    return pipeline.nlp


def _validate_rows(
    classifier: Classifier,
    texts: Iterable[Text],
    labels: Iterable,
    ids: Iterable[str | int] | None,
    weights: Iterable[float] | None,
) -> TrainingInput:
    """Validate the arguments as `learn` does, but accept None as the label of a "none" example."""
    if isinstance(labels, set | frozenset):
        raise TypeError("labels is a set, so its order is arbitrary. Pass a list.")
    values = materialize_iterable("labels", labels)
    # Rows are not omitted, so that errors have the caller's row indices.
    placeholder = next((value for value in values if value is not None), None)
    rows = validate_training_input(
        texts,
        [placeholder if value is None else value for value in values],
        ids=ids,
        weights=weights,
        known_labels=(),
        multi_label=classifier.multi_label,
        max_length=classifier.nlp.max_length,
    )
    label_lists = [() if value is None else names for value, names in zip(values, rows.labels)]
    if not any(label_lists):
        raise ValueError("There are no labelled texts to tune on. Pass texts and their labels.")
    return replace(rows, labels=label_lists)


def _list_changes(baseline: Candidate, chosen: Candidate) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for parameter, value in chosen.items():
        if value != baseline[parameter]:
            section = changes.setdefault("weights", {}) if parameter.is_family else changes
            section[parameter.name] = value
    return changes
