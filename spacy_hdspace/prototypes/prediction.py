"""From records to scores, and from scores to labels, including "none of these"."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..vsa.encoding import encode_records
from ..vsa.jit import compile_buffer_kernel, compile_inline
from ..vsa.ragged import SparseVectors
from ..vsa.records import FeatureRecords, WordVectors
from ..vsa.space import EncodingKind
from .calibration import COVERAGE_WEIGHT
from .model import Model

type Decision = str | list[str] | None

# Bits of a row's flags.
NO_FEATURES = 1
WORDLESS = 2  # only punctuation and whitespace
UNKNOWN_CONTENT = 4  # coverage < LOW_COVERAGE and content coverage < min_content_coverage

LOW_COVERAGE = 0.4
# A wordless text gets a label only if an almost identical text was learned.
_MIN_WORDLESS_COVERAGE = 0.9


class ScoredRows(NamedTuple):
    """The input of `decide_labels`. All arrays are C-contiguous.

    scores (np.ndarray): float32, with one column per intercept of `model.prototypes`: the labels,
        then "none" if the model has that prototype.
    coverage (np.ndarray): float32 (row_count,).
    flags (np.ndarray): uint8 (row_count,), of NO_FEATURES, WORDLESS and UNKNOWN_CONTENT.
    """

    scores: np.ndarray
    coverage: np.ndarray
    flags: np.ndarray


class RejectionRule(NamedTuple):
    """The parameters of `select_best_label`.

    typicality_offsets (np.ndarray): What each label adds to the typicality when it is the best.
    score_ceiling (float): The most that the best score adds to the typicality.
    min_content_coverage (float): The limit for UNKNOWN_CONTENT, for kernels that set flags.
    cutoff (float): The minimum typicality.
    is_enabled (bool): If false, only rows with NO_FEATURES are rejected.
    has_none_column (bool): Whether the scores of the labels are followed by that of "none".
    """

    typicality_offsets: np.ndarray
    score_ceiling: float
    min_content_coverage: float
    cutoff: float
    is_enabled: bool
    has_none_column: bool


class Decisions(NamedTuple):
    """Each row's label (None if rejected, a list if multi-label) and typicality."""

    labels: list[Decision]
    typicality: np.ndarray


class Predictions(NamedTuple):
    """`Decisions`, and float32 probabilities of shape (row_count, label_count)."""

    labels: list[Decision]
    probabilities: np.ndarray
    typicality: np.ndarray


def score_records(
    model: Model,
    records: FeatureRecords,
    word_vectors: WordVectors,
    is_wordless: Sequence[bool],
    content_role_ids: Sequence[int],
) -> ScoredRows:
    """Encode and score records.

    model (Model): The model to score with.
    records (FeatureRecords): Unweighted records, one row per text.
    word_vectors (WordVectors): The word vectors that the records refer to.
    is_wordless (Sequence[bool]): Whether each text has only punctuation and whitespace.
    content_role_ids (Sequence[int]): The roles that carry a text's topic. Syntax, shapes and
        context do not, since they also match gibberish.
    RETURNS (ScoredRows): The scores, coverage and flags.
    """
    vectors = encode_records(model.space, records, word_vectors)
    return score_encoded_records(
        model, records, vectors, word_vectors, is_wordless, content_role_ids
    )


def score_encoded_records(
    model: Model,
    records: FeatureRecords,
    vectors: SparseVectors,
    word_vectors: WordVectors,
    is_wordless: Sequence[bool],
    content_role_ids: Sequence[int],
) -> ScoredRows:
    """Run `score_records` for a caller that has already encoded `records` as `vectors`.

    RETURNS (ScoredRows): The scores, coverage and flags.
    """
    scores, coverage = model.prototypes.score_vectors(vectors)
    flags = np.array(is_wordless, np.uint8) * np.uint8(WORDLESS)
    # Every text covers the coordinates of a dense embedding, so high coverage then proves nothing.
    coverage_limit = np.inf if EncodingKind.AXIS in model.space.kinds else LOW_COVERAGE
    if len(coverage) and coverage.min() < coverage_limit:
        # The rejection cutoff needs hundreds of examples; this check works from the first.
        flags[np.diff(records.offsets) == 0] |= NO_FEATURES
        rows = np.flatnonzero(coverage < coverage_limit)
        content = records.take_rows(rows)
        content = content.filter_items(np.isin(content.items["role"], content_role_ids))
        content_vectors = encode_records(model.space, content, word_vectors)
        content_coverage = model.prototypes.score_vectors(content_vectors).coverage
        is_unknown = content_coverage < _get_min_content_coverage(model)
        flags[rows[is_unknown & (np.diff(content.offsets) > 0)]] |= UNKNOWN_CONTENT
    return ScoredRows(scores, coverage, flags)


