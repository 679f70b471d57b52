"""Splits the examples into search folds and test rows, and scores candidates on either."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..inspection.folds import assign_folds
from ..prototypes.calibration import Calibration
from ..prototypes.calibration_fit import fit_calibration
from ..prototypes.near_duplicates import find_duplicate_clusters
from ..prototypes.training import cross_validate, train_model
from ..prototypes.training_data import TrainingData
from .candidates import Candidate, apply_candidate
from .scores import Scores, compute_scores

_FOLD_COUNT = 5
_TEST_FOLD = 0
# Two for each fold, since a standard error needs two units.
_MIN_UNIT_COUNT = 2 * _FOLD_COUNT


class CandidateEvaluator:
    """Scores candidates. The search never trains on, or scores, the rows of the test fold.

    data (TrainingData): The examples, with every family enabled.
    groups (Sequence[object] | None): The group of each example. A group shares a fold.
    baseline (Candidate): The configured settings. Their model is trained at once, which also
        compiles the kernels before the search's timeout starts.
    RAISES (ValueError): If there are too few independent examples.
    """

    def __init__(
        self, data: TrainingData, groups: Sequence[object] | None, baseline: Candidate
    ) -> None:
        clusters = np.unique(find_duplicate_clusters(data), return_inverse=True)[1]
        keys = clusters if groups is None else [str(group) for group in groups]
        distinct_keys, self._units = np.unique(keys, return_inverse=True)
        if len(distinct_keys) < _MIN_UNIT_COUNT:
            kind = "texts that are not near-duplicates" if groups is None else "groups"
            raise ValueError(
                f"Tuning needs at least {_MIN_UNIT_COUNT} {kind}, got {len(distinct_keys)}. Add "
                "examples, or train with the configured settings."
            )
        folds = assign_folds(data, self._units, _FOLD_COUNT)
        # With groups, a near-duplicate may be in another fold, where it is a training example.
        fold_counts = np.bincount(np.unique(clusters * _FOLD_COUNT + folds) // _FOLD_COUNT)
        self._is_scored = fold_counts[clusters] == 1
        self._data = data
        self._search_rows = np.flatnonzero(folds != _TEST_FOLD)
        self._search_folds = folds[self._search_rows]
        self._search_data = replace(data, examples=data.examples.take_rows(self._search_rows))
        self.test_rows = np.flatnonzero((folds == _TEST_FOLD) & self._is_scored)
        if not len(self.test_rows) or not self._is_scored[self._search_rows].any():
            raise ValueError(
                "Too few rows can be scored, because they have near-duplicates in other groups. "
                "Give near-duplicates the same group, or omit groups."
            )
        if not self._search_data.examples.labels:
            raise ValueError("Tuning needs more than one labelled text or group. Add examples.")
        self._baseline = baseline
        self._baseline_model = train_model(apply_candidate(self._search_data, baseline))

    def cross_validate(self, candidate: Candidate) -> Scores:
        """Score each search row with a model of the other search folds."""
        data = apply_candidate(self._search_data, candidate)
        held_out = cross_validate(data, self._search_folds)
        rows = self._search_rows[held_out.rows]
        is_scored = self._is_scored[rows]
        # The prototypes determine only a rejection threshold, which no score here depends on.
        calibration = fit_calibration(data, held_out, self._baseline_model.prototypes)
        return self._score_rows(rows[is_scored], held_out.scores[is_scored], calibration)

    def score_test_rows(self, candidate: Candidate) -> Scores:
        """Score the test rows with a model of all search rows."""
        model = self._baseline_model
        if candidate != self._baseline:
            model = train_model(apply_candidate(self._search_data, candidate))
        batches = apply_candidate(self._data, candidate).iter_vectors(self.test_rows)
        scores = [model.prototypes.score_vectors(vectors).scores for _, vectors in batches]
        return self._score_rows(self.test_rows, np.concatenate(scores), model.calibration)

    def _score_rows(self, rows: np.ndarray, scores: np.ndarray, calibration: Calibration) -> Scores:
        examples = self._data.examples
        is_gold = examples.targets[rows].toarray() > 0
        # A label that only the test fold has is never predicted.
        is_learned = np.isin(examples.labels, self._search_data.examples.labels)
        learned_probabilities = calibration.compute_probabilities(scores)
        probabilities = np.zeros(is_gold.shape, np.float32)
        probabilities[:, is_learned] = learned_probabilities
        is_selected = np.zeros_like(is_gold)
        is_selected[:, is_learned] = calibration.select_labels(
            learned_probabilities, calibration.thresholds
        )
        return compute_scores(
            probabilities,
            is_selected,
            is_gold,
            weights=examples.weights[rows],
            units=self._units[rows],
            multi_label=calibration.multi_label,
        )
