"""Word vectors from co-occurrence counts: weight each context, then sum the contexts' seeds."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, vstack

from ...vsa.jit import compile_kernel
from ...vsa.space import Space

METHODS = ("reflective", "ppmi", "plain")
# Context distribution smoothing, which reduces PMI's bias towards rare contexts.
_SMOOTHING_EXPONENT = 0.75


def compute_distance_weights(method: str, window: int) -> np.ndarray:
    """Return the weight of each distance: uniform for "plain", otherwise decreasing linearly."""
    return np.ones(window) if method == "plain" else np.arange(window, 0, -1) / window


def compute_context_vectors(
    space: Space, words: Sequence[str], cooccurrences: csr_array, method: str
) -> np.ndarray:
    """Compute the vector of each word.

    space (Space): The source of seeds and permutations.
    words (Sequence[str]): The words, in the order of the matrix's rows and columns.
    cooccurrences (csr_array): Cell (i, j) is the weighted count of word j after word i.
    method (str): One of METHODS.
    RETURNS (np.ndarray): A float32 array of shape (len(words), space.width).
    """
    # Transposing also sorts each row, so that sums do not depend on the order of the texts.
    transposed = cooccurrences.T.tocsr()
    # One row per context (each word as left neighbour, then as right), one column per word.
    contexts = vstack([transposed.T.tocsr(), transposed], "csr")
    if method != "plain" and contexts.nnz:
        _apply_ppmi(contexts)
    left_coordinates, left_signs = space.get_seed_entries(words, "left")
    right_coordinates, right_signs = space.get_seed_entries(words, "right")
    vectors = np.zeros((len(words), space.width), np.float32)
    _add_context_seeds(
        vectors,
        contexts.data,
        contexts.indices,
        contexts.indptr,
        np.concatenate([left_coordinates, right_coordinates]),
        np.concatenate([left_signs, right_signs]),
    )
    if method != "reflective":
        return vectors
    reflected = np.zeros_like(vectors)
    _add_reflections(reflected, contexts.data, contexts.indices, contexts.indptr, vectors)
    # With X = contexts, `reflected` is X' X `vectors`. The first factor orthonormalizes the
    # context vectors X `vectors`, and the second damps the largest singular values.
    reflected = reflected @ _compute_inverse_root(vectors.T @ reflected, degree=2)
    damping = _compute_inverse_root(reflected.T @ reflected, degree=4)
    return np.matmul(reflected, damping, out=vectors)


def _apply_ppmi(contexts: csr_array) -> None:
    """Replace each count n with max(0, log(n / expected n)), discounted by n / (n + 1)."""
    counts = contexts.data
    word_totals = np.bincount(contexts.indices, counts).astype(np.float32)
    context_totals = contexts.sum(axis=1, dtype=np.float64) ** _SMOOTHING_EXPONENT
    context_probabilities = (context_totals / context_totals.sum()).astype(np.float32)
    expected = context_probabilities.repeat(np.diff(contexts.indptr))
    expected *= word_totals[contexts.indices]
    pmi = np.log(np.divide(counts, expected, out=expected), out=expected)
    counts /= counts + 1
    counts *= pmi.clip(min=0)
    contexts.eliminate_zeros()


def _compute_inverse_root(gram_matrix: np.ndarray, degree: int) -> np.ndarray:
    """Raise a positive semidefinite matrix to the power -1 / degree, on its range."""
    eigenvalues, eigenvectors = np.linalg.eigh((gram_matrix + gram_matrix.T).astype(np.float64) / 2)
    # A small corpus has a lower rank than the width; the other eigenvalues are rounding errors.
    is_nonzero = eigenvalues > 1e-7 * eigenvalues[-1]
    eigenvalues = eigenvalues[is_nonzero]
    eigenvectors = eigenvectors[:, is_nonzero]
    return ((eigenvectors * eigenvalues ** (-1 / degree)) @ eigenvectors.T).astype(np.float32)


@compile_kernel
def _add_context_seeds(
    vectors: np.ndarray,
    weights: np.ndarray,
    word_ids: np.ndarray,
    offsets: np.ndarray,
    coordinates: np.ndarray,
    signs: np.ndarray,
) -> None:
    """Add X' S for sparse X and seeds S. SciPy would first build the product as a sparse array."""
    for context in range(len(coordinates)):
        for i in range(offsets[context], offsets[context + 1]):
            vector = vectors[word_ids[i]]
            for j in range(coordinates.shape[1]):
                vector[coordinates[context, j]] += weights[i] * signs[context, j]


@compile_kernel
def _add_reflections(
    output: np.ndarray,
    weights: np.ndarray,
    word_ids: np.ndarray,
    offsets: np.ndarray,
    vectors: np.ndarray,
) -> None:
    """Add X' X `vectors`. SciPy would store X `vectors`, which is twice the vectors' size."""
    context_vector = np.empty(vectors.shape[1], np.float32)
    for context in range(len(offsets) - 1):
        context_vector[:] = 0
        for i in range(offsets[context], offsets[context + 1]):
            vector = vectors[word_ids[i]]
            weight = weights[i]
            for k in range(len(context_vector)):
                context_vector[k] += weight * vector[k]
        for i in range(offsets[context], offsets[context + 1]):
            vector = output[word_ids[i]]
            weight = weights[i]
            for k in range(len(context_vector)):
                vector[k] += weight * context_vector[k]
