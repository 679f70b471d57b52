"""The `centroid` method: each prototype is the normalized sum of its examples."""

from dataclasses import dataclass
from typing import override

import numpy as np

from ..vsa.algebra import normalize_l2
from .estimator import Estimator, Trainer
from .example_weights import normalize_weights
from .examples import get_positive_rows
from .sparse_matmul import compute_dot_products
from .training_data import ExampleDelta, TrainingData
from .weights import MAX_COVERAGE_WEIGHT, PrototypeWeights, VectorScores


@dataclass(frozen=True)
class CentroidPrototypes(Estimator):
    """Prototypes with no other state. A predict-only model of either method also has this type."""

    weights: PrototypeWeights

    @property
    @override
    def prototypes(self) -> PrototypeWeights:
        return self.weights

    @override
    def apply_delta(self, data: TrainingData, delta: ExampleDelta) -> CentroidPrototypes:
        added_targets = data.targets[len(delta.retained_rows) :]
        is_affected = np.isin(delta.source_columns, [-1, *delta.reduced_columns])
        is_affected |= added_targets.count_nonzero(axis=0) > 0
        source_columns = np.where(is_affected, -1, delta.source_columns)
        is_training = np.ones(len(data.examples), bool)
        return CentroidPrototypes(_sum_centroids(data, self.weights, source_columns, is_training))

    @override
    def compute_example_cosines(self, data: TrainingData, query: np.ndarray) -> np.ndarray:
        batches = data.iter_vectors(np.arange(len(data.examples)))
        return np.concatenate([compute_dot_products(vectors, query) for _, vectors in batches])


class CentroidTrainer(Trainer):
    """Sums centroids in batches, so that the example vectors are never all in memory."""

    def __init__(self, data: TrainingData) -> None:
        self._data = data

    @override
    def score_held_out(self, is_training: np.ndarray, rows: np.ndarray) -> VectorScores:
        prototypes = self._sum_all_centroids(is_training)
        batches = [prototypes.score_vectors(batch) for _, batch in self._data.iter_vectors(rows)]
        return VectorScores(*map(np.concatenate, zip(*batches)))

    @override
    def fit_estimator(self) -> CentroidPrototypes:
        return CentroidPrototypes(self._sum_all_centroids(np.ones(len(self._data.examples), bool)))

    def _sum_all_centroids(self, is_training: np.ndarray) -> PrototypeWeights:
        label_count = self._data.targets.shape[1]
        empty = PrototypeWeights.allocate_zeros(np.zeros(self._data.space.width, bool), label_count)
        return _sum_centroids(self._data, empty, np.full(label_count, -1), is_training)


def _sum_centroids(
    data: TrainingData,
    previous: PrototypeWeights,
    source_columns: np.ndarray,
    is_training: np.ndarray,
) -> PrototypeWeights:
    """Copy `source_columns` from `previous`, and compute the centroids whose source is -1."""
    centroids = []
    example_weights = normalize_weights(data.examples)
    is_used = np.zeros(data.space.width, bool)
    for column in np.flatnonzero(source_columns < 0).tolist():
        rows = get_positive_rows(data.targets, column)
        total = np.zeros(data.space.width)
        for batch_rows, vectors in data.iter_vectors(rows[is_training[rows]]):
            weights = example_weights[batch_rows].repeat(np.diff(vectors.offsets))
            values = np.multiply(weights, vectors.items["value"], dtype=np.float64)
            np.add.at(total, vectors.items["coordinate"], values)
        coordinates = np.flatnonzero(total)
        centroids.append((column, coordinates, normalize_l2(total[coordinates])))
        is_used[coordinates] = True
    prototypes = previous.copy_extended(np.flatnonzero(is_used), source_columns)
    for column, coordinates, values in centroids:
        prototypes.weights[prototypes.coordinate_to_row[coordinates], column] = values
    # Coordinates that only "none" examples or removed examples use are not covered.
    label_weights = prototypes.weights[:, : len(data.examples.labels)]
    prototypes.coverage_weights[:] = MAX_COVERAGE_WEIGHT * label_weights.any(axis=1)
    return prototypes
