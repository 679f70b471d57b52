"""Counts of (first word, second word, distance) triples, as sorted arrays of packed keys."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ...serialization import read_array
from ...vsa.jit import compile_kernel

MAX_WINDOW = 16
# The bits of a key, from the highest: first word id, second word id (29), distance - 1 (4).
_FIRST_SHIFT = 33
_SECOND_SHIFT = 4
_WORD_MASK = 2**29 - 1
_DISTANCE_MASK = MAX_WINDOW - 1
# Up to this total, every sum of counts is exact in an int64 and in a float64.
_MAX_TOTAL_COUNT = 2**53


class PairCounts(NamedTuple):
    """Distinct keys in ascending order, and the count of each. The arrays are never modified."""

    keys: np.ndarray
    counts: np.ndarray

    @classmethod
    def from_texts(cls, word_ids: np.ndarray, text_ends: np.ndarray, window: int) -> PairCounts:
        """Count the pairs in concatenated texts. `text_ends` holds each text's end index."""
        return cls(*np.unique(_pack_pair_keys(word_ids, text_ends, window), return_counts=True))

    @classmethod
    def from_bytes(cls, keys: bytes, counts: bytes, *, word_count: int, window: int) -> PairCounts:
        """Read and validate stored arrays. Raises ValueError if they are inconsistent."""
        pairs = cls(read_array(keys, "<i8", below=word_count << _FIRST_SHIFT), read_counts(counts))
        if len(pairs.keys) != len(pairs.counts):
            raise ValueError(f"there are {len(pairs.keys)} keys and {len(pairs.counts)} counts")
        if (np.diff(pairs.keys) <= 0).any():
            raise ValueError("keys must be strictly ascending")
        if (pairs.keys >> _SECOND_SHIFT & _WORD_MASK >= word_count).any():
            raise ValueError(f"the word ids in keys must be below {word_count}")
        if (pairs.keys & _DISTANCE_MASK >= window).any():
            raise ValueError(f"the distances in keys must be at most {window}")
        return pairs

    def remap_words(self, new_ids: np.ndarray) -> PairCounts:
        """Return the counts with each word id i replaced by `new_ids[i]`."""
        first_ids = new_ids[self.keys >> _FIRST_SHIFT]
        second_ids = new_ids[self.keys >> _SECOND_SHIFT & _WORD_MASK]
        keys = first_ids << _FIRST_SHIFT | second_ids << _SECOND_SHIFT | self.keys & _DISTANCE_MASK
        order = keys.argsort()
        return PairCounts(keys[order], self.counts[order])

    def count_successors(self, word_id: int) -> dict[int, int]:
        """Return the count of each word id that directly follows `word_id`."""
        start, end = self.keys.searchsorted([word_id << _FIRST_SHIFT, word_id + 1 << _FIRST_SHIFT])
        keys = self.keys[start:end]
        is_adjacent = keys & _DISTANCE_MASK == 0
        successor_ids = keys[is_adjacent] >> _SECOND_SHIFT & _WORD_MASK
        return dict(zip(successor_ids.tolist(), self.counts[start:end][is_adjacent].tolist()))

    def to_matrix(
        self, word_ids: np.ndarray, word_count: int, distance_weights: np.ndarray
    ) -> csr_array:
        """Return the matrix whose cell (i, j) is the weighted count of word j after word i.

        word_ids (np.ndarray): The word id of each row and column. Other words are left out.
        word_count (int): The size of the whole vocabulary.
        distance_weights (np.ndarray): The weight of each distance, from 1.
        RETURNS (csr_array): A square float32 matrix.
        """
        columns_by_id = np.full(word_count, -1, np.int32)
        columns_by_id[word_ids] = np.arange(len(word_ids))
        key_offsets = self.keys.searchsorted(np.arange(word_count + 1) << _FIRST_SHIFT)
        csr_arrays = _build_csr_arrays(
            self.keys, self.counts, key_offsets, word_ids, columns_by_id, distance_weights
        )
        return csr_array(csr_arrays, shape=(len(word_ids), len(word_ids)))


def read_counts(data: bytes) -> np.ndarray:
    """Read stored int64 counts. Raises ValueError unless they are positive and safe to sum."""
    counts = read_array(data, "<i8")
    if (counts < 1).any() or counts.sum(dtype=np.float64) > _MAX_TOTAL_COUNT:
        raise ValueError(f"counts must be positive and sum to at most {_MAX_TOTAL_COUNT}")
    return counts


def merge_pair_counts(runs: Sequence[PairCounts]) -> PairCounts:
    """Sum several runs of counts, starting with the last, which are the smallest."""
    if not runs:
        return PairCounts(np.zeros(0, np.int64), np.zeros(0, np.int64))
    merged = runs[-1]
    for run in reversed(runs[:-1]):
        merged = PairCounts(*_merge_sorted(run.keys, run.counts, merged.keys, merged.counts))
    return merged


@compile_kernel
def _pack_pair_keys(word_ids: np.ndarray, text_ends: np.ndarray, window: int) -> np.ndarray:
    keys = np.empty(len(word_ids) * window, np.int64)
    key_count = 0
    start = 0
    for end in text_ends:
        for i in range(start, end):
            for j in range(i + 1, min(i + 1 + window, end)):
                word_bits = word_ids[i] << _FIRST_SHIFT | word_ids[j] << _SECOND_SHIFT
                keys[key_count] = word_bits | j - i - 1
                key_count += 1
        start = end
    return keys[:key_count]


@compile_kernel
def _merge_sorted(
    left_keys: np.ndarray, left_counts: np.ndarray, right_keys: np.ndarray, right_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    keys = np.empty(len(left_keys) + len(right_keys), np.int64)
    counts = np.empty(len(keys), np.int64)
    left = 0
    right = 0
    write_index = 0
    while left < len(left_keys) and right < len(right_keys):
        # Branchless, because a branch on these comparisons is mispredicted half of the time.
        takes_left = left_keys[left] <= right_keys[right]
        takes_right = right_keys[right] <= left_keys[left]
        keys[write_index] = min(left_keys[left], right_keys[right])
        counts[write_index] = takes_left * left_counts[left] + takes_right * right_counts[right]
        left += takes_left
        right += takes_right
        write_index += 1
    for remaining_keys, remaining_counts in (
        (left_keys[left:], left_counts[left:]),
        (right_keys[right:], right_counts[right:]),
    ):
        for i in range(len(remaining_keys)):
            keys[write_index] = remaining_keys[i]
            counts[write_index] = remaining_counts[i]
            write_index += 1
    return keys[:write_index], counts[:write_index]


@compile_kernel
def _build_csr_arrays(
    keys: np.ndarray,
    counts: np.ndarray,
    key_offsets: np.ndarray,
    word_ids: np.ndarray,
    columns_by_id: np.ndarray,
    distance_weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    values = np.zeros(len(keys), np.float32)
    columns = np.empty(len(keys), np.int32)
    row_offsets = np.zeros(len(word_ids) + 1, np.int32)
    entry_count = 0
    for row, word_id in enumerate(word_ids):
        previous_column = -1
        for i in range(key_offsets[word_id], key_offsets[word_id + 1]):
            column = columns_by_id[keys[i] >> _SECOND_SHIFT & _WORD_MASK]
            if column >= 0:
                entry_count += column != previous_column
                previous_column = column
                columns[entry_count - 1] = column
                values[entry_count - 1] += counts[i] * distance_weights[keys[i] & _DISTANCE_MASK]
        row_offsets[row + 1] = entry_count
    return values[:entry_count], columns[:entry_count], row_offsets
