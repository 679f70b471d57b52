"""Detection of the unlabelled rows that fit no label.

A row's cosine to the nearest label is a noisy sign of its scope. Out-of-scope rows also share
terms with each other, so naive Bayes then learns to separate the least typical rows from the rest.
Held-out examples are ranked as the pool is, which shows how much of the pool to discard.
"""

import numpy as np
from scipy.sparse import csr_array
lazy from scipy.special import expit, ndtri

from ..vsa.algebra import normalize_l2
from .neighbours import Vectors
from .self_training import LabelledRows

# Where the pool's density of typicality is this many times that of the held-out examples, a third
# of its rows are out of scope.
_DENSITY_RATIO = 1.5
# A few learned out-of-scope rows make their whole topic typical, whereas discarding a few more
# in-scope rows costs little. The cutoff is raised by this times fraction * (1 - fraction).
_CUTOFF_MARGIN = 0.25
# The fraction of the pool, the least typical, that is provisionally taken to be out of scope.
_ATYPICAL_FRACTION = 0.2
_ATYPICAL_TRANSITION_WIDTH = 0.04
_ITERATION_COUNT = 4
_NAIVE_BAYES_WEIGHT = 2.5
_LABELLED_ROW_WEIGHT = 3
_PSEUDOCOUNT = 0.5
_FOLD_COUNT = 5
_MIN_RANK = 0.001


def compute_typicality_ranks(
    vectors: Vectors, terms: csr_array, labelled: LabelledRows, label_count: int, pool_start: int
) -> np.ndarray:
    """Rank each row's resemblance to the labelled rows among those of the pool.

    Some labels have lower cosines than others. In an unbalanced pool, a frequent one of them would
    appear to be out of scope, unless the pool is reweighted to the label frequencies of the
    examples. The reweighting overstates such a label in a balanced pool, so both ranks count.

    vectors (Vectors): The unit vectors of all rows.
    terms (csr_array): The term matrix of all rows.
    labelled (LabelledRows): The rows that the centroids are summed from.
    label_count (int): The number of labels. A further column, for "none", is ignored.
    pool_start (int): The first row of the pool.
    RETURNS (np.ndarray): Shape (row_count, 2): the fraction of the pool that is less typical,
        with and without reweighting.
    """
    targets = labelled.targets[:, :label_count]
    cosines = vectors @ normalize_l2(targets.T @ vectors[labelled.rows]).T
    typicality = cosines.max(axis=1)
    columns = cosines.argmax(axis=1)[pool_start:]
    # Out-of-scope rows would inflate the counts of the labels that they are nearest to.
    typical_rows = np.argsort(typicality[pool_start:])[int(_ATYPICAL_FRACTION * len(columns)) :]
    counts = np.bincount(columns[typical_rows], minlength=label_count)
    pool_weights = (targets.sum(axis=0) / (counts + 1))[columns]

    def compute_ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        order = np.argsort(values[pool_start:])
        cumulative_weights = np.append(0, weights[order].cumsum())
        indices = values[pool_start:][order].searchsorted(values)
        return cumulative_weights[indices] / (weights.sum() or 1)

    ranks = compute_ranks(typicality, pool_weights)
    z_scores = ndtri(ranks.clip(_MIN_RANK, 1 - _MIN_RANK))
    has_label = targets.any(axis=1)
    for _ in range(_ITERATION_COUNT):
        in_scope = expit((ranks - _ATYPICAL_FRACTION) / _ATYPICAL_TRANSITION_WIDTH)
        class_weights = np.column_stack([in_scope, 1 - in_scope])
        class_weights[labelled.rows] = _LABELLED_ROW_WEIGHT * np.c_[has_label, ~has_label]
        log_ratios = _compute_held_out_log_ratios(terms, class_weights)
        typicality = z_scores + _NAIVE_BAYES_WEIGHT * log_ratios / (log_ratios.std() or 1)
        ranks = compute_ranks(typicality, pool_weights)
    return np.column_stack([ranks, compute_ranks(typicality, np.ones_like(pool_weights))])


def _compute_held_out_log_ratios(terms: csr_array, class_weights: np.ndarray) -> np.ndarray:
    """Score each row by naive Bayes on the other folds; positive favours the first of two classes.

    A row that counted towards its own score would confirm whichever class it started in.
    """
    rows = np.arange(len(class_weights))
    folds = rows % _FOLD_COUNT
    is_training = folds[:, None] != np.arange(_FOLD_COUNT)
    first, second = (
        terms.T @ (weights[:, None] * is_training).astype(np.float32) for weights in class_weights.T
    )
    prior = np.float32((first.sum() + 1) / (first.sum() + second.sum() + 2))
    log_ratios = np.log((first / prior + _PSEUDOCOUNT) / (second / (1 - prior) + _PSEUDOCOUNT))
    return (terms @ log_ratios)[rows, folds]


def estimate_out_of_scope_fraction(held_out_ranks: np.ndarray) -> float:
    """Estimate which fraction of the pool, the least typical, contains the out-of-scope rows.

    In a pool like the examples, the ranks of held-out examples are uniform. Out-of-scope texts
    occupy the lowest ranks, so that few examples fall there.

    held_out_ranks (np.ndarray): For each held-out example, the fraction of the pool that is less
        typical.
    RETURNS (float): A fraction in [0, 1); 0 if the ranks show no excess of atypical texts.
    """
    ranks = np.sort(held_out_ranks)
    # The bound on the in-scope fraction is wide for few examples, so that they discard little.
    counts = np.arange(1, len(ranks) + 1)
    excess = ranks - _DENSITY_RATIO * (counts + np.sqrt(counts) + 2) / (len(ranks) + 1)
    if not (excess > 0).any():
        return 0.0
    fraction = float(ranks[excess.argmax()])
    return fraction + _CUTOFF_MARGIN * fraction * (1 - fraction)
