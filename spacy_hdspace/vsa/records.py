"""Feature records: the (symbol, role, weight, family) items that a hypervector is summed from."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from .hashing import compute_feature_key, compute_offsets
from .jit import compile_buffer_kernel
from .ragged import RaggedArray

# This layout is stored in Docs and models. Never reorder the fields.
FEATURE_DTYPE = np.dtype([("symbol", "<u8"), ("role", "<u4"), ("weight", "<f4"), ("family", "u1")])


class FeatureRecords(RaggedArray):
    """Rows of FEATURE_DTYPE items, one row per text."""

    @classmethod
    def from_bytes(cls, rows: Sequence[bytes]) -> Self:
        """Create records from the serialized items of each row."""
        items = np.frombuffer(bytearray().join(rows), FEATURE_DTYPE)
        return cls(items, compute_offsets(rows) // FEATURE_DTYPE.itemsize)

    def compute_keys(self) -> np.ndarray:
        """Return a 64-bit hash of each feature's family, role and symbol."""
        keys = np.empty(len(self.items), np.uint64)
        _compute_keys(self.items, keys)
        return keys

    def compute_digests(self) -> np.ndarray:
        """Return a 64-bit hash of each row that ignores the order and weights of its features."""
        digests = np.zeros(len(self), np.uint64)
        _add_keys(self.items, self.offsets, digests)
        return digests


class WordVectors(NamedTuple):
    """Static word vectors. A word's vector is its L2-normalized row of `table` minus `centre`."""

    table: np.ndarray
    centre: np.ndarray


NO_WORD_VECTORS = WordVectors(np.zeros((0, 0), np.float32), np.zeros(0, np.float32))


@compile_buffer_kernel
def _compute_keys(features: np.ndarray, keys: np.ndarray) -> None:
    for i in range(len(features)):
        keys[i] = compute_feature_key(features[i].family, features[i].role, features[i].symbol)


@compile_buffer_kernel
def _add_keys(features: np.ndarray, offsets: np.ndarray, digests: np.ndarray) -> None:
    for row in range(len(digests)):
        for i in range(offsets[row], offsets[row + 1]):
            feature = features[i]
            digests[row] += compute_feature_key(feature.family, feature.role, feature.symbol)
