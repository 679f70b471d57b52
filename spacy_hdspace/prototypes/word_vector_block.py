"""The part of a model that word vectors use, copied to contiguous memory.

Every text's word vectors occupy the same few hundred coordinates, whose rows are scattered over
as many memory pages of the weight table.
"""

from typing import NamedTuple

import numpy as np

from ..text.ngram_kernel import ExtractionMode
from ..vsa.encoding import encode_records
from ..vsa.hashing import I64, U64
from ..vsa.jit import compile_inline
from ..vsa.records import FEATURE_DTYPE, FeatureRecords, WordVectors
from ..vsa.space import Space
from .sparse_matmul import allocate_weights, multiply_vector
from .weights import WeightTable


class WordVectorBlock(NamedTuple):
    """The coordinate, sign, coverage weight and model weights of each word vector dimension."""

    # -1 if the text's last uncached family is not one of word vectors.
    family: int
    coordinates: np.ndarray
    signs: np.ndarray
    coverage_weights: np.ndarray
    weights: np.ndarray


def build_word_vector_block(
    space: Space, table: WeightTable, uncached_specs: np.ndarray, dimension_count: int
) -> WordVectorBlock:
    """Return the block of the last of `uncached_specs`, or an empty one."""
    specs = uncached_specs[-1:]
    specs = specs[(specs["mode"] == ExtractionMode.VECTOR_ROWS) & (dimension_count <= space.width)]
    probe = np.array([(0, spec["role"], 1, spec["family"]) for spec in specs], FEATURE_DTYPE)
    coordinates = np.zeros(0, np.uint32)
    signs = np.zeros(0, np.float32)
    if len(probe):
        # The encoding of a vector of ones shows where each dimension goes, and with which sign.
        ones = np.ones((1, dimension_count), np.float32)
        record = FeatureRecords(probe, np.array([0, 1]))
        entries = encode_records(space, record, WordVectors(ones, 0 * ones[0])).items
        coordinates = entries["coordinate"].astype(np.uint32)
        signs = np.sign(entries["value"])
    rows = table.coordinate_to_row[coordinates]
    weights = allocate_weights(len(rows), table.weights.shape[1])
    weights[:] = table.weights[rows]
    return WordVectorBlock(
        family=int(probe["family"][0]) if len(probe) else -1,
        coordinates=coordinates,
        signs=signs,
        coverage_weights=table.coverage_weights[rows].astype(np.float32),
        weights=weights,
    )


@compile_inline
def score_block(
    block: WordVectorBlock, total: np.ndarray, scale: float, terms: np.ndarray, scores: np.ndarray
) -> None:
    """Write the entries of `scale * total`, a sum of word vectors, to `terms`; fill `scores`."""
    for k in range(U64(len(terms))):
        terms[k].coordinate = k
        terms[k].value = total[k] * block.signs[k] * np.float32(scale)
    multiply_vector(terms, I64(0), len(terms), block.weights, scores)


@compile_inline
def measure_block(
    block: WordVectorBlock, terms: np.ndarray, vector: np.ndarray
) -> tuple[np.float32, np.float32]:
    """Return how much `terms` would add to the squared norm of `vector`, and to its coverage."""
    squared_norm = np.float32(0)
    covered = np.float32(0)
    for k in range(U64(len(terms))):
        other = vector[block.coordinates[k]]
        increase = terms[k].value * (terms[k].value + other + other)
        squared_norm += increase
        covered += increase * block.coverage_weights[k]
    return squared_norm, covered
