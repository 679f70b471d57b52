"""The Numba kernel of `encoding.sum_feature_vectors`.

Indices are unsigned in inner loops, which spares Numba's check for a negative index.
"""

import numpy as np

from .hash_table import clear_slots
from .hashing import (
    GOLDEN_GAMMA,
    I64,
    U64,
    compute_permutation,
    compute_seed_entry,
    finalize_splitmix64,
    permute_coordinate,
)
from .jit import compile_buffer_kernel, compile_inline, compile_subroutine
from .kernel_arguments import EncodingBuffers, EncodingParameters
from .space import EncodingKind

# Plain integers, which Numba treats as compile-time constants.
SEED = int(EncodingKind.SEED)
WORD_VECTOR = int(EncodingKind.WORD_VECTOR)
AXIS = int(EncodingKind.AXIS)


@compile_buffer_kernel
def count_row_entries(
    parameters: EncodingParameters,
    features: np.ndarray,
    offsets: np.ndarray,
    capacities: np.ndarray,
) -> None:
    """Write an upper bound on each row's number of non-zero entries to `capacities`."""
    for row in range(len(capacities)):
        capacities[row] = count_max_entries(parameters, features[offsets[row] : offsets[row + 1]])


@compile_subroutine
def count_max_entries(parameters: EncodingParameters, features: np.ndarray) -> int:
    """Return an upper bound on the number of non-zero entries in the sum of `features`."""
    # Without word vectors, no feature has more entries than a seed.
    has_word_vectors = len(parameters.word_vector_centre) > 0
    entry_count = 0 if has_word_vectors else len(features) * parameters.nonzeros
    previous_group = -1
    for i in range(U64(len(features) if has_word_vectors else 0)):
        kind = parameters.kinds[features[i].family]
        group = I64(features[i].role) << 8 | features[i].family
        if kind != WORD_VECTOR:
            entry_count += 1 if kind == AXIS else parameters.nonzeros
        elif group != previous_group:
            entry_count += len(parameters.word_vector_centre)
        previous_group = group
    return entry_count if entry_count < parameters.width else parameters.width


@compile_buffer_kernel
def sum_rows(
    parameters: EncodingParameters,
    buffers: EncodingBuffers,
    features: np.ndarray,
    offsets: np.ndarray,
    capacities: np.ndarray,
    products: np.ndarray,
    entries: np.ndarray,
    entry_offsets: np.ndarray,
    norms: np.ndarray,
) -> None:
    """Fill the `entries` of each row's unit vector, their offsets, and the `norms` of the sums.

    A sum starts from its row of `products`, unless that array is empty.
    """
    for row in range(len(norms)):
        row_entries = entries[entry_offsets[row] : entry_offsets[row] + capacities[row]]
        for k in range(products.shape[1]):
            row_entries[k].coordinate = k
            row_entries[k].value = products[row, k]
        row_features = features[offsets[row] : offsets[row + 1]]
        # The entries that the sum starts with are at their own coordinates.
        table_size = clear_slots(buffers.slots, len(row_entries))
        for k in range(products.shape[1]):
            buffers.slots[k] = k
        entry_count = sum_row(
            parameters, buffers, row_features, row_entries, products.shape[1], table_size
        )
        norms[row] = normalize_entries(row_entries[:entry_count])
        entry_offsets[row + 1] = entry_offsets[row] + entry_count


@compile_subroutine
def sum_row(
    parameters: EncodingParameters,
    buffers: EncodingBuffers,
    features: np.ndarray,
    entries: np.ndarray,
    entry_count: int,
    table_size: int,
) -> int:
    """Add the weighted `features` to the first `entry_count` of `entries`.

    `entries` has the length that `count_max_entries` returns. The first `table_size` of
    `buffers.slots` are a hash table of its coordinates. With a size of 0, entries of one coordinate
    are not merged, which needs a length below the width. Returns the new number of entries.
    """
    width = parameters.width
    nonzeros = parameters.nonzeros
    seed = parameters.seed
    slots = buffers.slots
    mask = table_size - 1
    position = 0
    while position < len(features):
        run = features[position:]
        kind = parameters.kinds[run[0].family]
        stride, shift = compute_permutation(I64(run[0].role), width, seed)
        run_length = 1
        if kind == SEED and nonzeros == 2 and width & (width - 1) == 0:
            # The default settings. With a constant, the compiler unrolls the loop over a seed.
            run_length, entry_count = _add_seeds(
                run, width, I64(2), seed, stride, shift, slots, mask, entries, entry_count
            )
        elif kind == SEED:
            run_length, entry_count = _add_seeds(
                run, width, nonzeros, seed, stride, shift, slots, mask, entries, entry_count
            )
        elif kind in (WORD_VECTOR, AXIS):
            total = buffers.word_vector_sum
            first_axis = I64(run[0].symbol & U64(0xFFFFFFFF))
            axis_count = 1
            if kind == WORD_VECTOR:
                run_length = sum_word_vectors(parameters, run, total)
                first_axis = 0
                axis_count = len(total)
            for axis in range(first_axis, first_axis + axis_count):
                value = total[U64(axis)] if kind == WORD_VECTOR else run[0].weight
                sign_bit = finalize_splitmix64(U64(seed) + GOLDEN_GAMMA * U64(axis + 1)) & U64(1)
                value *= np.float32(1 - 2 * I64(sign_bit))
                coordinate = permute_coordinate(axis, stride, shift, width)
                entry_count = _add_entry(slots, mask, entries, entry_count, coordinate, value)
        position += run_length
    return entry_count


