"""Ragged arrays: a batch of variable-length rows in one flat array."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from scipy.sparse import csr_array, csr_matrix, get_index_dtype

from .hashing import compute_offsets
from .jit import compile_buffer_kernel

ENTRY_DTYPE = np.dtype([("coordinate", "<i4"), ("value", "<f4")])


@dataclass(frozen=True)
class RaggedArray:
    """Rows of unequal length: row i is `items[offsets[i]:offsets[i + 1]]`."""

    items: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def get_row(self, row: int) -> np.ndarray:
        """Return a view of the items of one row."""
        return self.items[self.offsets[row] : self.offsets[row + 1]]

    def get_row_indices(self) -> np.ndarray:
        """Return the row index of each item."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def take_rows(self, rows: np.ndarray) -> Self:
        """Return a copy of the rows with the given indices, which must be in range."""
        starts = self.offsets[:-1][rows]
        offsets = np.append(0, np.cumsum(self.offsets[1:][rows] - starts))
        items = np.empty(offsets[-1], self.items.dtype)
        item_size = items.itemsize
        _copy_ranges(
            self.items.view(np.uint8), starts * item_size, items.view(np.uint8), offsets * item_size
        )
        return type(self)(items, offsets)

    def filter_items(self, mask: np.ndarray) -> Self:
        """Return the same rows with only the items where `mask` is true."""
        return type(self)(self.items[mask], np.append(0, mask.cumsum())[self.offsets])

    def slice_from(self, start: int) -> Self:
        """Return a view of the rows from index `start` to the end."""
        item_start = self.offsets[start]
        return type(self)(self.items[item_start:], self.offsets[start:] - item_start)

    @classmethod
    def from_single_row(cls, items: np.ndarray) -> Self:
        """Create one row that holds all `items`."""
        return cls(items, np.array([0, len(items)], np.int64))

    @classmethod
    def from_singleton_rows(cls, items: np.ndarray) -> Self:
        """Create one row per item."""
        return cls(items, np.arange(len(items) + 1))

    @classmethod
    def concatenate(cls, arrays: Sequence[Self]) -> Self:
        """Join the rows of one or more ragged arrays."""
        if len(arrays) == 1:
            return arrays[0]
        starts = compute_offsets([array.items for array in arrays])
        offsets = [array.offsets[:-1] + start for array, start in zip(arrays, starts)]
        # Concatenate bytes, because NumPy copies structured arrays field by field.
        data = np.concatenate([array.items.view(np.uint8) for array in arrays])
        return cls(data.view(arrays[0].items.dtype), np.concatenate([*offsets, starts[-1:]]))


class SparseVectors(RaggedArray):
    """Rows of ENTRY_DTYPE items. Within a row, coordinates are unique and unsorted."""

    def to_dense(self, width: int) -> np.ndarray:
        """Return a float32 array of shape (row_count, width)."""
        matrix = np.zeros((len(self), width), np.float32)
        _scatter_entries(matrix, self.items, self.offsets)
        return matrix

    def to_csr(self, width: int) -> csr_array:
        """Return a copy as a SciPy sparse array of shape (row_count, width)."""
        # With int64 offsets, SciPy would widen the coordinates to int64 too.
        index_dtype = get_index_dtype(maxval=len(self.items))
        values = self.items["value"].copy()
        coordinates = self.items["coordinate"].astype(index_dtype)
        offsets = self.offsets.astype(index_dtype)
        return csr_array((values, coordinates, offsets), shape=(len(self), width))

    def to_scipy(self, width: int) -> csr_matrix:
        """Return a copy as a `csr_matrix`, the documented type of `Encoder.to_matrix`."""
        return csr_matrix(self.to_csr(width))


@compile_buffer_kernel
def _copy_ranges(
    data: np.ndarray, starts: np.ndarray, result: np.ndarray, result_offsets: np.ndarray
) -> None:
    for i in range(len(starts)):
        source = data[starts[i] :]
        target = result[result_offsets[i] : result_offsets[i + 1]]
        for j in range(np.uint64(len(target))):
            target[j] = source[j]


@compile_buffer_kernel
def _scatter_entries(matrix: np.ndarray, entries: np.ndarray, offsets: np.ndarray) -> None:
    for row in range(len(matrix)):
        for entry in entries[offsets[row] : offsets[row + 1]]:
            matrix[row, entry.coordinate] = entry.value
