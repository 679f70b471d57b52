"""The order in which to label texts.

Texts are selected greedily by how much uncertainty they cover in a nearest-neighbour graph: a text
covers its neighbours as far as it is more similar to them than any labelled or selected text
(weighted facility location). Uncertainty alone would select outliers and near-duplicates.
"""

import heapq

import numpy as np
from scipy.sparse import csr_array, eye_array

from .neighbours import find_neighbours

# The graph takes time quadratic in these. Other texts are ranked by uncertainty alone.
MAX_CANDIDATE_COUNT = 5000
MAX_EXAMPLE_COUNT = 2000
_MAX_SELECTION_COUNT = 1000
_NEIGHBOUR_COUNT = 30
_UNCERTAINTY_EXPONENT = 2
_MIN_UNCERTAINTY = 1e-6


def compute_uncertainty(probabilities: np.ndarray, *, multi_label: bool) -> np.ndarray:
    """Compute the weight of each text in the selection.

    probabilities (np.ndarray): Shape (row_count, label_count).
    multi_label (bool): Whether each label is a separate decision.
    RETURNS (np.ndarray): Positive values that grow as the margin between the two best answers
        shrinks or, if multi-label, with the expected number of wrong labels.
    """
    if multi_label:
        uncertainty = np.minimum(probabilities, 1 - probabilities).sum(axis=1)
    else:
        answers = np.column_stack([probabilities, 1 - probabilities.sum(axis=1)])
        second, best = np.partition(answers, -2, axis=1)[:, -2:].T
        uncertainty = 1 - (best - second)
    return np.maximum(uncertainty, _MIN_UNCERTAINTY) ** _UNCERTAINTY_EXPONENT


def sample_rows(weights: np.ndarray, count: int) -> np.ndarray:
    """Return a seeded weighted sample of at most `count` rows with positive weights, sorted."""
    rows = np.flatnonzero(weights)
    keys = np.random.default_rng(0).exponential(size=len(rows)) / weights[rows]
    return np.sort(rows[np.argsort(keys)[:count]])


def select_covering_rows(terms: csr_array, uncertainty: np.ndarray) -> list[int]:
    """Select candidates in order of the uncertainty that each one newly covers.

    terms (csr_array): The term matrix of the candidates, followed by that of labelled examples.
    uncertainty (np.ndarray): The uncertainty of each candidate; at least one.
    RETURNS (list[int]): The rows of the first candidates to label, best first.
    """
    candidate_count = len(uncertainty)
    # Row i lists the candidates that have i among their neighbours.
    neighbours = find_neighbours(terms, _NEIGHBOUR_COUNT)[:candidate_count]
    graph = csr_array((neighbours + eye_array(*neighbours.shape)).T)
    coverage = np.zeros(candidate_count)
    if graph.shape[0] > candidate_count:
        coverage = graph[candidate_count:].max(axis=0).toarray()
    columns = np.split(graph.indices, graph.indptr[1:-1])
    cosines = np.split(graph.data, graph.indptr[1:-1])

    def compute_gain(row: int) -> float:
        return uncertainty[columns[row]] @ (cosines[row] - coverage[columns[row]]).clip(min=0)

    # A gain can only decrease, so it is recomputed only when its row reaches the top of the heap.
    heap = [(-compute_gain(row), row) for row in range(candidate_count)]
    heapq.heapify(heap)
    selected: list[int] = []
    while heap and len(selected) < _MAX_SELECTION_COUNT:
        _, row = heapq.heappop(heap)
        entry = (-compute_gain(row), row)
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
        else:
            selected.append(row)
            coverage[columns[row]] = np.maximum(coverage[columns[row]], cosines[row])
    return selected


def convert_to_priorities(selected_rows: np.ndarray, uncertainty: np.ndarray) -> np.ndarray:
    """Rank the selected rows first, and the others by uncertainty.

    selected_rows (np.ndarray): The selected rows, best first.
    uncertainty (np.ndarray): The uncertainty of every row; 0 for a row to exclude.
    RETURNS (np.ndarray): float32 priorities that descend evenly from 1; 0 for an excluded row.
    """
    order = np.argsort(-uncertainty, kind="stable")[: np.count_nonzero(uncertainty)]
    order = np.concatenate([selected_rows, order[~np.isin(order, selected_rows)]])
    priorities = np.zeros(len(uncertainty), np.float32)
    priorities[order] = np.linspace(1, 0, len(order), endpoint=False)
    return priorities
