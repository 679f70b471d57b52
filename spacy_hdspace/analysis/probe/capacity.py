"""The width that a space needs for a probe to recover a given number of features."""

import math

import numpy as np
from scipy.special import ive, ndtr, ndtri

from ...defaults import NONZEROS
from ...validation import check_int, check_number
from ...vsa.space import MAX_WIDTH
from .null_distribution import (
    DEFAULT_FALSE_POSITIVE_RATE,
    MAX_CONVOLVED_TERMS,
    MAX_SCORE,
    NullDistribution,
    compute_sum_distribution,
)

# With at most 4 non-zeros per coordinate on average, larger sums have negligible probability.
_MAX_COORDINATE_VALUE = 24


def width_for(
    features: int,
    *,
    nonzeros: int | None = NONZEROS,
    recall: float = 0.99,
    false_positives: float = DEFAULT_FALSE_POSITIVE_RATE,
) -> int:
    """Estimate the smallest width at which a probe reaches a target recall.

    features (int): The number of equally weighted features in one vector.
    nonzeros (int | None): The number of non-zeros in a seed, or None for dense seeds.
    recall (float): The fraction of the features that the probe must recover.
    false_positives (float): The probe's false positive rate.
    RETURNS (int): A power of two.
    RAISES (ValueError): If an argument is out of range, or the maximum width is too small.
    """
    check_int("features", features, 1, 2**62)
    check_number("recall", recall, 0.5, 0.999999)
    check_number("false_positives", false_positives, 1e-12, 0.5)
    if nonzeros is not None:
        check_int("nonzeros", nonzeros, 2, MAX_WIDTH)
    width = 2 * MAX_WIDTH
    while width // 2 >= max(16, nonzeros or 0) and (
        _estimate_recall(features, width // 2, nonzeros, false_positives) >= recall
    ):
        width //= 2
    if width > MAX_WIDTH:
        raise ValueError(
            f"features={features} needs a width above the maximum of {MAX_WIDTH}. Increase "
            "nonzeros or false_positives, decrease recall, or encode shorter passages."
        )
    return width


def _estimate_recall(
    feature_count: int, width: int, nonzeros: int | None, false_positive_rate: float
) -> float:
    if nonzeros is None or nonzeros > MAX_CONVOLVED_TERMS or feature_count * nonzeros > 4 * width:
        # Section 4 of the paper: the cosine is sqrt(1 / feature_count), the noise sqrt(1 / width).
        return float(ndtr(math.sqrt(width / feature_count) + ndtri(false_positive_rate)))

    # The value of a coordinate is the difference of two Poisson counts (a Skellam distribution).
    values = np.arange(-_MAX_COORDINATE_VALUE, _MAX_COORDINATE_VALUE + 1)
    magnitudes = values[values >= 0]
    fractions = ive(magnitudes, feature_count * nonzeros / width) * np.where(magnitudes, 2, 1)
    null_distribution = NullDistribution(magnitudes, fractions)
    # On a coordinate of a feature that is present, that feature adds 1 to the others' sum.
    value_probabilities = ive(values - 1, (feature_count - 1) * nonzeros / width)

    score_probabilities = np.bincount(
        null_distribution.compute_scores(values) + MAX_SCORE, value_probabilities, 2 * MAX_SCORE + 1
    )
    totals = np.arange(-nonzeros * MAX_SCORE, nonzeros * MAX_SCORE + 1)
    is_significant = null_distribution.compute_p_values(totals, nonzeros) <= false_positive_rate
    significance_rate = compute_sum_distribution(score_probabilities, nonzeros)[is_significant]

    sign_match_rate = value_probabilities[values > 0].sum()
    match_counts = compute_sum_distribution(
        np.array([1 - sign_match_rate, sign_match_rate]), nonzeros
    )
    majority_rate = match_counts[nonzeros // 2 + 1 :]
    # The two conditions of `Reading.present` are correlated, so the stricter one sets the recall.
    return float(min(significance_rate.sum(), majority_rate.sum()))
