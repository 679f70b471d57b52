"""Term rows: a text's features under hashed keys, before they are summed into one vector.

A feature that has a seed is one term, so that it can be counted and matched without collisions.
Word vectors, embeddings and letter products have no such identity: each coordinate of their sum
is a term.
"""

from typing import Self

import numpy as np

from ...vsa.encoding import sum_feature_vectors
from ...vsa.hashing import U64, compute_feature_key, finalize_splitmix64
from ...vsa.jit import compile_kernel
from ...vsa.ragged import RaggedArray, SparseVectors
from ...vsa.records import FeatureRecords, WordVectors
from ...vsa.space import EncodingKind, Space

TERM_DTYPE = np.dtype([("key", "<u8"), ("value", "<f4"), ("family", "u1")])


class TermRows(RaggedArray):
    """Rows of TERM_DTYPE items. Within a row, each (key, family) pair occurs at most once."""

    @classmethod
    def create_empty(cls) -> Self:
        """Return an array without rows."""
        return cls(np.zeros(0, TERM_DTYPE), np.zeros(1, np.int64))

    @classmethod
    def from_arrays(
        cls,
        *,
        keys: np.ndarray,
        values: np.ndarray | float,
        families: np.ndarray | int,
        offsets: np.ndarray,
    ) -> Self:
        """Build rows from one array (or one constant) per field."""
        terms = np.empty(len(keys), TERM_DTYPE)
        terms["key"] = keys
        terms["value"] = values
        terms["family"] = families
        return cls(terms, offsets)

    @classmethod
    def from_vectors(cls, vectors: SparseVectors, family: int = 0) -> Self:
        """Build rows in which each non-zero coordinate is a term of `family`."""
        return cls.from_arrays(
            keys=vectors.items["coordinate"],
            values=vectors.items["value"],
            families=family,
            offsets=vectors.offsets,
        )

    @classmethod
    def from_records(cls, space: Space, records: FeatureRecords, word_vectors: WordVectors) -> Self:
        """Build rows from the records that `weight_features` returned."""
        dense_families = np.flatnonzero(space.kinds != EncodingKind.SEED)
        has_seed = space.kinds[records.items["family"]] == EncodingKind.SEED
        seed_records = records.filter_items(has_seed) if len(dense_families) else records
        features = seed_records.items
        seed_terms = cls.from_arrays(
            keys=compute_term_keys(features["role"].copy(), features["symbol"].copy()),
            values=features["weight"],
            families=features["family"],
            offsets=seed_records.offsets,
        )
        if not len(dense_families):
            return seed_terms

        sums, norms = sum_feature_vectors(space, records.filter_items(~has_seed), word_vectors)
        dense_terms = cls.from_vectors(sums, int(dense_families[0]))
        dense_terms.items["value"] *= norms[dense_terms.get_row_indices()]
        # Row i of the result is seed row i followed by dense row i.
        row_order = np.arange(2 * len(records)).reshape(2, -1).T.ravel()
        interleaved = cls.concatenate([seed_terms, dense_terms]).take_rows(row_order)
        return cls(interleaved.items, interleaved.offsets[::2].copy())

    def compute_term_ids(self) -> np.ndarray:
        """Return each item's 64-bit identity, which distinguishes equal keys of two families."""
        return self.items["key"] + self.items["family"]

    def compute_digests(self) -> np.ndarray:
        """Return a 64-bit hash of each row's terms and values, independent of their order."""
        return _compute_digests(self.compute_term_ids(), self.items["value"].copy(), self.offsets)

    def match_keys(self, keys: np.ndarray, is_candidate: np.ndarray) -> np.ndarray:
        """Return a mask of the candidate rows that contain every key, in any family."""
        return _match_keys(self.items, self.offsets, keys, is_candidate)


@compile_kernel
def compute_term_keys(roles: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    """Hash (role, symbol) pairs. The family is left out, because a `where` filter names none."""
    keys = np.empty(len(roles), np.uint64)
    for i in range(len(keys)):
        keys[i] = compute_feature_key(0, roles[i], symbols[i])
    return keys


@compile_kernel
def _compute_digests(term_ids: np.ndarray, values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    value_bits = values.view(np.uint32)
    digests = np.zeros(len(offsets) - 1, np.uint64)
    for row in range(len(digests)):
        for i in range(offsets[row], offsets[row + 1]):
            digests[row] += finalize_splitmix64(term_ids[i] ^ (U64(value_bits[i]) << U64(32)))
    return digests


@compile_kernel
def _match_keys(
    terms: np.ndarray, offsets: np.ndarray, keys: np.ndarray, is_candidate: np.ndarray
) -> np.ndarray:
    is_match = is_candidate.copy()
    for key in keys:
        for row in range(len(is_match)):
            if is_match[row]:
                i = offsets[row]
                while i < offsets[row + 1] and terms[i].key != key:
                    i += 1
                is_match[row] = i < offsets[row + 1]
    return is_match
