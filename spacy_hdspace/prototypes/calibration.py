"""The mapping from scores to probabilities, selected labels and the rejection cutoff."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
lazy from scipy.special import expit

from ..vsa.jit import compile_buffer_kernel

# typicality = min(best_score, score_ceiling) + COVERAGE_WEIGHT * coverage + typicality_offset
COVERAGE_WEIGHT = 2.0
# The content coverage that a text needs beyond what hash collisions explain.
MIN_CONTENT_COVERAGE = 0.05


@dataclass(frozen=True)
class Calibration:
    """Parameters fitted on held-out examples.

    multi_label (bool): If true, probabilities are `sigmoid(slope * scores + intercepts)`.
        Otherwise they are `softmax(slope * scores)`, mixed with the uniform distribution.
    slope (float): The inverse temperature.
    label_noise_rate (float): The weight of the uniform distribution. It keeps a few mislabelled
        examples from reducing the slope.
    intercepts (np.ndarray): The logit offset of each label, if multi-label.
    thresholds (np.ndarray): The minimum probability of each label, if multi-label.
    typicality_scores (np.ndarray): The sorted typicality of labelled held-out examples.
    score_ceiling (float): The most that the best score adds to the typicality; may be inf.
    min_content_coverage (float): Below this, none of a text's content counts as known.
    """

    multi_label: bool
    slope: float
    label_noise_rate: float
    intercepts: np.ndarray
    thresholds: np.ndarray
    typicality_scores: np.ndarray
    score_ceiling: float
    min_content_coverage: float

    def compute_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Convert scores to probabilities.

        scores (np.ndarray): float32, with a column for each label and optionally one for "none".
        RETURNS (np.ndarray): float32 (row_count, label_count). If not multi-label, each row sums
            to 1 minus the probability of "none".
        """
        label_count = len(self.intercepts)
        if self.multi_label:
            return expit(scores[:, :label_count] * np.float32(self.slope) + self.intercepts)
        probabilities = np.empty((len(scores), label_count), np.float32)
        _apply_softmax(scores, self.slope, self.label_noise_rate, probabilities)
        return probabilities

    def select_labels(self, probabilities: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """Select each row's labels, without rejection by typicality.

        probabilities (np.ndarray): The result of `compute_probabilities`.
        thresholds (np.ndarray): `Model.thresholds`; used only if multi-label.
        RETURNS (np.ndarray): A boolean mask of the same shape. If multi-label, the labels that
            reach their thresholds; otherwise the best label, unless "none" is more probable.
        """
        if self.multi_label:
            return probabilities >= thresholds
        is_best = np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1)[:, None]
        return is_best & (probabilities >= 1 - probabilities.sum(axis=1, keepdims=True))

    def get_rejection_cutoff(self, rejection_rate: float) -> float:
        """Return the typicality below which a text is rejected.

        rejection_rate (float): The target false rejection rate.
        RETURNS (float): That quantile of the held-out examples, or -inf if there are too few.
        """
        rank = int(rejection_rate * (len(self.typicality_scores) + 1))
        return float(self.typicality_scores[rank - 1]) if rank else -np.inf

    def select_columns(self, source_columns: np.ndarray) -> Self:
        """Adapt the per-label parameters to a new list of labels.

        source_columns (np.ndarray): The previous index of each label, or -1 for a new label.
        RETURNS (Calibration): A copy in which new labels have the median parameters.
        """
        intercepts, thresholds = (
            np.append(values, np.median(values))[source_columns]
            for values in (self.intercepts, self.thresholds)
        )
        return replace(self, intercepts=intercepts, thresholds=thresholds)


def compute_confidence(
    probabilities: np.ndarray, selected: np.ndarray, *, multi_label: bool
) -> np.ndarray:
    """Compute the probability that a prediction is entirely correct.

    probabilities (np.ndarray): Label probabilities on the last axis.
    selected (np.ndarray): A boolean mask of the predicted labels, of the same shape.
    multi_label (bool): Whether each label is a separate decision. If not, the confidence is the
        probability of the best label or of "none", whichever is higher.
    RETURNS (np.ndarray): The confidence of each prediction.
    """
    if multi_label:
        return np.where(selected, probabilities, 1 - probabilities).prod(axis=-1)
    return np.maximum(probabilities.max(axis=-1), 1 - probabilities.sum(axis=-1))


# For one row, NumPy's call overhead would be several times the cost of scoring it.
@compile_buffer_kernel
def _apply_softmax(
    scores: np.ndarray, slope: float, noise_rate: float, probabilities: np.ndarray
) -> None:
    column_count = scores.shape[1]
    label_count = probabilities.shape[1]
    for row in range(len(scores)):
        best_score = scores[row, 0]
        for column in range(column_count):
            if scores[row, column] > best_score:
                best_score = scores[row, column]
        total = 0.0
        for column in range(column_count):
            odds = np.exp(np.float32(slope) * (scores[row, column] - best_score))
            total += odds
            if column < label_count:
                probabilities[row, column] = odds
        scale = np.float32((1 - noise_rate) / total)
        floor = np.float32(noise_rate / column_count)
        for column in range(label_count):
            probabilities[row, column] = probabilities[row, column] * scale + floor
