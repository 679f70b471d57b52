"""Open-addressing hash tables with linear probing, for keys that are already hashed."""

from typing import NamedTuple

import numpy as np

from .jit import compile_buffer_kernel, compile_inline

# A collision costs a branch misprediction, so a table that fits in the CPU cache is kept sparse.
_SPARSE_TABLE_SIZE = 2**15


class Factorization(NamedTuple):
    """The result of `factorize_keys`."""

    # For each key, the index of its distinct value, in order of first occurrence.
    codes: np.ndarray
    # For each distinct value, the index of its first occurrence.
    first_indices: np.ndarray


def factorize_keys(keys: np.ndarray) -> Factorization:
    """Assign consecutive integer codes to the distinct uint64 hashes in `keys`, in linear time."""
    codes = np.empty(len(keys), np.int32)
    first_indices = np.empty(0, np.int64)
    distinct_keys = np.empty(0, np.uint64)
    key_count = 0
    distinct_count = 0
    while key_count < len(keys):
        capacity = max(4 * distinct_count, 1024)
        first_indices = np.resize(first_indices, capacity)
        distinct_keys = np.resize(distinct_keys, capacity)
        slots = np.full(2 * capacity, -1, np.int32)
        key_count, distinct_count = _assign_codes(
            keys, codes, key_count, distinct_keys, first_indices, distinct_count, slots
        )
    return Factorization(codes, first_indices[:distinct_count])


@compile_buffer_kernel
def _assign_codes(
    keys: np.ndarray,
    codes: np.ndarray,
    key_count: int,
    distinct_keys: np.ndarray,
    first_indices: np.ndarray,
    distinct_count: int,
    slots: np.ndarray,
) -> tuple[int, int]:
    """Continue from `keys[key_count]` until the table is full, and return both new counts."""
    for code in range(distinct_count):
        slots[find_slot(slots, len(slots), distinct_keys, distinct_keys[code])] = code
    while key_count < len(keys) and distinct_count < len(first_indices):
        slot = find_slot(slots, len(slots), distinct_keys, keys[key_count])
        if slots[slot] < 0:
            slots[slot] = distinct_count
            first_indices[distinct_count] = key_count
            distinct_keys[distinct_count] = keys[key_count]
            distinct_count += 1
        codes[key_count] = slots[slot]
        key_count += 1
    return key_count, distinct_count


def allocate_slots(item_count: int) -> np.ndarray:
    """Return uninitialized slots that suffice for any table of up to `item_count` items."""
    return np.empty(max(_SPARSE_TABLE_SIZE, 1 << (2 * item_count).bit_length()), np.int32)


@compile_inline
def clear_slots(slots: np.ndarray, item_count: int) -> int:
    """Empty a table for `item_count` items at the start of `slots`, and return its size."""
    size = 16
    while size < 2 * item_count or (size < 8 * item_count and size < _SPARSE_TABLE_SIZE):
        size *= 2
    for slot in range(np.uint64(size)):
        slots[slot] = -1
    return size


@compile_inline
def find_slot(slots: np.ndarray, size: int, keys: np.ndarray, key: np.uint64) -> np.uint64:
    """Return the slot that holds `key`, or the empty slot where it belongs.

    A slot holds an index into `keys`, or -1 if it is empty. `size` must be a power of two.
    """
    mask = np.uint64(size - 1)
    slot = key & mask
    while slots[slot] >= 0 and keys[np.uint64(slots[slot])] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot
