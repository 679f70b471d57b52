"""Inference of labels for a pool of unlabelled rows, cross-validated on the real examples.

Inference runs once without each calibration fold, and once with all examples. The held-out runs
show how many rows are out of scope, and how far the classifier's own scores should override the
inferred labels. Their labels are stored too, so that later cross-validation has no leak.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from ..prototypes.example_weights import compute_relative_weights
from ..prototypes.examples import Examples, Origin
from ..prototypes.folds import CALIBRATION_FOLD_COUNT, assign_calibration_folds, select_rows
from ..prototypes.training import train_model
from ..prototypes.training_data import TrainingData
from ..vsa.records import FeatureRecords
from .embeddings import prepare_embeddings
from .neighbours import Vectors
from .scope import compute_typicality_ranks, estimate_out_of_scope_fraction
from .self_training import LabelledRows, SelfTrainer
from .terms import build_term_matrix

# Inference holds several float32 arrays with one value per text and label.
MAX_CELL_COUNT = 2**27
# The extra weights of the classifier's own logits. Where labels do not follow topics, or examples
# are many, self-training is less accurate than the classifier, and a larger one is chosen.
_OVERRIDE_WEIGHTS = (0, 1.5, 10)
# An inferred example's weight is the probability of its label, but at least this.
_MIN_WEIGHT = 0.05
# An inferred set of labels is rarely complete, and each omission is learned as a negative.
_MULTI_LABEL_WEIGHT_FACTOR = 0.1
_MIN_KNOWN_FRACTION = 0.9
_SCORING_BATCH_SIZE = 1024


class _Run(NamedTuple):
    """The result of inference from some of the examples, for the examples and the pool.

    selections (list[csr_array]): A boolean matrix of labels for each of `_OVERRIDE_WEIGHTS`.
    confidences (list[np.ndarray]): Each row's highest probability, likewise.
    is_in_scope (np.ndarray): A boolean mask of the unlabelled rows that are typical enough.
    """

    selections: list[csr_array]
    confidences: list[np.ndarray]
    is_in_scope: np.ndarray


def check_pool_size(text_count: int, label_count: int) -> None:
    """Raise ValueError if inference would need more than MAX_CELL_COUNT scores."""
    if text_count * label_count > MAX_CELL_COUNT:
        raise ValueError(
            f"With {label_count:,} labels, the limit is {MAX_CELL_COUNT // label_count:,} "
            f"unlabelled texts, got {text_count:,}. Pass a random sample."
        )


def infer_labels(
    data: TrainingData,
    pool: Examples,
    embeddings: np.ndarray | None,
    report_progress: Callable[[int, int], object],
) -> Examples:
    """Label a pool of texts.

    data (TrainingData): The real examples and descriptions.
    pool (Examples): At least one row without labels. Each is distinct from all other rows.
    embeddings (np.ndarray | None): The teacher's vectors of the examples, then of the pool;
        zeros for an example whose text is unavailable.
    report_progress (Callable[[int, int], object]): Called with the completed and total run counts.
    RETURNS (Examples): The rows of `pool` that fit a label, marked as inferred.
    """
    report_progress(0, CALIBRATION_FOLD_COUNT + 1)
    inference = _Inference(data, pool, embeddings)
    example_count = len(data.examples)
    label_count = len(data.examples.labels)
    folds = assign_calibration_folds(data)
    final_run, fold_runs = inference.run_folds(folds, report_progress)

    error_counts = np.zeros((len(_OVERRIDE_WEIGHTS), example_count))
    for fold, run in enumerate(fold_runs):
        if run is None:
            continue
        rows = np.flatnonzero(folds == fold)
        targets = data.targets[rows].toarray()
        for index, selection in enumerate(run.selections):
            is_error = (selection[rows].toarray() != (targets > 0)) & (targets >= 0)
            error_counts[index, rows] = is_error.sum(axis=1)
    choice = choose_candidate(error_counts)

    def build_targets(run: _Run | None) -> csc_array:
        if run is None:
            return csc_array((len(pool), label_count), dtype=np.int8)
        is_in_scope = run.is_in_scope[example_count:, None]
        selection = run.selections[choice][example_count:, :label_count]
        targets = csc_array(selection * is_in_scope, dtype=np.int8)
        targets.eliminate_zeros()
        return targets

    weights = final_run.confidences[choice][example_count:].clip(min=_MIN_WEIGHT)
    if data.settings.multi_label:
        weights *= _MULTI_LABEL_WEIGHT_FACTOR
    inferred = replace(
        pool,
        labels=data.examples.labels,
        targets=build_targets(final_run),
        weights=weights.astype(np.float32),
        origins=np.full(len(pool), Origin.INFERRED, np.uint8),
        fold_targets=tuple(map(build_targets, fold_runs)),
    )
    return inferred.take_rows(np.flatnonzero(inferred.is_labelled))


def choose_candidate(error_counts: np.ndarray) -> int:
    """Choose the first candidate, unless another beats it by more than one standard error.

    error_counts (np.ndarray): Shape (candidate_count, row_count): the held-out errors.
    RETURNS (int): The index of the candidate.
    """
    gains = error_counts[0] - error_counts
    totals = gains.sum(axis=1)
    return int(np.where(totals > np.linalg.norm(gains, axis=1), totals, 0).argmax())


class _Inference:
    """The state that all runs share. Its rows are the examples, followed by the pool."""

    def __init__(self, data: TrainingData, pool: Examples, embeddings: np.ndarray | None) -> None:
        self._data = data
        self._records = FeatureRecords.concatenate([data.examples.records, pool.records])
        self._weights = compute_relative_weights(data.examples).astype(np.float32)
        terms = build_term_matrix(data.space, self._records)
        self._scope_vectors: Vectors = terms
        if embeddings is not None:
            known_fraction = embeddings[: len(data.examples)].any(axis=1).mean()
            embeddings = prepare_embeddings(embeddings, terms, data.targets)
            # An estimated embedding is a mean, and so more typical than that of any text.
            if known_fraction >= _MIN_KNOWN_FRACTION:
                self._scope_vectors = embeddings
        self._trainer = SelfTrainer(terms, embeddings, data.settings.multi_label)

    def run_folds(
        self, folds: np.ndarray, report_progress: Callable[[int, int], object]
    ) -> tuple[_Run, list[_Run | None]]:
        """Return the run with all examples, and that without each fold if it leaves a label."""
        is_labelled = self._data.examples.is_labelled
        # The fold after the last holds nothing out. An empty fold shares its run.
        final_fold = CALIBRATION_FOLD_COUNT
        rows_by_fold = {
            fold: np.flatnonzero(folds != fold)
            for fold in [*np.unique(folds[folds >= 0]).tolist(), final_fold]
            if is_labelled[folds != fold].any()
        }
        ranks_by_fold = {fold: self._compute_ranks(rows) for fold, rows in rows_by_fold.items()}
        held_out_ranks = np.concatenate(
            [
                ranks[np.flatnonzero((folds == fold) & is_labelled)]
                for fold, ranks in ranks_by_fold.items()
            ]
        )
        min_ranks = [estimate_out_of_scope_fraction(column) for column in held_out_ranks.T]
        run_by_fold = {}
        for fold, rows in rows_by_fold.items():
            is_typical = (ranks_by_fold[fold] >= min_ranks).any(axis=1)
            run_by_fold[fold] = self._run_with_rows(rows, is_typical)
            report_progress(fold + 1, final_fold + 1)
        return run_by_fold[final_fold], [
            run_by_fold.get(fold if fold in folds else final_fold) for fold in range(final_fold)
        ]

    def _compute_ranks(self, rows: np.ndarray) -> np.ndarray:
        """Rank the typicality of every row, given the examples in `rows`."""
        examples = self._data.examples
        return compute_typicality_ranks(
            self._scope_vectors,
            self._trainer.terms,
            self._get_labelled_rows(rows),
            len(examples.labels),
            len(examples),
        )

    def _run_with_rows(self, rows: np.ndarray, is_typical: np.ndarray) -> _Run:
        """Infer labels from the examples in `rows`; the other examples count as unlabelled."""
        trainer = self._trainer
        labelled = self._get_labelled_rows(rows)
        is_in_scope = is_typical.copy()
        is_in_scope[rows] = False
        classifier_logits = self._compute_classifier_logits(rows)
        logits = trainer.infer_logits(labelled, classifier_logits, is_in_scope)
        selections = []
        confidences = []
        for weight in _OVERRIDE_WEIGHTS:
            combined = logits + weight * classifier_logits
            probabilities = trainer.compute_probabilities(labelled, combined)
            best = probabilities.argmax(axis=1, keepdims=True)
            is_best = np.arange(probabilities.shape[1]) == best
            selections.append(csr_array(probabilities > 0.5 if trainer.multi_label else is_best))
            confidences.append(probabilities.max(axis=1))
        return _Run(selections, confidences, is_in_scope)

    def _get_labelled_rows(self, rows: np.ndarray) -> LabelledRows:
        return LabelledRows(
            rows=rows,
            targets=(self._data.targets[rows] > 0).toarray().astype(np.float32),
            weights=self._weights[rows],
            is_description=~self._data.examples.is_real[rows],
        )

    def _compute_classifier_logits(self, rows: np.ndarray) -> np.ndarray:
        """Train the classifier on `rows`, and score every row for each column of the targets."""
        data = self._data
        model = train_model(select_rows(data, rows))
        all_rows = np.arange(len(self._records))
        batches = np.array_split(all_rows, len(all_rows) // _SCORING_BATCH_SIZE + 1)
        scores = np.concatenate(
            [
                model.prototypes.score_vectors(
                    data.encode_records(self._records.take_rows(batch))
                ).scores
                for batch in batches
            ]
        )
        # The rows may lack some labels, or "none" examples; such a column gets the lowest score.
        label_to_column = {label: column for column, label in enumerate(data.examples.labels)}
        columns = [*(label_to_column[label] for label in model.labels), len(label_to_column)]
        logits = np.repeat(scores.min(axis=1, keepdims=True), data.targets.shape[1], axis=1)
        logits[:, columns[: scores.shape[1]]] = scores
        return logits * np.float32(model.calibration.slope)
