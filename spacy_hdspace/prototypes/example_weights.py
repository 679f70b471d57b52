"""Normalization of example weights, which are relative."""

import numpy as np

from .examples import Examples

# At this weight the SVM already fits an example almost exactly. Larger ones only slow the solver.
MAX_RELATIVE_WEIGHT = 32


def normalize_weights(examples: Examples) -> np.ndarray:
    """Divide the weights of the real examples by their median. The others are already relative.

    examples (Examples): The examples.
    RETURNS (np.ndarray): One positive float64 weight per example.
    """
    weights = examples.weights.astype(np.float64)
    if (is_real := examples.is_real).any():
        weights[is_real] /= np.median(weights[is_real])
    return weights


def compute_relative_weights(examples: Examples) -> np.ndarray:
    """Normalize the weights, and limit them to MAX_RELATIVE_WEIGHT.

    Duplicates are scaled down together, so that their ratio still decides a label conflict.

    examples (Examples): The examples.
    RETURNS (np.ndarray): One positive float64 weight per example.
    """
    weights = normalize_weights(examples)
    if weights.max() <= MAX_RELATIVE_WEIGHT:
        return weights
    groups = np.unique(examples.digests, return_inverse=True)[1]
    group_maxima = np.full(len(weights), float(MAX_RELATIVE_WEIGHT))
    np.maximum.at(group_maxima, groups, weights)
    return weights * MAX_RELATIVE_WEIGHT / group_maxima[groups]