@compile_inline
def _add_seeds(
    features: np.ndarray,
    width: int,
    nonzeros: int,
    seed: int,
    stride: int,
    shift: int,
    slots: np.ndarray,
    mask: int,
    entries: np.ndarray,
    entry_count: int,
) -> tuple[int, int]:
    """Add the seeds of the leading `features` that share a family and role.

    Returns the number of those features, and the new number of entries.
    """
    # A seed's norm is sqrt(nonzeros), and a feature of any kind enters the sum with norm 1.
    scale = np.float32(1 / np.sqrt(nonzeros))
    role = features[0].role
    family = features[0].family
    for i in range(len(features)):
        feature = features[U64(i)]
        if feature.role != role or feature.family != family:
            return i, entry_count
        symbol = feature.symbol
        value = feature.weight * scale
        for j in range(nonzeros):
            coordinate, sign = compute_seed_entry(symbol, j, width, nonzeros, seed)
            coordinate = permute_coordinate(coordinate, stride, shift, width)
            signed_value = np.float32(np.int32(sign)) * value
            entry_count = _add_entry(slots, mask, entries, entry_count, coordinate, signed_value)
    return len(features), entry_count


@compile_inline
def normalize_entries(entries: np.ndarray) -> float:
    """Scale the entries of a vector to norm 1, unless all are 0, and return their former norm."""
    squared_norm = 0.0
    for i in range(U64(len(entries))):
        squared_norm += np.float64(entries[i].value) * np.float64(entries[i].value)
    norm = np.sqrt(squared_norm)
    scale = np.float32(1 / norm if norm > 0 else 0)
    for i in range(U64(len(entries))):
        entries[i].value *= scale
    return norm


@compile_inline
def _add_entry(
    slots: np.ndarray, mask: int, entries: np.ndarray, count: int, coordinate: int, value: float
) -> int:
    """Add `value` at `coordinate`, and return the new number of entries."""
    if mask >= 0:
        slot = U64(coordinate & mask)
        while slots[slot] >= 0:
            entry = entries[U64(slots[slot])]
            if entry.coordinate == coordinate:
                entry.value += value
                return count
            slot = (slot + U64(1)) & U64(mask)
        slots[slot] = count
    entries[U64(count)].coordinate = coordinate
    entries[U64(count)].value = value
    return count + 1


@compile_subroutine
def sum_word_vectors(
    parameters: EncodingParameters, features: np.ndarray, total: np.ndarray
) -> int:
    """Sum into `total` the word vectors of the leading `features` that share a family and role.

    Returns the number of those features.
    """
    table = parameters.word_vector_table
    centre = parameters.word_vector_centre
    for k in range(U64(len(total))):
        total[k] = 0
    for i in range(len(features)):
        feature = features[i]
        if feature.role != features[0].role or feature.family != features[0].family:
            return i
        if feature.symbol >= U64(len(table)):
            raise ValueError("A feature's word vector row is out of range for the vocabulary.")
        word_vector = table[feature.symbol]
        weight = feature.weight
        squared_norm = np.float32(0)
        for k in range(U64(len(total))):
            squared_norm += word_vector[k] * word_vector[k]
        if squared_norm > 0:
            # In float32, the compiler would divide every element instead.
            scale = np.float32(1 / np.sqrt(np.float64(squared_norm)))
            for k in range(U64(len(total))):
                total[k] += weight * (scale * word_vector[k] - centre[k])
    return len(features)
