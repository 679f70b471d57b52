"""Expectation maximization over labelled and unlabelled rows.

A row's logits are the sum of several models' scores: the classifier's own, naive Bayes on the
term matrix (Nigam et al. 2000) and, with a teacher, ridge regression and centroid cosines on its
embeddings. Each iteration refits naive Bayes and the centroids to the current probabilities. The
other two stay fitted to the labelled rows, which keeps the iterations from drifting.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
lazy from scipy.special import expit, softmax

from ..vsa.algebra import normalize_l2
from .neighbours import build_transition_matrix, diffuse_values, find_neighbours


class Schedule(NamedTuple):
    """The number of iterations, and the weight of the two lexical models in the logits."""

    iteration_count: int
    classifier_weight: float
    naive_bayes_weight: float


# All constants were chosen on dev splits: see docs/benchmarks/few-examples.md.
_SELF_SCHEDULE = Schedule(iteration_count=7, classifier_weight=0.4, naive_bayes_weight=6)
_TEACHER_SCHEDULE = Schedule(iteration_count=4, classifier_weight=0.2, naive_bayes_weight=4)
_RIDGE_WEIGHT = 10
_RIDGE_PENALTY = 0.5
_CENTROID_WEIGHT = 10
_PSEUDOCOUNT = 0.03
# A label's pseudocount grows with its term mass; a constant one lets large labels absorb others.
_PSEUDOCOUNT_EXPONENT = 0.25
# The weights of an unlabelled row and of a description, relative to an example.
_UNLABELLED_TERM_WEIGHT = 0.5
_UNLABELLED_CENTROID_WEIGHT = 0.1
_DESCRIPTION_TERM_WEIGHT = 6
_DESCRIPTION_EMBEDDING_WEIGHT = 2
_NEIGHBOUR_COUNT = 10
_EDGE_EXPONENT = 3
_DIFFUSION_STRENGTH = 0.6
# The variance of log label counts that errors alone produce in a balanced pool.
_COUNT_NOISE_VARIANCE = 0.04
_MAX_BALANCE_EXPONENT = 0.9
_BALANCE_ITERATION_COUNT = 10
_EPSILON = 1e-6


class LabelledRows(NamedTuple):
    """The rows whose labels inference may use.

    rows (np.ndarray): The row indices.
    targets (np.ndarray): float32 (len(rows), column_count): 1 where a label applies, else 0.
    weights (np.ndarray): The float32 relative weight of each row.
    is_description (np.ndarray): A boolean mask of the rows that are descriptions.
    """

    rows: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    is_description: np.ndarray

    def get_row_weights(self, description_weight: float) -> np.ndarray:
        """Return the weights as a column, with those of descriptions multiplied."""
        weights = np.where(self.is_description, description_weight * self.weights, self.weights)
        return weights[:, None]


@dataclass(frozen=True)
class SelfTrainer:
    """The rows of one pool. Runs with different labelled rows share its neighbour graph.

    terms (csr_array): The term matrix of the labelled and unlabelled rows.
    embeddings (np.ndarray | None): The teacher's centred unit vectors of the same rows.
    multi_label (bool): Whether each label is a separate decision.
    """

    terms: csr_array
    embeddings: np.ndarray | None
    multi_label: bool

    def infer_logits(
        self, labelled: LabelledRows, classifier_logits: np.ndarray, is_in_scope: np.ndarray
    ) -> np.ndarray:
        """Infer the labels of all other rows.

        labelled (LabelledRows): The rows with known labels.
        classifier_logits (np.ndarray): The logits of every row, from a classifier that has
            learned only `labelled`.
        is_in_scope (np.ndarray): A boolean mask of the unlabelled rows to fit the models to.
        RETURNS (np.ndarray): float32 logits of every row, for `compute_probabilities`.
        """
        embeddings = self.embeddings
        schedule = _SELF_SCHEDULE if embeddings is None else _TEACHER_SCHEDULE
        fixed_logits = schedule.classifier_weight * classifier_logits
        if embeddings is not None:
            coefficients = fit_ridge(
                embeddings[labelled.rows],
                labelled.targets,
                labelled.get_row_weights(_DESCRIPTION_EMBEDDING_WEIGHT),
            )
            fixed_logits += _RIDGE_WEIGHT * (embeddings @ coefficients)
        probabilities = np.zeros_like(fixed_logits)
        for _ in range(schedule.iteration_count):
            logits = fixed_logits + schedule.naive_bayes_weight * self._score_terms(
                labelled, probabilities
            )
            if embeddings is not None:
                weights = _UNLABELLED_CENTROID_WEIGHT * probabilities
                weights[labelled.rows] = labelled.targets * labelled.get_row_weights(
                    _DESCRIPTION_EMBEDDING_WEIGHT
                )
                logits += _CENTROID_WEIGHT * (embeddings @ normalize_l2(weights.T @ embeddings).T)
            logits = self._refine_logits(labelled, logits, is_in_scope)
            probabilities = self.compute_probabilities(labelled, logits) * is_in_scope[:, None]
        return logits

    def compute_probabilities(self, labelled: LabelledRows, logits: np.ndarray) -> np.ndarray:
        """Convert logits to probabilities.

        labelled (LabelledRows): The rows with known labels.
        logits (np.ndarray): The logits of every row.
        RETURNS (np.ndarray): The softmax. If multi-label, sigmoids that exceed 0.5 about as often
            as the labels occur in `labelled`.
        """
        if not self.multi_label:
            return softmax(logits, axis=1)
        is_example = ~labelled.is_description
        rates = labelled.targets[is_example if is_example.any() else slice(None)].mean(axis=0)
        # A label's own rate is noisy, so its threshold is averaged with that of all labels.
        thresholds = [np.quantile(column, 1 - rate) for column, rate in zip(logits.T, rates)]
        shared_threshold = np.quantile(logits, 1 - rates.mean())
        return expit(logits - (np.array(thresholds, np.float32) + np.float32(shared_threshold)) / 2)

    @cached_property
    def _transitions(self) -> csr_array | None:
        """The teacher's neighbour graph. A lexical one does not improve on naive Bayes."""
        if self.embeddings is None:
            return None
        neighbours = find_neighbours(self.embeddings, _NEIGHBOUR_COUNT)
        return build_transition_matrix(neighbours.power(_EDGE_EXPONENT))

    def _score_terms(self, labelled: LabelledRows, probabilities: np.ndarray) -> np.ndarray:
        """Fit naive Bayes, and return each row's mean log-likelihood ratio per term."""
        weights = _UNLABELLED_TERM_WEIGHT * probabilities
        weights[labelled.rows] = labelled.targets * labelled.get_row_weights(
            _DESCRIPTION_TERM_WEIGHT
        )
        counts = self.terms.T @ weights
        masses = counts.sum(axis=0) + _EPSILON
        counts += _PSEUDOCOUNT * (masses / masses.mean()) ** _PSEUDOCOUNT_EXPONENT
        counts /= counts.sum(axis=0)
        counts /= counts.mean(axis=1, keepdims=True)
        return (self.terms @ np.log(counts, out=counts)) / self._row_masses

    @cached_property
    def _row_masses(self) -> np.ndarray:
        return self.terms.sum(axis=1)[:, None] + _EPSILON

    def _refine_logits(
        self, labelled: LabelledRows, logits: np.ndarray, is_in_scope: np.ndarray
    ) -> np.ndarray:
        """Correct the label frequencies, and smooth the result over the neighbour graph."""
        transitions = self._transitions
        if self.multi_label:
            if transitions is None:
                return logits
            return diffuse_values(transitions, logits, _DIFFUSION_STRENGTH)
        probabilities = softmax(logits, axis=1)
        probabilities = balance_probabilities(probabilities, is_in_scope)
        probabilities[labelled.rows] = labelled.targets
        if transitions is not None:
            probabilities = diffuse_values(transitions, probabilities, _DIFFUSION_STRENGTH)
        return np.log(probabilities + _EPSILON)


