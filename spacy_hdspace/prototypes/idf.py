"""The SVM's weighting of coordinates: inverse document frequency (IDF) and family gains."""

from typing import NamedTuple

import numpy as np

from ..vsa.encoding import sum_feature_vectors
from ..vsa.hash_table import factorize_keys
from ..vsa.records import FeatureRecords
from ..vsa.space import EncodingKind
from .design_matrix import CoordinateStatistics, compute_coordinate_statistics
from .family_gains import GainFactors, compute_group_gains
from .training_data import TrainingData

# IDF helps texts longer than a question or a command. Without it, incremental updates are exact.
_MIN_WORDS_FOR_IDF = 15
# Above 1 because texts are normalized before IDF, so frequent words have already diluted the rest.
_IDF_EXPONENT = 1.5
_EPSILON = 1e-12


class RowWeights(NamedTuple):
    """The weight of an unseen coordinate, followed by that of each used coordinate.

    values (np.ndarray): The float32 weights.
    mass (np.ndarray): Each row's sum of squares in the weighted examples.
    is_idf_weighted (np.ndarray): A boolean mask of the rows that have an IDF weight.
    """

    values: np.ndarray
    mass: np.ndarray
    is_idf_weighted: np.ndarray

    def apply_factors(self, factors: np.ndarray) -> np.ndarray:
        """Return `values` with the IDF-weighted rows multiplied, preserving their total mass."""
        factors = _preserve_mass(factors, self.mass * self.is_idf_weighted)
        return (self.values * np.where(self.is_idf_weighted, factors, 1)).astype(np.float32)


def compute_row_weights(
    data: TrainingData,
    statistics: CoordinateStatistics,
    norms: np.ndarray,
    gain_factors: GainFactors,
) -> RowWeights:
    """Multiply IDF and family gains, scaled to preserve the mean squared norm of the examples.

    data (TrainingData): The examples and settings.
    statistics (CoordinateStatistics): The sums over all examples.
    norms (np.ndarray): The norm of each example's vector before it was scaled to 1.
    gain_factors (GainFactors): The factors on the default gains.
    RETURNS (RowWeights): The weights. All are 1 if `use_idf` is False.
    """
    coordinates = np.flatnonzero(statistics.document_counts)
    weights = np.ones(len(coordinates) + 1)
    mass = np.append(0, statistics.square_sums[coordinates])
    is_idf_weighted = np.zeros(len(weights), bool)
    if data.settings.use_idf is False or not mass.any():
        return RowWeights(weights.astype(np.float32), mass, is_idf_weighted)

    def find_rows(is_selected: np.ndarray) -> np.ndarray:
        return np.append(False, _find_family_coordinates(data, is_selected)[coordinates])

    uses_idf = _should_use_idf(data)
    is_embedding_family = data.space.kinds >= EncodingKind.WORD_VECTOR
    if uses_idf:
        counts = np.append(1, statistics.document_counts[coordinates])
        weights = (1 + np.log((1 + len(data.examples)) / (1 + counts))) ** _IDF_EXPONENT
        # An embedding uses its coordinates in every example, so their frequency is uninformative.
        is_idf_weighted = ~find_rows(is_embedding_family)
        weights = np.where(is_idf_weighted, _preserve_mass(weights, mass * is_idf_weighted), 1)
    for group, gain in compute_group_gains(data, gain_factors, uses_idf=uses_idf).items():
        is_selected = group.get_family_mask(data) & (gain != 1)
        if (is_selected & ~is_embedding_family).any():
            # Families collide on many coordinates, so each gain applies to its share of the mass.
            group_mass = _compute_family_mass(data, is_selected & ~is_embedding_family, norms)
            shares = (group_mass[coordinates] / mass[1:].clip(min=_EPSILON)).clip(max=1)
            weights[1:] *= 1 + shares * (gain - 1)
        if (is_selected & is_embedding_family).any():
            weights[find_rows(is_selected & is_embedding_family)] *= gain
    weights = _preserve_mass(weights, mass)
    return RowWeights(weights.astype(np.float32), mass * weights**2, is_idf_weighted)


def _preserve_mass(weights: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """Scale `weights` so that the mean of their squares, weighted by `mass`, is 1."""
    return weights / np.sqrt(np.average(weights**2, weights=mass)) if mass.any() else weights


def _should_use_idf(data: TrainingData) -> bool:
    if data.settings.use_idf != "auto":
        return bool(data.settings.use_idf)
    return data.mean_word_count > _MIN_WORDS_FOR_IDF


def _find_family_coordinates(data: TrainingData, is_selected: np.ndarray) -> np.ndarray:
    """Return a mask of the coordinates that the examples' features of the selected families use."""
    is_used = np.zeros(data.space.width, bool)
    if is_selected.any():
        features = data.examples.records.items
        features = features[is_selected[features["family"]]]
        # All word vectors of a role have the same coordinates.
        features["symbol"][data.space.kinds[features["family"]] == EncodingKind.WORD_VECTOR] = 0
        _, first_items = factorize_keys(FeatureRecords.from_single_row(features).compute_keys())
        vector = data.encode_records(FeatureRecords.from_single_row(features[first_items]))
        is_used[vector.items["coordinate"]] = True
    return is_used


def _compute_family_mass(
    data: TrainingData, is_selected: np.ndarray, norms: np.ndarray
) -> np.ndarray:
    """Return each coordinate's sum of squares over the selected families' part of the examples."""
    records = data.examples.records
    records = records.filter_items(is_selected[records.items["family"]])
    vectors, family_norms = sum_feature_vectors(data.space, records, data.word_vectors)
    vectors.items["value"] *= (family_norms / norms.clip(min=_EPSILON)).repeat(
        np.diff(vectors.offsets)
    )
    is_counted = np.ones(len(vectors), bool)
    return compute_coordinate_statistics(vectors, is_counted, data.space.width).square_sums
