"""Nearest-neighbour graphs, and the diffusion of values along them."""

import math

import numpy as np
from scipy.sparse import csr_array, diags_array, issparse

type Vectors = np.ndarray | csr_array

# The search is quadratic within a block, so this limit makes it linear in the number of rows.
_MAX_BLOCK_SIZE = 20_000
_QUERY_BATCH_SIZE = 512
_DIFFUSION_STEP_COUNT = 2


def compute_cosines(first: Vectors, second_transposed: Vectors) -> np.ndarray:
    """Multiply dense or sparse unit vectors into a dense matrix."""
    product = first @ second_transposed
    return product if isinstance(product, np.ndarray) else product.toarray()


def find_neighbours(vectors: Vectors, neighbour_count: int) -> csr_array:
    """Find each row's nearest other rows. Very many rows are searched in random blocks.

    vectors (Vectors): Dense or sparse unit vectors; at least one.
    neighbour_count (int): The maximum number of neighbours per row.
    RETURNS (csr_array): float32 (row_count, row_count): the positive cosines of the neighbours.
    """
    row_count = vectors.shape[0]
    shuffled_rows = np.random.default_rng(0).permutation(row_count)
    edges = []
    for block in np.array_split(shuffled_rows, math.ceil(row_count / _MAX_BLOCK_SIZE)):
        count = min(neighbour_count, len(block))
        transposed = csr_array(vectors[block].T) if issparse(vectors) else vectors[block].T
        for start in range(0, len(block), _QUERY_BATCH_SIZE):
            rows = block[start : start + _QUERY_BATCH_SIZE]
            cosines = compute_cosines(vectors[rows], transposed)
            np.fill_diagonal(cosines[:, start:], 0)
            nearest = np.argpartition(cosines, -count)[:, -count:]
            values = np.take_along_axis(cosines, nearest, axis=1).clip(min=0)
            edges.append((values.ravel(), rows.repeat(count), block[nearest].ravel()))
    values, sources, targets = map(np.concatenate, zip(*edges))
    return csr_array((values, (sources, targets)), (row_count, row_count))


def build_transition_matrix(edge_weights: csr_array) -> csr_array:
    """Symmetrize a graph and scale each row to sum to 1. An isolated row links to itself."""
    graph = edge_weights + edge_weights.T
    graph += diags_array((graph.sum(axis=1) == 0).astype(np.float32))
    return csr_array(diags_array(1 / graph.sum(axis=1)) @ graph)


def diffuse_values(transitions: csr_array, values: np.ndarray, strength: float) -> np.ndarray:
    """Mix each row of `values` with its neighbours', which get the weight `strength` in [0, 1]."""
    result = values
    for _ in range(_DIFFUSION_STEP_COUNT):
        result = (1 - strength) * values + strength * (transitions @ result)
    return result