def fit_ridge(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the coefficients of a ridge regression; `weights` is a column with one per row."""
    weighted = (inputs * weights).T
    penalty = _RIDGE_PENALTY * np.eye(inputs.shape[1], dtype=np.float32)
    return np.linalg.solve(weighted @ inputs + penalty, weighted @ targets)


def balance_probabilities(probabilities: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
    """Move the expected label counts toward equality, by as much as their spread could be noise.

    This is Sinkhorn scaling with a relaxed column constraint. It nearly equalizes counts that are
    already close, and leaves those of an unbalanced pool almost unchanged.

    probabilities (np.ndarray): Rows that sum to 1.
    is_counted (np.ndarray): A boolean mask of the rows that count towards the labels.
    RETURNS (np.ndarray): The rescaled rows.
    """
    variance = float(np.log1p(is_counted @ probabilities).var())
    exponent = min(_MAX_BALANCE_EXPONENT, _COUNT_NOISE_VARIANCE / (variance + _EPSILON))
    scales = np.ones(probabilities.shape[1], np.float32)
    for _ in range(_BALANCE_ITERATION_COUNT):
        counts = is_counted / (probabilities @ scales + _EPSILON) @ probabilities + 1
        scales = (counts.mean() / counts) ** exponent
    return probabilities * scales / (probabilities @ scales + _EPSILON)[:, None]
