"""Selection of the feature names that may be shown or saved.

A name spells out part of a text, so it is disclosed only if several independent examples have the
feature. Two examples are dependent if one has most of the other's words, or if they share a run of
words, as a reply does with the message that it quotes.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, hstack

from ..vsa.hash_table import factorize_keys
from ..vsa.hashing import GOLDEN_GAMMA
from ..vsa.jit import compile_buffer_kernel
from ..vsa.records import FeatureRecords
from .examples import Examples, FeatureNames, select_role_items
from .near_duplicates import build_key_sets

MIN_INDEPENDENT_EXAMPLES = 3

_MAX_SHARED_WORD_FRACTION = 0.7
_SHINGLE_LENGTH = 4
# This bounds the time per feature.
_MAX_EXAMPLES_COMPARED = 200


def select_disclosable_names(examples: Examples, word_role_ids: Sequence[int]) -> FeatureNames:
    """Select the names of the features that enough independent examples have.

    examples (Examples): The examples. They may also name features of removed examples.
    word_role_ids (Sequence[int]): The roles with one feature per distinct word of a text.
    RETURNS (FeatureNames): A subset of `examples.feature_names`, sorted by key.
    """
    records = examples.records
    features, feature_keys = build_key_sets(records.compute_keys(), records.offsets)
    name_keys = np.fromiter(examples.feature_names, np.uint64)
    counts = np.bincount(features.indices, minlength=len(feature_keys))
    columns = np.flatnonzero(counts >= MIN_INDEPENDENT_EXAMPLES)
    columns = columns[np.isin(feature_keys[columns], name_keys)]
    if not len(columns):
        return {}

    word_records = select_role_items(records, word_role_ids)
    if not len(word_records.items):
        word_records = records
    words = build_key_sets(word_records.compute_keys(), word_records.offsets).matrix
    word_counts = np.diff(word_records.offsets)
    feature_roles = np.empty(len(feature_keys), np.uint32)
    feature_roles[features.indices] = records.items["role"]
    phrase_role_ids = [
        role_id
        for role_id in np.unique(feature_roles).tolist()
        if _is_phrase_role(counts[feature_roles == role_id], words)
    ]
    shingles = [_build_shingles(select_role_items(records, [role])) for role in phrase_role_ids]
    fingerprints = hstack([words, *shingles], "csr")
    fingerprints.sort_indices()

    # Shorter examples are compared first, so that an original excludes every reply to it.
    order = np.lexsort([examples.digests, word_counts])
    holders = features[:, columns][order].tocsc()
    independent_counts = np.empty(len(columns), np.int64)
    _count_independent_examples(
        order[holders.indices],
        holders.indptr.astype(np.int64),
        fingerprints.indices.astype(np.int64),
        fingerprints.indptr.astype(np.int64),
        word_counts,
        words.shape[1],
        np.empty(MIN_INDEPENDENT_EXAMPLES, np.int64),
        independent_counts,
    )
    keys = np.sort(feature_keys[columns[independent_counts >= MIN_INDEPENDENT_EXAMPLES]])
    return {key: examples.feature_names[key] for key in keys.tolist()}


def _is_phrase_role(feature_counts: np.ndarray, words: csr_array) -> bool:
    """Whether a role has about one feature per word, and is at least as specific as words.

    Records merge repeats, which breaks up a run of words but rarely one of word n-grams.
    """
    return len(feature_counts) >= words.shape[1] and feature_counts.sum() <= 2 * words.nnz


def _build_shingles(records: FeatureRecords) -> csr_array:
    """Return the runs of _SHINGLE_LENGTH features that occur in more than one example."""
    keys = records.compute_keys()
    rows = records.get_row_indices()
    starts = np.flatnonzero(rows[: 1 - _SHINGLE_LENGTH] == rows[_SHINGLE_LENGTH - 1 :])
    hashes = np.zeros(len(starts), np.uint64)
    for offset in range(_SHINGLE_LENGTH):
        hashes = hashes * GOLDEN_GAMMA + keys[starts + offset]
    codes = factorize_keys(hashes).codes
    is_shared = np.bincount(codes)[codes] > 1
    return build_key_sets(hashes[is_shared], starts[is_shared].searchsorted(records.offsets)).matrix


@compile_buffer_kernel
def _count_independent_examples(
    holders: np.ndarray,
    holder_offsets: np.ndarray,
    fingerprints: np.ndarray,
    offsets: np.ndarray,
    word_counts: np.ndarray,
    first_shingle: int,
    selected: np.ndarray,
    independent_counts: np.ndarray,
) -> None:
    """For each feature, greedily select up to len(selected) pairwise independent examples."""
    for feature in range(len(independent_counts)):
        selected_count = 0
        start = holder_offsets[feature]
        for index in range(start, min(holder_offsets[feature + 1], start + _MAX_EXAMPLES_COMPARED)):
            example = holders[index]
            is_independent = True
            for other_index in range(selected_count):
                other = selected[other_index]
                left = offsets[example]
                right = offsets[other]
                shared_count = 0
                while left < offsets[example + 1] and right < offsets[other + 1]:
                    difference = fingerprints[left] - fingerprints[right]
                    if difference == 0:
                        shared_count += 1
                        is_independent &= fingerprints[left] < first_shingle
                    left += difference <= 0
                    right += difference >= 0
                is_independent &= shared_count < _MAX_SHARED_WORD_FRACTION * word_counts[other]
            if is_independent:
                selected[selected_count] = example
                selected_count += 1
                if selected_count == len(selected):
                    break
        independent_counts[feature] = selected_count
