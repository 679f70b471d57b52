"""Corrections for labels with few examples.

An SVM scores unrelated texts near -1. With few positives its weights are small, so related texts
also stay near -1 and lose to any frequent label. Multiplying the distance from -1 corrects this
with fewer false positives than adding a constant to the score would.
"""

import numpy as np

from .training_data import TrainingData

NEGATIVE_MARGIN = -1

# These shape the scale at class_balance 0.5. They were chosen on dev splits.
_IMBALANCE_EXPONENT = 0.23
_MULTI_LABEL_IMBALANCE_EXPONENT = 0.2
_IMBALANCE_PSEUDOCOUNT = 10
_FEW_SHOT_GAIN = 16
_FEW_SHOT_PSEUDOCOUNT = 2
_TYPICALITY_PER_LOG_SCALE = 0.7


def compute_label_scales(data: TrainingData) -> np.ndarray:
    """Compute the factors for `rescale_scores`.

    data (TrainingData): The examples and the `class_balance` setting.
    RETURNS (np.ndarray): A float32 factor >= 1 for each column of `data.targets`. It is 1 for
        the most frequent label.
    """
    return _compute_default_scales(data) ** np.float32(2 * (data.settings.class_balance or 0))


def rescale_scores(scores: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Multiply the distance of scores from NEGATIVE_MARGIN.

    scores (np.ndarray): Scores or intercepts, with labels on the last axis.
    scales (np.ndarray): The factor of each label.
    RETURNS (np.ndarray): The new scores.
    """
    return scores * scales + NEGATIVE_MARGIN * (1 - scales)


def compute_typicality_offsets(data: TrainingData) -> np.ndarray:
    """Compute what each label adds to the typicality, so that rare labels are not rejected.

    Texts of a rare label have lower scores and coverage than those that set the cutoff.

    data (TrainingData): The examples.
    RETURNS (np.ndarray): A float32 offset >= 0 for each label.
    """
    scales = _compute_default_scales(data)[: len(data.examples.labels)]
    return np.float32(_TYPICALITY_PER_LOG_SCALE) * np.log(scales / scales.min())


def _compute_default_scales(data: TrainingData) -> np.ndarray:
    counts = data.distinct_label_counts
    smoothed_counts = counts + _IMBALANCE_PSEUDOCOUNT
    imbalance = (smoothed_counts.max() / smoothed_counts).astype(np.float32)
    if data.settings.multi_label:
        return imbalance**_MULTI_LABEL_IMBALANCE_EXPONENT
    # Where labels compete, the absolute number of examples matters as well as the ratio.
    few_shot = (1 + _FEW_SHOT_GAIN / (counts + _FEW_SHOT_PSEUDOCOUNT)).astype(np.float32)
    return np.maximum(imbalance**_IMBALANCE_EXPONENT, few_shot / few_shot.min())
