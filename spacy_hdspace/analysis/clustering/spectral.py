"""Spectral clustering of the texts' nearest-neighbour graph.

Short texts of one topic often share no word, so k-means on their sparse vectors finds poor
clusters. A graph embedding also joins texts that are connected only through other texts.
"""

import math

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from ...vsa.algebra import normalize_l2
from ...vsa.space import Space
from ..terms.postings import Postings
from ..terms.rows import TermRows
from ..terms.weighting import CollectionWeights

try:
    from sklearn.cluster import KMeans
    from sklearn.utils.extmath import randomized_svd
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "Clustering needs scikit-learn. Install it with: pip install 'spacy_hdspace[sklearn]'",
        name=error.name,
    ) from error

MAX_CLUSTER_COUNT = 1000
MAX_AUTOMATIC_CLUSTER_COUNT = 100
# The graph takes time quadratic in its size. Further rows are assigned by their neighbours in it.
MAX_GRAPH_ROW_COUNT = 10_000
_MAX_NEIGHBOUR_COUNT = 25
_CANDIDATE_COUNT = 12
_POWER_ITERATION_COUNT = 20
_QUERY_BATCH_SIZE = 2000


def assign_clusters(
    space: Space, rows: TermRows, cluster_count: int | None, seed: int
) -> np.ndarray:
    """Assign each row to a cluster.

    space (Space): The space of the rows.
    rows (TermRows): At least one row. The rows must be distinct and not empty.
    cluster_count (int | None): The number of clusters, or None to choose it.
    seed (int): The random seed.
    RETURNS (np.ndarray): A non-negative cluster label for each row.
    """
    shuffled_rows = np.random.default_rng(seed).permutation(len(rows))
    graph_rows = np.sort(shuffled_rows[:MAX_GRAPH_ROW_COUNT])
    finder = _NeighbourFinder(space, rows.take_rows(graph_rows))
    neighbours = finder.find_neighbours(rows.take_rows(graph_rows))
    neighbours -= diags_array(neighbours.diagonal())
    graph_labels = _partition_graph(neighbours + neighbours.T, cluster_count, seed)

    labels = np.empty(len(rows), np.int64)
    labels[graph_rows] = graph_labels
    memberships = eye_array(graph_labels.max() + 1, format="csr")[graph_labels]
    for start in range(MAX_GRAPH_ROW_COUNT, len(rows), _QUERY_BATCH_SIZE):
        batch_rows = shuffled_rows[start : start + _QUERY_BATCH_SIZE]
        votes = finder.find_neighbours(rows.take_rows(batch_rows)) @ memberships
        labels[batch_rows] = votes.toarray().argmax(axis=1)
    return labels


class _NeighbourFinder:
    """Exact nearest-neighbour search among fixed rows, weighted by their statistics."""

    def __init__(self, space: Space, rows: TermRows) -> None:
        self._postings = Postings(rows)
        self._is_live = np.ones(len(rows), bool)
        self._weights = CollectionWeights(space, [self._postings], [self._is_live])
        self._inverse_norms = self._postings.compute_inverse_norms(self._weights.column_weights[0])
        # One more, since a row of the graph finds itself.
        self._neighbour_count = 1 + min(_MAX_NEIGHBOUR_COUNT, math.isqrt(len(rows)))

    def find_neighbours(self, queries: TermRows) -> csr_array:
        """Return a queries-by-rows matrix with the positive cosines of the nearest rows."""
        top = self._postings.find_top_rows(
            self._weights.weight_queries(queries),
            self._inverse_norms,
            self._is_live,
            self._neighbour_count,
        )
        offsets = np.arange(len(queries) + 1) * top.rows.shape[1]
        arrays = top.scores.clip(min=0).ravel(), top.rows.ravel(), offsets
        return csr_array(arrays, shape=(len(queries), len(self._is_live)))


def _partition_graph(graph: csr_array, cluster_count: int | None, seed: int) -> np.ndarray:
    """Run k-means on the graph's embedding. Without a count, keep the most modular partition."""
    row_count = graph.shape[0]
    # An automatic cluster has at least two rows on average.
    max_count = cluster_count or min(MAX_AUTOMATIC_CLUSTER_COUNT, row_count // 2)
    if max_count <= 1 or (cluster_count is None and not graph.sum()):
        return np.zeros(row_count, np.int64)
    embedding = _embed_graph(graph, max_count, seed)

    def run_kmeans(count: int, restart_count: int) -> np.ndarray:
        kmeans = KMeans(count, n_init=restart_count, random_state=seed)
        return kmeans.fit_predict(normalize_l2(embedding[:, :count]))

    if cluster_count is not None:
        return run_kmeans(cluster_count, restart_count=3)
    counts = np.unique(np.geomspace(2, max_count, _CANDIDATE_COUNT).round().astype(int))
    partitions = (run_kmeans(count, restart_count=1) for count in counts.tolist())
    return max(partitions, key=lambda labels: _compute_modularity(graph, labels))


def _embed_graph(graph: csr_array, dimension_count: int, seed: int) -> np.ndarray:
    """Approximate the leading eigenvectors of the normalized adjacency matrix."""
    degrees = graph.sum(axis=1)
    scaling = diags_array(1 / np.sqrt(np.where(degrees > 0, degrees, 1)))
    # The shift makes all eigenvalues non-negative, so that singular vectors are in their order.
    # Unlike ARPACK, a block method finds the repeated eigenvalues of a disconnected graph.
    shifted = scaling @ graph @ scaling + eye_array(graph.shape[0], dtype=np.float32)
    eigenvectors, _, _ = randomized_svd(
        shifted, dimension_count, n_oversamples=20, n_iter=_POWER_ITERATION_COUNT, random_state=seed
    )
    return eigenvectors


def _compute_modularity(graph: csr_array, labels: np.ndarray) -> float:
    """Return the fraction of edge weight within clusters, less its expectation by chance."""
    edges = graph.tocoo()
    fractions = edges.data / edges.data.sum()
    within_fraction = fractions[labels[edges.row] == labels[edges.col]].sum()
    return float(within_fraction - (np.bincount(labels[edges.row], fractions) ** 2).sum())
