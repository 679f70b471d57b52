"""An inverted index: for each distinct term, the rows that contain it and its values there."""

import heapq
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array, get_index_dtype

from ...vsa.hash_table import factorize_keys
from ...vsa.jit import compile_kernel
from .rows import TermRows


class ColumnTotals(NamedTuple):
    """For each column, the number of rows that contain it and the sum of its squared values."""

    row_counts: np.ndarray
    squared_sums: np.ndarray


class TopRows(NamedTuple):
    """The best rows of each query and their scores: arrays of shape (query_count, k), unsorted."""

    rows: np.ndarray
    scores: np.ndarray


class Postings:
    """An immutable matrix of rows by distinct terms, stored by column.

    Column j has the id `term_ids[j]` and the family `families[j]`. The ids are ascending.
    """

    def __init__(self, rows: TermRows) -> None:
        item_ids = rows.compute_term_ids()
        codes, first_indices = factorize_keys(item_ids)
        order = item_ids[first_indices].argsort()
        index_dtype = get_index_dtype(maxval=len(item_ids))
        columns_by_code = np.empty(len(order), index_dtype)
        columns_by_code[order] = np.arange(len(order))
        arrays = rows.items["value"], columns_by_code[codes], rows.offsets.astype(index_dtype)
        self.term_ids = item_ids[first_indices[order]]
        self.families = rows.items["family"][first_indices[order]]
        self.matrix: csc_array = csr_array(arrays, shape=(len(rows), len(order))).tocsc()
        self._totals: ColumnTotals | None = None

    def find_columns(self, term_ids: np.ndarray) -> np.ndarray:
        """Return the column of each term id, or -1 where no row contains the term."""
        if not len(self.term_ids):
            return np.full(len(term_ids), -1)
        columns = self.term_ids.searchsorted(term_ids).clip(max=len(self.term_ids) - 1)
        return np.where(self.term_ids[columns] == term_ids, columns, -1)

    def compute_totals(self, is_live: np.ndarray) -> ColumnTotals:
        """Sum each column over the rows where `is_live` is true."""
        if not is_live.all():
            return ColumnTotals(*_sum_columns(*self._get_arrays(), is_live))
        if self._totals is None:
            self._totals = ColumnTotals(*_sum_columns(*self._get_arrays(), is_live))
        return self._totals

    def compute_inverse_norms(self, column_weights: np.ndarray) -> np.ndarray:
        """Return 1 / the L2 norm of each weighted row, or 0 for a zero row."""
        squares = _sum_row_squares(*self._get_arrays(), column_weights, self.matrix.shape[0])
        return np.divide(1, np.sqrt(squares), out=np.zeros_like(squares), where=squares > 0)

    def to_unit_rows(self, column_weights: np.ndarray) -> csc_array:
        """Return the matrix with weighted columns and each row normalized."""
        offsets, rows, values = self._get_arrays()
        weighted = values * column_weights.repeat(np.diff(offsets))
        weighted *= self.compute_inverse_norms(column_weights)[rows]
        return csc_array((weighted.astype(np.float32), rows, offsets), shape=self.matrix.shape)

    def find_top_rows(
        self, queries: TermRows, row_scales: np.ndarray, is_candidate: np.ndarray, k: int
    ) -> TopRows:
        """Find the candidate rows with the highest scaled dot product. Earlier rows win ties.

        queries (TermRows): One row per query.
        row_scales (np.ndarray): The factor of each row's dot product.
        is_candidate (np.ndarray): A mask of the rows that may be returned.
        k (int): The maximum number of rows per query.
        RETURNS (TopRows): min(k, number of candidates) rows for each query.
        """
        candidates = np.flatnonzero(is_candidate)
        shape = len(queries), min(k, len(candidates))
        top = TopRows(np.empty(shape, np.int64), np.empty(shape, np.float32))
        if len(candidates):
            _fill_top_rows(
                *self._get_arrays(),
                self.find_columns(queries.compute_term_ids()),
                queries.items["value"].copy(),
                queries.offsets,
                row_scales,
                candidates,
                top.rows,
                top.scores,
            )
        return top

    def _get_arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the column offsets, row indices and values that the kernels take first."""
        return self.matrix.indptr, self.matrix.indices, self.matrix.data


@compile_kernel
def _sum_columns(
    offsets: np.ndarray, rows: np.ndarray, values: np.ndarray, is_live: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    row_counts = np.zeros(len(offsets) - 1, np.int64)
    squared_sums = np.zeros(len(offsets) - 1)
    for column in range(len(row_counts)):
        for i in range(offsets[column], offsets[column + 1]):
            if is_live[rows[i]]:
                row_counts[column] += 1
                squared_sums[column] += np.float64(values[i]) ** 2
    return row_counts, squared_sums


@compile_kernel
def _sum_row_squares(
    offsets: np.ndarray, rows: np.ndarray, values: np.ndarray, weights: np.ndarray, row_count: int
) -> np.ndarray:
    squares = np.zeros(row_count)
    for column, weight in enumerate(weights):
        for i in range(offsets[column], offsets[column + 1]):
            squares[rows[i]] += (weight * values[i]) ** 2
    return squares


@compile_kernel
def _fill_top_rows(
    offsets: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    query_columns: np.ndarray,
    query_values: np.ndarray,
    query_offsets: np.ndarray,
    row_scales: np.ndarray,
    candidates: np.ndarray,
    top_rows: np.ndarray,
    top_scores: np.ndarray,
) -> None:
    dot_products = np.empty(len(row_scales), np.float32)
    k = top_rows.shape[1]
    for query in range(len(top_rows)):
        dot_products[:] = 0
        for j in range(query_offsets[query], query_offsets[query + 1]):
            column = query_columns[j]
            query_value = query_values[j]
            if column >= 0:
                # Unsigned indices spare Numba's check for negative ones.
                for i in range(np.uint64(offsets[column]), np.uint64(offsets[column + 1])):
                    dot_products[np.uint64(rows[i])] += query_value * values[i]
        # A min-heap. The row is negated, so that the latest of equal rows is evicted first.
        heap = [(dot_products[row] * row_scales[row], -row) for row in candidates[:k]]
        heapq.heapify(heap)
        for row in candidates[k:]:
            score = dot_products[row] * row_scales[row]
            if score > heap[0][0]:
                heapq.heapreplace(heap, (score, -row))
        for rank, (score, negated_row) in enumerate(heap):
            top_scores[query, rank] = score
            top_rows[query, rank] = -negated_row
