"""The `refined` method: a one-vs-rest linear SVM."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, override
from weakref import WeakKeyDictionary
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.sparse import csc_array, hstack, vstack

from ..vsa.jit import compile_buffer_kernel
from ..vsa.ragged import SparseVectors
from .class_balance import compute_label_scales, rescale_scores
from .design_matrix import (
    compute_coordinate_statistics,
    compute_coverage_weights,
    convert_to_design_matrix,
    encode_examples,
)
from .estimator import Estimator, Trainer
from .example_weights import compute_relative_weights
from .family_gains import GainFactors
from .idf import RowWeights, compute_row_weights
from .label_weighting import compute_label_factors
from .losses import Loss
from .simd import LANES
from .solver import BlockSolution, Problem, solve_block
from .sparse_matmul import compute_dot_products
from .training_data import ExampleDelta, TrainingData
from .weights import (
    MAX_COVERAGE_WEIGHT,
    PrototypeWeights,
    VectorScores,
    WeightTable,
    score_with_table,
)

MAX_CACHED_ENTRIES = 2**26
MIN_ENTRIES_FOR_THREADS = 300_000

# Scores of new texts are then within about 0.004 of the optimum.
_TOLERANCE = 0.007
# Held-out scores then have a root mean square error of about 0.03.
_FOLD_TOLERANCE = 0.4

# Design matrices speed up updates and explanations. They are neither saved nor pickled.
_design_matrices: WeakKeyDictionary[SvmPrototypes, SparseVectors] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class SvmPrototypes(Estimator):
    """A trained SVM.

    weights (PrototypeWeights): The primal solution, with IDF and `label_scales` applied.
    duals (csc_array): The signed dual coefficients, with the shape of `TrainingData.targets`.
    idf_weights (np.ndarray): The IDF weight of each table row; row 0 is for unseen coordinates.
    label_scales (np.ndarray): The class balance factor of each column.
    loss (Loss): The loss function that the duals minimize.
    """

    weights: PrototypeWeights
    duals: csc_array
    idf_weights: np.ndarray
    label_scales: np.ndarray
    loss: Loss

    @property
    @override
    def prototypes(self) -> PrototypeWeights:
        return self.weights

    @override
    def apply_delta(self, data: TrainingData, delta: ExampleDelta) -> SvmPrototypes:
        retained_count = len(delta.retained_rows)
        cached = _design_matrices.get(self)
        if cached is None:
            vectors = encode_examples(data).vectors
            added = vectors.slice_from(retained_count)
        else:
            vectors = added = data.encode_records(data.examples.records.slice_from(retained_count))
        prototypes = self.weights.copy_extended(added.items["coordinate"], delta.source_columns)
        added_row_count = len(prototypes.weights) - len(self.idf_weights)
        idf_weights = np.append(self.idf_weights, self.idf_weights[:1].repeat(added_row_count))
        previous_scales = self.label_scales[delta.source_columns]

        # A label is affected if it loses a support vector or gains an example within its margin.
        zero_column = csc_array((self.duals.shape[0], 1), dtype=np.float32)
        duals = hstack([self.duals, zero_column], "csc")[:, delta.source_columns]
        retained_duals = duals[delta.retained_rows]
        is_affected = (delta.source_columns < 0) | delta.is_reweighted
        is_affected |= self.loss != data.objective.loss
        is_affected |= duals.count_nonzero(axis=0) > retained_duals.count_nonzero(axis=0)
        targets = data.targets[retained_count:].toarray()
        scores = rescale_scores(prototypes.score_vectors(added).scores, 1 / previous_scales)
        margins = np.where(targets > 0, scores, -scores)
        is_affected |= ((margins < 1 - _TOLERANCE / 2) & (targets >= 0)).any(axis=0)

        convert_to_design_matrix(vectors, prototypes.coordinate_to_row, idf_weights)
        if cached is not None:
            if retained_count < len(cached):
                cached = cached.take_rows(delta.retained_rows)
            vectors = SparseVectors.concatenate([cached, vectors])
        duals = vstack([retained_duals, csc_array(targets.shape, dtype=np.float32)], "csc")
        trainer = SvmTrainer(data, vectors, prototypes, idf_weights, duals)
        _rescale_columns(prototypes, np.where(is_affected, 1, trainer.scales / previous_scales))
        return trainer.fit_estimator(np.flatnonzero(is_affected))

    @override
    def compute_example_cosines(self, data: TrainingData, query: np.ndarray) -> np.ndarray:
        coordinate_to_row = self.weights.coordinate_to_row
        if (design_matrix := _design_matrices.get(self)) is None:
            design_matrix = encode_examples(data).vectors
            convert_to_design_matrix(design_matrix, coordinate_to_row, self.idf_weights)
            _cache_design_matrix(self, design_matrix)
        coordinates = np.flatnonzero(query)
        rows = coordinate_to_row[coordinates]
        query_by_row = np.zeros_like(self.idf_weights)
        query_by_row[rows] = query[coordinates] / self.idf_weights[rows]
        return compute_dot_products(design_matrix, query_by_row)


class SvmTrainer(Trainer):
    """An SVM in training."""

    def __init__(
        self,
        data: TrainingData,
        design_matrix: SparseVectors,
        prototypes: PrototypeWeights,
        idf_weights: np.ndarray,
        duals: csc_array,
        row_weights: RowWeights | None = None,
    ) -> None:
        """Prepare to solve.

        data (TrainingData): The examples and settings.
        design_matrix (SparseVectors): The examples, converted for `prototypes` and `idf_weights`.
        prototypes (PrototypeWeights): The table that `fit_estimator` writes into.
        idf_weights (np.ndarray): The IDF weight of each table row.
        duals (csc_array): The signed dual coefficients to start from.
        row_weights (RowWeights | None): If given, each fit replaces `idf_weights` with these
            times the label factors of its own training examples.
        """
        self.scales = compute_label_scales(data)
        self._data = data
        self._prototypes = prototypes
        self._idf_weights = idf_weights
        self._duals = duals
        self._row_weights = row_weights
        is_training = np.ones(len(design_matrix), bool)
        statistics = compute_coordinate_statistics(design_matrix, is_training, len(idf_weights))
        self._document_counts = statistics.document_counts
        loss, *costs = data.objective
        self._problem = Problem(
            design_matrix=design_matrix,
            row_count=len(idf_weights),
            squared_norms=statistics.squared_norms,
            targets=data.targets,
            costs=np.outer(compute_relative_weights(data.examples), costs),
            is_training=is_training,
            loss=loss,
        )

    @classmethod
    def from_data(cls, data: TrainingData, gain_factors: GainFactors) -> Self:
        """Encode the examples and allocate an untrained model.

        data (TrainingData): The examples and settings.
        gain_factors (GainFactors): The factors on the default gains.
        RETURNS (SvmTrainer): The trainer.
        RAISES (ValueError): If the vectors or the weights would exceed their limit.
        """
        vectors, norms = encode_examples(data)
        is_counted = np.ones(len(vectors), bool)
        statistics = compute_coordinate_statistics(vectors, is_counted, data.space.width)
        shape = data.targets.shape
        prototypes = PrototypeWeights.allocate_zeros(statistics.document_counts > 0, shape[1])
        weights = compute_row_weights(data, statistics, norms, gain_factors)
        convert_to_design_matrix(vectors, prototypes.coordinate_to_row, weights.values)
        uses_labels = weights.is_idf_weighted.any() and not data.settings.multi_label
        duals = csc_array(shape, dtype=np.float32)
        return cls(
            data, vectors, prototypes, weights.values, duals, weights if uses_labels else None
        )

    @override
    def score_held_out(self, is_training: np.ndarray, rows: np.ndarray) -> VectorScores:
        self._apply_label_factors(is_training)
        vectors = self._problem.design_matrix.take_rows(rows)
        coverage_weights = self._compute_coverage_weights(is_training)
        identity = np.arange(len(coverage_weights), dtype=np.int32)
        scores = np.empty((len(rows), len(self.scales)), np.float32)

        def store_scores(columns: np.ndarray, solution: BlockSolution) -> None:
            table = WeightTable(identity, solution.weights, solution.intercepts, coverage_weights)
            scores[:, columns] = score_with_table(table, vectors).scores

        # A fold starts from zero so that it is independent of its held-out rows. The final fit
        # starts from the last fold's solution.
        self._duals = csc_array(self._duals.shape, dtype=np.float32)
        problem = self._problem._replace(is_training=is_training)
        self._solve_columns(problem, np.arange(len(self.scales)), _FOLD_TOLERANCE, store_scores)
        # Coverage is defined on vectors without IDF.
        factors = coverage_weights / self._idf_weights**2 / np.float32(MAX_COVERAGE_WEIGHT)
        vectors.items["value"] **= 2
        coverage = compute_dot_products(vectors, factors)
        return VectorScores(rescale_scores(scores, self.scales), coverage)

    @override
    def fit_estimator(self, columns: np.ndarray | None = None) -> SvmPrototypes:
        self._apply_label_factors(self._problem.is_training)
        prototypes = self._prototypes

        def store_weights(columns: np.ndarray, solution: BlockSolution) -> None:
            scales = self.scales[columns]
            prototypes.intercepts[columns] = rescale_scores(solution.intercepts, scales)
            _copy_columns(solution.weights, self._idf_weights, scales, prototypes.weights, columns)

        if columns is None:
            columns = np.arange(len(self.scales))
        self._solve_columns(self._problem, columns, _TOLERANCE, store_weights)
        prototypes.coverage_weights[:] = self._compute_coverage_weights(self._problem.is_training)
        estimator = SvmPrototypes(
            prototypes, self._duals, self._idf_weights, self.scales, self._problem.loss
        )
        _cache_design_matrix(estimator, self._problem.design_matrix)
        return estimator

    def _apply_label_factors(self, is_training: np.ndarray) -> None:
        if self._row_weights is None:
            return
        matrix, row_count = self._problem.design_matrix, self._problem.row_count
        factors = compute_label_factors(matrix, self._data.targets, is_training, row_count)
        weights = self._row_weights.apply_factors(factors)
        identity = np.arange(row_count, dtype=np.int32)
        convert_to_design_matrix(matrix, identity, weights / self._idf_weights)
        self._idf_weights = weights
        statistics = compute_coordinate_statistics(matrix, self._problem.is_training, row_count)
        self._problem = self._problem._replace(squared_norms=statistics.squared_norms)

    def _compute_coverage_weights(self, is_training: np.ndarray) -> np.ndarray:
        is_labelled = self._data.examples.is_labelled
        design_matrix = self._problem.design_matrix
        return compute_coverage_weights(
            design_matrix, self._document_counts, is_labelled, is_training
        )

    def _solve_columns(
        self,
        problem: Problem,
        columns: np.ndarray,
        tolerance: float,
        store_solution: Callable[[np.ndarray, BlockSolution], None],
    ) -> None:
        """Solve `columns` in blocks, pass each to `store_solution`, and update the duals."""

        def process_block(block: np.ndarray) -> csc_array:
            solution = solve_block(problem, block, self._duals, tolerance)
            store_solution(block, solution)
            return solution.duals

        blocks = [columns[start : start + LANES] for start in range(0, len(columns), LANES)]
        thread_count = min(self._data.settings.threads or os.process_cpu_count() or 1, len(blocks))
        if thread_count > 1 and len(problem.design_matrix.items) > MIN_ENTRIES_FOR_THREADS:
            # These threads end with the call. Numba's own pool would break forked workers.
            with ThreadPoolExecutor(thread_count) as pool:
                solved_duals = list(pool.map(process_block, blocks))
        else:
            solved_duals = list(map(process_block, blocks))
        order = np.arange(self._duals.shape[1])
        order[columns] = len(order) + np.arange(len(columns))
        self._duals = hstack([self._duals, *solved_duals], "csc")[:, order]


def _cache_design_matrix(estimator: SvmPrototypes, design_matrix: SparseVectors) -> None:
    if len(design_matrix.items) <= MAX_CACHED_ENTRIES:
        _design_matrices[estimator] = design_matrix


def _rescale_columns(prototypes: PrototypeWeights, factors: np.ndarray) -> None:
    if (factors != 1).any():
        prototypes.weights[:, : len(factors)] *= factors
        prototypes.intercepts[:] = rescale_scores(prototypes.intercepts, factors)


@compile_buffer_kernel
def _copy_columns(
    source: np.ndarray,
    row_scales: np.ndarray,
    column_scales: np.ndarray,
    target: np.ndarray,
    columns: np.ndarray,
) -> None:
    for row in range(len(source)):
        for lane in range(len(columns)):
            value = source[row, lane] * row_scales[row] * column_scales[lane]
            target[row, np.uint64(columns[lane])] = value