def decide_labels(model: Model, scored: ScoredRows, rejection_rate: float) -> Decisions:
    """Select each row's labels. Probabilities are computed only where a threshold needs them.

    model (Model): The model that the scores come from.
    scored (ScoredRows): The scores, coverage and flags.
    rejection_rate (float): The target false rejection rate; 0 disables rejection.
    RETURNS (Decisions): The labels and typicality.
    """
    scores = scored.scores
    calibration = model.calibration
    best = np.empty(len(scores), np.int64)
    typicality = np.empty(len(scores), np.float32)
    _select_best_labels(*scored, get_rejection_rule(model, rejection_rate), best, typicality)
    if calibration.multi_label:
        probabilities = calibration.compute_probabilities(scores)
        selected = calibration.select_labels(probabilities, model.thresholds)
        selected[best < 0] = False
        labels: list = [[] for _ in range(len(scores))]
        for row, column in np.argwhere(selected).tolist():
            labels[row].append(model.labels[column])
        return Decisions(labels, typicality)
    if model.manual_thresholds:
        best[calibration.compute_probabilities(scores).max(axis=1) < model.thresholds[best]] = -1
    return Decisions(model.label_lookup[best].tolist(), typicality)


def predict_scored_rows(model: Model, scored: ScoredRows, rejection_rate: float) -> Predictions:
    """Select each row's labels and compute its probabilities.

    model (Model): The model that the scores come from.
    scored (ScoredRows): The scores, coverage and flags.
    rejection_rate (float): The target false rejection rate; 0 disables rejection.
    RETURNS (Predictions): The labels, probabilities and typicality.
    """
    labels, typicality = decide_labels(model, scored, rejection_rate)
    return Predictions(labels, model.calibration.compute_probabilities(scored.scores), typicality)


def predict_records(
    model: Model,
    records: FeatureRecords,
    word_vectors: WordVectors,
    rejection_rate: float,
    is_wordless: Sequence[bool],
    content_role_ids: Sequence[int],
) -> Predictions:
    """Run `score_records`, then `predict_scored_rows`; the parameters are theirs.

    RETURNS (Predictions): The labels, probabilities and typicality.
    """
    scored = score_records(model, records, word_vectors, is_wordless, content_role_ids)
    return predict_scored_rows(model, scored, rejection_rate)


def get_rejection_rule(model: Model, rejection_rate: float) -> RejectionRule:
    """Return the parameters of `select_best_label`.

    model (Model): The model.
    rejection_rate (float): The target false rejection rate; 0 disables rejection.
    RETURNS (RejectionRule): The parameters.
    """
    return RejectionRule(
        typicality_offsets=model.typicality_offsets,
        score_ceiling=model.calibration.score_ceiling,
        min_content_coverage=_get_min_content_coverage(model),
        cutoff=model.calibration.get_rejection_cutoff(rejection_rate),
        is_enabled=rejection_rate > 0,
        has_none_column=len(model.prototypes.intercepts) > len(model.labels),
    )


def _get_min_content_coverage(model: Model) -> float:
    # Where the examples use most coordinates, collisions explain any coverage, even a known text's.
    return min(model.calibration.min_content_coverage, LOW_COVERAGE)


@compile_buffer_kernel
def _select_best_labels(
    scores: np.ndarray,
    coverage: np.ndarray,
    flags: np.ndarray,
    rule: RejectionRule,
    best_labels: np.ndarray,
    typicality: np.ndarray,
) -> None:
    for row in range(len(scores)):
        best_labels[row], typicality[row] = select_best_label(
            scores[row], coverage[row], flags[row], rule
        )


@compile_inline
def select_best_label(
    scores: np.ndarray, coverage: np.float32, flags: int, rule: RejectionRule
) -> tuple[int, np.float32]:
    """Select the label of one row. Only kernels can call this.

    scores (np.ndarray): One row of `ScoredRows.scores`; it may be padded.
    coverage (np.float32): The row's coverage.
    flags (int): The row's flags.
    rule (RejectionRule): The result of `get_rejection_rule`.
    RETURNS (tuple[int, np.float32]): The index of the best label, or -1 if the row is rejected,
        and the row's typicality. Thresholds are not applied.
    """
    label_count = len(rule.typicality_offsets)
    best = 0
    best_score = scores[0]
    for column in range(label_count):
        if scores[column] > best_score:
            best = column
            best_score = scores[column]
    capped_score = best_score if best_score < rule.score_ceiling else rule.score_ceiling
    typicality = np.float32(
        capped_score + COVERAGE_WEIGHT * coverage + rule.typicality_offsets[best]
    )
    is_atypical = (
        typicality < rule.cutoff
        or flags & UNKNOWN_CONTENT != 0
        or (flags & WORDLESS != 0 and coverage <= _MIN_WORDLESS_COVERAGE)
        or (rule.has_none_column and scores[label_count] > best_score)
    )
    if flags & NO_FEATURES or (rule.is_enabled and is_atypical):
        best = -1
    return best, typicality
