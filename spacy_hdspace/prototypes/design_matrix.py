"""The design matrix: example vectors indexed by weight table row and multiplied by IDF."""

from typing import NamedTuple

import numpy as np

from ..vsa.encoding import FeatureSums, sum_feature_vectors
from ..vsa.jit import compile_buffer_kernel
from ..vsa.ragged import SparseVectors
from .training_data import TrainingData
from .weights import MAX_COVERAGE_WEIGHT

MAX_ENTRIES = 2**29
# The prior odds that a text has no label.
_NONE_ODDS = 0.2


class CoordinateStatistics(NamedTuple):
    """Sums over a set of sparse vectors.

    document_counts (np.ndarray): For each coordinate, the number of vectors that use it.
    square_sums (np.ndarray): For each coordinate, the sum of its squared values.
    squared_norms (np.ndarray): For each vector, its squared norm; 0 if it was not counted.
    """

    document_counts: np.ndarray
    square_sums: np.ndarray
    squared_norms: np.ndarray


def encode_examples(data: TrainingData) -> FeatureSums:
    """Encode all examples at once.

    data (TrainingData): The examples.
    RETURNS (FeatureSums): One unit vector per example, and its norm before scaling.
    RAISES (ValueError): If the vectors would exceed MAX_ENTRIES non-zeros.
    """
    space = data.space
    records = data.examples.records
    mean_entry_count = len(records.items) // len(records) * space.nonzeros
    entry_count = space.width if space.has_products else min(mean_entry_count, space.width)
    if entry_count * len(records) > MAX_ENTRIES:
        raise ValueError(
            f"The vectors of these {len(records):,} examples exceed the limit of {MAX_ENTRIES:,} "
            'non-zeros. Use fewer examples, fewer nonzeros, or method="centroid".'
        )
    return sum_feature_vectors(space, records, data.word_vectors)


def convert_to_design_matrix(
    vectors: SparseVectors, coordinate_to_row: np.ndarray, idf_weights: np.ndarray
) -> None:
    """Replace coordinates with table rows and apply IDF, in place.

    vectors (SparseVectors): The vectors to convert.
    coordinate_to_row (np.ndarray): The table row of each coordinate.
    idf_weights (np.ndarray): The weight of each table row.
    """
    _convert_entries(vectors.items, coordinate_to_row, idf_weights)


def compute_coordinate_statistics(
    vectors: SparseVectors, is_counted: np.ndarray, width: int
) -> CoordinateStatistics:
    """Count the uses of each coordinate.

    vectors (SparseVectors): The vectors.
    is_counted (np.ndarray): A boolean mask of the vectors to count.
    width (int): The number of coordinates.
    RETURNS (CoordinateStatistics): The sums.
    """
    totals = np.zeros((width, 2))
    squared_norms = np.zeros(len(vectors), np.float32)
    _accumulate_statistics(vectors.items, vectors.offsets, is_counted, totals, squared_norms)
    return CoordinateStatistics(totals[:, 0], totals[:, 1], squared_norms)


def compute_coverage_weights(
    design_matrix: SparseVectors,
    document_counts: np.ndarray,
    is_labelled: np.ndarray,
    is_training: np.ndarray,
) -> np.ndarray:
    """Estimate, for each table row, the probability that a text which uses it has a label.

    design_matrix (SparseVectors): The examples.
    document_counts (np.ndarray): For each table row, the number of examples that use it.
    is_labelled (np.ndarray): A boolean mask that is false for "none" examples.
    is_training (np.ndarray): A boolean mask of the examples to count.
    RETURNS (np.ndarray): uint8 values in [0, MAX_COVERAGE_WEIGHT].
    """
    is_none = is_training & ~is_labelled
    held_out_counts, none_counts = (
        compute_coordinate_statistics(design_matrix, mask, len(document_counts)).document_counts
        for mask in (~is_training, is_none)
    )
    labelled_counts = document_counts - held_out_counts - none_counts
    labelled_rate = labelled_counts / max((is_training & is_labelled).sum(), 1)
    none_rate = none_counts / max(is_none.sum(), 1)
    probability = labelled_rate / np.maximum(labelled_rate + _NONE_ODDS * none_rate, 1e-12)
    return np.rint(MAX_COVERAGE_WEIGHT * probability).astype(np.uint8)


@compile_buffer_kernel
def _accumulate_statistics(
    entries: np.ndarray,
    offsets: np.ndarray,
    is_counted: np.ndarray,
    totals: np.ndarray,
    squared_norms: np.ndarray,
) -> None:
    for row in range(len(is_counted)):
        if is_counted[row]:
            squared_norm = np.float32(0)
            for index in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                coordinate = np.uint32(entries[index].coordinate)
                square = entries[index].value * entries[index].value
                totals[coordinate, 0] += 1
                totals[coordinate, 1] += square
                squared_norm += square
            squared_norms[row] = squared_norm


@compile_buffer_kernel
def _convert_entries(
    entries: np.ndarray, coordinate_to_row: np.ndarray, idf_weights: np.ndarray
) -> None:
    for index in range(len(entries)):
        row = coordinate_to_row[np.uint32(entries[index].coordinate)]
        entries[index].coordinate = row
        entries[index].value *= idf_weights[np.uint32(row)]
