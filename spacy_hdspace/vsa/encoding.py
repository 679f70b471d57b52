"""Feature records to hypervectors: weight the features, then sum their permuted seeds."""

from typing import NamedTuple

import numpy as np

from .kernel_arguments import allocate_encoding_buffers, get_encoding_parameters
from .ngram_products import sum_ngram_products
from .ragged import ENTRY_DTYPE, SparseVectors
from .records import FEATURE_DTYPE, NO_WORD_VECTORS, FeatureRecords, WordVectors
from .space import Space
from .summation_kernel import count_row_entries, sum_rows
from .weighting_kernel import weight_rows

_NO_PRODUCTS = np.zeros((0, 0), np.float32)


class WeightedFeatures(NamedTuple):
    """The result of `weight_features`."""

    # One item per distinct feature of a row, with its final weight.
    records: FeatureRecords
    # For each input feature, its contribution to the weight of its merged feature.
    occurrence_weights: np.ndarray


class FeatureSums(NamedTuple):
    """The result of `sum_feature_vectors`."""

    # One unit vector per row, or a zero vector for a row without features.
    vectors: SparseVectors
    # The L2 norm of each row before normalization.
    norms: np.ndarray


def weight_features(
    space: Space, records: FeatureRecords, vectors: WordVectors = NO_WORD_VECTORS
) -> WeightedFeatures:
    """Merge repeated features, apply sublinear term frequency, and scale each family to its weight.

    space (Space): The space that defines the families. If `space.plain`, weights are only
        summed and multiplied by the family's weight.
    records (FeatureRecords): The extracted features, one row per text.
    vectors (WordVectors): The word vectors that the records refer to.
    RETURNS (WeightedFeatures): The merged records and the weight of each occurrence.
    RAISES (ValueError): If a record refers to a missing family or word vector.
    """
    merged = np.empty(len(records.items), FEATURE_DTYPE)
    offsets = np.zeros(len(records.offsets), np.int64)
    occurrence_weights = np.empty(len(records.items), np.float32)
    parameters = get_encoding_parameters(space, vectors)
    buffers = allocate_encoding_buffers(parameters, int(np.diff(records.offsets).max(initial=0)))
    weight_rows(
        parameters, buffers, records.items, records.offsets, merged, offsets, occurrence_weights
    )
    return WeightedFeatures(FeatureRecords(merged[: offsets[-1]], offsets), occurrence_weights)


def sum_feature_vectors(
    space: Space, weighted: FeatureRecords, vectors: WordVectors = NO_WORD_VECTORS
) -> FeatureSums:
    """Sum the vectors of each row's features and normalize the sum.

    space (Space): The space that defines the seeds and permutations.
    weighted (FeatureRecords): Records that `weight_features` returned.
    vectors (WordVectors): The word vectors that the records refer to.
    RETURNS (FeatureSums): The unit vectors and their norms before normalization.
    RAISES (ValueError): If a record refers to a missing word vector.
    """
    products = sum_ngram_products(space, weighted) if space.has_products else _NO_PRODUCTS
    parameters = get_encoding_parameters(space, vectors)
    capacities = np.full(len(weighted), space.width, np.int64)
    if not space.has_products:
        count_row_entries(parameters, weighted.items, weighted.offsets, capacities)
    entries = np.empty(capacities.sum(), ENTRY_DTYPE)
    offsets = np.zeros(len(weighted.offsets), np.int64)
    norms = np.zeros(len(weighted), np.float32)
    sum_rows(
        parameters,
        allocate_encoding_buffers(parameters, int(capacities.max(initial=0))),
        weighted.items,
        weighted.offsets,
        capacities,
        products,
        entries,
        offsets,
        norms,
    )
    return FeatureSums(SparseVectors(entries[: offsets[-1]], offsets), norms)


def encode_records(
    space: Space, records: FeatureRecords, vectors: WordVectors = NO_WORD_VECTORS
) -> SparseVectors:
    """Return the unit hypervector of each row, or a zero vector for a row without features."""
    weighted = weight_features(space, records, vectors).records
    return sum_feature_vectors(space, weighted, vectors).vectors


def compute_normalized_features(
    space: Space, record: FeatureRecords, vectors: WordVectors
) -> np.ndarray:
    """Return the features of a one-row `record`, reweighted to sum to the row's unit vector."""
    weighted = weight_features(space, record, vectors)
    norm = sum_feature_vectors(space, weighted.records, vectors).norms[0]
    features = record.items.copy()
    features["weight"] = weighted.occurrence_weights / (norm or 1)
    return features
