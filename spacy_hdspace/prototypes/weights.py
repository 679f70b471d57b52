"""The weight table of the prototypes, which is all that scoring needs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self, override

import numpy as np

from ..vsa.jit import compile_buffer_kernel
from ..vsa.ragged import SparseVectors
from .sparse_matmul import allocate_weights, multiply_vector

MAX_WEIGHTS = 2**30
MAX_COVERAGE_WEIGHT = 255


class VectorScores(NamedTuple):
    """`scores` is (row_count, label_count). `coverage` is (row_count,), in [0, 1]."""

    scores: np.ndarray
    coverage: np.ndarray


class WeightTable(NamedTuple):
    """The arrays of a `PrototypeWeights`."""

    coordinate_to_row: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    coverage_weights: np.ndarray


@dataclass(frozen=True)
class PrototypeWeights:
    """A linear model. Only the coordinates that some example uses have a row of weights.

    coordinate_to_row (np.ndarray): The int32 row of each coordinate. Unused coordinates have
        row 0, which is all zeros.
    weights (np.ndarray): float32 (row_count, label_count rounded up to a multiple of LANES).
    intercepts (np.ndarray): The float32 intercept of each label.
    coverage_weights (np.ndarray): For each row, the probability that a text which uses it has a
        label, scaled to [0, MAX_COVERAGE_WEIGHT]. 0 if no labelled example uses it.
    """

    coordinate_to_row: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    coverage_weights: np.ndarray

    @classmethod
    def allocate_zeros(cls, is_used: np.ndarray, label_count: int) -> Self:
        """Allocate a table of zeros.

        is_used (np.ndarray): A boolean mask of the coordinates that need a row.
        label_count (int): The number of labels.
        RETURNS (PrototypeWeights): A table whose rows are in coordinate order.
        RAISES (ValueError): If the table would exceed MAX_WEIGHTS.
        """
        coordinates = np.flatnonzero(is_used)
        row_count = len(coordinates) + 1
        coordinate_to_row = np.zeros(len(is_used), np.int32)
        coordinate_to_row[coordinates] = np.arange(1, row_count)
        return cls(
            coordinate_to_row=coordinate_to_row,
            weights=_allocate_table(row_count, label_count),
            intercepts=np.zeros(label_count, np.float32),
            coverage_weights=np.zeros(row_count, np.uint8),
        )

    def copy_extended(self, coordinates: np.ndarray, source_columns: np.ndarray) -> Self:
        """Copy the table, adding rows and rearranging columns.

        coordinates (np.ndarray): Coordinates that need a row; new rows are appended.
        source_columns (np.ndarray): The column to copy for each label, or -1 for zeros.
        RETURNS (PrototypeWeights): The copy.
        RAISES (ValueError): If the table would exceed MAX_WEIGHTS.
        """
        row_count = len(self.weights)
        coordinate_to_row = self.coordinate_to_row.copy()
        added = np.unique(coordinates[coordinate_to_row[coordinates] == 0])
        coordinate_to_row[added] = row_count + np.arange(len(added))
        weights = _allocate_table(row_count + len(added), len(source_columns))
        # Columns are copied in runs, since fancy indexing on the last axis is slow.
        run_starts = np.flatnonzero(np.diff(source_columns, prepend=-3) != 1)
        run_starts = np.union1d(run_starts, np.flatnonzero(source_columns == 0))
        for start, end in pairwise([*run_starts, len(source_columns)]):
            if (source := source_columns[start]) >= 0:
                weights[:row_count, start:end] = self.weights[:, source : source + end - start]
        return type(self)(
            coordinate_to_row=coordinate_to_row,
            weights=weights,
            intercepts=np.append(self.intercepts, np.float32(0))[source_columns],
            coverage_weights=np.pad(self.coverage_weights, (0, len(added))),
        )

    def compute_products(self, vectors: SparseVectors) -> VectorScores:
        """Multiply vectors by the weights.

        vectors (SparseVectors): One hypervector per row.
        RETURNS (VectorScores): The scores without intercepts, and the coverage: the sum of each
            vector's squared values times their coverage weights.
        """
        return score_with_table(
            self.table._replace(intercepts=np.zeros_like(self.intercepts)), vectors
        )

    def score_vectors(self, vectors: SparseVectors) -> VectorScores:
        """Compute scores, including intercepts.

        vectors (SparseVectors): One unit vector per row.
        RETURNS (VectorScores): The scores and coverage of each row.
        """
        return score_with_table(self.table, vectors)

    @cached_property
    def table(self) -> WeightTable:
        """The arrays, as an argument for kernels."""
        return WeightTable(
            self.coordinate_to_row, self.weights, self.intercepts, self.coverage_weights
        )

    @cached_property
    def gains(self) -> np.ndarray:
        """The L2 norm of each label's weights."""
        squares = np.einsum("ij,ij->j", self.weights, self.weights, dtype=np.float64)
        return np.sqrt(squares[: len(self.intercepts)])

    def get_prototype(self, column: int) -> np.ndarray:
        """Return a label's prototype.

        column (int): The index of the label.
        RETURNS (np.ndarray): A dense unit vector of the space's width.
        """
        return self.weights[:, column][self.coordinate_to_row] / np.float32(self.gains[column] or 1)


