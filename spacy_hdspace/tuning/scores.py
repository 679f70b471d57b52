"""Scores that are ratios of sums, and the standard error of the difference between two."""

from typing import NamedTuple

import numpy as np


class RatioScore(NamedTuple):
    """The score `sum(numerators) / sum(denominators)`, with one term per independent unit."""

    numerators: np.ndarray
    denominators: np.ndarray

    @property
    def value(self) -> float:
        return float(self.numerators.sum() / (self.denominators.sum() or 1))

    @property
    def influences(self) -> np.ndarray:
        """Each unit's term in the linearized score (the delta method). They sum to 0."""
        return (self.numerators - self.value * self.denominators) / (self.denominators.sum() or 1)


class Scores(NamedTuple):
    """The scores of some predictions. Higher is better in both.

    metric (RatioScore): Accuracy, or micro F1 if multi-label.
    objective (RatioScore): The negated Brier score. It also responds to changes that alter no
        label, so it separates two candidates on fewer rows.
    """

    metric: RatioScore
    objective: RatioScore


class Gain(NamedTuple):
    """The difference between two scores on the same units."""

    value: float
    standard_error: float

    def exceeds_noise(self, standard_error_count: float) -> bool:
        """Return whether the gain is above `standard_error_count` standard errors."""
        return self.value > standard_error_count * self.standard_error


def compute_gain(score: RatioScore, baseline: RatioScore) -> Gain:
    """Return `score - baseline` and its paired standard error."""
    differences = score.influences - baseline.influences
    variance = (differences**2).sum() * len(differences) / max(len(differences) - 1, 1)
    return Gain(score.value - baseline.value, float(np.sqrt(variance)))


def compute_scores(
    probabilities: np.ndarray,
    is_selected: np.ndarray,
    is_gold: np.ndarray,
    *,
    weights: np.ndarray,
    units: np.ndarray,
    multi_label: bool,
) -> Scores:
    """Score predictions.

    probabilities (np.ndarray): Shape (row_count, label_count).
    is_selected (np.ndarray): A boolean mask of the predicted labels, of the same shape.
    is_gold (np.ndarray): A boolean mask of the correct labels, of the same shape.
    weights (np.ndarray): The weight of each row.
    units (np.ndarray): A key per row. Rows with equal keys are not independent.
    multi_label (bool): Whether the metric is micro F1 rather than accuracy.
    RETURNS (Scores): The scores.
    """
    unit_indices = np.unique(units, return_inverse=True)[1]

    def sum_by_unit(values: np.ndarray | float) -> np.ndarray:
        return np.bincount(unit_indices, weights.astype(np.float64) * values)

    unit_weights = sum_by_unit(1)
    if multi_label:
        metric = RatioScore(
            sum_by_unit(2 * (is_selected & is_gold).sum(axis=1)),
            sum_by_unit(is_selected.sum(axis=1) + is_gold.sum(axis=1)),
        )
    else:
        metric = RatioScore(sum_by_unit((is_selected == is_gold).all(axis=1)), unit_weights)
    squared_errors = ((probabilities - is_gold) ** 2).sum(axis=1)
    return Scores(metric, RatioScore(-sum_by_unit(squared_errors), unit_weights))
