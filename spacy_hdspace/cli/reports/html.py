"""The HTML report: one file, with no scripts and no external resources."""

import datetime as dt
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
lazy import jinja2

from ...atomic_io import write_bytes_atomically
from ...inspection.evaluation import Evaluation
from ...inspection.rendering import TokenEffect, render_token_highlights
from ..console import truncate_text
from ..dataset.row_parser import ParsedRow
from ..output_paths import check_output_file
from ..pipelines import LoadedPipeline, create_doc

_GENERATOR_TAG = b'<meta name="generator" content="spacy_hdspace">'
_MAX_ERRORS = 25
_MAX_CONFUSIONS = 12
_MAX_MATRIX_LABELS = 80
_MAX_TOKENS = 300
_MAX_WORDS = 4
# Labels are never blank, so this value cannot collide with one.
_NO_LABEL = ""


class _MatrixCell(NamedTuple):
    row: int
    column: int
    row_count: int
    share: float


class _ConfusionMatrix(NamedTuple):
    labels: list[str]
    omitted_count: int
    cells: list[_MatrixCell]


class _ErrorExplanation(NamedTuple):
    """`words` are those that contributed most to the error, with their contributions."""

    highlighted_html: str
    is_truncated: bool
    words: list[tuple[str, float]]


def check_report_path(path: Path | None) -> None:
    """Raise ValueError unless `path` is None, a new file or an earlier report."""
    if path is None:
        return
    check_output_file(path, [None], force=True)
    if path.exists():
        with path.open("rb") as file:
            if (prefix := file.read(500)) and _GENERATOR_TAG not in prefix:
                raise ValueError(f"{path} exists and is not a report. Choose another path.")


def write_report(
    path: Path,
    pipeline: LoadedPipeline,
    evaluation: Evaluation,
    rows: Mapping[str, ParsedRow],
    data_name: str,
    summary: str,
) -> None:
    """Write the HTML report atomically.

    path (Path): The output file.
    pipeline (LoadedPipeline): The evaluated model.
    evaluation (Evaluation): The result.
    rows (Mapping[str, ParsedRow]): The evaluated rows by id, as far as their texts are available.
    data_name (str): The name of the evaluated data.
    summary (str): Plain text to show before the figures. It may be empty.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent="{:.1%}".format, number="{:,}".format, truncate_text=truncate_text
    )
    pair_counts = _count_label_pairs(evaluation)
    confusions = [(*pair, count) for pair, count in pair_counts.most_common() if pair[0] != pair[1]]
    errors = sorted(
        (x for x in evaluation.rows if not x["correct"]), key=lambda x: -x["confidence"]
    )
    listed_errors = []
    for error in errors[:_MAX_ERRORS]:
        row = rows.get(str(error["id"]))
        # The saved model has learned a cross-validated row, so it would explain another decision.
        explanation = (
            None if not row or evaluation.cross_validated else _explain_error(pipeline, error, row)
        )
        listed_errors.append({**error, "text": row and row.text, "explanation": explanation})
    page = environment.get_template("report.html").render(
        # The directory's name only: a report is shared, and a full path may name its user.
        model_name=Path(pipeline.name).resolve().name,
        language=pipeline.nlp.lang,
        data_name=data_name,
        summary=summary,
        date=dt.date.today().isoformat(),
        evaluation=evaluation,
        multi_label=pipeline.classifier.multi_label,
        labels=sorted(evaluation.per_label.items(), key=lambda x: (not x[1]["rows"], x[1]["f1"])),
        confusions=confusions[:_MAX_CONFUSIONS],
        matrix=_build_confusion_matrix(pair_counts),
        error_count=len(errors),
        errors=listed_errors,
    )
    write_bytes_atomically(path, page.encode(errors="replace"))


def _count_label_pairs(evaluation: Evaluation) -> Counter[tuple[str, str]]:
    """Count (gold, predicted) pairs. Each false negative pairs with each false positive."""
    pair_counts: Counter[tuple[str, str]] = Counter()
    for row in evaluation.rows:
        gold = row["gold"] or [_NO_LABEL]
        predicted = row["predicted"] or [_NO_LABEL]
        pair_counts.update((label, label) for label in gold if label in predicted)
        if not row["correct"]:
            false_negatives = [label for label in gold if label not in predicted] or [_NO_LABEL]
            false_positives = [label for label in predicted if label not in gold] or [_NO_LABEL]
            pair_counts.update((a, b) for a in false_negatives for b in false_positives)
    return pair_counts


def _build_confusion_matrix(pair_counts: Counter[tuple[str, str]]) -> _ConfusionMatrix:
    row_totals: Counter[str] = Counter()
    error_counts: Counter[str] = Counter()
    for (gold, predicted), count in pair_counts.items():
        row_totals[gold] += count
        error_counts.update(dict.fromkeys((gold, predicted), count * (gold != predicted)))
    labels = sorted(
        (label for label, _ in error_counts.most_common(_MAX_MATRIX_LABELS)),
        key=lambda label: (label == _NO_LABEL, label.casefold()),
    )
    indices = {label: index for index, label in enumerate(labels)}
    cells = [
        _MatrixCell(indices[gold], indices[predicted], count, count / row_totals[gold])
        for (gold, predicted), count in pair_counts.items()
        if gold in indices and predicted in indices
    ]
    return _ConfusionMatrix(labels, len(error_counts) - len(labels), cells)


def _explain_error(
    pipeline: LoadedPipeline, error: Mapping[str, Any], row: ParsedRow
) -> _ErrorExplanation:
    """Give each token its contribution to the gold label minus that to the predicted label."""
    classifier = pipeline.classifier
    doc = pipeline.nlp(create_doc(pipeline.nlp, row))
    false_negatives = [x for x in error["gold"] if x not in error["predicted"]]
    false_positives = [x for x in error["predicted"] if x not in error["gold"]]
    effects = np.zeros(len(doc))
    for sign, labels in ((1, false_negatives), (-1, false_positives)):
        if label := next((label for label in labels if label in classifier.labels), None):
            tokens = classifier.explain(doc, label, nearest=0).tokens
            effects += [sign * token["contribution"] for token in tokens]
    # A token's contribution includes its character n-grams, so the report needs no fragments.
    word_effects: dict[str, float] = {}
    for token, effect in zip(doc, effects.tolist()):
        if not token.is_punct and not token.is_space:
            word_effects[token.lower_] = word_effects.get(token.lower_, 0) - effect
    words = sorted(word_effects.items(), key=lambda item: -item[1])[:_MAX_WORDS]
    return _ErrorExplanation(
        highlighted_html=render_token_highlights(
            TokenEffect(token.text, token.whitespace_, effect)
            for token, effect in zip(doc[:_MAX_TOKENS], effects.tolist())
        ),
        is_truncated=len(doc) > _MAX_TOKENS,
        words=[(word, effect) for word, effect in words if effect >= 0.005],
    )
