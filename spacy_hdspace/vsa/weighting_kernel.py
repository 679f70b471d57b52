"""The Numba kernel of `encoding.weight_features`.

Indices are unsigned in inner loops, which spares Numba's check for a negative index.
"""

import numpy as np

from .hash_table import clear_slots, find_slot
from .hashing import GOLDEN_GAMMA, I64, U64
from .jit import compile_buffer_kernel, compile_inline, compile_subroutine
from .kernel_arguments import EncodingBuffers, EncodingParameters
from .summation_kernel import WORD_VECTOR, sum_word_vectors

_COUNTS = np.arange(1, 256)
_DAMPING = ((1 + np.log(_COUNTS)) / _COUNTS).astype(np.float32)


@compile_inline
def compute_damping(count: int, plain: bool) -> np.float32:
    """Return the multiplier that makes `count` occurrences weigh 1 + log(count), unless `plain`."""
    if plain:
        return np.float32(1)
    if count <= len(_DAMPING):
        return _DAMPING[U64(count - 1)]
    return np.float32((1 + np.log(np.float64(count))) / count)


@compile_inline
def compute_family_scale(parameters: EncodingParameters, family: int, squared_norm: float) -> float:
    """Return the multiplier that makes the norm of a family's features equal to its weight."""
    norm = 1.0 if parameters.plain or squared_norm < 1e-24 else np.sqrt(squared_norm)
    return parameters.family_weights[family] / norm


@compile_buffer_kernel
def weight_rows(
    parameters: EncodingParameters,
    buffers: EncodingBuffers,
    features: np.ndarray,
    offsets: np.ndarray,
    merged: np.ndarray,
    merged_offsets: np.ndarray,
    occurrence_weights: np.ndarray,
) -> None:
    """Fill `merged` and its offsets, and the weight that each input feature contributes."""
    for row in range(len(offsets) - 1):
        start = offsets[row]
        source = features[start : offsets[row + 1]]
        distinct_count = weight_row(parameters, buffers, source, merged[merged_offsets[row] :])
        merged_offsets[row + 1] = merged_offsets[row] + distinct_count
        for i in range(len(source)):
            scale = buffers.family_scales[source[i].family]
            factor = buffers.factors[buffers.merged_indices[i]]
            occurrence_weights[start + i] = source[i].weight * factor * scale


@compile_subroutine
def weight_row(
    parameters: EncodingParameters, buffers: EncodingBuffers, source: np.ndarray, target: np.ndarray
) -> int:
    """Write the distinct features of `source` with their final weights to `target`.

    Returns the number of distinct features.
    """
    slots = buffers.slots
    factors = buffers.factors
    scales = buffers.family_scales

    # Merge equal features. `factors` counts their occurrences.
    table_size = clear_slots(slots, len(source))
    distinct_count = 0
    for i in range(U64(len(source))):
        feature = source[i]
        if feature.family >= len(scales):
            raise ValueError("A feature's family index is out of range for its space.")
        # Symbols are hashes or row indices, so their low bits are already evenly spread.
        key = feature.symbol + GOLDEN_GAMMA * (U64(feature.role) << U64(8) | U64(feature.family))
        slot = find_slot(slots, table_size, buffers.keys, key ^ key >> U64(29))
        index = U64(slots[slot])
        if slots[slot] < 0:
            index = U64(distinct_count)
            distinct_count += 1
            slots[slot] = index
            buffers.keys[index] = key ^ key >> U64(29)
            factors[index] = 1
            target[index] = feature
        else:
            factors[index] += np.float32(1)
            target[index].weight += feature.weight
        buffers.merged_indices[i] = index

    for i in range(U64(distinct_count)):
        factors[i] = compute_damping(I64(factors[i]), parameters.plain)
        target[i].weight *= factors[i]

    # Scale each family so that its norm equals its weight. `scales` first holds squared norms.
    for family in range(len(scales)):
        scales[family] = 0
    position = 0
    while position < distinct_count:
        family = target[U64(position)].family
        squared_norm = 0.0
        if parameters.kinds[family] == WORD_VECTOR:
            # Word vectors are not orthogonal, so the norm of their sum must be computed.
            total = buffers.word_vector_sum
            position += sum_word_vectors(parameters, target[position:distinct_count], total)
            for k in range(U64(len(total))):
                squared_norm += total[k] * total[k]
        else:
            while position < distinct_count and target[U64(position)].family == family:
                weight = np.float64(target[U64(position)].weight)
                squared_norm += weight * weight
                position += 1
        scales[family] += squared_norm
    for family in range(len(scales)):
        scales[family] = compute_family_scale(parameters, family, scales[family])
    for i in range(U64(distinct_count)):
        target[i].weight *= scales[target[i].family]
    return distinct_count
