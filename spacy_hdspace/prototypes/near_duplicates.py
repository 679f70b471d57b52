"""Clusters of near-duplicate examples, which must share a cross-validation fold.

Two examples are near-duplicates if their word sets have a high Jaccard similarity, with words
weighted by IDF so that a common greeting or signature hardly counts. Candidate pairs come from
MinHash with locality-sensitive hashing, so the time is about linear in the number of words.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array
lazy from scipy.sparse.csgraph import connected_components

from ..vsa.hash_table import factorize_keys
from .training_data import TrainingData

# One misspelled word in a text of about ten leaves a similarity of 0.6 to 0.7.
_MIN_SIMILARITY = 0.6
# A pair becomes a candidate with probability 1 - (1 - similarity^2)^8: 97% at 0.6.
_BAND_COUNT = 8
# A cluster with more distinct examples than both limits is a template or a small vocabulary.
_MAX_CLUSTER_FRACTION = 0.02
_MAX_SMALL_CLUSTER_SIZE = 20
_PAIR_BATCH_SIZE = 4096


class KeySets(NamedTuple):
    """A binary `matrix` with one column per distinct key, and the `keys` of the columns."""

    matrix: csr_array
    keys: np.ndarray


def find_duplicate_clusters(data: TrainingData) -> np.ndarray:
    """Cluster duplicates and near-duplicates. The result does not depend on the example order.

    data (TrainingData): The examples.
    RETURNS (np.ndarray): For each example, the smallest digest in its cluster.
    """
    digests, first_rows, row_to_digest = np.unique(
        data.examples.digests, return_index=True, return_inverse=True
    )
    words = data.word_records if len(data.word_records.items) else data.examples.records
    word_sets, word_keys = build_key_sets(words.compute_keys(), words.offsets)
    word_sets = word_sets[first_rows]
    word_sets.sort_indices()
    document_counts = np.bincount(word_sets.indices, minlength=len(word_keys))
    idf = np.log((len(digests) + 1) / np.maximum(document_counts, 1)).astype(np.float32)
    pairs = _find_candidate_pairs(word_sets, word_keys, idf)
    pairs = pairs[:, _compute_similarities(word_sets, idf, pairs) >= _MIN_SIMILARITY]
    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (len(digests), len(digests)))
    components = connected_components(graph, directed=False)[1]
    _, first_members, sizes = np.unique(components, return_index=True, return_counts=True)
    is_oversized = sizes > max(_MAX_SMALL_CLUSTER_SIZE, _MAX_CLUSTER_FRACTION * len(digests))
    clusters = np.where(is_oversized[components], digests, digests[first_members][components])
    return clusters[row_to_digest]


def build_key_sets(keys: np.ndarray, offsets: np.ndarray) -> KeySets:
    """Convert rows of hashed keys to a binary matrix.

    keys (np.ndarray): uint64 keys, with none repeated in a row.
    offsets (np.ndarray): The start of each row in `keys`, followed by len(keys).
    RETURNS (KeySets): The matrix, whose indices are in the order of `keys`, and its column keys.
    """
    columns, first_indices = factorize_keys(keys)
    shape = len(offsets) - 1, len(first_indices)
    matrix = csr_array((np.ones(len(keys), np.int8), columns, offsets), shape)
    return KeySets(matrix, keys[first_indices])


def _find_candidate_pairs(
    word_sets: csr_array, word_keys: np.ndarray, idf: np.ndarray
) -> np.ndarray:
    """Return (2, pair_count) rows that are adjacent in a bucket of two weighted MinHash values."""
    rows = np.flatnonzero(np.diff(word_sets.indptr))
    columns = word_sets.indices.astype(np.intp)
    multipliers = np.random.default_rng(0).integers(2**64, size=(_BAND_COUNT, 2), dtype=np.uint64)
    codes = []
    for band_multipliers in multipliers | np.uint64(1):
        signatures = np.empty((len(rows), 2), np.float32)
        for index, multiplier in enumerate(band_multipliers):
            # The minimum of exponential variates selects a word in proportion to its IDF.
            uniform = ((word_keys * multiplier >> np.uint64(40)).astype(np.float32) + 1) / 2**24
            variates = -np.log(uniform) / idf
            signatures[:, index] = np.minimum.reduceat(variates[columns], word_sets.indptr[rows])
        buckets = signatures.view(np.uint64).ravel()
        order = np.argsort(buckets, kind="stable")
        matches = np.flatnonzero(np.diff(buckets[order]) == 0)
        codes.append(rows[order[matches]] * word_sets.shape[0] + rows[order[matches + 1]])
    return np.array(np.divmod(np.unique(np.concatenate(codes)), word_sets.shape[0]))


def _compute_similarities(word_sets: csr_array, idf: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    totals = word_sets @ idf
    shared = np.zeros(pairs.shape[1], np.float32)
    for start in range(0, len(shared), _PAIR_BATCH_SIZE):
        batch = slice(start, start + _PAIR_BATCH_SIZE)
        shared[batch] = (word_sets[pairs[0, batch]] * word_sets[pairs[1, batch]]) @ idf
    return shared / (totals[pairs].sum(axis=0) - shared)
