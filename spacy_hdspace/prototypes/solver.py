"""A solver for one-vs-rest linear SVMs.

For each label it minimizes

    |w|^2 / 2 + (b / loss.intercept_scaling)^2 / 2 + sum_i cost_i * loss(y_i * (w . x_i + b))

by coordinate descent on the dual (Hsieh et al. 2008), where w = sum_i y_i * dual_i * x_i. One
visit to an example updates a block of LANES labels, whose weights for a coordinate share a cache
line. Between sweeps over all examples, it iterates on the support vectors, and most often on
those that violate the optimality conditions most.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from ..vsa.jit import compile_buffer_kernel, compile_subroutine
from ..vsa.ragged import SparseVectors
from .losses import Loss, update_hinge_dual, update_logistic_dual
from .simd import LANES, add_to_lanes, multiply_lanes, prefetch_element
from .sparse_matmul import allocate_weights

_MAX_FULL_SWEEPS = 20
_MAX_ACTIVE_SWEEPS = 100
# A full sweep follows when the largest violation has fallen to this fraction of its last value.
_FULL_SWEEP_REDUCTION = 0.03
# Examples this close to the margin stay active, since they may cross it.
_SHRINKING_MARGIN = 0.04
# Examples above this fraction of the largest violation are revisited before the next sweep.
_REVISIT_FRACTION = 0.1
_ENTRIES_PER_CACHE_LINE = 8
_MAX_PREFETCHED_ENTRIES = 512


class Problem(NamedTuple):
    """The input of `solve_block`.

    design_matrix (SparseVectors): The examples, with coordinates in [0, row_count).
    row_count (int): The number of weights per label.
    squared_norms (np.ndarray): The float32 squared norm of each example.
    targets (csc_array): (example_count, label_count): 1 positive, 0 negative, -1 unknown.
    costs (np.ndarray): (example_count, 2): each example's cost as a negative and as a positive.
    is_training (np.ndarray): A boolean mask of the examples to train on.
    loss (Loss): The loss function.
    """

    design_matrix: SparseVectors
    row_count: int
    squared_norms: np.ndarray
    targets: csc_array
    costs: np.ndarray
    is_training: np.ndarray
    loss: Loss


class BlockSolution(NamedTuple):
    """The SVMs of up to LANES labels.

    weights (np.ndarray): (row_count, LANES), with zeros in the unused lanes.
    intercepts (np.ndarray): One per label.
    duals (csc_array): The dual coefficients times y, (example_count, label_count).
    visit_count (int): The number of dot products computed, as a measure of the work.
    """

    weights: np.ndarray
    intercepts: np.ndarray
    duals: csc_array
    visit_count: int


class _State(NamedTuple):
    """The arrays of one block. `signs` is y, or 0 for an example that a label ignores."""

    entries: np.ndarray
    offsets: np.ndarray
    squared_norms: np.ndarray
    ridges: np.ndarray
    signs: np.ndarray
    duals: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    violations: np.ndarray
    lane_buffer: np.ndarray
    bias_squared: np.float32
    is_logistic: bool


def solve_block(
    problem: Problem, columns: np.ndarray, initial_duals: csc_array, tolerance: float
) -> BlockSolution:
    """Train the SVMs of up to LANES labels. The result is deterministic.

    problem (Problem): The examples and their costs.
    columns (np.ndarray): The columns of `problem.targets` to train.
    initial_duals (csc_array): Signed dual coefficients to start from, for all columns.
    tolerance (float): The largest acceptable violation of the optimality conditions.
    RETURNS (BlockSolution): The primal and dual solution.
    """
    example_count = len(problem.design_matrix)
    label_count = len(columns)
    signs = np.zeros((example_count, LANES), np.int8)
    signs[problem.is_training, :label_count] = -1
    cells = problem.targets[:, columns].tocoo()
    signs[cells.coords] = (cells.data > 0) & problem.is_training[cells.row]
    duals = np.zeros((example_count, LANES), np.float32)
    cells = initial_duals[:, columns].tocoo()
    duals[cells.coords] = np.maximum(cells.data * signs[cells.coords], 0)
    state = _State(
        entries=problem.design_matrix.items,
        offsets=problem.design_matrix.offsets,
        squared_norms=problem.squared_norms,
        ridges=(0.5 / problem.costs).astype(np.float32),
        signs=signs,
        duals=duals,
        weights=allocate_weights(problem.row_count, LANES),
        intercepts=np.zeros(LANES, np.float32),
        violations=np.zeros(example_count, np.float32),
        lane_buffer=np.zeros(LANES, np.float32),
        bias_squared=np.float32(problem.loss.intercept_scaling**2),
        is_logistic=problem.loss == Loss.LOGISTIC,
    )
    visit_count = _descend(state, np.flatnonzero(problem.is_training), tolerance)
    support = np.divmod(np.flatnonzero(duals > 0), LANES)
    signed_duals = csc_array((duals[support] * signs[support], support), (len(duals), label_count))
    return BlockSolution(state.weights, state.intercepts[:label_count], signed_duals, visit_count)


@compile_buffer_kernel
def _descend(state: _State, order: np.ndarray, tolerance: float) -> np.int64:
    """Optimize the duals of the examples in `order`, and return the number of visits."""
    for example in order:
        is_support = False
        for lane in range(LANES):
            state.lane_buffer[lane] = state.duals[example, lane] * state.signs[example, lane]
            is_support |= state.duals[example, lane] > 0
        if is_support:
            _add_example(state, example)
    visit_count = np.int64(0)
    for _ in range(_MAX_FULL_SWEEPS):
        active_count = len(order)
        violation = _sweep_examples(state, order, active_count, visit_count)
        visit_count += active_count
        if violation < 1.5 * tolerance:
            break
        target = max(tolerance, _FULL_SWEEP_REDUCTION * violation)
        for _ in range(_MAX_ACTIVE_SWEEPS):
            active_count = _partition_examples(state, order, active_count, -_SHRINKING_MARGIN)
            threshold = max(target / 2, _REVISIT_FRACTION * violation)
            count = active_count
            visit_limit = visit_count + 2 * active_count
            while count > 1 and visit_count < visit_limit:
                count = _partition_examples(state, order, count, threshold)
                _sweep_examples(state, order, count, visit_count)
                visit_count += count
            violation = _sweep_examples(state, order, active_count, visit_count)
            visit_count += active_count
            if violation < target:
                break
    return visit_count


@compile_subroutine
def _partition_examples(state: _State, order: np.ndarray, count: int, threshold: float) -> int:
    """Move the examples of order[:count] whose violation exceeds `threshold` to the front."""
    selected_count = 0
    for index in range(count):
        example = order[index]
        if state.violations[example] > threshold:
            order[index] = order[selected_count]
            order[selected_count] = example
            selected_count += 1
    return selected_count


@compile_subroutine
def _sweep_examples(state: _State, order: np.ndarray, count: int, seed: int) -> np.float32:
    """Visit order[:count] in random order, and return the largest violation."""
    for index in range(count - 1):
        # A Fisher-Yates shuffle, with Knuth's MMIX linear congruential generator.
        seed = seed * 6364136223846793005 + 1442695040888963407
        other = index + (((seed >> 33) & 0x7FFFFFFF) * (count - index) >> 31)
        order[index], order[other] = order[other], order[index]
    entries = state.entries
    offsets = state.offsets
    buffer = state.lane_buffer
    is_logistic = state.is_logistic
    max_violation = np.float32(0)
    for index in range(count):
        example = order[index]
        upcoming = order[min(index + 1, count - 1)]
        prefetch_end = min(offsets[upcoming + 1], offsets[upcoming] + _MAX_PREFETCHED_ENTRIES)
        for entry in range(offsets[upcoming], prefetch_end, _ENTRIES_PER_CACHE_LINE):
            prefetch_element(entries, entry)
        multiply_lanes(entries, offsets[example], offsets[example + 1], state.weights, 0, buffer, 1)
        curvature = state.squared_norms[example] + state.bias_squared
        negative_ridge = state.ridges[example, 0]
        positive_ridge = state.ridges[example, 1]
        example_violation = np.float32(-1)
        for lane in range(LANES):
            sign = np.float32(state.signs[example, lane])
            dual = state.duals[example, lane]
            ridge = positive_ridge if sign > 0 else negative_ridge
            margin = sign * (buffer[lane] + state.intercepts[lane]) if sign else np.float32(2)
            if is_logistic:
                new_dual, gradient = update_logistic_dual(dual, margin, curvature, ridge)
            else:
                new_dual, gradient = update_hinge_dual(dual, margin, curvature, ridge)
            state.duals[example, lane] = new_dual
            buffer[lane] = sign * (new_dual - dual)
            example_violation = max(example_violation, abs(gradient) if dual > 0 else gradient)
        state.violations[example] = example_violation
        max_violation = max(max_violation, example_violation)
        if example_violation > 0:
            _add_example(state, example)
    return max_violation


@compile_subroutine
def _add_example(state: _State, example: int) -> None:
    """Add the example, times each lane's value in `lane_buffer`, to the primal solution."""
    start = state.offsets[example]
    end = state.offsets[example + 1]
    add_to_lanes(state.entries, start, end, state.weights, 0, state.lane_buffer)
    for lane in range(LANES):
        state.intercepts[lane] += state.bias_squared * state.lane_buffer[lane]
