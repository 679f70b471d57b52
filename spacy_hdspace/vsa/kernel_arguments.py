"""The settings and the scratch memory that the weighting and summation kernels share."""

from typing import NamedTuple

import numpy as np

from .hash_table import allocate_slots
from .records import WordVectors
from .space import Space


class EncodingParameters(NamedTuple):
    """A `Space` and its `WordVectors` in a form that Numba accepts."""

    kinds: np.ndarray
    family_weights: np.ndarray
    plain: bool
    width: int
    nonzeros: int
    seed: int
    word_vector_table: np.ndarray
    word_vector_centre: np.ndarray


class EncodingBuffers(NamedTuple):
    """Scratch memory for one row at a time."""

    # A hash table from a feature or a coordinate to its index in the row.
    slots: np.ndarray
    # For each distinct feature, its key, and the multiplier of its occurrences' weights.
    keys: np.ndarray
    factors: np.ndarray
    # For each input feature, the index of its distinct feature.
    merged_indices: np.ndarray
    family_scales: np.ndarray
    word_vector_sum: np.ndarray


def get_encoding_parameters(space: Space, vectors: WordVectors) -> EncodingParameters:
    """Return the kernel parameters of `space` with the word `vectors`."""
    return EncodingParameters(
        kinds=space.kinds,
        family_weights=space.weights,
        plain=space.plain,
        width=space.width,
        nonzeros=space.nonzeros,
        seed=space.seed,
        word_vector_table=vectors.table,
        word_vector_centre=vectors.centre,
    )


def allocate_encoding_buffers(parameters: EncodingParameters, capacity: int) -> EncodingBuffers:
    """Return scratch memory for rows of up to `capacity` features or entries."""
    return EncodingBuffers(
        slots=allocate_slots(capacity),
        keys=np.empty(capacity, np.uint64),
        factors=np.empty(capacity, np.float32),
        merged_indices=np.empty(capacity, np.int32),
        family_scales=np.empty(len(parameters.kinds), np.float64),
        word_vector_sum=np.empty(len(parameters.word_vector_centre), np.float32),
    )
