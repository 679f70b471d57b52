"""The distribution of a seed's score under the hypothesis that the seed is absent from a vector.

Each coordinate is scored by the rank of its magnitude, converted to a normal deviate. In a dense
vector, the sum of a seed's scores is the paper's dot product divided by its standard deviation.
In a sparse vector it counts the matching non-zeros, so one large collision is not significant.
"""

import math
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

DEFAULT_FALSE_POSITIVE_RATE = 1e-4
# Scores are integers, so that the distribution of their sum is an exact convolution.
_SCORE_STEPS_PER_SIGMA = 8
MAX_SCORE = 64
# A sum of more terms uses the normal approximation.
MAX_CONVOLVED_TERMS = 64


class NullDistribution:
    """The distribution of scores at random coordinates of one vector, with random signs.

    magnitudes (np.ndarray): The distinct absolute values of the vector, ascending from 0.
    fractions (np.ndarray): The fraction of the coordinates that has each magnitude.
    """

    def __init__(self, magnitudes: np.ndarray, fractions: np.ndarray) -> None:
        upper_tails = fractions[::-1].cumsum()[::-1] - fractions / 2
        deviates = np.rint(-_SCORE_STEPS_PER_SIGMA * ndtri(upper_tails / 2))
        self._magnitudes = magnitudes
        self._scores = np.where(magnitudes > 0, np.minimum(deviates, MAX_SCORE), 0).astype(np.int64)
        half = np.bincount(self._scores, fractions / 2, MAX_SCORE + 1)
        # The probability of each score from -MAX_SCORE to MAX_SCORE.
        self._probabilities = np.concatenate([half[:0:-1], [2 * half[0]], half[1:]])
        self._tails_by_term_count: dict[int, np.ndarray] = {}

    @classmethod
    def from_vector(cls, vector: np.ndarray) -> Self:
        """Build the distribution from the values of a 1-D vector."""
        magnitudes, counts = np.unique(abs(vector[vector != 0]), return_counts=True)
        zero_count = len(vector) - counts.sum()
        return cls(np.append(0, magnitudes), np.append(zero_count, counts) / len(vector))

    def compute_scores(self, values: np.ndarray) -> np.ndarray:
        """Return the signed integer score of each of the vector's `values`."""
        ranks = np.searchsorted(self._magnitudes, abs(values))
        return np.where(values < 0, -1, 1) * self._scores[ranks]

    def compute_p_values(self, totals: np.ndarray, term_count: int) -> np.ndarray:
        """Return the probability that `term_count` random scores sum to each total or more."""
        if term_count > MAX_CONVOLVED_TERMS:
            variance = term_count * self._probabilities @ np.arange(-MAX_SCORE, MAX_SCORE + 1) ** 2
            return ndtr(-totals / math.sqrt(variance or 1))
        if term_count not in self._tails_by_term_count:
            probabilities = compute_sum_distribution(self._probabilities, term_count)
            tails = np.minimum(probabilities[::-1].cumsum()[::-1], 1)
            self._tails_by_term_count[term_count] = tails
        return self._tails_by_term_count[term_count][totals + term_count * MAX_SCORE]


def compute_sum_distribution(probabilities: np.ndarray, term_count: int) -> np.ndarray:
    """Return the distribution of the sum of `term_count` independent draws of an integer."""
    sum_probabilities = probabilities
    for _ in range(term_count - 1):
        sum_probabilities = np.convolve(sum_probabilities, probabilities)
    return sum_probabilities
