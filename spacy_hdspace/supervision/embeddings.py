"""Preparation of a teacher's embeddings."""

import numpy as np
from scipy.sparse import csc_array, csr_array

from ..vsa.algebra import normalize_l2
from .neighbours import compute_cosines

_MAX_SOURCE_ROW_COUNT = 10_000
_BATCH_SIZE = 512
# This concentrates the weight on the few rows that share the most terms.
_COSINE_EXPONENT = 8


def prepare_embeddings(embeddings: np.ndarray, terms: csr_array, targets: csc_array) -> np.ndarray:
    """Centre and normalize embeddings, and estimate those that are missing.

    A saved classifier has no texts, so the teacher may not have seen an example. Its embedding is
    then the mean of the embeddings of the rows that share its terms.

    embeddings (np.ndarray): One vector per row; zeros where it is missing.
    terms (csr_array): The term matrix of the same rows.
    targets (csc_array): The target matrix of the examples, which are the first rows.
    RETURNS (np.ndarray): float32 unit vectors.
    """
    is_known = embeddings.any(axis=1)
    embeddings = normalize_l2(embeddings)
    sources = np.random.default_rng(0).permutation(np.flatnonzero(is_known))[:_MAX_SOURCE_ROW_COUNT]
    missing_rows = np.flatnonzero(~is_known)
    transposed = csr_array(terms[sources].T)
    for start in range(0, len(missing_rows), _BATCH_SIZE):
        rows = missing_rows[start : start + _BATCH_SIZE]
        weights = normalize_l2(compute_cosines(terms[rows], transposed) ** _COSINE_EXPONENT)
        embeddings[rows] = normalize_l2(weights @ embeddings[sources])
    # The mean of all rows would cancel a dominant label, so each label counts equally. The extra 1
    # in the divisor keeps a single label from cancelling itself.
    positive = (targets > 0).astype(np.float32)
    centroids = positive.T @ embeddings[: targets.shape[0]] / positive.sum(axis=0)[:, None]
    return normalize_l2(embeddings - centroids.sum(axis=0) / (len(centroids) + 1))