class PrototypeVectors(Mapping[str, np.ndarray]):
    """A read-only mapping from label to prototype, which builds each dense vector on access."""

    def __init__(self, labels: Sequence[str], prototypes: PrototypeWeights) -> None:
        self._label_to_column = {label: column for column, label in enumerate(labels)}
        self._prototypes = prototypes

    @override
    def __getitem__(self, label: str) -> np.ndarray:
        return self._prototypes.get_prototype(self._label_to_column[label])

    @override
    def __iter__(self) -> Iterator[str]:
        return iter(self._label_to_column)

    @override
    def __len__(self) -> int:
        return len(self._label_to_column)


def _allocate_table(row_count: int, label_count: int) -> np.ndarray:
    if row_count * label_count > MAX_WEIGHTS:
        raise ValueError(
            f"{label_count:,} labels over {row_count:,} coordinates exceed the limit of "
            f"{MAX_WEIGHTS:,} weights. Check that the labels are not ids or texts, or reduce width."
        )
    return allocate_weights(row_count, label_count)


def score_with_table(table: WeightTable, vectors: SparseVectors) -> VectorScores:
    """Score a batch of vectors.

    table (WeightTable): The model.
    vectors (SparseVectors): One vector per row.
    RETURNS (VectorScores): One score per intercept, and the coverage.
    """
    result = VectorScores(
        scores=np.empty((len(vectors), len(table.intercepts)), np.float32),
        coverage=np.empty(len(vectors), np.float32),
    )
    row_entries = np.empty_like(vectors.items)
    products = np.empty(table.weights.shape[1], np.float32)
    _score_batch(table, vectors.items, vectors.offsets, row_entries, products, *result)
    return result


@compile_buffer_kernel
def _score_batch(
    table: WeightTable,
    entries: np.ndarray,
    offsets: np.ndarray,
    row_entries: np.ndarray,
    products: np.ndarray,
    scores: np.ndarray,
    coverage: np.ndarray,
) -> None:
    """Write `scores` and `coverage`. `row_entries` and `products` are buffers for one vector."""
    for vector in range(len(coverage)):
        entry_count = offsets[vector + 1] - offsets[vector]
        total = np.float32(0)
        for index in range(entry_count):
            entry = entries[np.uint64(offsets[vector] + index)]
            row = table.coordinate_to_row[np.uint32(entry.coordinate)]
            row_entries[index].coordinate = row
            row_entries[index].value = entry.value
            total += entry.value * entry.value * np.float32(table.coverage_weights[np.uint32(row)])
        coverage[vector] = total / np.float32(MAX_COVERAGE_WEIGHT)
        multiply_vector(row_entries, 0, entry_count, table.weights, products)
        for column in range(scores.shape[1]):
            scores[vector, column] = products[column] + table.intercepts[column]
