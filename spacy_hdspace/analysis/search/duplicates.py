"""An exact all-pairs cosine join by prefix filtering.

Order the columns from rare to frequent. If the first column that two unit rows share is c, their
cosine is at most the product of their norms from c on. A row therefore needs to be indexed and
probed only on its prefix: the columns at which that suffix norm still reaches the threshold.
These are rare, so few pairs have to be verified.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from ...vsa.jit import compile_kernel

MAX_DUPLICATE_PAIRS = 2**22
# Allows for float32 rounding, so that identical rows pass a threshold of 1.
_TOLERANCE = 1e-6


class SimilarPairs(NamedTuple):
    """Pairs of row indices, with `first_rows < second_rows`, and their cosines."""

    first_rows: np.ndarray
    second_rows: np.ndarray
    cosines: np.ndarray


def find_similar_pairs(unit_rows: csc_array, threshold: float) -> SimilarPairs:
    """Find all pairs of rows whose cosine reaches a threshold.

    unit_rows (csc_array): A float32 matrix whose rows have the norm 1 or 0.
    threshold (float): The minimum cosine, above 0.
    RETURNS (SimilarPairs): The pairs by descending cosine, and then by row.
    RAISES (ValueError): If there are more than MAX_DUPLICATE_PAIRS pairs.
    """
    min_cosine = threshold - _TOLERANCE
    matrix = unit_rows[:, np.diff(unit_rows.indptr).argsort(kind="stable")].tocsr()
    suffix_norms = _compute_suffix_norms(matrix.indptr, matrix.data)
    suffix_norms[suffix_norms < min_cosine] = 0
    prefixes = csr_array((suffix_norms, matrix.indices, matrix.indptr), matrix.shape, copy=True)
    prefixes.eliminate_zeros()
    postings = prefixes.tocsc()
    packed_pairs, cosines = _join_rows(
        (matrix.indptr, matrix.indices, matrix.data),
        (prefixes.indptr, prefixes.indices, prefixes.data),
        (postings.indptr, postings.indices, postings.data),
        min_cosine,
        MAX_DUPLICATE_PAIRS,
    )
    if len(cosines) > MAX_DUPLICATE_PAIRS:
        raise ValueError(
            f"More than {MAX_DUPLICATE_PAIRS:,} pairs reach threshold={threshold}. Use a higher "
            "threshold, or add identical texts only once."
        )
    # Rounded, so that pairs of identical texts tie instead of being ordered by rounding errors.
    cosines = np.where(cosines >= 1 - _TOLERANCE, 1, cosines)
    order = np.lexsort((packed_pairs, -cosines))
    first_rows, second_rows = np.divmod(packed_pairs[order], matrix.shape[0] or 1)
    return SimilarPairs(first_rows, second_rows, cosines[order])


@compile_kernel
def _compute_suffix_norms(offsets: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each entry, return the norm of its row from that entry on."""
    norms = np.empty(len(values), np.float32)
    for row in range(len(offsets) - 1):
        squared_norm = 0.0
        for i in range(offsets[row + 1] - 1, offsets[row] - 1, -1):
            squared_norm += np.float64(values[i]) ** 2
            norms[i] = np.sqrt(squared_norm)
    return norms


@compile_kernel
def _join_rows(
    matrix: tuple[np.ndarray, np.ndarray, np.ndarray],
    prefixes: tuple[np.ndarray, np.ndarray, np.ndarray],
    postings: tuple[np.ndarray, np.ndarray, np.ndarray],
    min_cosine: float,
    max_pair_count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs as first_row * row_count + second_row, and their cosines."""
    offsets, columns, values = matrix
    prefix_offsets, prefix_columns, prefix_norms = prefixes
    posting_offsets, posting_rows, posting_norms = postings
    row_count = len(offsets) - 1
    dense_row = np.zeros(len(posting_offsets) - 1, np.float32)
    last_probed_by = np.full(row_count, -1, np.int64)
    packed_pairs = []
    cosines = []
    for row in range(row_count):
        for i in range(offsets[row], offsets[row + 1]):
            dense_row[columns[i]] = values[i]
        for i in range(prefix_offsets[row], prefix_offsets[row + 1]):
            column = prefix_columns[i]
            for j in range(posting_offsets[column], posting_offsets[column + 1]):
                other = posting_rows[j]
                if other >= row:
                    break
                if last_probed_by[other] == row:
                    continue
                last_probed_by[other] = row
                if prefix_norms[i] * posting_norms[j] < min_cosine:
                    continue
                entries = slice(offsets[other], offsets[other + 1])
                cosine = _compute_cosine(dense_row, columns[entries], values[entries], min_cosine)
                if cosine >= min_cosine:
                    packed_pairs.append(np.int64(other) * row_count + row)
                    cosines.append(cosine)
        for i in range(offsets[row], offsets[row + 1]):
            dense_row[columns[i]] = 0
        if len(cosines) > max_pair_count:
            break
    return np.array(packed_pairs, np.int64), np.array(cosines, np.float64)


@compile_kernel
def _compute_cosine(
    dense_row: np.ndarray, columns: np.ndarray, values: np.ndarray, min_cosine: float
) -> float:
    """Return the cosine of two unit rows, or -1 as soon as it cannot reach `min_cosine`."""
    # The squared distance of unit rows is 2 - 2 cos, and a partial sum is a lower bound of it.
    max_squared_distance = 2 - 2 * min_cosine + _TOLERANCE
    max_unmatched_mass = 1 - min_cosine**2 + _TOLERANCE
    squared_distance = 0.0
    unmatched_mass = 0.0
    cosine = 0.0
    for i in range(len(columns)):
        value = np.float64(values[i])
        other_value = dense_row[columns[i]]
        cosine += value * other_value
        squared_distance += (value - other_value) ** 2
        unmatched_mass += value * value * (other_value == 0)
        if unmatched_mass > max_unmatched_mass or squared_distance > max_squared_distance:
            return -1.0
    return cosine
