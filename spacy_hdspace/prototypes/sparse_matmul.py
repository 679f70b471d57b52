"""Products of sparse vectors with a dense weight matrix that has one row per coordinate."""

import numpy as np

from ..vsa.hashing import I64
from ..vsa.jit import compile_buffer_kernel, compile_inline
from ..vsa.ragged import SparseVectors
from .simd import LANES, multiply_lanes

_CACHE_LINE_BYTES = 64


def allocate_weights(row_count: int, label_count: int) -> np.ndarray:
    """Allocate a float32 matrix of zeros that is aligned to a cache line.

    row_count (int): The number of rows.
    label_count (int): The number of columns, which is rounded up to a multiple of LANES.
    RETURNS (np.ndarray): The C-contiguous matrix.
    """
    column_count = -(-label_count // LANES) * LANES
    size = row_count * column_count
    buffer = np.zeros(size + LANES, np.float32)
    start = -buffer.ctypes.data % _CACHE_LINE_BYTES // buffer.itemsize
    return buffer[start : start + size].reshape(row_count, column_count)


def compute_dot_products(vectors: SparseVectors, query: np.ndarray) -> np.ndarray:
    """Multiply sparse vectors by one dense vector.

    vectors (SparseVectors): The sparse vectors.
    query (np.ndarray): A float32 vector with a value for every coordinate.
    RETURNS (np.ndarray): One float32 product per sparse vector.
    """
    products = np.empty(len(vectors), np.float32)
    _multiply_sparse_vector(vectors.items, vectors.offsets, query, products)
    return products


# SciPy would first copy the interleaved coordinates and values into separate arrays.
@compile_buffer_kernel
def _multiply_sparse_vector(
    entries: np.ndarray, offsets: np.ndarray, query: np.ndarray, products: np.ndarray
) -> None:
    for row in range(len(products)):
        total = np.float32(0)
        for index in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            total += query[np.uint32(entries[index].coordinate)] * entries[index].value
        products[row] = total


@compile_inline
def multiply_vector(
    entries: np.ndarray, start: int, end: int, weights: np.ndarray, products: np.ndarray
) -> None:
    """Multiply one sparse vector by a matrix. Only kernels can call this.

    entries (np.ndarray): Items of ENTRY_DTYPE, whose coordinates are rows of `weights`.
    start (int): The index of the vector's first entry.
    end (int): The index after its last entry.
    weights (np.ndarray): A matrix from `allocate_weights`.
    products (np.ndarray): The float32 output, with one value per column of `weights`.
    """
    # A pass over the entries waits for its own additions, so a wide pass costs little more than a
    # narrow one. Five blocks fill the vector registers of AVX2.
    column = I64(0)
    while column < weights.shape[1]:
        if column + 5 * LANES <= weights.shape[1]:
            multiply_lanes(entries, start, end, weights, column, products, 5)
            column += 5 * LANES
        elif column + 2 * LANES <= weights.shape[1]:
            multiply_lanes(entries, start, end, weights, column, products, 2)
            column += 2 * LANES
        else:
            multiply_lanes(entries, start, end, weights, column, products, 1)
            column += LANES
