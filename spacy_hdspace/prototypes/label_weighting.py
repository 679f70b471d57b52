"""The weighting of coordinates by naive Bayes log-count ratios (Wang and Manning 2012).

All labels share one design matrix, so a coordinate gets the largest of its labels' ratios.
"""

import numpy as np
from scipy.sparse import csc_array

from ..vsa.jit import compile_buffer_kernel
from ..vsa.ragged import SparseVectors
from .design_matrix import compute_coordinate_statistics

# The squared factor of a coordinate that is equally frequent in all labels.
_MIN_SQUARED_FACTOR = 0.2
# Each coordinate has this many extra uses, divided among the labels by their frequency.
_PSEUDOCOUNT = 2


def compute_label_factors(
    design_matrix: SparseVectors, targets: csc_array, is_training: np.ndarray, row_count: int
) -> np.ndarray:
    """Compute how specific each table row is to one label.

    design_matrix (SparseVectors): The examples.
    targets (csc_array): Their exclusive labels.
    is_training (np.ndarray): A boolean mask of the examples to count. The labels of the others
        have no effect, so that they can be held out.
    row_count (int): The number of table rows.
    RETURNS (np.ndarray): A positive factor for each table row.
    """
    positive = csc_array((targets > 0) * is_training[:, None])
    positive.eliminate_zeros()
    priors = (np.diff(positive.indptr) + 1) / (is_training.sum() + 2)
    counts = compute_coordinate_statistics(design_matrix, is_training, row_count).document_counts
    max_ratios = np.ones(row_count)
    _compute_max_ratios(
        design_matrix.items,
        design_matrix.offsets,
        positive.indices.astype(np.int64),
        positive.indptr.astype(np.int64),
        priors,
        counts,
        np.zeros(row_count, np.int32),
        max_ratios,
    )
    # An unused row is treated as if one example used it, as an added example will.
    max_ratios[counts == 0] = 1 + targets.shape[1] / _PSEUDOCOUNT
    return np.sqrt(_MIN_SQUARED_FACTOR + np.log(max_ratios))


@compile_buffer_kernel
def _compute_max_ratios(
    entries: np.ndarray,
    offsets: np.ndarray,
    label_examples: np.ndarray,
    label_offsets: np.ndarray,
    priors: np.ndarray,
    counts: np.ndarray,
    label_counts: np.ndarray,
    max_ratios: np.ndarray,
) -> None:
    """Raise `max_ratios` to each label's ratios. `label_counts` is a buffer of zeros."""
    for label in range(len(priors)):
        examples = label_examples[label_offsets[label] : label_offsets[label + 1]]
        for example in examples:
            for index in range(np.uint64(offsets[example]), np.uint64(offsets[example + 1])):
                label_counts[np.uint32(entries[index].coordinate)] += 1
        for example in examples:
            for index in range(np.uint64(offsets[example]), np.uint64(offsets[example + 1])):
                row = np.uint32(entries[index].coordinate)
                count = label_counts[row]
                if count > 0:
                    inside = count / priors[label] + _PSEUDOCOUNT
                    outside = (counts[row] - count) / (1 - priors[label]) + _PSEUDOCOUNT
                    max_ratios[row] = max(max_ratios[row], inside / outside)
                    label_counts[row] = 0
