"""The sparse random projection behind `similarity.export` and `Index.export`."""

from collections.abc import Iterable

import numpy as np

from ..defaults import MAX_DENSE_BYTES
from ..validation import check_int
from ..vsa.algebra import normalize_l2
from ..vsa.hashing import U64, compute_seed_entry, finalize_splitmix64
from ..vsa.jit import compile_kernel
from ..vsa.ragged import SparseVectors
from ..vsa.space import Space

MAX_EXPORT_WIDTH = 2**16
# Each input coordinate maps to this many output coordinates, so that no single collision is large.
_PROJECTION_NONZEROS = 8


def project_batches(batches: Iterable[tuple[Space, SparseVectors]], width: int) -> np.ndarray:
    """Project vectors to dense unit rows. The map depends only on `width` and the space's seed.

    batches (Iterable[tuple[Space, SparseVectors]]): The vectors, with their space.
    width (int): The number of output dimensions.
    RETURNS (np.ndarray): A float32 array with one row per vector.
    RAISES (ValueError): If `width` is out of range, or the result would exceed 4 GiB.
    """
    check_int("width", width, 16, MAX_EXPORT_WIDTH)
    projections = [np.zeros((0, width), np.float32)]
    row_count = 0
    for space, vectors in batches:
        row_count += len(vectors)
        if 4 * row_count * width > MAX_DENSE_BYTES:
            raise ValueError(
                f"{row_count:,} vectors of width {width:,} exceed the limit of "
                f"{MAX_DENSE_BYTES / 2**30:g} GiB. Export fewer texts, or use a lower width."
            )
        projection = _project_rows(vectors.items, vectors.offsets, width, space.seed)
        projections.append(normalize_l2(projection))
    return np.concatenate(projections)


@compile_kernel
def _project_rows(entries: np.ndarray, offsets: np.ndarray, width: int, seed: int) -> np.ndarray:
    matrix = np.zeros((len(offsets) - 1, width), np.float32)
    for row in range(len(matrix)):
        for entry in entries[offsets[row] : offsets[row + 1]]:
            symbol = finalize_splitmix64(U64(entry.coordinate))
            for j in range(_PROJECTION_NONZEROS):
                coordinate, sign = compute_seed_entry(symbol, j, width, _PROJECTION_NONZEROS, seed)
                matrix[row, coordinate] += sign * entry.value
    return matrix
